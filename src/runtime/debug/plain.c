#include "runtime/debug/plain.h"

#include "base/dtype.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tw_element_spell(tw_dtype dtype, const void *element, char text[TW_ELEMENT_TEXT_SIZE])
{
    const size_t size = TW_ELEMENT_TEXT_SIZE;
    uint64_t bits = 0;
    memcpy(&bits, element, tw_dtype_size(dtype));
    if (dtype == TW_BOOL) {
        (void)snprintf(text, size, "%s", bits ? "True" : "False");
    } else if (tw_dtype_is_float(dtype)) {
        for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
            (void)snprintf(text, size, "%.*g", digits, tw_float_decode(dtype, bits));
            if (tw_float_encode(dtype, strtod(text, NULL)) == bits)
                break;
        }
    } else if (tw_dtype_is_signed(dtype)) {
        (void)snprintf(text, size, "%" PRId64, (int64_t)tw_integer_wrap(dtype, bits));
    } else {
        (void)snprintf(text, size, "%" PRIu64, bits);
    }
}

/* Returns the element after the last that it wrote. */
static const char *write_axis(const tw_shown *tile, int axis, const char *element)
{
    if (axis == tile->rank) {
        char text[TW_ELEMENT_TEXT_SIZE];
        tw_element_spell(tile->data_dtype, element, text);
        printf("%s", text);
        return element + tw_dtype_size(tile->data_dtype);
    }
    printf("[");
    for (int64_t i = 0; i < tile->shape[axis]; i++) {
        if (i && axis + 1 < tile->rank)
            printf("\n%*s", axis + 1, "");
        else if (i)
            printf(" ");
        element = write_axis(tile, axis + 1, element);
    }
    printf("]");
    return element;
}

static void write_value(const tw_shown *value)
{
    printf("%s%s%s", value->name, *value->name ? " = " : "", value->text);
    if (value->kind == TW_SHOWN_POINTERS && *value->text)
        printf(" + ");
    if (value->kind == TW_SHOWN_TILE || value->kind == TW_SHOWN_POINTERS)
        write_axis(value, 0, value->data);
    if (value->kind != TW_SHOWN_GROUP)
        return;
    printf("(");
    for (size_t i = 0; i < value->count; i++) {
        printf("%s", i ? ", " : "");
        write_value(value->items[i]);
    }
    printf(")");
}

bool tw_plain_print(void *data, const tw_shown *const *pieces, size_t count)
{
    (void)data;
    flockfile(stdout);
    for (size_t i = 0; i < count; i++)
        write_value(pieces[i]);
    (void)fflush(stdout);
    funlockfile(stdout);
    return true;
}

tw_resume tw_plain_stop(void *data, const tw_stop *stop)
{
    (void)data;
    const tw_stop_frame *frame = stop->frames[stop->frame_count - 1];
    flockfile(stdout);
    printf("%s:%d: breakpoint in program (%" PRId64 ", %" PRId64 ", %" PRId64 ") of %s\n",
           frame->file, frame->line, stop->program[0], stop->program[1], stop->program[2],
           stop->frames[0]->function);
    for (size_t i = 0; i < frame->variable_count; i++) {
        write_value(frame->variables[i]);
        printf("\n");
    }
    (void)fflush(stdout);
    funlockfile(stdout);
    return TW_RESUME_CONTINUE;
}
