#include "lineage.h"

#include "message.h"
#include "words.h"

enum {
    MAX_PICK_DEPTH = 1000
};

/* A pick made without -x still keeps its trunk commit's number in its subject. */
static rel_commits sources_by_number(rel_tool *r, const rel_history *history,
                                     const rel_commit *commit)
{
    rel_commits sources = {0};
    rel_numbers numbers = rel_subject_trailing_numbers(r, commit->subject);
    for (int i = 0; i < numbers.count; i++) {
        rel_commits group = rel_history_numbered(history, numbers.items[i]);
        for (int j = 0; j < group.count; j++) {
            rel_commit *source = group.items[j];
            bool is_alike = group.count == 1 || strstr(commit->subject, source->subject);
            /* One that is itself a pick could lead back here. */
            if (source->is_on_trunk && !source->picked_from.count && is_alike)
                TW_PUSH(r->c, &sources, source);
        }
    }
    return sources;
}

static void find_origins(rel_tool *r, const rel_history *history, rel_commit *commit, int depth)
{
    if (commit->origins.count)
        return;
    if (depth > MAX_PICK_DEPTH)
        rel_fail(r, "picks of picks nest deeper than the limit of %d", MAX_PICK_DEPTH);
    rel_commits sources = {0};
    for (int i = 0; i < commit->picked_from.count; i++) {
        rel_commit *source = rel_history_find(history, commit->picked_from.items[i]);
        if (source && source != commit)
            TW_PUSH(r->c, &sources, source);
    }
    if (!sources.count && !commit->is_on_trunk)
        sources = sources_by_number(r, history, commit);
    for (int i = 0; i < sources.count; i++) {
        find_origins(r, history, sources.items[i], depth + 1);
        for (int j = 0; j < sources.items[i]->origins.count; j++)
            rel_commits_add_new(r, &commit->origins, sources.items[i]->origins.items[j]);
    }
    if (!commit->origins.count)
        TW_PUSH(r->c, &commit->origins, commit);
}

static void find_reverts(rel_tool *r, const rel_history *history, rel_commit *commit)
{
    rel_strings hashes = rel_message_reverts(r, commit->message);
    for (int i = 0; i < hashes.count; i++) {
        rel_commit *target = rel_history_find(history, hashes.items[i]);
        if (target)
            rel_commits_add_new(r, &commit->reverts, target);
    }
    if (!commit->reverts.count) {
        int number = rel_message_reverted_number(r, commit->subject, commit->message);
        commit->reverts = rel_history_numbered(history, number);
    }
}

void rel_lineage_link(rel_tool *r, rel_history *history)
{
    rel_commits commits = history->commits;
    for (int i = 0; i < commits.count; i++)
        commits.items[i]->picked_from = rel_message_picks(r, commits.items[i]->message);
    for (int i = 0; i < commits.count; i++) {
        find_origins(r, history, commits.items[i], 0);
        find_reverts(r, history, commits.items[i]);
    }
}
