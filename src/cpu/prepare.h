#ifndef TW_CPU_PREPARE_H
#define TW_CPU_PREPARE_H

#include "ir/ir.h"

/* Rewrites a kernel into the forms that the plan handles:
   - loads and stores run along their inner axis wherever some axis is contiguous;
   - atomics and assertions are scalar, inside guarded maps, but for unused fp32 sums along rows;
   - scalar atomics are on integers, or are fp32 or fp64 sums;
   - scans run forward, and products have dtypes that the routine takes. */
tw_function *tw_cpu_prepare(tw_compiler *c, const tw_function *kernel);
/* Whether a load is in a loop that does nothing but look at memory between barriers. */
bool tw_load_polls(const tw_op *load);

#endif
