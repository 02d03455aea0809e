#include "release/checksums.h"
#include "release/command.h"
#include "release/files.h"
#include "release/jobs.h"
#include "release/repository.h"
#include "release/words.h"

#include <stdio.h>

static rel_jobs chosen_jobs(rel_tool *r)
{
    rel_jobs all = r->settings->build;
    rel_settings_require(r, "build", all.count);
    rel_jobs chosen = {0};
    rel_strings names = {0};
    for (int i = 0; i < all.count; i++) {
        TW_PUSH(r->c, &names, all.items[i].name);
        if (!r->operands.count || rel_strings_have(r->operands, all.items[i].name))
            TW_PUSH(r->c, &chosen, all.items[i]);
    }
    for (int i = 0; i < r->operands.count; i++) {
        if (!rel_strings_have(names, r->operands.items[i]))
            rel_misuse(r, "there is no build named '%s'; " REL_SETTINGS_FILE " has %s",
                       r->operands.items[i], rel_join(r, names, ", "));
    }
    return chosen;
}

/* 1.2.3 is not in 11.2.3, 1.2.30 or 1.2.3+git0123abcd. */
static bool has_version(const char *name, const char *version)
{
    for (const char *at = name; (at = strstr(at, version)); at++) {
        char next = at[strlen(version)];
        if ((at == name || !rel_is_digit(at[-1])) && !rel_is_alphanumeric(next) && next != '+')
            return true;
    }
    return false;
}

static void build_one(rel_tool *r, rel_job job, const rel_job_values *values)
{
    int count_before = rel_folder_files(r, values->output).count;
    rel_job_run(r, job, values);
    rel_strings names = rel_folder_files(r, values->output);
    if (names.count == count_before)
        rel_fail(r, "the build \"%s\" left no new file in {output}", job.name);
    for (int i = 0; i < names.count; i++) {
        if (!has_version(names.items[i], values->build.version))
            rel_fail(r, "the build \"%s\" made %s, whose name lacks the version %s", job.name,
                     rel_path(r, values->output, names.items[i]), values->build.version);
    }
}

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_jobs jobs = chosen_jobs(r);
    rel_require_clean_tree(r);
    rel_job_values values = {.build = rel_build_of_head(r)};
    const char *output = rel_option_value(r, "--output");
    output = output ? rel_file_absolute(r, output) : rel_packages_folder(r, values.build);
    if (!rel_folder_is_vacant(output))
        rel_fail(r, "%s exists already; move it away, or give another --output", output);
    if (rel_is_dry_run(r)) {
        values.output = output;
        for (int i = 0; i < jobs.count; i++)
            rel_job_run(r, jobs.items[i], &values);
        return;
    }
    /* The folder gets its name only when it is whole, so `publish` never meets a part of one. */
    values.output = rel_folder_make_draft(r, output);
    for (int i = 0; i < jobs.count; i++)
        build_one(r, jobs.items[i], &values);
    rel_checksums_write(r, values.output, values.build.commit);
    rel_file_rename(r, values.output, output);
    rel_strings names = rel_folder_files(r, output);
    for (int i = 0; i < names.count; i++)
        puts(rel_path(r, output, names.items[i]));
}

const rel_command rel_package_command = {
    .name = "package",
    .operands = "[NAME ...]",
    .most_operands = REL_ANY_NUMBER,
    .summary = "build the packages, with one version and checksums",
    .details =
        "Runs the commands under \"build\" in release.json, or just those named. On a version\n"
        "tag they are given --release. Checks that every file made has the version in its\n"
        "name, writes SHA256SUMS, and prints the paths.",
    .if_interrupted = "run it again; what was made is in a folder named *.unfinished-N",
    .options = {{.name = "--output",
                 .value = "FOLDER",
                 .help = "a new or empty folder (default: dist/TAG, or dist/VERSION)"},
                {REL_DRY_RUN_OPTION}},
    .run = run,
};
