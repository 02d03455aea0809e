/* Whether a change is in force on a branch, once picks and reverts are followed. */
#ifndef TW_RELEASE_PRESENCE_H
#define TW_RELEASE_PRESENCE_H

#include "history.h"

typedef enum rel_presence {
    REL_ABSENT,
    REL_REVERTED,
    REL_PARTLY,
    REL_PRESENT
} rel_presence;

typedef struct rel_answer {
    rel_presence presence;
    const rel_commit *decided_by; /* NULL if it is absent */
} rel_answer;

/* Replays the history of `tips`. The questions below are about the latest trace. */
void rel_presence_trace(rel_tool *r, const rel_history *history, rel_strings tips);
rel_answer rel_presence_of(const rel_commit *commit);
rel_answer rel_presence_of_all(rel_commits commits);

#endif
