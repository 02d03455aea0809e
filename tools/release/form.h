/* The request form: writing it, and telling what a line of a tracker is. */
#ifndef TW_RELEASE_FORM_H
#define TW_RELEASE_FORM_H

#include "tool.h"

/* In the form's order. */
typedef enum rel_label {
    REL_NO_LABEL,
    REL_TRUNK_LABEL,
    REL_RELEASE_LABEL,
    REL_CATEGORY_LABEL
} rel_label;

/* An empty list gives an empty bullet. */
const char *rel_form_write(rel_tool *r, rel_strings trunk, rel_strings release,
                           const char *category);

/* These take a line with no spaces at either end. */
rel_label rel_form_label(const char *line, const char **value);
/* Each returns what follows the bullet, or NULL. The first takes any kind. */
const char *rel_form_after_bullet(const char *line);
const char *rel_form_after_numbering(const char *line, int *number);
/* Whether it is a rule, or the heading of the next comment. */
bool rel_form_is_break(const char *line);

#endif
