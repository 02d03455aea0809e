/* The layouts of a `dot`: the tensor cores' fragments, or a small block of sums for each thread. */
#ifndef TW_NVIDIA_MMA_H
#define TW_NVIDIA_MMA_H

#include "nvidia/layout.h"
#include "nvidia/nvidia.h"

/* The terms that one mma.sync sums. */
int tw_mma_depth(tw_dtype input);
const char *tw_mma_type(tw_dtype dtype);

/* What makes a product. Each can work in the layouts of those after it, except that mma.sync
   cannot in tcgen05's. */
typedef enum tw_dot_engine {
    TW_DOT_SCALAR,
    TW_DOT_MMA,
    TW_DOT_WGMMA,
    TW_DOT_TCGEN05
} tw_dot_engine;

tw_dot_engine tw_dot_engine_of(const tw_op *dot, const tw_nvidia_request *request);
/* The most that a thread can have, in a block with no producer. */
int tw_thread_registers(const tw_nvidia_request *request);
/* Whether it reads its operands from shared memory by itself: see factors.h. */
bool tw_engine_reads_shared(tw_dot_engine engine);
/* Whether it can then take one whose rows are consecutive, in place of its terms. */
bool tw_engine_transposes(tw_dot_engine engine, tw_dtype input);

/* With `by_rows` a warp has whole rows if there are enough, so that the sums can be the left
   operand of another product without leaving their registers. */
tw_layout tw_dot_result_layout(const tw_op *dot, tw_dot_engine engine, int thread_bits,
                               bool by_rows);

typedef struct tw_dot_operand {
    tw_view of_result; /* the operand's row or column for each element of the result */
    tw_bit_list depth; /* its index bits along the sum, in the order that both operands take */
    tw_layout step;    /* what a thread needs for the first step; `origin` gives the others */
    tw_layout whole;   /* for all the steps */
    bool is_spread;    /* see tw_scaled_is_spread; `depth` then has one bit fewer */
} tw_dot_operand;

typedef struct tw_dot_plan {
    tw_dot_engine engine;
    tw_layout result;
    tw_dot_operand operands[2];
    int step_bits; /* how many of `depth` one step covers */
} tw_dot_plan;

/* The terms may be summed in any order, so this picks one that suits `left`, the layout that the
   left operand has already. That may be NULL. */
tw_dot_plan tw_dot_plan_make(const tw_op *dot, tw_dot_engine engine, const tw_layout *result,
                             const tw_layout *left);

/* How many terms it sums. Two of e2m1 count as one if both operands have those. */
uint32_t tw_dot_plan_depth(const tw_dot_plan *plan);
/* For one side's scales, which have no `step`. For tcgen05 every warp has them all. */
tw_dot_operand tw_dot_scales_plan(const tw_op *dot, const tw_dot_plan *plan, int side);

/* Follows reshapes and permutations to what they rearrange. `view` maps to that from `value`. */
const tw_value *tw_rearranged_source(const tw_value *value, tw_view *view);

#endif
