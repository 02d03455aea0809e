/* The run-time values of one launch, as the device takes them. Lives on the caller's stack. */
#ifndef TW_RUNTIME_FRAME_H
#define TW_RUNTIME_FRAME_H

#include "device/device.h"
#include "runtime/key.h"
#include "runtime/memory/uses.h"

typedef struct tw_frame {
    const tw_kernel *kernel;
    int parameter; /* the one being bound, for messages */
    int slot_count;
    int pointer_count;
    int block_count;
    int devices; /* of all its buffers, joined by `or`: 0 if none is on a GPU */
    uint64_t slots[TW_MAX_ARGUMENTS];
    tw_reach pointers[TW_MAX_ARGUMENTS]; /* one for each pointer, in order */
    tw_access blocks[TW_MAX_ARGUMENTS];  /* one for each that points into a block, in order */
} tw_frame;

static inline void tw_frame_start(tw_frame *frame, const tw_kernel *kernel)
{
    frame->kernel = kernel;
    frame->parameter = 0;
    frame->slot_count = 0;
    frame->pointer_count = 0;
    frame->block_count = 0;
    frame->devices = TW_CPU;
}

/* Fails with a message that starts by naming the argument being bound. */
tw_status tw_frame_fail(const tw_frame *frame, tw_status status, const char *format, ...)
    TW_PRINTF(3, 4);
/* "an integer", "a tuple". */
const char *tw_arg_description(const tw_arg *arg);

/* Both convert `value` to the given type. A NULL value only holds the place, for a compilation
   without a launch, and overlaps nothing. */
tw_status tw_frame_add_scalar(tw_frame *frame, tw_dtype dtype, const tw_arg *value);
tw_status tw_frame_add_pointer(tw_frame *frame, tw_dtype element, const tw_arg *value);
/* For checked code, after all the arguments: the slots that device/fault.h describes. */
tw_status tw_frame_add_extents(tw_frame *frame);

/* Of the pointers that reach an address, the nearest below it, or else the nearest above. With an
   image, only those that it may write count. NULL if there is none. */
const tw_reach *tw_frame_find_owner(const tw_frame *frame, uintptr_t address,
                                    const tw_image *image);

#endif
