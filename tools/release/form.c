#include "form.h"

#include "references.h"
#include "words.h"

#include <strings.h>

#define EMPHASIS " *_"

static void add_field(tw_text *text, const char *label, rel_strings items)
{
    tw_text_printf(text, "%s:\n%s", label, items.count ? "" : "* \n");
    for (int i = 0; i < items.count; i++)
        tw_text_printf(text, "* %s\n", items.items[i]);
    tw_text_add(text, "\n");
}

const char *rel_form_write(rel_tool *r, rel_strings trunk, rel_strings release,
                           const char *category)
{
    tw_text text = {.c = r->c};
    add_field(&text, "Link to landed trunk PR (if applicable)", trunk);
    add_field(&text, "Link to release branch PR", release);
    tw_text_printf(&text, "Criteria Category:\n* %s\n", category);
    return tw_text_string(&text);
}

const char *rel_form_after_numbering(const char *line, int *number)
{
    const char *rest = rel_read_number(line, number);
    if (!rest || (*rest != '.' && *rest != ')') || (rest[1] && rest[1] != ' '))
        return NULL;
    return rel_skip(rest + 1, " ");
}

const char *rel_form_after_bullet(const char *line)
{
    static const char *const drawn[] = {"\u2022", "\u25E6", "\u00B7", "\u2013"};
    for (int i = 0; i < TW_COUNT_OF(drawn); i++) {
        if (rel_after(line, drawn[i]))
            return rel_skip(line + strlen(drawn[i]), " ");
    }
    if (*line && strchr("*-+", *line) && (!line[1] || line[1] == ' ' || line[1] == '#'))
        return rel_skip(line + 1, " ");
    int number = 0;
    return rel_form_after_numbering(line, &number);
}

/* Moves past whole words in any case, and the spaces after them. */
static bool take(const char **at, const char *words)
{
    size_t size = strlen(words);
    if (strncasecmp(*at, words, size) != 0 || rel_is_alphanumeric((*at)[size]))
        return false;
    *at = rel_skip(*at + size, EMPHASIS);
    return true;
}

static rel_label take_link_label(const char **at)
{
    /* The first word is "Link", however it is spelt. */
    while (rel_is_alphanumeric(**at))
        ++*at;
    *at = rel_skip(*at, " ");
    if (!take(at, "to"))
        return REL_NO_LABEL;
    take(at, "the");
    take(at, "landed");
    rel_label label = REL_NO_LABEL;
    if (take(at, "trunk") || take(at, "master") || take(at, "main"))
        label = REL_TRUNK_LABEL;
    else if (take(at, "release"))
        label = REL_RELEASE_LABEL;
    take(at, "branch");
    if (!take(at, "PR(s)") && !take(at, "PRs") && !take(at, "PR"))
        return REL_NO_LABEL;
    take(at, "(if applicable)");
    return label;
}

rel_label rel_form_label(const char *line, const char **value)
{
    const char *after_bullet = rel_form_after_bullet(line);
    const char *start = rel_skip(after_bullet ? after_bullet : line, "#" EMPHASIS);
    const char *at = start;
    rel_label label = REL_CATEGORY_LABEL;
    if (!take(&at, "criteria") || !take(&at, "category")) {
        at = start;
        label = take_link_label(&at);
    }
    /* Otherwise it is a sentence that only starts as a label does. */
    if (*at && *at != ':' && !rel_starts_with_reference(at))
        return REL_NO_LABEL;
    *value = rel_skip(at, ":" EMPHASIS);
    return label;
}

static bool is_rule(const char *line)
{
    int marks = 0;
    for (const char *at = line; *at; at++) {
        if (*at != *line && *at != ' ')
            return false;
        marks += *at == *line;
    }
    return marks >= 3 && strchr("-*_", *line);
}

/* "**name** commented" in Markdown, and "[name]" or "name commented on ..." from a browser. */
static bool is_comment_heading(const char *line)
{
    const char *name = rel_skip(line, "#@[" EMPHASIS);
    const char *at = name;
    while (rel_is_alphanumeric(*at) || *at == '-')
        at++;
    if (at == name)
        return false;
    if (*line == '[' && name == line + 1 && rel_same(at, "]"))
        return true;
    at = rel_skip(at, "]" EMPHASIS);
    return take(&at, "commented");
}

bool rel_form_is_break(const char *line)
{
    return is_rule(line) || is_comment_heading(line);
}
