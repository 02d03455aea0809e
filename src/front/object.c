#include "front/builtin.h"

#include <string.h>

const tw_object tw_none = {.kind = TW_OBJECT_NONE};
const tw_object tw_true = {.kind = TW_OBJECT_BOOL, .integer = 1};
const tw_object tw_false = {.kind = TW_OBJECT_BOOL};
const tw_object tw_ellipsis = {.kind = TW_OBJECT_ELLIPSIS};
const tw_object tw_unset = {.kind = TW_OBJECT_UNSET};

tw_object *tw_object_new(tw_front *f, tw_object_kind kind)
{
    tw_object *object = TW_NEW(f->c, tw_object);
    object->kind = kind;
    return object;
}

tw_ref tw_object_bool(bool truth)
{
    return truth ? &tw_true : &tw_false;
}

tw_ref tw_object_int(tw_front *f, tw_wide integer)
{
    tw_object *object = tw_object_new(f, TW_OBJECT_INT);
    object->integer = integer;
    return object;
}

tw_ref tw_object_float(tw_front *f, double real)
{
    tw_object *object = tw_object_new(f, TW_OBJECT_FLOAT);
    object->real = real;
    return object;
}

tw_ref tw_object_string(tw_front *f, const char *text, size_t size)
{
    if (size > TW_MAX_STRING_BYTES)
        tw_front_refuse(f, "a string has more than %d bytes; shorten it", TW_MAX_STRING_BYTES);
    tw_front_spend(f, (int64_t)(size / sizeof(tw_object)));
    tw_object *object = tw_object_new(f, TW_OBJECT_STRING);
    object->text = tw_arena_string(f->c, text, size);
    object->size = size;
    return object;
}

tw_ref tw_object_text(tw_front *f, const char *text)
{
    return tw_object_string(f, text, strlen(text));
}

tw_object *tw_object_aggregate(tw_front *f, tw_object_kind kind, const tw_ref *items, int count)
{
    tw_object *object = tw_object_new(f, kind);
    object->depth = 1;
    for (int i = 0; i < count; i++) {
        bool nests = tw_object_is_aggregate(items[i]);
        object->weight += 1 + (nests ? items[i]->weight : 0);
        if (nests && items[i]->depth >= object->depth)
            object->depth = items[i]->depth + 1;
        if (object->weight > TW_MAX_TUPLE_ITEMS)
            tw_front_refuse(f, "a tuple has more than %d items; use a tile", TW_MAX_TUPLE_ITEMS);
    }
    if (object->depth > TW_MAX_TUPLE_DEPTH)
        tw_front_refuse(f, "tuples nest more than %d deep; flatten them", TW_MAX_TUPLE_DEPTH);
    tw_front_spend(f, count);
    object->items = TW_COPY_ARRAY(f->c, tw_ref, items, count);
    object->count = count;
    return object;
}

tw_ref tw_object_tuple(tw_front *f, const tw_ref *items, int count)
{
    return tw_object_aggregate(f, TW_OBJECT_TUPLE, items, count);
}

tw_ref tw_object_refill(tw_front *f, tw_ref model, const tw_ref *items)
{
    tw_object *object = tw_object_aggregate(f, model->kind, items, model->count);
    object->fields = model->fields;
    return object;
}

tw_ref tw_object_dtype(tw_front *f, tw_element element)
{
    return tw_object_type(f, element, tw_type_scalar(TW_BOOL));
}

tw_ref tw_object_type(tw_front *f, tw_element element, tw_type shaped)
{
    tw_object *object = tw_object_new(f, TW_OBJECT_TYPE);
    object->type.element = element;
    object->type.rank = shaped.rank;
    object->type.shape = shaped.shape;
    return object;
}

tw_ref tw_object_shape(tw_front *f, int rank, const int32_t *shape)
{
    tw_ref lengths[TW_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        lengths[i] = tw_object_int(f, shape[i]);
    return tw_object_tuple(f, lengths, rank);
}

tw_ref tw_object_unusable(tw_front *f, const char *why)
{
    tw_object *object = tw_object_new(f, TW_OBJECT_UNUSABLE);
    object->text = why;
    return object;
}

tw_ref tw_object_derived(tw_front *f, tw_ref number, bool is_argument)
{
    if (!is_argument || !tw_object_is_number(number))
        return number;
    tw_object *object = TW_COPY_ARRAY(f->c, tw_object, number, 1);
    object->is_argument = true;
    return object;
}

bool tw_object_is_integer(tw_ref x)
{
    return x->kind == TW_OBJECT_BOOL || x->kind == TW_OBJECT_INT;
}

bool tw_object_is_number(tw_ref x)
{
    return tw_object_is_integer(x) || x->kind == TW_OBJECT_FLOAT;
}

bool tw_object_is_aggregate(tw_ref x)
{
    return x->kind >= TW_OBJECT_TUPLE && x->kind <= TW_OBJECT_BLOCK_POINTER;
}

bool tw_object_is_text(tw_ref x, const char *text)
{
    return x->kind == TW_OBJECT_STRING && x->size == strlen(text) && strcmp(x->text, text) == 0;
}

bool tw_object_is_builtin(tw_ref x, const char *name)
{
    return x->kind == TW_OBJECT_BUILTIN && strcmp(x->builtin->name, name) == 0;
}

bool tw_object_holds_tensor(tw_front *f, tw_ref x)
{
    tw_front_spend(f, 1);
    for (int i = 0; tw_object_is_aggregate(x) && i < x->count; i++) {
        if (tw_object_holds_tensor(f, x->items[i]))
            return true;
    }
    return x->kind == TW_OBJECT_TENSOR;
}

static bool same_items(tw_front *f, tw_ref a, tw_ref b)
{
    tw_front_spend(f, a->count);
    for (int i = 0; i < a->count && a->count == b->count; i++) {
        if (!tw_object_same(f, a->items[i], b->items[i]))
            return false;
    }
    return a->count == b->count;
}

static bool same_type(tw_ref a, tw_ref b)
{
    return tw_element_equal(a->type.element, b->type.element) &&
           tw_type_same_shape((tw_type){.rank = a->type.rank, .shape = a->type.shape},
                              (tw_type){.rank = b->type.rank, .shape = b->type.shape});
}

bool tw_object_same(tw_front *f, tw_ref a, tw_ref b)
{
    if (a == b || a->kind != b->kind)
        return a == b;
    if (tw_object_is_aggregate(a))
        return same_items(f, a, b);
    switch (a->kind) {
    case TW_OBJECT_BOOL:
    case TW_OBJECT_INT:
        return a->integer == b->integer;
    case TW_OBJECT_FLOAT:
        return tw_float_encode(TW_F64, a->real) == tw_float_encode(TW_F64, b->real);
    case TW_OBJECT_STRING:
        return a->size == b->size && memcmp(a->text, b->text, a->size) == 0;
    case TW_OBJECT_TYPE:
        return same_type(a, b);
    case TW_OBJECT_TENSOR:
        return a->value == b->value && tw_element_equal(a->element, b->element);
    case TW_OBJECT_BUILTIN:
        return a->builtin == b->builtin;
    case TW_OBJECT_FUNCTION:
        return a->definition == b->definition;
    case TW_OBJECT_FOREIGN:
        return a->handle == b->handle;
    default:
        return a->kind == TW_OBJECT_NONE || a->kind == TW_OBJECT_ELLIPSIS;
    }
}

bool tw_object_known_integer(tw_ref x, tw_wide *integer)
{
    if (tw_object_is_integer(x)) {
        *integer = x->integer;
        return true;
    }
    uint64_t bits = 0;
    if (x->kind != TW_OBJECT_TENSOR || x->value->type.rank ||
        !tw_dtype_is_integer(x->value->type.dtype) || !tw_value_constant(x->value, &bits))
        return false;
    *integer = tw_dtype_is_signed(x->element.dtype) ? (tw_wide)(int64_t)bits : (tw_wide)bits;
    return true;
}

double tw_number_real(tw_ref number)
{
    return number->kind == TW_OBJECT_FLOAT ? number->real : (double)number->integer;
}

tw_element tw_element_number(tw_dtype dtype)
{
    return (tw_element){.dtype = dtype};
}

bool tw_element_equal(tw_element a, tw_element b)
{
    return a.dtype == b.dtype && a.pointer_depth == b.pointer_depth && a.is_const == b.is_const;
}

tw_type tw_element_type(tw_element element)
{
    if (!element.pointer_depth)
        return tw_type_scalar(element.dtype);
    return tw_type_pointer(element.pointer_depth == 1 ? element.dtype : TW_POINTER);
}
