#include "runtime/gpu_launch.h"

#include "compile/assemble.h"
#include "compile/toolkit.h"
#include "device/cuda/gpu.h"
#include "device/cuda/host_memory.h"
#include "device/cuda/module.h"
#include "runtime/profile/hooks.h"

#include <stdlib.h>
#include <string.h>

static tw_assembly assembly_of(const tw_variant *variant)
{
    return (tw_assembly){
        .code = tw_cuda_program_code(variant->compiled.program),
        .host = &variant->family->kernel->host,
    };
}

/* The simulator reads PTX, so for it ptxas is only a further check, which the user may ask for. */
static bool wants_cubin(const tw_cuda_code *code, const tw_gpu *gpu)
{
    return code->capability == gpu->capability && (!gpu->driver->is_private || tw_toolkit_choice());
}

static tw_status load(const tw_variant *variant, tw_gpu *gpu, const tw_cuda_module **module)
{
    tw_program *program = variant->compiled.program;
    *module = tw_cuda_module_find(program, gpu);
    if (*module)
        return TW_OK;
    int64_t start = tw_ticks_now();
    tw_assembly assembly = assembly_of(variant);
    assembly.driver_version = gpu->driver->version;
    assembly.is_optional = true;
    void *cubin = NULL;
    size_t size = 0;
    tw_status status =
        wants_cubin(assembly.code, gpu) ? tw_assemble(&assembly, &cubin, &size) : TW_OK;
    if (status == TW_OK)
        status = tw_cuda_module_load(program, gpu, cubin, module);
    free(cubin);
    if (status == TW_OK && tw_profile_is_on())
        tw_profile_note_compilation(program, start);
    return status;
}

/* Pinned host memory is within a GPU's reach, and nothing reads through a null pointer. */
static tw_status check_devices(tw_frame *frame, const tw_destination *destination)
{
    for (int i = 0; i < frame->pointer_count; i++) {
        const tw_reach *reach = &frame->pointers[i];
        uint64_t *address = &frame->slots[reach->slot];
        if (reach->device == destination->device || !*address || reach->begin == reach->end)
            continue;
        if (reach->device == TW_CPU && tw_gpu_map_address(destination->gpu, address))
            continue;
        frame->parameter = reach->parameter;
        int ordinal = destination->gpu->ordinal;
        if (reach->device == TW_CPU)
            return tw_frame_fail(frame, TW_ERROR_VALUE,
                                 "is on the CPU, but the kernel runs on cuda:%d; move it there",
                                 ordinal);
        return tw_frame_fail(frame, TW_ERROR_VALUE,
                             "is on cuda:%d, but the kernel runs on cuda:%d; move it there",
                             reach->device - TW_CUDA(0), ordinal);
    }
    return TW_OK;
}

tw_command_kind tw_command_kind_of(tw_route route)
{
    if (route == TW_ROUTE_SIMULATOR)
        return TW_COMMAND_SIMULATE;
    return route == TW_ROUTE_STAGED ? TW_COMMAND_STAGE : TW_COMMAND_LAUNCH;
}

static tw_status submit(tw_program *program, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, const tw_destination *destination)
{
    tw_command command = {
        .kind = tw_command_kind_of(destination->route),
        .as.launch =
            {
                .program = program,
                .gpu = destination->gpu,
                .grid = grid,
                .arguments = frame->slots,
                .pointers = frame->pointers,
                .pointer_count = frame->pointer_count,
            },
    };
    tw_placement place = {destination->gpu, call->stream};
    return tw_command_run(&command, destination->route == TW_ROUTE_GPU ? &place : NULL);
}

tw_status tw_gpu_prepare(const tw_variant *variant, tw_frame *frame, tw_destination *destination)
{
    const tw_cuda_module *module = NULL;
    tw_status status = tw_destination_open(destination);
    if (status == TW_OK && destination->route == TW_ROUTE_GPU)
        status = check_devices(frame, destination);
    return status != TW_OK ? status : load(variant, destination->gpu, &module);
}

tw_status tw_gpu_launch(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, tw_destination *destination)
{
    tw_status status = tw_gpu_prepare(variant, frame, destination);
    if (status != TW_OK || !grid[0] || !grid[1] || !grid[2])
        return status;
    if (call->before_wait)
        call->before_wait(call->wait_data);
    status = submit(variant->compiled.program, call, grid, frame, destination);
    if (call->after_wait)
        call->after_wait(call->wait_data);
    return status;
}

static tw_status check_is_for_gpu(const tw_variant *variant)
{
    if (variant->compiled.options.gpu.capability)
        return TW_OK;
    return tw_fail(TW_ERROR_VALUE, "%s() was compiled for the CPU, not for a GPU",
                   variant->family->kernel->name);
}

tw_status tw_variant_cubin(const tw_variant *variant, void **cubin, size_t *size)
{
    if (cubin)
        *cubin = NULL;
    if (!variant || !cubin || !size)
        return tw_fail(TW_ERROR_VALUE, "tw_variant_cubin: an argument is NULL");
    tw_status status = check_is_for_gpu(variant);
    if (status != TW_OK)
        return status;
    tw_assembly assembly = assembly_of(variant);
    return tw_assemble(&assembly, cubin, size);
}

static tw_status load_on_device(const tw_variant *variant, int device,
                                const tw_cuda_module **module)
{
    tw_frame frame;
    tw_destination destination;
    tw_frame_start(&frame, variant->family->kernel);
    tw_status status =
        tw_destination_find(&frame, &(tw_call){.device = device}, NULL, &destination);
    if (status == TW_OK && destination.route == TW_ROUTE_CPU)
        destination = (tw_destination){.route = TW_ROUTE_GPU, .device = TW_CUDA(0)};
    if (status == TW_OK)
        status = tw_destination_open(&destination);
    return status != TW_OK ? status : load(variant, destination.gpu, module);
}

tw_status tw_variant_figure(tw_variant *variant, int device, const char *name, int64_t *value)
{
    if (!variant || !name || !value)
        return tw_fail(TW_ERROR_VALUE, "tw_variant_figure: an argument is NULL");
    tw_status status = check_is_for_gpu(variant);
    if (status != TW_OK)
        return status;
    static const struct {
        const char *name;
        bool needs_module;
        size_t offset;
    } figures[] = {
        {"shared_bytes", false, offsetof(tw_cuda_code, shared_bytes)},
        {"warps", false, offsetof(tw_cuda_code, warps)},
        {"stages", false, offsetof(tw_cuda_code, stages)},
        {"registers", true, offsetof(tw_cuda_module, registers)},
        {"local_bytes", true, offsetof(tw_cuda_module, local_bytes)},
        {"max_threads", true, offsetof(tw_cuda_module, max_threads)},
    };
    int index = 0;
    while (index < TW_COUNT_OF(figures) && strcmp(figures[index].name, name) != 0)
        index++;
    if (index == TW_COUNT_OF(figures))
        return tw_fail(TW_ERROR_VALUE, "a variant has no figure '%s'", name);
    const void *holder = tw_cuda_program_code(variant->compiled.program);
    if (figures[index].needs_module) {
        const tw_cuda_module *module = NULL;
        status = load_on_device(variant, device, &module);
        holder = module;
    }
    if (status == TW_OK)
        *value = *(const int *)((const char *)holder + figures[index].offset);
    return status;
}
