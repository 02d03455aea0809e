/* The grid, ranges, hints, printing and assertions. */
#include "front/builtin.h"
#include "front/show.h"

#include <tilewright/debug.h>

enum {
    GRID_RANK = 3,
    MOST_STAGES = 1024
};

static tw_ref run_grid(tw_front *f, const tw_call *call)
{
    int64_t axis = tw_call_integer(f, call, 0);
    if (axis < 0 || axis >= GRID_RANK)
        tw_call_reject(f, call, 0, "0, 1 or 2");
    return tw_tensor_of(f, tw_ir_grid(&f->b, (tw_opcode)call->variant, (int)axis));
}

static tw_ref run_range(tw_front *f, const tw_call *call)
{
    const int stages_index = 3;
    const int specialise_index = 7;
    bool has_start = tw_call_has(call, 1);
    int64_t stages = 0;
    if (call->args[stages_index] && tw_call_has(call, stages_index))
        stages = tw_call_integer(f, call, stages_index);
    /* It is only a hint, so a value that is not known yet counts as false. */
    tw_ref hint = call->args[specialise_index];
    bool specialises = hint && hint->kind != TW_OBJECT_TENSOR && tw_truth(f, hint);
    tw_ref items[] = {
        has_start ? call->args[0] : tw_object_int(f, 0),
        call->args[has_start],
        tw_call_has(call, 2) ? call->args[2] : tw_object_int(f, 1),
        tw_object_int(f, stages < 0 || stages > MOST_STAGES ? 0 : stages),
        tw_object_int(f, specialises),
    };
    if (tw_object_is_integer(items[2]) && !items[2]->integer && !items[2]->is_argument)
        tw_call_reject(f, call, 2, "positive or negative");
    return tw_object_aggregate(f, (tw_object_kind)call->variant, items, TW_COUNT_OF(items));
}

static tw_ref run_hint(tw_front *f, const tw_call *call)
{
    (void)f;
    return call->variant ? call->args[0] : &tw_none;
}

static tw_ref run_rare(tw_front *f, const tw_call *call)
{
    tw_object *condition = TW_COPY_ARRAY(f->c, tw_object, call->args[0], 1);
    condition->is_rare = true;
    return condition;
}

static tw_ref run_barrier(tw_front *f, const tw_call *call)
{
    (void)call;
    tw_ir_append(&f->b, &(tw_op_spec){.code = TW_OP_BARRIER});
    return &tw_none;
}

static tw_ref run_static_print(tw_front *f, const tw_call *call)
{
    tw_ref values = call->args[0];
    const char *separator = tw_call_has(call, 1) ? tw_call_string(f, call, 1) : " ";
    tw_text line = {.c = f->c};
    for (int i = 0; i < values->count; i++)
        tw_text_printf(&line, "%s%s", i ? separator : "", tw_object_str(f, values->items[i]));
    tw_text_add(&line, tw_call_has(call, 2) ? tw_call_string(f, call, 2) : "\n");
    tw_host_print(f, tw_text_string(&line));
    return &tw_none;
}

static tw_ref run_static_assert(tw_front *f, const tw_call *call)
{
    if (tw_call_flag(f, call, 0))
        return &tw_none;
    const char *message = tw_object_str(f, call->args[1]);
    tw_status_raise(f->c, TW_ERROR_STATIC_ASSERT, f->b.loc, "static assertion failed%s%s",
                    *message ? ": " : "", message);
}

static void build_print(tw_front *f, const tw_call *call, const char *prefix, tw_refs printed,
                        bool hexadecimal)
{
    tw_value **values = TW_NEW_ARRAY(f->c, tw_value *, printed.count);
    for (int i = 0; i < printed.count; i++)
        values[i] = tw_to_tensor(f, printed.items[i], call->name)->value;
    tw_op_spec spec = {
        .code = TW_OP_PRINT,
        .operands = values,
        .operand_count = printed.count,
        .attributes = (int64_t[]){hexadecimal},
        .attribute_count = 1,
        .text = prefix,
    };
    tw_ir_append(&f->b, &spec);
}

/* Whatever is not a number joins the prefix. */
static tw_ref run_print(tw_front *f, const tw_call *call)
{
    int rest = call->variant;
    tw_text prefix = {.c = f->c};
    tw_refs printed = {0};
    tw_text_add(&prefix, rest ? tw_call_string(f, call, 0) : "");
    for (int i = 0; i < call->args[rest]->count; i++) {
        tw_ref x = call->args[rest]->items[i];
        if (x->kind == TW_OBJECT_TENSOR || tw_object_is_number(x))
            TW_PUSH(f->c, &printed, x);
        else
            tw_text_printf(&prefix, "%s%s", prefix.size ? " " : "", tw_object_str(f, x));
    }
    bool hexadecimal = tw_call_flag(f, call, rest + 1);
    if (f->showing == TW_SHOWING_SITES)
        tw_show_device_print(f, tw_text_string(&prefix), printed, hexadecimal);
    else
        build_print(f, call, tw_text_string(&prefix), printed, hexadecimal);
    return &tw_none;
}

static tw_ref run_device_assert(tw_front *f, const tw_call *call)
{
    if (!f->debug)
        return &tw_none;
    tw_ref holds = call->args[0];
    if (holds->kind != TW_OBJECT_TENSOR)
        holds = tw_to_tensor(f, tw_object_bool(tw_truth(f, holds)), call->name);
    holds = tw_tensor_as(f, holds, TW_BOOL);
    if (tw_call_has(call, 2)) {
        tw_ref skipped = tw_tensor_unary(f, TW_TOKEN_NOT, tw_call_tensor(f, call, 2));
        holds = tw_tensor_binary(f, TW_TOKEN_BAR, holds, skipped);
    }
    tw_op_spec spec = {
        .code = TW_OP_ASSERT,
        .operands = &holds->value,
        .operand_count = 1,
        .text = tw_object_str(f, call->args[1]),
    };
    tw_ir_append(&f->b, &spec);
    return &tw_none;
}

const tw_builtin tw_control_builtins[] = {
    {"tl.program_id", "axis", run_grid, TW_OP_PROGRAM_ID},
    {"tl.num_programs", "axis", run_grid, TW_OP_NUM_PROGRAMS},
    {"builtins.range", "arg1, arg2=None, step=None", run_range, TW_OBJECT_RANGE},
    {"tl.range",
     "arg1, arg2=None, step=None, num_stages=None, loop_unroll_factor=None, "
     "disallow_acc_multi_buffer=False, flatten=False, warp_specialize=False, disable_licm=False",
     run_range, TW_OBJECT_RANGE},
    {"tl.static_range", "arg1, arg2=None, step=None", run_range, TW_OBJECT_STATIC_RANGE},
    {"tl.condition", "arg1, disable_licm=False", run_hint, true},
    {"tl.multiple_of", "input, values", run_hint, true},
    {"tl.max_contiguous", "input, values", run_hint, true},
    {"tl.max_constancy", "input, values", run_hint, true},
    {"tl.assume", "cond", run_hint, false},
    {"tl._rare", "cond", run_rare, 0},
    {"tl.debug_barrier", "", run_barrier, 0},
    {"tl.static_print", "*values, sep=None, end=None, file=None, flush=False", run_static_print, 0},
    {"tl.static_assert", "cond, msg=''", run_static_assert, 0},
    {"tl.device_print", "prefix, *args, hex=False", run_print, 1},
    {"builtins.print", "*args, hex=False, sep=None, end=None, flush=False", run_print, 0},
    {"builtins.breakpoint", "", tw_show_breakpoint, TW_STOP_BREAKPOINT},
    {"pdb.set_trace", "", tw_show_breakpoint, TW_STOP_SET_TRACE},
    {"tl.device_assert", "cond, msg='', mask=None", run_device_assert, 0},
    {0},
};
