/* Runs gh, GitHub's command. */
#ifndef TW_RELEASE_GITHUB_H
#define TW_RELEASE_GITHUB_H

#include "json_text.h"
#include "process.h"

typedef TW_LIST(json_object *) rel_records;

/* Names the repository if the settings do; otherwise gh goes by the remotes. */
rel_outcome rel_github_try(rel_tool *r, const char *input, const char *const *words);

/* Both take times in seconds, and include either end. Records have a number and a title, and pull
   requests also an author and a mergeCommit. */
rel_records rel_github_merged_pulls(rel_tool *r, int64_t from, int64_t to);
rel_records rel_github_closed_issues(rel_tool *r, int64_t from, int64_t to);
/* As in "@name" or "@name[bot]". NULL if the account is gone. */
const char *rel_github_handle(rel_tool *r, json_object *pull);

#endif
