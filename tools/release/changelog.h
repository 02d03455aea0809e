/* Gathers what release notes list. */
#ifndef TW_RELEASE_CHANGELOG_H
#define TW_RELEASE_CHANGELOG_H

#include "tool.h"

typedef struct rel_entry {
    int number; /* 0 for a commit */
    const char *title;
    const char *author; /* a name, a handle with its @, or NULL */
    const char *commit; /* NULL for an issue */
    bool has_handle;
} rel_entry;

typedef TW_LIST(rel_entry) rel_entries;

typedef struct rel_changelog {
    rel_entries pulls; /* these two by ascending number */
    rel_entries issues;
    rel_entries commits; /* those of no known pull request, oldest first */
} rel_changelog;

/* What the commit `to` has and `from` lacks, even as a pick. */
rel_changelog rel_changelog_make(rel_tool *r, const char *from, const char *to, bool asks_github);

#endif
