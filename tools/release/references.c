#include "references.h"

#include "words.h"

enum {
    MAX_IN_FIELD = 1000
};

/* What Markdown may put before a reference. */
#define OPENERS " *_`[<("

static const char *read_whole_number(const char *text, int *number)
{
    const char *rest = rel_read_number(text, number);
    return rest && *number && !rel_is_alphanumeric(*rest) ? rest : NULL;
}

/* What follows `mark` within the first word of `text`, or NULL. */
static const char *after_mark(const char *text, const char *mark)
{
    const char *found = memmem(text, strcspn(text, " "), mark, strlen(mark));
    return found ? found + strlen(mark) : NULL;
}

const char *rel_reference_read(const char *text, int *number)
{
    const char *at = text;
    while (rel_is_alphanumeric(*at) || (*at && strchr("-._/", *at)))
        at++;
    if (*at != '#' || (at != text && !memchr(text, '/', (size_t)(at - text))))
        return NULL;
    return read_whole_number(at + 1, number);
}

int rel_reference_in_url(const char *word)
{
    const char *digits = after_mark(word, "/pull/");
    int number = 0;
    return digits && read_whole_number(digits, &number) ? number : 0;
}

bool rel_starts_with_reference(const char *line)
{
    int number = 0;
    const char *link = *line == '[' ? strstr(line, "](") : NULL;
    return rel_reference_read(rel_skip(line, OPENERS), &number) ||
           rel_reference_in_url(link ? link : line);
}

static void require_room(rel_tool *r, const rel_references *found)
{
    if (found->pulls.count + found->hashes.count == MAX_IN_FIELD)
        rel_fail(r, "a field of the tracker names more than the limit of %d changes", MAX_IN_FIELD);
}

static void add_pull(rel_tool *r, rel_references *found, int number)
{
    if (rel_numbers_have(found->pulls, number))
        return;
    require_room(r, found);
    TW_PUSH(r->c, &found->pulls, number);
}

static bool add_addresses(rel_tool *r, rel_references *found, const char *line)
{
    bool has_any = false;
    for (const char *at = line; (at = strstr(at, "/pull/")); at++) {
        int number = 0;
        if (read_whole_number(at + strlen("/pull/"), &number)) {
            add_pull(r, found, number);
            has_any = true;
        }
    }
    return has_any;
}

/* In a line with no pull request's address, a link's number belongs to an issue. */
static bool is_link_text(const char *rest)
{
    return rel_after(rest, "](") != NULL;
}

static bool add_leading(rel_tool *r, rel_references *found, const char *line)
{
    bool has_any = false;
    int number = 0;
    const char *at = rel_skip(line, OPENERS);
    while ((at = rel_reference_read(at, &number)) && !is_link_text(at)) {
        add_pull(r, found, number);
        has_any = true;
        at = rel_skip(at, " ,;&+/*_`");
        if (rel_after(at, "and "))
            at += strlen("and ");
    }
    return has_any;
}

static bool add_last(rel_tool *r, rel_references *found, const char *line)
{
    int last = 0;
    for (const char *at = line; (at = strchr(at, '#')); at++) {
        int number = 0;
        const char *rest = read_whole_number(at + 1, &number);
        if (rest && !is_link_text(rest))
            last = number;
    }
    if (last)
        add_pull(r, found, last);
    return last != 0;
}

static void add_hash(rel_tool *r, rel_references *found, const char *line)
{
    const char *in_address = after_mark(line, "/commit/");
    const char *hash = in_address ? in_address : rel_skip(line, OPENERS);
    if (!rel_hash_length(hash))
        return;
    require_room(r, found);
    TW_PUSH(r->c, &found->hashes, tw_arena_string(r->c, hash, rel_hash_length(hash)));
}

void rel_references_add(rel_tool *r, rel_references *found, const char *line)
{
    if (add_addresses(r, found, line))
        return;
    const char *plain = rel_without_urls(r, line);
    if (!add_leading(r, found, plain) && !add_last(r, found, plain))
        add_hash(r, found, line);
}

const char *rel_references_text(rel_tool *r, rel_references references)
{
    rel_strings items = {0};
    for (int i = 0; i < references.pulls.count; i++)
        TW_PUSH(r->c, &items, tw_format(r->c, "#%d", references.pulls.items[i]));
    for (int i = 0; i < references.hashes.count; i++)
        TW_PUSH(r->c, &items, references.hashes.items[i]);
    return items.count ? rel_join(r, items, ", ") : "none";
}
