#include "runtime/variant.h"

#include "base/environment.h"
#include "device/device.h"
#include "runtime/alias.h"
#include "runtime/derive/derivative.h"
#include "runtime/explain.h"
#include "runtime/profile/hooks.h"
#include "runtime/profile/origin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The trie consumes the top bits first, which every word of the key affects. */
static uint64_t hash_key(const tw_key *key)
{
    uint64_t hash = 0;
    for (int i = 0; i < key->word_count; i++)
        hash = ((hash << 5 | hash >> 59) ^ key->words[i]) * 0x9E3779B97F4A7C15U;
    return hash;
}

static size_t key_size(const tw_key *key)
{
    return (size_t)key->word_count * sizeof(uint64_t);
}

static tw_family *new_family(tw_kernel *kernel, const tw_key *key, uint64_t hash)
{
    tw_family *family = calloc(1, sizeof *family + key_size(key));
    if (!family)
        return NULL;
    family->kernel = kernel;
    family->hash = hash;
    family->word_count = key->word_count;
    memcpy(family->words, key->words, key_size(key));
    return family;
}

tw_status tw_family_get(tw_kernel *kernel, const tw_key *key, tw_family **family)
{
    uint64_t hash = hash_key(key);
    _Atomic(tw_family *) *link = &kernel->families;
    for (uint64_t path = hash;; path <<= TW_TRIE_BITS) {
        tw_family *node = atomic_load_explicit(link, memory_order_acquire);
        if (!node) {
            tw_family *added = new_family(kernel, key, hash);
            if (!added)
                return tw_fail_memory();
            if (atomic_compare_exchange_strong(link, &node, added))
                node = added;
            else
                free(added);
        }
        if (node->hash == hash && node->word_count == key->word_count &&
            memcmp(node->words, key->words, key_size(key)) == 0) {
            *family = node;
            return TW_OK;
        }
        link = &node->children[path >> (64 - TW_TRIE_BITS)];
    }
}

static void free_variant(tw_variant *variant)
{
    tw_compiled_free(&variant->compiled);
    free(variant);
}

void tw_family_free(tw_family *family)
{
    if (!family)
        return;
    for (int i = 0; i < TW_TRIE_WIDTH; i++)
        tw_family_free(atomic_load(&family->children[i]));
    tw_variant *variant = atomic_load(&family->variants);
    while (variant) {
        tw_variant *next = variant->next;
        free_variant(variant);
        variant = next;
    }
    free(family);
}

static size_t groups_size(const tw_frame *frame)
{
    return (size_t)frame->pointer_count * sizeof(uint16_t);
}

static const tw_image_parameter *uses_of(const tw_variant *variant)
{
    return variant->compiled.program->image.parameters;
}

/* Each variant is judged by its own stores, since optimising may have removed some. */
static tw_variant *find_variant(tw_variant *variant, const tw_frame *frame, unsigned distrusted)
{
    uint16_t groups[TW_MAX_ARGUMENTS];
    for (; variant; variant = variant->next) {
        tw_alias_groups(frame, uses_of(variant), groups);
        if (variant->distrusted == distrusted &&
            memcmp(variant->groups, groups, groups_size(frame)) == 0)
            break;
    }
    return variant;
}

tw_front_request tw_family_request(const tw_family *family, const tw_binding *bindings)
{
    return (tw_front_request){
        .host = &family->kernel->host,
        .function = family->kernel->function,
        .bindings = bindings,
        .binding_count = family->kernel->parameter_count,
        .debug = family->words[0] & (TW_KEY_DEBUG | TW_KEY_CHECK),
    };
}

tw_compile_options tw_family_options(const tw_family *family)
{
    tw_gpu_options gpu = tw_key_unpack_gpu(family->words[0]);
    if (gpu.capability)
        gpu.withheld = family->kernel->withheld & tw_capability_chip(gpu.capability)->features;
    return (tw_compile_options){
        .form_fma = family->words[0] & TW_KEY_FORM_FMA,
        .wide_addresses = family->words[0] & TW_KEY_WIDE_ADDRESSES,
        .checks = tw_key_checks(family->words[0]),
        .gpu = gpu,
        .without_line_table = tw_environment_flag("TRITON_DISABLE_LINE_INFO"),
    };
}

void tw_family_target(const tw_family *family, char name[TW_CHIP_NAME_SIZE])
{
    int capability = tw_key_unpack_gpu(family->words[0]).capability;
    if (capability)
        tw_capability_name(capability, name);
    else
        (void)snprintf(name, TW_CHIP_NAME_SIZE, "%s", tw_cpu_device()->name);
}

typedef struct decoding {
    const tw_variant *variant;
    const tw_binding *bindings;
    const char *title;
} decoding;

static void decode_bindings(tw_compiler *c, void *data)
{
    decoding *job = data;
    job->bindings = tw_key_bindings(c, job->variant->family, job->variant->groups);
    const tw_kernel *kernel = job->variant->family->kernel;
    const tw_kernel *model = kernel->model ? kernel->model : kernel;
    job->title = model->title_of ? model->title_of(c, kernel, job->bindings) : kernel->name;
}

static tw_showing showing_of(const tw_family *family)
{
    if (family->words[0] & TW_KEY_INTERPRET)
        return TW_SHOWING_SITES;
    const tw_kernel *kernel = family->kernel;
    return kernel->interprets || kernel->derivative ? TW_SHOWING_IGNORED : TW_SHOWING_REFUSED;
}

static tw_status compile_variant(tw_variant *variant, int slot_count)
{
    const tw_kernel *kernel = variant->family->kernel;
    tw_compiler arena = {0};
    decoding job = {.variant = variant};
    tw_status status = tw_compiler_run(&arena, decode_bindings, &job);
    if (status == TW_OK) {
        tw_front_request request = tw_family_request(variant->family, job.bindings);
        request.showing = showing_of(variant->family);
        tw_compile_options options = tw_family_options(variant->family);
        options.gpu.withheld |= variant->distrusted;
        if (kernel->derivative)
            tw_derivative_request(variant->family, &request);
        status = tw_compile(&request, &options, &variant->compiled);
    }
    if (status == TW_OK && kernel->derivative)
        job.title = variant->compiled.program->image.name;
    if (status == TW_OK)
        status = tw_origin_attach(&variant->compiled, job.title);
    tw_compiler_free(&arena);
    if (status == TW_OK && variant->compiled.program->image.parameter_count != slot_count)
        return tw_fail(TW_ERROR_INTERNAL, "Tilewright has a bug: %s() takes %d values, not %d",
                       kernel->name, variant->compiled.program->image.parameter_count, slot_count);
    return status;
}

/* Returns the variant that the family keeps: this one, or another thread's equal of it. */
static tw_variant *publish(tw_variant *variant, const tw_frame *frame)
{
    _Atomic(tw_variant *) *first = &variant->family->variants;
    variant->next = atomic_load(first);
    do {
        tw_variant *rival = find_variant(variant->next, frame, variant->distrusted);
        if (rival) {
            free_variant(variant);
            return rival;
        }
    } while (!atomic_compare_exchange_weak(first, &variant->next, variant));
    return variant;
}

/* Which pointers are written is not known until the code exists, so it is compiled as if all were.
   It is then filed under the groups that launches will ask for, which are no coarser. */
__attribute__((noinline)) static tw_status add_variant(tw_family *family, const tw_frame *frame,
                                                       unsigned distrusted, tw_variant **result)
{
    tw_explain_compilation(family, frame);
    tw_variant *variant = calloc(1, sizeof *variant + groups_size(frame));
    if (!variant)
        return tw_fail_memory();
    variant->family = family;
    variant->distrusted = distrusted;
    tw_family_target(family, variant->target);
    tw_alias_groups(frame, NULL, variant->groups);
    int64_t start = tw_ticks_now();
    tw_status status = compile_variant(variant, frame->slot_count);
    if (status != TW_OK) {
        free_variant(variant);
        return status;
    }
    if (tw_profile_is_on())
        tw_profile_note_compilation(variant->compiled.program, start);
    tw_alias_groups(frame, uses_of(variant), variant->groups);
    *result = publish(variant, frame);
    return TW_OK;
}

tw_status tw_variant_get_without(tw_family *family, const tw_frame *frame, unsigned distrusted,
                                 tw_variant **variant)
{
    tw_variant *first = atomic_load_explicit(&family->variants, memory_order_acquire);
    *variant = find_variant(first, frame, distrusted);
    return *variant ? TW_OK : add_variant(family, frame, distrusted, variant);
}

const char *tw_variant_name(const tw_variant *variant)
{
    return variant ? variant->family->kernel->name : NULL;
}

const char *tw_variant_hash(const tw_variant *variant)
{
    return variant ? variant->compiled.hash : NULL;
}

const char *tw_variant_target(const tw_variant *variant)
{
    return variant ? variant->target : NULL;
}

const char *tw_stage_name(size_t index)
{
    return tw_target_stage_name(NULL, index);
}

const char *tw_target_stage_name(const char *target, size_t index)
{
    tw_compile_stage stage;
    return tw_compile_stage_at(tw_target_is_chip(target), index, &stage)
               ? tw_compile_stage_name(stage)
               : NULL;
}

tw_status tw_variant_text(const tw_variant *variant, const char *stage, char **text)
{
    if (text)
        *text = NULL;
    if (!variant || !stage || !text)
        return tw_fail(TW_ERROR_VALUE, "tw_variant_text: an argument is NULL");
    tw_compile_stage found;
    for (size_t i = 0; tw_compile_stage_at(tw_target_is_chip(variant->target), i, &found); i++) {
        if (strcmp(tw_compile_stage_name(found), stage) == 0)
            return tw_compiled_text(&variant->compiled, found, text);
    }
    return tw_fail(TW_ERROR_VALUE, "there is no stage '%s' for %s; tw_target_stage_name lists them",
                   stage, variant->target);
}
