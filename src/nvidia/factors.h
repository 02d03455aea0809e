/* The operands that the tensor cores read from shared memory by themselves, by a descriptor. */
#ifndef TW_NVIDIA_FACTORS_H
#define TW_NVIDIA_FACTORS_H

#include "nvidia/emit.h"

typedef struct tw_factor {
    const tw_value *source; /* the tile that is staged, of which the operand is a rearrangement */
    tw_view of_result;      /* its index for a row or column of the result */
    tw_bit_list rows;       /* its index bits along M, or N */
    tw_bit_list terms;      /* and along K, in the plan's order */
    int element_bytes;
    bool may_be_transposed;
    bool is_spread; /* see tw_scaled_is_spread */

    /* Once an arrangement fits: */
    bool is_transposed; /* the rows are consecutive, not the terms */
    int line_bytes;     /* 32, 64 or 128 */
    const tw_staged *staged;
} tw_factor;

tw_factor tw_factor_of(const tw_op *dot, const tw_dot_plan *plan, int side);
tw_arrangement tw_factor_arrangement(const tw_factor *factor, bool is_transposed);
/* Whether the tensor cores can read that. If so, notes how. */
bool tw_factor_fits(tw_factor *factor, const tw_arrangement *arrangement);
/* The product's plan, with the terms in their own order if the right operand lies so in `right`.
   That may be NULL. */
tw_dot_plan tw_factors_plan(tw_layouts *layouts, const tw_op *dot, const tw_arrangement *right);

/* Layouts for a tile whose rows are consecutive where it comes from, but may not stay so. In the
   first a thread moves single words, and in the second it turns blocks in its registers. */
tw_layout tw_factor_word_layout(const tw_factor *factor, int thread_bits);
tw_layout tw_factor_block_layout(const tw_factor *factor, int thread_bits);
/* In which a thread moves no more neighbouring bytes of a spread factor than stay together. */
tw_layout tw_factor_spread_layout(const tw_factor *factor, int thread_bits);

/* Finds the source in shared memory, or puts it there. */
void tw_gen_stage_factor(tw_generator *g, tw_factor *factor);
/* Says that the tensor cores read it in the next lines. */
void tw_gen_touch_factor(tw_generator *g, const tw_factor *factor);
/* Of the piece that starts at this term, and at the row or column of an element of the result:
   the one with the bits of `index` and those that `thread` gives. `top_bits` name the swizzle. */
tw_reg *tw_gen_descriptor(tw_generator *g, const tw_factor *factor, const uint32_t *thread,
                          uint32_t index, uint32_t term, uint64_t top_bits);

#endif
