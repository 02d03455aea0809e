#include "template.h"

#include "words.h"

static const char *const placeholders[REL_FIELD_COUNT] = {"{major}", "{minor}", "{patch}",
                                                          "{switch}"};

static const char *expand_version(rel_tool *r, const char *pattern)
{
    return rel_replace(r, pattern, "{version}", "{major}.{minor}.{patch}");
}

/* Moves `*pattern` past a placeholder. Gives REL_FIELD_COUNT if none is there. */
static rel_field take_placeholder(const char **pattern)
{
    for (int field = 0; **pattern == '{' && field < REL_FIELD_COUNT; field++) {
        const char *rest = rel_after(*pattern, placeholders[field]);
        if (rest) {
            *pattern = rest;
            return (rel_field)field;
        }
    }
    return REL_FIELD_COUNT;
}

static const char *read_switch(const char *text, int *value)
{
    *value = rel_after(text, "true") != NULL;
    return rel_after(text, *value ? "true" : "false");
}

static const char *match_expanded(const char *pattern, const char *text, rel_fields *fields)
{
    for (int field = 0; field < REL_FIELD_COUNT; field++)
        fields->values[field] = REL_UNSET;
    while (text && *pattern) {
        rel_field field = take_placeholder(&pattern);
        if (field == REL_SWITCH)
            text = read_switch(text, &fields->values[field]);
        else if (field != REL_FIELD_COUNT)
            text = rel_read_number(text, &fields->values[field]);
        else
            text = *text == *pattern++ ? text + 1 : NULL;
    }
    return text;
}

const char *rel_template_match(rel_tool *r, const char *pattern, const char *text,
                               rel_fields *fields)
{
    return match_expanded(expand_version(r, pattern), text, fields);
}

const char *rel_template_fill(rel_tool *r, const char *pattern, rel_fields fields)
{
    tw_text text = {.c = r->c};
    for (pattern = expand_version(r, pattern); *pattern;) {
        rel_field field = take_placeholder(&pattern);
        if (field == REL_SWITCH)
            tw_text_add(&text, fields.values[field] ? "true" : "false");
        else if (field != REL_FIELD_COUNT)
            tw_text_printf(&text, "%d", fields.values[field]);
        else
            tw_text_append(&text, pattern++, 1);
    }
    return tw_text_string(&text);
}

static bool is_in_word(char byte)
{
    return rel_is_alphanumeric(byte) || byte == '_';
}

/* A match never starts inside a word, so `version = ` does not find `min_version = `. */
rel_matches rel_template_search(rel_tool *r, const char *pattern, const char *text)
{
    pattern = expand_version(r, pattern);
    rel_matches matches = {0};
    for (const char *at = text; *at;) {
        rel_match match = {.begin = at};
        if (at == text || !is_in_word(at[-1]) || !is_in_word(*at))
            match.end = match_expanded(pattern, at, &match.fields);
        if (match.end)
            TW_PUSH(r->c, &matches, match);
        at = match.end ? match.end : at + 1;
    }
    return matches;
}

const char *rel_template_rewrite(rel_tool *r, const char *pattern, const char *text,
                                 rel_fields fields)
{
    rel_matches matches = rel_template_search(r, pattern, text);
    tw_text result = {.c = r->c};
    for (int i = 0; i < matches.count; i++) {
        tw_text_append(&result, text, (size_t)(matches.items[i].begin - text));
        tw_text_add(&result, rel_template_fill(r, pattern, fields));
        text = matches.items[i].end;
    }
    tw_text_add(&result, text);
    return tw_text_string(&result);
}
