/* One launch under TRITON_INTERPRET: decides which of its sites reach the debugger. */
#ifndef TW_RUNTIME_DEBUG_SESSION_H
#define TW_RUNTIME_DEBUG_SESSION_H

#include "runtime/frame.h"

/* The frame's memory is the host's, and no work on it is pending. */
tw_status tw_session_run(const tw_variant *variant, const int32_t grid[3], const tw_frame *frame);

#endif
