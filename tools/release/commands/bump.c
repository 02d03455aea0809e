#include "release/command.h"
#include "release/repository.h"
#include "release/step.h"
#include "release/words.h"

static void run(rel_tool *r)
{
    rel_version version = rel_version_from_operand(r, "{version}", r->operands.items[0]);
    const char *number = rel_version_text(r, version);
    rel_repository_open(r);
    rel_require_clean_tree(r);
    const char *branch = rel_require_branch(r);
    rel_version series;
    bool is_on_release_branch = rel_branch_series(r, branch, &series);
    if (is_on_release_branch && !rel_version_same_series(series, version))
        rel_fail(r, "%s does not belong on %s", number, branch);
    rel_step step = {.base = rel_git_resolve(r, "HEAD")};
    rel_step_set_version(r, &step, version);
    rel_step_finish(r, &step,
                    tw_format(r->c, "%sSet the version to %s",
                              is_on_release_branch ? "[release-only] " : "", number));
}

const rel_command rel_bump_command = {
    .name = "bump",
    .operands = "X.Y.Z",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "set the version everywhere that it is written",
    .details = "Sets the version in each place that release.json lists under \"versions\", and\n"
               "commits that on the current branch.",
    .options = {{REL_DRY_RUN_OPTION}},
    .run = run,
};
