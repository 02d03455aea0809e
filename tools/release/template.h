/* Patterns of plain text with placeholders: {major}, {minor} and {patch} are numbers, {version} is
   all three with dots, and {switch} is true or false. */
#ifndef TW_RELEASE_TEMPLATE_H
#define TW_RELEASE_TEMPLATE_H

#include "tool.h"

typedef enum rel_field {
    REL_MAJOR,
    REL_MINOR,
    REL_PATCH,
    REL_SWITCH,
    REL_FIELD_COUNT
} rel_field;

enum {
    REL_UNSET = -1
};

typedef struct rel_fields {
    int values[REL_FIELD_COUNT];
} rel_fields;

/* Matches at the start of `text`, and returns what follows, or NULL. */
const char *rel_template_match(rel_tool *r, const char *pattern, const char *text,
                               rel_fields *fields);
const char *rel_template_fill(rel_tool *r, const char *pattern, rel_fields fields);

typedef struct rel_match {
    const char *begin;
    const char *end;
    rel_fields fields; /* REL_UNSET for those that the pattern lacks */
} rel_match;

typedef TW_LIST(rel_match) rel_matches;

rel_matches rel_template_search(rel_tool *r, const char *pattern, const char *text);
/* Rewrites every match in `text`. */
const char *rel_template_rewrite(rel_tool *r, const char *pattern, const char *text,
                                 rel_fields fields);

#endif
