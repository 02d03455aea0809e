/* Triton's rules: an integer is i32, else i64, else u64, and 1 is a constant; a float is fp32; an
   annotation overrides both; None is a constant; a tuple is taken item by item. Only a GPU's key
   says which integers and addresses are multiples of 16, since the CPU has no use for it. */
#include "runtime/specialise.h"

#include "base/dtype.h"

#include <string.h>

typedef struct specialiser {
    tw_key *key;
    tw_frame *frame;
    const tw_kernel_parameter *parameter;
    bool types_are_values;
    bool notes_multiples;
    bool values_will_change;
} specialiser;

static void add_head(const specialiser *s, tw_head head)
{
    tw_key_add(s->key, tw_head_pack(head));
}

static bool is_array(const tw_arg *value)
{
    return value->kind == TW_ARG_BUFFER || value->kind == TW_ARG_MEMORY;
}

static tw_dtype element_of(const tw_arg *array)
{
    if (array->kind == TW_ARG_BUFFER)
        return array->as.buffer.dtype;
    tw_dtype dtype = array->as.memory.dtype;
    return dtype == TW_C64 ? TW_F32 : dtype == TW_C128 ? TW_F64 : dtype;
}

static bool is_multiple(const tw_arg *value)
{
    if (value->kind == TW_ARG_MEMORY) {
        uintptr_t begin = (uintptr_t)value->as.memory.block->info.data;
        return (begin + (uintptr_t)value->as.memory.offset) % TW_DIVISIBILITY == 0;
    }
    if (value->kind == TW_ARG_BUFFER)
        return (uintptr_t)value->as.buffer.data % TW_DIVISIBILITY == 0;
    return value->kind == TW_ARG_INT && value->as.integer.low % TW_DIVISIBILITY == 0;
}

/* `value` is a type if it only stands for one, and then says itself what it is a multiple of. */
static bool is_noted_multiple(const specialiser *s, const tw_arg *value)
{
    if (value->kind == TW_ARG_TYPE)
        return value->as.type.is_multiple_of_16;
    return !s->values_will_change && !s->parameter->do_not_specialize_on_alignment &&
           is_multiple(value);
}

static const tw_arg *unless_stand_in(const specialiser *s, const tw_arg *value)
{
    return s->types_are_values && value->kind == TW_ARG_TYPE ? NULL : value;
}

static inline tw_status add_scalar(const specialiser *s, tw_dtype dtype, const tw_arg *value)
{
    tw_head head = {.kind = TW_HEAD_SCALAR, .dtype = dtype};
    head.is_multiple = s->notes_multiples && dtype != TW_BOOL && tw_dtype_is_integer(dtype) &&
                       is_noted_multiple(s, value);
    add_head(s, head);
    return tw_frame_add_scalar(s->frame, dtype, unless_stand_in(s, value));
}

static inline tw_status add_pointer(const specialiser *s, tw_dtype element, bool is_const,
                                    const tw_arg *value)
{
    tw_head head = {.kind = TW_HEAD_POINTER, .dtype = element};
    head.flag = is_const || s->parameter->is_const;
    head.is_multiple = s->notes_multiples && is_noted_multiple(s, value);
    add_head(s, head);
    return tw_frame_add_pointer(s->frame, element, unless_stand_in(s, value));
}

static tw_status add_typed(const specialiser *s, const tw_arg *type, const tw_arg *value)
{
    if (type->as.type.pointer_depth == 0)
        return add_scalar(s, type->as.type.dtype, value);
    if (type->as.type.pointer_depth > 1)
        return tw_frame_fail(s->frame, TW_ERROR_TYPE,
                             "is a pointer to pointers; pass a pointer to i64 and cast its items");
    return add_pointer(s, type->as.type.dtype, type->as.type.is_const, value);
}

static tw_status add_integer(const specialiser *s, const tw_arg *value)
{
    int64_t low = (int64_t)value->as.integer.low;
    int64_t high = value->as.integer.high;
    if (high != (low < 0 ? -1 : 0))
        return add_scalar(s, high < 0 ? TW_I64 : TW_U64, value);
    if (low == 1 && !s->parameter->do_not_specialize) {
        add_head(s, (tw_head){.kind = TW_HEAD_ONE});
        return TW_OK;
    }
    return add_scalar(s, low >= INT32_MIN && low <= INT32_MAX ? TW_I32 : TW_I64, value);
}

static tw_status fail_size(const specialiser *s)
{
    return tw_frame_fail(s->frame, TW_ERROR_LIMIT,
                         "takes the launch's constants past the limit of %zu bytes",
                         sizeof s->key->words);
}

static tw_status add_value(const specialiser *s, const tw_arg *value, bool is_constant, int depth);

/* A tuple of too many arrays would be refused anyway, but by a message that lacks its size. */
static tw_status check_pointers(const specialiser *s, const tw_arg *tuple)
{
    if (tuple->as.tuple.count <= TW_MAX_ARGUMENTS)
        return TW_OK;
    size_t count = 0;
    for (size_t i = 0; i < tuple->as.tuple.count; i++) {
        tw_arg_kind kind = tuple->as.tuple.items[i].kind;
        count += kind == TW_ARG_BUFFER || kind == TW_ARG_MEMORY;
    }
    if (count <= TW_MAX_ARGUMENTS)
        return TW_OK;
    return tw_frame_fail(
        s->frame, TW_ERROR_LIMIT, "has %zu pointers, or %zu bytes; the limit is %d, or %zu bytes",
        count, count * sizeof(uint64_t), TW_MAX_ARGUMENTS, TW_MAX_ARGUMENTS * sizeof(uint64_t));
}

static tw_status add_tuple(const specialiser *s, const tw_arg *tuple, bool is_constant, int depth)
{
    if (depth == TW_MAX_TUPLE_DEPTH)
        return tw_frame_fail(s->frame, TW_ERROR_LIMIT, "nests tuples more than %d deep",
                             TW_MAX_TUPLE_DEPTH);
    if (check_pointers(s, tuple) != TW_OK)
        return TW_ERROR_LIMIT;
    const char *const *fields = tuple->as.tuple.fields;
    tw_head head = {
        .kind = is_constant ? TW_HEAD_CONSTANT + TW_ARG_TUPLE : TW_HEAD_TUPLE,
        .flag = fields != NULL,
        .count = (uint32_t)tuple->as.tuple.count,
    };
    add_head(s, head);
    for (size_t i = 0; i < tuple->as.tuple.count; i++) {
        if (fields && !fields[i])
            return tw_frame_fail(s->frame, TW_ERROR_VALUE, "has a field whose name is NULL");
        if (fields)
            tw_key_add_text(s->key, TW_ARG_STRING, fields[i], strlen(fields[i]));
        tw_status status = add_value(s, &tuple->as.tuple.items[i], is_constant, depth + 1);
        if (status != TW_OK)
            return status;
        if (tw_key_overflowed(s->key))
            return fail_size(s);
    }
    return TW_OK;
}

static bool is_well_formed(const tw_arg *value)
{
    switch (value->kind) {
    case TW_ARG_BUFFER:
        return (unsigned)value->as.buffer.dtype < TW_POINTER;
    case TW_ARG_MEMORY:
        return value->as.memory.block && (unsigned)element_of(value) < TW_POINTER;
    case TW_ARG_TYPE:
        return (unsigned)value->as.type.dtype < TW_POINTER && value->as.type.pointer_depth >= 0;
    case TW_ARG_STRING:
    case TW_ARG_BUILTIN:
        return value->as.string.text != NULL;
    case TW_ARG_TUPLE:
        return value->as.tuple.items || !value->as.tuple.count;
    case TW_ARG_NONE:
    case TW_ARG_BOOL:
    case TW_ARG_INT:
    case TW_ARG_FLOAT:
    case TW_ARG_FUNCTION:
    case TW_ARG_OBJECT:
        return true;
    case TW_ARG_TOKEN:
        break;
    }
    return false;
}

static tw_status add_constant(const specialiser *s, const tw_arg *value)
{
    if (is_array(value))
        return tw_frame_fail(s->frame, TW_ERROR_TYPE,
                             "is an array, which cannot be a constexpr; pass a number, or remove "
                             "the annotation");
    tw_key_add_constant(s->key, value);
    return TW_OK;
}

static tw_status add_value(const specialiser *s, const tw_arg *value, bool is_constant, int depth)
{
    if (!is_well_formed(value))
        return tw_frame_fail(s->frame, TW_ERROR_TYPE, "has an invalid kind, dtype or address");
    is_constant |= value->is_constexpr;
    if (value->kind == TW_ARG_TUPLE)
        return add_tuple(s, value, is_constant, depth);
    if (is_constant || value->kind == TW_ARG_NONE)
        return add_constant(s, value);
    const tw_arg *annotation = s->parameter->type;
    if (value->kind == TW_ARG_TYPE && s->types_are_values)
        return add_typed(s, value, value);
    if (annotation)
        return add_typed(s, annotation, value);
    if (is_array(value))
        return add_pointer(s, element_of(value), false, value);
    if (value->kind == TW_ARG_INT)
        return add_integer(s, value);
    if (value->kind == TW_ARG_FLOAT)
        return add_scalar(s, TW_F32, value);
    if (value->kind == TW_ARG_BOOL)
        return add_scalar(s, TW_BOOL, value);
    if (value->kind == TW_ARG_OBJECT)
        return tw_frame_fail(s->frame, TW_ERROR_TYPE,
                             "is %s; pass an array, a number or a tuple of them, or annotate the "
                             "parameter with tl.constexpr",
                             tw_arg_description(value));
    return add_constant(s, value);
}

tw_status tw_specialise(const tw_kernel *kernel, const tw_matched *matched, bool types_are_values,
                        const tw_gpu_options *gpu, tw_key *key, tw_frame *frame)
{
    specialiser s = {
        .key = key,
        .frame = frame,
        .types_are_values = types_are_values,
        .notes_multiples = gpu != NULL,
        .values_will_change = matched->values_will_change,
    };
    tw_frame_start(frame, kernel);
    key->word_count = 0;
    tw_key_add(key,
               (matched->debug ? TW_KEY_DEBUG : 0) | (matched->form_fma ? TW_KEY_FORM_FMA : 0) |
                   (matched->wide_addresses ? TW_KEY_WIDE_ADDRESSES : 0) |
                   (uint64_t)matched->checks * TW_KEY_CHECK | (gpu ? tw_key_pack_gpu(gpu) : 0));
    if (matched->interpret && !gpu)
        key->words[0] |= TW_KEY_INTERPRET;
    for (int i = 0; i < kernel->parameter_count; i++) {
        frame->parameter = i;
        s.parameter = &kernel->parameters[i];
        tw_status status = add_value(&s, matched->values[i], s.parameter->is_constexpr, 0);
        if (status != TW_OK)
            return status;
        if (tw_key_overflowed(key))
            return fail_size(&s);
    }
    return matched->checks ? tw_frame_add_extents(frame) : TW_OK;
}

static tw_status refill(tw_frame *frame, const uint64_t **at, const tw_arg *value);

static tw_status refill_tuple(tw_frame *frame, tw_head head, const uint64_t **at,
                              const tw_arg *value)
{
    if (value->kind != TW_ARG_TUPLE || value->as.tuple.count != head.count)
        return tw_frame_fail(frame, TW_ERROR_TYPE, "was compiled as a tuple of %u items",
                             (unsigned)head.count);
    tw_status status = TW_OK;
    for (uint32_t i = 0; status == TW_OK && i < head.count; i++) {
        if (head.flag)
            tw_key_skip_value(at);
        status = refill(frame, at, &value->as.tuple.items[i]);
    }
    return status;
}

static tw_status refill(tw_frame *frame, const uint64_t **at, const tw_arg *value)
{
    const uint64_t *start = *at;
    tw_head head = tw_key_read_head(at);
    if (head.kind >= TW_HEAD_CONSTANT) {
        *at = start;
        tw_key_skip_value(at);
        return TW_OK;
    }
    if (!is_well_formed(value))
        return tw_frame_fail(frame, TW_ERROR_TYPE, "has an invalid kind, dtype or address");
    if (head.kind == TW_HEAD_TUPLE)
        return refill_tuple(frame, head, at, value);
    if (head.is_multiple && !is_multiple(value))
        return tw_frame_fail(
            frame, TW_ERROR_VALUE,
            "was compiled as a multiple of %d, or as aligned to as many bytes, but "
            "is not; list it in do_not_specialize_on_alignment",
            TW_DIVISIBILITY);
    if (head.kind == TW_HEAD_SCALAR)
        return tw_frame_add_scalar(frame, head.dtype, value);
    if (head.kind == TW_HEAD_ONE) {
        if (value->kind == TW_ARG_INT && value->as.integer.low == 1 && !value->as.integer.high)
            return TW_OK;
        return tw_frame_fail(frame, TW_ERROR_VALUE,
                             "was compiled as the constant 1; list it in do_not_specialize");
    }
    if (is_array(value) && element_of(value) != head.dtype &&
        !frame->kernel->parameters[frame->parameter].type)
        return tw_frame_fail(frame, TW_ERROR_TYPE, "holds %s, but was compiled for %s",
                             tw_dtype_name(element_of(value)), tw_dtype_name(head.dtype));
    return tw_frame_add_pointer(frame, head.dtype, value);
}

/* The argument lists that Triton's versions have passed to a compiled kernel. */
typedef enum omission {
    OMIT_NOTHING,
    OMIT_ANNOTATED,
    OMIT_CONSTANTS
} omission;

static bool is_omitted(omission omit, const tw_kernel_parameter *parameter, const uint64_t *at)
{
    if (omit == OMIT_CONSTANTS)
        return tw_key_read_head(&at).kind >= TW_HEAD_CONSTANT;
    return omit == OMIT_ANNOTATED && parameter->is_constexpr;
}

static size_t count_given(const tw_family *family, omission omit)
{
    size_t count = 0;
    const uint64_t *at = family->words + 1;
    for (int i = 0; i < family->kernel->parameter_count; i++) {
        count += !is_omitted(omit, &family->kernel->parameters[i], at);
        tw_key_skip_value(&at);
    }
    return count;
}

tw_status tw_specialise_as(const tw_family *family, const tw_call *call, tw_frame *frame)
{
    const tw_kernel *kernel = family->kernel;
    tw_frame_start(frame, kernel);
    omission omit = OMIT_NOTHING;
    if (call->count != (size_t)kernel->parameter_count)
        omit = call->count == count_given(family, OMIT_ANNOTATED) ? OMIT_ANNOTATED : OMIT_CONSTANTS;
    if (call->name_count || (omit == OMIT_CONSTANTS && call->count != count_given(family, omit)))
        return tw_fail(TW_ERROR_TYPE,
                       "compiled %s() takes %d positional arguments, or %zu without its "
                       "constants, but %zu were given",
                       kernel->name, kernel->parameter_count, count_given(family, OMIT_CONSTANTS),
                       call->count - call->name_count);
    const uint64_t *at = family->words + 1;
    const tw_arg *next = call->args;
    tw_status status = TW_OK;
    for (int i = 0; status == TW_OK && i < kernel->parameter_count; i++) {
        frame->parameter = i;
        if (is_omitted(omit, &kernel->parameters[i], at))
            tw_key_skip_value(&at);
        else
            status = refill(frame, &at, next++);
    }
    return status == TW_OK && family->words[0] & TW_KEY_CHECK ? tw_frame_add_extents(frame)
                                                              : status;
}
