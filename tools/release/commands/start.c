#include "release/command.h"
#include "release/opening.h"
#include "release/repository.h"

static void run(rel_tool *r)
{
    rel_version version = rel_version_from_operand(r, "{version}", r->operands.items[0]);
    if (!version.patch)
        rel_misuse(r, "start opens a patch release; for this one, run `cut %d.%d`", version.major,
                   version.minor);
    rel_repository_open(r);
    rel_require_whole_history(r);
    rel_require_clean_tree(r);
    rel_require_branch(r);
    const char *branch = rel_branch_name(r, version);
    const char *base = rel_local_tip(r, branch);
    base = base ? base : rel_remote_tip(r, branch);
    if (!base)
        rel_fail(r, "there is no branch %s; fetch it, or `tilewright release cut` it", branch);
    rel_require_up_to_date(r, branch);
    /* Since the cut, the trunk may have moved its version or its workflows. */
    rel_repository_use_settings_of(r, base);

    rel_version previous = {version.major, version.minor, version.patch - 1};
    const char *released = rel_released_commit(r, previous);
    if (!released || !rel_git_is_ancestor(r, released, base))
        rel_fail(r, "%s has no tag v%s; release that first, or run `git fetch --tags`", branch,
                 rel_version_text(r, previous));
    rel_version current;
    if (!rel_version_in_files(r, base, &current) && rel_version_compare(current, version) >= 0)
        rel_fail(r, "%s is already at %s", branch, rel_version_text(r, current));
    rel_open_release(r, version, base);
}

const rel_command rel_start_command = {
    .name = "start",
    .operands = "X.Y.Z",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "open a patch release on its branch, and print its tracker's text",
    .details = "Switches to the existing release branch, which must have the release before this\n"
               "one. Makes the same commit and tracker text as `cut`.",
    .options = {{REL_DRY_RUN_OPTION}},
    .run = run,
};
