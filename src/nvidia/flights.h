/* Which of a pipelined loop's wgmma products go on without a wait. Such a product sums into the
   loop's own variables, and may still be in flight while the next trip starts. */
#ifndef TW_NVIDIA_FLIGHTS_H
#define TW_NVIDIA_FLIGHTS_H

#include "nvidia/ahead.h"
#include "nvidia/factors.h"

typedef struct tw_flight {
    const tw_op *dot;
    int carried; /* the position of its sums among the loop's results */
} tw_flight;

typedef struct tw_flights {
    TW_LIST(tw_flight) products;
    int outlasting;          /* how many of them no wait follows within the trip */
    const tw_op *first_wait; /* a product that each trip waits for, which ends the earlier trip's */
    bool
        stages_first; /* an operand of the first product, whose proxy fence then serves the slots */
    const tw_tile *variables;   /* of the loop */
    TW_LIST(tw_factor) factors; /* that they read */
} tw_flights;

tw_flights tw_flights_find(tw_generator *g, const tw_op *loop, const tw_ahead *ahead);

/* wgmma.c */

void tw_gen_wgmma(tw_generator *g, const tw_op *dot);
void tw_gen_wait_for_wgmma(tw_generator *g, int groups_left);

#endif
