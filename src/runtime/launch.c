/* The path of a launch: match, specialise, look up, check, run. Every refusal comes before the
   first program starts. */
#include "runtime/launch.h"

#include "device/device.h"
#include "runtime/block_launch.h"
#include "runtime/debug/debugged.h"
#include "runtime/derive/derivative.h"
#include "runtime/gpu_launch.h"
#include "runtime/paths/self_check.h"
#include "runtime/profile/hooks.h"
#include "runtime/specialise.h"
#include "runtime/variant.h"
#include "runtime/watch.h"

static bool is_empty(const int32_t grid[3])
{
    return !grid[0] || !grid[1] || !grid[2];
}

static tw_status check_writable(tw_frame *frame, const tw_image *image, const int32_t grid[3])
{
    for (int i = 0; i < frame->pointer_count; i++) {
        const tw_reach *reach = &frame->pointers[i];
        if (reach->read_only && image->parameters[reach->slot].may_write && !is_empty(grid)) {
            frame->parameter = reach->parameter;
            return tw_frame_fail(frame, TW_ERROR_VALUE,
                                 "is read-only, but the kernel stores to it; pass a writable copy");
        }
    }
    return TW_OK;
}

static inline tw_status run(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                            tw_frame *frame, tw_destination *destination)
{
    tw_program *program = variant->compiled.program;
    tw_status status = check_writable(frame, &program->image, grid);
    if (status != TW_OK)
        return status;
    if (frame->block_count)
        return tw_block_launch(variant, call, grid, frame, destination);
    if (destination->route != TW_ROUTE_CPU)
        return tw_gpu_launch(variant, call, grid, frame, destination);
    if (!call->before_wait || tw_program_is_brief(program, grid))
        return tw_launch_on_caller(program, grid, frame->slots);
    call->before_wait(call->wait_data);
    status = tw_launch_on_caller(program, grid, frame->slots);
    call->after_wait(call->wait_data);
    return status;
}

tw_status tw_launch_check_writable(const tw_variant *variant, const int32_t grid[3],
                                   tw_frame *frame)
{
    return check_writable(frame, &variant->compiled.program->image, grid);
}

tw_status tw_launch_run(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, tw_destination *destination)
{
    return run(variant, call, grid, frame, destination);
}

/* The first pass finds out where the arguments are, and is all that the CPU needs. */
__attribute__((noinline)) static tw_status
specialise_again(const tw_call *call, const tw_matched *matched, bool only_compiles, tw_key *key,
                 tw_frame *frame, tw_destination *destination)
{
    tw_gpu_options options;
    tw_status status =
        tw_destination_find(frame, call, only_compiles ? call->target : NULL, destination);
    if (status != TW_OK || destination->route == TW_ROUTE_CPU)
        return status;
    status = tw_destination_options(destination, matched, &options);
    return status != TW_OK
               ? status
               : tw_specialise(frame->kernel, matched, only_compiles, &options, key, frame);
}

static inline tw_status find_family(tw_kernel *kernel, const tw_call *call,
                                    const tw_matched *matched, bool only_compiles, tw_frame *frame,
                                    tw_destination *destination, tw_family **family)
{
    tw_key key;
    tw_status status = tw_specialise(kernel, matched, only_compiles, NULL, &key, frame);
    destination->route = TW_ROUTE_CPU;
    if (status == TW_OK && (only_compiles || tw_may_leave_cpu(frame, call)))
        status = specialise_again(call, matched, only_compiles, &key, frame, destination);
    return status != TW_OK ? status : tw_family_get(kernel, &key, family);
}

static inline tw_status find_variant(tw_kernel *kernel, const tw_call *call,
                                     const tw_matched *matched, bool only_compiles, tw_frame *frame,
                                     tw_destination *destination, tw_variant **variant)
{
    tw_family *family = NULL;
    tw_status status =
        find_family(kernel, call, matched, only_compiles, frame, destination, &family);
    if (status == TW_OK)
        status = tw_variant_get(family, frame, variant);
    if (status == TW_OK && !only_compiles && destination->route != TW_ROUTE_CPU)
        status = tw_self_check_admit(call, frame, destination, variant);
    return status;
}

tw_status tw_launch_find(tw_kernel *kernel, const tw_call *call, const tw_matched *matched,
                         tw_frame *frame, tw_destination *destination, tw_variant **variant)
{
    return find_variant(kernel, call, matched, false, frame, destination, variant);
}

static tw_status look_up(tw_kernel *kernel, const tw_call *call, bool only_compiles,
                         tw_frame *frame, tw_destination *destination, tw_variant **variant)
{
    tw_matched matched;
    tw_status status = tw_match_arguments(kernel, call, &matched);
    return status != TW_OK
               ? status
               : find_variant(kernel, call, &matched, only_compiles, frame, destination, variant);
}

tw_status tw_kernel_call(tw_kernel *kernel, const tw_call *call, tw_variant **variant)
{
    tw_variant *unwanted;
    if (!variant)
        variant = &unwanted;
    *variant = NULL;
    if (!kernel)
        return tw_fail(TW_ERROR_VALUE, "the kernel to launch is NULL");
    tw_frame frame;
    tw_destination destination;
    int32_t grid[3] = {0};
    tw_status status = tw_call_check(call);
    if (status == TW_OK)
        status = tw_grid_read(call->grid, grid);
    tw_watcher *watcher = tw_watcher_waiting();
    if (status == TW_OK && watcher)
        return watcher->launch(watcher, kernel, call, variant);
    if (status == TW_OK && kernel->derivative)
        return tw_derivative_call(kernel, call, grid, variant);
    if (status == TW_OK && tw_call_may_be_debugged(kernel, call))
        return tw_debugged_call(kernel, call, grid, variant);
    if (status == TW_OK)
        status = look_up(kernel, call, false, &frame, &destination, variant);
    return status != TW_OK ? status : run(*variant, call, grid, &frame, &destination);
}

tw_status tw_kernel_launch(tw_kernel *kernel, int64_t x, int64_t y, int64_t z, const tw_arg *args,
                           size_t count)
{
    tw_call call = {.size = sizeof call, .grid = {x, y, z}, .args = args, .count = count};
    return tw_kernel_call(kernel, &call, NULL);
}

tw_status tw_kernel_compile(tw_kernel *kernel, const tw_call *call, tw_variant **variant)
{
    tw_variant *unwanted;
    if (!variant)
        variant = &unwanted;
    *variant = NULL;
    if (!kernel)
        return tw_fail(TW_ERROR_VALUE, "the kernel to compile is NULL");
    tw_frame frame;
    tw_destination destination;
    tw_status status = tw_call_check(call);
    return status != TW_OK ? status : look_up(kernel, call, true, &frame, &destination, variant);
}

typedef struct decoding {
    tw_family *family;
    tw_specialisation found;
    char target[TW_CHIP_NAME_SIZE];
    char checks[TW_CHECKS_TEXT_SIZE];
} decoding;

static void decode(tw_compiler *c, void *data)
{
    decoding *job = data;
    tw_gpu_options gpu = tw_key_unpack_gpu(job->family->words[0]);
    tw_family_target(job->family, job->target);
    tw_checks_spell(tw_key_checks(job->family->words[0]), job->checks);
    job->found = (tw_specialisation){
        .args = tw_key_arguments(c, job->family),
        .count = (size_t)job->family->kernel->parameter_count,
        .debug = job->family->words[0] & TW_KEY_DEBUG,
        .enable_fp_fusion = job->family->words[0] & TW_KEY_FORM_FMA,
        .wide_addresses = job->family->words[0] & TW_KEY_WIDE_ADDRESSES,
        .target = job->target,
        .default_dot_input_precision = tw_precision_name(gpu.precision),
        .launch_cooperative_grid = gpu.is_cooperative,
        .check = job->family->words[0] & TW_KEY_CHECK,
        .checks = job->checks,
    };
}

tw_status tw_kernel_specialise(tw_kernel *kernel, const tw_call *call,
                               void (*visit)(void *data, const tw_specialisation *found),
                               void *data)
{
    if (!kernel || !visit)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_specialise: an argument is NULL");
    tw_frame frame;
    tw_destination destination;
    tw_compiler arena = {0};
    decoding job = {0};
    tw_matched matched;
    tw_status status = tw_call_check(call);
    if (status == TW_OK)
        status = tw_match_arguments(kernel, call, &matched);
    if (status == TW_OK)
        status = find_family(kernel, call, &matched, true, &frame, &destination, &job.family);
    if (status == TW_OK)
        status = tw_compiler_run(&arena, decode, &job);
    if (status == TW_OK)
        visit(data, &job.found);
    tw_compiler_free(&arena);
    return status;
}

/* A GPU's code goes to whichever GPU has the arguments, whose driver may refuse it. */
__attribute__((noinline)) static tw_status place_variant(const tw_variant *variant,
                                                         const tw_call *call, const tw_frame *frame,
                                                         tw_destination *destination)
{
    bool is_for_cpu = !variant->compiled.options.gpu.capability;
    if (is_for_cpu && !frame->devices)
        return TW_OK;
    tw_status status = is_for_cpu ? TW_OK : tw_destination_find(frame, call, NULL, destination);
    if (status != TW_OK || destination->route != TW_ROUTE_CPU)
        return status;
    return tw_fail(TW_ERROR_VALUE, "%s() was compiled for %s, but its arguments are on %s",
                   frame->kernel->name, is_for_cpu ? "the CPU" : variant->target,
                   is_for_cpu ? "a GPU" : "the CPU; move them, or set TILEWRIGHT_SIMULATE");
}

tw_status tw_variant_call(tw_variant *variant, const tw_call *call)
{
    if (!variant)
        return tw_fail(TW_ERROR_VALUE, "the variant to launch is NULL");
    tw_frame frame;
    tw_destination destination = {.route = TW_ROUTE_CPU};
    int32_t grid[3] = {0};
    tw_status status = tw_call_check(call);
    if (status == TW_OK)
        status = tw_grid_read(call->grid, grid);
    if (status == TW_OK)
        status = tw_specialise_as(variant->family, call, &frame);
    if (status == TW_OK && variant->family->words[0] & TW_KEY_INTERPRET)
        return tw_debugged_variant_call(variant, call, grid, &frame);
    if (status == TW_OK && (frame.devices || variant->compiled.options.gpu.capability))
        status = place_variant(variant, call, &frame, &destination);
    if (status == TW_OK)
        status = tw_variant_get(variant->family, &frame, &variant);
    if (status == TW_OK && destination.route != TW_ROUTE_CPU)
        status = tw_self_check_admit(call, &frame, &destination, &variant);
    return status != TW_OK ? status : run(variant, call, grid, &frame, &destination);
}
