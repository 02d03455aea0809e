/* Making and freeing kernels. A kernel copies its signature into an arena of its own. */
#include "runtime/kernel.h"

#include "base/environment.h"
#include "device/device.h"
#include "front/module.h"
#include "runtime/checks.h"
#include "runtime/debug/debugged.h"
#include "runtime/derive/derivative.h"
#include "runtime/destination.h"
#include "runtime/variant.h"

#include <stdlib.h>
#include <tilewright/args.h>

typedef struct creation {
    tw_kernel *kernel;
    const tw_signature *signature; /* or else the module's kernel called `name` */
    const char *name;
} creation;

static const char *copy_name(tw_compiler *c, const char *name)
{
    if (!name)
        tw_status_raise(c, TW_ERROR_VALUE, NULL, "a name in the kernel's signature is NULL");
    return tw_arena_string(c, name, strlen(name));
}

static void copy_contents(tw_compiler *c, tw_arg *arg, int depth)
{
    if (arg->kind == TW_ARG_STRING || arg->kind == TW_ARG_BUILTIN)
        arg->as.string.text = tw_arena_string(c, arg->as.string.text, arg->as.string.size);
    if (arg->kind != TW_ARG_TUPLE)
        return;
    if (depth == TW_MAX_TUPLE_DEPTH)
        tw_status_raise(c, TW_ERROR_LIMIT, NULL, "a default value nests tuples more than %d deep",
                        TW_MAX_TUPLE_DEPTH);
    size_t count = arg->as.tuple.count;
    tw_arg *items = TW_COPY_ARRAY(c, tw_arg, arg->as.tuple.items, count);
    const char **fields = arg->as.tuple.fields ? TW_NEW_ARRAY(c, const char *, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        copy_contents(c, &items[i], depth + 1);
        if (fields)
            fields[i] = copy_name(c, arg->as.tuple.fields[i]);
    }
    arg->as.tuple.items = items;
    arg->as.tuple.fields = fields;
}

void tw_arg_copy_contents(tw_compiler *c, tw_arg *arg)
{
    copy_contents(c, arg, 0);
}

static const tw_arg *copy_arg(tw_compiler *c, const tw_arg *arg)
{
    if (!arg)
        return NULL;
    tw_arg *copy = TW_COPY_ARRAY(c, tw_arg, arg, 1);
    copy_contents(c, copy, 0);
    return copy;
}

static void check_annotation(tw_compiler *c, const tw_kernel_parameter *parameter)
{
    const tw_arg *type = parameter->type;
    if (!type)
        return;
    if (type->kind != TW_ARG_TYPE || (unsigned)type->as.type.dtype >= TW_POINTER ||
        (unsigned)type->as.type.pointer_depth > 1)
        tw_status_raise(c, TW_ERROR_TYPE, NULL,
                        "parameter '%s' must be annotated with a dtype or a pointer to one",
                        parameter->name);
}

static void copy_signature(tw_compiler *c, tw_kernel *kernel, const tw_signature *signature)
{
    kernel->name = copy_name(c, signature->name);
    if (signature->parameter_count > TW_MAX_ARGUMENTS)
        tw_status_raise(c, TW_ERROR_LIMIT, NULL,
                        "%s() has %zu parameters, or %zu bytes; the limit is %d, or %zu bytes",
                        kernel->name, signature->parameter_count,
                        signature->parameter_count * sizeof(uint64_t), TW_MAX_ARGUMENTS,
                        TW_MAX_ARGUMENTS * sizeof(uint64_t));
    kernel->parameter_count = (int)signature->parameter_count;
    kernel->parameters =
        TW_COPY_ARRAY(c, tw_kernel_parameter, signature->parameters, kernel->parameter_count);
    kernel->variadic = -1;
    for (int i = 0; i < kernel->parameter_count; i++) {
        tw_kernel_parameter *parameter = &kernel->parameters[i];
        parameter->name = copy_name(c, parameter->name);
        check_annotation(c, parameter);
        parameter->type = copy_arg(c, parameter->type);
        parameter->default_value = copy_arg(c, parameter->default_value);
        if (parameter->is_variadic) {
            if (kernel->positional_count != i)
                tw_status_raise(c, TW_ERROR_VALUE, NULL,
                                "variadic parameter '%s' must follow the positional ones directly",
                                parameter->name);
            kernel->variadic = i;
        } else if (kernel->positional_count == i && !parameter->is_keyword_only) {
            kernel->positional_count++;
        }
    }
}

static void adopt_module_kernel(tw_compiler *c, tw_kernel *kernel, const char *name)
{
    const tw_module_kernel *found = tw_module_find(c, kernel->module, name);
    tw_kernel_parameter *parameters = TW_NEW_ARRAY(c, tw_kernel_parameter, found->parameter_count);
    tw_arg *types = TW_NEW_ARRAY(c, tw_arg, found->parameter_count);
    for (int i = 0; i < found->parameter_count; i++) {
        const tw_module_parameter *given = &found->parameters[i];
        types[i] = tw_arg_type(given->dtype);
        parameters[i] = (tw_kernel_parameter){
            .name = given->name,
            .type = given->has_dtype ? &types[i] : NULL,
            .default_value = given->has_default ? &given->default_value : NULL,
            .is_constexpr = given->is_constexpr,
            .is_const = given->is_const,
            .do_not_specialize = given->do_not_specialize,
            .do_not_specialize_on_alignment =
                given->do_not_specialize || given->do_not_specialize_on_alignment,
            .is_positional_only = given->is_positional_only,
            .is_keyword_only = given->is_keyword_only,
        };
    }
    kernel->host = *found->host;
    kernel->function = found->function;
    tw_signature signature = {
        .name = found->name,
        .parameters = parameters,
        .parameter_count = (size_t)found->parameter_count,
    };
    copy_signature(c, kernel, &signature);
}

static void describe_kernel(tw_compiler *c, void *data)
{
    const creation *job = data;
    if (job->signature)
        copy_signature(c, job->kernel, job->signature);
    else
        adopt_module_kernel(c, job->kernel, job->name);
}

static tw_status finish_creation(creation *job, tw_kernel **kernel)
{
    atomic_init(&job->kernel->references, 1);
    atomic_init(&job->kernel->families, NULL);
    job->kernel->wide_addresses = tw_environment_flag("TILEWRIGHT_WIDE_ADDRESSES");
    tw_status status = tw_checks_from_environment(&job->kernel->checks);
    if (status == TW_OK)
        status = tw_kernel_read_detours(job->kernel);
    if (status == TW_OK)
        status = tw_kernel_read_debugging(job->kernel);
    if (status == TW_OK)
        status = tw_compiler_run(&job->kernel->arena, describe_kernel, job);
    if (status == TW_OK)
        *kernel = job->kernel;
    else
        tw_kernel_release(job->kernel);
    return status;
}

tw_status tw_kernel_from_module(tw_module *module, const char *name, tw_kernel **kernel)
{
    if (kernel)
        *kernel = NULL;
    if (!module || !name || !kernel)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_from_module: an argument is NULL");
    creation job = {.kernel = calloc(1, sizeof(tw_kernel)), .name = name};
    if (!job.kernel)
        return tw_fail_memory();
    tw_module_retain(module);
    job.kernel->module = module;
    return finish_creation(&job, kernel);
}

static bool is_complete(const tw_host *host)
{
    return host->size == sizeof *host && host->begin && host->end && host->source &&
           host->default_value && host->lookup && host->attribute && host->call && host->operate &&
           !host->suspend == !host->resume;
}

tw_status tw_kernel_from_host(const tw_host *host, void *function, const tw_signature *signature,
                              tw_kernel **kernel)
{
    if (kernel)
        *kernel = NULL;
    if (!host || !signature || !kernel)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_from_host: an argument is NULL");
    if (!is_complete(host))
        return tw_fail(TW_ERROR_VALUE, "a host needs every callback, and sizeof(tw_host) as size");
    if (signature->size != sizeof *signature ||
        signature->parameter_size != sizeof(tw_kernel_parameter))
        return tw_fail(TW_ERROR_VALUE, "a signature needs sizeof(tw_signature) as size and "
                                       "sizeof(tw_kernel_parameter) as parameter_size");
    if (signature->parameter_count && !signature->parameters)
        return tw_fail(TW_ERROR_VALUE, "the signature's parameters are NULL");
    creation job = {.kernel = calloc(1, sizeof(tw_kernel)), .signature = signature};
    if (!job.kernel)
        return tw_fail_memory();
    job.kernel->host = *host;
    job.kernel->function = function;
    return finish_creation(&job, kernel);
}

static tw_kernel *counted(tw_kernel *kernel)
{
    return kernel->derivative ? kernel->derivative->original : kernel;
}

void tw_kernel_retain(tw_kernel *kernel)
{
    if (kernel)
        atomic_fetch_add_explicit(&counted(kernel)->references, 1, memory_order_relaxed);
}

void tw_kernel_release(tw_kernel *kernel)
{
    if (kernel &&
        atomic_fetch_sub_explicit(&counted(kernel)->references, 1, memory_order_acq_rel) == 1)
        tw_kernel_free(counted(kernel));
}

void tw_kernel_free(tw_kernel *kernel)
{
    if (!kernel)
        return;
    for (int mode = 0; mode < TW_COUNT_OF(kernel->derived); mode++)
        tw_kernel_free(atomic_load(&kernel->derived[mode]));
    for (tw_kernel *twin = atomic_load(&kernel->twins), *next = NULL; twin; twin = next) {
        next = twin->next_twin;
        tw_kernel_release(twin);
    }
    tw_family_free(atomic_load(&kernel->families));
    tw_compiler_free(&kernel->arena);
    tw_module_release(kernel->module);
    tw_derivative_free(kernel->derivative);
    free(kernel);
}

int tw_thread_count(void)
{
    return tw_cpu_thread_count();
}
