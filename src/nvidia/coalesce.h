/* How well a layout suits a load, store or atomic. */
#ifndef TW_NVIDIA_COALESCE_H
#define TW_NVIDIA_COALESCE_H

#include "nvidia/facts.h"

/* The index bits among `allowed` that one instruction can cover, in the order of their addresses.
   `facts` is by value id. */
tw_bit_list tw_access_vector(const tw_facts *facts, const tw_op *access, uint32_t allowed);
/* The layout in which a thread's vectors are longest and a warp's addresses closest. */
tw_layout tw_access_best_layout(const tw_facts *facts, const tw_op *access, int thread_bits);
/* In sectors of global memory, with an allowance for each request. */
int64_t tw_access_cost(const tw_facts *facts, const tw_op *access, const tw_layout *layout,
                       int thread_bits);
/* Of taking a tile through shared memory, in the same unit. */
int64_t tw_conversion_cost(tw_type type);

#endif
