/* A kernel's attributes. The simulator allocates no registers, so it knows how many a kernel needs
   only from a cubin. */
#include "driver/driver.h"

enum {
    MAX_THREADS_PER_BLOCK = 0,
    SHARED_SIZE_BYTES = 1,
    LOCAL_SIZE_BYTES = 3,
    NUM_REGS = 4,
    PTX_VERSION = 5,
    BINARY_VERSION = 6,
    MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
    ATTRIBUTE_COUNT = 16
};

int sim_kernel_occupancy(const sim_kernel *kernel, int threads, size_t dynamic_shared_bytes)
{
    return sim_chip_occupancy(kernel->module->device->chip, threads, kernel->registers,
                              kernel->function->static_shared_bytes + dynamic_shared_bytes);
}

int sim_kernel_max_threads(const sim_kernel *kernel)
{
    const sim_function *function = kernel->function;
    const uint32_t *required = function->required_block;
    uint64_t stated =
        required[0] ? (uint64_t)required[0] * required[1] * required[2] : function->max_threads;
    int threads = SIM_MAX_THREADS;
    while (threads > SIM_LANES && !sim_kernel_occupancy(kernel, threads, 0))
        threads -= SIM_LANES;
    return stated && stated < (uint64_t)threads ? (int)stated : threads;
}

TW_API CUresult cuFuncGetAttribute(int *value, int attribute, sim_kernel *kernel)
{
    SIM_LOCK;
    SIM_TRY(sim_kernel_check(kernel));
    if (!value || attribute < 0 || attribute >= ATTRIBUTE_COUNT)
        return CUDA_ERROR_INVALID_VALUE;
    const sim_function *function = kernel->function;
    const int values[ATTRIBUTE_COUNT] = {
        [MAX_THREADS_PER_BLOCK] = sim_kernel_max_threads(kernel),
        [SHARED_SIZE_BYTES] = (int)function->static_shared_bytes,
        [LOCAL_SIZE_BYTES] = kernel->local_bytes,
        [NUM_REGS] = kernel->registers,
        [PTX_VERSION] = function->module->target.chip->number,
        [BINARY_VERSION] = kernel->module->device->chip->number,
        [MAX_DYNAMIC_SHARED_SIZE_BYTES] = kernel->dynamic_shared_limit,
        [PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

TW_API CUresult cuFuncSetAttribute(sim_kernel *kernel, int attribute, int value)
{
    SIM_LOCK;
    SIM_TRY(sim_kernel_check(kernel));
    if (attribute == PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 && value <= 100)
        return CUDA_SUCCESS;
    if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0)
        return CUDA_ERROR_INVALID_VALUE;
    const sim_chip *chip = kernel->module->device->chip;
    int room = chip->shared_bytes - (int)kernel->function->static_shared_bytes;
    if (value > room)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "launch",
                          "%s asks for %d bytes of dynamic shared memory, but sm_%d has %d",
                          kernel->function->name, value, chip->number, room);
    kernel->dynamic_shared_limit = value;
    return CUDA_SUCCESS;
}

TW_API CUresult cuFuncSetCacheConfig(sim_kernel *kernel, int preference)
{
    SIM_LOCK;
    SIM_TRY(sim_kernel_check(kernel));
    return preference >= 0 && preference <= 3 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

TW_API CUresult cuFuncGetParamInfo(sim_kernel *kernel, size_t index, size_t *offset, size_t *size)
{
    SIM_LOCK;
    SIM_TRY(sim_kernel_check(kernel));
    const sim_passed_list *parameters = &kernel->function->parameters;
    if (!offset || index >= (size_t)parameters->count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = parameters->items[index].variable->address;
    if (size)
        *size = parameters->items[index].size;
    return CUDA_SUCCESS;
}

TW_API CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, sim_kernel *kernel,
                                                            int threads,
                                                            size_t dynamic_shared_bytes)
{
    SIM_LOCK;
    SIM_TRY(sim_kernel_check(kernel));
    if (!blocks || threads < 1)
        return CUDA_ERROR_INVALID_VALUE;
    bool fits =
        threads <= SIM_MAX_THREADS && dynamic_shared_bytes <= (size_t)kernel->dynamic_shared_limit;
    *blocks = fits ? sim_kernel_occupancy(kernel, threads, dynamic_shared_bytes) : 0;
    return CUDA_SUCCESS;
}
