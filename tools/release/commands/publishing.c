#include "release/command.h"
#include "release/repository.h"
#include "release/step.h"
#include "release/words.h"

static void run(rel_tool *r)
{
    const char *position = r->operands.items[0];
    if (!rel_same(position, "on") && !rel_same(position, "off"))
        rel_misuse(r, "publishing is either on or off, not '%s'", position);
    rel_repository_open(r);
    rel_settings_require(r, "publishing", r->settings->publishing.count);
    rel_require_clean_tree(r);
    rel_require_release_branch(r);
    rel_step step = {.base = rel_git_resolve(r, "HEAD")};
    rel_step_set_publishing(r, &step, rel_same(position, "on"));
    rel_step_finish(r, &step, tw_format(r->c, "[release-only] Turn publishing %s", position));
}

const rel_command rel_publishing_command = {
    .name = "publishing",
    .operands = "on|off",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "set the switch that allows `publish`",
    .details = "Sets the switch in each place that release.json lists under \"publishing\", and\n"
               "commits that on the current release branch. Turn it on before the final tag.",
    .options = {{REL_DRY_RUN_OPTION}},
    .run = run,
};
