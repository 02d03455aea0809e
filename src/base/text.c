#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 48
};

static void reserve(tw_text *text, size_t extra)
{
    size_t needed = text->size + extra + 1;
    if (needed <= text->capacity)
        return;
    text->capacity = needed < FIRST_CAPACITY ? FIRST_CAPACITY : 2 * needed;
    char *grown = tw_arena_alloc(text->c, text->capacity, 1);
    if (text->size)
        memcpy(grown, text->data, text->size);
    text->data = grown;
}

void tw_text_append(tw_text *text, const char *bytes, size_t size)
{
    reserve(text, size);
    if (size)
        memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void tw_text_add(tw_text *text, const char *string)
{
    tw_text_append(text, string, strlen(string));
}

void tw_text_vprintf(tw_text *text, const char *format, va_list args)
{
    reserve(text, 0);
    size_t room = text->capacity - text->size;
    va_list first_try;
    va_copy(first_try, args);
    int size = vsnprintf(text->data + text->size, room, format, first_try);
    va_end(first_try);
    TW_INVARIANT(text->c, size >= 0);
    if ((size_t)size >= room) {
        reserve(text, (size_t)size);
        (void)vsnprintf(text->data + text->size, (size_t)size + 1, format, args);
    }
    text->size += (size_t)size;
}

void tw_text_printf(tw_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tw_text_vprintf(text, format, args);
    va_end(args);
}

const char *tw_text_string(const tw_text *text)
{
    return text->data ? text->data : "";
}

const char *tw_format(tw_compiler *c, const char *format, ...)
{
    tw_text text = {.c = c};
    va_list args;
    va_start(args, format);
    tw_text_vprintf(&text, format, args);
    va_end(args);
    return tw_text_string(&text);
}
