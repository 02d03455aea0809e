/* The whole pipeline: a kernel's source to a loaded program, through the disk cache. */
#ifndef TW_COMPILE_COMPILE_H
#define TW_COMPILE_COMPILE_H

#include "compile/gpu_target.h"
#include "device/cpu_features.h"
#include "front/front.h"

enum {
    TW_HASH_DIGITS = 64
};

typedef struct tw_compile_options {
    const tw_cpu_features *features; /* NULL for this processor's */
    bool form_fma;                   /* Triton's enable_fp_fusion */
    bool wide_addresses;             /* do address arithmetic in 64 bits */
    unsigned checks;                 /* of tw_check; with any, it takes further arguments */
    tw_gpu_options gpu;              /* with a capability, `features` is ignored */
    bool without_line_table;         /* of a GPU's code */
} tw_compile_options;

/* Release with tw_compiled_free, which a zeroed one survives. */
typedef struct tw_compiled {
    struct tw_program *program;
    char hash[TW_HASH_DIGITS + 1]; /* the cache key, in hexadecimal */
    bool from_cache;
    /* What the stage texts are made from, so that they describe this very program even after the
       kernel's globals have changed. */
    char *front_ir;
    tw_compile_options options;
} tw_compiled;

/* Calls the host's `begin` and `end`, so the request's `host_state` is ignored. Holds no lock while
   the host runs. Zeroes `compiled` on failure. */
tw_status tw_compile(const tw_front_request *request, const tw_compile_options *options,
                     tw_compiled *compiled);
/* The same for a kernel in the IR's text form. */
tw_status tw_compile_ir(const char *text, const tw_compile_options *options, tw_compiled *compiled);
void tw_compiled_free(tw_compiled *compiled);

typedef enum tw_compile_stage {
    TW_COMPILE_FRONT_IR,
    TW_COMPILE_OPTIMISED_IR,
    TW_COMPILE_PLAN,
    TW_COMPILE_LOOPS,
    TW_COMPILE_LLVM,
    TW_COMPILE_ASSEMBLY,
    TW_COMPILE_LAYOUTS,
    TW_COMPILE_PTX
} tw_compile_stage;

/* "front", "optimised", "plan", "loops", "llvm", "asm", "layouts", "ptx"; NULL past the last. */
const char *tw_compile_stage_name(tw_compile_stage stage);
/* The stages that a CPU or a GPU has, by index. False past the last. */
bool tw_compile_stage_at(bool for_gpu, size_t index, tw_compile_stage *stage);
/* Runs the pipeline again as far as `stage`, without the host. The caller frees `*text`. */
tw_status tw_compiled_text(const tw_compiled *compiled, tw_compile_stage stage, char **text);

#endif
