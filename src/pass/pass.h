/* The passes that every back end shares. */
#ifndef TW_PASS_PASS_H
#define TW_PASS_PASS_H

#include "ir/ir.h"

typedef struct tw_pass_options {
    bool form_fma; /* Triton's enable_fp_fusion */
    bool verify;   /* check the IR after every pass */
} tw_pass_options;

tw_function *tw_pass_optimise(tw_compiler *c, tw_function *kernel, const tw_pass_options *options);

#endif
