/* PTX to a cubin, by the first ptxas that knows the chip, through the disk cache. */
#ifndef TW_COMPILE_ASSEMBLE_H
#define TW_COMPILE_ASSEMBLE_H

#include "device/cuda/code.h"

#include <tilewright/host.h>

typedef struct tw_assembly {
    const tw_cuda_code *code;
    /* If not 0, the cubin is for this version of the driver (12080 for 12.8), which can also
       compile the PTX itself. It is then no failure if no ptxas serves. */
    int driver_version;
    bool without_cache;
    const tw_host *host; /* suspended while ptxas runs; may be NULL */
} tw_assembly;

/* `*cubin` is NULL if it is left to the driver. The caller frees it. */
tw_status tw_assemble(const tw_assembly *assembly, void **cubin, size_t *size);

#endif
