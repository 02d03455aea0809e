/* Copies a branch or loop that carries further values. */
#ifndef TW_DERIVE_CARRY_H
#define TW_DERIVE_CARRY_H

#include "pass/rewrite.h"

typedef struct tw_carrier {
    /* At the start of each region, with the further values as it sees them. */
    void (*enter)(tw_rewriter *r, const tw_region *region, tw_value *const *further);
    /* At the end of each that yields the op's results. Appends the next further values. */
    void (*leave)(tw_rewriter *r, const tw_region *region, tw_value *const *further,
                  tw_values *next);
} tw_carrier;

/* Returns the further results. A branch's regions see `initial` itself. */
tw_value **tw_carry_further(tw_rewriter *r, const tw_op *op, const tw_carrier *carrier,
                            tw_values initial);

/* What stands for one of a loop's results before it, and inside one of its regions. */
tw_value *tw_loop_initial(const tw_op *loop, int result);
tw_value *tw_loop_carried(const tw_region *region, int result);
const tw_region *tw_loop_body(const tw_op *loop);

#endif
