#include "pass/address.h"

#include <stdlib.h>

enum {
    MAX_FORMULA_DEPTH = 64,
    MAX_STEP = 1 << 24,
    /* A shorter constant period makes runs that cost more than a gather. */
    LEAST_PERIOD = 4
};

typedef struct {
    tw_progress *axes; /* NULL if every axis is irregular */
    int depth;
    bool affine;
    bool repeats; /* may take a value twice even where its steps are not 0 */
} facts;

struct tw_addresses {
    tw_compiler *c;
    facts *values;
};

static const tw_progress irregular = {TW_IRREGULAR, 0};
static const tw_progress invariant = {TW_INVARIANT, 0};
static const tw_progress strided = {TW_STRIDED, 0};

bool tw_view_maps_axes(const tw_op *op)
{
    return op->code == TW_OP_BROADCAST || op->code == TW_OP_PERMUTE ||
           (op->code == TW_OP_RESHAPE &&
            tw_type_same_lanes(op->operands[0]->type, op->results[0]->type));
}

int tw_view_source_axis(const tw_op *view, int axis)
{
    tw_type source = view->operands[0]->type;
    tw_type result = view->results[0]->type;
    if (result.shape[axis] == 1 || source.rank == 0)
        return -1;
    if (view->code == TW_OP_PERMUTE)
        return (int)view->attributes[axis];
    if (view->code == TW_OP_BROADCAST)
        return source.shape[axis] == 1 ? -1 : axis;
    result.rank = axis;
    int earlier = tw_type_long_axes(result);
    int found = 0;
    while (source.shape[found] == 1 || earlier-- > 0)
        found++;
    return found;
}

tw_progress tw_progress_along(const tw_addresses *addresses, const tw_value *tile, int axis)
{
    if (axis < 0 || tile->type.shape[axis] == 1)
        return invariant;
    const tw_progress *axes = addresses->values[tile->id].axes;
    return axes ? axes[axis] : irregular;
}

static bool has_known_step(tw_progress p)
{
    return p.kind == TW_INVARIANT || p.kind == TW_STEPPED;
}

static bool is_linear(tw_progress p)
{
    return has_known_step(p) || p.kind == TW_STRIDED;
}

bool tw_progress_is_flat(tw_progress progress)
{
    return has_known_step(progress) && progress.step == 0;
}

bool tw_progress_is_contiguous(tw_progress progress)
{
    return progress.kind == TW_STEPPED && progress.step == 1;
}

static tw_progress stepped(int64_t step)
{
    return llabs(step) <= MAX_STEP ? (tw_progress){TW_STEPPED, step} : strided;
}

static tw_progress summed(tw_progress x, tw_progress y, int sign)
{
    if (has_known_step(x) && has_known_step(y))
        return stepped(x.step + sign * y.step);
    return is_linear(x) && is_linear(y) ? strided : irregular;
}

static tw_progress scaled(tw_progress x, int64_t factor)
{
    if (has_known_step(x) && factor >= -MAX_STEP && factor <= MAX_STEP)
        return stepped(x.step * factor);
    return is_linear(x) ? strided : irregular;
}

static tw_progress multiplied(tw_progress x, tw_progress y, const tw_value *factor)
{
    uint64_t bits = 0;
    if (tw_value_constant(factor, &bits))
        return scaled(x, (int64_t)bits);
    bool one_is_flat = tw_progress_is_flat(x) || tw_progress_is_flat(y);
    return one_is_flat && is_linear(x) && is_linear(y) ? strided : irregular;
}

int64_t tw_bit_period(const tw_op *op)
{
    uint64_t bits = 0;
    int width = tw_dtype_bits(op->results[0]->type.dtype);
    if ((op->code != TW_OP_AND && op->code != TW_OP_SHR) ||
        !tw_value_constant(op->operands[1], &bits))
        return 0;
    int shift = op->code == TW_OP_AND ? __builtin_popcountll(bits) : (int)(bits % 64);
    bool is_exact = op->code == TW_OP_AND ? (bits & (bits + 1)) == 0 : bits < 64;
    return is_exact && shift < width - 1 ? INT64_C(1) << shift : 0;
}

static tw_progress divided(const tw_op *op, tw_progress x, tw_progress divisor)
{
    uint64_t period = 0;
    if (!tw_progress_is_contiguous(x) || !tw_progress_is_flat(divisor) ||
        (tw_value_constant(op->operands[1], &period) && period < LEAST_PERIOD))
        return irregular;
    return stepped(op->code == TW_OP_REM);
}

static bool is_bounding(tw_progress p)
{
    return p.kind == TW_BOUND || p.kind == TW_BOUNDS || tw_progress_is_flat(p);
}

static bool is_index(tw_dtype dtype)
{
    return dtype != TW_BOOL && !tw_dtype_is_float(dtype);
}

/* Whether a cast or bitcast keeps counting in the same unit. */
static bool keeps_steps(const tw_op *op)
{
    tw_type from = op->operands[0]->type;
    tw_type to = op->results[0]->type;
    if (from.dtype == TW_POINTER || to.dtype == TW_POINTER)
        return from.dtype == to.dtype && tw_dtype_size(from.pointee) == tw_dtype_size(to.pointee);
    return is_index(from.dtype) && is_index(to.dtype);
}

static tw_progress arithmetic_progress(const tw_op *op, const tw_progress *in)
{
    uint64_t shift = 0;
    switch (op->code) {
    case TW_OP_ADD:
    case TW_OP_OFFSET:
        return summed(in[0], in[1], 1);
    case TW_OP_SUB:
        return summed(in[0], in[1], -1);
    case TW_OP_NEG:
        return scaled(in[0], -1);
    case TW_OP_MUL:
        return multiplied(in[0], in[1], op->operands[1]);
    case TW_OP_SHL:
        if (!tw_value_constant(op->operands[1], &shift) ||
            shift >= (uint64_t)tw_dtype_bits(op->results[0]->type.dtype) - 1)
            return irregular;
        return scaled(in[0], INT64_C(1) << shift);
    case TW_OP_DIV:
    case TW_OP_REM:
        return divided(op, in[0], in[1]);
    case TW_OP_AND:
    case TW_OP_SHR:
        if (!tw_progress_is_contiguous(in[0]) || tw_bit_period(op) < LEAST_PERIOD)
            return irregular;
        return stepped(op->code == TW_OP_AND);
    case TW_OP_CAST:
    case TW_OP_BITCAST:
        return keeps_steps(op) ? in[0] : irregular;
    case TW_OP_SELECT:
        if (!tw_progress_is_flat(in[0]))
            return irregular;
        if (has_known_step(in[1]) && has_known_step(in[2]) && in[1].step == in[2].step)
            return stepped(in[1].step);
        return is_linear(in[1]) && is_linear(in[2]) ? strided : irregular;
    default:
        return irregular;
    }
}

static tw_progress elementwise_progress(const tw_addresses *a, const tw_op *op, int axis)
{
    tw_progress in[3] = {invariant, invariant, invariant};
    bool all_invariant = true;
    bool all_flat = true;
    if (op->operand_count > TW_COUNT_OF(in))
        return irregular;
    for (int i = 0; i < op->operand_count; i++) {
        in[i] = tw_progress_along(a, op->operands[i], axis);
        all_invariant &= in[i].kind == TW_INVARIANT;
        all_flat &= tw_progress_is_flat(in[i]);
    }
    tw_dtype dtype = op->results[0]->type.dtype;
    if (all_invariant)
        return invariant;
    if (tw_dtype_is_float(dtype))
        return irregular;
    if (all_flat)
        return stepped(0);
    if (dtype != TW_BOOL)
        return arithmetic_progress(op, in);
    if ((op->code == TW_OP_LT || op->code == TW_OP_LE) && has_known_step(in[0]) &&
        has_known_step(in[1]))
        return (tw_progress){TW_BOUND, 0};
    if (op->code == TW_OP_AND && is_bounding(in[0]) && is_bounding(in[1]))
        return (tw_progress){TW_BOUNDS, 0};
    return irregular;
}

bool tw_address_is_affine(const tw_addresses *addresses, const tw_value *tile)
{
    return tw_type_count(tile->type) == 1 || addresses->values[tile->id].affine;
}

static bool is_affine(const tw_addresses *a, const tw_op *op)
{
    for (int i = 0; i < op->operand_count; i++) {
        if (!tw_address_is_affine(a, op->operands[i]))
            return false;
    }
    switch (op->code) {
    case TW_OP_MUL:
    case TW_OP_SHL:
    case TW_OP_DIV:
    case TW_OP_REM:
        return tw_value_uniform(op->operands[1]) != NULL;
    case TW_OP_CAST:
    case TW_OP_BITCAST:
        return keeps_steps(op);
    default:
        return !tw_op_has(op, TW_ELEMENTWISE) || op->code == TW_OP_ADD || op->code == TW_OP_SUB ||
               op->code == TW_OP_NEG || op->code == TW_OP_OFFSET;
    }
}

static void analyse_tile(tw_addresses *a, const tw_op *op)
{
    const tw_value *tile = op->results[0];
    facts found = {
        .repeats = op->code == TW_OP_REM || op->code == TW_OP_DIV || op->code == TW_OP_SELECT ||
                   op->code == TW_OP_AND || op->code == TW_OP_SHR ||
                   tw_dtype_bits(tile->type.dtype) < 32,
    };
    for (int i = 0; i < op->operand_count; i++) {
        const facts *operand = &a->values[op->operands[i]->id];
        found.depth = operand->depth >= found.depth ? operand->depth + 1 : found.depth;
        found.repeats |= operand->repeats;
    }
    if (found.depth > MAX_FORMULA_DEPTH)
        return;
    found.axes = TW_NEW_ARRAY(a->c, tw_progress, tile->type.rank);
    found.affine = is_index(tile->type.dtype) && is_affine(a, op);
    bool regular = false;
    for (int axis = 0; axis < tile->type.rank; axis++) {
        tw_progress *progress = &found.axes[axis];
        if (op->code == TW_OP_IOTA)
            *progress = stepped(1);
        else if (tw_view_maps_axes(op))
            *progress = tw_progress_along(a, op->operands[0], tw_view_source_axis(op, axis));
        else
            *progress = elementwise_progress(a, op, axis);
        regular |= tile->type.shape[axis] > 1 && progress->kind != TW_IRREGULAR;
        found.affine &= is_linear(*progress);
    }
    if (regular)
        a->values[tile->id] = found;
}

static void analyse_region(tw_addresses *a, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            analyse_region(a, op->regions[i]);
        bool formula =
            op->code == TW_OP_IOTA || tw_view_maps_axes(op) || tw_op_has(op, TW_ELEMENTWISE);
        if (formula && op->results[0]->type.rank > 0)
            analyse_tile(a, op);
    }
}

tw_addresses *tw_addresses_find(tw_compiler *c, const tw_function *kernel)
{
    tw_addresses *a = TW_NEW(c, tw_addresses);
    a->c = c;
    a->values = TW_NEW_ARRAY(c, facts, kernel->value_count);
    analyse_region(a, kernel->body);
    return a;
}

bool tw_address_is_formula(const tw_addresses *addresses, const tw_value *tile)
{
    return addresses->values[tile->id].axes != NULL;
}

bool tw_address_may_repeat(const tw_addresses *addresses, const tw_value *tile)
{
    return addresses->values[tile->id].repeats;
}

/* Each axis must step past all that the inner ones span. A total span below 2^31 keeps that true
   even where a 32-bit term wraps. */
bool tw_address_is_distinct(const tw_addresses *addresses, const tw_value *pointers)
{
    const facts *found = &addresses->values[pointers->id];
    if (!found->axes || found->repeats)
        return false;
    int64_t span = 0;
    for (int axis = pointers->type.rank - 1; axis >= 0; axis--) {
        if (pointers->type.shape[axis] == 1)
            continue;
        if (found->axes[axis].kind != TW_STEPPED || llabs(found->axes[axis].step) <= span)
            return false;
        span += llabs(found->axes[axis].step) * (pointers->type.shape[axis] - 1);
    }
    return span <= INT32_MAX;
}
