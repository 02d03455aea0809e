#include "json_text.h"

#include "encoding.h"
#include "words.h"

static void *allocated(rel_tool *r, void *memory)
{
    if (!memory)
        tw_status_rethrow(r->c, tw_fail_memory());
    return memory;
}

static json_object *keep(rel_tool *r, json_object *root)
{
    TW_PUSH(r->c, &r->json_roots, root);
    return root;
}

void rel_json_free_all(rel_tool *r)
{
    for (int i = 0; i < r->json_roots.count; i++)
        json_object_put(r->json_roots.items[i]);
}

json_object *rel_json_parse(rel_tool *r, const char *text, const char *source)
{
    size_t size = strlen(text);
    json_tokener *parser = allocated(r, json_tokener_new());
    json_object *root = json_tokener_parse_ex(parser, text, (int)size + 1);
    enum json_tokener_error error = json_tokener_get_error(parser);
    size_t end = json_tokener_get_parse_end(parser);
    json_tokener_free(parser);
    keep(r, root);
    if (error == json_tokener_success && end >= size)
        return root;
    int line = 1;
    for (size_t i = 0; i < end && i < size; i++)
        line += text[i] == '\n';
    rel_fail(r, "%s, line %d: bad JSON: %s", source, line,
             error == json_tokener_success ? "more follows the first value"
                                           : json_tokener_error_desc(error));
}

json_object *rel_json_member(json_object *object, const char *key, json_type type)
{
    json_object *member = json_object_object_get(object, key);
    return json_object_is_type(member, type) ? member : NULL;
}

const char *rel_json_text(json_object *object, const char *key)
{
    return json_object_get_string(rel_json_member(object, key, json_type_string));
}

int rel_json_number(json_object *object, const char *key)
{
    return json_object_get_int(rel_json_member(object, key, json_type_int));
}

size_t rel_json_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *rel_json_new_document(rel_tool *r)
{
    return keep(r, allocated(r, json_object_new_object()));
}

static json_object *add(rel_tool *r, json_object *parent, const char *key, json_object *value)
{
    if (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) {
        json_object_put(value);
        tw_status_rethrow(r->c, tw_fail_memory());
    }
    return value;
}

json_object *rel_json_add_object(rel_tool *r, json_object *parent, const char *key)
{
    return add(r, parent, key, allocated(r, json_object_new_object()));
}

json_object *rel_json_add_array(rel_tool *r, json_object *parent, const char *key)
{
    return add(r, parent, key, allocated(r, json_object_new_array()));
}

/* A file or a branch may have a name that is not UTF-8, which JSON cannot hold. */
void rel_json_add_text(rel_tool *r, json_object *parent, const char *key, const char *text)
{
    add(r, parent, key, text ? allocated(r, json_object_new_string(rel_text_line(r, text))) : NULL);
}

void rel_json_add_number(rel_tool *r, json_object *parent, const char *key, int number)
{
    add(r, parent, key, number ? allocated(r, json_object_new_int(number)) : NULL);
}

void rel_json_add_flag(rel_tool *r, json_object *parent, const char *key, bool flag)
{
    add(r, parent, key, allocated(r, json_object_new_boolean(flag)));
}

const char *rel_json_spell(rel_tool *r, json_object *document)
{
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    return allocated(r, (void *)json_object_to_json_string_ext(document, style));
}
