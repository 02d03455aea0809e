#include "runtime/match.h"

#include "runtime/checks.h"

#include <tilewright/args.h>

/* The options of Triton's back ends, commonest first, and our own.
   tw_kernel_match promises the places of the first four. */
static const char *const launch_options[] = {
    "num_warps",
    "num_stages",
    "num_ctas",
    "maxnreg",
    "debug",
    "enable_fp_fusion",
    "wide_addresses",
    "check",
    "compare",
    "compare_rtol",
    "compare_atol",
    "allow_flush_denorm",
    "allowed_dot_input_precisions",
    "arch",
    "backend_name",
    "clc",
    "cluster_dims",
    "default_dot_input_precision",
    "deprecated_fp8_dot_operand_dtypes",
    "enable_fast_math",
    "enable_reflect_ftz",
    "extern_libs",
    "fpsan_homomorphic_casts",
    "grf_mode",
    "instrumentation_mode",
    "ir_override",
    "kpack",
    "launch_cooperative_grid",
    "launch_pdl",
    "llvm_fn_attrs",
    "matrix_instr_nonkdim",
    "max_num_imprecise_acc_default",
    "min_shared_mem",
    "num_buffers_warp_spec",
    "num_consumer_groups",
    "num_cpu_threads",
    "num_threads",
    "ptx_options",
    "ptx_version",
    "reg_dec_producer",
    "reg_inc_consumer",
    "sanitize_overflow",
    "sched4reg",
    "schedule_hint",
    "supported_fp8_dtypes",
    "warp_size",
    "waves_per_eu",
    "wgp_cu_mode",
};

/* Stands for every argument while only the names are matched. */
static const tw_arg unread;

/* Most names differ within two characters, which spares every launch a few calls. */
static bool same_name(const char *a, const char *b)
{
    return a[0] == b[0] && (!a[0] || (a[1] == b[1] && (!a[1] || strcmp(a + 2, b + 2) == 0)));
}

/* Keywords mostly come in the signature's order, so the search starts at `guess`. */
static int find_parameter(const tw_kernel *kernel, const char *name, int guess)
{
    for (int tried = 0, i = guess; tried < kernel->parameter_count; tried++, i++) {
        if (i >= kernel->parameter_count)
            i = 0;
        if (same_name(kernel->parameters[i].name, name))
            return i;
    }
    return -1;
}

static int find_option(const char *name)
{
    for (int i = 0; i < TW_COUNT_OF(launch_options); i++) {
        if (same_name(launch_options[i], name))
            return i;
    }
    return -1;
}

tw_status tw_switch_read(const char *name, const tw_arg *value, bool *result)
{
    if (value->kind == TW_ARG_BOOL)
        *result = value->as.boolean;
    else if (value->kind == TW_ARG_INT)
        *result = value->as.integer.low || value->as.integer.high;
    else if (value->kind != TW_ARG_NONE)
        return tw_fail(TW_ERROR_TYPE, "launch option '%s' must be True or False", name);
    return TW_OK;
}

static tw_status match_option(const tw_kernel *kernel, const char *name, const tw_arg *value,
                              tw_matched *matched, int *code)
{
    int option = find_option(name);
    *code = -1 - option;
    if (option < 0)
        return tw_fail(TW_ERROR_TYPE,
                       "%s() got an unexpected keyword argument '%s'; it is neither a parameter "
                       "nor a launch option",
                       kernel->name, name);
    if (option < TW_GPU_OPTION_COUNT) {
        matched->gpu_options[option] = value;
        return TW_OK;
    }
    if (same_name(name, "default_dot_input_precision"))
        matched->precision = value;
    if (same_name(name, "compare"))
        matched->compare[TW_COMPARE_DEVICE] = value;
    if (same_name(name, "compare_rtol"))
        matched->compare[TW_COMPARE_RELATIVE] = value;
    if (same_name(name, "compare_atol"))
        matched->compare[TW_COMPARE_ABSOLUTE] = value;
    if (same_name(name, "launch_cooperative_grid"))
        return tw_switch_read(name, value, &matched->is_cooperative);
    if (same_name(name, "debug"))
        return tw_switch_read(name, value, &matched->debug);
    if (same_name(name, "enable_fp_fusion"))
        return tw_switch_read(name, value, &matched->form_fma);
    if (same_name(name, "wide_addresses"))
        return tw_switch_read(name, value, &matched->wide_addresses);
    if (same_name(name, "check"))
        return tw_checks_from_option(value, &matched->checks);
    if (same_name(name, "ir_override") && value->kind != TW_ARG_NONE)
        return tw_fail(TW_ERROR_VALUE,
                       "%s() cannot take 'ir_override': Tilewright compiles kernels from their "
                       "source, and reads neither Triton's MLIR text nor PTX",
                       kernel->name);
    return TW_OK;
}

static tw_status match_keyword(const tw_kernel *kernel, int index, const tw_arg *value,
                               tw_matched *matched)
{
    const tw_kernel_parameter *parameter = &kernel->parameters[index];
    if (parameter->is_positional_only || parameter->is_variadic)
        return tw_fail(TW_ERROR_TYPE, "%s() takes '%s' by position only", kernel->name,
                       parameter->name);
    if (matched->values[index])
        return tw_fail(TW_ERROR_TYPE, "%s() got multiple values for argument '%s'", kernel->name,
                       parameter->name);
    matched->values[index] = value;
    return TW_OK;
}

static tw_status fail_count(const tw_kernel *kernel, int count)
{
    return tw_fail(TW_ERROR_TYPE, "%s() takes %d positional argument%s but %d %s given",
                   kernel->name, kernel->positional_count, kernel->positional_count == 1 ? "" : "s",
                   count, count == 1 ? "was" : "were");
}

static void match_positions(const tw_kernel *kernel, const tw_arg *args, int count,
                            tw_matched *matched)
{
    int extra = count - kernel->positional_count;
    int filled = extra > 0 ? kernel->positional_count : count;
    for (int i = 0; i < kernel->parameter_count; i++)
        matched->values[i] = i >= filled ? NULL : args ? &args[i] : &unread;
    if (kernel->variadic >= 0) {
        bool any = args && extra > 0;
        matched->rest = tw_arg_tuple(any ? &args[filled] : NULL, any ? (size_t)extra : 0);
        matched->values[kernel->variadic] = &matched->rest;
    }
}

static tw_status match_defaults(const tw_kernel *kernel, tw_matched *matched)
{
    for (int i = 0; i < kernel->parameter_count; i++) {
        if (matched->values[i])
            continue;
        matched->values[i] = kernel->parameters[i].default_value;
        if (!matched->values[i])
            return tw_fail(TW_ERROR_TYPE, "%s() is missing its argument '%s'", kernel->name,
                           kernel->parameters[i].name);
    }
    return TW_OK;
}

/* `args` and `parameters` may each be NULL. */
static tw_status match(const tw_kernel *kernel, const tw_call *call, const tw_arg *args,
                       int *parameters, tw_matched *matched)
{
    int positional = (int)(call->count - call->name_count);
    matched->debug = call->debug;
    matched->form_fma = !call->without_fp_fusion;
    matched->wide_addresses = call->wide_addresses || kernel->wide_addresses;
    matched->checks = kernel->checks;
    matched->interpret = kernel->interprets;
    memset(matched->compare, 0, sizeof matched->compare);
    matched->is_cooperative = false;
    matched->values_will_change = false;
    matched->precision = NULL;
    memset(matched->gpu_options, 0, sizeof matched->gpu_options);
    if (positional > kernel->positional_count && kernel->variadic < 0)
        return fail_count(kernel, positional);
    match_positions(kernel, args, positional, matched);
    tw_status status = TW_OK;
    int guess = positional;
    for (size_t i = 0; status == TW_OK && i < call->name_count; i++) {
        const char *name = call->names[i];
        if (!name)
            return tw_fail(TW_ERROR_VALUE, "name %zu of the call is NULL", i);
        const tw_arg *value = args ? &args[(size_t)positional + i] : &unread;
        int index = find_parameter(kernel, name, guess);
        if (index < 0) {
            status = match_option(kernel, name, value, matched, &index);
        } else {
            status = match_keyword(kernel, index, value, matched);
            guess = index + 1;
        }
        if (parameters)
            parameters[i] = index;
    }
    if (status != TW_OK)
        return status;
    return match_defaults(kernel, matched);
}

static tw_status check_shape(const tw_call *call)
{
    if (!call || call->size != sizeof *call)
        return tw_fail(TW_ERROR_VALUE, "a call needs sizeof(tw_call) as its size");
    if (call->count > TW_MAX_ARGUMENTS)
        return tw_fail(TW_ERROR_LIMIT,
                       "the call has %zu arguments, or %zu bytes; the limit is %d, or %zu bytes",
                       call->count, call->count * sizeof(uint64_t), TW_MAX_ARGUMENTS,
                       TW_MAX_ARGUMENTS * sizeof(uint64_t));
    if (call->name_count > call->count || (call->name_count && !call->names))
        return tw_fail(TW_ERROR_VALUE, "the call's name_count does not fit its names and count");
    return TW_OK;
}

tw_status tw_call_check(const tw_call *call)
{
    tw_status status = check_shape(call);
    if (status != TW_OK)
        return status;
    if (call->count && !call->args)
        return tw_fail(TW_ERROR_VALUE, "the call's arguments are NULL");
    if (!call->before_wait != !call->after_wait)
        return tw_fail(TW_ERROR_VALUE, "a call needs both before_wait and after_wait, or neither");
    return TW_OK;
}

tw_status tw_match_arguments(const tw_kernel *kernel, const tw_call *call, tw_matched *matched)
{
    return match(kernel, call, call->args, NULL, matched);
}

tw_status tw_kernel_match(const tw_kernel *kernel, const tw_call *call, int *parameters)
{
    if (!kernel)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_match: the kernel is NULL");
    tw_matched matched;
    tw_status status = check_shape(call);
    return status != TW_OK ? status : match(kernel, call, NULL, parameters, &matched);
}
