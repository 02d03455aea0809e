/* The CPU back end: tile IR to a plan, to vector loops, to LLVM text, to an object. */
#ifndef TW_CPU_CPU_H
#define TW_CPU_CPU_H

#include "device/cpu_features.h"
#include "device/image.h"
#include "pass/pass.h"
#include "pass/remarks.h"

typedef struct tw_cpu_request {
    const tw_cpu_features *features;
    tw_body_supplier *scalar_body;
    bool checks_races;
    bool verify;      /* check the IR after every step */
    bool keep_stages; /* fill in the texts of tw_cpu_output */
} tw_cpu_request;

typedef struct tw_cpu_output {
    tw_image image; /* all but `code` */
    const char *llvm_text;
    size_t llvm_size;
    const char *plan_text;
    const char *loops_text;
    tw_remarks remarks;
} tw_cpu_output;

/* Takes a kernel that tw_pass_optimise has been over. */
tw_cpu_output tw_cpu_generate(tw_compiler *c, tw_function *kernel, const tw_cpu_request *request);

/* Runs LLVM's code generator, so call it outside the guard. `text` is NUL-terminated and uses
   opaque pointers. The caller frees `*output`: an object, or NUL-terminated assembly. */
tw_status tw_llvm_emit(const tw_cpu_features *features, const char *text, size_t size,
                       bool assembly, bool must_verify, void **output, size_t *output_size);
/* Its version, and how it is linked. */
const char *tw_llvm_description(void);

#endif
