#include "runtime/destination.h"

#include "base/environment.h"
#include "compile/gpu_paths.h"
#include "device/cuda/gpu.h"

#include <stdio.h>
#include <string.h>

enum {
    DEFAULT_WARPS = 4,
    DEFAULT_STAGES = 3,
    MAX_THREADS = 1024,
    MAX_WARPS = 32,
    MAX_REGISTERS = 255,
    CHIP_LIST_SIZE = 256
};

tw_status tw_kernel_read_detours(tw_kernel *kernel)
{
    const char *chip = tw_environment_text("TILEWRIGHT_SIMULATE");
    kernel->staging_device = tw_environment_flag("TILEWRIGHT_HOST_ON_GPU") ? TW_CUDA(0) : TW_CPU;
    if (chip && kernel->staging_device)
        return tw_fail(TW_ERROR_VALUE,
                       "TILEWRIGHT_SIMULATE and TILEWRIGHT_HOST_ON_GPU are both set; unset one");
    if (chip && tw_capability_read(chip, &kernel->simulated_capability) != TW_OK)
        return tw_fail(TW_ERROR_VALUE, "TILEWRIGHT_SIMULATE is wrong: %s", tw_last_error()->reason);
    return tw_paths_read_withheld(&kernel->withheld);
}

void tw_kernel_ignore_detours(tw_kernel *kernel)
{
    kernel->interprets = false;
    kernel->compares = false;
    kernel->simulated_capability = 0;
    kernel->staging_device = TW_CPU;
}

/* The simulator is given every chip of the table, and the first other one that is asked for. */
static tw_status open_simulated(int capability, tw_gpu **gpu)
{
    char chips[CHIP_LIST_SIZE];
    tw_capability_name(capability, chips);
    for (int i = 0; tw_chip_at(i); i++) {
        size_t used = strlen(chips);
        if (tw_chip_at(i) != tw_capability_chip(capability))
            (void)snprintf(chips + used, sizeof chips - used, ",%s", tw_chip_at(i)->name);
    }
    const tw_cuda_driver *simulator = NULL;
    tw_status status = tw_cuda_simulator_open(chips, &simulator);
    if (status != TW_OK)
        return status;
    for (int i = 0; i < simulator->gpu_count; i++) {
        *gpu = &simulator->gpus[i];
        if ((*gpu)->capability == capability)
            return TW_OK;
    }
    return tw_fail(TW_ERROR_DEVICE,
                   "sm_%d is not a chip that Tilewright knows, so it can be simulated only if "
                   "TILEWRIGHT_SIMULATE names it from the start of the process",
                   capability);
}

tw_status tw_destination_open(tw_destination *destination)
{
    if (destination->gpu)
        return TW_OK;
    if (destination->route == TW_ROUTE_SIMULATOR)
        return open_simulated(destination->capability, &destination->gpu);
    tw_status status = tw_gpu_get(destination->device, &destination->gpu);
    if (status != TW_OK)
        return status;
    destination->capability = destination->gpu->capability;
    return destination->capability >= tw_capability_oldest()
               ? TW_OK
               : tw_capability_read(destination->gpu->chip, &destination->capability);
}

static int device_of(const tw_frame *frame, const tw_call *call)
{
    for (int i = 0; i < frame->pointer_count; i++) {
        if (frame->pointers[i].device != TW_CPU)
            return frame->pointers[i].device;
    }
    return call->device;
}

tw_status tw_destination_find(const tw_frame *frame, const tw_call *call, const char *target,
                              tw_destination *destination)
{
    const tw_kernel *kernel = frame->kernel;
    *destination = (tw_destination){.device = target ? TW_CPU : device_of(frame, call)};
    if (target && strcmp(target, "cpu") != 0) {
        destination->route = TW_ROUTE_GPU;
        return tw_capability_read(target, &destination->capability);
    }
    if (destination->device != TW_CPU) {
        destination->route = TW_ROUTE_GPU;
    } else if (kernel->staging_device) {
        *destination = (tw_destination){.route = TW_ROUTE_STAGED, .device = kernel->staging_device};
    } else if (kernel->simulated_capability) {
        destination->route = TW_ROUTE_SIMULATOR;
        destination->capability = kernel->simulated_capability;
    }
    /* Only the driver knows a real GPU's chip, or the limits of a chip that the table lacks. */
    bool needs_driver = destination->route == TW_ROUTE_SIMULATOR
                            ? tw_capability_chip(destination->capability) == tw_chip_portable()
                            : destination->route != TW_ROUTE_CPU;
    return needs_driver ? tw_destination_open(destination) : TW_OK;
}

/* Leaves `*number` alone if the option is absent or None. */
static tw_status read_count(const char *name, const tw_arg *value, int *number)
{
    if (!value || value->kind == TW_ARG_NONE)
        return TW_OK;
    if (value->kind != TW_ARG_INT)
        return tw_fail(TW_ERROR_TYPE, "launch option '%s' is %s, but must be an integer", name,
                       tw_arg_description(value));
    if (value->as.integer.high || value->as.integer.low > INT16_MAX)
        return tw_fail(TW_ERROR_VALUE, "launch option '%s' must be from 0 to %d", name, INT16_MAX);
    *number = (int)value->as.integer.low;
    return TW_OK;
}

static bool is_spelt(const char *text, size_t size, const char *name)
{
    return strlen(name) == size && memcmp(name, text, size) == 0;
}

static tw_status read_precision(const tw_arg *option, tw_precision *precision)
{
    const char *source = "TRITON_F32_DEFAULT";
    const char *text = tw_environment_text(source);
    size_t size = text ? strlen(text) : 0;
    if (!text && option && option->kind != TW_ARG_NONE) {
        source = "launch option 'default_dot_input_precision'";
        bool is_text = option->kind == TW_ARG_STRING && option->as.string.text;
        text = is_text ? option->as.string.text : "";
        size = is_text ? option->as.string.size : 0;
    }
    *precision = TW_PRECISION_TF32;
    if (!text)
        return TW_OK;
    for (tw_precision named = 0; named < TW_PRECISION_DEFAULT; named++) {
        *precision = named;
        if (is_spelt(text, size, tw_precision_name(named)))
            return TW_OK;
    }
    /* As for `input_precision`, these get the split that is at least as exact. */
    *precision = TW_PRECISION_TF32X3;
    if (is_spelt(text, size, "bf16x3") || is_spelt(text, size, "bf16x6"))
        return TW_OK;
    return tw_fail(TW_ERROR_VALUE, "%s is '%.*s', but must be ieee, tf32 or tf32x3", source,
                   (int)size, text);
}

static tw_status check_warps(int warps)
{
    if (warps == 0 || warps & (warps - 1))
        return tw_fail(TW_ERROR_VALUE, "num_warps is %d, but must be a power of 2", warps);
    if (warps > MAX_WARPS)
        return tw_fail_resources("threads", (int64_t)warps * (MAX_THREADS / MAX_WARPS),
                                 MAX_THREADS);
    return TW_OK;
}

tw_status tw_destination_options(const tw_destination *destination, const tw_matched *matched,
                                 tw_gpu_options *options)
{
    *options = (tw_gpu_options){
        .capability = destination->capability,
        .warps = DEFAULT_WARPS,
        .stages = DEFAULT_STAGES,
        .is_cooperative = matched->is_cooperative,
    };
    const tw_gpu *gpu = destination->gpu;
    if (gpu && gpu->shared_bytes != tw_capability_chip(gpu->capability)->shared_bytes)
        options->shared_limit = gpu->shared_bytes;
    const tw_arg *const *given = matched->gpu_options;
    tw_status status = read_count("num_warps", given[TW_OPTION_WARPS], &options->warps);
    if (status == TW_OK)
        status = read_count("num_stages", given[TW_OPTION_STAGES], &options->stages);
    if (status == TW_OK)
        status = read_count("maxnreg", given[TW_OPTION_REGISTERS], &options->max_registers);
    if (status == TW_OK)
        status = read_precision(matched->precision, &options->precision);
    if (options->stages > TW_KEY_MAX_STAGES)
        options->stages = TW_KEY_MAX_STAGES;
    if (options->stages == 0)
        options->stages = 1;
    if (options->max_registers > MAX_REGISTERS)
        options->max_registers = MAX_REGISTERS;
    return status != TW_OK ? status : check_warps(options->warps);
}
