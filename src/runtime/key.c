#include "runtime/key.h"

#include <tilewright/args.h>

enum {
    AT_COOPERATIVE = 7,
    AT_CAPABILITY = 8,
    AT_WARPS = 18,
    AT_STAGES = 24,
    AT_REGISTERS = 32,
    AT_PRECISION = 40,
    AT_SHARED_LIMIT = 42,
    AT_END = 63
};

uint64_t tw_key_pack_gpu(const tw_gpu_options *options)
{
    return (uint64_t)options->is_cooperative << AT_COOPERATIVE |
           (uint64_t)options->capability << AT_CAPABILITY | (uint64_t)options->warps << AT_WARPS |
           (uint64_t)options->stages << AT_STAGES |
           (uint64_t)options->max_registers << AT_REGISTERS |
           (uint64_t)options->precision << AT_PRECISION |
           (uint64_t)options->shared_limit << AT_SHARED_LIMIT;
}

static int bits_between(uint64_t word, int begin, int end)
{
    return (int)(word >> begin & ((UINT64_C(1) << (end - begin)) - 1));
}

tw_gpu_options tw_key_unpack_gpu(uint64_t word)
{
    return (tw_gpu_options){
        .is_cooperative = bits_between(word, AT_COOPERATIVE, AT_CAPABILITY),
        .capability = bits_between(word, AT_CAPABILITY, AT_WARPS),
        .warps = bits_between(word, AT_WARPS, AT_STAGES),
        .stages = bits_between(word, AT_STAGES, AT_REGISTERS),
        .max_registers = bits_between(word, AT_REGISTERS, AT_PRECISION),
        .precision = (tw_precision)bits_between(word, AT_PRECISION, AT_SHARED_LIMIT),
        .shared_limit = bits_between(word, AT_SHARED_LIMIT, AT_END),
    };
}

/* Text is stored with a NUL, so that it can be used in place. */
static size_t text_words(size_t size)
{
    return size / sizeof(uint64_t) + 1;
}

void tw_key_add_text(tw_key *key, tw_arg_kind kind, const char *text, size_t size)
{
    tw_head head = {.kind = TW_HEAD_CONSTANT + (int)kind, .count = (uint32_t)size};
    tw_key_add(key, tw_head_pack(head));
    size_t words = text_words(size);
    if (words + (size_t)key->word_count > TW_MAX_KEY_WORDS) {
        key->word_count = TW_MAX_KEY_WORDS + 1;
        return;
    }
    uint64_t *start = &key->words[key->word_count];
    start[words - 1] = 0;
    if (size)
        memcpy(start, text, size);
    key->word_count += (int)words;
}

void tw_key_add_constant(tw_key *key, const tw_arg *constant)
{
    tw_head head = {.kind = TW_HEAD_CONSTANT + (int)constant->kind};
    uint64_t payload = 0;
    switch (constant->kind) {
    case TW_ARG_STRING:
    case TW_ARG_BUILTIN:
        tw_key_add_text(key, constant->kind, constant->as.string.text, constant->as.string.size);
        return;
    case TW_ARG_INT:
        tw_key_add(key, tw_head_pack(head));
        tw_key_add(key, constant->as.integer.low);
        tw_key_add(key, (uint64_t)constant->as.integer.high);
        return;
    case TW_ARG_BOOL:
        head.flag = constant->as.boolean;
        break;
    case TW_ARG_FLOAT:
        memcpy(&payload, &constant->as.real, sizeof payload);
        break;
    case TW_ARG_TYPE:
        head.dtype = constant->as.type.dtype;
        head.flag = constant->as.type.is_const;
        head.count = (uint32_t)constant->as.type.pointer_depth;
        break;
    case TW_ARG_FUNCTION:
    case TW_ARG_OBJECT:
        memcpy(&payload, &constant->as.handle, sizeof constant->as.handle);
        break;
    case TW_ARG_NONE:
    case TW_ARG_TUPLE:
    case TW_ARG_BUFFER:
    case TW_ARG_MEMORY:
    case TW_ARG_TOKEN:
        break;
    }
    tw_key_add(key, tw_head_pack(head));
    tw_key_add(key, payload);
}

tw_head tw_key_read_head(const uint64_t **at)
{
    uint64_t word = *(*at)++;
    return (tw_head){
        .kind = (int)(word & 0xFF),
        .dtype = (tw_dtype)(word >> 8 & 0xFF),
        .flag = word >> 16 & 1,
        .is_multiple = word >> 17 & 1,
        .count = (uint32_t)(word >> 32),
    };
}

static bool is_tuple(tw_head head)
{
    return head.kind == TW_HEAD_TUPLE || head.kind == TW_HEAD_CONSTANT + TW_ARG_TUPLE;
}

/* Reads what follows the head of any constant but a tuple. */
static tw_arg read_leaf(tw_head head, const uint64_t **at)
{
    tw_arg constant = tw_arg_of_kind((tw_arg_kind)(head.kind - TW_HEAD_CONSTANT));
    const uint64_t *payload = (*at)++;
    switch (constant.kind) {
    case TW_ARG_STRING:
    case TW_ARG_BUILTIN:
        constant.as.string.text = (const char *)payload;
        constant.as.string.size = head.count;
        *at = payload + text_words(head.count);
        break;
    case TW_ARG_INT:
        constant.as.integer.low = payload[0];
        constant.as.integer.high = (int64_t)payload[1];
        *at = payload + 2;
        break;
    case TW_ARG_BOOL:
        constant.as.boolean = head.flag;
        break;
    case TW_ARG_FLOAT:
        memcpy(&constant.as.real, payload, sizeof *payload);
        break;
    case TW_ARG_TYPE:
        constant.as.type.dtype = head.dtype;
        constant.as.type.is_const = head.flag;
        constant.as.type.pointer_depth = (int)head.count;
        break;
    case TW_ARG_FUNCTION:
    case TW_ARG_OBJECT:
        memcpy(&constant.as.handle, payload, sizeof constant.as.handle);
        break;
    case TW_ARG_NONE:
    case TW_ARG_TUPLE:
    case TW_ARG_BUFFER:
    case TW_ARG_MEMORY:
    case TW_ARG_TOKEN:
        break;
    }
    return constant;
}

void tw_key_skip_value(const uint64_t **at)
{
    tw_head head = tw_key_read_head(at);
    if (is_tuple(head)) {
        for (uint32_t i = 0; i < head.count * (head.flag ? 2 : 1); i++)
            tw_key_skip_value(at);
    } else if (head.kind >= TW_HEAD_CONSTANT) {
        read_leaf(head, at);
    }
}

static const char *read_field(const uint64_t **at)
{
    tw_head head = tw_key_read_head(at);
    return read_leaf(head, at).as.string.text;
}

static tw_arg read_constant(tw_compiler *c, tw_head head, const uint64_t **at)
{
    if (!is_tuple(head))
        return read_leaf(head, at);
    tw_arg *items = TW_NEW_ARRAY(c, tw_arg, head.count);
    const char **fields = head.flag ? TW_NEW_ARRAY(c, const char *, head.count) : NULL;
    for (uint32_t i = 0; i < head.count; i++) {
        if (fields)
            fields[i] = read_field(at);
        items[i] = read_constant(c, tw_key_read_head(at), at);
    }
    tw_arg tuple = tw_arg_tuple(items, head.count);
    tuple.as.tuple.fields = fields;
    return tuple;
}

static tw_binding read_binding(tw_compiler *c, const uint64_t **at, const uint16_t **groups)
{
    tw_head head = tw_key_read_head(at);
    if (head.kind >= TW_HEAD_CONSTANT)
        return (tw_binding){.kind = TW_BIND_CONSTANT, .constant = read_constant(c, head, at)};
    if (head.kind == TW_HEAD_ONE)
        return (tw_binding){.kind = TW_BIND_ONE, .constant = tw_arg_int(1), .dtype = TW_I32};
    if (head.kind != TW_HEAD_TUPLE) {
        tw_binding binding = {.kind = TW_BIND_RUNTIME, .dtype = head.dtype};
        binding.divisibility = head.is_multiple ? TW_DIVISIBILITY : 1;
        if (head.kind == TW_HEAD_POINTER) {
            binding.is_pointer = true;
            binding.is_const = head.flag;
            binding.alias_group = TW_ALIAS_ANY + 1 + *(*groups)++;
        }
        return binding;
    }
    tw_binding *items = TW_NEW_ARRAY(c, tw_binding, head.count);
    const char **fields = head.flag ? TW_NEW_ARRAY(c, const char *, head.count) : NULL;
    for (uint32_t i = 0; i < head.count; i++) {
        if (fields)
            fields[i] = read_field(at);
        items[i] = read_binding(c, at, groups);
    }
    return (tw_binding){
        .kind = TW_BIND_TUPLE,
        .items = items,
        .item_count = (int)head.count,
        .fields = fields,
    };
}

const tw_binding *tw_key_bindings(tw_compiler *c, const tw_family *family, const uint16_t *groups)
{
    int count = family->kernel->parameter_count;
    tw_binding *bindings = TW_NEW_ARRAY(c, tw_binding, count);
    const uint64_t *at = family->words + 1;
    for (int i = 0; i < count; i++)
        bindings[i] = read_binding(c, &at, &groups);
    return bindings;
}

static const tw_arg *as_arguments(tw_compiler *c, const tw_binding *bindings, int count)
{
    tw_arg *args = TW_NEW_ARRAY(c, tw_arg, count);
    for (int i = 0; i < count; i++) {
        const tw_binding *binding = &bindings[i];
        if (binding->kind == TW_BIND_TUPLE) {
            args[i] = tw_arg_tuple(as_arguments(c, binding->items, binding->item_count),
                                   (size_t)binding->item_count);
            args[i].as.tuple.fields = binding->fields;
        } else if (binding->kind == TW_BIND_RUNTIME) {
            args[i] = tw_arg_type(binding->dtype);
            args[i].as.type.pointer_depth = binding->is_pointer;
            args[i].as.type.is_const = binding->is_const;
            args[i].as.type.is_multiple_of_16 = binding->divisibility == TW_DIVISIBILITY;
        } else {
            args[i] = binding->constant;
            args[i].is_constexpr = binding->kind == TW_BIND_CONSTANT;
        }
    }
    return args;
}

const tw_arg *tw_key_arguments(tw_compiler *c, const tw_family *family)
{
    static const uint16_t any_groups[TW_MAX_ARGUMENTS];
    return as_arguments(c, tw_key_bindings(c, family, any_groups), family->kernel->parameter_count);
}
