#include "cpu/prepare.h"

#include "cpu/lower.h"
#include "pass/atomics.h"
#include "pass/lanewise.h"
#include "pass/rewrite.h"

typedef struct {
    const tw_addresses *addresses;
    const int *use_counts;
} preparer;

/* The axis to exchange with the inner one, or -1 if the access is best left as it is. */
static int better_inner_axis(const preparer *p, const tw_value *pointers)
{
    int inner = tw_type_inner_axis(pointers->type);
    tw_progress along = tw_progress_along(p->addresses, pointers, tw_lane_axis(pointers->type));
    if (tw_type_long_axes(pointers->type) != 2 || tw_progress_is_dense(along) ||
        tw_progress_is_flat(along))
        return -1;
    for (int axis = 0; axis < inner; axis++) {
        if (tw_progress_is_contiguous(tw_progress_along(p->addresses, pointers, axis)))
            return axis;
    }
    return -1;
}

/* Without atomicity to keep, lanes that may collide need only take turns. */
static void sum_lane_by_lane(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_value *guard = operands[TW_ACCESS_MASK];
    operands[TW_ACCESS_MASK] = tw_ir_integer(r->b, guard->type, 1);
    tw_lanewise open = tw_lanewise_open(r->b, guard, operands, op->operand_count);
    tw_value *at = open.lanes[TW_ACCESS_POINTER];
    tw_value *always = open.lanes[TW_ACCESS_MASK];
    tw_value *addend = open.lanes[TW_ACCESS_VALUE];
    tw_value *old =
        tw_ir_load(r->b, at, always, tw_ir_constant(r->b, addend->type, 0), TW_LOAD_PLAIN);
    tw_ir_store(r->b, at, always, tw_ir_binary(r->b, TW_OP_ADD, old, addend));
    tw_lanewise_close(r->b, &open, NULL, 0);
}

static bool has_vector_sum(const preparer *p, const tw_op *op, int better_axis)
{
    const tw_value *pointers = op->operands[TW_ACCESS_POINTER];
    if (tw_type_count(pointers->type) == 1 || tw_dtype_is_narrow(pointers->type.pointee))
        return false;
    tw_progress along = tw_progress_along(p->addresses, pointers, tw_lane_axis(pointers->type));
    return better_axis >= 0 || tw_progress_is_contiguous(along);
}

static void orient_access(tw_rewriter *r, const tw_op *op)
{
    tw_type type = op->operands[TW_ACCESS_POINTER]->type;
    int axis = better_inner_axis(r->state, op->operands[TW_ACCESS_POINTER]);
    if (op->code == TW_OP_ATOMIC && !has_vector_sum(r->state, op, axis)) {
        sum_lane_by_lane(r, op);
        return;
    }
    if (axis < 0) {
        tw_rewrite_copy(r, op);
        return;
    }
    int64_t order[TW_MAX_RANK];
    for (int i = 0; i < type.rank; i++)
        order[i] = i;
    order[axis] = tw_type_inner_axis(type);
    order[order[axis]] = axis;
    tw_value *turned[3];
    for (int i = 0; i < TW_COUNT_OF(turned); i++)
        turned[i] = tw_ir_permute(r->b, tw_rewrite_operand(r, op, i), order);
    if (op->code == TW_OP_STORE) {
        tw_ir_store(r->b, turned[0], turned[1], turned[2]);
        return;
    }
    if (op->code == TW_OP_ATOMIC) {
        tw_atomic_append(r->b, turned, TW_COUNT_OF(turned), tw_atomic_form_of(op));
        return;
    }
    tw_value *loaded =
        tw_ir_load(r->b, turned[0], turned[1], turned[2], (tw_load_kind)op->attributes[0]);
    r->copies[op->results[0]->id] = tw_ir_permute(r->b, loaded, order);
}

static tw_atomic_form strongest(int64_t kind)
{
    return (tw_atomic_form){kind, TW_ORDER_ACQUIRE_RELEASE, TW_SCOPE_SYSTEM};
}

/* Guesses the old value, and goes on with each one found until the exchange succeeds. */
static tw_value *atomic_sum_by_exchange(tw_builder *b, tw_value *const *operands)
{
    tw_value *value = operands[TW_ACCESS_VALUE];
    tw_retry retry = tw_ir_retry(b, tw_ir_constant(b, value->type, 0));
    tw_value *guess = retry.guess;
    tw_value *exchange[] = {operands[TW_ACCESS_POINTER], operands[TW_ACCESS_MASK],
                            tw_ir_binary(b, TW_OP_ADD, guess, value), guess};
    tw_value *found = tw_atomic_on_bits(b, exchange, 4, strongest(TW_ATOMIC_EXCHANGE), false);
    tw_dtype bits = tw_dtype_integer(tw_dtype_bits(value->type.dtype), false);
    tw_value *missed = tw_ir_binary(b, TW_OP_NE, tw_atomic_to_bits(b, found, bits),
                                    tw_atomic_to_bits(b, guess, bits));
    return tw_ir_retry_end(b, &retry, missed, found);
}

/* The mask among `operands` is true. */
static tw_value *scalar_atomic(tw_builder *b, const tw_op *op, tw_value *const *operands)
{
    tw_dtype dtype = op->results[0]->type.dtype;
    int64_t kind = op->code == TW_OP_ATOMIC ? op->attributes[0] : TW_ATOMIC_EXCHANGE;
    if (dtype == TW_BOOL && kind == TW_ATOMIC_ADD)
        kind = TW_ATOMIC_XOR;
    if (!tw_dtype_is_float(dtype) || kind == TW_ATOMIC_EXCHANGE)
        return tw_atomic_on_bits(b, operands, op->operand_count, strongest(kind),
                                 tw_dtype_is_signed(dtype));
    if (kind != TW_ATOMIC_ADD)
        return tw_atomic_float_extreme(b, operands, strongest(kind));
    return tw_dtype_is_narrow(dtype) ? atomic_sum_by_exchange(b, operands)
                                     : tw_atomic_append(b, operands, 3, strongest(kind));
}

static bool sums_along_rows(const preparer *p, const tw_op *op)
{
    const tw_value *pointers = op->operands[TW_ACCESS_POINTER];
    int inner = tw_lane_axis(pointers->type);
    return tw_is_blind_sum(p->use_counts, op) &&
           tw_progress_is_contiguous(tw_progress_along(p->addresses, pointers, inner));
}

static void prepare_atomic(tw_rewriter *r, const tw_op *op)
{
    if (sums_along_rows(r->state, op)) {
        tw_rewrite_copy(r, op);
        return;
    }
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_value *guard = operands[TW_ACCESS_MASK];
    operands[TW_ACCESS_MASK] = tw_ir_integer(r->b, guard->type, 1);
    tw_lanewise open = tw_lanewise_open(r->b, guard, operands, op->operand_count);
    tw_value *old = scalar_atomic(r->b, op, open.lanes);
    tw_rewrite_results(r, op, tw_lanewise_close(r->b, &open, &old, 1));
}

static void prepare_assertion(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_value *failed = tw_ir_not(r->b, operands[0]);
    operands[0] = tw_ir_integer(r->b, failed->type, 0);
    tw_lanewise open = tw_lanewise_open(r->b, failed, operands, op->operand_count);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, open.lanes);
    tw_ir_append(r->b, &spec);
    tw_lanewise_close(r->b, &open, NULL, 0);
}

static tw_value *flipped(tw_builder *b, tw_value *tile, int axis)
{
    int32_t length = tile->type.shape[axis];
    return tw_ir_slice(b, tile, axis, length - 1, -1, length);
}

static void prepare_reverse_scan(tw_rewriter *r, const tw_op *op)
{
    int axis = (int)op->attributes[0];
    tw_value **tiles = tw_rewrite_values(r, op->operands, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        tiles[i] = flipped(r->b, tiles[i], axis);
    const tw_region *old = op->regions[0];
    tw_region *combine = tw_ir_open(r->b, true);
    for (int i = 0; i < old->arguments.count; i++) {
        const tw_value *argument = old->arguments.items[i];
        r->copies[argument->id] = tw_ir_argument(r->b, combine, argument->type);
    }
    tw_ir_close(r->b, tw_rewrite_inline(r, old), op->result_count);
    const tw_op *scan = tw_ir_scan(r->b, tiles, op->operand_count, axis, false, combine);
    for (int i = 0; i < op->result_count; i++)
        r->copies[op->results[i]->id] = flipped(r->b, scan->results[i], axis);
}

static void prepare_dot(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    tw_dtype result = op->results[0]->type.dtype;
    for (int i = 0; i < 2; i++) {
        tw_dtype dtype = operands[i]->type.dtype;
        if (tw_dtype_is_float(dtype) && tw_dtype_bits(dtype) == 8)
            operands[i] = tw_ir_cast(r->b, operands[i], TW_F16);
    }
    tw_value *addend = tw_ir_cast(r->b, operands[2], result == TW_F16 ? TW_F32 : result);
    tw_value *sum =
        tw_ir_dot(r->b, operands[0], operands[1], addend, (tw_precision)op->attributes[0]);
    r->copies[op->results[0]->id] = tw_ir_cast(r->b, sum, result);
}

bool tw_load_polls(const tw_op *load)
{
    for (const tw_op *op = load->parent->owner; op; op = op->parent->owner) {
        if (op->code == TW_OP_WHILE)
            return !(tw_op_effects(op) & TW_WRITES) &&
                   (tw_region_has_op(op->regions[0], TW_OP_BARRIER) ||
                    tw_region_has_op(op->regions[1], TW_OP_BARRIER));
    }
    return false;
}

/* The barriers are dropped here, and the loop would go with them. */
static void prepare_poll(tw_rewriter *r, const tw_op *op)
{
    tw_value **access = tw_rewrite_values(r, op->operands, op->operand_count);
    r->copies[op->results[0]->id] =
        tw_ir_load(r->b, access[0], access[1], access[2], TW_LOAD_VOLATILE);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_LOAD && tw_load_polls(op))
        prepare_poll(r, op);
    else if (op->code == TW_OP_LOAD || op->code == TW_OP_STORE || tw_op_is_private_sum(op))
        orient_access(r, op);
    else if (op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS)
        prepare_atomic(r, op);
    else if (op->code == TW_OP_ASSERT)
        prepare_assertion(r, op);
    else if (op->code == TW_OP_SCAN && op->attributes[1])
        prepare_reverse_scan(r, op);
    else if (op->code == TW_OP_DOT)
        prepare_dot(r, op);
    else if (op->code != TW_OP_BARRIER) /* one thread runs the whole program, in order */
        tw_rewrite_copy(r, op);
}

tw_function *tw_cpu_prepare(tw_compiler *c, const tw_function *kernel)
{
    preparer p = {
        .addresses = tw_addresses_find(c, kernel),
        .use_counts = tw_function_use_counts(c, kernel),
    };
    return tw_rewrite(c, kernel, visit, &p);
}
