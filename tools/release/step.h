/* The release-only commits that the tool makes itself. One is built away from the working tree and
   the index, so that a failure or an interrupt leaves no trace. */
#ifndef TW_RELEASE_STEP_H
#define TW_RELEASE_STEP_H

#include "history.h"
#include "version.h"

typedef struct rel_edit {
    const char *file;
    const char *before; /* NULL if there is no such file */
    const char *after;
} rel_edit;

/* Starts with just its base. */
typedef struct rel_step {
    const char *base;
    TW_LIST(rel_edit *) edits;
} rel_step;

void rel_step_set_version(rel_tool *r, rel_step *step, rel_version version);
void rel_step_set_publishing(rel_tool *r, rel_step *step, bool is_on);
void rel_step_set_triggers(rel_tool *r, rel_step *step, const char *branch);

/* Prints the lines that it changes. */
void rel_step_show(rel_tool *r, const rel_step *step);
/* Returns the new commit, which no branch has yet. */
const char *rel_step_commit(rel_tool *r, const rel_step *step, const char *subject);
/* Moves the current branch forward to it. */
void rel_step_advance(rel_tool *r, const char *commit);
/* Does all three, unless it changes nothing. Heeds --dry-run. */
void rel_step_finish(rel_tool *r, const rel_step *step, const char *subject);

/* The first of a commit's files where the switch is off, or NULL. */
const char *rel_file_with_publishing_off(rel_tool *r, const char *commit);

/* What a commit's message claims. */
bool rel_step_is_marked(const rel_commit *commit);
bool rel_step_is_cut(const rel_commit *commit);
/* Whether a commit is marked as a step, and truly changes no more than one may. */
bool rel_step_is_genuine(rel_tool *r, const rel_commit *commit, const char *branch);

#endif
