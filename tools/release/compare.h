/* Whether a commit makes the change that it claims to, whatever has happened around it. */
#ifndef TW_RELEASE_COMPARE_H
#define TW_RELEASE_COMPARE_H

#include "history.h"

/* Makes the next function quick for those of these commits that are plain copies. */
void rel_compare_prepare(rel_tool *r, const rel_history *history, rel_commits commits);
/* Whether it is what picking `sources` in order gives. Where that conflicts, whether it adds and
   removes the same lines as they do. */
bool rel_commit_copies(rel_tool *r, const rel_commit *commit, rel_commits sources);
/* Whether it is what reverting `target` gives. */
bool rel_commit_undoes(rel_tool *r, const rel_commit *commit, const rel_commit *target);
/* Whether a merge has changes that come from none of its parents. */
bool rel_merge_adds_changes(rel_tool *r, const rel_commit *merge);

#endif
