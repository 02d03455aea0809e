#include "device/precompiled.h"

#include "base/dtype.h"
#include "base/environment.h"
#include "base/status.h"
#include "device/cpu_features.h"
#include "device/cuda/gpu.h"

#include <string.h>
#include <tilewright/kernel.h>

static tw_status check_target(const char *target, const char *kernel_name)
{
    const tw_cpu_features *host = NULL;
    tw_status status = tw_cpu_features_of_host(&host);
    const tw_cpu_features *wanted = tw_cpu_features_named(target);
    if (status != TW_OK || (wanted && tw_cpu_features_include(host, wanted)))
        return status;
    return tw_fail(TW_ERROR_DEVICE,
                   "%s was compiled for %s, but this processor runs %s%s; compile it with "
                   "--target %s",
                   kernel_name, target, host->name,
                   tw_environment_text("TILEWRIGHT_CPU") ? " under TILEWRIGHT_CPU" : "",
                   host->name);
}

/* Threads that arrive together all load, and one result is kept. */
static tw_status load(tw_precompiled *kernel, const tw_device *device, tw_program **program)
{
    tw_image image;
    tw_program *loaded = NULL;
    tw_status status = tw_image_deserialise(kernel->bytes, kernel->image_size, &image);
    if (status == TW_OK && device == tw_cpu_device())
        status = check_target(kernel->target, image.name);
    if (status == TW_OK)
        status = tw_program_load(device, &image, &loaded);
    if (status != TW_OK)
        return status;
    if (atomic_compare_exchange_strong(&kernel->program, program, loaded))
        *program = loaded;
    else
        tw_program_release(loaded);
    return TW_OK;
}

static uint64_t read_argument(tw_dtype dtype, const void *argument)
{
    if (tw_dtype_is_narrow(dtype))
        return tw_float_encode(dtype, *(const float *)argument);
    uint64_t slot = 0;
    memcpy(&slot, argument, tw_dtype_size(dtype));
    return slot;
}

/* `place` is NULL for the CPU. */
static tw_status launch(tw_precompiled *kernel, const tw_placement *place, const int64_t sizes[3],
                        const void *const *arguments)
{
    if (!kernel || !arguments)
        return tw_fail(TW_ERROR_VALUE, "tw_precompiled_launch: an argument is NULL");
    int32_t grid[3] = {0};
    tw_program *program = atomic_load_explicit(&kernel->program, memory_order_acquire);
    tw_status status = tw_grid_read(sizes, grid);
    if (status == TW_OK && !program)
        status = load(kernel, place ? tw_cuda_device() : tw_cpu_device(), &program);
    if (status != TW_OK)
        return status;
    uint64_t slots[TW_MAX_ARGUMENTS];
    const uint8_t *dtypes = kernel->bytes + kernel->image_size;
    for (int i = 0; i < program->image.parameter_count; i++) {
        slots[i] = read_argument((tw_dtype)(dtypes[i] & ~TW_MULTIPLE_OF_16), arguments[i]);
        if (dtypes[i] & TW_MULTIPLE_OF_16 && slots[i] % 16 != 0)
            return tw_fail(TW_ERROR_VALUE,
                           "argument %d of %s is not a multiple of 16, as its signature promised",
                           i + 1, program->image.name);
    }
    return tw_program_launch_at(program, grid, slots, place);
}

tw_status tw_precompiled_launch(tw_precompiled *kernel, int64_t x, int64_t y, int64_t z,
                                const void *const *arguments)
{
    return launch(kernel, NULL, (int64_t[]){x, y, z}, arguments);
}

tw_status tw_precompiled_launch_on(tw_precompiled *kernel, int device, void *stream, int64_t x,
                                   int64_t y, int64_t z, const void *const *arguments)
{
    tw_placement place = {.stream = stream};
    tw_status status = tw_gpu_get(device, &place.gpu);
    return status != TW_OK ? status : launch(kernel, &place, (int64_t[]){x, y, z}, arguments);
}
