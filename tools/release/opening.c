#include "opening.h"

#include "category.h"
#include "command.h"
#include "files.h"
#include "form.h"
#include "interrupts.h"
#include "markdown.h"
#include "repository.h"
#include "step.h"
#include "words.h"

#include <stdio.h>

static const char *tracker_text(rel_tool *r, const char *title, const char *branch)
{
    tw_text text = {.c = r->c};
    branch = rel_markdown_text(r, branch);
    tw_text_printf(&text,
                   "# %s\n\n"
                   "This release is made from the branch %s. A change joins it only if a comment\n"
                   "below asks for it. We take no feature work, and each change must meet one of\n"
                   "these criteria:\n\n",
                   title, branch);
    for (int i = REL_REGRESSION; i < REL_CATEGORY_END; i++)
        tw_text_printf(&text, "%d. **%s**: %s.\n", i, rel_category_name((rel_category)i),
                       rel_category_meaning((rel_category)i));
    tw_text_printf(&text,
                   "\nTo ask for a change:\n\n"
                   "- Land it on %s first, unless it is release-only.\n"
                   "- On %s, run `tilewright release pick COMMIT --category NAME --pr`, or\n"
                   "  `git cherry-pick -x COMMIT` and open a pull request against that branch.\n"
                   "- Comment with this form, and leave the merge to the release manager.\n\n"
                   "```\n%s```\n",
                   rel_markdown_text(r, r->settings->trunk), branch,
                   rel_form_write(r, (rel_strings){0}, (rel_strings){0}, ""));
    return tw_text_string(&text);
}

static void move_to(rel_tool *r, const char *branch, const char *commit)
{
    if (!rel_local_tip(r, branch)) {
        rel_git_change(r, REL_WORDS("switch", "--quiet", "--create", branch, commit));
        return;
    }
    rel_git_change(r, REL_WORDS("switch", "--quiet", branch));
    rel_step_advance(r, commit);
}

void rel_open_release(rel_tool *r, rel_version version, const char *base)
{
    const char *number = rel_version_text(r, version);
    const char *branch = rel_branch_name(r, version);
    if (rel_released_commit(r, version))
        rel_fail(r, "v%s is already released", number);
    rel_step step = {.base = base};
    rel_step_set_version(r, &step, version);
    rel_step_set_triggers(r, &step, branch);
    rel_step_set_publishing(r, &step, false);

    const char *title = tw_format(r->c, "[v.%s] Release Tracker", number);
    const char *tracker = tracker_text(r, title, branch);
    if (rel_is_dry_run(r)) {
        rel_note("Would open %s on %s, with a commit on top of %.8s:", number, branch, base);
        rel_step_show(r, &step);
        printf("%s", tracker);
        return;
    }
    const char *commit =
        rel_step_commit(r, &step, tw_format(r->c, "[release-only] Open release %s", number));
    const char *path = rel_git_shared_path(r, tw_format(r->c, "tracker-%s.md", number));
    /* A second run would be refused, so the text and the next steps must get printed. */
    sigset_t held = rel_interrupts_hold();
    rel_file_write(r, path, tracker);
    move_to(r, branch, commit);
    printf("%s", tracker);
    rel_note("Opened %s on %s with commit %.8s:", number, branch, commit);
    rel_step_show(r, &step);
    rel_note("Nothing was pushed. To share the branch and open the tracker:\n  %s\n  %s",
             rel_process_text(r, REL_WORDS("git", "push", "-u", r->settings->remote, branch)),
             rel_process_text(
                 r, REL_WORDS("gh", "issue", "create", "--title", title, "--body-file", path)));
    rel_interrupts_release(&held);
}
