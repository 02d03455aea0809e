/* Whatever comes from memory is replaced by an opaque value. Dropping dead code then slices the
   kernel, and a quantity can be counted if no opaque value is left.

   The lanes that a load's mask leaves out are padding, and so is whatever is computed from them.
   Arithmetic on padding is not counted. */
#include "pass/count.h"

#include "pass/pass.h"
#include "pass/rewrite.h"

typedef struct {
    tw_value *const *arguments; /* the twin's own, in the function being read */
    const bool *counts;
    tw_value **live; /* by value id: a mask of the lanes that are not padding, or NULL for all */
    bool is_in_combiner;
} counter;

/* Assembly stands for it, since nothing looks into that. */
static tw_value *opaque(tw_builder *b, tw_type type)
{
    tw_op_spec spec = {
        .code = TW_OP_ASM,
        .types = &type,
        .result_count = 1,
        .attributes = (const int64_t[]){1},
        .attribute_count = 1,
        .text = "",
    };
    return tw_ir_append(b, &spec)->results[0];
}

static tw_value *number(tw_builder *b, double value)
{
    return tw_ir_float(b, tw_type_scalar(TW_F64), value);
}

static tw_value *twin_argument(const tw_rewriter *r, int position)
{
    const counter *n = r->state;
    return r->copies[n->arguments[position]->id];
}

static void add(tw_rewriter *r, tw_quantity quantity, tw_value *amount, double factor)
{
    const counter *n = r->state;
    tw_builder *b = r->b;
    if (!n->counts[quantity] || factor == 0)
        return;
    tw_value *place = tw_ir_binary(b, TW_OP_OFFSET, twin_argument(r, TW_TWIN_TOTALS),
                                   tw_ir_integer(b, tw_type_scalar(TW_I32), quantity));
    tw_value *always = tw_ir_integer(b, tw_type_scalar(TW_BOOL), 1);
    tw_value *total = tw_ir_load(b, place, always, number(b, 0), TW_LOAD_PLAIN);
    amount = tw_ir_binary(b, TW_OP_MUL, amount, number(b, factor));
    tw_ir_store(b, place, always, tw_ir_binary(b, TW_OP_ADD, total, amount));
}

static void give_up(tw_rewriter *r, tw_quantity quantity)
{
    add(r, quantity, opaque(r->b, tw_type_scalar(TW_F64)), 1);
}

static tw_value *sum_along(tw_builder *b, tw_value *tile, int axis)
{
    if (tile->type.shape[axis] == 1)
        return tw_ir_reshape(b, tile, tw_type_without_axis(b->c, tile->type, axis));
    tw_region *combine = tw_ir_open(b, true);
    tw_value *x = tw_ir_argument(b, combine, tw_type_element(tile->type));
    tw_value *y = tw_ir_argument(b, combine, tw_type_element(tile->type));
    tw_value *sum = tw_ir_binary(b, TW_OP_ADD, x, y);
    tw_ir_close(b, &sum, 1);
    return tw_ir_reduce(b, &tile, 1, axis, combine)->results[0];
}

static tw_value *total_of(tw_builder *b, tw_value *tile)
{
    while (tile->type.rank > 0)
        tile = sum_along(b, tile, tile->type.rank - 1);
    return tw_ir_cast(b, tile, TW_F64);
}

/* An fp64. A NULL mask is true throughout. */
static tw_value *lanes_in(tw_builder *b, tw_value *mask, tw_type shaped)
{
    tw_value *all = number(b, (double)tw_type_count(shaped));
    if (!mask)
        return all;
    tw_value *uniform = tw_value_uniform(mask);
    return uniform ? tw_ir_select(b, uniform, all, number(b, 0))
                   : total_of(b, tw_ir_cast(b, mask, TW_I32));
}

static tw_value *whole_mask(tw_builder *b, tw_value *mask, tw_type shaped)
{
    return mask ? mask : tw_ir_integer(b, tw_type_with_dtype(shaped, TW_BOOL), 1);
}

static int flops_of(const tw_op *op)
{
    if (!op->result_count || !tw_dtype_is_float(op->results[0]->type.dtype))
        return 0;
    switch (op->code) {
    case TW_OP_FMA:
        return 2;
    case TW_OP_ADD:
    case TW_OP_SUB:
    case TW_OP_MUL:
    case TW_OP_DIV:
    case TW_OP_REM:
    case TW_OP_MIN:
    case TW_OP_MAX:
    case TW_OP_MIN_NAN:
    case TW_OP_MAX_NAN:
    case TW_OP_SQRT:
    case TW_OP_MATH:
        return 1;
    case TW_OP_ATOMIC:
        return op->attributes[0] != TW_ATOMIC_EXCHANGE;
    default:
        return 0;
    }
}

/* For one run of a scalar region, or -1 if that varies. */
static int flops_in(const tw_region *region)
{
    int total = 0;
    TW_EACH_OP (op, region) {
        total += flops_of(op);
        for (int i = 0; i < tw_op_region_count(op); i++) {
            if (flops_in(op->regions[i]) != 0)
                return -1;
        }
    }
    return total;
}

static void count_access(tw_rewriter *r, const tw_op *op)
{
    counter *n = r->state;
    tw_type type = op->operands[TW_ACCESS_VALUE]->type;
    tw_value *mask = tw_rewrite_operand(r, op, TW_ACCESS_MASK);
    tw_value *lanes = lanes_in(r->b, mask, type);
    int directions = tw_op_has(op, TW_READS) + tw_op_has(op, TW_WRITES);
    add(r, TW_BYTES, lanes, directions * (double)tw_dtype_size(type.dtype));
    add(r, TW_FLOPS, lanes, flops_of(op));
    /* A mask that is the same in every lane makes an input optional, and pads nothing. */
    if (op->result_count && !tw_value_uniform(mask))
        n->live[op->results[0]->id] = mask;
}

static tw_value *live_in_all(tw_rewriter *r, const tw_op *op)
{
    const counter *n = r->state;
    tw_value *live = NULL;
    for (int i = 0; i < op->operand_count; i++) {
        tw_value *own = n->live[op->operands[i]->id];
        if (own)
            live = live ? tw_ir_binary(r->b, TW_OP_AND, live, own) : own;
    }
    return live;
}

/* A constant that replaces padding is padding still. */
static tw_value *live_in_either(tw_rewriter *r, const tw_op *select)
{
    const counter *n = r->state;
    tw_value *yes = n->live[select->operands[1]->id];
    tw_value *no = n->live[select->operands[2]->id];
    if (yes && no)
        return tw_ir_binary(r->b, TW_OP_OR, yes, no);
    if (tw_value_uniform(select->operands[2]))
        return yes;
    return tw_value_uniform(select->operands[1]) ? no : NULL;
}

static void count_elementwise(tw_rewriter *r, const tw_op *op)
{
    counter *n = r->state;
    tw_value *live = op->code == TW_OP_SELECT ? live_in_either(r, op) : live_in_all(r, op);
    n->live[op->results[0]->id] = live;
    if (flops_of(op))
        add(r, TW_FLOPS, lanes_in(r->b, live, op->results[0]->type), flops_of(op));
}

/* Does to the masks what the op does to its operands. */
static void rearrange_padding(tw_rewriter *r, const tw_op *op)
{
    counter *n = r->state;
    if (!n->live[op->operands[0]->id] && !n->live[op->operands[op->operand_count - 1]->id])
        return;
    tw_value *masks[2];
    for (int i = 0; i < op->operand_count; i++)
        masks[i] = whole_mask(r->b, n->live[op->operands[i]->id], op->operands[i]->type);
    tw_type type = tw_type_with_dtype(op->results[0]->type, TW_BOOL);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, masks);
    spec.types = &type;
    n->live[op->results[0]->id] = tw_ir_value(r->b, &spec);
}

static void count_combiner(tw_rewriter *r, const tw_op *op)
{
    counter *n = r->state;
    tw_builder *b = r->b;
    tw_value *live = live_in_all(r, op);
    int flops = flops_in(op->regions[0]);
    if (flops < 0)
        give_up(r, TW_FLOPS);
    else
        add(r, TW_FLOPS, lanes_in(b, live, op->operands[0]->type), flops);
    if (tw_op_effects(op) & (TW_READS | TW_WRITES))
        give_up(r, TW_BYTES);
    if (live && op->code == TW_OP_REDUCE) {
        tw_value *lanes = sum_along(b, tw_ir_cast(b, live, TW_I32), (int)op->attributes[0]);
        live = lanes->type.rank ? tw_ir_cast(b, lanes, TW_BOOL) : NULL;
    }
    for (int i = 0; i < op->result_count; i++)
        n->live[op->results[i]->id] = live;
}

/* Each step of the depth multiplies the live rows of the left by the live columns of the right. */
static void count_product(tw_rewriter *r, const tw_op *op)
{
    const counter *n = r->state;
    tw_builder *b = r->b;
    tw_value *lengths[2];
    if (!tw_dtype_is_float(op->results[0]->type.dtype))
        return;
    for (int i = 0; i < TW_COUNT_OF(lengths); i++) {
        tw_type type = op->operands[i]->type;
        int axis = type.rank - 2 + i;
        tw_value *live = n->live[op->operands[i]->id];
        tw_type steps = tw_type_with_dtype(tw_type_without_axis(b->c, type, axis), TW_F64);
        lengths[i] = live ? tw_ir_cast(b, sum_along(b, tw_ir_cast(b, live, TW_I32), axis), TW_F64)
                          : tw_ir_float(b, steps, type.shape[axis]);
    }
    add(r, TW_FLOPS, total_of(b, tw_ir_binary(b, TW_OP_MUL, lengths[0], lengths[1])), 2);
}

static void count(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_IMPURE_ASM)
        give_up(r, TW_BYTES);
    if (op->code == TW_OP_ASM || op->code == TW_OP_IMPURE_ASM)
        give_up(r, TW_FLOPS);
    else if (tw_op_has(op, TW_READS | TW_WRITES))
        count_access(r, op);
    else if (tw_op_has(op, TW_ELEMENTWISE))
        count_elementwise(r, op);
    else if (tw_op_is_view(op) || op->code == TW_OP_CONCAT)
        rearrange_padding(r, op);
    else if (op->code == TW_OP_DOT)
        count_product(r, op);
    else if (op->regions[0] && !tw_op_is_control(op))
        count_combiner(r, op);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    counter *n = r->state;
    bool was_in_combiner = n->is_in_combiner;
    if (!was_in_combiner)
        count(r, op);
    if (op->code == TW_OP_PROGRAM_ID || op->code == TW_OP_NUM_PROGRAMS) {
        int first = op->code == TW_OP_PROGRAM_ID ? TW_TWIN_PROGRAM : TW_TWIN_GRID;
        r->copies[op->results[0]->id] = twin_argument(r, first + (int)op->attributes[0]);
    } else if (tw_op_has(op, TW_UPDATES)) {
        for (int i = 0; i < op->result_count; i++)
            r->copies[op->results[i]->id] = opaque(r->b, op->results[i]->type);
    } else {
        n->is_in_combiner |= !tw_op_is_control(op);
        tw_rewrite_copy(r, op);
        n->is_in_combiner = was_in_combiner;
    }
}

static tw_function *slice(tw_compiler *c, const tw_function *kernel, const bool *counts)
{
    const tw_values *arguments = &kernel->body->arguments;
    counter n = {
        .arguments = arguments->items + arguments->count - TW_TWIN_ARGUMENTS,
        .counts = counts,
        .live = TW_NEW_ARRAY(c, tw_value *, kernel->value_count),
    };
    return tw_rewrite(c, kernel, visit, &n);
}

tw_twin tw_pass_count(tw_compiler *c, tw_function *kernel)
{
    kernel = tw_pass_simplify(c, tw_pass_spell_blocks(c, kernel));
    tw_builder b = {.c = c, .function = kernel, .region = kernel->body};
    for (int i = 0; i < TW_TWIN_ARGUMENTS; i++)
        tw_ir_parameter(&b, i == TW_TWIN_TOTALS ? tw_type_pointer(TW_F64) : tw_type_scalar(TW_I32),
                        (tw_parameter){.name = "twin", .divisibility = 1});
    tw_twin twin = {0};
    for (int quantity = 0; quantity < TW_QUANTITY_COUNT; quantity++) {
        bool only[TW_QUANTITY_COUNT] = {false};
        only[quantity] = true;
        twin.counts[quantity] = !tw_region_has_op(slice(c, kernel, only)->body, TW_OP_ASM);
    }
    twin.function = slice(c, kernel, twin.counts);
    return twin;
}
