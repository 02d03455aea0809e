/* What git and GitHub write into commit messages. */
#ifndef TW_RELEASE_MESSAGE_H
#define TW_RELEASE_MESSAGE_H

#include "tool.h"

/* From "Merge pull request #N ...", or else the last "(#N)" outside a revert's quotes; or 0. */
int rel_subject_number(const char *subject);
/* Each N of the "(#N) (#N)" that ends a subject, the last first. */
rel_numbers rel_subject_trailing_numbers(rel_tool *r, const char *subject);
/* The title of its pull request, without the number. */
const char *rel_message_title(rel_tool *r, const char *subject, const char *message);

/* The hashes in its "(cherry picked from commit ...)" and "This reverts commit ..." lines. */
rel_strings rel_message_picks(rel_tool *r, const char *message);
rel_strings rel_message_reverts(rel_tool *r, const char *message);
/* The pull request that a commit with the subject `Revert "..."` names, or 0. */
int rel_message_reverted_number(rel_tool *r, const char *subject, const char *message);

#endif
