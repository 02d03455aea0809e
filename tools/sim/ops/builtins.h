/* The functions that the driver provides: vprintf and __assertfail. */
#ifndef TW_SIM_BUILTINS_H
#define TW_SIM_BUILTINS_H

#include "run/state.h"

enum {
    SIM_MAX_BUILTIN_ARGUMENTS = 5
};

/* For a declaration that sim_builtin_exists accepts. */
uint64_t sim_builtin_call(const sim_step *step, unsigned lane, const uint64_t *arguments);

#endif
