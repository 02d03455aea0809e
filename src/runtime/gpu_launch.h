/* The last steps of a launch that does not run on the CPU. */
#ifndef TW_RUNTIME_GPU_LAUNCH_H
#define TW_RUNTIME_GPU_LAUNCH_H

#include "runtime/destination.h"
#include "runtime/stream/command.h"

/* Checks where the arguments are, and loads the code. Both may change the frame's slots. */
tw_status tw_gpu_prepare(const tw_variant *variant, tw_frame *frame, tw_destination *destination);
/* That, and the launch. */
tw_status tw_gpu_launch(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, tw_destination *destination);

tw_command_kind tw_command_kind_of(tw_route route);

#endif
