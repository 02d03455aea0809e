/* Queries on types, ops, values and regions. */
#include "ir/ir.h"

#include <string.h>

#define TW_OP_ROW(id, text, operands, attributes, regions, traits) \
    {text, operands, attributes, regions, traits},
const tw_op_info tw_op_table[] = {TW_OPS(TW_OP_ROW)};
const int tw_op_table_size = TW_COUNT_OF(tw_op_table);

tw_type tw_type_scalar(tw_dtype dtype)
{
    return (tw_type){.dtype = dtype};
}

tw_type tw_type_pointer(tw_dtype pointee)
{
    return (tw_type){.dtype = TW_POINTER, .pointee = pointee};
}

tw_type tw_type_tile(tw_compiler *c, tw_type element, int rank, const int32_t *shape)
{
    element.rank = rank;
    element.shape = rank ? TW_COPY_ARRAY(c, int32_t, shape, rank) : NULL;
    return element;
}

tw_type tw_type_shaped_like(tw_type element, tw_type shaped)
{
    element.rank = shaped.rank;
    element.shape = shaped.shape;
    return element;
}

tw_type tw_type_with_dtype(tw_type shaped, tw_dtype dtype)
{
    return tw_type_shaped_like(tw_type_scalar(dtype), shaped);
}

tw_type tw_type_element(tw_type type)
{
    return (tw_type){.dtype = type.dtype, .pointee = type.pointee};
}

tw_type tw_type_with_length(tw_compiler *c, tw_type type, int axis, int32_t length)
{
    int32_t *shape = TW_COPY_ARRAY(c, int32_t, type.shape, type.rank);
    shape[axis] = length;
    type.shape = shape;
    return type;
}

tw_type tw_type_without_axis(tw_compiler *c, tw_type type, int axis)
{
    int32_t shape[TW_MAX_RANK];
    for (int i = 0; i + 1 < type.rank; i++)
        shape[i] = type.shape[i < axis ? i : i + 1];
    return tw_type_tile(c, type, type.rank - 1, shape);
}

int64_t tw_type_count(tw_type type)
{
    int64_t count = 1;
    for (int i = 0; i < type.rank; i++)
        count *= type.shape[i];
    return count;
}

int tw_type_inner_axis(tw_type type)
{
    int axis = type.rank - 1;
    while (axis >= 0 && type.shape[axis] == 1)
        axis--;
    return axis;
}

int tw_type_long_axes(tw_type type)
{
    int count = 0;
    for (int i = 0; i < type.rank; i++)
        count += type.shape[i] > 1;
    return count;
}

bool tw_type_same_lanes(tw_type a, tw_type b)
{
    for (;;) {
        a.rank = tw_type_inner_axis(a);
        b.rank = tw_type_inner_axis(b);
        if (a.rank < 0 || b.rank < 0)
            return a.rank == b.rank;
        if (a.shape[a.rank] != b.shape[b.rank])
            return false;
    }
}

bool tw_type_same_shape(tw_type a, tw_type b)
{
    return a.rank == b.rank &&
           (a.rank == 0 || memcmp(a.shape, b.shape, (size_t)a.rank * sizeof(int32_t)) == 0);
}

bool tw_type_equal(tw_type a, tw_type b)
{
    return a.dtype == b.dtype && a.pointee == b.pointee && tw_type_same_shape(a, b);
}

bool tw_op_is_view(const tw_op *op)
{
    return op->code == TW_OP_BROADCAST || op->code == TW_OP_RESHAPE || op->code == TW_OP_PERMUTE ||
           op->code == TW_OP_SLICE;
}

bool tw_op_is_block(const tw_op *op)
{
    return op->code == TW_OP_BLOCK_LOAD || op->code == TW_OP_BLOCK_STORE ||
           op->code == TW_OP_BLOCK_ATOMIC;
}

tw_value *tw_op_pointer(const tw_op *op)
{
    return op->operands[tw_op_is_block(op) ? TW_BLOCK_BASE : TW_ACCESS_POINTER];
}

bool tw_op_is_volatile(const tw_op *op)
{
    return op->code == TW_OP_LOAD && op->attributes[0] == TW_LOAD_VOLATILE;
}

bool tw_op_is_private_sum(const tw_op *op)
{
    return op->code == TW_OP_ATOMIC && op->attributes[2] == TW_SCOPE_NONE;
}

bool tw_op_is_control(const tw_op *op)
{
    return op->code == TW_OP_IF || op->code == TW_OP_FOR || op->code == TW_OP_WHILE;
}

bool tw_opcode_compares(tw_opcode code)
{
    return code == TW_OP_EQ || code == TW_OP_NE || code == TW_OP_LT || code == TW_OP_LE;
}

bool tw_op_has(const tw_op *op, unsigned traits)
{
    return (tw_op_table[op->code].traits & traits) != 0;
}

int tw_op_region_count(const tw_op *op)
{
    return tw_op_table[op->code].region_count;
}

unsigned tw_op_effects(const tw_op *op)
{
    unsigned effects = tw_op_table[op->code].traits & TW_UPDATES;
    if (tw_op_is_volatile(op))
        effects |= TW_ORDERS;
    if (tw_op_is_private_sum(op))
        effects &= ~(unsigned)TW_ORDERS;
    for (int i = 0; i < tw_op_region_count(op); i++) {
        TW_EACH_OP (inner, op->regions[i])
            effects |= tw_op_effects(inner);
    }
    return effects;
}

static void capture_outer(tw_compiler *c, tw_value *const *values, int count, int depth,
                          tw_values *captures)
{
    for (int i = 0; i < count; i++) {
        if (values[i]->region->depth <= depth)
            TW_PUSH(c, captures, values[i]);
    }
}

static void capture_in_regions(tw_compiler *c, const tw_op *op, int depth, tw_values *captures)
{
    for (int i = 0; i < tw_op_region_count(op); i++) {
        const tw_region *region = op->regions[i];
        TW_EACH_OP (inner, region) {
            capture_outer(c, inner->operands, inner->operand_count, depth, captures);
            capture_in_regions(c, inner, depth, captures);
        }
        capture_outer(c, region->yields.items, region->yields.count, depth, captures);
    }
}

void tw_op_captures(tw_compiler *c, const tw_op *op, tw_values *captures)
{
    capture_in_regions(c, op, op->parent->depth, captures);
}

const tw_op *tw_op_simple_combiner(const tw_op *op)
{
    const tw_region *region = op->regions[0];
    const tw_op *only = region->first;
    if (op->result_count != 1 || !only || only != region->last || only->operand_count != 2 ||
        region->yields.items[0]->op != only || only->operands[0] == only->operands[1])
        return NULL;
    bool on_arguments = only->operands[0]->region == region && only->operands[1]->region == region;
    return on_arguments ? only : NULL;
}

void tw_op_remove(tw_op *op)
{
    *(op->previous ? &op->previous->next : &op->parent->first) = op->next;
    *(op->next ? &op->next->previous : &op->parent->last) = op->previous;
}

tw_op *tw_value_defined_by(const tw_value *value, tw_opcode code)
{
    return value->op && value->op->code == code ? value->op : NULL;
}

tw_value *tw_value_uniform(tw_value *value)
{
    const tw_op *broadcast = tw_value_defined_by(value, TW_OP_BROADCAST);
    if (broadcast)
        value = broadcast->operands[0];
    return value->type.rank == 0 ? value : NULL;
}

bool tw_value_constant(const tw_value *value, uint64_t *bits)
{
    const tw_op *broadcast = tw_value_defined_by(value, TW_OP_BROADCAST);
    const tw_op *constant =
        tw_value_defined_by(broadcast ? broadcast->operands[0] : value, TW_OP_CONSTANT);
    if (constant)
        *bits = (uint64_t)constant->attributes[0];
    return constant != NULL;
}

bool tw_value_equals(const tw_value *value, int64_t integer)
{
    uint64_t bits = 0;
    return tw_dtype_is_integer(value->type.dtype) && tw_value_constant(value, &bits) &&
           bits == (uint64_t)integer;
}

static void count_uses(const tw_region *region, int *counts)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < op->operand_count; i++)
            counts[op->operands[i]->id]++;
        for (int i = 0; i < tw_op_region_count(op); i++)
            count_uses(op->regions[i], counts);
    }
    for (int i = 0; i < region->yields.count; i++)
        counts[region->yields.items[i]->id]++;
}

int *tw_function_use_counts(tw_compiler *c, const tw_function *function)
{
    int *counts = TW_NEW_ARRAY(c, int, function->value_count);
    count_uses(function->body, counts);
    return counts;
}

bool tw_region_contains(const tw_region *outer, const tw_region *inner)
{
    while (inner && inner->depth > outer->depth)
        inner = inner->outer;
    return inner == outer;
}

bool tw_region_has_op(const tw_region *region, tw_opcode code)
{
    TW_EACH_OP (op, region) {
        if (op->code == code)
            return true;
        for (int i = 0; i < tw_op_region_count(op); i++) {
            if (tw_region_has_op(op->regions[i], code))
                return true;
        }
    }
    return false;
}

static bool makes_pointer(const tw_op *op)
{
    if (!op->result_count || op->results[0]->type.dtype != TW_POINTER)
        return false;
    if (op->code == TW_OP_BITCAST)
        return op->operands[0]->type.dtype != TW_POINTER;
    return op->code == TW_OP_LOAD;
}

static bool is_encoded(const tw_op *op)
{
    return op->code == TW_OP_DOT && op->operand_count == TW_DOT_MOST_OPERANDS;
}

bool tw_region_has_encodings(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (is_encoded(op))
            return true;
        for (int i = 0; i < tw_op_region_count(op); i++) {
            if (tw_region_has_encodings(op->regions[i]))
                return true;
        }
    }
    return false;
}

void tw_region_drop_encodings(tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (is_encoded(op))
            op->operand_count = TW_DOT_SCALES;
        for (int i = 0; i < tw_op_region_count(op); i++)
            tw_region_drop_encodings(op->regions[i]);
    }
}

bool tw_region_makes_pointers(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (makes_pointer(op))
            return true;
        for (int i = 0; i < tw_op_region_count(op); i++) {
            if (tw_region_makes_pointers(op->regions[i]))
                return true;
        }
    }
    return false;
}
