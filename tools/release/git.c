#include "git.h"

#include "words.h"

rel_outcome rel_git_try(rel_tool *r, rel_process process, const char *const *words)
{
    /* Without the first option, even `git status` rewrites the index. */
    const char *const *git =
        REL_WORDS("git", "--no-optional-locks", "-c", "versionsort.suffix=-rc");
    return rel_process_run(r, process, git, words);
}

rel_outcome rel_git_run(rel_tool *r, rel_process process, const char *const *words)
{
    rel_outcome outcome = rel_git_try(r, process, words);
    if (!outcome.succeeded)
        rel_fail(r, "`git %s` failed: %s", words[0],
                 *outcome.errors ? outcome.errors : rel_trim(r, outcome.output));
    return outcome;
}

const char *rel_git_with_input(rel_tool *r, const char *input, const char *const *words)
{
    return rel_trim(r, rel_git_run(r, (rel_process){.input = input}, words).output);
}

const char *rel_git(rel_tool *r, const char *const *words)
{
    return rel_git_with_input(r, NULL, words);
}

void rel_git_change(rel_tool *r, const char *const *words)
{
    rel_git_run(r, (rel_process){.is_unbroken = true}, words);
}

static const char *answer_or_null(rel_tool *r, const char *const *words)
{
    rel_outcome outcome = rel_git_try(r, (rel_process){0}, words);
    return outcome.succeeded ? rel_trim(r, outcome.output) : NULL;
}

const char *rel_git_find(rel_tool *r, const char *name)
{
    if (*name == '-' || *name == '^')
        return NULL;
    const char *commit = tw_format(r->c, "%s^{commit}", name);
    return answer_or_null(r, REL_WORDS("rev-parse", "--quiet", "--verify", commit));
}

const char *rel_git_resolve(rel_tool *r, const char *name)
{
    const char *hash = rel_git_find(r, name);
    if (!hash)
        rel_fail(r, "'%s' is not a commit, branch or tag here; check it, or run `git fetch --tags`",
                 name);
    return hash;
}

rel_strings rel_git_find_all(rel_tool *r, rel_strings names)
{
    rel_strings hashes = {0};
    for (int i = 0; i < names.count; i++) {
        const char *hash = rel_git_find(r, names.items[i]);
        if (hash)
            TW_PUSH(r->c, &hashes, hash);
    }
    return hashes;
}

const char *rel_git_current_branch(rel_tool *r)
{
    const char *ref = answer_or_null(r, REL_WORDS("symbolic-ref", "--quiet", "HEAD"));
    return ref ? rel_after(ref, "refs/heads/") : NULL;
}

bool rel_git_is_ancestor(rel_tool *r, const char *ancestor, const char *commit)
{
    return answer_or_null(r, REL_WORDS("merge-base", "--is-ancestor", ancestor, commit)) != NULL;
}

const char *rel_git_file(rel_tool *r, const char *commit, const char *path)
{
    const char *name = tw_format(r->c, "%s:%s", commit, path);
    rel_outcome outcome = rel_git_try(r, (rel_process){0}, REL_WORDS("cat-file", "blob", name));
    if (outcome.succeeded && strlen(outcome.output) != outcome.output_size)
        rel_fail(r, "%s holds NUL bytes, so it cannot be edited; save it as UTF-8", path);
    return outcome.succeeded ? outcome.output : NULL;
}

static const char *path_under(rel_tool *r, const char *option, const char *name)
{
    const char *folder = rel_git(r, REL_WORDS("rev-parse", option));
    return *folder == '/' ? tw_format(r->c, "%s/%s", folder, name)
                          : tw_format(r->c, "%s/%s/%s", r->root, folder, name);
}

const char *rel_git_own_path(rel_tool *r, const char *name)
{
    return path_under(r, "--git-dir", name);
}

const char *rel_git_shared_path(rel_tool *r, const char *name)
{
    return path_under(r, "--git-common-dir", name);
}

rel_refs rel_git_refs(rel_tool *r, const char *prefix)
{
    const char *format = "--format=%(if)%(*objectname)%(then)%(*objecttype) %(*objectname)%(else)"
                         "%(objecttype) %(objectname)%(end) %(refname)";
    const char *const *words = REL_WORDS("for-each-ref", "--sort=version:refname", format, prefix);
    rel_strings lines = rel_lines(r, rel_git(r, words));
    rel_refs refs = {0};
    for (int i = 0; i < lines.count; i++) {
        const char *name = strrchr(lines.items[i], ' ') + 1;
        const char *hash = rel_after(lines.items[i], "commit ");
        /* Older gits peel only one layer of a tag of a tag. */
        hash = hash ? tw_arena_string(r->c, hash, rel_hash_length(hash)) : rel_git_find(r, name);
        if (hash)
            TW_PUSH(r->c, &refs, (rel_ref){name + strlen(prefix), hash});
    }
    return refs;
}
