/* Runs the build and upload commands of the settings. */
#ifndef TW_RELEASE_JOBS_H
#define TW_RELEASE_JOBS_H

#include "version.h"

/* What a command's placeholders stand for. */
typedef struct rel_job_values {
    rel_build build;
    const char *output;   /* for a build */
    rel_strings packages; /* for an upload */
} rel_job_values;

/* With the placeholders filled in, and NULL at the end. */
const char *const *rel_job_words(rel_tool *r, rel_job job, const rel_job_values *values);
/* Fails if the command does. Heeds --dry-run. */
void rel_job_run(rel_tool *r, rel_job job, const rel_job_values *values);
/* Where a build's packages are unless the user says otherwise. */
const char *rel_packages_folder(rel_tool *r, rel_build build);

#endif
