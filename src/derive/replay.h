/* The original kernel's values on the way back. Those of its body are still at hand. One from
   inside a branch or loop is computed again when it is first wanted, or else read from the tape. */
#ifndef TW_DERIVE_REPLAY_H
#define TW_DERIVE_REPLAY_H

#include "derive/sweep.h"

typedef struct tw_replay_scope {
    const tw_region *old;
    tw_region *region; /* where it is gone back through */
    tw_value *frame;
    tw_value *trip; /* of a loop, from 0, as i64 */
    struct tw_replay_scope *outer;
} tw_replay_scope;

typedef struct tw_replay {
    tw_sweep *sweep;
    tw_primal primal;
    tw_value **values; /* by old id */
    tw_replay_scope *scope;
} tw_replay;

tw_replay *tw_replay_begin(tw_sweep *sweep);
/* Takes the region's frame off the tape, in the builder's current region. */
void tw_replay_enter(tw_replay *replay, const tw_region *old, tw_value *trip);
void tw_replay_leave(tw_replay *replay);
/* How many trips the loop made, as i64. */
tw_value *tw_replay_trips(tw_replay *replay, const tw_op *loop);

#endif
