/* Compiling ahead of time, for this processor, another, or a GPU. `tilewright compile` is built on
 * this. */
#ifndef TILEWRIGHT_EXPORT_H
#define TILEWRIGHT_EXPORT_H

#include <tilewright/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What code can be compiled for, by index; NULL past the last. A later NVIDIA chip, such as
 * "sm_130", is accepted too, and gets portable PTX. */
TW_API const char *tw_target_name(size_t index);

/* Start from zero, so that fields added later keep their defaults. */
typedef struct tw_export_options {
    size_t size;          /* sizeof(tw_export_options) */
    const char *target;   /* NULL for this processor */
    const char *stage;    /* a tw_target_stage_name or "cubin"; NULL for code and its header */
    const char *launcher; /* the header's function; NULL for "launch_" and the kernel's name */
    bool no_overlap;      /* a promise that no argument overlaps one that the kernel stores to */
} tw_export_options;

/* The caller frees both pointers with free(). */
typedef struct tw_exported {
    /* The stage's cubin or NUL-terminated text. With no stage: for a processor a relocatable
     * object, and for a GPU C source that holds the PTX, and its cubin if a ptxas knows the chip.
     */
    void *code;
    size_t code_size;
    char *header; /* C source that launches the code; NULL with a stage */
} tw_exported;

/* Reads `call` as tw_kernel_compile does. Loads nothing, and leaves the disk cache alone. Zeroes
   `*exported` on failure. */
TW_API tw_status tw_kernel_export(tw_kernel *kernel, const tw_call *call,
                                  const tw_export_options *options, tw_exported *exported);

#ifdef __cplusplus
}
#endif
#endif
