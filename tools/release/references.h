/* Finds pull requests and commits in a line that a person typed. */
#ifndef TW_RELEASE_REFERENCES_H
#define TW_RELEASE_REFERENCES_H

#include "tool.h"

typedef struct rel_references {
    rel_numbers pulls;
    rel_strings hashes; /* perhaps shortened */
} rel_references;

/* Reads #N or owner/project#N at the start of `text`, and returns what follows, or NULL. */
const char *rel_reference_read(const char *text, int *number);
/* The number in a word that is a pull request's address, or 0. */
int rel_reference_in_url(const char *word);
bool rel_starts_with_reference(const char *line);
/* Adds the line's pull-request addresses; failing that, the references that it starts with; failing
   that, its last #N; failing that, a commit. */
void rel_references_add(rel_tool *r, rel_references *found, const char *line);
/* As in "#1, #2", or "none". */
const char *rel_references_text(rel_tool *r, rel_references references);

#endif
