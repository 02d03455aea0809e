#include "release/command.h"
#include "release/opening.h"
#include "release/repository.h"
#include "release/words.h"

static void run(rel_tool *r)
{
    rel_version version = rel_version_from_operand(r, "{major}.{minor}", r->operands.items[0]);
    rel_repository_open(r);
    rel_require_whole_history(r);
    rel_require_clean_tree(r);
    const char *trunk = r->settings->trunk;
    const char *branch = rel_branch_name(r, version);
    if (rel_local_tip(r, branch) || rel_remote_tip(r, branch))
        rel_fail(r, "%s exists already; `tilewright release start` opens a patch release on it",
                 branch);
    rel_trunk_tips(r);
    if (!rel_same(rel_require_branch(r), trunk))
        rel_fail(r, "a release is cut from the trunk; run `git switch %s` first", trunk);
    rel_require_up_to_date(r, trunk);
    rel_open_release(r, version, rel_git_resolve(r, "HEAD"));
}

const rel_command rel_cut_command = {
    .name = "cut",
    .operands = "X.Y",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "make the branch for X.Y.0, and print its tracker's text",
    .details = "Makes the release branch from the trunk and switches to it. Its first commit sets\n"
               "the version, points the workflows at the branch and turns publishing off. The\n"
               "tracker's text is printed, and kept in git's folder.",
    .options = {{REL_DRY_RUN_OPTION}},
    .run = run,
};
