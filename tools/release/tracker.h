/* Reads the requests in a tracker issue. docs/release-tool.md gives the rules. */
#ifndef TW_RELEASE_TRACKER_H
#define TW_RELEASE_TRACKER_H

#include "category.h"
#include "json_text.h"
#include "references.h"

typedef struct rel_request {
    rel_references trunk;
    rel_references release;
    rel_category category;
    const char *category_text; /* as typed; "" if the field is missing or blank */
} rel_request;

typedef TW_LIST(rel_request) rel_requests;

/* Takes Markdown, text from a browser, or gh's JSON. "-" is standard input. */
rel_requests rel_tracker_read(rel_tool *r, const char *path);

/* As in "trunk #1; release #2". */
const char *rel_request_text(rel_tool *r, const rel_request *request);
void rel_request_add_json(rel_tool *r, json_object *array, const rel_request *request);

#endif
