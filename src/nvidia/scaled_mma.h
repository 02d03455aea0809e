/* What block-scaled mma.sync needs beyond a plain one. An `index` is that of an element of the
   result, and a `term` is counted as in the product's plan. */
#ifndef TW_NVIDIA_SCALED_MMA_H
#define TW_NVIDIA_SCALED_MMA_H

#include "nvidia/emit.h"
#include "nvidia/scaled.h"

/* A thread's scales for one side of a product. */
typedef struct tw_mma_scales tw_mma_scales;

typedef struct tw_scale_operand {
    tw_reg *word;
    int byte;  /* of the first scale */
    int lanes; /* which of each four give it: a pair for the left side, and one for the right */
} tw_scale_operand;

/* Returns the instruction's name. */
const char *tw_gen_use_scaled_mma(tw_generator *g, const tw_op *dot);
tw_mma_scales *tw_gen_mma_scales(tw_generator *g, const tw_op *dot, const tw_dot_plan *plan,
                                 int side);
tw_scale_operand tw_gen_scale_operand(tw_generator *g, const tw_mma_scales *scales, uint32_t index,
                                      uint32_t term);
/* A word of a fragment, with the sign of its scale if that has one. */
tw_reg *tw_gen_signed_codes(tw_generator *g, const tw_mma_scales *scales, tw_reg *word,
                            uint32_t index, uint32_t term);
/* The first or last four of a word's eight codes of e2m1, each in the middle of a byte. */
tw_reg *tw_gen_spread_codes(tw_generator *g, tw_reg *word, bool takes_last);
/* Four neighbouring scales of the line with that index, or all that it has. tcgen05 takes those
   too. */
tw_reg *tw_gen_scale_word(tw_generator *g, const tw_dot_operand *plan, const tw_tile *scales,
                          uint32_t line, uint32_t number);

#endif
