/* JSON in and out, through json-c. Every value lives until the run ends. */
#ifndef TW_RELEASE_JSON_TEXT_H
#define TW_RELEASE_JSON_TEXT_H

#include "tool.h"

#include <json-c/json.h>

/* `source` names the text in errors. Comments and trailing commas are allowed. */
json_object *rel_json_parse(rel_tool *r, const char *text, const char *source);

/* These take NULL, and give NULL or 0 for anything that is absent or of another type. */
json_object *rel_json_member(json_object *object, const char *key, json_type type);
const char *rel_json_text(json_object *object, const char *key);
int rel_json_number(json_object *object, const char *key);
size_t rel_json_length(json_object *array);

json_object *rel_json_new_document(rel_tool *r);
/* Each adds to an object, or with a NULL key to an array. NULL text and the number 0 give null. */
json_object *rel_json_add_object(rel_tool *r, json_object *parent, const char *key);
json_object *rel_json_add_array(rel_tool *r, json_object *parent, const char *key);
void rel_json_add_text(rel_tool *r, json_object *parent, const char *key, const char *text);
void rel_json_add_number(rel_tool *r, json_object *parent, const char *key, int number);
void rel_json_add_flag(rel_tool *r, json_object *parent, const char *key, bool flag);
const char *rel_json_spell(rel_tool *r, json_object *document);

void rel_json_free_all(rel_tool *r);

#endif
