/* Replaces what the target lacks with the prelude's scalar bodies, and lifts scalar code to tiles.
   A branch becomes selects. A rare arm, a loop or an effect goes into a guarded map. */
#include "base/map.h"
#include "base/text.h"
#include "pass/lanewise.h"
#include "pass/pass.h"
#include "pass/rewrite.h"

#include <float.h>
#include <string.h>

typedef struct {
    const tw_expand_options *options;
    tw_map bodies;
    /* While scalar code is being lifted, the lanes that reach it. Else NULL. */
    tw_value *active;
} expander;

static void visit(tw_rewriter *r, const tw_op *op);

/* Inside lifted code, old scalars from outside it still have scalar copies. */
static tw_value **lifted_values(tw_rewriter *r, tw_value *const *values, int count)
{
    const expander *e = r->state;
    tw_value **copies = tw_rewrite_values(r, values, count);
    for (int i = 0; e->active && i < count; i++)
        copies[i] = tw_ir_broadcast(r->b, copies[i], e->active->type);
    return copies;
}

static tw_value **lift_region(tw_rewriter *r, const tw_region *region, tw_value *const *arguments,
                              tw_value *active)
{
    expander *e = r->state;
    tw_value *outer = e->active;
    for (int i = 0; i < region->arguments.count; i++)
        r->copies[region->arguments.items[i]->id] = arguments[i];
    e->active = active;
    tw_rewrite_inline(r, region);
    tw_value **yields = lifted_values(r, region->yields.items, region->yields.count);
    e->active = outer;
    return yields;
}

static tw_value *active_lanes(tw_rewriter *r, tw_type shaped)
{
    const expander *e = r->state;
    return e->active ? e->active : tw_ir_integer(r->b, tw_type_with_dtype(shaped, TW_BOOL), 1);
}

static tw_value *call_body(tw_rewriter *r, const char *name, tw_value *const *operands, int count)
{
    expander *e = r->state;
    tw_compiler *c = r->b->c;
    tw_dtype *dtypes = TW_NEW_ARRAY(c, tw_dtype, count);
    tw_text key = {.c = c};
    tw_text_add(&key, name);
    for (int i = 0; i < count; i++) {
        dtypes[i] = operands[i]->type.dtype;
        tw_text_printf(&key, " %s", tw_dtype_name(dtypes[i]));
    }
    tw_function *body = tw_map_get(&e->bodies, key.data, key.size);
    if (!body) {
        body = e->options->scalar_body(c, name, dtypes, count);
        tw_map_put(c, &e->bodies, key.data, key.size, body);
    }
    tw_rewriter inner = *r;
    inner.keeps_position = true;
    inner.copies = TW_NEW_ARRAY(c, tw_value *, body->value_count);
    return lift_region(&inner, body->body, operands, active_lanes(r, operands[0]->type))[0];
}

static tw_type bits_type(tw_dtype dtype)
{
    return tw_type_scalar(tw_dtype_integer(tw_dtype_bits(dtype), false));
}

static tw_value *widen(tw_rewriter *r, tw_value *x)
{
    const expander *e = r->state;
    tw_dtype dtype = x->type.dtype;
    if (!tw_dtype_is_narrow(dtype))
        return x;
    uint64_t constant = 0;
    if (tw_value_constant(x, &constant) || e->options->converted >> dtype & 1)
        return tw_ir_cast(r->b, x, TW_F32);
    tw_value *bits = tw_ir_bitcast(r->b, x, bits_type(dtype));
    return call_body(r, tw_format(r->b->c, "from_%s", tw_dtype_name(dtype)), &bits, 1);
}

/* A float that rounds to bf16 as the integer does. Bits that fp64 lacks are folded into a higher
 * one. */
static tw_value *integer_for_bf16(tw_builder *b, tw_value *x)
{
    int bits = tw_dtype_bits(x->type.dtype);
    if (bits < 64)
        return tw_ir_cast(b, x, bits > 16 ? TW_F64 : TW_F32);
    tw_value *lost = tw_ir_integer(b, x->type, (1 << (64 - DBL_MANT_DIG)) - 1);
    tw_value *carried = tw_ir_binary(b, TW_OP_ADD, tw_ir_binary(b, TW_OP_AND, x, lost), lost);
    tw_value *sticky =
        tw_ir_binary(b, TW_OP_AND, tw_ir_binary(b, TW_OP_OR, x, carried), tw_ir_not(b, lost));
    tw_value *magnitude = tw_ir_cast(b, tw_ir_unary(b, TW_OP_ABS, x), TW_U64);
    tw_value *fits = tw_ir_binary(b, TW_OP_LT, magnitude,
                                  tw_ir_integer(b, magnitude->type, INT64_C(1) << DBL_MANT_DIG));
    return tw_ir_cast(b, tw_ir_select(b, fits, x, sticky), TW_F64);
}

static tw_value *convert(tw_rewriter *r, tw_value *x, tw_dtype to, tw_rounding rounding)
{
    const expander *e = r->state;
    bool to_zero = rounding == TW_ROUND_TO_ZERO;
    x = widen(r, x);
    if (tw_dtype_is_integer(x->type.dtype) && tw_dtype_is_narrow(to))
        x = to == TW_BF16 ? integer_for_bf16(r->b, x) : tw_ir_cast(r->b, x, TW_F32);
    if (x->type.dtype == TW_F64 && (to_zero || tw_dtype_is_narrow(to)))
        x = call_body(r, to_zero ? "to_fp32_toward_zero" : "to_fp32_odd", &x, 1);
    if (!tw_dtype_is_narrow(to) || (!to_zero && e->options->converted >> to & 1))
        return tw_ir_cast(r->b, x, to);
    const char *name =
        tw_format(r->b->c, "to_%s%s", tw_dtype_name(to), to_zero ? "_toward_zero" : "");
    return tw_ir_bitcast(r->b, call_body(r, name, &x, 1), tw_type_scalar(to));
}

static tw_value *change_sign_bit(tw_builder *b, tw_opcode code, tw_value *x)
{
    tw_value *bits = tw_ir_bitcast(b, x, bits_type(x->type.dtype));
    tw_value *sign = tw_ir_integer(b, bits->type, 1 << (tw_dtype_bits(x->type.dtype) - 1));
    bits = code == TW_OP_NEG ? tw_ir_binary(b, TW_OP_XOR, bits, sign)
                             : tw_ir_binary(b, TW_OP_AND, bits, tw_ir_not(b, sign));
    return tw_ir_bitcast(b, bits, x->type);
}

static bool needs_body(const expander *e, const tw_op *op, tw_dtype dtype)
{
    if (op->code == TW_OP_MATH)
        return dtype != TW_F32 || !e->options->computes || !e->options->computes(op->text);
    return op->code == TW_OP_REM && tw_dtype_is_float(dtype);
}

static const char *body_name(const expander *e, const tw_op *op)
{
    if (op->code == TW_OP_REM)
        return "fmod";
    return e->options->scales && strcmp(op->text, "scale") == 0 ? "scale_natively" : op->text;
}

static tw_value *expand_elementwise(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = lifted_values(r, op->operands, op->operand_count);
    tw_type type = tw_type_shaped_like(op->results[0]->type, operands[0]->type);
    tw_dtype dtype = operands[0]->type.dtype;
    if (op->code == TW_OP_CAST)
        return convert(r, operands[0], type.dtype, (tw_rounding)op->attributes[0]);
    bool narrow = tw_dtype_is_narrow(dtype) && op->code != TW_OP_BITCAST;
    /* Two formats have no negative zero, and use its bits for NaN. */
    bool has_signed_zero = dtype != TW_F8E4B8 && dtype != TW_F8E5B16;
    if (narrow && has_signed_zero && (op->code == TW_OP_NEG || op->code == TW_OP_ABS))
        return change_sign_bit(r->b, op->code, operands[0]);

    tw_type working = type;
    if (narrow) {
        tw_dtype wide = op->code == TW_OP_FMA ? TW_F64 : TW_F32;
        for (int i = 0; i < op->operand_count; i++) {
            if (tw_dtype_is_narrow(operands[i]->type.dtype))
                operands[i] = tw_ir_cast(r->b, widen(r, operands[i]), wide);
        }
        working.dtype = tw_dtype_is_narrow(type.dtype) ? wide : type.dtype;
    }
    tw_value *result = NULL;
    if (needs_body(r->state, op, operands[0]->type.dtype)) {
        result = call_body(r, body_name(r->state, op), operands, op->operand_count);
    } else {
        tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
        spec.types = &working;
        result = tw_ir_value(r->b, &spec);
    }
    return result->type.dtype == type.dtype ? result
                                            : convert(r, result, type.dtype, TW_ROUND_NEAREST);
}

/* Copies `arm` of a branch, or else the whole op, as scalar code for the lanes of `guard`. */
static tw_value **run_lanewise(tw_rewriter *r, const tw_op *op, const tw_region *arm,
                               tw_value *guard)
{
    expander *e = r->state;
    tw_values used = {0};
    for (int i = 0; i < op->operand_count; i++)
        TW_PUSH(r->b->c, &used, op->operands[i]);
    tw_op_captures(r->b->c, op, &used);

    tw_values inputs = {0};
    tw_values sources = {0};
    for (int i = 0; i < used.count; i++) {
        tw_value **copy = &r->copies[used.items[i]->id];
        if (!*copy)
            continue;
        TW_PUSH(r->b->c, &inputs, *copy);
        TW_PUSH(r->b->c, &sources, used.items[i]);
        *copy = NULL; /* so that a repeated use is passed over */
    }
    tw_lanewise open = tw_lanewise_open(r->b, guard, inputs.items, inputs.count);
    for (int i = 0; i < sources.count; i++)
        r->copies[sources.items[i]->id] = open.lanes[i];

    tw_value *outer = e->active;
    e->active = NULL;
    if (!arm)
        visit(r, op);
    tw_value **yields =
        arm ? tw_rewrite_inline(r, arm) : tw_rewrite_values(r, op->results, op->result_count);
    e->active = outer;

    for (int i = 0; i < sources.count; i++)
        r->copies[sources.items[i]->id] = inputs.items[i];
    return tw_lanewise_close(r->b, &open, yields, op->result_count);
}

static void lift_branch(tw_rewriter *r, const tw_op *op)
{
    const expander *e = r->state;
    tw_value *condition = lifted_values(r, op->operands, 1)[0];
    uint64_t known = 0;
    if (tw_value_constant(condition, &known)) {
        tw_rewrite_results(r, op, lift_region(r, op->regions[!known], NULL, e->active));
        return;
    }
    tw_value *taken = tw_ir_binary(r->b, TW_OP_AND, e->active, condition);
    tw_value *skipped = tw_ir_binary(r->b, TW_OP_AND, e->active, tw_ir_not(r->b, condition));
    tw_value **yes = op->attributes[0] ? run_lanewise(r, op, op->regions[0], taken)
                                       : lift_region(r, op->regions[0], NULL, taken);
    tw_value **no = lift_region(r, op->regions[1], NULL, skipped);
    for (int i = 0; i < op->result_count; i++)
        r->copies[op->results[i]->id] = tw_ir_select(r->b, condition, yes[i], no[i]);
}

static bool is_narrow_sum(const tw_op *op)
{
    bool combines = op->code == TW_OP_REDUCE || op->code == TW_OP_SCAN;
    const tw_op *combiner = combines ? tw_op_simple_combiner(op) : NULL;
    return combiner && combiner->code == TW_OP_ADD &&
           tw_dtype_is_narrow(op->results[0]->type.dtype);
}

/* A running sum in a narrow float soon stops growing, where a GPU's tree of sums would not. */
static tw_value *sum_widely(tw_rewriter *r, const tw_op *op)
{
    tw_value *tile = widen(r, tw_rewrite_operand(r, op, 0));
    tw_region *combine = tw_ir_open(r->b, true);
    tw_value *so_far = tw_ir_argument(r->b, combine, tw_type_scalar(TW_F32));
    tw_value *sum =
        tw_ir_binary(r->b, TW_OP_ADD, so_far, tw_ir_argument(r->b, combine, so_far->type));
    tw_ir_close(r->b, &sum, 1);
    int axis = (int)op->attributes[0];
    const tw_op *wide = op->code == TW_OP_REDUCE
                            ? tw_ir_reduce(r->b, &tile, 1, axis, combine)
                            : tw_ir_scan(r->b, &tile, 1, axis, op->attributes[1], combine);
    return convert(r, wide->results[0], op->results[0]->type.dtype, TW_ROUND_NEAREST);
}

/* Flattens a combiner's branches, so that a back end can apply it to whole vectors. */
static void expand_combining(tw_rewriter *r, const tw_op *op)
{
    const tw_region *region = op->regions[0];
    tw_op_spec spec =
        tw_rewrite_spec(r->b->c, op, lifted_values(r, op->operands, op->operand_count));
    tw_region *copy = tw_ir_open(r->b, true);
    for (int i = 0; i < region->arguments.count; i++)
        tw_ir_argument(r->b, copy, region->arguments.items[i]->type);
    tw_value *always = tw_ir_integer(r->b, tw_type_scalar(TW_BOOL), 1);
    tw_ir_close(r->b, lift_region(r, region, copy->arguments.items, always), op->result_count);
    spec.regions[0] = copy;
    tw_rewrite_results(r, op, tw_ir_append(r->b, &spec)->results);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    const expander *e = r->state;
    if (tw_op_has(op, TW_ELEMENTWISE)) {
        r->copies[op->results[0]->id] = expand_elementwise(r, op);
    } else if (e->active && op->code == TW_OP_IF) {
        lift_branch(r, op);
    } else if (e->active && (op->operand_count > 0 || tw_op_effects(op) || op->regions[0])) {
        tw_rewrite_results(r, op, run_lanewise(r, op, NULL, e->active));
    } else if (op->code == TW_OP_MAP && !tw_op_effects(op)) {
        tw_value **tiles = lifted_values(r, op->operands, op->operand_count);
        tw_value *all = active_lanes(r, tiles[0]->type);
        tw_rewrite_results(r, op, lift_region(r, op->regions[0], tiles, all));
    } else if (is_narrow_sum(op)) {
        r->copies[op->results[0]->id] = sum_widely(r, op);
    } else if (op->code == TW_OP_REDUCE || op->code == TW_OP_SCAN) {
        expand_combining(r, op);
    } else {
        tw_rewrite_copy(r, op);
    }
}

tw_function *tw_pass_expand(tw_compiler *c, const tw_function *kernel,
                            const tw_expand_options *options)
{
    expander e = {.options = options};
    return tw_rewrite(c, kernel, visit, &e);
}
