/* Where a launch goes when that is not simply the CPU, and the options that then join its key. */
#ifndef TW_RUNTIME_DESTINATION_H
#define TW_RUNTIME_DESTINATION_H

#include "device/cuda/driver.h"
#include "runtime/frame.h"
#include "runtime/match.h"

typedef enum tw_route {
    TW_ROUTE_CPU,
    TW_ROUTE_GPU,
    TW_ROUTE_SIMULATOR, /* on host memory, in place */
    TW_ROUTE_STAGED     /* on a GPU, with copies of host memory */
} tw_route;

typedef struct tw_destination {
    tw_route route;
    int device;     /* of the routes that need a real GPU */
    int capability; /* 0 for the CPU */
    tw_gpu *gpu;    /* NULL until it is needed */
} tw_destination;

/* Reads the variables that send a kernel's launches on host memory elsewhere, and that withhold
   a chip's features. */
tw_status tw_kernel_read_detours(tw_kernel *kernel);
void tw_kernel_ignore_detours(tw_kernel *kernel);

/* False for nearly every launch on the CPU, which then needs nothing else here. */
static inline bool tw_may_leave_cpu(const tw_frame *frame, const tw_call *call)
{
    return frame->devices | call->device | frame->kernel->simulated_capability |
           frame->kernel->staging_device;
}

/* Where the call would run. With a `target`, which is "cpu" or a chip, what it is compiled for. */
tw_status tw_destination_find(const tw_frame *frame, const tw_call *call, const char *target,
                              tw_destination *destination);
/* Sets `destination->gpu`, on any route but the CPU's. */
tw_status tw_destination_open(tw_destination *destination);
/* Checks the call's options for a GPU. */
tw_status tw_destination_options(const tw_destination *destination, const tw_matched *matched,
                                 tw_gpu_options *options);

#endif
