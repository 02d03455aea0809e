/* Small helpers for strings, and for lists and maps of them. */
#ifndef TW_RELEASE_WORDS_H
#define TW_RELEASE_WORDS_H

#include "tool.h"

#include <string.h>

/* These know only ASCII, whatever the locale. */
bool rel_is_digit(char byte);
bool rel_is_alphanumeric(char byte);
const char *rel_lower_case(rel_tool *r, const char *text);

bool rel_same(const char *a, const char *b);
const char *rel_or_empty(const char *text);
/* What follows `prefix`, or NULL if `text` does not start with it. */
const char *rel_after(const char *text, const char *prefix);
/* Skips any of the bytes in `set`. */
const char *rel_skip(const char *text, const char *set);
const char *rel_trim(rel_tool *r, const char *text);
const char *rel_without_urls(rel_tool *r, const char *text);
const char *rel_path(rel_tool *r, const char *folder, const char *name);
/* As in "1 commit" or "2 commits". */
const char *rel_counted(rel_tool *r, int count, const char *noun);
/* Reads one to nine digits and returns what follows, or NULL. */
const char *rel_read_number(const char *text, int *number);
/* The length of the hexadecimal word at `text` if it could name a commit, or 0. */
size_t rel_hash_length(const char *text);

/* Without their line feeds. */
rel_strings rel_lines(rel_tool *r, const char *text);
const char *rel_join(rel_tool *r, rel_strings strings, const char *separator);
const char *rel_replace(rel_tool *r, const char *text, const char *old, const char *new_text);
bool rel_strings_have(rel_strings strings, const char *string);
bool rel_numbers_have(rel_numbers numbers, int number);
rel_strings rel_strings_of(rel_tool *r, const char *only);
void rel_strings_extend(rel_tool *r, rel_strings *strings, rel_strings more);
void rel_strings_sort(rel_strings strings);

void *rel_map_get(const tw_map *map, const char *key);
void rel_map_put(rel_tool *r, tw_map *map, const char *key, void *value);

#endif
