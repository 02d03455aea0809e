/* Which of a loop's loads can run trips ahead, and what else must then run ahead with them. */
#ifndef TW_NVIDIA_AHEAD_H
#define TW_NVIDIA_AHEAD_H

#include "nvidia/emit.h"

typedef struct tw_early_load {
    const tw_op *op;
    tw_layout layout; /* in which it is copied */
    tw_arrangement arrangement;
    bool is_read_async; /* by the tensor cores, straight from its slot */
} tw_early_load;

typedef struct tw_ahead {
    TW_LIST(tw_early_load) loads;
    bool *is_needed; /* by id: the body's values that their addresses and masks come from */
} tw_ahead;

/* Takes the loads that feed a product, or all that it can if the loop names its stages. */
tw_ahead tw_ahead_find(tw_generator *g, const tw_op *loop);

#endif
