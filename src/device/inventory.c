/* The public calls that ask about devices. */
#include "device/cpu_features.h"
#include "device/cuda/gpu.h"
#include "device/device.h"

#include <tilewright/device.h>

int tw_device_count(void)
{
    const tw_cuda_driver *driver = NULL;
    return TW_CUDA(tw_cuda_driver_open(&driver) == TW_OK ? driver->gpu_count : 0);
}

static tw_status describe_cpu(tw_device_info *info)
{
    const tw_cpu_features *features = NULL;
    tw_status status = tw_cpu_features_of_host(&features);
    if (status == TW_OK)
        *info = (tw_device_info){
            .size = sizeof *info,
            .name = tw_cpu_device()->name,
            .target = features->name,
            .processors = tw_cpu_thread_count(),
        };
    return status;
}

tw_status tw_device_describe(int device, tw_device_info *info)
{
    if (!info || info->size != sizeof *info)
        return tw_fail(TW_ERROR_VALUE, "a device's info needs sizeof(tw_device_info) as its size");
    if (device == TW_CPU)
        return describe_cpu(info);
    tw_gpu *gpu = NULL;
    tw_status status = tw_gpu_get(device, &gpu);
    if (status == TW_OK)
        *info = (tw_device_info){
            .size = sizeof *info,
            .name = gpu->name,
            .target = gpu->chip,
            .processors = gpu->processors,
            .shared_bytes = gpu->shared_bytes,
            .registers = gpu->registers,
            .memory_bytes = gpu->memory_bytes,
        };
    return status;
}

int tw_device_of(const void *address)
{
    const tw_cuda_driver *driver = NULL;
    if (!tw_cuda_driver_is_loaded() || tw_cuda_driver_open(&driver) != TW_OK)
        return TW_CPU;
    unsigned kind = 0;
    int ordinal = 0;
    tw_cu_address number = (uintptr_t)address;
    if (driver->api.pointer_attribute(&kind, TW_CU_POINTER_KIND, number) ||
        kind == TW_CU_HOST_MEMORY ||
        driver->api.pointer_attribute(&ordinal, TW_CU_POINTER_ORDINAL, number))
        return TW_CPU;
    return TW_CUDA(ordinal);
}

tw_status tw_device_wait(int device, void *stream)
{
    if (device == TW_CPU)
        return TW_OK;
    tw_gpu *gpu = NULL;
    tw_status status = tw_gpu_get(device, &gpu);
    return status != TW_OK ? status : tw_gpu_wait(gpu, stream);
}
