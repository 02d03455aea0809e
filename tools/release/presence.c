#include "presence.h"

enum {
    MAX_REVERT_DEPTH = 1000
};

typedef struct {
    rel_tool *r;
    const rel_commit *cause; /* the commit of the branch that is being replayed */
} replay;

static void apply(const replay *now, rel_commit *commit, bool is_applied, int depth)
{
    if (commit->visitor == now->cause)
        return;
    if (depth > MAX_REVERT_DEPTH)
        rel_fail(now->r, "reverts of reverts nest deeper than the limit of %d", MAX_REVERT_DEPTH);
    commit->visitor = now->cause;
    if (commit->is_applied != is_applied)
        commit->decided_by = now->cause;
    commit->is_applied = is_applied;
    for (int i = 0; i < commit->origins.count; i++)
        apply(now, commit->origins.items[i], is_applied, depth + 1);
    for (int i = 0; i < commit->reverts.count; i++)
        apply(now, commit->reverts.items[i], !is_applied, depth + 1);
    /* The first visit stands, so a pick starts from a merge's last member, which may undo others.
     */
    rel_commits members = commit == now->cause ? (rel_commits){0} : commit->members;
    for (int i = 0; i < members.count; i++)
        apply(now, members.items[is_applied ? members.count - 1 - i : i], is_applied, depth + 1);
}

void rel_presence_trace(rel_tool *r, const rel_history *history, rel_strings tips)
{
    rel_history_reach(history, tips);
    for (int i = 0; i < history->commits.count; i++) {
        rel_commit *commit = history->commits.items[i];
        commit->is_applied = false;
        commit->decided_by = commit->visitor = NULL;
    }
    for (int i = 0; i < history->commits.count; i++) {
        rel_commit *commit = history->commits.items[i];
        if (commit->is_reached)
            apply(&(replay){r, commit}, commit, true, 0);
    }
}

static rel_answer combine(rel_commits commits, rel_answer (*ask)(const rel_commit *))
{
    rel_answer whole = {REL_ABSENT, NULL};
    int present = 0;
    for (int i = 0; i < commits.count; i++) {
        rel_answer part = ask(commits.items[i]);
        present += part.presence == REL_PRESENT;
        if (part.presence >= whole.presence)
            whole = part;
    }
    if (present && present < commits.count)
        whole.presence = REL_PARTLY;
    return whole;
}

static rel_answer presence_of_origin(const rel_commit *commit)
{
    if (commit->decided_by && commit->is_applied)
        return (rel_answer){REL_PRESENT, commit->decided_by};
    /* The commits of a merge can also be picked one by one. */
    rel_answer members = combine(commit->members, rel_presence_of);
    if (members.presence == REL_PRESENT || !commit->decided_by)
        return members;
    return (rel_answer){REL_REVERTED, commit->decided_by};
}

rel_answer rel_presence_of(const rel_commit *commit)
{
    return combine(commit->origins, presence_of_origin);
}

rel_answer rel_presence_of_all(rel_commits commits)
{
    return combine(commits, rel_presence_of);
}
