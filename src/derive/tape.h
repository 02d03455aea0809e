/* What the way back cannot compute again. Each run of a region leaves one frame of such values on
   the tape, after the frames of the regions inside it. */
#ifndef TW_DERIVE_TAPE_H
#define TW_DERIVE_TAPE_H

#include "base/map.h"
#include "derive/activity.h"
#include "ir/builder.h"

typedef struct tw_tape {
    const tw_activity *activity;
    const tw_function *kernel;
    int value_count;  /* the kernel's, and then one for each op */
    tw_value **trips; /* by op id: stands for how many trips a `while` made */
    int64_t *places;  /* by value id: 1 more than its offset in its frame, or 0 */
    tw_map frames;    /* by region */
} tw_tape;

tw_tape *tw_tape_new(const tw_activity *activity, const tw_function *kernel);
tw_value *tw_tape_trips(tw_tape *tape, const tw_op *loop);
int64_t tw_tape_frame_bytes(const tw_tape *tape, const tw_region *region);

/* Reads a value of the original kernel, and gives it a place in its frame if it has none. */
tw_value *tw_tape_read(tw_tape *tape, tw_builder *b, tw_value *frame, tw_value *old);
/* `copies` has the values by their old ids. */
void tw_tape_write(const tw_tape *tape, tw_builder *b, tw_value *frame, const tw_region *region,
                   tw_value *const *copies);

#endif
