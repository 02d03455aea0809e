/* Loads, stores and atomics. */
#include "front/builtin.h"

enum {
    POINTER
};

enum {
    LOAD_MASK = 1,
    LOAD_OTHER,
    LOAD_BOUNDARY_CHECK,
    LOAD_PADDING,
    LOAD_CACHE,
    LOAD_EVICTION,
    LOAD_VOLATILE
};

enum {
    STORE_VALUE = 1,
    STORE_MASK,
    STORE_BOUNDARY_CHECK,
    STORE_CACHE,
    STORE_EVICTION
};

enum {
    ATOMIC_VALUE = 1,
    ATOMIC_MASK,
    ATOMIC_ORDER,
    ATOMIC_SCOPE
};

enum {
    EXCHANGE_EXPECTED = 1,
    EXCHANGE_VALUE
};

static const char *const evictions[] = {"evict_first", "evict_last", "evict_normal", NULL};

static tw_element pointee(tw_ref pointer)
{
    return (tw_element){pointer->element.dtype, pointer->element.pointer_depth - 1, false};
}

static tw_ref read_mask(tw_front *f, const tw_call *call, int index)
{
    if (!tw_call_has(call, index))
        return tw_to_tensor(f, &tw_true, call->name);
    tw_ref mask = tw_call_tensor(f, call, index);
    if (!tw_dtype_is_integer(mask->value->type.dtype))
        tw_call_reject(f, call, index, "bool, such as the result of a comparison");
    return tw_tensor_as(f, mask, TW_BOOL);
}

/* Reads the pointer and the mask, which a block pointer works out for itself. */
static void read_address(tw_front *f, const tw_call *call, int mask, int checked, tw_ref *access)
{
    if (call->args[POINTER]->kind != TW_OBJECT_BLOCK_POINTER) {
        access[TW_ACCESS_POINTER] = tw_call_pointer(f, call, POINTER);
        access[TW_ACCESS_MASK] = read_mask(f, call, mask);
        if (tw_call_has(call, checked) && tw_call_sequence(f, call, checked)->count)
            tw_call_reject(f, call, checked, "left out, as it is for block pointers; use `mask`");
        return;
    }
    if (tw_call_has(call, mask))
        tw_call_reject(f, call, mask, "None for a block pointer; use `boundary_check`");
    access[TW_ACCESS_POINTER] = tw_block_pointer_expand(f, call, checked, &access[TW_ACCESS_MASK]);
}

static tw_ref read_other(tw_front *f, const tw_call *call, tw_element element)
{
    static const char *const paddings[] = {"zero", "nan", NULL};
    int padding = tw_call_choice(f, call, LOAD_PADDING, paddings);
    bool is_block = call->args[POINTER]->kind == TW_OBJECT_BLOCK_POINTER;
    if (is_block && tw_call_has(call, LOAD_OTHER))
        tw_call_reject(f, call, LOAD_OTHER, "None for a block pointer; use `padding_option`");
    if (!is_block && padding >= 0)
        tw_call_reject(f, call, LOAD_PADDING, "left out, as it is for block pointers; use `other`");
    if (tw_call_has(call, LOAD_OTHER))
        return tw_tensor_cast(f, tw_call_tensor(f, call, LOAD_OTHER), element);
    if (padding <= 0)
        return tw_tensor_constant(f, &tw_false, element);
    if (!tw_dtype_is_float(tw_element_type(element).dtype))
        tw_call_reject(f, call, LOAD_PADDING, "'zero', since only floats have a NaN");
    return tw_tensor_constant(f, tw_object_float(f, __builtin_nan("")), element);
}

/* Triton 3.9 dropped the parameters for block pointers, so `cache_modifier` and those after it came
   forward to `first`. A string there can only mean that order. */
static const tw_call *in_older_order(tw_front *f, const tw_call *call, int first, int cache,
                                     int end)
{
    if (first >= call->positional_count || call->args[first]->kind != TW_OBJECT_STRING)
        return call;
    tw_call *moved = TW_COPY_ARRAY(f->c, tw_call, call, 1);
    for (int i = first; i < end; i++)
        moved->args[i] = &tw_none;
    for (int i = first; i < end; i++) {
        if (!tw_call_has(call, i))
            continue;
        /* A keyword is already in its place. */
        bool is_positional = i < call->positional_count;
        int place = is_positional ? i + cache - first : i;
        if (place >= end || tw_call_has(moved, place))
            tw_front_fail(f, "%s has too many arguments; pass those after the mask by keyword",
                          call->name);
        moved->args[place] = call->args[i];
    }
    return moved;
}

/* Kernels poll with ".cv", and read other programs' results with ".cg". The rest are hints. */
static tw_load_kind read_load_kind(tw_front *f, const tw_call *call)
{
    static const char *const caches[] = {".ca", ".cg", ".cs", ".cv", NULL};
    tw_call_choice(f, call, LOAD_CACHE, caches);
    if (tw_call_flag(f, call, LOAD_VOLATILE) || tw_object_is_text(call->args[LOAD_CACHE], ".cv"))
        return TW_LOAD_VOLATILE;
    return tw_object_is_text(call->args[LOAD_CACHE], ".cg") ? TW_LOAD_COHERENT : TW_LOAD_PLAIN;
}

static tw_ref run_load(tw_front *f, const tw_call *call)
{
    tw_ref access[3];
    call = in_older_order(f, call, LOAD_BOUNDARY_CHECK, LOAD_CACHE, LOAD_VOLATILE + 1);
    read_address(f, call, LOAD_MASK, LOAD_BOUNDARY_CHECK, access);
    tw_element element = pointee(access[TW_ACCESS_POINTER]);
    access[TW_ACCESS_VALUE] = read_other(f, call, element);
    tw_load_kind kind = read_load_kind(f, call);
    tw_call_choice(f, call, LOAD_EVICTION, evictions);
    tw_tensors_broadcast(f, access, TW_COUNT_OF(access));
    tw_value *loaded =
        tw_ir_load(&f->b, access[TW_ACCESS_POINTER]->value, access[TW_ACCESS_MASK]->value,
                   access[TW_ACCESS_VALUE]->value, kind);
    return tw_tensor_new(f, element, loaded);
}

/* Gives the operands one shape. Only an atomic may repeat its pointer to reach that shape. */
static void prepare_write(tw_front *f, const tw_call *call, tw_ref *access, int count, bool repeats)
{
    tw_ref pointer = access[TW_ACCESS_POINTER];
    if (pointer->element.is_const)
        tw_front_fail(f, "%s: Cannot store to a constant pointer; remove its tl.const annotation",
                      call->name);
    for (int i = TW_ACCESS_VALUE; i < count; i++)
        access[i] = tw_tensor_cast(f, access[i], pointee(pointer));
    tw_tensors_broadcast(f, access, count);
    tw_type shaped = access[TW_ACCESS_POINTER]->value->type;
    if (!repeats && tw_type_count(shaped) != tw_type_count(pointer->value->type))
        tw_front_fail(f,
                      "%s: the pointers have shape %s but the value or mask has %s; give each "
                      "element its own pointer",
                      call->name, tw_shape_text(f, pointer->value->type), tw_shape_text(f, shaped));
}

static tw_ref run_store(tw_front *f, const tw_call *call)
{
    static const char *const caches[] = {".wb", ".cg", ".cs", ".wt", NULL};
    tw_ref access[3];
    call = in_older_order(f, call, STORE_BOUNDARY_CHECK, STORE_CACHE, STORE_EVICTION + 1);
    read_address(f, call, STORE_MASK, STORE_BOUNDARY_CHECK, access);
    access[TW_ACCESS_VALUE] = tw_call_tensor(f, call, STORE_VALUE);
    tw_call_choice(f, call, STORE_CACHE, caches);
    tw_call_choice(f, call, STORE_EVICTION, evictions);
    prepare_write(f, call, access, TW_COUNT_OF(access), false);
    tw_ir_store(&f->b, access[TW_ACCESS_POINTER]->value, access[TW_ACCESS_MASK]->value,
                access[TW_ACCESS_VALUE]->value);
    return &tw_none;
}

static tw_ref build_atomic(tw_front *f, const tw_call *call, tw_opcode code, tw_ref *access)
{
    static const char *const orders[] = {"relaxed", "acquire", "release", "acq_rel", NULL};
    static const char *const scopes[] = {"cta", "gpu", "sys", NULL};
    const tw_op_info *info = &tw_op_table[code];
    tw_dtype dtype = access[TW_ACCESS_POINTER]->value->type.pointee;
    if (dtype == TW_POINTER || (tw_dtype_is_float(dtype) && tw_dtype_bits(dtype) == 8))
        tw_call_reject(f, call, POINTER, "a pointer to integers, or to floats of 16 bits or more");
    int order = tw_call_choice(f, call, ATOMIC_ORDER, orders);
    int scope = tw_call_choice(f, call, ATOMIC_SCOPE, scopes);
    int64_t attributes[] = {call->variant, order < 0 ? TW_ORDER_ACQUIRE_RELEASE : order,
                            scope < 0 ? TW_SCOPE_DEVICE : scope};
    prepare_write(f, call, access, info->operand_count, true);
    tw_value *operands[TW_ACCESS_EXPECTED + 1] = {0};
    for (int i = 0; i < info->operand_count; i++)
        operands[i] = access[i]->value;
    tw_op_spec spec = {
        .code = code,
        .operands = operands,
        .operand_count = info->operand_count,
        .types = &access[TW_ACCESS_VALUE]->value->type,
        .result_count = 1,
        .attributes = attributes + TW_COUNT_OF(attributes) - info->attribute_count,
        .attribute_count = info->attribute_count,
    };
    return tw_tensor_of(f, tw_ir_append(&f->b, &spec)->results[0]);
}

static tw_ref run_atomic(tw_front *f, const tw_call *call)
{
    tw_ref access[TW_ACCESS_EXPECTED + 1] = {tw_call_pointer(f, call, POINTER)};
    access[TW_ACCESS_MASK] = read_mask(f, call, ATOMIC_MASK);
    access[TW_ACCESS_VALUE] = tw_call_tensor(f, call, ATOMIC_VALUE);
    bool is_bitwise = call->variant >= TW_ATOMIC_AND && call->variant <= TW_ATOMIC_XOR;
    if (is_bitwise && !tw_dtype_is_integer(access[TW_ACCESS_POINTER]->value->type.pointee))
        tw_call_reject(f, call, POINTER, "a pointer to integers");
    return build_atomic(f, call, TW_OP_ATOMIC, access);
}

static tw_ref run_atomic_cas(tw_front *f, const tw_call *call)
{
    tw_ref access[TW_ACCESS_EXPECTED + 1] = {tw_call_pointer(f, call, POINTER)};
    access[TW_ACCESS_MASK] = tw_to_tensor(f, &tw_true, call->name);
    access[TW_ACCESS_VALUE] = tw_call_tensor(f, call, EXCHANGE_VALUE);
    access[TW_ACCESS_EXPECTED] = tw_call_tensor(f, call, EXCHANGE_EXPECTED);
    return build_atomic(f, call, TW_OP_ATOMIC_CAS, access);
}

#define ATOMIC_SIGNATURE "pointer, val, mask=None, sem=None, scope=None"

const tw_builtin tw_memory_builtins[] = {
    {"tl.load",
     "pointer, mask=None, other=None, boundary_check=None, padding_option=None, "
     "cache_modifier=None, eviction_policy=None, volatile=None",
     run_load, 0},
    {"tl.store",
     "pointer, value, mask=None, boundary_check=None, cache_modifier=None, eviction_policy=None",
     run_store, 0},
    {"tl.make_block_ptr", "base, shape, strides, offsets, block_shape, order",
     tw_block_pointer_make, 0},
    {"tl.advance", "base, offsets", tw_block_pointer_advance, 0},
    {"tl.atomic_add", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_ADD},
    {"tl.atomic_min", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_MIN},
    {"tl.atomic_max", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_MAX},
    {"tl.atomic_and", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_AND},
    {"tl.atomic_or", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_OR},
    {"tl.atomic_xor", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_XOR},
    {"tl.atomic_xchg", ATOMIC_SIGNATURE, run_atomic, TW_ATOMIC_EXCHANGE},
    {"tl.atomic_cas", "pointer, cmp, val, sem=None, scope=None", run_atomic_cas, 0},
    {0},
};
