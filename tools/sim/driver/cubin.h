/* Reads the PTX that ptxas keeps in a cubin when it is given -lineinfo, and the figures beside it.
   As the driver's API gives no size, the image is trusted to be as long as its header says. */
#ifndef TW_SIM_CUBIN_H
#define TW_SIM_CUBIN_H

#include "base/compiler.h"

bool sim_is_cubin(const void *image);
/* 80 for sm_80. */
int sim_cubin_chip(const void *image);
/* NULL if the image is damaged or carries none. */
const char *sim_cubin_ptx(tw_compiler *c, const void *image);

typedef enum {
    SIM_CUBIN_LOCAL_BYTES = 0x11,
    SIM_CUBIN_REGISTERS = 0x2F
} sim_cubin_figure;

/* For an image that has PTX. 0 if it does not say. */
int sim_cubin_read(const void *image, const char *kernel, sim_cubin_figure figure);

#endif
