/* Making types, and their methods. */
#include "front/builtin.h"

static tw_ref run_constexpr(tw_front *f, const tw_call *call)
{
    (void)f;
    return call->args[0];
}

static tw_ref run_constexpr_type(tw_front *f, const tw_call *call)
{
    return tw_record_constant_type(f, call->args[0]);
}

static tw_ref run_tuple_type(tw_front *f, const tw_call *call)
{
    return tw_record_tuple_type(f, tw_items(f, call->args[0]), call->args[1]);
}

static tw_ref run_annotation(tw_front *f, const tw_call *call)
{
    tw_front_fail(f, "%s is only for annotations and isinstance; make a tensor with tl.full",
                  call->name);
}

static tw_ref run_dtype(tw_front *f, const tw_call *call)
{
    tw_dtype dtype = TW_BOOL;
    if (!tw_dtype_from_name(tw_call_string(f, call, 0), true, &dtype))
        tw_call_reject(f, call, 0, "a dtype's name, such as 'fp32' or 'int8'");
    return tw_object_dtype(f, tw_element_number(dtype));
}

static tw_ref run_pointer_type(tw_front *f, const tw_call *call)
{
    tw_element element = tw_call_dtype(f, call, 0);
    if (++element.pointer_depth > TW_MAX_TUPLE_DEPTH)
        tw_front_refuse(f, "a pointer type has more than %d levels; use fewer", TW_MAX_TUPLE_DEPTH);
    element.is_const = tw_call_flag(f, call, 2);
    return tw_object_dtype(f, element);
}

static tw_ref run_block_type(tw_front *f, const tw_call *call)
{
    tw_element element = tw_call_dtype(f, call, 0);
    return tw_object_type(f, element, tw_call_shape(f, call, 1));
}

static tw_ref run_get_int_dtype(tw_front *f, const tw_call *call)
{
    int64_t bits = tw_call_integer(f, call, 0);
    if (bits != 1 && bits != 8 && bits != 16 && bits != 32 && bits != 64)
        tw_call_reject(f, call, 0, "1, 8, 16, 32 or 64");
    tw_dtype dtype = tw_dtype_integer((int)bits, tw_call_flag(f, call, 1));
    return tw_object_dtype(f, tw_element_number(dtype));
}

#define ONLY(dtype) (1 << (dtype))
#define FROM_TO(first, last) (2 * ONLY(last) - ONLY(first))

enum {
    SIGNED = FROM_TO(TW_I8, TW_I64),
    UNSIGNED = ONLY(TW_BOOL) | FROM_TO(TW_U8, TW_U64),
    STANDARD_FLOAT = FROM_TO(TW_F16, TW_F64),
    FLOAT8 = FROM_TO(TW_F8E4NV, TW_F8E4B15),
    BLOCK = ONLY(TW_DTYPE_COUNT)
};

/* The variant is the set of types that pass. */
static tw_ref run_is(tw_front *f, const tw_call *call)
{
    tw_dtype dtype = tw_element_type(tw_call_dtype(f, call, 0)).dtype;
    return tw_object_bool(call->variant & (call->args[0]->type.rank ? BLOCK : ONLY(dtype)));
}

static tw_ref run_is_const(tw_front *f, const tw_call *call)
{
    return tw_object_bool(tw_call_dtype(f, call, 0).is_const && !call->args[0]->type.rank);
}

static tw_ref run_integer_bound(tw_front *f, const tw_call *call)
{
    tw_dtype dtype = tw_element_type(tw_call_dtype(f, call, 0)).dtype;
    if (!tw_dtype_is_integer(dtype))
        tw_call_reject(f, call, 0, "an integer type");
    return tw_object_int(f, call->variant ? (tw_wide)tw_integer_highest(dtype)
                                          : (tw_wide)(int64_t)tw_integer_lowest(dtype));
}

static tw_ref run_get_block_shapes(tw_front *f, const tw_call *call)
{
    return tw_member(f, call->args[0], "shape");
}

static tw_ref run_with_element_ty(tw_front *f, const tw_call *call)
{
    tw_ref self = call->args[0];
    tw_type shaped = {.rank = self->type.rank, .shape = self->type.shape};
    return tw_object_type(f, tw_call_dtype(f, call, 1), shaped);
}

const tw_builtin tw_type_builtins[] = {
    {"tl.constexpr", "value", run_constexpr, 0},
    {"tl.constexpr_type", "value", run_constexpr_type, 0},
    {"tl.tuple_type", "types, fields=None", run_tuple_type, 0},
    {"tl.const", "*args", run_annotation, 0},
    {"tl.tensor", "*args", run_annotation, 0},
    {"tl.tensor_descriptor", "*args", run_annotation, 0},
    {"tl.tensor_descriptor_base", "*args", run_annotation, 0},
    {"tl.tensor_descriptor_type", "*args", run_annotation, 0},
    {"tl.dtype", "name", run_dtype, 0},
    {"tl.pointer_type", "element_ty, address_space=1, const=False", run_pointer_type, 0},
    {"tl.block_type", "element_ty, shape", run_block_type, 0},
    {"tl.get_int_dtype", "bitwidth, signed", run_get_int_dtype, 0},
    {"dtype.is_bool", "self", run_is, ONLY(TW_BOOL)},
    {"dtype.is_int1", "self", run_is, ONLY(TW_BOOL)},
    {"dtype.is_int8", "self", run_is, ONLY(TW_I8)},
    {"dtype.is_int16", "self", run_is, ONLY(TW_I16)},
    {"dtype.is_int32", "self", run_is, ONLY(TW_I32)},
    {"dtype.is_int64", "self", run_is, ONLY(TW_I64)},
    {"dtype.is_uint8", "self", run_is, ONLY(TW_U8)},
    {"dtype.is_uint16", "self", run_is, ONLY(TW_U16)},
    {"dtype.is_uint32", "self", run_is, ONLY(TW_U32)},
    {"dtype.is_uint64", "self", run_is, ONLY(TW_U64)},
    {"dtype.is_fp16", "self", run_is, ONLY(TW_F16)},
    {"dtype.is_bf16", "self", run_is, ONLY(TW_BF16)},
    {"dtype.is_fp32", "self", run_is, ONLY(TW_F32)},
    {"dtype.is_fp64", "self", run_is, ONLY(TW_F64)},
    {"dtype.is_fp8e4nv", "self", run_is, ONLY(TW_F8E4NV)},
    {"dtype.is_fp8e5", "self", run_is, ONLY(TW_F8E5)},
    {"dtype.is_fp8e4b8", "self", run_is, ONLY(TW_F8E4B8)},
    {"dtype.is_fp8e5b16", "self", run_is, ONLY(TW_F8E5B16)},
    {"dtype.is_fp8e4b15", "self", run_is, ONLY(TW_F8E4B15)},
    {"dtype.is_fp8", "self", run_is, FLOAT8},
    {"dtype.is_standard_floating", "self", run_is, STANDARD_FLOAT},
    {"dtype.is_floating", "self", run_is, STANDARD_FLOAT | FLOAT8},
    {"dtype.is_int_signed", "self", run_is, SIGNED},
    {"dtype.is_int_unsigned", "self", run_is, UNSIGNED},
    {"dtype.is_int", "self", run_is, SIGNED | UNSIGNED},
    {"dtype.is_ptr", "self", run_is, ONLY(TW_POINTER)},
    {"dtype.is_block", "self", run_is, BLOCK},
    {"dtype.is_const", "self", run_is_const, 0},
    {"dtype.get_int_min_value", "self", run_integer_bound, false},
    {"dtype.get_int_max_value", "self", run_integer_bound, true},
    {"dtype.get_block_shapes", "self", run_get_block_shapes, 0},
    {"dtype.with_element_ty", "self, element_ty", run_with_element_ty, 0},
    {0},
};
