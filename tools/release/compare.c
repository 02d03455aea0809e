/* A pick whose patch is not the very same as its source's is made again with `git merge-tree`,
   which touches no branch, index or working tree. */
#include "compare.h"

#include "base/sha256.h"
#include "git.h"
#include "words.h"

static void finish_digest(rel_tool *r, rel_commit *commit, tw_sha256 *hash)
{
    char *digits = TW_NEW_ARRAY(r->c, char, TW_SHA256_DIGITS + 1);
    tw_sha256_finish(hash, digits);
    if (commit)
        commit->patch_digest = digits;
    *hash = tw_sha256_start();
}

/* Unlike `git patch-id`, this heeds indentation. */
void rel_compare_prepare(rel_tool *r, const rel_history *history, rel_commits commits)
{
    tw_text hashes = {.c = r->c};
    for (int i = 0; i < commits.count; i++) {
        const rel_commit *origin = commits.items[i]->origins.items[0];
        if (origin != commits.items[i])
            tw_text_printf(&hashes, "%s\n%s\n", commits.items[i]->hash, origin->hash);
    }
    rel_outcome patches = rel_git_run(r, (rel_process){.input = tw_text_string(&hashes)},
                                      REL_WORDS("diff-tree", "--stdin", "-r", "-p", "--binary"));
    const char *end = patches.output + patches.output_size;
    rel_commit *commit = NULL;
    tw_sha256 hash = tw_sha256_start();
    for (const char *line = patches.output, *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next + 1 : end;
        rel_commit *named = rel_history_find(history, line);
        if (named) {
            finish_digest(r, commit, &hash);
            commit = named;
        } else if (!rel_after(line, "index ")) {
            /* Line numbers differ between branches. */
            tw_sha256_add(&hash, line, *line == '@' ? 1 : (size_t)(next - line));
        }
    }
    finish_digest(r, commit, &hash);
}

/* It needs no identity from the user, and git will collect it as rubbish. */
static const char *scratch_commit(rel_tool *r, const char *tree, const char *parent)
{
    /* Git looks for a merge base newest first, so an early date would cost a walk of all history.
     */
    const char *person = "Tilewright <> 2147483647 +0000";
    const char *text =
        tw_format(r->c, "tree %s\nparent %s\nauthor %s\ncommitter %s\n\nCompare a pick\n", tree,
                  parent, person, person);
    return rel_git_with_input(r, text, REL_WORDS("hash-object", "-t", "commit", "-w", "--stdin"));
}

/* `tree` with the change from `base` to its child `changed`; NULL if they conflict. */
static const char *replay(rel_tool *r, const char *tree, const rel_commit *base,
                          const char *changed)
{
    const char *const *words =
        REL_WORDS("merge-tree", "--write-tree", scratch_commit(r, tree, base->hash), changed);
    rel_outcome merged = rel_git_try(r, (rel_process){0}, words);
    if (!rel_hash_length(merged.output))
        rel_fail(r, "comparing picks needs git 2.38 or later; `git merge-tree` says: %s",
                 merged.errors);
    return merged.succeeded ? rel_trim(r, merged.output) : NULL;
}

/* Each with its file's name. */
static void add_changed_lines(rel_tool *r, rel_strings *changes, const rel_commit *commit)
{
    const char *const *words = REL_WORDS("diff-tree", "-r", "-U0", "--full-index",
                                         commit->parents.items[0]->hash, commit->hash);
    rel_strings lines = rel_lines(r, rel_git_run(r, (rel_process){0}, words).output);
    const char *file = "";
    bool is_in_heading = false;
    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (rel_after(line, "diff ")) {
            file = line;
            is_in_heading = true;
        } else if (*line == '@') {
            is_in_heading = false;
        } else if (rel_after(line, "Binary files ")) {
            /* The line before has the hashes of its contents. */
            TW_PUSH(r->c, changes, lines.items[i - 1]);
        } else if (!is_in_heading || strstr(line, " mode ")) {
            TW_PUSH(r->c, changes, tw_format(r->c, "%s %s", file, line));
        }
    }
}

static bool changes_same_lines(rel_tool *r, const rel_commit *commit, rel_commits sources)
{
    rel_strings ours = {0};
    rel_strings theirs = {0};
    add_changed_lines(r, &ours, commit);
    for (int i = 0; i < sources.count; i++)
        add_changed_lines(r, &theirs, sources.items[i]);
    rel_strings_sort(ours);
    rel_strings_sort(theirs);
    return rel_same(rel_join(r, ours, "\n"), rel_join(r, theirs, "\n"));
}

bool rel_commit_copies(rel_tool *r, const rel_commit *commit, rel_commits sources)
{
    const char *digest = sources.count == 1 ? sources.items[0]->patch_digest : NULL;
    if (digest && rel_same(digest, rel_or_empty(commit->patch_digest)))
        return true;
    for (int i = 0; i < sources.count; i++) {
        if (!sources.items[i]->parents.count)
            return false;
    }
    const char *tree = commit->parents.count ? commit->parents.items[0]->tree : NULL;
    if (!tree)
        return false;
    for (int i = 0; tree && i < sources.count; i++)
        tree = replay(r, tree, sources.items[i]->parents.items[0], sources.items[i]->hash);
    return tree ? rel_same(tree, commit->tree) : changes_same_lines(r, commit, sources);
}

bool rel_commit_undoes(rel_tool *r, const rel_commit *commit, const rel_commit *target)
{
    if (!commit->parents.count || !target->parents.count)
        return false;
    const char *undone = scratch_commit(r, target->parents.items[0]->tree, target->hash);
    const char *tree = replay(r, commit->parents.items[0]->tree, target, undone);
    return tree && rel_same(tree, commit->tree);
}

bool rel_merge_adds_changes(rel_tool *r, const rel_commit *merge)
{
    return *rel_git(r, REL_WORDS("diff-tree", "--cc", "--no-commit-id", merge->hash)) != '\0';
}
