#include "release/checksums.h"
#include "release/command.h"
#include "release/files.h"
#include "release/jobs.h"
#include "release/repository.h"
#include "release/step.h"
#include "release/words.h"

/* Builds on several machines may each make the same source archive, and the first one serves. */
static rel_strings verified_packages(rel_tool *r, rel_build build)
{
    rel_strings folders = r->operands;
    if (!folders.count)
        folders = rel_strings_of(r, rel_packages_folder(r, build));
    rel_strings seen = {0};
    rel_strings paths = {0};
    for (int i = 0; i < folders.count; i++) {
        const char *folder = rel_file_absolute(r, folders.items[i]);
        rel_strings names = rel_checksums_verify(r, folder, build.commit);
        for (int j = 0; j < names.count; j++) {
            if (!rel_strings_have(seen, names.items[j]))
                TW_PUSH(r->c, &paths, rel_path(r, folder, names.items[j]));
        }
        rel_strings_extend(r, &seen, names);
    }
    return paths;
}

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_jobs jobs = r->settings->publish;
    rel_settings_require(r, "publish", jobs.count);
    rel_settings_require(r, "publishing", r->settings->publishing.count);
    rel_require_clean_tree(r);
    rel_build build = rel_build_of_head(r);
    if (!build.tag)
        rel_fail(r, "this commit has no version tag, and only a final release is published");
    if (!build.is_final)
        rel_fail(r, "%s is a candidate, and only a final release is published", build.tag);
    const char *file = rel_file_with_publishing_off(r, build.commit);
    if (file)
        rel_fail(r,
                 "publishing is off in %s; `tilewright release publishing on` comes before the tag",
                 file);
    rel_job_values values = {.build = build, .packages = verified_packages(r, build)};
    /* An upload cannot be taken back, so any mistake in a later command must show first. */
    for (int i = 0; i < jobs.count; i++)
        rel_job_words(r, jobs.items[i], &values);
    for (int i = 0; i < jobs.count; i++)
        rel_job_run(r, jobs.items[i], &values);
}

const rel_command rel_publish_command = {
    .name = "publish",
    .operands = "[FOLDER ...]",
    .most_operands = REL_ANY_NUMBER,
    .summary = "upload the packages of a final release",
    .details =
        "Runs the commands under \"publish\" in release.json on the folders that `package`\n"
        "made (default: dist/TAG). Refuses unless this commit has a final tag, publishing is\n"
        "on in it, and the packages are from it and match their checksums.",
    .if_interrupted = "the uploads listed above may have been made, in whole or in part",
    .options = {{REL_DRY_RUN_OPTION}},
    .run = run,
};
