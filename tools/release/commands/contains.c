#include "release/command.h"
#include "release/encoding.h"
#include "release/json_text.h"
#include "release/presence.h"
#include "release/repository.h"
#include "release/version.h"
#include "release/words.h"

#include <stdio.h>

static const char *const answer_names[] = {
    [REL_ABSENT] = "no",
    [REL_REVERTED] = "reverted",
    [REL_PARTLY] = "partly",
    [REL_PRESENT] = "yes",
};

typedef struct {
    const char *name;
    const char *kind;
    const char *tip;
    rel_answer answer;
} row;

typedef TW_LIST(row) rows;

/* A remote's branch is listed only where it says something that ours does not. */
static void add_branches(rel_tool *r, rows *table, const char *remote)
{
    const char *prefix = remote ? tw_format(r->c, "refs/remotes/%s/", remote) : "refs/heads/";
    rel_refs branches = rel_git_refs(r, prefix);
    for (int i = 0; i < branches.count; i++) {
        rel_ref branch = branches.items[i];
        rel_version series;
        bool is_wanted =
            rel_same(branch.name, r->settings->trunk) || rel_branch_series(r, branch.name, &series);
        for (int j = 0; j < table->count; j++) {
            row other = table->items[j];
            is_wanted &= !rel_same(other.name, branch.name) || !rel_same(other.tip, branch.commit);
        }
        const char *name = remote ? rel_path(r, remote, branch.name) : branch.name;
        if (is_wanted)
            TW_PUSH(r->c, table, (row){name, "branch", .tip = branch.commit});
    }
}

static void add_tags(rel_tool *r, rows *table)
{
    rel_refs tags = rel_git_refs(r, "refs/tags/");
    for (int i = 0; i < tags.count; i++) {
        if (rel_is_version_tag(tags.items[i].name))
            TW_PUSH(r->c, table, (row){tags.items[i].name, "tag", .tip = tags.items[i].commit});
    }
}

static void print_json(rel_tool *r, rel_commits wanted, rows table)
{
    json_object *document = rel_json_new_document(r);
    json_object *commits = rel_json_add_array(r, document, "commits");
    for (int i = 0; i < wanted.count; i++)
        rel_json_add_text(r, commits, NULL, wanted.items[i]->hash);
    json_object *refs = rel_json_add_array(r, document, "refs");
    for (int i = 0; i < table.count; i++) {
        rel_answer answer = table.items[i].answer;
        json_object *object = rel_json_add_object(r, refs, NULL);
        rel_json_add_text(r, object, "name", table.items[i].name);
        rel_json_add_text(r, object, "kind", table.items[i].kind);
        rel_json_add_text(r, object, "answer", answer_names[answer.presence]);
        rel_json_add_text(r, object, "by", answer.decided_by ? answer.decided_by->hash : NULL);
    }
    puts(rel_json_spell(r, document));
}

static void print_table(rel_tool *r, rel_commits wanted, rows table)
{
    for (int i = 0; i < wanted.count; i++)
        puts(rel_commit_text(r, wanted.items[i]));
    size_t width = 0;
    for (int i = 0; i < table.count; i++)
        width = strlen(table.items[i].name) > width ? strlen(table.items[i].name) : width;
    for (int i = 0; i < table.count; i++) {
        rel_answer answer = table.items[i].answer;
        printf("  %-*s  %s", (int)width, rel_text_line(r, table.items[i].name),
               answer_names[answer.presence]);
        if (answer.decided_by && answer.decided_by != wanted.items[wanted.count - 1])
            printf(", by %s", rel_commit_text(r, answer.decided_by));
        printf("\n");
    }
}

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_require_whole_history(r);
    rows table = {0};
    add_branches(r, &table, NULL);
    add_branches(r, &table, r->settings->remote);
    add_tags(r, &table);
    rel_strings tips = rel_git_find_all(r, r->operands);
    for (int i = 0; i < table.count; i++)
        TW_PUSH(r->c, &tips, table.items[i].tip);
    rel_history *history = rel_history_load(r, rel_trunk_tips(r), tips);
    rel_commits wanted = rel_history_lookup(r, history, r->operands.items[0]);
    for (int i = 0; i < table.count; i++) {
        rel_presence_trace(r, history, rel_strings_of(r, table.items[i].tip));
        table.items[i].answer = rel_presence_of_all(wanted);
    }
    if (rel_option_given(r, "--json"))
        print_json(r, wanted, table);
    else
        print_table(r, wanted, table);
}

const rel_command rel_contains_command = {
    .name = "contains",
    .operands = "PR|COMMIT",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "say which branches and tags have a change",
    .details = "Answers yes, no, reverted or partly for the trunk, each release branch and each\n"
               "version tag, following picks and reverts. PR is a number or an address.",
    .options = {{REL_JSON_OPTION}},
    .run = run,
};
