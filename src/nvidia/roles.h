/* Warp specialisation. A block gets one more group of four warps, the producer, whose first warp
   issues the block loads of the loops that it feeds, as far ahead as their slots allow. For that
   it runs a slice of the kernel: those loads' scalars, and the control flow around them. The
   program's own warps, the consumers, run everything else, and take the producer's registers. */
#ifndef TW_NVIDIA_ROLES_H
#define TW_NVIDIA_ROLES_H

#include "nvidia/flights.h"
#include "nvidia/tma.h"

enum {
    TW_PRODUCER_WARPS = 4
};

/* Slots, each with one mbarrier that says that it is full and one that says that it is empty. Loops
   with tiles of the same sizes take turns at one channel. */
typedef struct tw_channel {
    tw_shared **rings; /* one for each load */
    tw_box_ring full;
    tw_mbarriers empty;
    tw_cursor reader;
    tw_cursor writer;
    bool takes_commits;
} tw_channel;

/* A loop that the producer feeds. */
typedef struct tw_feed {
    const tw_op *loop;
    tw_ahead ahead;
    int slots;
    bool ends_with_commit; /* a slot is empty only once the trip's tcgen05 products are done */
    bool is_read_by_warps; /* and not by those products alone */
    bool is_last_user;     /* nothing needs the channel after its last trip */
    tw_channel *channel;

    /* While the consumers' loop is being emitted. */
    tw_reg *slot;
    tw_reg *held_slot; /* of the trip before, which wgmma may still be reading */
    tw_reg *holds;
    TW_LIST(tw_line *) for_threads; /* lines that are needed only if threads read a slot */
} tw_feed;

typedef struct tw_slice {
    bool *values; /* by id */
    bool *ops;
} tw_slice;

typedef struct tw_roles {
    TW_LIST(tw_feed) feeds;
    TW_LIST(tw_channel *) channels;
    tw_slice slice;
    tw_line *give_registers;
    tw_line *take_registers;
    int launch_registers; /* of each thread */
    bool has_misjudged;   /* threads read a slot that was to be the tensor cores' alone */
} tw_roles;

/* roles.c */

/* NULL if no loop both asks for a producer and suits one. */
tw_roles *tw_roles_plan(tw_generator *g, const tw_function *kernel);
/* NULL if the producer does not feed this loop. */
tw_feed *tw_feed_of(const tw_generator *g, const tw_op *loop);

/* slice.c */

tw_slice tw_slice_new(tw_compiler *c, const tw_function *kernel);
/* Adds the load and all that it needs. False, with the slice spoilt, if the producer cannot run
 * that. */
bool tw_slice_add(const tw_generator *g, tw_slice *slice, const tw_op *load);

/* feed.c: the consumers' side. */

/* First in the kernel. */
void tw_feeds_open(tw_generator *g);
void tw_feed_begin_loop(tw_generator *g, tw_feed *feed);
/* Waits until the trip's slot, `feed->slot`, is full. */
void tw_feed_begin_trip(tw_generator *g, tw_feed *feed);
void tw_feed_before_op(tw_generator *g, tw_feed *feed, const tw_flights *flights, const tw_op *op);
void tw_feed_end_trip(tw_generator *g, tw_feed *feed, const tw_flights *flights);
/* After the last trip, once no wgmma is in flight. */
void tw_feed_end_loop(tw_generator *g, tw_feed *feed, const tw_flights *flights);

/* producer.c */

/* After the consumers' code: writes the producer's, which parts from it when the kernel starts. */
void tw_producer_emit(tw_generator *g, const tw_function *kernel);
/* False if the op is to be emitted in the usual way. */
bool tw_producer_deals_with(tw_generator *g, const tw_op *op);
/* Waits until every load that it has issued has landed. */
void tw_producer_drain(tw_generator *g);

/* register_shares.c */

/* Whether the consumers would have the registers that their products need. */
bool tw_registers_suffice(const tw_generator *g, const tw_function *kernel);
/* The most sums of wgmma that a thread can have in flight, with a producer or without. */
int tw_registers_for_sums(const tw_generator *g);
/* Fills in the lines of setmaxnreg, for as many resident blocks as fit. */
void tw_registers_share(tw_generator *g, const tw_function *kernel, int64_t shared_bytes);

#endif
