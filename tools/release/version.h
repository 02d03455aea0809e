/* Versions, and where they are found: in files, in the names of branches and in tags. */
#ifndef TW_RELEASE_VERSION_H
#define TW_RELEASE_VERSION_H

#include "settings.h"
#include "template.h"

typedef struct rel_version {
    int major;
    int minor;
    int patch;
} rel_version;

/* `pattern` is "{version}" or "{major}.{minor}". Anything else in `text` is misuse. */
rel_version rel_version_from_operand(rel_tool *r, const char *pattern, const char *text);
const char *rel_version_text(rel_tool *r, rel_version version);
rel_fields rel_version_fields(rel_version version);
int rel_version_compare(rel_version a, rel_version b);
bool rel_version_same_series(rel_version a, rel_version b);

const char *rel_branch_name(rel_tool *r, rel_version version);
/* Whether it is a release branch. The patch number of `series` is 0. */
bool rel_branch_series(rel_tool *r, const char *branch, rel_version *series);

/* Whether it starts with v and a digit. */
bool rel_is_version_tag(const char *tag);
/* Reads vX.Y.Z, for which `candidate` is 0, or vX.Y.Z-rcN. */
bool rel_tag_parse(rel_tool *r, const char *tag, rel_version *version, int *candidate);
/* The commit of the final tag for this version, or NULL. */
const char *rel_released_commit(rel_tool *r, rel_version version);

/* Every match of a place's pattern in `text`, which is NULL for a missing file. Fails if none. */
rel_matches rel_place_search(rel_tool *r, rel_place place, const char *text);
/* The version that a commit's files give. Returns NULL, or words for how they disagree. */
const char *rel_version_in_files(rel_tool *r, const char *commit, rel_version *version);

/* What a build of the head is called. */
typedef struct rel_build {
    const char *commit;
    const char *version; /* X.Y.Z on a tag, and X.Y.Z+gitHASH elsewhere */
    const char *tag;     /* the final tag if there is one, else the last candidate, else NULL */
    bool is_final;
} rel_build;

/* Returns NULL, or words for how the head's tags disagree with `version`. */
const char *rel_build_describe(rel_tool *r, rel_version version, rel_build *build);
/* Fails on any disagreement. */
rel_build rel_build_of_head(rel_tool *r);

#endif
