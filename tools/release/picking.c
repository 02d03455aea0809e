#include "picking.h"

#include "encoding.h"
#include "files.h"
#include "form.h"
#include "github.h"
#include "message.h"
#include "repository.h"
#include "words.h"

#include <stdio.h>

enum {
    FORMAT = 1
};

/* Otherwise git takes a title or a line that starts with # for a comment, and drops it. */
#define KEEP_HASH_LINES "--cleanup=scissors"

#define WAYS_OUT                             \
    "  tilewright release pick --continue\n" \
    "or, to go back to where it began:\n"    \
    "  tilewright release pick --abort"

static void save(rel_tool *r, const rel_pick *pick)
{
    json_object *state = rel_json_new_document(r);
    rel_json_add_number(r, state, "format", FORMAT);
    rel_json_add_text(r, state, "category", rel_category_name(pick->category));
    rel_json_add_text(r, state, "base", pick->base);
    rel_json_add_text(r, state, "branch", pick->branch);
    rel_json_add_text(r, state, "title", pick->title);
    rel_json_add_text(r, state, "start", pick->start);
    rel_json_add_text(r, state, "head", pick->head);
    rel_json_add_text(r, state, "remaining", rel_join(r, pick->remaining, " "));
    rel_json_add_text(r, state, "trunk_links", rel_join(r, pick->trunk_links, " "));
    rel_file_write(r, rel_git_own_path(r, REL_PICK_FILE), rel_json_spell(r, state));
}

static void forget(rel_tool *r)
{
    (void)remove(rel_git_own_path(r, REL_PICK_FILE));
}

static rel_strings read_words(rel_tool *r, json_object *state, const char *key)
{
    return rel_lines(r, rel_replace(r, rel_or_empty(rel_json_text(state, key)), " ", "\n"));
}

rel_pick rel_pick_resume(rel_tool *r)
{
    const char *path = rel_git_own_path(r, REL_PICK_FILE);
    if (!rel_file_exists(path))
        rel_fail(r, "no pick is under way");
    json_object *state = rel_json_parse(r, rel_file_read_text(r, path), path);
    rel_pick pick = {
        .category = rel_category_named(rel_or_empty(rel_json_text(state, "category"))),
        .base = rel_json_text(state, "base"),
        .branch = rel_json_text(state, "branch"),
        .title = rel_json_text(state, "title"),
        .start = rel_json_text(state, "start"),
        .head = rel_json_text(state, "head"),
        .remaining = read_words(r, state, "remaining"),
        .trunk_links = read_words(r, state, "trunk_links"),
    };
    if (rel_json_number(state, "format") != FORMAT || !pick.category || !pick.base ||
        !pick.branch || !pick.start || !pick.head)
        rel_fail(r, "%s is damaged or from another version; delete it, and see `git status`", path);
    const char *expected = rel_local_tip(r, pick.branch) ? pick.branch : pick.base;
    if (!rel_same(rel_require_branch(r), expected))
        rel_fail(r, "the unfinished pick is on %s; `git switch` to it first", expected);
    return pick;
}

static bool is_mid_cherry_pick(rel_tool *r)
{
    return rel_file_exists(rel_git_own_path(r, "CHERRY_PICK_HEAD"));
}

static void pick_or_stop(rel_tool *r, const char *hash, const char *const *words)
{
    rel_process process = {.variable = "GIT_EDITOR", .value = "true", .is_unbroken = true};
    rel_outcome outcome = rel_git_try(r, process, words);
    if (outcome.succeeded)
        return;
    const char *conflicts = rel_git(r, REL_WORDS("diff-files", "--name-only", "--diff-filter=U"));
    if (*conflicts)
        rel_fail(r,
                 "%.8s conflicts in:\n  %s\nMend those files, `git add` them, and run:\n" WAYS_OUT,
                 hash, rel_replace(r, conflicts, "\n", "\n  "));
    rel_fail(r, "git could not pick %.8s:\n%s\nWhen that is mended, run:\n" WAYS_OUT, hash,
             outcome.errors);
}

/* An empty pick is kept, since its -x line is how `contains` knows that the branch has the fix. */
static void cherry_pick(rel_tool *r, const char *hash)
{
    pick_or_stop(r, hash,
                 REL_WORDS("cherry-pick", "-x", "--mainline", "1", "--keep-redundant-commits",
                           KEEP_HASH_LINES, hash));
}

/* `git cherry-pick --continue` would ignore the option that keeps such lines. */
static void commit_mended_pick(rel_tool *r)
{
    pick_or_stop(r, rel_git_resolve(r, "CHERRY_PICK_HEAD"),
                 REL_WORDS("commit", "--edit", "--no-status", "--allow-empty", KEEP_HASH_LINES));
}

static const char *describe(rel_tool *r, const char *hash, const char *format)
{
    return rel_git(r, REL_WORDS("rev-list", "--max-count=1", "--no-commit-header", format, hash));
}

/* A message written by hand lacks the -x line, but git still keeps the author and the date. */
static bool is_pick_of(rel_tool *r, const char *commit, const char *source)
{
    rel_strings sources = rel_message_picks(r, describe(r, commit, "--format=%B"));
    if (sources.count)
        return rel_strings_have(sources, source);
    const char *authorship = "--format=%an %ae %at";
    return rel_same(describe(r, commit, authorship), describe(r, source, authorship));
}

static rel_strings commits_since(rel_tool *r, const char *base)
{
    const char *range = tw_format(r->c, "%s..HEAD", base);
    return rel_lines(r, rel_git(r, REL_WORDS("rev-list", "--reverse", range)));
}

/* While the pick was stopped, the user may have committed it, or something else that it needs. */
static bool has_picked_next(rel_tool *r, const rel_pick *pick)
{
    rel_strings commits = commits_since(r, pick->head);
    for (int i = 0; pick->remaining.count && i < commits.count; i++) {
        if (is_pick_of(r, commits.items[i], pick->remaining.items[0]))
            return true;
    }
    return false;
}

static void note_progress(rel_tool *r, rel_pick *pick, bool has_picked)
{
    if (has_picked) {
        if (rel_same(rel_git(r, REL_WORDS("diff-tree", "--name-only", pick->head, "HEAD", "--")),
                     ""))
            rel_note("%.8s changes nothing here, so its pick is an empty commit.",
                     pick->remaining.items[0]);
        pick->remaining.items++;
        pick->remaining.count--;
    }
    pick->head = rel_git_resolve(r, "HEAD");
    save(r, pick);
}

static const char *open_pull_request(rel_tool *r, const rel_pick *pick)
{
    const char *refspec =
        tw_format(r->c, "refs/heads/%s:refs/heads/%s", pick->branch, pick->branch);
    const char *const *push = REL_WORDS("push", "--no-follow-tags", r->settings->remote, refspec);
    rel_outcome outcome = rel_git_try(r, (rel_process){0}, push);
    if (!outcome.succeeded)
        rel_fail(r, "the push failed:\n%s\nTo try again, run:\n" WAYS_OUT, outcome.errors);
    const char *links = pick->trunk_links.count ? rel_join(r, pick->trunk_links, ", ") : "none";
    const char *body = tw_format(r->c, "On the trunk: %s\nCategory: %s\n", links,
                                 rel_category_name(pick->category));
    outcome =
        rel_github_try(r, body,
                       REL_WORDS("pr", "create", "--base", pick->base, "--head", pick->branch,
                                 "--title", rel_text_line(r, pick->title), "--body-file", "-"));
    rel_strings lines = rel_lines(r, rel_trim(r, outcome.output));
    if (!outcome.succeeded || !lines.count)
        rel_fail(r, "gh could not open the pull request:\n%s\nTo try again, run:\n" WAYS_OUT,
                 outcome.errors);
    return lines.items[lines.count - 1];
}

static void print_request(rel_tool *r, const rel_pick *pick, rel_strings release_links)
{
    rel_strings trunk_links = pick->trunk_links.count ? pick->trunk_links : rel_strings_of(r, "NA");
    printf("%s", rel_form_write(r, trunk_links, release_links, rel_category_name(pick->category)));
}

void rel_pick_carry_out(rel_tool *r, rel_pick *pick)
{
    save(r, pick);
    if (!rel_local_tip(r, pick->branch))
        rel_git_change(r, REL_WORDS("switch", "--quiet", "--create", pick->branch, pick->start));
    if (pick->remaining.count && is_mid_cherry_pick(r))
        commit_mended_pick(r);
    note_progress(r, pick, has_picked_next(r, pick));
    while (pick->remaining.count) {
        cherry_pick(r, pick->remaining.items[0]);
        note_progress(r, pick, true);
    }
    rel_strings made = commits_since(r, pick->start);
    print_request(r, pick, pick->title ? rel_strings_of(r, open_pull_request(r, pick)) : made);
    forget(r);
    if (pick->title)
        rel_git_change(r, REL_WORDS("switch", "--quiet", pick->base));
    rel_note("Picked %s onto %s. %s", rel_counted(r, made.count, "commit"), pick->branch,
             pick->title ? "Post the request on the tracker."
                         : "Nothing was pushed. Post the request on the tracker, with\n"
                           "the link of its pull request if it gets one.");
}

void rel_pick_abort(rel_tool *r, const rel_pick *pick)
{
    const char *head = rel_git_resolve(r, "HEAD");
    if (is_mid_cherry_pick(r))
        rel_git_change(r, REL_WORDS("cherry-pick", "--abort"));
    if (!pick->title) {
        /* Unlike --hard, this refuses to lose uncommitted work. */
        rel_git_change(r, REL_WORDS("reset", "--quiet", "--keep", pick->start));
    } else if (rel_local_tip(r, pick->branch)) {
        rel_git_change(r, REL_WORDS("switch", "--quiet", pick->base));
        rel_git_change(r, REL_WORDS("branch", "--quiet", "-D", pick->branch));
    }
    forget(r);
    rel_note("Back on %s at %.8s.", pick->base, pick->start);
    if (!rel_same(head, pick->start))
        rel_note("What had been picked is in commit %.8s, should you want it.", head);
}
