/* Sends each operator to the code for its operands: numbers, sequences, tensors or the host. */
#include "front/typing.h"

#include <math.h>
#include <string.h>

enum {
    UNORDERED = 2
};

/* The functions of Python's `operator` module. */
static const char *const host_names[] = {
    [TW_TOKEN_PLUS] = "add",           [TW_TOKEN_MINUS] = "sub",
    [TW_TOKEN_STAR] = "mul",           [TW_TOKEN_POWER] = "pow",
    [TW_TOKEN_SLASH] = "truediv",      [TW_TOKEN_FLOOR_DIVIDE] = "floordiv",
    [TW_TOKEN_PERCENT] = "mod",        [TW_TOKEN_AT] = "matmul",
    [TW_TOKEN_AMPERSAND] = "and_",     [TW_TOKEN_BAR] = "or_",
    [TW_TOKEN_CARET] = "xor",          [TW_TOKEN_SHIFT_LEFT] = "lshift",
    [TW_TOKEN_SHIFT_RIGHT] = "rshift", [TW_TOKEN_EQUAL] = "eq",
    [TW_TOKEN_NOT_EQUAL] = "ne",       [TW_TOKEN_LESS] = "lt",
    [TW_TOKEN_LESS_EQUAL] = "le",      [TW_TOKEN_GREATER] = "gt",
    [TW_TOKEN_GREATER_EQUAL] = "ge",
};

static bool either_is(tw_object_kind kind, tw_ref x, tw_ref y)
{
    return x->kind == kind || y->kind == kind;
}

_Noreturn static void fail_operands(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    tw_front_fail(f, "`%s` cannot be applied to %s and %s; it takes numbers or tensors",
                  tw_token_spelling(token), tw_object_describe(f, x), tw_object_describe(f, y));
}

bool tw_truth(tw_front *f, tw_ref x)
{
    switch (x->kind) {
    case TW_OBJECT_NONE:
        return false;
    case TW_OBJECT_BOOL:
    case TW_OBJECT_INT:
    case TW_OBJECT_FLOAT:
        return tw_number_real(x) != 0;
    case TW_OBJECT_STRING:
        return x->size != 0;
    case TW_OBJECT_TUPLE:
        return x->count != 0;
    case TW_OBJECT_RANGE:
        return tw_items(f, x)->count != 0;
    case TW_OBJECT_FOREIGN:
        return tw_host_convert(f, "truth", x, TW_OBJECT_BOOL)->integer != 0;
    case TW_OBJECT_TENSOR:
        tw_front_fail(f, "this needs a compile-time truth value but found %s; use a tl.constexpr",
                      tw_object_describe(f, x));
    default:
        return true;
    }
}

static tw_ref range_items(tw_front *f, tw_ref range)
{
    tw_wide bounds[3];
    for (int i = 0; i < TW_COUNT_OF(bounds); i++) {
        if (!tw_object_known_integer(range->items[i], &bounds[i]))
            tw_front_fail(f,
                          "a compile-time loop needs constant bounds but found %s; make it a "
                          "tl.constexpr, or loop over range()",
                          tw_object_describe(f, range->items[i]));
    }
    if (!bounds[2])
        tw_front_fail(f, "the step of a range is zero; it must be positive or negative");
    tw_refs items = {0};
    for (tw_wide i = bounds[0]; bounds[2] > 0 ? i < bounds[1] : i > bounds[1];) {
        if (items.count == TW_MAX_UNROLL)
            tw_front_refuse(f, "a compile-time loop makes more than %d trips; loop over range()",
                            TW_MAX_UNROLL);
        TW_PUSH(f->c, &items, tw_object_int(f, i));
        if (__builtin_add_overflow(i, bounds[2], &i))
            break;
    }
    return tw_object_tuple(f, items.items, items.count);
}

tw_ref tw_items(tw_front *f, tw_ref x)
{
    if (x->kind == TW_OBJECT_TUPLE)
        return x;
    if (x->kind == TW_OBJECT_RANGE || x->kind == TW_OBJECT_STATIC_RANGE)
        return range_items(f, x);
    if (x->kind == TW_OBJECT_FOREIGN)
        return tw_host_convert(f, "tuple", x, TW_OBJECT_TUPLE);
    tw_front_fail(f, "cannot take the items of %s; that needs a tuple or a range",
                  tw_object_describe(f, x));
}

tw_ref tw_apply_unary(tw_front *f, tw_token_kind token, tw_ref x)
{
    if (x->kind == TW_OBJECT_TENSOR)
        return tw_tensor_unary(f, token, x);
    bool inverts = token == TW_TOKEN_TILDE;
    if (token == TW_TOKEN_NOT || (inverts && x->is_argument && x->kind == TW_OBJECT_BOOL))
        return tw_object_derived(f, tw_object_bool(!tw_truth(f, x)), x->is_argument);
    bool negates = token == TW_TOKEN_MINUS;
    if (x->kind == TW_OBJECT_FOREIGN)
        return tw_host_operate(f, inverts ? "invert" : negates ? "neg" : "pos", x, NULL);
    if (x->kind == TW_OBJECT_FLOAT && !inverts)
        return negates ? tw_object_derived(f, tw_object_float(f, -x->real), x->is_argument) : x;
    if (!tw_object_is_integer(x))
        tw_front_fail(f, "`%s` cannot be applied to %s; it takes %s or a tensor",
                      tw_token_spelling(token), tw_object_describe(f, x),
                      inverts ? "an integer" : "a number");
    return tw_apply_binary(f, inverts ? TW_TOKEN_MINUS : token, tw_object_int(f, inverts ? -1 : 0),
                           x);
}

/* Joins `count` sequences, taken in turn from the pair. */
static tw_ref concatenate(tw_front *f, tw_ref x, tw_ref y, tw_wide count)
{
    tw_refs items = {0};
    tw_text text = {.c = f->c};
    bool is_empty = !tw_truth(f, x) && !tw_truth(f, y);
    /* Stops just past a limit, for the constructor to refuse. */
    for (int i = 0; i < count && !is_empty && items.count <= TW_MAX_TUPLE_ITEMS &&
                    text.size <= TW_MAX_STRING_BYTES;
         i++) {
        tw_ref part = i % 2 ? y : x;
        if (part->kind == TW_OBJECT_STRING)
            tw_text_append(&text, part->text, part->size);
        for (int j = 0; part->kind == TW_OBJECT_TUPLE && j < part->count; j++)
            TW_PUSH(f->c, &items, part->items[j]);
    }
    if (x->kind == TW_OBJECT_STRING)
        return tw_object_string(f, tw_text_string(&text), text.size);
    return tw_object_tuple(f, items.items, items.count);
}

static bool is_sequence(tw_ref x)
{
    return x->kind == TW_OBJECT_TUPLE || x->kind == TW_OBJECT_STRING;
}

/* Whether Python's rule would refuse these numbers, or give another result than a tensor's. */
static bool differs_from_tensors(tw_token_kind token, tw_ref x, tw_ref y)
{
    if (token == TW_TOKEN_FLOOR_DIVIDE || token == TW_TOKEN_PERCENT)
        return tw_number_real(x) < 0 || tw_number_real(y) <= 0;
    if (token == TW_TOKEN_SHIFT_LEFT || token == TW_TOKEN_SHIFT_RIGHT)
        return tw_number_real(y) < 0 || tw_number_real(y) >= 32;
    return token == TW_TOKEN_SLASH && tw_number_real(y) == 0;
}

static tw_ref apply_to_record(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    bool is_reflected = x->kind != TW_OBJECT_RECORD;
    const char *name = host_names[token];
    name = tw_format(f->c, "__%s%.*s__", is_reflected ? "r" : "", (int)strcspn(name, "_"), name);
    return tw_call_positional(f, tw_member(f, is_reflected ? y : x, name), is_reflected ? &x : &y,
                              1);
}

tw_ref tw_apply_binary(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    if (tw_object_is_number(x) && tw_object_is_number(y) && token != TW_TOKEN_AT) {
        bool is_argument = x->is_argument || y->is_argument;
        if (is_argument && differs_from_tensors(token, x, y))
            return tw_tensor_binary(f, token, x, y);
        return tw_object_derived(f, tw_number_binary(f, token, x, y), is_argument);
    }
    if (either_is(TW_OBJECT_RECORD, x, y))
        return apply_to_record(f, token, x, y);
    if (either_is(TW_OBJECT_TENSOR, x, y))
        return tw_tensor_binary(f, token, x, y);
    if (either_is(TW_OBJECT_FOREIGN, x, y))
        return tw_host_operate(f, host_names[token], x, y);
    if (token == TW_TOKEN_PLUS && is_sequence(x) && x->kind == y->kind)
        return concatenate(f, x, y, 2);
    if (token == TW_TOKEN_STAR && is_sequence(x) && tw_object_is_integer(y))
        return concatenate(f, x, x, y->integer);
    if (token == TW_TOKEN_STAR && is_sequence(y) && tw_object_is_integer(x))
        return concatenate(f, y, y, x->integer);
    fail_operands(f, token, x, y);
}

/* -1, 0, 1 or UNORDERED. Exact, even between a float and an integer that no float equals. */
static int order_numbers(tw_ref x, tw_ref y)
{
    if (tw_object_is_integer(x) && tw_object_is_integer(y))
        return (x->integer > y->integer) - (x->integer < y->integer);
    double a = tw_number_real(x);
    double b = tw_number_real(y);
    if (a != b)
        return isunordered(a, b) ? UNORDERED : a < b ? -1 : 1;
    if (x->kind == y->kind || fabs(a) >= ldexp(1, 127))
        return 0;
    tw_wide left = tw_object_is_integer(x) ? x->integer : (tw_wide)a;
    tw_wide right = tw_object_is_integer(y) ? y->integer : (tw_wide)b;
    return (left > right) - (left < right);
}

static bool equal(tw_front *f, tw_ref x, tw_ref y)
{
    return tw_truth(f, tw_apply_comparison(f, TW_TOKEN_EQUAL, x, y));
}

static int order(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    bool is_equality = token == TW_TOKEN_EQUAL || token == TW_TOKEN_NOT_EQUAL;
    tw_front_spend(f, 1);
    if (tw_object_is_number(x) && tw_object_is_number(y))
        return order_numbers(x, y);
    if (x->kind == TW_OBJECT_TUPLE && y->kind == TW_OBJECT_TUPLE) {
        for (int i = 0; i < x->count && i < y->count; i++) {
            if (!equal(f, x->items[i], y->items[i]))
                return is_equality ? UNORDERED : order(f, token, x->items[i], y->items[i]);
        }
        return (x->count > y->count) - (x->count < y->count);
    }
    if (is_equality)
        return tw_object_same(f, x, y) ? 0 : UNORDERED;
    if (x->kind != TW_OBJECT_STRING || y->kind != TW_OBJECT_STRING)
        fail_operands(f, token, x, y);
    int difference = strcmp(x->text, y->text);
    return (difference > 0) - (difference < 0);
}

static bool contains(tw_front *f, tw_ref whole, tw_ref part)
{
    if (whole->kind == TW_OBJECT_FOREIGN)
        return tw_truth(f, tw_host_operate(f, "contains", whole, part));
    if (whole->kind == TW_OBJECT_STRING && part->kind == TW_OBJECT_STRING)
        return strstr(whole->text, part->text) != NULL;
    if (part->kind == TW_OBJECT_TENSOR)
        tw_front_fail(f, "`in` needs a constant but found %s; join comparisons with `|`",
                      tw_object_describe(f, part));
    tw_ref items = tw_items(f, whole);
    for (int i = 0; i < items->count; i++) {
        if (equal(f, part, items->items[i]))
            return true;
    }
    return false;
}

static bool identical(tw_front *f, tw_ref x, tw_ref y)
{
    if (either_is(TW_OBJECT_FOREIGN, x, y))
        return tw_truth(f, tw_host_operate(f, "is_", x, y));
    return tw_object_same(f, x, y);
}

static bool satisfies(tw_token_kind token, int ordering)
{
    switch (token) {
    case TW_TOKEN_EQUAL:
        return ordering == 0;
    case TW_TOKEN_NOT_EQUAL:
        return ordering != 0;
    case TW_TOKEN_LESS:
        return ordering < 0;
    case TW_TOKEN_LESS_EQUAL:
        return ordering <= 0;
    case TW_TOKEN_GREATER:
        return ordering == 1;
    default:
        return ordering == 0 || ordering == 1;
    }
}

tw_ref tw_apply_comparison(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y)
{
    if (token == TW_TOKEN_IS || token == TW_TOKEN_IS_NOT)
        return tw_object_bool(identical(f, x, y) == (token == TW_TOKEN_IS));
    if (token == TW_TOKEN_IN || token == TW_TOKEN_NOT_IN)
        return tw_object_bool(contains(f, y, x) == (token == TW_TOKEN_IN));
    bool is_equality = token == TW_TOKEN_EQUAL || token == TW_TOKEN_NOT_EQUAL;
    if (is_equality && either_is(TW_OBJECT_NONE, x, y) && !either_is(TW_OBJECT_FOREIGN, x, y))
        return tw_object_bool((x->kind == y->kind) == (token == TW_TOKEN_EQUAL));
    if (either_is(TW_OBJECT_TENSOR, x, y))
        return tw_tensor_compare(f, token, x, y);
    if (either_is(TW_OBJECT_FOREIGN, x, y))
        return tw_host_operate(f, host_names[token], x, y);
    tw_ref truth = tw_object_bool(satisfies(token, order(f, token, x, y)));
    return tw_object_derived(f, truth, x->is_argument || y->is_argument);
}
