/* `x.name`, for every kind of value. */
#include "front/builtin.h"

#include <math.h>
#include <string.h>

enum {
    PROPAGATE_ALL_NAN = 0xFFFF
};

/* The modules that the prelude and a tw_module see. Under Python, the host has the real ones. */
const tw_object tw_language_namespace = {TW_OBJECT_NAMESPACE, .text = "tl"};
static const tw_object triton_namespace = {TW_OBJECT_NAMESPACE, .text = "triton"};
static const tw_object extra_namespace = {TW_OBJECT_NAMESPACE, .text = "tl.extra"};
static const tw_object libdevice_namespace = {TW_OBJECT_NAMESPACE, .text = "libdevice"};
static const tw_object nan_namespace = {TW_OBJECT_NAMESPACE, .text = "tl.PropagateNan"};
static const tw_object math_namespace = {TW_OBJECT_NAMESPACE, .text = "math"};
static const tw_object pdb_namespace = {TW_OBJECT_NAMESPACE, .text = "pdb"};

static const struct {
    tw_ref outer;
    const char *name;
    tw_ref member;
} fixed_members[] = {
    {&triton_namespace, "language", &tw_language_namespace},
    {&tw_language_namespace, "core", &tw_language_namespace},
    {&tw_language_namespace, "math", &tw_language_namespace},
    {&tw_language_namespace, "standard", &tw_language_namespace},
    {&tw_language_namespace, "random", &tw_language_namespace},
    {&tw_language_namespace, "extra", &extra_namespace},
    {&tw_language_namespace, "PropagateNan", &nan_namespace},
    {&extra_namespace, "cuda", &extra_namespace},
    {&extra_namespace, "cpu", &extra_namespace},
    {&extra_namespace, "hip", &extra_namespace},
    {&extra_namespace, "libdevice", &libdevice_namespace},
    {&nan_namespace, "NONE", &(const tw_object){TW_OBJECT_INT, .integer = 0}},
    {&nan_namespace, "ALL", &(const tw_object){TW_OBJECT_INT, .integer = PROPAGATE_ALL_NAN}},
    {&math_namespace, "pi", &(const tw_object){TW_OBJECT_FLOAT, .real = M_PI}},
    {&math_namespace, "tau", &(const tw_object){TW_OBJECT_FLOAT, .real = 2 * M_PI}},
    {&math_namespace, "e", &(const tw_object){TW_OBJECT_FLOAT, .real = M_E}},
    {&math_namespace, "inf", &(const tw_object){TW_OBJECT_FLOAT, .real = INFINITY}},
    {&math_namespace, "nan", &(const tw_object){TW_OBJECT_FLOAT, .real = NAN}},
};

/* The `tl` functions that are also methods of a tensor. */
static const char tensor_methods[] =
    " abs argmax argmin associative_scan atomic_add atomic_and atomic_cas atomic_max atomic_min"
    " atomic_load atomic_poll atomic_store"
    " atomic_or atomic_xchg atomic_xor broadcast_to cast cdiv ceil cos cumprod cumsum erf exp exp2"
    " expand_dims flip floor gather histogram item log log2 max min permute ravel reduce reduce_or"
    " reshape rsqrt sigmoid sin softmax sort split sqrt sqrt_rn store sum topk trans view xor_sum ";

/* Members of constants that a Python host works out for us. */
static const char string_methods[] =
    " count endswith find format index isdigit join lower lstrip partition removeprefix"
    " removesuffix replace rsplit rstrip split startswith strip upper ";
static const char dtype_members[] = " codegen_name is_void kind ";
static const char dtype_class_members[] =
    " FP_TYPES KIND SIGNEDNESS SINT_TYPES STANDARD_FP_TYPES UINT_TYPES ";

static bool is(const char *name, const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

static bool is_listed(const char *name, const char *list)
{
    size_t size = strlen(name);
    for (const char *at = list; size && (at = strchr(at, ' ')) != NULL;) {
        if (strncmp(++at, name, size) == 0 && at[size] == ' ')
            return true;
    }
    return false;
}

tw_ref tw_namespace_find(const char *module)
{
    if (is(module, "triton") || is(module, "tilewright"))
        return &triton_namespace;
    if (is(module, "pdb"))
        return &pdb_namespace;
    return is(module, "math") ? &math_namespace : NULL;
}

static tw_ref namespace_member(tw_front *f, tw_ref space, const char *name)
{
    tw_dtype dtype = TW_BOOL;
    if (space == &tw_language_namespace && tw_dtype_from_name(name, false, &dtype))
        return tw_object_dtype(f, tw_element_number(dtype));
    for (int i = 0; i < TW_COUNT_OF(fixed_members); i++) {
        if (fixed_members[i].outer == space && is(name, fixed_members[i].name))
            return fixed_members[i].member;
    }
    return tw_builtin_find(f, space->text, name);
}

static tw_ref method(tw_front *f, tw_ref self, const char *space, const char *name)
{
    tw_ref callee = tw_builtin_find(f, space, name);
    return callee ? tw_object_aggregate(f, TW_OBJECT_METHOD, (tw_ref[]){callee, self}, 2) : NULL;
}

static tw_ref float_member(tw_front *f, tw_dtype dtype, const char *name)
{
    static const struct {
        int mantissa_bits;
        int bias;
    } formats[TW_DTYPE_COUNT] = {
        [TW_F16] = {10, 15},   [TW_BF16] = {7, 127},   [TW_F32] = {23, 127},
        [TW_F64] = {52, 1023}, [TW_F8E4NV] = {3, 7},   [TW_F8E5] = {2, 15},
        [TW_F8E4B8] = {3, 8},  [TW_F8E5B16] = {2, 16}, [TW_F8E4B15] = {3, 15},
    };
    if (is(name, "fp_mantissa_width"))
        return tw_object_int(f, formats[dtype].mantissa_bits);
    return is(name, "exponent_bias") ? tw_object_int(f, formats[dtype].bias) : NULL;
}

static tw_ref number_type_member(tw_front *f, tw_dtype dtype, const char *name)
{
    int bits = tw_dtype_bits(dtype);
    if (is(name, "primitive_bitwidth") || (is(name, "int_bitwidth") && tw_dtype_is_integer(dtype)))
        return tw_object_int(f, bits);
    if (is(name, "itemsize"))
        return tw_object_int(f, bits / 8);
    return tw_dtype_is_float(dtype) ? float_member(f, dtype, name) : NULL;
}

static tw_ref shape_member(tw_front *f, tw_type shaped, const char *name)
{
    if (is(name, "shape"))
        return tw_object_shape(f, shaped.rank, shaped.shape);
    return is(name, "numel") ? tw_object_int(f, tw_type_count(shaped)) : NULL;
}

static tw_ref type_member(tw_front *f, tw_ref x, const char *name)
{
    tw_element element = x->type.element;
    bool is_block = x->type.rank > 0;
    if (is(name, "scalar") || (is(name, "element_ty") && is_block))
        return tw_object_dtype(f, element);
    if (is(name, "element_ty") && element.pointer_depth)
        return tw_object_dtype(f, (tw_element){element.dtype, element.pointer_depth - 1, false});
    if (is(name, "name"))
        return tw_object_text(f, tw_object_str(f, x));
    if (is(name, "nbytes") && is_block) {
        tw_type shaped = {.rank = x->type.rank, .shape = x->type.shape};
        int size = tw_dtype_bits(tw_element_type(element).dtype) / 8;
        return tw_object_int(f, (tw_wide)tw_type_count(shaped) * size);
    }
    tw_ref member = NULL;
    if (is_block)
        member = shape_member(f, (tw_type){.rank = x->type.rank, .shape = x->type.shape}, name);
    else if (!element.pointer_depth)
        member = number_type_member(f, element.dtype, name);
    else if (is(name, "const"))
        member = tw_object_bool(element.is_const);
    return member ? member : method(f, x, "dtype", name);
}

static tw_ref tensor_member(tw_front *f, tw_ref x, const char *name)
{
    if (is(name, "to"))
        return method(f, x, "tl", "cast");
    if (is(name, "dtype"))
        return tw_object_dtype(f, x->element);
    if (is(name, "type"))
        return tw_object_type(f, x->element, x->value->type);
    if (is(name, "T"))
        return tw_call_positional(f, tw_builtin_find(f, "tl", "trans"), &x, 1);
    if (is(name, "logical_and") || is(name, "logical_or"))
        return method(f, x, "tensor", name);
    if (is_listed(name, tensor_methods))
        return method(f, x, "tl", name);
    return shape_member(f, x->value->type, name);
}

static tw_ref tuple_type(tw_front *f, tw_ref x)
{
    tw_ref *types = TW_NEW_ARRAY(f->c, tw_ref, x->count);
    tw_ref *names = TW_NEW_ARRAY(f->c, tw_ref, x->count);
    for (int i = 0; i < x->count; i++) {
        types[i] = tw_member(f, x->items[i], "type");
        names[i] = x->fields ? tw_object_text(f, x->fields[i]) : NULL;
    }
    return tw_record_tuple_type(f, tw_object_tuple(f, types, x->count),
                                x->fields ? tw_object_tuple(f, names, x->count) : &tw_none);
}

static tw_ref tuple_member(tw_front *f, tw_ref x, const char *name)
{
    for (int i = 0; x->fields && i < x->count; i++) {
        if (is(name, x->fields[i]))
            return x->items[i];
    }
    if (is(name, "type") && tw_object_holds_tensor(f, x))
        return tuple_type(f, x);
    return is(name, "values") ? x : NULL;
}

static tw_ref slice_member(tw_ref x, const char *name)
{
    static const char *const fields[] = {"start", "stop", "step"};
    for (int i = 0; i < TW_COUNT_OF(fields); i++) {
        if (is(name, fields[i]))
            return x->items[i];
    }
    return NULL;
}

static bool is_python_member(tw_front *f, tw_ref x, const char *name)
{
    switch (x->kind) {
    case TW_OBJECT_STRING:
        return is_listed(name, string_methods);
    case TW_OBJECT_INT:
        return is_listed(name, " bit_count bit_length ");
    case TW_OBJECT_TUPLE:
        if (x->fields)
            return is(name, "_replace");
        return is_listed(name, " count index ") && !tw_object_holds_tensor(f, x);
    case TW_OBJECT_TYPE:
        if (x->type.rank || x->type.element.pointer_depth)
            return !x->type.rank && is(name, "address_space");
        return is_listed(name, dtype_members) ||
               (is(name, "int_signedness") && tw_dtype_is_integer(x->type.element.dtype));
    default:
        return tw_object_is_builtin(x, "tl.dtype") && is_listed(name, dtype_class_members);
    }
}

tw_ref tw_member_find(tw_front *f, tw_ref x, const char *name)
{
    if (is_python_member(f, x, name))
        return tw_host_operate(f, "getattr", x, tw_object_text(f, name));
    switch (x->kind) {
    case TW_OBJECT_TENSOR:
        return tensor_member(f, x, name);
    case TW_OBJECT_TYPE:
        return type_member(f, x, name);
    case TW_OBJECT_NAMESPACE:
        return namespace_member(f, x, name);
    case TW_OBJECT_FOREIGN:
        return tw_host_attribute(f, x, name);
    case TW_OBJECT_TUPLE:
        return tuple_member(f, x, name);
    case TW_OBJECT_RECORD:
        return tw_record_member(f, x, name);
    case TW_OBJECT_SLICE:
        return slice_member(x, name);
    case TW_OBJECT_DESCRIPTOR: {
        tw_ref member = tw_descriptor_member(f, x, name);
        return member ? member : method(f, x, "descriptor", name);
    }
    case TW_OBJECT_BLOCK_POINTER:
        if (is_listed(name, " advance load store "))
            return method(f, x, "tl", name);
        return tw_block_pointer_member(f, x, name);
    default:
        return x->is_argument ? tensor_member(f, tw_to_tensor(f, x, name), name) : NULL;
    }
}

tw_ref tw_member(tw_front *f, tw_ref x, const char *name)
{
    tw_ref member = tw_member_find(f, x, name);
    /* Constants have lost the tl.constexpr around them, whose `value` they were. */
    if (!member && is(name, "value") && x->kind != TW_OBJECT_TENSOR)
        return x;
    if (!member && is(name, "type") && !tw_object_holds_tensor(f, x))
        return tw_record_constant_type(f, x);
    if (!member && tw_object_is_number(x))
        member = tensor_member(f, tw_to_tensor(f, x, name), name);
    if (member)
        return member;
    tw_front_fail(f, "%s has no attribute `%s`; %s", tw_object_describe(f, x), name,
                  x->kind == TW_OBJECT_NONE ? "guard this code with `is not None`"
                                            : "it is misspelt, or not supported");
}
