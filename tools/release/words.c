#include "words.h"

#include <stdlib.h>

enum {
    MAX_DIGITS = 9,
    SHORTEST_HASH = 7,
    LONGEST_HASH = 64
};

bool rel_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_upper_case(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

bool rel_is_alphanumeric(char byte)
{
    return rel_is_digit(byte) || is_upper_case(byte) || (byte >= 'a' && byte <= 'z');
}

const char *rel_lower_case(rel_tool *r, const char *text)
{
    char *copy = tw_arena_string(r->c, text, strlen(text));
    for (char *at = copy; *at; at++) {
        if (is_upper_case(*at))
            *at = (char)(*at - 'A' + 'a');
    }
    return copy;
}

bool rel_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

const char *rel_or_empty(const char *text)
{
    return text ? text : "";
}

const char *rel_after(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

const char *rel_skip(const char *text, const char *set)
{
    return text + strspn(text, set);
}

const char *rel_trim(rel_tool *r, const char *text)
{
    static const char spaces[] = " \t\r\n";
    text = rel_skip(text, spaces);
    size_t size = strlen(text);
    while (size && strchr(spaces, text[size - 1]))
        size--;
    return tw_arena_string(r->c, text, size);
}

const char *rel_without_urls(rel_tool *r, const char *text)
{
    tw_text kept = {.c = r->c};
    while (*text) {
        if (rel_after(text, "http://") || rel_after(text, "https://"))
            text += strcspn(text, " )");
        else
            tw_text_append(&kept, text++, 1);
    }
    return tw_text_string(&kept);
}

const char *rel_path(rel_tool *r, const char *folder, const char *name)
{
    return tw_format(r->c, "%s/%s", folder, name);
}

const char *rel_counted(rel_tool *r, int count, const char *noun)
{
    return tw_format(r->c, "%d %s%s", count, noun, count == 1 ? "" : "s");
}

const char *rel_read_number(const char *text, int *number)
{
    int value = 0;
    int digits = 0;
    for (; rel_is_digit(text[digits]); digits++) {
        if (digits == MAX_DIGITS)
            return NULL;
        value = value * 10 + (text[digits] - '0');
    }
    if (!digits)
        return NULL;
    *number = value;
    return text + digits;
}

size_t rel_hash_length(const char *text)
{
    size_t size = strspn(text, "0123456789abcdef");
    bool fits = size >= SHORTEST_HASH && size <= LONGEST_HASH;
    return fits && !rel_is_alphanumeric(text[size]) ? size : 0;
}

rel_strings rel_lines(rel_tool *r, const char *text)
{
    rel_strings lines = {0};
    char *at = tw_arena_string(r->c, text, strlen(text));
    while (*at) {
        TW_PUSH(r->c, &lines, at);
        at += strcspn(at, "\n");
        if (*at)
            *at++ = '\0';
    }
    return lines;
}

const char *rel_join(rel_tool *r, rel_strings strings, const char *separator)
{
    tw_text text = {.c = r->c};
    for (int i = 0; i < strings.count; i++)
        tw_text_printf(&text, "%s%s", i ? separator : "", strings.items[i]);
    return tw_text_string(&text);
}

const char *rel_replace(rel_tool *r, const char *text, const char *old, const char *new_text)
{
    tw_text result = {.c = r->c};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        tw_text_append(&result, text, (size_t)(found - text));
        tw_text_add(&result, new_text);
    }
    tw_text_add(&result, text);
    return tw_text_string(&result);
}

bool rel_strings_have(rel_strings strings, const char *string)
{
    for (int i = 0; i < strings.count; i++) {
        if (rel_same(strings.items[i], string))
            return true;
    }
    return false;
}

bool rel_numbers_have(rel_numbers numbers, int number)
{
    for (int i = 0; i < numbers.count; i++) {
        if (numbers.items[i] == number)
            return true;
    }
    return false;
}

rel_strings rel_strings_of(rel_tool *r, const char *only)
{
    rel_strings strings = {0};
    TW_PUSH(r->c, &strings, only);
    return strings;
}

void rel_strings_extend(rel_tool *r, rel_strings *strings, rel_strings more)
{
    for (int i = 0; i < more.count; i++)
        TW_PUSH(r->c, strings, more.items[i]);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void rel_strings_sort(rel_strings strings)
{
    if (strings.count)
        qsort(strings.items, (size_t)strings.count, sizeof *strings.items, compare_strings);
}

void *rel_map_get(const tw_map *map, const char *key)
{
    return tw_map_get(map, key, strlen(key));
}

void rel_map_put(rel_tool *r, tw_map *map, const char *key, void *value)
{
    tw_map_put(r->c, map, key, strlen(key), value);
}
