/* Which commits a release must account for. */
#ifndef TW_RELEASE_SCOPE_H
#define TW_RELEASE_SCOPE_H

#include "history.h"
#include "version.h"

/* Those since the branch left the trunk, or since its release before `version`; oldest first. */
rel_commits rel_scope_of_release(rel_tool *r, const rel_history *history, const char *head,
                                 rel_version version);
/* Leaves out each commit that a later one exactly undoes, and that later one. */
rel_commits rel_scope_without_undone(rel_tool *r, rel_commits commits);

#endif
