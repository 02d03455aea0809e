#include "category.h"

#include "settings.h"
#include "words.h"

static const struct {
    const char *name;
    const char *meaning;
} categories[REL_CATEGORY_END] = {
    [REL_REGRESSION] = {"regression", "behaviour or speed is worse than in the latest release"},
    [REL_CRITICAL] = {"critical", "silently wrong results, broken compatibility, a crash, a "
                                  "deadlock or a large leak"},
    [REL_NEW_FEATURE_FIX] = {"new-feature-fix", "repairs what the latest release introduced"},
    [REL_DOCS] = {"docs", "documentation"},
    [REL_RELEASE_ONLY] = {"release-only", "concerns this branch alone, such as its version or CI"},
};

/* A space marks the edge of a word. */
static const struct {
    const char *text;
    rel_category category;
} keywords[] = {
    {" regress", REL_REGRESSION},
    {" critical", REL_CRITICAL},
    {" crash", REL_CRITICAL},
    {" deadlock", REL_CRITICAL},
    {" leak", REL_CRITICAL},
    {" incorrect", REL_CRITICAL},
    {" correctness", REL_CRITICAL},
    {" new feature", REL_NEW_FEATURE_FIX},
    {" doc ", REL_DOCS},
    {" docs ", REL_DOCS},
    {" documentation ", REL_DOCS},
    {" release only ", REL_RELEASE_ONLY},
    {" release branch", REL_RELEASE_ONLY},
    {" version bump", REL_RELEASE_ONLY},
    {" ci ", REL_RELEASE_ONLY},
};

const char *rel_category_name(rel_category category)
{
    return categories[category].name;
}

const char *rel_category_meaning(rel_category category)
{
    return categories[category].meaning;
}

rel_category rel_category_named(const char *name)
{
    for (int category = REL_REGRESSION; category < REL_CATEGORY_END; category++) {
        if (rel_same(categories[category].name, name))
            return (rel_category)category;
    }
    return REL_NO_CATEGORY;
}

/* Lower-case words, each between single spaces. */
static const char *spaced_words(rel_tool *r, const char *text)
{
    tw_text words = {.c = r->c};
    tw_text_add(&words, " ");
    for (const char *at = rel_lower_case(r, rel_without_urls(r, text)); *at; at++) {
        if (rel_is_alphanumeric(*at))
            tw_text_append(&words, at, 1);
        if (rel_is_alphanumeric(*at) && !rel_is_alphanumeric(at[1]))
            tw_text_add(&words, " ");
    }
    return tw_text_string(&words);
}

rel_category rel_category_in_text(rel_tool *r, const char *text)
{
    const char *words = spaced_words(r, text);
    const char *earliest = NULL;
    rel_category category = REL_NO_CATEGORY;
    for (int i = 0; i < TW_COUNT_OF(keywords); i++) {
        const char *found = strstr(words, keywords[i].text);
        if (found && (!earliest || found < earliest)) {
            earliest = found;
            category = keywords[i].category;
        }
    }
    return category;
}

static bool starts_with_label(rel_tool *r, const char *text, const char *followers)
{
    rel_strings labels = r->settings->feature_labels;
    for (int i = 0; i < labels.count; i++) {
        const char *rest = rel_after(text, labels.items[i]);
        if (rest && strchr(followers, *rest))
            return true;
    }
    return false;
}

bool rel_is_labelled_feature(rel_tool *r, const char *title)
{
    const char *at = rel_lower_case(r, title);
    for (; *at == '[' && strchr(at, ']'); at = rel_skip(strchr(at, ']') + 1, " ")) {
        if (starts_with_label(r, at + 1, "]"))
            return true;
    }
    return starts_with_label(r, at, ":(!");
}
