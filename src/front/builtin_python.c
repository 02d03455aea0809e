/* Python's own builtins, and the few host functions that kernels call on constants. */
#include "front/builtin.h"

#include <math.h>
#include <stdlib.h>

static tw_ref run_len(tw_front *f, const tw_call *call)
{
    tw_ref x = call->args[0];
    if (x->kind == TW_OBJECT_FOREIGN)
        return tw_host_convert(f, "len", x, TW_OBJECT_INT);
    if (x->kind == TW_OBJECT_RECORD)
        return tw_call_positional(f, tw_member(f, x, "__len__"), NULL, 0);
    if (x->kind == TW_OBJECT_TENSOR)
        tw_call_reject(f, call, 0, "a tuple or a string; a tile's lengths are in its `.shape`");
    if (x->kind != TW_OBJECT_STRING)
        return tw_object_int(f, tw_items(f, x)->count);
    int characters = 0;
    for (size_t i = 0; i < x->size; i++)
        characters += (x->text[i] & 0xC0) != 0x80;
    return tw_object_int(f, characters);
}

static tw_ref run_number(tw_front *f, const tw_call *call)
{
    tw_ref x = call->args[0];
    tw_object_kind kind = (tw_object_kind)call->variant;
    bool is_int = kind == TW_OBJECT_INT;
    if (x->kind == TW_OBJECT_STRING)
        return tw_text_to_number(f, x, kind);
    if (x->kind == TW_OBJECT_FOREIGN)
        return tw_host_convert(f, is_int ? "int" : "float", x, kind);
    if (!tw_object_is_number(x))
        tw_call_reject(f, call, 0,
                       is_int ? "a constant; convert a tensor with .to(tl.int32)"
                              : "a constant; convert a tensor with .to(tl.float32)");
    tw_ref number = is_int ? tw_number_truncate(f, x) : tw_object_float(f, tw_number_real(x));
    return tw_object_derived(f, number, x->is_argument);
}

static tw_ref run_bool(tw_front *f, const tw_call *call)
{
    return tw_object_bool(tw_truth(f, call->args[0]));
}

static tw_ref run_str(tw_front *f, const tw_call *call)
{
    return tw_object_text(f, tw_object_str(f, call->args[0]));
}

static tw_ref run_abs(tw_front *f, const tw_call *call)
{
    tw_ref x = call->args[0];
    if (!tw_object_is_number(x))
        return tw_call_positional(f, tw_builtin_find(f, "tl", "abs"), &x, 1);
    return tw_apply_unary(f, signbit(tw_number_real(x)) ? TW_TOKEN_MINUS : TW_TOKEN_PLUS, x);
}

static tw_ref run_extremum(tw_front *f, const tw_call *call)
{
    tw_ref given = call->args[0];
    tw_ref items = given->count == 1 ? tw_items(f, given->items[0]) : given;
    if (!items->count)
        tw_call_reject(f, call, 0, "at least one value");
    bool is_least = call->variant == TW_OP_MIN;
    tw_ref best = items->items[0];
    for (int i = 1; i < items->count; i++) {
        tw_ref x = items->items[i];
        if (best->kind == TW_OBJECT_TENSOR || x->kind == TW_OBJECT_TENSOR) {
            tw_opcode code = tw_call_extremum(f, call, 1, (tw_opcode)call->variant);
            best = tw_tensor_extremum(f, code, best, x, call->name);
            continue;
        }
        tw_ref wins = tw_apply_comparison(f, is_least ? TW_TOKEN_LESS : TW_TOKEN_GREATER, x, best);
        best = tw_object_derived(f, tw_truth(f, wins) ? x : best, wins->is_argument);
    }
    return best;
}

static tw_ref run_sum(tw_front *f, const tw_call *call)
{
    tw_ref items = tw_items(f, call->args[0]);
    tw_ref total = call->args[1];
    tw_front_spend(f, items->count);
    for (int i = 0; i < items->count; i++)
        total = tw_apply_binary(f, TW_TOKEN_PLUS, total, items->items[i]);
    return total;
}

static tw_ref run_quantifier(tw_front *f, const tw_call *call)
{
    tw_ref items = tw_items(f, call->args[0]);
    bool decisive = call->variant;
    tw_front_spend(f, items->count);
    for (int i = 0; i < items->count; i++) {
        if (tw_truth(f, items->items[i]) == decisive)
            return tw_object_bool(decisive);
    }
    return tw_object_bool(!decisive);
}

static tw_ref run_tuple(tw_front *f, const tw_call *call)
{
    if (!tw_call_has(call, 0))
        return tw_object_tuple(f, NULL, 0);
    tw_ref items = tw_items(f, call->args[0]);
    return tw_object_tuple(f, items->items, items->count);
}

static tw_ref run_reversed(tw_front *f, const tw_call *call)
{
    tw_ref items = tw_items(f, call->args[0]);
    tw_ref *reversed = TW_NEW_ARRAY(f->c, tw_ref, items->count);
    for (int i = 0; i < items->count; i++)
        reversed[i] = items->items[items->count - 1 - i];
    return tw_object_tuple(f, reversed, items->count);
}

static tw_ref run_enumerate(tw_front *f, const tw_call *call)
{
    tw_ref items = tw_items(f, call->args[0]);
    int64_t start = tw_call_integer(f, call, 1);
    tw_ref *pairs = TW_NEW_ARRAY(f->c, tw_ref, items->count);
    for (int i = 0; i < items->count; i++)
        pairs[i] = tw_object_tuple(f, (tw_ref[]){tw_object_int(f, start + i), items->items[i]}, 2);
    return tw_object_tuple(f, pairs, items->count);
}

static tw_ref run_zip(tw_front *f, const tw_call *call)
{
    int width = call->args[0]->count;
    tw_ref *columns = TW_NEW_ARRAY(f->c, tw_ref, width);
    int length = 0;
    for (int i = 0; i < width; i++) {
        columns[i] = tw_items(f, call->args[0]->items[i]);
        if (i && columns[i]->count != length && tw_call_flag(f, call, 1))
            tw_call_reject(f, call, 0, "of one length, since `strict` is set");
        length = i && length < columns[i]->count ? length : columns[i]->count;
    }
    tw_ref *rows = TW_NEW_ARRAY(f->c, tw_ref, length);
    tw_ref *row = TW_NEW_ARRAY(f->c, tw_ref, width);
    for (int j = 0; j < length; j++) {
        for (int i = 0; i < width; i++)
            row[i] = columns[i]->items[j];
        rows[j] = tw_object_tuple(f, row, width);
    }
    return tw_object_tuple(f, rows, length);
}

static tw_ref run_slice(tw_front *f, const tw_call *call)
{
    tw_ref given = call->args[0];
    tw_ref items[] = {&tw_none, &tw_none, &tw_none};
    if (given->count < 1 || given->count > TW_COUNT_OF(items))
        tw_call_reject(f, call, 0, "a stop, or a start, a stop and an optional step");
    for (int i = 0; i < given->count; i++)
        items[given->count == 1 ? 1 : i] = given->items[i];
    return tw_object_aggregate(f, TW_OBJECT_SLICE, items, TW_COUNT_OF(items));
}

static tw_ref run_getattr(tw_front *f, const tw_call *call)
{
    const char *name = tw_call_string(f, call, 1);
    if (!call->args[2]->count)
        return tw_member(f, call->args[0], name);
    tw_ref member = tw_member_find(f, call->args[0], name);
    return member ? member : call->args[2]->items[0];
}

static tw_ref run_hasattr(tw_front *f, const tw_call *call)
{
    return tw_object_bool(tw_member_find(f, call->args[0], tw_call_string(f, call, 1)) != NULL);
}

static bool is_builtin_instance(tw_front *f, const tw_call *call, tw_ref x, tw_ref type)
{
    static const struct {
        const char *name;
        tw_object_kind kind;
    } classes[] = {
        {"builtins.bool", TW_OBJECT_BOOL},
        {"builtins.float", TW_OBJECT_FLOAT},
        {"builtins.str", TW_OBJECT_STRING},
        {"builtins.tuple", TW_OBJECT_TUPLE},
        {"builtins.list", TW_OBJECT_TUPLE},
        {"builtins.slice", TW_OBJECT_SLICE},
        {"tl.tuple", TW_OBJECT_TUPLE},
        {"tl.tensor", TW_OBJECT_TENSOR},
        {"tl.tensor_descriptor", TW_OBJECT_DESCRIPTOR},
        {"tl.tensor_descriptor_base", TW_OBJECT_DESCRIPTOR},
        {"tl.dtype", TW_OBJECT_TYPE},
    };
    for (int i = 0; i < TW_COUNT_OF(classes); i++) {
        if (tw_object_is_builtin(type, classes[i].name))
            return x->kind == classes[i].kind;
    }
    if (tw_object_is_builtin(type, "builtins.int"))
        return tw_object_is_integer(x);
    if (tw_object_is_builtin(type, "tl.constexpr"))
        return x->kind != TW_OBJECT_TENSOR && !tw_object_is_aggregate(x);
    if (tw_object_is_builtin(type, "tl.constexpr_type") ||
        tw_object_is_builtin(type, "tl.tuple_type") ||
        tw_object_is_builtin(type, "tl.tensor_descriptor_type"))
        return x->kind == TW_OBJECT_RECORD && tw_object_same(f, x->items[0], type);
    if (tw_object_is_builtin(type, "tl.pointer_type"))
        return x->kind == TW_OBJECT_TYPE && !x->type.rank && x->type.element.pointer_depth;
    if (tw_object_is_builtin(type, "tl.block_type"))
        return x->kind == TW_OBJECT_TYPE && x->type.rank;
    tw_call_reject(f, call, 1, "a class, or a tuple of classes");
}

static bool is_instance(tw_front *f, const tw_call *call, tw_ref x, tw_ref type)
{
    if (type->kind == TW_OBJECT_FOREIGN ||
        (x->kind == TW_OBJECT_FOREIGN && type->kind == TW_OBJECT_BUILTIN &&
         !tw_object_is_builtin(type, "tl.constexpr")))
        return tw_truth(f, tw_host_operate(f, "isinstance", x, type));
    if (type->kind != TW_OBJECT_TUPLE)
        return is_builtin_instance(f, call, x, type);
    tw_front_spend(f, type->count);
    for (int i = 0; i < type->count; i++) {
        if (is_instance(f, call, x, type->items[i]))
            return true;
    }
    return false;
}

static tw_ref run_isinstance(tw_front *f, const tw_call *call)
{
    return tw_object_bool(is_instance(f, call, call->args[0], call->args[1]));
}

static tw_ref run_cdiv(tw_front *f, const tw_call *call)
{
    return tw_call_positional(f, tw_builtin_find(f, "tl", "cdiv"), call->args, 2);
}

static tw_ref run_next_power_of_2(tw_front *f, const tw_call *call)
{
    tw_wide least = 0;
    if (!tw_object_known_integer(call->args[0], &least))
        tw_call_reject(f, call, 0, "a compile-time integer, such as a tl.constexpr");
    tw_ref power = tw_object_int(f, least > 0);
    while (power->integer < least)
        power = tw_number_binary(f, TW_TOKEN_PLUS, power, power);
    return power;
}

static tw_ref run_getenv(tw_front *f, const tw_call *call)
{
    const char *value = getenv(tw_call_string(f, call, 0));
    return value ? tw_object_text(f, value) : call->args[1];
}

enum {
    SQRT,
    EXP,
    LOG,
    LOG2,
    FLOOR,
    CEIL
};

static tw_ref run_math(tw_front *f, const tw_call *call)
{
    static double (*const functions[])(double) = {
        [SQRT] = sqrt, [EXP] = exp, [LOG] = log, [LOG2] = log2, [FLOOR] = floor, [CEIL] = ceil,
    };
    tw_ref x = call->args[0];
    bool rounds = call->variant >= FLOOR;
    if (!tw_object_is_number(x))
        tw_call_reject(f, call, 0, "a constant number; use the function in `tl` on a tensor");
    if (rounds && tw_object_is_integer(x))
        return tw_number_truncate(f, x);
    tw_ref result = tw_object_float(f, functions[call->variant](tw_number_real(x)));
    if (!isfinite(result->real) && isfinite(tw_number_real(x)))
        tw_call_reject(f, call, 0, "a number for which the result is finite");
    return rounds ? tw_number_truncate(f, result) : result;
}

const tw_builtin tw_python_builtins[] = {
    {"builtins.len", "obj", run_len, 0},
    {"builtins.int", "x=0", run_number, TW_OBJECT_INT},
    {"builtins.float", "x=0", run_number, TW_OBJECT_FLOAT},
    {"builtins.bool", "x=False", run_bool, 0},
    {"builtins.str", "object=''", run_str, 0},
    {"builtins.abs", "x", run_abs, 0},
    {"builtins.min", "*args, propagate_nan=0", run_extremum, TW_OP_MIN},
    {"builtins.max", "*args, propagate_nan=0", run_extremum, TW_OP_MAX},
    {"builtins.sum", "iterable, start=0", run_sum, 0},
    {"builtins.all", "iterable", run_quantifier, false},
    {"builtins.any", "iterable", run_quantifier, true},
    {"builtins.tuple", "iterable=None", run_tuple, 0},
    {"builtins.list", "iterable=None", run_tuple, 0},
    {"tl.tuple", "args", run_tuple, 0},
    {"builtins.reversed", "sequence", run_reversed, 0},
    {"builtins.enumerate", "iterable, start=0", run_enumerate, 0},
    {"builtins.zip", "*iterables, strict=False", run_zip, 0},
    {"builtins.slice", "*bounds", run_slice, 0},
    {"builtins.getattr", "object, name, *default", run_getattr, 0},
    {"builtins.hasattr", "object, name", run_hasattr, 0},
    {"builtins.isinstance", "object, classinfo", run_isinstance, 0},
    {"triton.cdiv", "x, y", run_cdiv, 0},
    {"triton.next_power_of_2", "n", run_next_power_of_2, 0},
    {"environ.get", "key, default=None", run_getenv, 0},
    {"math.sqrt", "x", run_math, SQRT},
    {"math.exp", "x", run_math, EXP},
    {"math.log", "x", run_math, LOG},
    {"math.log2", "x", run_math, LOG2},
    {"math.floor", "x", run_math, FLOOR},
    {"math.ceil", "x", run_math, CEIL},
    {0},
};
