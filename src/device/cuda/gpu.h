/* Working on one GPU. All work goes to its primary context, which CUDA's runtime and so PyTorch
   also use, and the caller's current context is left as it was. */
#ifndef TW_DEVICE_CUDA_GPU_H
#define TW_DEVICE_CUDA_GPU_H

#include "device/cuda/driver.h"

/* The GPU with this number among the public API's devices. */
tw_status tw_gpu_get(int device, tw_gpu **gpu);

typedef struct tw_gpu_visit {
    tw_gpu *gpu;
    bool pushed;
} tw_gpu_visit;

/* Makes the GPU's context current. After a failure there is nothing to leave. */
tw_status tw_gpu_enter(tw_gpu *gpu, tw_gpu_visit *visit);
void tw_gpu_leave(tw_gpu_visit visit);

/* While any thread captures a graph, the driver refuses others' allocations and copies unless they
   are bracketed by these. The first returns what the second takes. */
unsigned tw_gpu_ignore_captures(const tw_gpu *gpu);
void tw_gpu_heed_captures(const tw_gpu *gpu, unsigned mode);

/* Waits for the stream's work, and reports its failures. */
tw_status tw_gpu_wait(tw_gpu *gpu, void *stream);
/* Replaces a host address with the one by which the GPU reaches that memory. False if it cannot. */
bool tw_gpu_map_address(tw_gpu *gpu, uint64_t *address);

#endif
