/* The state of one run of the tool. Everything lives in one arena, and a failure jumps to the top,
   so no function may hold an open file while it calls one that can fail. */
#ifndef TW_RELEASE_TOOL_H
#define TW_RELEASE_TOOL_H

#include "base/map.h"
#include "base/text.h"

enum {
    REL_SUCCESS,
    REL_FAILURE,
    REL_MISUSE
};

typedef TW_LIST(const char *) rel_strings;
typedef TW_LIST(int) rel_numbers;

typedef struct rel_tool {
    tw_compiler *c;
    const struct rel_command *command;
    rel_strings operands;
    tw_map options;   /* from an option's name to its value, or to "" */
    const char *root; /* of the working tree, once it is known */
    const struct rel_settings *settings;
    TW_LIST(struct json_object *) json_roots;
    bool has_complained;
    int exit_status;
} rel_tool;

/* A list of words that ends with NULL. */
#define REL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

_Noreturn void rel_fail(rel_tool *r, const char *format, ...) TW_PRINTF(2, 3);
/* A mistake in the command line. */
_Noreturn void rel_misuse(rel_tool *r, const char *format, ...) TW_PRINTF(2, 3);
/* A line on standard error, so that standard output holds only the result. */
void rel_note(const char *format, ...) TW_PRINTF(1, 2);

#endif
