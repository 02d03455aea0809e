/* Values as text, spelt as Python and Triton spell them, whatever the process's locale. */
#include "front/builtin.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_DESCRIPTION = 60,
    MOST_DIGITS = 17,
    MOST_PRECISION = 99
};

static const struct {
    const char *in_language;
    const char *brief;
} dtype_names[TW_POINTER] = {
    [TW_BOOL] = {"int1", "int1"},
    [TW_I8] = {"int8", "int8"},
    [TW_I16] = {"int16", "int16"},
    [TW_I32] = {"int32", "int32"},
    [TW_I64] = {"int64", "int64"},
    [TW_U8] = {"uint8", "uint8"},
    [TW_U16] = {"uint16", "uint16"},
    [TW_U32] = {"uint32", "uint32"},
    [TW_U64] = {"uint64", "uint64"},
    [TW_F16] = {"float16", "fp16"},
    [TW_BF16] = {"bfloat16", "bf16"},
    [TW_F32] = {"float32", "fp32"},
    [TW_F64] = {"float64", "fp64"},
    [TW_F8E4NV] = {"float8e4nv", "fp8e4nv"},
    [TW_F8E5] = {"float8e5", "fp8e5"},
    [TW_F8E4B8] = {"float8e4b8", "fp8e4b8"},
    [TW_F8E5B16] = {"float8e5b16", "fp8e5b16"},
    [TW_F8E4B15] = {"float8e4b15", "fp8e4b15"},
};

const char *tw_element_name(tw_front *f, tw_element element)
{
    const char *name = dtype_names[element.dtype].brief;
    for (int i = 1; i <= element.pointer_depth; i++) {
        bool is_const = element.is_const && i == element.pointer_depth;
        name = tw_format(f->c, "%spointer<%s>", is_const ? "const_" : "", name);
    }
    return name;
}

bool tw_dtype_from_name(const char *name, bool is_short, tw_dtype *dtype)
{
    for (int i = 0; i < TW_COUNT_OF(dtype_names); i++) {
        if (strcmp(name, is_short ? dtype_names[i].brief : dtype_names[i].in_language) == 0) {
            *dtype = (tw_dtype)i;
            return true;
        }
    }
    return false;
}

const char *tw_shape_text(tw_front *f, tw_type shaped)
{
    tw_text text = {.c = f->c};
    tw_text_add(&text, "[");
    for (int i = 0; i < shaped.rank; i++)
        tw_text_printf(&text, "%s%d", i ? ", " : "", shaped.shape[i]);
    tw_text_add(&text, "]");
    return tw_text_string(&text);
}

static const char *type_text(tw_front *f, tw_element element, tw_type shaped)
{
    return tw_format(f->c, "%s%s", tw_element_name(f, element),
                     shaped.rank ? tw_shape_text(f, shaped) : "");
}

static void add_integer(tw_text *text, tw_wide integer)
{
    char digits[48];
    char *first = digits + sizeof digits;
    unsigned __int128 rest = (unsigned __int128)integer;
    rest = integer < 0 ? -rest : rest;
    do {
        *--first = (char)('0' + (int)(rest % 10));
        rest /= 10;
    } while (rest);
    if (integer < 0)
        *--first = '-';
    tw_text_append(text, first, (size_t)(digits + sizeof digits - first));
}

/* Adds printf's output, with a full stop for the locale's decimal mark. */
static void add_printed(tw_text *text, const char *printed)
{
    size_t whole = strspn(printed, "-0123456789");
    const char *rest = printed + whole;
    size_t mark = strcspn(rest, "0123456789e");
    tw_text_append(text, printed, whole);
    tw_text_add(text, mark ? "." : "");
    tw_text_add(text, rest + mark);
}

static void add_float(tw_text *text, double real)
{
    if (!isfinite(real)) {
        tw_text_add(text, isnan(real) ? "nan" : real > 0 ? "inf" : "-inf");
        return;
    }
    char printed[64];
    int decimals = -1;
    do
        (void)snprintf(printed, sizeof printed, "%.*e", ++decimals, real);
    while (decimals < MOST_DIGITS && strtod(printed, NULL) != real);
    int exponent = (int)strtol(strrchr(printed, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 16)
        (void)snprintf(printed, sizeof printed, "%.*f",
                       decimals > exponent ? decimals - exponent : 1, real);
    add_printed(text, printed);
}

static void add_object(tw_front *f, tw_text *text, tw_ref x, bool quoted);

static void add_items(tw_front *f, tw_text *text, const char *prefix, tw_ref x, int count)
{
    tw_front_spend(f, count);
    tw_text_printf(text, "%s(", prefix);
    for (int i = 0; i < count && text->size <= TW_MAX_STRING_BYTES; i++) {
        tw_text_add(text, i ? ", " : "");
        add_object(f, text, x->items[i], true);
    }
    tw_text_add(text, count == 1 ? ",)" : ")");
}

static void add_record(tw_front *f, tw_text *text, tw_ref x)
{
    tw_ref name = tw_member_find(f, x->items[0], "__name__");
    tw_front_spend(f, x->count);
    add_object(f, text, name ? name : x->items[0], false);
    tw_text_add(text, "(");
    for (int i = 1; i < x->count && text->size <= TW_MAX_STRING_BYTES; i++) {
        tw_text_printf(text, "%s%s=", i > 1 ? ", " : "", x->fields[i]);
        add_object(f, text, x->items[i], true);
    }
    tw_text_add(text, ")");
}

static void add_object(tw_front *f, tw_text *text, tw_ref x, bool quoted)
{
    switch (x->kind) {
    case TW_OBJECT_NONE:
    case TW_OBJECT_UNSET:
    case TW_OBJECT_UNUSABLE:
        tw_text_add(text, "None");
        break;
    case TW_OBJECT_ELLIPSIS:
        tw_text_add(text, "Ellipsis");
        break;
    case TW_OBJECT_BOOL:
        tw_text_add(text, x->integer ? "True" : "False");
        break;
    case TW_OBJECT_INT:
        add_integer(text, x->integer);
        break;
    case TW_OBJECT_FLOAT:
        add_float(text, x->real);
        break;
    case TW_OBJECT_STRING:
        tw_text_printf(text, quoted ? "'%s'" : "%s", x->text);
        break;
    case TW_OBJECT_TYPE:
        tw_text_add(text, type_text(f, x->type.element,
                                    (tw_type){.rank = x->type.rank, .shape = x->type.shape}));
        break;
    case TW_OBJECT_TENSOR:
        tw_text_add(text, type_text(f, x->element, x->value->type));
        break;
    case TW_OBJECT_BUILTIN:
        tw_text_add(text, x->builtin->name);
        break;
    case TW_OBJECT_FUNCTION:
        tw_text_add(text, x->definition->name);
        break;
    case TW_OBJECT_NAMESPACE:
        tw_text_add(text, x->text);
        break;
    case TW_OBJECT_FOREIGN:
        tw_text_add(text, tw_host_convert(f, "str", x, TW_OBJECT_STRING)->text);
        break;
    case TW_OBJECT_TUPLE:
        add_items(f, text, "", x, x->count);
        break;
    case TW_OBJECT_RECORD:
        add_record(f, text, x);
        break;
    case TW_OBJECT_SLICE:
        add_items(f, text, "slice", x, x->count);
        break;
    case TW_OBJECT_RANGE:
    case TW_OBJECT_STATIC_RANGE:
        add_items(f, text, "range", x, 3);
        break;
    case TW_OBJECT_METHOD:
        add_object(f, text, x->items[0], quoted);
        break;
    case TW_OBJECT_DESCRIPTOR:
    case TW_OBJECT_BLOCK_POINTER:
        tw_text_add(text, x->kind == TW_OBJECT_DESCRIPTOR ? "descriptor of " : "block pointer to ");
        add_object(f, text, x->items[x->count - 1], quoted);
        break;
    }
}

const char *tw_object_str(tw_front *f, tw_ref x)
{
    tw_text text = {.c = f->c};
    add_object(f, &text, x, false);
    return tw_text_string(&text);
}

const char *tw_object_repr(tw_front *f, tw_ref x)
{
    tw_text text = {.c = f->c};
    add_object(f, &text, x, true);
    return tw_text_string(&text);
}

const char *tw_object_format(tw_front *f, tw_ref x, const char *specification)
{
    if (!*specification || (x->kind == TW_OBJECT_INT && strcmp(specification, "d") == 0))
        return tw_object_str(f, x);
    char *style = NULL;
    long precision = *specification == '.' ? strtol(specification + 1, &style, 10) : -1;
    if (!tw_object_is_number(x) || precision < 0 || precision > MOST_PRECISION ||
        (strcmp(style, "f") != 0 && strcmp(style, "e") != 0))
        tw_front_fail(f,
                      "cannot format %s with ':%s'; an f-string here takes ':d', ':.Nf' or ':.Ne'",
                      tw_object_describe(f, x), specification);
    double real = tw_number_real(x);
    if (!isfinite(real))
        return tw_object_str(f, x);
    tw_text text = {.c = f->c};
    add_printed(&text, tw_format(f->c, *style == 'f' ? "%.*f" : "%.*e", (int)precision, real));
    return tw_text_string(&text);
}

static const char *noun(tw_ref x)
{
    switch (x->kind) {
    case TW_OBJECT_BOOL:
    case TW_OBJECT_INT:
    case TW_OBJECT_FLOAT:
        return "the constant ";
    case TW_OBJECT_STRING:
        return "the string ";
    case TW_OBJECT_TYPE:
        return "the type ";
    case TW_OBJECT_TENSOR:
        return x->value->type.rank ? "a tile of " : "a run-time ";
    case TW_OBJECT_BUILTIN:
    case TW_OBJECT_FUNCTION:
    case TW_OBJECT_METHOD:
        return "the function ";
    case TW_OBJECT_NAMESPACE:
        return "the module ";
    case TW_OBJECT_FOREIGN:
        return "the Python object ";
    case TW_OBJECT_TUPLE:
        return "the tuple ";
    case TW_OBJECT_DESCRIPTOR:
    case TW_OBJECT_BLOCK_POINTER:
        return "a ";
    default:
        return "";
    }
}

const char *tw_object_describe(tw_front *f, tw_ref x)
{
    tw_ref name = x->kind == TW_OBJECT_FOREIGN ? tw_host_attribute(f, x, "__name__") : NULL;
    if (name && name->kind == TW_OBJECT_STRING)
        return tw_format(f->c, "`%s`", name->text);
    const char *text = tw_object_repr(f, x);
    if (strlen(text) <= LONGEST_DESCRIPTION)
        return tw_format(f->c, "%s%s", noun(x), text);
    int size = LONGEST_DESCRIPTION;
    while (size && (text[size] & 0xC0) == 0x80)
        size--;
    return tw_format(f->c, "%s%.*s...", noun(x), size, text);
}
