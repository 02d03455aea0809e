/* Launches that are interpreted or compared. They leave the usual path at its start. */
#ifndef TW_RUNTIME_DEBUG_DEBUGGED_H
#define TW_RUNTIME_DEBUG_DEBUGGED_H

#include "runtime/frame.h"

#include <string.h>

/* Reads the variables, after tw_kernel_read_detours. */
tw_status tw_kernel_read_debugging(tw_kernel *kernel);

/* The call has been checked. */
static inline bool tw_call_may_be_debugged(const tw_kernel *kernel, const tw_call *call)
{
    for (size_t i = 0; i < call->name_count; i++) {
        const char *name = call->names[i];
        if (name && name[0] == 'c' && strcmp(name, "compare") == 0)
            return true;
    }
    return kernel->interprets | kernel->compares;
}

/* Does all that tw_kernel_call does, whether or not the call turns out to ask for either. */
tw_status tw_debugged_call(tw_kernel *kernel, const tw_call *call, const int32_t grid[3],
                           tw_variant **variant);
/* Launches a variant that was compiled under TRITON_INTERPRET, wherever its arguments are. */
tw_status tw_debugged_variant_call(tw_variant *variant, const tw_call *call, const int32_t grid[3],
                                   const tw_frame *frame);

#endif
