#include "changelog.h"

#include "github.h"
#include "message.h"
#include "presence.h"
#include "repository.h"
#include "step.h"
#include "words.h"

#include <stdlib.h>

enum {
    /* A commit's date is its committer's clock, and GitHub's date for the merge is another. */
    CLOCK_SLACK_SECONDS = 24 * 60 * 60,
    /* An issue closes a moment after the commit that fixes it. */
    CLOSING_SECONDS = 60
};

static rel_commits new_commits(rel_tool *r, const rel_history *history, const char *from,
                               const char *to)
{
    rel_commits between = rel_history_between(r, history, from, to);
    rel_presence_trace(r, history, rel_strings_of(r, from));
    rel_commits commits = {0};
    for (int i = 0; i < between.count; i++) {
        if (rel_presence_of(between.items[i]).presence != REL_PRESENT)
            TW_PUSH(r->c, &commits, between.items[i]);
    }
    return commits;
}

static rel_entry *find_pull(rel_entries pulls, int number)
{
    for (int i = 0; i < pulls.count; i++) {
        if (pulls.items[i].number == number)
            return &pulls.items[i];
    }
    return NULL;
}

static void add_commit(rel_tool *r, rel_changelog *log, const rel_commit *commit)
{
    /* The author of a merge commit is whoever pressed the button. */
    const char *author = commit->members.count ? commit->members.items[0]->author : commit->author;
    rel_entry entry = {.number = commit->number,
                       .title = rel_message_title(r, commit->subject, commit->message),
                       .author = author,
                       .commit = commit->hash};
    if (commit->number && !find_pull(log->pulls, commit->number))
        TW_PUSH(r->c, &log->pulls, entry);
    else if (!rel_commit_pull(commit) && commit->parents.count < 2 && !rel_step_is_marked(commit))
        TW_PUSH(r->c, &log->commits, entry);
}

static rel_entry entry_of(rel_tool *r, json_object *record)
{
    rel_entry entry = {.number = rel_json_number(record, "number"),
                       .title = rel_json_text(record, "title"),
                       .author = rel_github_handle(r, record)};
    if (entry.number <= 0 || !entry.title)
        rel_fail(r, "gh's answer has an entry without a number or a title");
    entry.has_handle = entry.author != NULL;
    return entry;
}

/* For a rebased pull request, GitHub gives its last commit as the merge commit. */
static void add_github_pulls(rel_tool *r, rel_changelog *log, rel_commits commits)
{
    tw_map by_hash = {0};
    int64_t earliest = INT64_MAX;
    int64_t latest = 0;
    for (int i = 0; i < commits.count; i++) {
        rel_commit *commit = commits.items[i];
        rel_map_put(r, &by_hash, commit->hash, commit);
        latest = commit->time > latest ? commit->time : latest;
        earliest = commit->time < earliest ? commit->time : earliest;
        for (int j = 0; j < commit->origins.count; j++) {
            int64_t time = commit->origins.items[j]->time;
            earliest = time < earliest ? time : earliest;
        }
    }
    rel_records records =
        rel_github_merged_pulls(r, earliest - CLOCK_SLACK_SECONDS, latest + CLOCK_SLACK_SECONDS);
    for (int i = 0; i < records.count; i++) {
        rel_entry entry = entry_of(r, records.items[i]);
        json_object *merge = rel_json_member(records.items[i], "mergeCommit", json_type_object);
        entry.commit = rel_or_empty(rel_json_text(merge, "oid"));
        rel_entry *known = find_pull(log->pulls, entry.number);
        if (known) {
            known->title = entry.title;
            known->author = entry.author ? entry.author : known->author;
            known->has_handle |= entry.has_handle;
        } else if (rel_map_get(&by_hash, entry.commit)) {
            TW_PUSH(r->c, &log->pulls, entry);
        }
    }
}

static void add_github_issues(rel_tool *r, rel_changelog *log, int64_t from, int64_t to)
{
    if (to <= from)
        return;
    rel_records records =
        rel_github_closed_issues(r, from + CLOSING_SECONDS + 1, to + CLOSING_SECONDS);
    for (int i = 0; i < records.count; i++)
        TW_PUSH(r->c, &log->issues, entry_of(r, records.items[i]));
}

static int compare_numbers(const void *a, const void *b)
{
    return ((const rel_entry *)a)->number - ((const rel_entry *)b)->number;
}

static void sort_entries(rel_entries entries)
{
    if (entries.count)
        qsort(entries.items, (size_t)entries.count, sizeof *entries.items, compare_numbers);
}

rel_changelog rel_changelog_make(rel_tool *r, const char *from, const char *to, bool asks_github)
{
    rel_strings ends = rel_strings_of(r, from);
    TW_PUSH(r->c, &ends, to);
    rel_history *history = rel_history_load(r, rel_trunk_tips_if_any(r), ends);
    rel_commits commits = new_commits(r, history, from, to);
    rel_changelog log = {0};
    for (int i = 0; i < commits.count; i++)
        add_commit(r, &log, commits.items[i]);
    if (asks_github && commits.count) {
        add_github_pulls(r, &log, commits);
        add_github_issues(r, &log, rel_history_find(history, from)->time,
                          rel_history_find(history, to)->time);
        /* They cannot be told from the earlier commits of rebased pull requests. */
        log.commits.count = 0;
    }
    sort_entries(log.pulls);
    sort_entries(log.issues);
    return log;
}
