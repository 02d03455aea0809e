/* The commit graph, read from git in one go, with what the messages say of picks and reverts. */
#ifndef TW_RELEASE_HISTORY_H
#define TW_RELEASE_HISTORY_H

#include "tool.h"

typedef struct rel_commit rel_commit;
typedef TW_LIST(rel_commit *) rel_commits;

struct rel_commit {
    const char *hash;
    const char *tree;
    const char *author;
    const char *subject;
    const char *message;
    int64_t time; /* of committing, in seconds */
    int index;    /* in the history's list */
    rel_commits parents;

    int number;            /* of the pull request that its subject names, or 0 */
    rel_commit *merged_by; /* the merge commit of its pull request, or NULL */
    rel_commits members;   /* the commits that it is `merged_by` for, oldest first */
    bool is_on_trunk;
    bool is_on_trunk_line; /* reached from the trunk's tip by first parents alone */

    rel_strings picked_from; /* the hashes in its -x lines */
    rel_commits origins;     /* the commits that it is a copy of, or else just itself */
    rel_commits reverts;
    const char *patch_digest; /* NULL until rel_compare_prepare */

    /* For the latest tips given to rel_history_reach, and to rel_presence_trace. */
    bool is_reached;
    bool is_applied;
    const rel_commit *decided_by;
    const rel_commit *visitor;
};

typedef struct rel_history {
    rel_commits commits; /* parents before children */
    rel_strings trunk_tips;
    tw_map by_prefix;
    tw_map by_number;
} rel_history;

/* Everything that leads to the trunk's tips or the others, all given as hashes. */
rel_history *rel_history_load(rel_tool *r, rel_strings trunk_tips, rel_strings other_tips);
/* Takes a whole or shortened hash. NULL if it is unknown or ambiguous. */
rel_commit *rel_history_find(const rel_history *history, const char *hash);
/* The commits whose subjects give this number; the trunk's alone, if it has any. */
rel_commits rel_history_numbered(const rel_history *history, int number);
/* Sets `is_reached` for the tips and their ancestors, and clears it for the rest. */
void rel_history_reach(const rel_history *history, rel_strings tips);
/* The commits that lead to `to` and not to `from`, oldest first. */
rel_commits rel_history_between(rel_tool *r, const rel_history *history, const char *from,
                                const char *to);
/* What a user's word means: a pull request's number or address, or anything that git can name,
   which must have been among the tips. */
rel_commits rel_history_lookup(rel_tool *r, const rel_history *history, const char *word);

/* Its own number, or else that of the merge that brought it in. */
int rel_commit_pull(const rel_commit *commit);
/* The short hash and the subject. */
const char *rel_commit_text(rel_tool *r, const rel_commit *commit);
void rel_commits_add_new(rel_tool *r, rel_commits *commits, rel_commit *commit);
/* Oldest first. */
void rel_commits_sort(rel_commits commits);

#endif
