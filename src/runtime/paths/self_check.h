/* Before a GPU first runs code that takes a path, it shows that it gets that path right. Verdicts
   are kept in the GPU's record and on disk. There is no lock: threads that arrive together each
   check, and the first verdict to be recorded gives the warning. */
#ifndef TW_RUNTIME_PATHS_SELF_CHECK_H
#define TW_RUNTIME_PATHS_SELF_CHECK_H

#include "runtime/destination.h"
#include "runtime/paths/trials.h"

/* For a launch that does not go to the CPU. Replaces `*variant` with a sibling if it takes a path
   that the GPU gets wrong, or whose PTX nothing here can assemble. */
tw_status tw_self_check_admit(const tw_call *call, const tw_frame *frame,
                              const tw_destination *destination, tw_variant **variant);

/* Checks the path whatever is remembered, and remembers the verdict. `withheld` are the features
   that the user does without. */
tw_status tw_self_check_again(tw_gpu *gpu, tw_path_id path, unsigned withheld, tw_verdict *verdict);

#endif
