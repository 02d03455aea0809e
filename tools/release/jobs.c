#include "jobs.h"

#include "command.h"
#include "process.h"
#include "words.h"

#include <fnmatch.h>

static void add_packages(rel_tool *r, rel_strings *words, rel_job job, rel_strings packages,
                         const char *pattern)
{
    int count_before = words->count;
    for (int i = 0; i < packages.count; i++) {
        if (fnmatch(pattern, strrchr(packages.items[i], '/') + 1, 0) == 0)
            TW_PUSH(r->c, words, packages.items[i]);
    }
    if (words->count == count_before)
        rel_fail(r, "\"%s\" wants files named %s, and no package is", job.name, pattern);
}

const char *const *rel_job_words(rel_tool *r, rel_job job, const rel_job_values *values)
{
    rel_strings words = {0};
    for (int i = 0; i < job.words.count; i++) {
        const char *word = job.words.items[i];
        const char *pattern = rel_after(word, "{files:");
        if (rel_same(word, "{release}")) {
            if (values->build.tag)
                TW_PUSH(r->c, &words, "--release");
        } else if (pattern && word[strlen(word) - 1] == '}') {
            pattern = tw_arena_string(r->c, pattern, strlen(pattern) - 1);
            add_packages(r, &words, job, values->packages, pattern);
        } else {
            /* The folder goes in last, since its name may hold braces. */
            word = rel_replace(r, word, "{version}", values->build.version);
            TW_PUSH(r->c, &words,
                    values->output ? rel_replace(r, word, "{output}", values->output) : word);
        }
    }
    TW_PUSH(r->c, &words, NULL);
    return words.items;
}

void rel_job_run(rel_tool *r, rel_job job, const rel_job_values *values)
{
    const char *const *words = rel_job_words(r, job, values);
    rel_note("%s %s", rel_is_dry_run(r) ? "Would run:" : "Running:", rel_process_text(r, words));
    if (rel_is_dry_run(r))
        return;
    if (rel_process_run(r, (rel_process){.is_shown = true}, words, NULL).succeeded)
        return;
    if (values->output)
        rel_fail(r, "the build \"%s\" failed; what was made is in %s", job.name, values->output);
    rel_fail(r, "the upload \"%s\" failed, and those after it were not run", job.name);
}

const char *rel_packages_folder(rel_tool *r, rel_build build)
{
    return tw_format(r->c, "%s/dist/%s", r->root, build.tag ? build.tag : build.version);
}
