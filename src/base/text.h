/* Strings built in a compilation's arena. */
#ifndef TW_BASE_TEXT_H
#define TW_BASE_TEXT_H

#include "base/compiler.h"

/* Starts as `(tw_text){.c = c}`. */
typedef struct tw_text {
    tw_compiler *c;
    char *data;
    size_t size;
    size_t capacity;
} tw_text;

void tw_text_append(tw_text *text, const char *bytes, size_t size);
void tw_text_add(tw_text *text, const char *string);
void tw_text_printf(tw_text *text, const char *format, ...) TW_PRINTF(2, 3);
void tw_text_vprintf(tw_text *text, const char *format, va_list args) TW_PRINTF(2, 0);
/* NUL-terminated, and "" while empty. */
const char *tw_text_string(const tw_text *text);

const char *tw_format(tw_compiler *c, const char *format, ...) TW_PRINTF(2, 3);

#endif
