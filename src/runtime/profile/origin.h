/* What a program was compiled from. The program owns it, since a graph may outlive its kernels. */
#ifndef TW_RUNTIME_PROFILE_ORIGIN_H
#define TW_RUNTIME_PROFILE_ORIGIN_H

#include "compile/compile.h"
#include "device/device.h"

#include <tilewright/kernel.h>

/* The argument slots that a launch's bytes and flops depend on. */
typedef struct tw_deciding_slots {
    int count;
    uint16_t slots[];
} tw_deciding_slots;

typedef struct tw_program_origin {
    const char *name; /* for people */
    const char *front_ir;
    tw_compile_options options;
    _Atomic(tw_deciding_slots *) deciding; /* found on first use */
} tw_program_origin;

/* Gives the compiled program its origin. */
tw_status tw_origin_attach(const tw_compiled *compiled, const char *name);
/* NULL if they cannot be found. */
const tw_deciding_slots *tw_origin_find_deciding(tw_program_origin *origin);

static inline const tw_deciding_slots *tw_origin_deciding(tw_program_origin *origin)
{
    const tw_deciding_slots *known = atomic_load_explicit(&origin->deciding, memory_order_acquire);
    return known ? known : tw_origin_find_deciding(origin);
}

/* Under a guard. */
struct tw_twin tw_origin_twin(tw_compiler *c, const tw_program_origin *origin);

#endif
