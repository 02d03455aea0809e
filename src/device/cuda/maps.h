/* The tensor maps that a launch passes to its kernel, and the workspace for those that the kernel
   builds itself. */
#ifndef TW_DEVICE_CUDA_MAPS_H
#define TW_DEVICE_CUDA_MAPS_H

#include "device/cuda/code.h"
#include "device/cuda/driver.h"

typedef struct tw_launch_maps {
    tw_cu_map maps[TW_MAX_HOST_MAPS];
    uint32_t usable;
    tw_cu_address workspace;
} tw_launch_maps;

/* Fills in `maps`, and points `parameters` at those of its fields that the code takes. The GPU's
   context must be current. */
tw_status tw_maps_prepare(tw_gpu *gpu, const tw_cuda_code *code, const uint64_t *arguments,
                          tw_launch_maps *maps, void **parameters);

#endif
