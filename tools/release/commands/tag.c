#include "release/audit.h"
#include "release/command.h"
#include "release/repository.h"
#include "release/step.h"
#include "release/words.h"

#include <stdio.h>

static const char *candidate_suffix(rel_tool *r, rel_version version, const char *head)
{
    int last = 0;
    rel_refs tags = rel_git_refs(r, "refs/tags/");
    for (int i = 0; i < tags.count; i++) {
        rel_version tagged;
        int candidate = 0;
        if (!rel_tag_parse(r, tags.items[i].name, &tagged, &candidate) ||
            rel_version_compare(tagged, version) != 0)
            continue;
        if (rel_same(tags.items[i].commit, head))
            rel_fail(r, "this commit is already %s", tags.items[i].name);
        last = candidate > last ? candidate : last;
    }
    return tw_format(r->c, "-rc%d", last + 1);
}

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_require_clean_tree(r);
    rel_require_up_to_date(r, rel_require_release_branch(r));
    const char *head = rel_git_resolve(r, "HEAD");
    rel_audit audit = rel_audit_run(r);
    rel_note("%s", rel_audit_text(r, &audit));
    if (audit.problems.count)
        rel_fail(r, "the check failed, so nothing was tagged");
    const char *number = rel_version_text(r, audit.version);
    if (rel_released_commit(r, audit.version))
        rel_fail(r, "v%s is already released", number);

    bool is_candidate = rel_option_given(r, "--rc");
    const char *suffix = is_candidate ? candidate_suffix(r, audit.version, head) : "";
    const char *tag = tw_format(r->c, "v%s%s", number, suffix);
    if (rel_is_dry_run(r)) {
        rel_note("Would tag %.8s as %s.", head, tag);
    } else {
        const char *message = tw_format(r->c, "%s %s", rel_project_name(r), tag);
        rel_git_change(r, REL_WORDS("tag", "--annotate", "--cleanup=whitespace", "--message",
                                    message, tag, head));
        rel_note(
            "Tagged %.8s. Nothing was pushed. To share it:\n  %s", head,
            rel_process_text(r, REL_WORDS("git", "push", r->settings->remote, audit.branch, tag)));
    }
    if (!is_candidate && rel_file_with_publishing_off(r, head))
        rel_note(
            "Publishing is off, so `publish` will refuse %s. To publish it, turn publishing "
            "on\nand tag that commit instead; `git tag --delete %s` takes back an unpushed tag.",
            tag, tag);
    puts(tag);
}

const rel_command rel_tag_command = {
    .name = "tag",
    .operands = "",
    .summary = "tag a candidate or the release, if `check` passes",
    .details = "Runs `check`, then tags the tip of the release branch with the version in its\n"
               "files, and prints the tag's name.",
    .options = {{.name = "--rc", .help = "tag the next candidate, vX.Y.Z-rcN"},
                {REL_TRACKER_OPTION},
                {REL_DRY_RUN_OPTION}},
    .run = run,
};
