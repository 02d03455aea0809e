/* Ties each commit to those that it copies or undoes. */
#ifndef TW_RELEASE_LINEAGE_H
#define TW_RELEASE_LINEAGE_H

#include "history.h"

/* Sets `picked_from`, `origins` and `reverts` throughout. */
void rel_lineage_link(rel_tool *r, rel_history *history);

#endif
