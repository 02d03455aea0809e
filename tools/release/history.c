#include "history.h"

#include "encoding.h"
#include "git.h"
#include "lineage.h"
#include "message.h"
#include "references.h"
#include "words.h"

#include <stdlib.h>

enum {
    PREFIX_SIZE = 7,
    MAX_MERGE_DEPTH = 10000
};

static void add_to_group(rel_tool *r, tw_map *map, const void *key, size_t size, rel_commit *commit)
{
    rel_commits *group = tw_map_get(map, key, size);
    if (!group) {
        group = TW_NEW(r->c, rel_commits);
        tw_map_put(r->c, map, key, size, group);
    }
    TW_PUSH(r->c, group, commit);
}

rel_commit *rel_history_find(const rel_history *history, const char *hash)
{
    size_t size = rel_hash_length(hash);
    const rel_commits *group = size ? tw_map_get(&history->by_prefix, hash, PREFIX_SIZE) : NULL;
    rel_commit *found = NULL;
    for (int i = 0; group && i < group->count; i++) {
        if (strncmp(group->items[i]->hash, hash, size) != 0)
            continue;
        if (found)
            return NULL;
        found = group->items[i];
    }
    return found;
}

rel_commits rel_history_numbered(const rel_history *history, int number)
{
    const rel_commits *group = tw_map_get(&history->by_number, &number, sizeof number);
    return group ? *group : (rel_commits){0};
}

static const char *take_field(const char **at)
{
    const char *field = *at;
    *at += strlen(field) + 1;
    return field;
}

static void read_commit(rel_tool *r, rel_history *history, const char **at)
{
    rel_commit *commit = TW_NEW(r->c, rel_commit);
    commit->hash = take_field(at);
    commit->tree = take_field(at);
    for (const char *hash = take_field(at); *hash;) {
        TW_PUSH(r->c, &commit->parents, rel_history_find(history, hash));
        hash = rel_skip(hash + rel_hash_length(hash), " ");
    }
    commit->time = strtoll(take_field(at), NULL, 10);
    commit->author = take_field(at);
    commit->subject = take_field(at);
    commit->message = take_field(at);
    commit->number = rel_subject_number(commit->subject);
    commit->index = history->commits.count;
    TW_PUSH(r->c, &history->commits, commit);
    add_to_group(r, &history->by_prefix, commit->hash, PREFIX_SIZE, commit);
}

/* Unlike `git log`, rev-list heeds none of the user's display settings. */
static void read_commits(rel_tool *r, rel_history *history, rel_strings tips)
{
    rel_process process = {.input = tw_format(r->c, "%s\n", rel_join(r, tips, "\n"))};
    const char *format = "--format=%x00%H%x00%T%x00%P%x00%ct%x00%aN%x00%s%x00%B%x00";
    rel_outcome log = rel_git_run(
        r, process,
        REL_WORDS("rev-list", "--topo-order", "--reverse", "--encoding=UTF-8", format, "--stdin"));
    const char *end = log.output + log.output_size;
    const char *at = log.output;
    /* Before each record's first NUL is a heading of git's own. */
    for (take_field(&at); at < end; take_field(&at))
        read_commit(r, history, &at);
}

static rel_commit *first_parent(const rel_commit *commit)
{
    return commit->parents.count ? commit->parents.items[0] : NULL;
}

/* A merge brings in whatever its first parent lacks, so each line is taken oldest first. */
static void assign_merges(rel_tool *r, rel_commit *tip, rel_commit *merge, int depth)
{
    if (depth > MAX_MERGE_DEPTH)
        rel_fail(r, "merges nest deeper than the limit of %d", MAX_MERGE_DEPTH);
    rel_commits line = {0};
    for (rel_commit *commit = tip; commit && !commit->is_reached; commit = first_parent(commit))
        TW_PUSH(r->c, &line, commit);
    while (line.count) {
        rel_commit *commit = line.items[--line.count];
        for (int i = 1; i < commit->parents.count; i++)
            assign_merges(r, commit->parents.items[i], commit->number ? commit : merge, depth + 1);
        commit->is_reached = true;
        commit->merged_by = merge;
        if (merge && commit->parents.count == 1)
            TW_PUSH(r->c, &merge->members, commit);
    }
}

static void mark_trunk(rel_history *history)
{
    rel_history_reach(history, history->trunk_tips);
    for (int i = 0; i < history->commits.count; i++)
        history->commits.items[i]->is_on_trunk = history->commits.items[i]->is_reached;
    for (int i = 0; i < history->trunk_tips.count; i++) {
        rel_commit *commit = rel_history_find(history, history->trunk_tips.items[i]);
        for (; commit; commit = first_parent(commit))
            commit->is_on_trunk_line = true;
    }
}

static void index_numbers(rel_tool *r, rel_history *history, bool is_on_trunk)
{
    for (int i = 0; i < history->commits.count; i++) {
        rel_commit *commit = history->commits.items[i];
        if (!commit->number || commit->is_on_trunk != is_on_trunk)
            continue;
        rel_commits others = rel_history_numbered(history, commit->number);
        if (!others.count || others.items[0]->is_on_trunk == is_on_trunk)
            add_to_group(r, &history->by_number, &commit->number, sizeof commit->number, commit);
    }
}

rel_history *rel_history_load(rel_tool *r, rel_strings trunk_tips, rel_strings other_tips)
{
    rel_history *history = TW_NEW(r->c, rel_history);
    history->trunk_tips = trunk_tips;
    rel_strings tips = {0};
    rel_strings_extend(r, &tips, trunk_tips);
    rel_strings_extend(r, &tips, other_tips);
    read_commits(r, history, tips);
    for (int i = 0; i < tips.count; i++)
        assign_merges(r, rel_history_find(history, tips.items[i]), NULL, 0);
    mark_trunk(history);
    index_numbers(r, history, true);
    index_numbers(r, history, false);
    rel_lineage_link(r, history);
    return history;
}

void rel_history_reach(const rel_history *history, rel_strings tips)
{
    for (int i = 0; i < history->commits.count; i++)
        history->commits.items[i]->is_reached = false;
    for (int i = 0; i < tips.count; i++)
        rel_history_find(history, tips.items[i])->is_reached = true;
    for (int i = history->commits.count - 1; i >= 0; i--) {
        const rel_commit *commit = history->commits.items[i];
        for (int j = 0; commit->is_reached && j < commit->parents.count; j++)
            commit->parents.items[j]->is_reached = true;
    }
}

rel_commits rel_history_between(rel_tool *r, const rel_history *history, const char *from,
                                const char *to)
{
    rel_commits all = history->commits;
    bool *is_old = TW_NEW_ARRAY(r->c, bool, all.count);
    rel_history_reach(history, rel_strings_of(r, from));
    for (int i = 0; i < all.count; i++)
        is_old[i] = all.items[i]->is_reached;
    rel_history_reach(history, rel_strings_of(r, to));
    rel_commits between = {0};
    for (int i = 0; i < all.count; i++) {
        if (all.items[i]->is_reached && !is_old[i])
            TW_PUSH(r->c, &between, all.items[i]);
    }
    return between;
}

static int number_in_word(const char *word)
{
    int number = 0;
    const char *rest = rel_read_number(word + (*word == '#'), &number);
    return rest && !*rest ? number : rel_reference_in_url(word);
}

rel_commits rel_history_lookup(rel_tool *r, const rel_history *history, const char *word)
{
    int number = number_in_word(word);
    rel_commits commits = rel_history_numbered(history, number);
    if (commits.count)
        return commits;
    /* Git would take a number of four digits for the start of a hash. */
    if (number && (!rel_hash_length(word) || !rel_git_find(r, word)))
        rel_fail(r,
                 "no commit here is marked as pull request #%d; fetch it, or name its commit if it "
                 "was rebased",
                 number);
    rel_commit *commit = rel_history_find(history, rel_git_resolve(r, word));
    TW_INVARIANT(r->c, commit);
    TW_PUSH(r->c, &commits, commit);
    return commits;
}

int rel_commit_pull(const rel_commit *commit)
{
    return commit->number || !commit->merged_by ? commit->number : commit->merged_by->number;
}

const char *rel_commit_text(rel_tool *r, const rel_commit *commit)
{
    return tw_format(r->c, "%.8s \"%s\"", commit->hash, rel_text_line(r, commit->subject));
}

void rel_commits_add_new(rel_tool *r, rel_commits *commits, rel_commit *commit)
{
    for (int i = 0; i < commits->count; i++) {
        if (commits->items[i] == commit)
            return;
    }
    TW_PUSH(r->c, commits, commit);
}

static int compare_age(const void *a, const void *b)
{
    return (*(rel_commit *const *)a)->index - (*(rel_commit *const *)b)->index;
}

void rel_commits_sort(rel_commits commits)
{
    if (commits.count)
        qsort(commits.items, (size_t)commits.count, sizeof *commits.items, compare_age);
}
