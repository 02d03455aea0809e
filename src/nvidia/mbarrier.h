/* Rings of mbarriers. They are set up once, when the kernel starts, and never given back, so a loop
   that runs many times pays nothing for them. A cursor keeps its place in a ring between runs. */
#ifndef TW_NVIDIA_MBARRIER_H
#define TW_NVIDIA_MBARRIER_H

#include "nvidia/emit.h"

typedef struct tw_mbarriers {
    tw_shared *shared;
    int count;
} tw_mbarriers;

/* One mbarrier of a ring, and the parity of the phase that it is in. */
typedef struct tw_cursor {
    tw_reg *slot;
    tw_reg *parity;
} tw_cursor;

/* True in one thread of each warp, always the same. Whole warps must ask together. */
tw_reg *tw_gen_is_elected(tw_generator *g);
/* The same for the first warp alone: the program's, or the producer's. */
tw_reg *tw_gen_is_leader(tw_generator *g);
tw_reg *tw_gen_is_first_warp(tw_generator *g);
/* A variable that has this constant when the kernel starts. Read it with tw_code_variable, since
   tw_code_value takes a register for one value. */
tw_reg *tw_gen_lasting_variable(tw_generator *g, tw_reg *first);

/* Each phase takes so many arrivals. */
tw_mbarriers tw_mbarriers_new(tw_generator *g, int count, int arrivals);
/* Lets all threads use them from here on, with a barrier if none has come since the start. A wait
   does that too, but in a loop its barrier would be met in every trip. */
void tw_mbarriers_publish(tw_generator *g, const tw_mbarriers *ring);
tw_reg *tw_mbarrier_address(tw_generator *g, const tw_mbarriers *ring, tw_reg *slot);
/* The threads in which `guard` holds arrive, and if `bytes` is not 0 expect so many more. */
void tw_mbarrier_arrive(tw_generator *g, tw_reg *guard, tw_reg *address, int bytes);
/* The threads in which `guard` holds wait for the phase to end. A barrier or another mbarrier must
   lie between this and whatever ends the next phase, or a slow thread would miss this one. */
void tw_mbarrier_wait(tw_generator *g, const tw_mbarriers *ring, tw_cursor at, tw_reg *guard);

/* Lasting variables, at the first slot. With parity 1, a round of waits passes at once. */
tw_cursor tw_cursor_new(tw_generator *g, const tw_mbarriers *ring, int parity);
/* Its present value. */
tw_cursor tw_cursor_read(tw_generator *g, tw_cursor cursor);
/* The place after a value that tw_cursor_read gave. */
tw_cursor tw_cursor_next(tw_generator *g, const tw_mbarriers *ring, tw_cursor at);
void tw_cursor_write(tw_generator *g, tw_cursor cursor, tw_cursor at);

#endif
