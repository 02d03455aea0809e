#include "release/changelog.h"
#include "release/command.h"
#include "release/json_text.h"
#include "release/markdown.h"
#include "release/repository.h"
#include "release/words.h"

#include <stdio.h>

typedef struct {
    const char *key;
    const char *heading;
    rel_entries entries;
} section;

enum {
    SECTION_COUNT = 3
};

static void print_entry(rel_tool *r, rel_entry entry)
{
    printf("- %s", rel_markdown_text(r, entry.title));
    if (entry.number)
        printf(" (#%d)", entry.number);
    else
        printf(" (%.8s)", entry.commit);
    if (entry.has_handle)
        printf(" (%s)", rel_markdown_handle(r, entry.author));
    else if (entry.author)
        printf(" (%s)", rel_markdown_text(r, entry.author));
    printf("\n");
}

static void print_markdown(rel_tool *r, const section *sections, const char *comparison)
{
    const char *from = rel_markdown_text(r, r->operands.items[0]);
    const char *heading = tw_format(r->c, "%s %s", rel_project_name(r), r->operands.items[1]);
    printf("## %s\n\n", rel_markdown_text(r, heading));
    if (comparison)
        printf("[Diff since %s](%s)\n", from, comparison);
    else
        printf("Diff since %s\n", from);
    for (int i = 0; i < SECTION_COUNT; i++) {
        if (sections[i].entries.count)
            printf("\n**%s:**\n", sections[i].heading);
        for (int j = 0; j < sections[i].entries.count; j++)
            print_entry(r, sections[i].entries.items[j]);
    }
}

static void print_json(rel_tool *r, const section *sections, const char *comparison)
{
    json_object *document = rel_json_new_document(r);
    rel_json_add_text(r, document, "name", rel_project_name(r));
    rel_json_add_text(r, document, "from", r->operands.items[0]);
    rel_json_add_text(r, document, "to", r->operands.items[1]);
    rel_json_add_text(r, document, "diff", comparison);
    for (int i = 0; i < SECTION_COUNT; i++) {
        json_object *array = rel_json_add_array(r, document, sections[i].key);
        for (int j = 0; j < sections[i].entries.count; j++) {
            rel_entry entry = sections[i].entries.items[j];
            json_object *object = rel_json_add_object(r, array, NULL);
            rel_json_add_number(r, object, "number", entry.number);
            rel_json_add_text(r, object, "title", entry.title);
            rel_json_add_text(r, object, "author", entry.author);
            rel_json_add_text(r, object, "commit", entry.commit);
        }
    }
    puts(rel_json_spell(r, document));
}

/* A name such as HEAD means something else on the web, or will later. */
static const char *lasting_name(rel_tool *r, const char *name, const char *hash)
{
    bool is_tag = rel_git_find(r, tw_format(r->c, "refs/tags/%s", name)) && !strpbrk(name, "~^");
    return is_tag ? name : hash;
}

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_require_whole_history(r);
    const char **names = r->operands.items;
    const char *from = rel_git_resolve(r, names[0]);
    const char *to = rel_git_resolve(r, names[1]);
    if (!rel_same(from, to) && rel_git_is_ancestor(r, to, from))
        rel_fail(r, "%s comes after %s; name the earlier one first", names[0], names[1]);
    rel_changelog log = rel_changelog_make(r, from, to, rel_option_given(r, "--gh"));
    const section sections[SECTION_COUNT] = {
        {"pull_requests", "Merged pull requests", log.pulls},
        {"issues", "Closed issues", log.issues},
        {"commits", "Other commits", log.commits},
    };
    const char *url = rel_repository_url(r);
    if (url)
        url = rel_markdown_url(r, tw_format(r->c, "%s/compare/%s...%s", url,
                                            lasting_name(r, names[0], from),
                                            lasting_name(r, names[1], to)));
    if (rel_option_given(r, "--json"))
        print_json(r, sections, url);
    else
        print_markdown(r, sections, url);
}

const rel_command rel_notes_command = {
    .name = "notes",
    .operands = "FROM TO",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "write release notes in Markdown",
    .details =
        "Lists what TO has and FROM lacks. From git alone, it gives pull requests with their\n"
        "authors' names, and the commits that name no pull request.",
    .options = {{.name = "--gh",
                 .help = "ask GitHub for handles, rebased pull requests and closed issues"},
                {REL_JSON_OPTION}},
    .run = run,
};
