#include "scope.h"

#include "compare.h"
#include "git.h"
#include "step.h"
#include "words.h"

static rel_strings earlier_releases(rel_tool *r, rel_version version)
{
    rel_strings hashes = {0};
    rel_refs tags = rel_git_refs(r, "refs/tags/");
    for (int i = 0; i < tags.count; i++) {
        rel_version tagged;
        int candidate = 0;
        if (rel_tag_parse(r, tags.items[i].name, &tagged, &candidate) && !candidate &&
            rel_version_compare(tagged, version) < 0)
            TW_PUSH(r->c, &hashes, tags.items[i].commit);
    }
    return hashes;
}

/* Following first parents keeps in scope any trunk commits that a merge brought in. */
static const rel_commit *find_base(const rel_commit *commit, rel_strings releases)
{
    while (!commit->is_on_trunk_line && !rel_strings_have(releases, commit->hash)) {
        if (!commit->parents.count)
            return NULL;
        bool is_cut = rel_step_is_cut(commit);
        commit = commit->parents.items[0];
        if (is_cut && commit->is_on_trunk)
            break;
    }
    return commit;
}

rel_commits rel_scope_of_release(rel_tool *r, const rel_history *history, const char *head,
                                 rel_version version)
{
    const rel_commit *base =
        find_base(rel_history_find(history, head), earlier_releases(r, version));
    if (!base)
        rel_fail(r, "this branch shares no history with the trunk, %s", r->settings->trunk);
    return rel_history_between(r, history, base->hash, head);
}

/* A picked revert names the trunk's commit, where the branch has a copy of it. */
static bool claims_to_undo(const rel_commit *revert, const rel_commit *commit)
{
    for (int i = 0; i < revert->reverts.count; i++) {
        if (revert->reverts.items[i]->origins.items[0] == commit->origins.items[0])
            return true;
    }
    return false;
}

rel_commits rel_scope_without_undone(rel_tool *r, rel_commits commits)
{
    bool *is_dropped = TW_NEW_ARRAY(r->c, bool, commits.count);
    for (int later = commits.count - 1; later >= 0; later--) {
        const rel_commit *revert = commits.items[later];
        for (int i = later - 1; revert->reverts.count && !is_dropped[later] && i >= 0; i--) {
            if (!is_dropped[i] && claims_to_undo(revert, commits.items[i]) &&
                rel_commit_undoes(r, revert, commits.items[i]))
                is_dropped[i] = is_dropped[later] = true;
        }
    }
    rel_commits kept = {0};
    for (int i = commits.count - 1; i >= 0; i--) {
        const rel_commit *merge = commits.items[i]->merged_by;
        for (int j = i + 1; merge && j < commits.count; j++)
            is_dropped[i] |= commits.items[j] == merge && is_dropped[j];
        if (!is_dropped[i])
            TW_PUSH(r->c, &kept, commits.items[i]);
    }
    rel_commits_sort(kept);
    return kept;
}
