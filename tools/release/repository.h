/* Finds the repository and its branches, and refuses states in which a command could do harm or
   give a wrong answer. */
#ifndef TW_RELEASE_REPOSITORY_H
#define TW_RELEASE_REPOSITORY_H

#include "git.h"
#include "settings.h"

/* Exists in git's own folder while a pick is unfinished. */
#define REL_PICK_FILE "tilewright-pick.json"

/* Sets the root and the settings of `r`. */
void rel_repository_open(rel_tool *r);
/* Changes the settings to those of a commit, if it has any. */
void rel_repository_use_settings_of(rel_tool *r, const char *commit);

/* As git lists them, or NULL. Untracked files do not count. */
const char *rel_uncommitted_changes(rel_tool *r);

void rel_require_whole_history(rel_tool *r);
/* No tracked file has changed, and no pick, merge or rebase is under way. */
void rel_require_clean_tree(rel_tool *r);
/* These give the branch's name. */
const char *rel_require_branch(rel_tool *r);
const char *rel_require_release_branch(rel_tool *r);
/* The branch lacks nothing that has been fetched from the remote's copy. */
void rel_require_up_to_date(rel_tool *r, const char *branch);

/* The tip of the local branch, or of the remote's; NULL if there is none. */
const char *rel_local_tip(rel_tool *r, const char *branch);
const char *rel_remote_tip(rel_tool *r, const char *branch);
/* Whichever of the two the trunk has. The second fails if that is neither. */
rel_strings rel_trunk_tips_if_any(rel_tool *r);
rel_strings rel_trunk_tips(rel_tool *r);
/* The repository's web address, or NULL if it is not known. */
const char *rel_repository_url(rel_tool *r);
const char *rel_project_name(rel_tool *r);

#endif
