/* Checks a launch against the limits of the chip and of the kernel, and submits it. */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXTRA_BUFFER = 1,
    EXTRA_BUFFER_SIZE = 2,
    ATTRIBUTE_IGNORED = 0,
    ATTRIBUTE_COOPERATIVE = 2,
    ATTRIBUTE_MAY_OVERLAP = 6,
    ATTRIBUTE_PRIORITY = 8
};

typedef struct {
    int id;
    union {
        int value;
        uint64_t bytes[8];
    };
} launch_attribute;

typedef struct {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    sim_stream *stream;
    const launch_attribute *attributes;
    unsigned attribute_count;
} launch_config;

typedef struct {
    tw_sim_range *ranges;
    size_t count;
    bool has_unknown_pointers;
} loan;

static _Thread_local loan next_loan;

int tw_sim_lend_host_memory(const tw_sim_range *ranges, size_t count, bool has_unknown_pointers)
{
    free(next_loan.ranges);
    next_loan = (loan){0};
    if (count && !ranges)
        return CUDA_ERROR_INVALID_VALUE;
    tw_sim_range *copy = calloc(count ? count : 1, sizeof *copy);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (count)
        memcpy(copy, ranges, count * sizeof *copy);
    next_loan = (loan){copy, count, has_unknown_pointers};
    return CUDA_SUCCESS;
}

static CUresult check_extents(const char *what, const unsigned given[3], const unsigned most[3])
{
    for (int axis = 0; axis < 3; axis++) {
        if (!given[axis] || given[axis] > most[axis])
            return sim_refuse(CUDA_ERROR_INVALID_VALUE, "launch",
                              "the %s has %u along %c, but may have from 1 to %u", what,
                              given[axis], "xyz"[axis], most[axis]);
    }
    return CUDA_SUCCESS;
}

static CUresult check_block(const sim_kernel *kernel, const launch_config *config)
{
    const sim_function *function = kernel->function;
    const uint32_t *required = function->required_block;
    int threads = (int)(config->block[0] * config->block[1] * config->block[2]);
    if (required[0] && memcmp(required, config->block, sizeof config->block) != 0)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "launch",
                          "%s needs blocks of (%u, %u, %u) threads", function->name, required[0],
                          required[1], required[2]);
    if (threads > sim_kernel_max_threads(kernel)) {
        bool lacks_registers =
            threads <= SIM_MAX_THREADS && !sim_kernel_occupancy(kernel, threads, 0);
        return sim_refuse(lacks_registers ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                          : CUDA_ERROR_INVALID_VALUE,
                          "launch", "a block has %d threads, but %s can have %d", threads,
                          function->name, sim_kernel_max_threads(kernel));
    }
    if (config->shared_bytes > (unsigned)kernel->dynamic_shared_limit)
        return sim_refuse(
            CUDA_ERROR_INVALID_VALUE, "launch",
            "%s is given %u bytes of dynamic shared memory, but its limit is %d until "
            "cuFuncSetAttribute raises that",
            function->name, config->shared_bytes, kernel->dynamic_shared_limit);
    return CUDA_SUCCESS;
}

static CUresult check_cooperation(const sim_kernel *kernel, const launch_config *config)
{
    int threads = (int)(config->block[0] * config->block[1] * config->block[2]);
    int most = sim.multiprocessors * sim_kernel_occupancy(kernel, threads, config->shared_bytes);
    if ((uint64_t)config->grid[0] * config->grid[1] * config->grid[2] <= (uint64_t)most)
        return CUDA_SUCCESS;
    return sim_refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "launch",
                      "the device holds %d blocks of %s at once", most, kernel->function->name);
}

static CUresult check_attributes(const sim_kernel *kernel, const launch_config *config)
{
    if (config->attribute_count && !config->attributes)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < config->attribute_count; i++) {
        int id = config->attributes[i].id;
        if (id == ATTRIBUTE_COOPERATIVE) {
            if (config->attributes[i].value)
                SIM_TRY(check_cooperation(kernel, config));
        } else if (id != ATTRIBUTE_IGNORED && id != ATTRIBUTE_MAY_OVERLAP &&
                   id != ATTRIBUTE_PRIORITY) {
            return sim_refuse(CUDA_ERROR_NOT_SUPPORTED, "launch", "attribute %d is not simulated",
                              id);
        }
    }
    return CUDA_SUCCESS;
}

static CUresult check_config(const sim_kernel *kernel, const launch_config *config)
{
    static const unsigned grid[3] = {INT32_MAX, SIM_MAX_GRID_HEIGHT, SIM_MAX_GRID_HEIGHT};
    static const unsigned block[3] = {SIM_MAX_THREADS, SIM_MAX_THREADS, SIM_MAX_BLOCK_DEPTH};
    SIM_TRY(check_extents("grid", config->grid, grid));
    SIM_TRY(check_extents("block", config->block, block));
    SIM_TRY(check_block(kernel, config));
    return check_attributes(kernel, config);
}

static CUresult copy_packed_arguments(const sim_function *function, void **extra, uint8_t *bytes)
{
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; *extra; extra += 2) {
        if ((uintptr_t)extra[0] == EXTRA_BUFFER)
            buffer = extra[1];
        else if ((uintptr_t)extra[0] == EXTRA_BUFFER_SIZE)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (!buffer || !size || *size < function->parameter_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(bytes, buffer, function->parameter_bytes);
    return CUDA_SUCCESS;
}

static CUresult copy_arguments(const sim_function *function, void **arguments, void **extra,
                               uint8_t *bytes)
{
    if (extra)
        return arguments ? CUDA_ERROR_INVALID_VALUE : copy_packed_arguments(function, extra, bytes);
    for (int i = 0; i < function->parameters.count; i++) {
        const sim_variable *parameter = function->parameters.items[i].variable;
        if (!arguments || !arguments[i])
            return CUDA_ERROR_INVALID_VALUE;
        memcpy(bytes + parameter->address, arguments[i], parameter->size);
    }
    return CUDA_SUCCESS;
}

static CUresult describe_launch(sim_work *work, const launch_config *config,
                                const sim_kernel *kernel, sim_stream **stream)
{
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    sim_device *device = NULL;
    SIM_TRY(sim_device_current(&device));
    SIM_TRY(sim_kernel_check(kernel));
    SIM_TRY(sim_stream_get(config->stream, stream));
    if (kernel->module->device != device || (*stream)->device != device)
        return sim_refuse(CUDA_ERROR_INVALID_HANDLE, "launch",
                          "the kernel and the stream must belong to the current context");
    SIM_TRY(check_config(kernel, config));
    sim_request *request = &work->request;
    work->module = kernel->module;
    work->module->references++;
    request->kernel = kernel->function;
    request->chip = device->chip;
    request->multiprocessors = sim.multiprocessors;
    memcpy(request->grid, config->grid, sizeof request->grid);
    memcpy(request->block, config->block, sizeof request->block);
    request->dynamic_shared_bytes = config->shared_bytes;
    request->settings = sim.settings;
    request->find_allocation = sim_allocation_near;
    request->owner = device;
    request->parameters = calloc(kernel->function->parameter_bytes + 1, 1);
    return request->parameters ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

TW_API CUresult cuLaunchKernelEx(const launch_config *config, sim_kernel *kernel, void **arguments,
                                 void **extra)
{
    SIM_LOCK;
    loan lent = next_loan;
    next_loan = (loan){0};
    sim_work *work = sim_work_create();
    if (!work) {
        free(lent.ranges);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    work->kind = SIM_RUN_KERNEL;
    work->request.lent = lent.ranges;
    work->request.lent_count = lent.count;
    work->request.has_unknown_pointers = lent.has_unknown_pointers;
    sim_stream *stream = NULL;
    CUresult result = describe_launch(work, config, kernel, &stream);
    if (!result)
        result = copy_arguments(kernel->function, arguments, extra, work->request.parameters);
    if (!result)
        return sim_stream_submit(stream, work);
    sim_work_release(work);
    return result;
}

TW_API CUresult cuLaunchKernel(sim_kernel *kernel, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared_bytes, sim_stream *stream,
                               void **arguments, void **extra)
{
    launch_config config = {
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, NULL, 0};
    return cuLaunchKernelEx(&config, kernel, arguments, extra);
}

TW_API CUresult cuLaunchCooperativeKernel(sim_kernel *kernel, unsigned grid_x, unsigned grid_y,
                                          unsigned grid_z, unsigned block_x, unsigned block_y,
                                          unsigned block_z, unsigned shared_bytes,
                                          sim_stream *stream, void **arguments)
{
    launch_attribute cooperative = {.id = ATTRIBUTE_COOPERATIVE, .value = 1};
    launch_config config = {{grid_x, grid_y, grid_z},
                            {block_x, block_y, block_z},
                            shared_bytes,
                            stream,
                            &cooperative,
                            1};
    return cuLaunchKernelEx(&config, kernel, arguments, NULL);
}
