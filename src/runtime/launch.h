/* The last steps of a launch, for the modes that take the earlier ones themselves. */
#ifndef TW_RUNTIME_LAUNCH_H
#define TW_RUNTIME_LAUNCH_H

#include "runtime/destination.h"

tw_status tw_launch_check_writable(const tw_variant *variant, const int32_t grid[3],
                                   tw_frame *frame);
/* Includes that check. */
tw_status tw_launch_run(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, tw_destination *destination);

#endif
