/* Compiling ahead of time, for this processor or another. `tilewright compile` is built on this. */
#ifndef TILEWRIGHT_EXPORT_H
#define TILEWRIGHT_EXPORT_H

#include <tilewright/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What code can be compiled for, by index; NULL past the last. */
TW_API const char *tw_target_name(size_t index);

/* Start from zero, so that fields added later keep their defaults. */
typedef struct tw_export_options {
    size_t size;          /* sizeof(tw_export_options) */
    const char *target;   /* NULL for this processor */
    const char *stage;    /* a tw_stage_name for that text; NULL for an object and its header */
    const char *launcher; /* the header's function; NULL for "launch_" and the kernel's name */
    bool no_overlap;      /* a promise that no argument overlaps one that the kernel stores to */
} tw_export_options;

/* The caller frees both pointers with free(). */
typedef struct tw_exported {
    void *code; /* a relocatable object, or NUL-terminated text */
    size_t code_size;
    char *header; /* C source that launches the object; NULL with text */
} tw_exported;

/* Reads `call` as tw_kernel_compile does. Loads nothing, and leaves the disk cache alone. Zeroes
   `*exported` on failure. */
TW_API tw_status tw_kernel_export(tw_kernel *kernel, const tw_call *call,
                                  const tw_export_options *options, tw_exported *exported);

#ifdef __cplusplus
}
#endif
#endif
