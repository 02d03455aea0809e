/* PTX to a cubin, by the first ptxas that knows the chip, through the disk cache. */
#ifndef TW_COMPILE_ASSEMBLE_H
#define TW_COMPILE_ASSEMBLE_H

#include "device/cuda/code.h"

#include <tilewright/host.h>

typedef struct tw_assembly {
    const tw_cuda_code *code;
    int driver_version; /* that must load the cubin, 12080 for 12.8; 0 for any */
    bool is_optional;   /* it is no failure if no ptxas serves, since a driver can compile PTX */
    bool without_cache;
    const tw_host *host; /* suspended while ptxas runs; may be NULL */
} tw_assembly;

/* `*cubin` is NULL if it is left to the driver. The caller frees it. */
tw_status tw_assemble(const tw_assembly *assembly, void **cubin, size_t *size);

/* The chip's features whose PTX is too new both for that driver and for every ptxas whose cubins it
   loads. */
tw_status tw_assemble_find_too_new(int capability, int driver_version, unsigned *features);

#endif
