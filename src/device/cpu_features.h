/* What a processor offers to generated code. */
#ifndef TW_DEVICE_CPU_FEATURES_H
#define TW_DEVICE_CPU_FEATURES_H

#include <tilewright/types.h>

/* Rows of a table, so their strings are static. */
typedef struct tw_cpu_features {
    const char *name; /* "x86-64", "avx2", "avx512" or "neon" */
    const char *llvm_triple;
    const char *llvm_processor;
    const char *llvm_features;
    int vector_bytes;
    int least_masked_bytes;     /* the narrowest element with masked loads and stores; 0 for none */
    bool converts_fp16;         /* has instructions between fp16 and fp32 */
    bool scales;                /* has one that multiplies by a power of two */
    bool looks_up;              /* has one that picks any lanes of two registers */
    bool multiplies_even_lanes; /* has one from every other 32-bit lane to 64-bit products */
    bool blends_by_sign;        /* its masks are vectors, of which only the sign bits count */
    bool needs_more_chains;     /* its processors idle on long formulas with only two under way */
} tw_cpu_features;

/* NULL for an unknown name. */
const tw_cpu_features *tw_cpu_features_named(const char *name);
/* NULL past the last. */
const tw_cpu_features *tw_cpu_features_at(size_t index);
/* Whether a processor that runs `row` also runs `other`. */
bool tw_cpu_features_include(const tw_cpu_features *row, const tw_cpu_features *other);
/* The best row that this processor can run, or the one TILEWRIGHT_CPU names if it can run that. */
tw_status tw_cpu_features_of_host(const tw_cpu_features **features);

#endif
