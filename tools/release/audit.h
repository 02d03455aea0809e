/* Holds the current release branch against its tracker. */
#ifndef TW_RELEASE_AUDIT_H
#define TW_RELEASE_AUDIT_H

#include "history.h"
#include "tracker.h"
#include "version.h"

#define REL_TRACKER_OPTION                \
    .name = "--tracker", .value = "FILE", \
    .help = "the tracker, as `requests` reads it (default: no requests)"

typedef struct rel_problem {
    const char *rule;
    const rel_commit *commit; /* may be NULL */
    const char *text;
} rel_problem;

typedef struct rel_audit {
    const char *branch;
    rel_version version;
    int commit_count; /* since the cut, or the release before */
    TW_LIST(rel_problem) problems;
    rel_requests pending;
} rel_audit;

/* Reads the tracker that --tracker names. */
rel_audit rel_audit_run(rel_tool *r);
const char *rel_audit_text(rel_tool *r, const rel_audit *audit);

#endif
