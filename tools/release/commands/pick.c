#include "release/command.h"
#include "release/message.h"
#include "release/picking.h"
#include "release/presence.h"
#include "release/repository.h"
#include "release/words.h"

static rel_category chosen_category(rel_tool *r)
{
    const char *name = rel_option_value(r, "--category");
    if (!name)
        rel_misuse(r, "pick needs --category, one of " REL_CATEGORY_NAMES);
    if (!rel_category_named(name))
        rel_misuse(r, "'%s' is not a category; use " REL_CATEGORY_NAMES, name);
    return rel_category_named(name);
}

static void require_on_trunk(rel_tool *r, const rel_commit *commit)
{
    const char *text = rel_commit_text(r, commit);
    const char *trunk = r->settings->trunk;
    if (!commit->is_on_trunk)
        rel_fail(r, "%s has not landed on %s; land or fetch it first, unless it is release-only",
                 text, trunk);
    rel_answer answer = rel_presence_of(commit);
    if (answer.presence == REL_REVERTED)
        rel_fail(r, "%s was reverted on %s by %s", text, trunk,
                 rel_commit_text(r, answer.decided_by));
}

static rel_commits allowed_commits(rel_tool *r, rel_category category, const char *head)
{
    rel_strings tips = rel_git_find_all(r, r->operands);
    TW_PUSH(r->c, &tips, head);
    rel_history *history = rel_history_load(r, rel_trunk_tips(r), tips);
    rel_commits commits = {0};
    for (int i = 0; i < r->operands.count; i++) {
        rel_commits named = rel_history_lookup(r, history, r->operands.items[i]);
        for (int j = 0; j < named.count; j++)
            rel_commits_add_new(r, &commits, named.items[j]);
    }
    rel_presence_trace(r, history, history->trunk_tips);
    for (int i = 0; category != REL_RELEASE_ONLY && i < commits.count; i++)
        require_on_trunk(r, commits.items[i]);
    rel_presence_trace(r, history, rel_strings_of(r, head));
    for (int i = 0; i < commits.count; i++) {
        const rel_commit *commit = commits.items[i];
        if (rel_presence_of(commit).presence == REL_PRESENT)
            rel_fail(r, "this branch already has %s", rel_commit_text(r, commit));
        if (rel_is_labelled_feature(r, rel_message_title(r, commit->subject, commit->message)))
            rel_fail(r, "%s is labelled as feature work, which a release branch does not take",
                     rel_commit_text(r, commit));
    }
    return commits;
}

static const char *trunk_link(rel_tool *r, const rel_commit *commit)
{
    const char *url = rel_repository_url(r);
    int number = rel_commit_pull(commit);
    if (!number)
        return commit->hash;
    return url ? tw_format(r->c, "%s/pull/%d", url, number) : tw_format(r->c, "#%d", number);
}

static void plan_pull_request(rel_tool *r, rel_pick *pick, rel_commits commits)
{
    const char *remote = r->settings->remote;
    if (!rel_same(rel_or_empty(rel_remote_tip(r, pick->base)), pick->start))
        rel_fail(r, "a pull request needs %s to be the same here as on %s; push or pull it first",
                 pick->base, remote);
    TW_INVARIANT(r->c, commits.count > 0);
    const rel_commit *first = commits.items[0];
    pick->branch = tw_format(r->c, "pick-%.8s-for-%s", first->hash, pick->base);
    if (rel_local_tip(r, pick->branch))
        rel_fail(r, "the branch %s is left from an earlier pick; delete it first", pick->branch);
    const char *others =
        commits.count > 1 ? tw_format(r->c, " and %d more", commits.count - 1) : "";
    pick->title = tw_format(r->c, "[%s] %s%s", pick->base,
                            rel_message_title(r, first->subject, first->message), others);
}

static void begin(rel_tool *r)
{
    if (!r->operands.count)
        rel_misuse(r, "pick needs a commit, or --continue or --abort");
    rel_pick pick = {.category = chosen_category(r)};
    rel_repository_open(r);
    rel_require_whole_history(r);
    rel_require_clean_tree(r);
    pick.base = pick.branch = rel_require_release_branch(r);
    rel_require_up_to_date(r, pick.base);
    pick.start = pick.head = rel_git_resolve(r, "HEAD");
    rel_commits commits = allowed_commits(r, pick.category, pick.start);
    for (int i = 0; i < commits.count; i++) {
        const char *link = trunk_link(r, commits.items[i]);
        TW_PUSH(r->c, &pick.remaining, commits.items[i]->hash);
        if (commits.items[i]->is_on_trunk && !rel_strings_have(pick.trunk_links, link))
            TW_PUSH(r->c, &pick.trunk_links, link);
    }
    if (rel_option_given(r, "--pr"))
        plan_pull_request(r, &pick, commits);
    if (!rel_is_dry_run(r)) {
        rel_pick_carry_out(r, &pick);
        return;
    }
    for (int i = 0; i < commits.count; i++)
        rel_note("Would pick %s onto %s.", rel_commit_text(r, commits.items[i]), pick.branch);
    if (pick.title)
        rel_note("Would push that branch to %s and open a pull request.", r->settings->remote);
}

static void run(rel_tool *r)
{
    bool continues = rel_option_given(r, "--continue");
    bool aborts = rel_option_given(r, "--abort");
    if (!continues && !aborts) {
        begin(r);
        return;
    }
    if (r->operands.count || r->options.count > 1U + rel_is_dry_run(r))
        rel_misuse(r, "--continue and --abort each stand alone");
    rel_repository_open(r);
    rel_pick pick = rel_pick_resume(r);
    if (rel_is_dry_run(r) && continues)
        rel_note("Would go on with the pick on %s.", pick.branch);
    else if (rel_is_dry_run(r))
        rel_note("Would go back to %s at %.8s.", pick.base, pick.start);
    else if (continues)
        rel_pick_carry_out(r, &pick);
    else
        rel_pick_abort(r, &pick);
}

const rel_command rel_pick_command = {
    .name = "pick",
    .operands = "COMMIT|PR ...",
    .most_operands = REL_ANY_NUMBER,
    .summary = "cherry-pick changes from the trunk, and print their request",
    .details =
        "Cherry-picks with -x onto the current release branch, in the order given, and prints\n"
        "the request for the tracker. Each change must have landed on the trunk, unless it is\n"
        "release-only. The categories are\n" REL_CATEGORY_NAMES ".",
    .if_interrupted = "if the pick had begun, run `tilewright release pick --continue` or --abort",
    .options = {{.name = "--category", .value = "NAME", .help = "why the release needs it"},
                {.name = "--pr", .help = "pick on a new branch, push it and open a pull request"},
                {.name = "--continue", .help = "go on after a conflict or an interruption"},
                {.name = "--abort", .help = "go back to where the pick began"},
                {REL_DRY_RUN_OPTION}},
    .run = run,
};
