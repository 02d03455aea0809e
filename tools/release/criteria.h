/* What a category's number means, which differs from tracker to tracker. */
#ifndef TW_RELEASE_CRITERIA_H
#define TW_RELEASE_CRITERIA_H

#include "category.h"

/* The category of each numbered entry, from the first. */
typedef TW_LIST(rel_category) rel_criteria;

/* The numbered criteria among the lines of the issue's own text, or else the usual five. */
rel_criteria rel_criteria_find(rel_tool *r, rel_strings lines);
/* The category that the first line of a request's last field gives. */
rel_category rel_criteria_apply(rel_tool *r, rel_criteria criteria, const char *text);

#endif
