/* The pipeline for any target, with nothing loaded and nothing cached. The functions call the
   host's `begin` and `end`, and need the options to name their features or a GPU. */
#ifndef TW_COMPILE_EXPORT_H
#define TW_COMPILE_EXPORT_H

#include "compile/compile.h"
#include "device/image.h"

/* The caller frees `*text`. */
tw_status tw_compile_to_text(const tw_front_request *request, const tw_compile_options *options,
                             tw_compile_stage stage, char **text);

/* The caller frees `*cubin`. */
tw_status tw_compile_to_cubin(const tw_front_request *request, const tw_compile_options *options,
                              void **cubin, size_t *size);

/* How a kernel is wrapped as a tw_precompiled. */
typedef struct tw_package {
    const char *symbol; /* a C identifier */
    int argument_count;
    const uint8_t *dtypes;    /* as tw_precompiled holds them */
    tw_image_parameter *uses; /* receives what the kernel does with each argument */
} tw_package;

/* For a GPU the result is C source, which needs no LLVM and suits any host. The caller frees
 * `*object`. */
tw_status tw_compile_to_object(const tw_front_request *request, const tw_compile_options *options,
                               const tw_package *package, void **object, size_t *size);

#endif
