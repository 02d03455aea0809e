/* What the `code` of an image holds when its target is an NVIDIA chip. */
#ifndef TW_DEVICE_CUDA_CODE_H
#define TW_DEVICE_CUDA_CODE_H

#include "device/cuda_abi.h"

#include <tilewright/types.h>

/* Borrows everything it points to. */
typedef struct tw_cuda_code {
    const char *entry;
    const char *ptx;
    const void *cubin; /* the same code assembled, if it was compiled ahead of time; else NULL */
    size_t cubin_size;
    int capability; /* of the chip that it is meant for: 80 for 8.0 */
    int warps;
    int stages;
    int shared_bytes;
    unsigned features;         /* of the chip, that it uses */
    const tw_map_recipe *maps; /* that a launch makes */
    int map_count;
    bool builds_maps; /* in the workspace */
    bool asserts;
    bool makes_pointers; /* from integers, so it may reach more than its arguments do */
    bool is_cooperative; /* its programs must all be resident at once */
} tw_cuda_code;

/* The caller frees `*blob`. */
tw_status tw_cuda_code_pack(const tw_cuda_code *code, void **blob, size_t *size);
/* `*code` borrows from `blob`, which is aligned for any integer. Its cubin is as aligned as that
 * is, up to 16 bytes. */
tw_status tw_cuda_code_unpack(const void *blob, size_t size, tw_cuda_code *code);

#endif
