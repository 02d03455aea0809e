#include "ir/contract.h"

#include "device/fault.h"

#include <string.h>

#define REQUIRE(condition, fault) \
    if (!(condition))             \
    return fault

enum {
    GRID_RANK = 3
};

static tw_type operand(const tw_op *op, int position)
{
    return op->operands[position]->type;
}

static tw_type result(const tw_op *op)
{
    return op->results[0]->type;
}

static tw_values operands_from(const tw_op *op, int first)
{
    return (tw_values){.items = op->operands + first, .count = op->operand_count - first};
}

static tw_values results_of(const tw_op *op)
{
    return (tw_values){.items = op->results, .count = op->result_count};
}

static bool is_number(tw_dtype dtype)
{
    return dtype != TW_POINTER;
}

static bool is_scalar(tw_type type, tw_dtype dtype)
{
    return type.rank == 0 && type.dtype == dtype;
}

static bool same_element(tw_type a, tw_type b)
{
    return a.dtype == b.dtype && a.pointee == b.pointee;
}

static bool same_types(tw_values a, tw_values b)
{
    for (int i = 0; i < a.count && a.count == b.count; i++) {
        if (!tw_type_equal(a.items[i]->type, b.items[i]->type))
            return false;
    }
    return a.count == b.count;
}

static bool same_elements(tw_value *const *a, tw_value *const *b, int count)
{
    for (int i = 0; i < count; i++) {
        if (!same_element(a[i]->type, b[i]->type))
            return false;
    }
    return true;
}

static bool all_have_type(tw_values values, tw_type type)
{
    for (int i = 0; i < values.count; i++) {
        if (!tw_type_equal(values.items[i]->type, type))
            return false;
    }
    return true;
}

static bool all_have_shape(tw_values values, tw_type shaped)
{
    for (int i = 0; i < values.count; i++) {
        if (!tw_type_same_shape(values.items[i]->type, shaped))
            return false;
    }
    return true;
}

static bool is_axis(int64_t axis, tw_type type)
{
    return axis >= 0 && axis < type.rank;
}

static bool same_but_for_axis(tw_type a, tw_type b, int64_t axis)
{
    for (int i = 0; i < a.rank && a.rank == b.rank; i++) {
        if (i != axis && a.shape[i] != b.shape[i])
            return false;
    }
    return a.rank == b.rank;
}

/* Sources */

static const char *check_constant(const tw_op *op)
{
    uint64_t bits = (uint64_t)op->attributes[0];
    REQUIRE(result(op).rank == 0, "a constant must be a scalar");
    REQUIRE(tw_integer_wrap(result(op).dtype, bits) == bits, "the bits do not fit the dtype");
    return NULL;
}

static const char *check_grid(const tw_op *op)
{
    REQUIRE(op->attributes[0] >= 0 && op->attributes[0] < GRID_RANK, "the axis is out of range");
    REQUIRE(is_scalar(result(op), TW_I32), "the result must be an i32 scalar");
    return NULL;
}

static const char *check_iota(const tw_op *op)
{
    REQUIRE(result(op).dtype == TW_I32 && result(op).rank == 1, "the result must be i32 of rank 1");
    return NULL;
}

/* Shapes */

static const char *check_broadcast(const tw_op *op)
{
    tw_type from = operand(op, 0);
    tw_type to = result(op);
    REQUIRE(same_element(from, to), "the element type changes");
    REQUIRE(from.rank == 0 || from.rank == to.rank, "the rank of a tile changes");
    for (int i = 0; i < from.rank; i++)
        REQUIRE(from.shape[i] == to.shape[i] || from.shape[i] == 1, "only a length of 1 may grow");
    return NULL;
}

static const char *check_reshape(const tw_op *op)
{
    REQUIRE(same_element(operand(op, 0), result(op)), "the element type changes");
    REQUIRE(tw_type_count(operand(op, 0)) == tw_type_count(result(op)), "the size changes");
    return NULL;
}

static const char *check_permute(const tw_op *op)
{
    tw_type from = operand(op, 0);
    tw_type to = result(op);
    bool used[TW_MAX_RANK] = {0};
    REQUIRE(same_element(from, to), "the element type changes");
    REQUIRE(to.rank == from.rank && op->attribute_count == from.rank, "the ranks differ");
    for (int i = 0; i < from.rank; i++) {
        int64_t axis = op->attributes[i];
        REQUIRE(is_axis(axis, from) && !used[axis], "the order is not a permutation");
        REQUIRE(to.shape[i] == from.shape[axis], "the result has the wrong shape");
        used[axis] = true;
    }
    return NULL;
}

static const char *check_slice(const tw_op *op)
{
    tw_type from = operand(op, 0);
    tw_type to = result(op);
    int64_t axis = op->attributes[0];
    int64_t start = op->attributes[1];
    int64_t step = op->attributes[2];
    REQUIRE(same_element(from, to), "the element type changes");
    REQUIRE(is_axis(axis, from), "the axis is out of range");
    REQUIRE(same_but_for_axis(from, to, axis), "the result has the wrong shape");
    REQUIRE(step != 0 && step >= INT32_MIN && step <= INT32_MAX, "the step is zero or too large");
    REQUIRE(start >= 0 && start < from.shape[axis], "the slice starts out of range");
    int64_t last = start + step * (to.shape[axis] - 1);
    REQUIRE(last >= 0 && last < from.shape[axis], "the slice ends out of range");
    return NULL;
}

static const char *check_concat(const tw_op *op)
{
    tw_type first = operand(op, 0);
    tw_type second = operand(op, 1);
    tw_type to = result(op);
    int64_t axis = op->attributes[0];
    REQUIRE(same_element(first, to) && same_element(second, to), "the element type changes");
    REQUIRE(is_axis(axis, to), "the axis is out of range");
    REQUIRE(same_but_for_axis(first, to, axis) && same_but_for_axis(second, to, axis),
            "the shapes differ off the axis");
    REQUIRE(first.shape[axis] + second.shape[axis] == to.shape[axis], "the lengths do not add up");
    return NULL;
}

static const char *check_gather(const tw_op *op)
{
    tw_type source = operand(op, 0);
    tw_type index = operand(op, 1);
    REQUIRE(same_element(source, result(op)), "the element type changes");
    REQUIRE(is_axis(op->attributes[0], source), "the axis is out of range");
    REQUIRE(tw_dtype_is_integer(index.dtype), "the index must be an integer");
    REQUIRE(tw_type_same_shape(index, result(op)), "the index must have the result's shape");
    REQUIRE(same_but_for_axis(source, index, op->attributes[0]), "the shapes differ off the axis");
    return NULL;
}

/* Element-wise ops. Their shapes are checked together, in tw_contract_fault. */

static const char *check_arithmetic(const tw_op *op, bool (*accepts)(tw_dtype))
{
    REQUIRE(all_have_type(operands_from(op, 0), result(op)),
            "the operands must have the result's type");
    REQUIRE(accepts(result(op).dtype), "the op does not take this dtype");
    return NULL;
}

static const char *check_comparison(const tw_op *op)
{
    REQUIRE(same_element(operand(op, 0), operand(op, 1)), "the operands' types differ");
    REQUIRE(is_number(operand(op, 0).dtype), "the op does not take this dtype");
    REQUIRE(result(op).dtype == TW_BOOL, "the result must be bool");
    return NULL;
}

static const char *check_select(const tw_op *op)
{
    REQUIRE(operand(op, 0).dtype == TW_BOOL, "the condition must be bool");
    REQUIRE(all_have_type(operands_from(op, 1), result(op)),
            "both choices must have the result's type");
    return NULL;
}

static const char *check_cast(const tw_op *op)
{
    tw_dtype from = operand(op, 0).dtype;
    tw_dtype to = result(op).dtype;
    bool narrows =
        tw_dtype_is_float(from) && tw_dtype_is_float(to) && tw_dtype_bits(to) < tw_dtype_bits(from);
    REQUIRE(is_number(from) && is_number(to), "a pointer cannot be cast");
    REQUIRE(op->attributes[0] == TW_ROUND_NEAREST || narrows,
            "only a cast to a narrower float may round to zero");
    return NULL;
}

static const char *check_bitcast(const tw_op *op)
{
    REQUIRE(tw_dtype_bits(operand(op, 0).dtype) == tw_dtype_bits(result(op).dtype),
            "the width changes");
    return NULL;
}

static const char *check_offset(const tw_op *op)
{
    REQUIRE(result(op).dtype == TW_POINTER && same_element(operand(op, 0), result(op)),
            "the first operand and the result must be one kind of pointer");
    REQUIRE(tw_dtype_is_integer(operand(op, 1).dtype), "the count must be an integer");
    return NULL;
}

/* Effects */

static const char *check_access(const tw_op *op)
{
    tw_type pointer = operand(op, TW_ACCESS_POINTER);
    tw_type value = operand(op, TW_ACCESS_VALUE);
    REQUIRE(pointer.dtype == TW_POINTER, "the first operand must be a pointer");
    REQUIRE(operand(op, TW_ACCESS_MASK).dtype == TW_BOOL, "the mask must be bool");
    if (tw_op_has(op, TW_LOWERED)) {
        REQUIRE(pointer.rank == 0 && value.rank <= 1, "it needs a scalar pointer and a vector");
    } else {
        REQUIRE(tw_type_same_shape(pointer, value), "the pointer must have the value's shape");
    }
    REQUIRE(all_have_shape(operands_from(op, TW_ACCESS_MASK), value),
            "the mask must have the value's shape");
    REQUIRE(value.dtype == pointer.pointee, "the value must have the pointee's dtype");
    REQUIRE(all_have_type(operands_from(op, TW_ACCESS_VALUE), value) &&
                all_have_type(results_of(op), value),
            "the values and the result must have one type");
    return NULL;
}

static bool atomic_takes(int64_t kind, tw_dtype dtype)
{
    bool is_bitwise = kind == TW_ATOMIC_AND || kind == TW_ATOMIC_OR || kind == TW_ATOMIC_XOR;
    return is_bitwise ? tw_dtype_is_integer(dtype) : is_number(dtype);
}

static const char *check_atomic(const tw_op *op)
{
    REQUIRE(atomic_takes(op->attributes[0], result(op).dtype), "the op does not take this dtype");
    return check_access(op);
}

static const char *check_block(const tw_op *op)
{
    REQUIRE(op->operand_count > TW_BLOCK_AXES, "it needs a value, a base and an axis");
    bool loads = op->code == TW_OP_BLOCK_LOAD;
    tw_type value = operand(op, TW_BLOCK_VALUE);
    tw_type block = loads ? result(op) : value;
    REQUIRE(op->operand_count == TW_BLOCK_AXES + block.rank * TW_AXIS_OPERANDS,
            "each axis needs a length, a stride and an offset");
    REQUIRE(is_number(block.dtype) &&
                tw_type_equal(operand(op, TW_BLOCK_BASE), tw_type_pointer(block.dtype)),
            "the base must be one pointer to the block's dtype");
    REQUIRE(!loads || is_scalar(value, block.dtype), "the padding must be one element");
    for (int i = TW_BLOCK_AXES; i < op->operand_count; i++) {
        tw_type type = operand(op, i);
        bool lists_rows = i == TW_BLOCK_AXES + TW_AXIS_OFFSET && block.rank == 2 &&
                          type.rank == 1 && type.shape[0] == block.shape[0];
        REQUIRE(type.dtype == TW_I64 && (type.rank == 0 || lists_rows),
                "an axis takes i64 scalars, or a list of rows");
    }
    REQUIRE(tw_value_equals(op->operands[op->operand_count - TW_AXIS_OPERANDS + TW_AXIS_STRIDE], 1),
            "the last stride must be the constant 1");
    REQUIRE(op->code != TW_OP_BLOCK_ATOMIC || atomic_takes(op->attributes[0], block.dtype),
            "the op does not take this dtype");
    return NULL;
}

static const char *check_assert(const tw_op *op)
{
    REQUIRE(op->operand_count > 0 && operand(op, 0).dtype == TW_BOOL, "the condition must be bool");
    REQUIRE(op->operand_count <= 1 + TW_DETAIL_COUNT, "it has too many details");
    REQUIRE(all_have_type(operands_from(op, 1), tw_type_with_dtype(operand(op, 0), TW_I64)),
            "the details must be i64, in the condition's shape");
    return NULL;
}

static const char *check_watch(const tw_op *op)
{
    REQUIRE(op->operand_count == 2 || op->operand_count == 3, "it needs two or three operands");
    REQUIRE(operand(op, 0).dtype == TW_POINTER && operand(op, 1).dtype == TW_BOOL &&
                all_have_shape(operands_from(op, 1), operand(op, 0)),
            "it needs pointers and a mask, and all in one shape");
    return NULL;
}

static const char *check_asm(const tw_op *op)
{
    REQUIRE(op->result_count > 0 && strchr(op->text, '\n'), "it needs a result and constraints");
    REQUIRE(all_have_shape(operands_from(op, 0), result(op)) &&
                all_have_shape(results_of(op), result(op)),
            "the operands and results must have one shape");
    REQUIRE(op->attributes[0] > 0 && op->attributes[0] <= TW_MAX_ASM_PACK,
            "the pack is out of range");
    return NULL;
}

/* Whole tiles */

static const char *check_combiner(const tw_op *op)
{
    const tw_region *region = op->regions[0];
    int count = op->operand_count;
    REQUIRE(count > 0 && op->result_count == count, "it needs tiles, and a result for each");
    REQUIRE(all_have_shape(operands_from(op, 0), operand(op, 0)), "the operands' shapes differ");
    REQUIRE(is_axis(op->attributes[0], operand(op, 0)), "the axis is out of range");
    REQUIRE(region->arguments.count == 2 * count &&
                same_elements(region->arguments.items, op->operands, count) &&
                same_elements(region->arguments.items + count, op->operands, count),
            "the region must take an element of each tile, twice over");
    REQUIRE(region->yields.count == count &&
                same_elements(region->yields.items, op->operands, count),
            "the region must yield an element of each tile");
    REQUIRE(same_elements(op->results, op->operands, count), "an element type changes");
    tw_type shaped = operand(op, 0);
    int32_t rest[TW_MAX_RANK] = {0};
    if (op->code == TW_OP_REDUCE) {
        for (int i = 0; i + 1 < shaped.rank; i++)
            rest[i] = shaped.shape[i + (i >= op->attributes[0])];
        shaped = (tw_type){.rank = shaped.rank - 1, .shape = rest};
    }
    REQUIRE(all_have_shape(results_of(op), shaped), "a result has the wrong shape");
    return NULL;
}

static const char *check_map(const tw_op *op)
{
    const tw_region *region = op->regions[0];
    REQUIRE(op->operand_count > 0, "it needs an operand");
    REQUIRE(all_have_shape(operands_from(op, 0), operand(op, 0)) &&
                all_have_shape(results_of(op), operand(op, 0)),
            "the operands and results must have one shape");
    REQUIRE(region->arguments.count == op->operand_count &&
                same_elements(region->arguments.items, op->operands, op->operand_count),
            "the region must take an element of each tile");
    REQUIRE(region->yields.count == op->result_count &&
                same_elements(region->yields.items, op->results, op->result_count),
            "the region must yield an element of each result");
    return NULL;
}

static bool accumulates_in(tw_dtype input, tw_dtype sum)
{
    if (tw_dtype_is_integer(input))
        return sum == TW_I32;
    if (input == TW_F64)
        return sum == TW_F64;
    return tw_dtype_is_float(input) && (sum == TW_F32 || sum == TW_F16);
}

static const char *check_scaled_factors(const tw_op *op, int first_codes)
{
    tw_type sum = result(op);
    int64_t terms[2];
    for (int side = 0; side < 2; side++) {
        tw_type codes = operand(op, first_codes + side);
        tw_type scales = operand(op, TW_DOT_SCALES + side);
        int axis = sum.rank - 1 - side;
        REQUIRE(codes.dtype == TW_U8 || codes.dtype == TW_F8E4NV || codes.dtype == TW_F8E5,
                "codes must be u8, e4m3 or e5m2");
        REQUIRE(scales.dtype == TW_U8 || scales.dtype == TW_F8E4NV, "scales must be u8 or e4m3");
        REQUIRE(same_but_for_axis(codes, sum, axis) && same_but_for_axis(scales, sum, axis),
                "codes and scales must have their factor's rows or columns");
        terms[side] = (int64_t)codes.shape[axis] * (codes.dtype == TW_U8 ? 2 : 1);
        REQUIRE(terms[side] % scales.shape[axis] == 0, "the scales must share the terms equally");
    }
    REQUIRE(terms[0] == terms[1] && sum.dtype == TW_F32, "the codes do not make this product");
    return NULL;
}

static const char *check_dot(const tw_op *op)
{
    int count = op->operand_count;
    REQUIRE(count == TW_DOT_SCALES || count == TW_DOT_CODES || count == TW_DOT_MOST_OPERANDS,
            "it takes 3, 5 or 7 operands");
    tw_type left = operand(op, 0);
    tw_type right = operand(op, 1);
    tw_type sum = result(op);
    int rows = sum.rank - 2;
    int columns = sum.rank - 1;
    REQUIRE(tw_type_equal(operand(op, 2), sum), "the addend must have the result's type");
    REQUIRE(sum.rank == 2 || sum.rank == 3, "the rank must be 2 or 3");
    if (count == TW_DOT_CODES)
        return check_scaled_factors(op, 0);
    REQUIRE(same_but_for_axis(left, sum, columns) && same_but_for_axis(right, sum, rows) &&
                left.shape[columns] == right.shape[rows],
            "the shapes do not make a matrix product");
    REQUIRE(accumulates_in(left.dtype, sum.dtype) && accumulates_in(right.dtype, sum.dtype),
            "the result's dtype does not suit the operands");
    return count == TW_DOT_SCALES ? NULL : check_scaled_factors(op, TW_DOT_CODES);
}

static const char *check_histogram(const tw_op *op)
{
    tw_type values = operand(op, 0);
    REQUIRE(values.rank == 1 && tw_dtype_is_integer(values.dtype), "it needs integers of rank 1");
    REQUIRE(tw_type_equal(operand(op, 1), tw_type_with_dtype(values, TW_BOOL)),
            "the mask must be bool, in the values' shape");
    return check_iota(op);
}

/* Control flow */

static const char *check_if(const tw_op *op)
{
    REQUIRE(is_scalar(operand(op, 0), TW_BOOL), "the condition must be a bool scalar");
    for (int i = 0; i < tw_op_region_count(op); i++) {
        REQUIRE(op->regions[i]->arguments.count == 0, "an arm takes no arguments");
        REQUIRE(!op->regions[i]->repeats, "an arm is marked as a loop");
        REQUIRE(same_types(op->regions[i]->yields, results_of(op)),
                "both arms must yield the results' types");
    }
    return NULL;
}

static const char *check_carried(const tw_op *op, tw_values initial, tw_values arguments,
                                 tw_values next)
{
    REQUIRE(same_types(initial, results_of(op)), "the initial values must have the results' types");
    REQUIRE(same_types(arguments, results_of(op)), "the body must take the carried values");
    REQUIRE(same_types(next, results_of(op)), "the body must yield the carried values");
    return NULL;
}

static const char *check_for(const tw_op *op)
{
    const tw_region *body = op->regions[0];
    REQUIRE(op->operand_count >= TW_FOR_CARRIED && body->arguments.count > 0,
            "it needs a start, a stop, a step and a counter");
    tw_type counter = body->arguments.items[0]->type;
    tw_values bounds = {.items = op->operands, .count = TW_FOR_CARRIED};
    tw_values carried = {.items = body->arguments.items + 1, .count = body->arguments.count - 1};
    REQUIRE(counter.rank == 0 && tw_dtype_is_integer(counter.dtype) &&
                all_have_type(bounds, counter),
            "the start, stop, step and counter must be integer scalars of one dtype");
    REQUIRE(op->attributes[0] >= 0, "the number of stages is negative");
    return check_carried(op, operands_from(op, TW_FOR_CARRIED), carried, body->yields);
}

static const char *check_while(const tw_op *op)
{
    const tw_region *condition = op->regions[0];
    const tw_region *body = op->regions[1];
    REQUIRE(same_types(condition->arguments, results_of(op)),
            "the condition must take the carried values");
    REQUIRE(condition->yields.count == 1 && is_scalar(condition->yields.items[0]->type, TW_BOOL),
            "the condition must yield one bool scalar");
    return check_carried(op, operands_from(op, 0), body->arguments, body->yields);
}

/* Vectors */

static const char *check_shuffle(const tw_op *op)
{
    tw_type from = operand(op, 0);
    tw_type to = result(op);
    REQUIRE(from.rank == 1 && tw_type_equal(from, operand(op, 1)),
            "it needs two vectors of one type");
    REQUIRE(same_element(from, to), "the element type changes");
    REQUIRE(to.rank == 1 && to.shape[0] == op->attribute_count,
            "the result must have a lane per attribute");
    for (int i = 0; i < op->attribute_count; i++)
        REQUIRE(op->attributes[i] >= 0 && op->attributes[i] / 2 < from.shape[0],
                "a lane is out of range");
    return NULL;
}

static const char *check_extract(const tw_op *op)
{
    REQUIRE(operand(op, 0).rank == 1, "the first operand must be a vector");
    REQUIRE(is_scalar(operand(op, 1), TW_I64), "the lane number must be an i64 scalar");
    REQUIRE(tw_type_equal(result(op), tw_type_element(operand(op, 0))),
            "the lane must have the vector's element type");
    return NULL;
}

static const char *check_any(const tw_op *op)
{
    REQUIRE(operand(op, 0).dtype == TW_BOOL && operand(op, 0).rank == 1, "it needs a bool vector");
    REQUIRE(is_scalar(result(op), TW_BOOL), "the result must be a bool scalar");
    return NULL;
}

static const char *check_call(const tw_op *op)
{
    tw_type scalar = {0};
    REQUIRE(op->result_count <= 1, "it has at most one result");
    REQUIRE(all_have_shape(operands_from(op, 0), scalar) && all_have_shape(results_of(op), scalar),
            "a routine takes and gives only scalars");
    return NULL;
}

static const char *check_row(const tw_op *op)
{
    switch (op->code) {
    case TW_OP_CONSTANT:
        return check_constant(op);
    case TW_OP_PROGRAM_ID:
    case TW_OP_NUM_PROGRAMS:
        return check_grid(op);
    case TW_OP_IOTA:
        return check_iota(op);
    case TW_OP_BROADCAST:
        return check_broadcast(op);
    case TW_OP_RESHAPE:
        return check_reshape(op);
    case TW_OP_PERMUTE:
        return check_permute(op);
    case TW_OP_SLICE:
        return check_slice(op);
    case TW_OP_CONCAT:
        return check_concat(op);
    case TW_OP_GATHER:
        return check_gather(op);
    case TW_OP_ADD:
    case TW_OP_SUB:
    case TW_OP_MUL:
    case TW_OP_DIV:
    case TW_OP_REM:
    case TW_OP_NEG:
    case TW_OP_ABS:
    case TW_OP_MIN:
    case TW_OP_MAX:
        return check_arithmetic(op, is_number);
    case TW_OP_MIN_NAN:
    case TW_OP_MAX_NAN:
    case TW_OP_FMA:
    case TW_OP_SQRT:
    case TW_OP_FLOOR:
    case TW_OP_CEIL:
    case TW_OP_TRUNC:
    case TW_OP_RINT:
    case TW_OP_SCALE:
        return check_arithmetic(op, tw_dtype_is_float);
    case TW_OP_AND:
    case TW_OP_OR:
    case TW_OP_XOR:
    case TW_OP_SHL:
    case TW_OP_SHR:
    case TW_OP_MUL_HIGH:
    case TW_OP_LEADING_ZEROS:
    case TW_OP_POPCOUNT:
        return check_arithmetic(op, tw_dtype_is_integer);
    case TW_OP_EQ:
    case TW_OP_NE:
    case TW_OP_LT:
    case TW_OP_LE:
        return check_comparison(op);
    case TW_OP_SELECT:
        return check_select(op);
    case TW_OP_CAST:
        return check_cast(op);
    case TW_OP_BITCAST:
        return check_bitcast(op);
    case TW_OP_MATH:
        return op->operand_count > 0 ? NULL : "it needs an operand";
    case TW_OP_OFFSET:
        return check_offset(op);
    case TW_OP_LOAD:
    case TW_OP_STORE:
    case TW_OP_ATOMIC_CAS:
    case TW_OP_READ:
    case TW_OP_WRITE:
    case TW_OP_STREAM:
        return check_access(op);
    case TW_OP_ATOMIC:
        return check_atomic(op);
    case TW_OP_BLOCK_LOAD:
    case TW_OP_BLOCK_STORE:
    case TW_OP_BLOCK_ATOMIC:
        return check_block(op);
    case TW_OP_ASM:
    case TW_OP_IMPURE_ASM:
        return check_asm(op);
    case TW_OP_BARRIER:
    case TW_OP_LEAVE:
    case TW_OP_PRINT:
        return NULL;
    case TW_OP_ASSERT:
        return check_assert(op);
    case TW_OP_WATCH:
        return check_watch(op);
    case TW_OP_REDUCE:
    case TW_OP_SCAN:
        return check_combiner(op);
    case TW_OP_MAP:
        return check_map(op);
    case TW_OP_DOT:
        return check_dot(op);
    case TW_OP_HISTOGRAM:
        return check_histogram(op);
    case TW_OP_IF:
        return check_if(op);
    case TW_OP_FOR:
        return check_for(op);
    case TW_OP_WHILE:
        return check_while(op);
    case TW_OP_SHUFFLE:
        return check_shuffle(op);
    case TW_OP_LOOKUP:
        return check_arithmetic(op, tw_dtype_is_integer);
    case TW_OP_EXTRACT:
        return check_extract(op);
    case TW_OP_ANY:
        return check_any(op);
    case TW_OP_PREFETCH:
        return is_scalar(operand(op, 0), TW_POINTER) ? NULL : "it needs a scalar pointer";
    case TW_OP_STRING:
        return is_scalar(result(op), TW_POINTER) ? NULL : "the result must be a scalar pointer";
    case TW_OP_CALL:
        return check_call(op);
    }
    return "the opcode is unknown";
}

static bool is_asm(tw_opcode code)
{
    return code == TW_OP_ASM || code == TW_OP_IMPURE_ASM;
}

static bool takes_text(tw_opcode code)
{
    return code == TW_OP_MATH || code == TW_OP_PRINT || code == TW_OP_ASSERT ||
           code == TW_OP_WATCH || code == TW_OP_STRING || code == TW_OP_CALL || is_asm(code);
}

static bool gives_nothing(tw_opcode code)
{
    return code == TW_OP_STORE || code == TW_OP_WRITE || code == TW_OP_STREAM ||
           code == TW_OP_BARRIER || code == TW_OP_PRINT || code == TW_OP_ASSERT ||
           code == TW_OP_LEAVE || code == TW_OP_BLOCK_STORE || code == TW_OP_BLOCK_ATOMIC ||
           code == TW_OP_PREFETCH || code == TW_OP_WATCH;
}

const char *tw_contract_fault(const tw_op *op)
{
    REQUIRE(takes_text(op->code) == (op->text != NULL),
            op->text ? "it takes no text" : "it needs text");
    if (gives_nothing(op->code)) {
        REQUIRE(op->result_count == 0, "it gives no result");
    } else if (!tw_op_region_count(op) && op->code != TW_OP_CALL && !is_asm(op->code)) {
        REQUIRE(op->result_count == 1, "it gives one result");
    }
    if (tw_op_has(op, TW_ELEMENTWISE))
        REQUIRE(all_have_shape(operands_from(op, 0), result(op)),
                "the operands must have the result's shape");
    return check_row(op);
}
