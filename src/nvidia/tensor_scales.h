/* The scales of a product by tcgen05.mma, in tensor memory.

   A word holds four of a line's scales, and a column those words of 32 lines, repeated in each
   quarter of the lanes. The tensor cores take no negative scale, so signed ones are stored as two
   sets, each with zeros where the other has magnitudes. The product is then the sum of four, three
   of which are needed only if some scale is negative. */
#ifndef TW_NVIDIA_TENSOR_SCALES_H
#define TW_NVIDIA_TENSOR_SCALES_H

#include "nvidia/tensor_memory.h"

typedef struct tw_side_scales {
    tw_dot_operand plan;
    tw_tile tile;
    int first_column;
    int word_columns; /* from one word of a line to its next */
    int word_count;   /* of a line */
} tw_side_scales;

typedef struct tw_tensor_scales {
    tw_tensor_tile *tensor;
    tw_reg *address; /* of the part that this trip uses */
    tw_side_scales sides[2];
    int set_columns;
    tw_reg *has_negatives; /* the same in all threads; NULL if the scales have no signs */
} tw_tensor_scales;

/* tw_tensor_wait_for_stores must follow. */
tw_tensor_scales *tw_tensor_scales_store(tw_generator *g, const tw_op *dot,
                                         const tw_dot_plan *plan);
/* Of the word with a line's scale of that number, for the piece whose first sum is `index`. */
tw_reg *tw_tensor_scales_at(tw_generator *g, const tw_tensor_scales *scales, int side,
                            uint32_t index, uint32_t number, bool is_negative);

#endif
