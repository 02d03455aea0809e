/* Which accesses of a block's threads are ordered before which. A stamp holds a thread's number
   below the block's time, which advances whenever threads synchronise. Barriers and mbarriers
   order. */
#ifndef TW_SIM_ORDER_H
#define TW_SIM_ORDER_H

#include "run/state.h"

#define SIM_STAMP_THREAD ((sim_stamp)SIM_MAX_THREADS - 1)
#define SIM_STAMP_TICK ((sim_stamp)SIM_MAX_THREADS)
/* Above the time, so that one comparison shows a stamp to be both old and plain. */
#define SIM_STAMP_STRONG ((sim_stamp)1 << 29) /* atomic or volatile */
#define SIM_STAMP_PENDING                                                                          \
    ((sim_stamp)1 << 30)                         /* an asynchronous write that may not have landed \
                                                  */
#define SIM_STAMP_UNDEFINED ((sim_stamp)1 << 31) /* some of the bits written are */
#define SIM_STAMP_FLAGS (SIM_STAMP_STRONG | SIM_STAMP_PENDING | SIM_STAMP_UNDEFINED)

static inline sim_stamp sim_stamp_now(const sim_warp *warp, unsigned lane)
{
    return warp->block->now | ((sim_stamp)warp->index * SIM_LANES + lane);
}

/* Whether what has the stamp is ordered before what the lane does now. */
static inline bool sim_stamp_precedes(sim_stamp stamp, const sim_warp *warp, unsigned lane)
{
    stamp &= ~SIM_STAMP_FLAGS;
    unsigned thread = stamp & SIM_STAMP_THREAD;
    return stamp < warp->block->settled || thread == (unsigned)warp->index * SIM_LANES + lane ||
           stamp < warp->knows.warps[thread / SIM_LANES];
}

/* Advances the block's time and returns it. */
sim_stamp sim_order_tick(sim_launch *launch, sim_block *block);

/* `warp` is any of the block's. */
void sim_order_learn(const sim_warp *warp, sim_knowledge *knowledge, const sim_knowledge *news);
/* Learns only what came earlier in time. */
void sim_order_pass_time(const sim_warp *warp, sim_knowledge *knowledge, const sim_knowledge *news);
/* Adds all that the warp knows and has done so far. */
void sim_order_release(const sim_warp *warp, sim_knowledge *knowledge);
/* The warp fences all of that, by raising one of its own lists of stamps. */
void sim_order_fence(const sim_warp *warp, sim_stamp fenced[SIM_MAX_WARPS]);

/* Objects, under `rule` or the rule for one warp's lanes, that the lane `does` something to an
   address to which the stamp's thread `did` something. */
void sim_order_object(const sim_step *step, unsigned lane, sim_rule rule, const char *does,
                      uint64_t address, sim_stamp stamp, const char *did);

#endif
