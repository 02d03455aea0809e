/* Making a derived kernel, and compiling its variants. */
#include "runtime/derive/derivative.h"

#include "base/embedded.h"
#include "base/environment.h"
#include "base/text.h"
#include "front/module.h"
#include "ir/builder.h"
#include "runtime/key.h"

#include <stdlib.h>
#include <tilewright/args.h>

extern const tw_embedded_file tw_derivative_files[];

typedef struct {
    const tw_kernel *original;
    tw_signature signature;
} description;

static void describe(tw_compiler *c, void *data)
{
    static const tw_arg none = {.kind = TW_ARG_NONE};
    static const tw_arg real = {.kind = TW_ARG_TYPE, .as.type.dtype = TW_F64};
    static const tw_arg whole = {.kind = TW_ARG_TYPE, .as.type.dtype = TW_I64};
    static const tw_kernel_parameter hidden[TW_HIDDEN_COUNT] = {
        [TW_HIDDEN_PLAN] = {.name = "(plan)", .is_constexpr = true},
        [TW_HIDDEN_TANGENTS] = {.name = "(tangents)", .type = &real},
        [TW_HIDDEN_BUFFERS] = {.name = "(shadows)"},
        [TW_HIDDEN_NUMBERS] = {.name = "(sizes)",
                               .type = &whole,
                               .do_not_specialize_on_alignment = true},
    };
    description *job = data;
    int count = job->original->parameter_count;
    tw_kernel_parameter *all = TW_NEW_ARRAY(c, tw_kernel_parameter, 2 * count + TW_HIDDEN_COUNT);
    tw_kernel_parameter *next = all + count;
    for (int i = 0; i < count; i++, next++) {
        all[i] = job->original->parameters[i];
        next->name = tw_format(c, "%s.shadow", all[i].name);
        next->default_value = &none;
    }
    for (int i = 0; i < TW_HIDDEN_COUNT; i++, next++) {
        *next = hidden[i];
        next->default_value = &none;
        next->is_keyword_only = true;
    }
    job->signature = (tw_signature){
        .size = sizeof(tw_signature),
        .parameter_size = sizeof(tw_kernel_parameter),
        .name = job->original->name,
        .parameters = all,
        .parameter_count = (size_t)(next - all),
    };
}

static void inherit_settings(tw_kernel *kernel, const tw_kernel *original)
{
    kernel->wide_addresses = original->wide_addresses;
    kernel->checks = original->checks;
    kernel->simulated_capability = original->simulated_capability;
    kernel->staging_device = original->staging_device;
    kernel->interprets = false;
    kernel->compares = false;
}

static tw_status make_chores(tw_derivative *derivative)
{
    static const char *const names[TW_CHORE_COUNT] = {"shadows.clear_shadow", "shadows.copy_shadow",
                                                      "shadows.add_shadows"};
    tw_module *module = NULL;
    tw_status status = tw_module_embed(tw_derivative_files, &module);
    for (int i = 0; status == TW_OK && i < TW_CHORE_COUNT; i++) {
        status = tw_kernel_from_module(module, names[i], &derivative->chores[i]);
        if (status == TW_OK)
            inherit_settings(derivative->chores[i], derivative->original);
    }
    tw_module_release(module);
    return status;
}

static tw_status attach(tw_kernel *derived, tw_kernel *original, tw_derivative_mode mode)
{
    derived->derivative = calloc(1, sizeof *derived->derivative);
    if (!derived->derivative)
        return tw_fail_memory();
    derived->derivative->original = original;
    derived->derivative->mode = mode;
    inherit_settings(derived, original);
    return mode == TW_REVERSE_MODE ? make_chores(derived->derivative) : TW_OK;
}

/* Threads that arrive together each make one, and all but one drop theirs. */
static tw_status make_derived(tw_kernel *kernel, tw_derivative_mode mode, tw_kernel **derived)
{
    tw_compiler arena = {0};
    description job = {.original = kernel};
    tw_kernel *made = NULL;
    tw_status status = tw_compiler_run(&arena, describe, &job);
    if (status == TW_OK)
        status = tw_kernel_from_host(&kernel->host, kernel->function, &job.signature, &made);
    tw_compiler_free(&arena);
    if (status == TW_OK)
        status = attach(made, kernel, mode);
    if (status == TW_OK && atomic_compare_exchange_strong(&kernel->derived[mode], derived, made))
        *derived = made;
    else
        tw_kernel_free(made);
    return status;
}

tw_status tw_kernel_derive(tw_kernel *kernel, tw_derivative_mode mode, tw_kernel **derived)
{
    if (derived)
        *derived = NULL;
    if (!kernel || !derived)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_derive: an argument is NULL");
    if (mode != TW_FORWARD_MODE && mode != TW_REVERSE_MODE)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_derive: there is no mode %d", (int)mode);
    if (kernel->derivative)
        return tw_fail(TW_ERROR_VALUE, "cannot differentiate the derivative of %s() again",
                       kernel->name);
    *derived = atomic_load(&kernel->derived[mode]);
    tw_status status = *derived ? TW_OK : make_derived(kernel, mode, derived);
    tw_kernel_retain(*derived);
    return status;
}

void tw_derivative_free(tw_derivative *derivative)
{
    if (!derivative)
        return;
    for (int i = 0; i < TW_CHORE_COUNT; i++)
        tw_kernel_release(derivative->chores[i]);
    for (int i = 0; i < TW_REMEMBERED_SURVEYS; i++)
        free(atomic_load(&derivative->surveys[i]));
    free(derivative);
}

static void add_parameters(tw_compiler *c, tw_function *kernel, const tw_binding *tuple)
{
    tw_builder b = {.c = c, .function = kernel, .region = kernel->body};
    for (int i = 0; i < tuple->item_count; i++) {
        const tw_binding *item = &tuple->items[i];
        tw_ir_parameter(&b, (item->is_pointer ? tw_type_pointer : tw_type_scalar)(item->dtype),
                        (tw_parameter){"workspace", item->divisibility, item->alias_group});
    }
}

static tw_function *derive(tw_compiler *c, tw_function *kernel, const tw_front_request *request)
{
    const tw_family *family = request->transform_data;
    const tw_binding *hidden = request->bindings + 2 * (size_t)request->binding_count;
    const tw_arg *bytes = &hidden[TW_HIDDEN_PLAN].constant;
    tw_derive_plan *plan = TW_NEW(c, tw_derive_plan);
    if (bytes->kind != TW_ARG_STRING || bytes->as.string.size > sizeof *plan)
        tw_status_raise(c, TW_ERROR_VALUE, NULL,
                        "the derivative of %s() is compiled when it is launched", kernel->name);
    memcpy(plan, bytes->as.string.text, bytes->as.string.size);
    TW_INVARIANT(c, plan->parameter_count == kernel->parameters.count);
    for (int i = TW_HIDDEN_TANGENTS; i < TW_HIDDEN_COUNT; i++)
        add_parameters(c, kernel, &hidden[i]);
    tw_parameter *named = kernel->parameters.items;
    for (int i = 0; i < plan->parameter_count; i++) {
        const tw_derive_parameter *parameter = &plan->parameters[i];
        const char *name = tw_format(c, "%s.shadow", named[i].name);
        if (parameter->shadow != TW_NO_PARAMETER)
            named[parameter->shadow].name = name;
        if (parameter->aide != TW_NO_PARAMETER)
            named[parameter->aide].name = name;
    }
    tw_derive_request derivation = {
        .stage = (tw_derive_stage)plan->stage,
        .parameters = plan->parameters,
        .parameter_count = plan->parameter_count,
        .first_setting = plan->first_setting,
        .wide_addresses = family->words[0] & TW_KEY_WIDE_ADDRESSES,
        .verify = tw_environment_wants_verification(),
    };
    return tw_derive(c, kernel, &derivation);
}

void tw_derivative_request(const tw_family *family, tw_front_request *request)
{
    request->binding_count = family->kernel->derivative->original->parameter_count;
    request->transform = derive;
    request->transform_data = family;
}
