/* Runs git, and asks it about the repository. */
#ifndef TW_RELEASE_GIT_H
#define TW_RELEASE_GIT_H

#include "process.h"

rel_outcome rel_git_try(rel_tool *r, rel_process process, const char *const *words);
/* These fail if git does. The last two give its output, trimmed. */
rel_outcome rel_git_run(rel_tool *r, rel_process process, const char *const *words);
const char *rel_git(rel_tool *r, const char *const *words);
const char *rel_git_with_input(rel_tool *r, const char *input, const char *const *words);
/* For a step that changes the working tree, which an interrupt must not leave half done. */
void rel_git_change(rel_tool *r, const char *const *words);

/* The hash of the commit that `name` means. If there is none, the first gives NULL. */
const char *rel_git_find(rel_tool *r, const char *name);
const char *rel_git_resolve(rel_tool *r, const char *name);
/* The hashes for those of the names that git knows. */
rel_strings rel_git_find_all(rel_tool *r, rel_strings names);
/* NULL if the head is detached. */
const char *rel_git_current_branch(rel_tool *r);
bool rel_git_is_ancestor(rel_tool *r, const char *ancestor, const char *commit);
/* The bytes of a file in a commit, or NULL if it has no such file. */
const char *rel_git_file(rel_tool *r, const char *commit, const char *path);
/* A path in git's own folder: this working tree's, or the one that all of them share. */
const char *rel_git_own_path(rel_tool *r, const char *name);
const char *rel_git_shared_path(rel_tool *r, const char *name);

typedef struct rel_ref {
    const char *name; /* without the prefix that was asked for */
    const char *commit;
} rel_ref;

typedef TW_LIST(rel_ref) rel_refs;

/* Those under a prefix such as "refs/tags/", in order of version, with candidates first. */
rel_refs rel_git_refs(rel_tool *r, const char *prefix);

#endif
