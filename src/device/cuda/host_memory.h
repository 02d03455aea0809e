/* Runs a GPU's program on arguments that are in host memory, and returns when it has finished. Both
   ways serve for checking code, not for speed. */
#ifndef TW_DEVICE_CUDA_HOST_MEMORY_H
#define TW_DEVICE_CUDA_HOST_MEMORY_H

#include "device/cuda/driver.h"
#include "device/device.h"

typedef struct tw_host_launch {
    tw_program *program;
    tw_gpu *gpu;
    const int32_t *grid;
    uint64_t *arguments; /* may be changed */
    const tw_reach *pointers;
    int pointer_count;
} tw_host_launch;

/* In place, in the simulator, which holds the kernel to its pointers' reaches. */
tw_status tw_cuda_launch_simulated(const tw_host_launch *launch);
/* On copies in the GPU's memory. Every reach must be known. */
tw_status tw_cuda_launch_staged(const tw_host_launch *launch);

#endif
