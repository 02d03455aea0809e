/* The last steps of a launch, for the modes that take the earlier ones themselves. */
#ifndef TW_RUNTIME_LAUNCH_H
#define TW_RUNTIME_LAUNCH_H

#include "runtime/destination.h"

tw_status tw_launch_check_writable(const tw_variant *variant, const int32_t grid[3],
                                   tw_frame *frame);
/* Compiles the variant if need be. Of the call it reads only where it goes. */
tw_status tw_launch_find(tw_kernel *kernel, const tw_call *call, const tw_matched *matched,
                         tw_frame *frame, tw_destination *destination, tw_variant **variant);
/* Includes the check of writability. */
tw_status tw_launch_run(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, tw_destination *destination);

#endif
