/* Gives each parameter its argument, by Python's rules. Allocates nothing. */
#ifndef TW_RUNTIME_MATCH_H
#define TW_RUNTIME_MATCH_H

#include "runtime/kernel.h"

/* The first of the launch options, in the order that tw_kernel_match promises. */
enum {
    TW_OPTION_WARPS,
    TW_OPTION_STAGES,
    TW_OPTION_CLUSTER,
    TW_OPTION_REGISTERS,
    TW_GPU_OPTION_COUNT
};

/* The options "compare", "compare_rtol" and "compare_atol". */
enum {
    TW_COMPARE_DEVICE,
    TW_COMPARE_RELATIVE,
    TW_COMPARE_ABSOLUTE,
    TW_COMPARE_OPTION_COUNT
};

typedef struct tw_matched {
    bool debug;
    bool form_fma;
    bool wide_addresses;
    unsigned checks;
    bool interpret; /* if the target is the CPU */
    bool is_cooperative;
    bool values_will_change; /* ahead of time, where only a type's own promise counts */
    const tw_arg *compare[TW_COMPARE_OPTION_COUNT]; /* NULL if absent */
    /* These are NULL if absent, and are not looked at unless the target is a GPU. */
    const tw_arg *gpu_options[TW_GPU_OPTION_COUNT];
    const tw_arg *precision;
    tw_arg rest;                            /* the variadic parameter's tuple */
    const tw_arg *values[TW_MAX_ARGUMENTS]; /* one for each parameter, defaults included */
} tw_matched;

/* Leaves `*result` alone if the option is None. */
tw_status tw_switch_read(const char *name, const tw_arg *value, bool *result);
/* Checks the struct's own fields, but for the grid. */
tw_status tw_call_check(const tw_call *call);
tw_status tw_match_arguments(const tw_kernel *kernel, const tw_call *call, tw_matched *matched);

#endif
