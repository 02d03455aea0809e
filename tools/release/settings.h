/* The repository's settings file. docs/release-tool.md describes each key. */
#ifndef TW_RELEASE_SETTINGS_H
#define TW_RELEASE_SETTINGS_H

#include "tool.h"

#define REL_SETTINGS_FILE "release.json"

/* Where a value is written: a file, and a template for the text around the value. */
typedef struct rel_place {
    const char *file;
    const char *pattern;
} rel_place;

typedef TW_LIST(rel_place) rel_places;

typedef struct rel_job {
    const char *name;
    rel_strings words;
} rel_job;

typedef TW_LIST(rel_job) rel_jobs;

typedef struct rel_settings {
    const char *name; /* may be NULL */
    const char *url;  /* may be NULL */
    const char *trunk;
    const char *branch;
    const char *remote;
    rel_places versions;
    rel_places publishing;
    rel_strings workflows;
    rel_strings feature_labels;
    rel_jobs build;
    rel_jobs publish;
} rel_settings;

/* NULL text gives the defaults. The trunk is NULL unless the text names it. */
rel_settings *rel_settings_parse(rel_tool *r, const char *text);
/* Fails, with an example, if the list under `key` is empty. */
void rel_settings_require(rel_tool *r, const char *key, int count);

#endif
