#include "settings.h"

#include "json_text.h"
#include "words.h"

enum {
    FORMAT = 1
};

static const struct {
    const char *key;
    const char *example;
} keys[] = {
    {"format", "1"},
    {"name", "\"Project\""},
    {"url", "\"https://example.org/owner/project\""},
    {"trunk", "\"main\""},
    {"branch", "\"release/{major}.{minor}.x\""},
    {"remote", "\"origin\""},
    {"versions", "[{\"file\": \"setup.py\", \"pattern\": \"version='{version}'\"}]"},
    {"publishing", "[{\"file\": \"wheels.yml\", \"pattern\": \"PUBLISH: {switch}\"}]"},
    {"workflows", "[\".github/workflows/wheels.yml\"]"},
    {"feature_labels", "[\"feature\", \"feat\"]"},
    {"build", "{\"wheel\": [\"./build.sh\", \"{release}\", \"{version}\", \"{output}\"]}"},
    {"publish", "{\"wheel\": [\"twine\", \"upload\", \"{files:*.whl}\"]}"},
};

static const char *example_of(const char *key)
{
    for (int i = 0; i < TW_COUNT_OF(keys); i++) {
        if (rel_same(keys[i].key, key))
            return keys[i].example;
    }
    return NULL;
}

_Noreturn static void refuse(rel_tool *r, const char *key, const char *problem)
{
    rel_fail(r, REL_SETTINGS_FILE ": \"%s\" %s; write it like this:\n  \"%s\": %s", key, problem,
             key, example_of(key));
}

void rel_settings_require(rel_tool *r, const char *key, int count)
{
    if (!count)
        rel_fail(r,
                 "this needs \"%s\" in " REL_SETTINGS_FILE ", at the top of the repository:\n"
                 "  {\"format\": %d, \"%s\": %s}",
                 key, FORMAT, key, example_of(key));
}

static json_object *of_type(rel_tool *r, const char *key, json_object *value, json_type type)
{
    if (!json_object_is_type(value, type))
        refuse(r, key, tw_format(r->c, "lacks an expected %s", json_type_to_name(type)));
    return value;
}

static json_object *optional(rel_tool *r, json_object *root, const char *key, json_type type)
{
    json_object *value = json_object_object_get(root, key);
    return value ? of_type(r, key, value, type) : NULL;
}

static const char *read_name(rel_tool *r, json_object *root, const char *key, const char *fallback)
{
    const char *text = json_object_get_string(optional(r, root, key, json_type_string));
    if (text && (!*text || *text == '-'))
        refuse(r, key, "is empty or starts with a dash");
    return text ? text : fallback;
}

static rel_strings read_strings(rel_tool *r, const char *key, json_object *array)
{
    rel_strings strings = {0};
    for (size_t i = 0; i < rel_json_length(array); i++) {
        json_object *item = of_type(r, key, json_object_array_get_idx(array, i), json_type_string);
        TW_PUSH(r->c, &strings, json_object_get_string(item));
    }
    return strings;
}

/* Spelt as git spells it, so that one file has one name. */
static const char *tidy_path(rel_tool *r, const char *key, const char *path)
{
    while (rel_after(path, "./"))
        path += strlen("./");
    const char *bracketed = tw_format(r->c, "/%s/", path);
    if (strstr(bracketed, "//") || strstr(bracketed, "/./") || strstr(bracketed, "/../"))
        refuse(r, key, "needs plain paths from the top of the repository");
    return path;
}

static bool names_version(const char *pattern)
{
    return strstr(pattern, "{version}") || strstr(pattern, "{major}") ||
           strstr(pattern, "{minor}") || strstr(pattern, "{patch}");
}

static bool names_switch(const char *pattern)
{
    return strstr(pattern, "{switch}") != NULL;
}

static rel_places read_places(rel_tool *r, json_object *root, const char *key,
                              bool (*has_placeholder)(const char *))
{
    json_object *array = optional(r, root, key, json_type_array);
    rel_places places = {0};
    for (size_t i = 0; i < rel_json_length(array); i++) {
        json_object *item = json_object_array_get_idx(array, i);
        const char *file = rel_json_text(item, "file");
        const char *pattern = rel_json_text(item, "pattern");
        if (!file || !pattern || json_object_object_length(item) != 2)
            refuse(r, key, "needs just a \"file\" and a \"pattern\" in each entry");
        if (!has_placeholder(pattern))
            refuse(r, key, "has a pattern without its placeholder");
        TW_PUSH(r->c, &places, (rel_place){tidy_path(r, key, file), pattern});
    }
    return places;
}

static rel_strings keys_of(rel_tool *r, json_object *object)
{
    rel_strings names = {0};
    if (!object)
        return names;
    struct json_object_iterator at = json_object_iter_begin(object);
    struct json_object_iterator end = json_object_iter_end(object);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        TW_PUSH(r->c, &names, json_object_iter_peek_name(&at));
    return names;
}

static rel_jobs read_jobs(rel_tool *r, json_object *root, const char *key)
{
    json_object *object = optional(r, root, key, json_type_object);
    rel_strings names = keys_of(r, object);
    rel_jobs jobs = {0};
    for (int i = 0; i < names.count; i++) {
        rel_strings words = read_strings(r, key, json_object_object_get(object, names.items[i]));
        if (!words.count || rel_same(words.items[0], "{release}"))
            refuse(r, key, "needs each command as a list of words, since no shell splits it");
        TW_PUSH(r->c, &jobs, (rel_job){names.items[i], words});
    }
    return jobs;
}

static json_object *read_root(rel_tool *r, const char *text)
{
    json_object *root = rel_json_parse(r, text, REL_SETTINGS_FILE);
    int format = rel_json_number(root, "format");
    if (format < 1)
        refuse(r, "format", "must be a whole number in the outermost object");
    if (format > FORMAT)
        rel_fail(r, REL_SETTINGS_FILE " has format %d, and this Tilewright reads %d; upgrade it",
                 format, FORMAT);
    rel_strings names = keys_of(r, root);
    rel_strings known = {0};
    for (int i = 0; i < TW_COUNT_OF(keys); i++)
        TW_PUSH(r->c, &known, keys[i].key);
    for (int i = 0; i < names.count; i++) {
        if (!example_of(names.items[i]))
            rel_fail(r, REL_SETTINGS_FILE ": unknown key \"%s\"; the keys are %s", names.items[i],
                     rel_join(r, known, ", "));
    }
    return root;
}

static rel_strings read_feature_labels(rel_tool *r, json_object *root)
{
    json_object *array = optional(r, root, "feature_labels", json_type_array);
    rel_strings labels = read_strings(r, "feature_labels", array);
    if (!array) {
        TW_PUSH(r->c, &labels, "feature");
        TW_PUSH(r->c, &labels, "feat");
        TW_PUSH(r->c, &labels, "enhancement");
    }
    for (int i = 0; i < labels.count; i++)
        labels.items[i] = rel_lower_case(r, labels.items[i]);
    return labels;
}

rel_settings *rel_settings_parse(rel_tool *r, const char *text)
{
    json_object *root = text ? read_root(r, text) : NULL;
    rel_settings *s = TW_NEW(r->c, rel_settings);
    s->name = read_name(r, root, "name", NULL);
    s->url = read_name(r, root, "url", NULL);
    if (s->url && (!strstr(s->url, "://") || s->url[strlen(s->url) - 1] == '/'))
        refuse(r, "url", "must be a web address with no slash at its end");
    s->trunk = read_name(r, root, "trunk", NULL);
    s->remote = read_name(r, root, "remote", "origin");
    s->branch = read_name(r, root, "branch", "release/{major}.{minor}.x");
    if (!strstr(s->branch, "{major}") || !strstr(s->branch, "{minor}"))
        refuse(r, "branch", "needs both {major} and {minor}");
    s->versions = read_places(r, root, "versions", names_version);
    s->publishing = read_places(r, root, "publishing", names_switch);
    s->workflows = read_strings(r, "workflows", optional(r, root, "workflows", json_type_array));
    for (int i = 0; i < s->workflows.count; i++)
        s->workflows.items[i] = tidy_path(r, "workflows", s->workflows.items[i]);
    s->feature_labels = read_feature_labels(r, root);
    s->build = read_jobs(r, root, "build");
    s->publish = read_jobs(r, root, "publish");
    return s;
}
