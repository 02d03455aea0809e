/* The five reasons for which a change may join a release, and the labels that rule one out. */
#ifndef TW_RELEASE_CATEGORY_H
#define TW_RELEASE_CATEGORY_H

#include "tool.h"

/* Numbered as in a tracker. */
typedef enum rel_category {
    REL_NO_CATEGORY,
    REL_REGRESSION,
    REL_CRITICAL,
    REL_NEW_FEATURE_FIX,
    REL_DOCS,
    REL_RELEASE_ONLY,
    REL_CATEGORY_END
} rel_category;

#define REL_CATEGORY_NAMES "regression, critical, new-feature-fix, docs or release-only"

/* NULL for no category. */
const char *rel_category_name(rel_category category);
const char *rel_category_meaning(rel_category category);
rel_category rel_category_named(const char *name);
/* That of the earliest keyword in free text. */
rel_category rel_category_in_text(rel_tool *r, const char *text);

/* Whether a title starts as "[Feature] ...", "feat: ..." or "feat(scope): ..." does. */
bool rel_is_labelled_feature(rel_tool *r, const char *title);

#endif
