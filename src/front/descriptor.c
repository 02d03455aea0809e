/* A tensor descriptor is an aggregate of scalars, so loops, branches and calls carry it as they do
   a tuple. Each access is one block op. */
#include "front/builtin.h"
#include "front/prelude.h"

#include <math.h>
#include <string.h>

/* Its items. */
enum {
    BASE,
    SHAPE,
    STRIDES, /* all but the last, which is 1 */
    PADDING,
    ROUNDS, /* whether loads round to tf32 */
    BLOCK,  /* the type of the tile that a load gives */
    ITEM_COUNT
};

/* The parameters that follow the first three, in tl.make_tensor_descriptor and in an argument. */
enum {
    GIVEN_BLOCK = STRIDES + 1,
    GIVEN_PADDING,
    GIVEN_ROUNDS,
    GIVEN_COUNT
};

static const char *const argument_fields[GIVEN_COUNT] = {
    "descriptor.base",        "descriptor.shape",         "descriptor.strides",
    "descriptor.block_shape", "descriptor.pads_with_nan", "descriptor.rounds_to_tf32",
};

/* `pads_with_nan` is a bool, perhaps known only at run time. */
static tw_ref make(tw_front *f, const tw_call *call, tw_ref pads_with_nan, bool rounds)
{
    tw_ref items[ITEM_COUNT] = {tw_call_pointer(f, call, BASE)};
    if (items[BASE]->value->type.rank || items[BASE]->element.pointer_depth > 1)
        tw_call_reject(f, call, BASE, "a single pointer to numbers");
    tw_element element = tw_element_number(items[BASE]->element.dtype);
    tw_type shaped = tw_call_shape(f, call, GIVEN_BLOCK);
    if (!shaped.rank)
        tw_call_reject(f, call, GIVEN_BLOCK, "at least one length");
    items[SHAPE] = tw_call_per_axis(f, call, SHAPE, shaped.rank);
    tw_ref strides = tw_call_per_axis(f, call, STRIDES, shaped.rank);
    tw_wide last = 0;
    tw_ref given_last = tw_call_sequence(f, call, STRIDES)->items[shaped.rank - 1];
    if (!tw_object_known_integer(given_last, &last) || last != 1)
        tw_call_reject(f, call, STRIDES, "strides of which the last is the constant 1");
    items[STRIDES] = tw_object_tuple(f, strides->items, shaped.rank - 1);
    items[PADDING] = tw_tensor_constant(f, &tw_false, element);
    if (tw_dtype_is_float(element.dtype) && pads_with_nan != &tw_false) {
        tw_value *nan = tw_tensor_constant(f, tw_object_float(f, NAN), element)->value;
        tw_value *flag = tw_tensor_condition(f, tw_to_tensor(f, pads_with_nan, call->name));
        items[PADDING] = tw_tensor_of(f, tw_ir_select(&f->b, flag, nan, items[PADDING]->value));
    }
    if (rounds && element.dtype != TW_F32)
        tw_call_reject(f, call, BASE, "a pointer to float32, for round_f32_to_tf32");
    items[ROUNDS] = tw_object_bool(rounds);
    items[BLOCK] = tw_object_type(f, element, shaped);
    return tw_object_aggregate(f, TW_OBJECT_DESCRIPTOR, items, ITEM_COUNT);
}

static tw_ref run_make(tw_front *f, const tw_call *call)
{
    static const char *const paddings[] = {"zero", "nan", NULL};
    bool pads_with_nan = tw_call_choice(f, call, GIVEN_PADDING, paddings) > 0;
    if (pads_with_nan && !tw_dtype_is_float(tw_call_pointer(f, call, BASE)->element.dtype))
        tw_call_reject(f, call, GIVEN_PADDING, "'zero', since only floats have a NaN");
    return make(f, call, tw_object_bool(pads_with_nan), false);
}

tw_ref tw_descriptor_from_argument(tw_front *f, tw_ref tuple)
{
    if (!tuple->fields || tuple->count != GIVEN_COUNT)
        return tuple;
    tw_call call = {.name = "TensorDescriptor"};
    for (int i = 0; i < GIVEN_COUNT; i++) {
        if (strcmp(tuple->fields[i], argument_fields[i]) != 0)
            return tuple;
        const char *name = strchr(argument_fields[i], '.') + 1;
        call.args[i] = tuple->items[i];
        call.formals[i] = (tw_formal){name, strlen(name), TW_ROLE_ORDINARY};
    }
    return make(f, &call, call.args[GIVEN_PADDING], tw_call_flag(f, &call, GIVEN_ROUNDS));
}

static tw_type block_of(tw_ref descriptor)
{
    tw_ref type = descriptor->items[BLOCK];
    tw_type shaped = {.rank = type->type.rank, .shape = type->type.shape};
    return tw_type_shaped_like(tw_element_type(type->type.element), shaped);
}

static tw_ref stride_of(tw_front *f, tw_ref descriptor, int axis)
{
    tw_ref strides = descriptor->items[STRIDES];
    return axis < strides->count ? strides->items[axis]
                                 : tw_tensor_of(f, tw_ir_integer(&f->b, tw_type_scalar(TW_I64), 1));
}

tw_ref tw_descriptor_member(tw_front *f, tw_ref descriptor, const char *name)
{
    tw_type block = block_of(descriptor);
    bool is_shape = strcmp(name, "shape") == 0;
    if (is_shape || strcmp(name, "strides") == 0) {
        tw_ref items[TW_MAX_RANK] = {0};
        for (int i = 0; i < block.rank; i++)
            items[i] = is_shape ? tw_tensor_as(f, descriptor->items[SHAPE]->items[i], TW_I32)
                                : stride_of(f, descriptor, i);
        return tw_object_tuple(f, items, block.rank);
    }
    if (strcmp(name, "block_shape") == 0)
        return tw_object_shape(f, block.rank, block.shape);
    if (strcmp(name, "block_type") == 0)
        return descriptor->items[BLOCK];
    if (strcmp(name, "type") == 0)
        return tw_record_descriptor_type(f, descriptor->items[BLOCK]);
    return strcmp(name, "dtype") == 0 ? tw_object_dtype(f, tw_element_number(block.dtype)) : NULL;
}

/* One access, apart from its value. */
typedef struct {
    tw_ref descriptor;
    tw_type block;
    tw_ref offsets;
} place;

static tw_ref read_descriptor(tw_front *f, const tw_call *call)
{
    if (call->args[0]->kind != TW_OBJECT_DESCRIPTOR)
        tw_call_reject(f, call, 0, "a tensor descriptor");
    return call->args[0];
}

static place read_block(tw_front *f, const tw_call *call)
{
    tw_ref descriptor = read_descriptor(f, call);
    tw_type block = block_of(descriptor);
    return (place){descriptor, block, tw_call_per_axis(f, call, 1, block.rank)};
}

/* The argument at `index` lists the rows, and the next one is the first column. */
static place read_rows(tw_front *f, const tw_call *call, int index)
{
    tw_ref descriptor = read_descriptor(f, call);
    tw_type block = block_of(descriptor);
    if (block.rank != 2 || block.shape[0] != 1)
        tw_call_reject(f, call, 0, "one whose block is a single row, with the shape [1, n]");
    tw_ref rows = tw_call_tensor(f, call, index);
    tw_type type = rows->value->type;
    if (type.rank != 1 || !tw_dtype_is_integer(type.dtype))
        tw_call_reject(f, call, index, "a tile of integers with one axis");
    tw_ref offsets[] = {tw_tensor_as(f, rows, TW_I64),
                        tw_call_per_axis(f, call, index + 1, 1)->items[0]};
    tw_type shaped = tw_shape_new(f, 2, (int64_t[]){type.shape[0], block.shape[1]});
    return (place){descriptor, tw_type_shaped_like(block, shaped), tw_object_tuple(f, offsets, 2)};
}

static tw_op *append(tw_front *f, tw_opcode code, place at, tw_value *value, int64_t kind)
{
    tw_value *operands[TW_BLOCK_AXES + TW_MAX_RANK * TW_AXIS_OPERANDS] = {
        [TW_BLOCK_VALUE] = value,
        [TW_BLOCK_BASE] = at.descriptor->items[BASE]->value,
    };
    tw_value **axis = operands + TW_BLOCK_AXES;
    for (int i = 0; i < at.block.rank; i++, axis += TW_AXIS_OPERANDS) {
        axis[TW_AXIS_LENGTH] = at.descriptor->items[SHAPE]->items[i]->value;
        axis[TW_AXIS_STRIDE] = stride_of(f, at.descriptor, i)->value;
        axis[TW_AXIS_OFFSET] = at.offsets->items[i]->value;
    }
    tw_op_spec spec = {
        .code = code,
        .operands = operands,
        .operand_count = (int)(axis - operands),
        .types = &at.block,
        .result_count = code == TW_OP_BLOCK_LOAD,
        .attributes = &kind,
        .attribute_count = tw_op_table[code].attribute_count,
    };
    return tw_ir_append(&f->b, &spec);
}

static tw_ref load(tw_front *f, place at)
{
    const tw_ref *items = at.descriptor->items;
    tw_op *op = append(f, TW_OP_BLOCK_LOAD, at, items[PADDING]->value, 0);
    tw_ref tile = tw_tensor_of(f, op->results[0]);
    if (items[ROUNDS] == &tw_false)
        return tile;
    tw_ref round = tw_prelude_value(f, tw_prelude_find("tl", "_rounded_to_tf32"));
    return tw_call_positional(f, round, (tw_ref[]){tile, items[ROUNDS]}, 2);
}

/* Writes the argument at `index`. */
static tw_ref update(tw_front *f, const tw_call *call, tw_opcode code, place at, int index)
{
    if (at.descriptor->items[BASE]->element.is_const)
        tw_call_reject(f, call, 0, "writable; remove the tl.const annotation of its base");
    tw_ref value = tw_call_tensor(f, call, index);
    if (tw_tensor_is_pointer(value) || !tw_type_same_shape(value->value->type, at.block))
        tw_call_reject(f, call, index,
                       tw_format(f->c, "numbers of the shape %s", tw_shape_text(f, at.block)));
    append(f, code, at, tw_tensor_as(f, value, at.block.dtype)->value, call->variant);
    return &tw_none;
}

static tw_ref run_load(tw_front *f, const tw_call *call)
{
    return load(f, read_block(f, call));
}

static tw_ref run_store(tw_front *f, const tw_call *call)
{
    return update(f, call, TW_OP_BLOCK_STORE, read_block(f, call), 2);
}

static tw_ref run_gather(tw_front *f, const tw_call *call)
{
    return load(f, read_rows(f, call, 1));
}

static tw_ref run_scatter(tw_front *f, const tw_call *call)
{
    return update(f, call, TW_OP_BLOCK_STORE, read_rows(f, call, 2), 1);
}

/* The dtypes are Triton's, which are those that a GPU's copy engine can reduce. */
static tw_ref run_atomic(tw_front *f, const tw_call *call)
{
    place at = read_block(f, call);
    tw_dtype dtype = at.block.dtype;
    bool is_word = dtype == TW_I32 || dtype == TW_U32 || dtype == TW_U64;
    bool is_half = dtype == TW_F16 || dtype == TW_BF16;
    if (call->variant == TW_ATOMIC_ADD) {
        if (!is_word && !is_half && dtype != TW_F32)
            tw_call_reject(f, call, 0, "of int32, uint32, uint64, float16, bfloat16 or float32");
    } else if (call->variant == TW_ATOMIC_MIN || call->variant == TW_ATOMIC_MAX) {
        if (!is_word && !is_half && dtype != TW_I64)
            tw_call_reject(f, call, 0, "of 32-bit or 64-bit integers, or of 16-bit floats");
    } else if (!is_word && dtype != TW_I64) {
        tw_call_reject(f, call, 0, "of 32-bit or 64-bit integers");
    }
    return update(f, call, TW_OP_BLOCK_ATOMIC, at, 2);
}

const tw_builtin tw_descriptor_builtins[] = {
    {"tl.make_tensor_descriptor", "base, shape, strides, block_shape, padding_option=None",
     run_make, 0},
    {"tl.load_tensor_descriptor", "desc, offsets", run_load, 0},
    {"tl.store_tensor_descriptor", "desc, offsets, value", run_store, 0},
    {"descriptor.load", "self, offsets", run_load, 0},
    {"descriptor.store", "self, offsets, value", run_store, 0},
    {"descriptor.gather", "self, x_offsets, y_offset", run_gather, 0},
    {"descriptor.scatter", "self, value, x_offsets, y_offset", run_scatter, 0},
    {"descriptor.atomic_add", "self, offsets, value", run_atomic, TW_ATOMIC_ADD},
    {"descriptor.atomic_min", "self, offsets, value", run_atomic, TW_ATOMIC_MIN},
    {"descriptor.atomic_max", "self, offsets, value", run_atomic, TW_ATOMIC_MAX},
    {"descriptor.atomic_and", "self, offsets, value", run_atomic, TW_ATOMIC_AND},
    {"descriptor.atomic_or", "self, offsets, value", run_atomic, TW_ATOMIC_OR},
    {"descriptor.atomic_xor", "self, offsets, value", run_atomic, TW_ATOMIC_XOR},
    {0},
};
