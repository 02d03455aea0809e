/* Products by tcgen05.mma, whose sums stay in tensor memory until something else uses them, and
   from trip to trip of a loop. Each of these does nothing in a kernel without such products. */
#ifndef TW_NVIDIA_TENSOR_SUMS_H
#define TW_NVIDIA_TENSOR_SUMS_H

#include "nvidia/tensor_memory.h"

/* tensor_sums.c */

bool tw_is_tensor_product(const tw_generator *g, const tw_op *op);
bool tw_has_tensor_products(const tw_generator *g, const tw_region *region);
/* Brings a value to registers, if it is only in tensor memory. */
void tw_sums_fetch(tw_generator *g, const tw_value *value);
void tw_sums_bind(tw_generator *g, const tw_value *value, tw_tensor_tile *tensor);
/* For an operand's columns, which the next trip must leave alone while the product goes on. */
void tw_tensor_keep_in_flight(tw_generator *g, const tw_tensor_tile *tensor);
/* Ahead of every op, and after a region's last. */
void tw_sums_before_op(tw_generator *g, const tw_op *op);
void tw_sums_after_region(tw_generator *g, const tw_region *region);

typedef struct tw_carried_sums {
    const tw_op *loop;        /* NULL if it has no such products */
    tw_tensor_tile **tensors; /* for each of its results; NULL for one that is in registers */
    tw_reg *has_run;          /* a variable: whether a trip has ended */
} tw_carried_sums;

/* Empties the `variables` of the results that stay in tensor memory. */
tw_carried_sums tw_sums_before_loop(tw_generator *g, const tw_op *loop, tw_tile *variables);
void tw_sums_begin_trip(tw_generator *g, const tw_carried_sums *carried);
/* Afterwards the products of the trip before are done. */
void tw_sums_end_trip(tw_generator *g, const tw_carried_sums *carried);
void tw_sums_after_loop(tw_generator *g, const tw_carried_sums *carried);

/* tcgen05.c */

/* Whether the product takes its left operand from tensor memory. */
bool tw_tcgen05_holds_left(const tw_generator *g, const tw_op *dot);
void tw_gen_tcgen05(tw_generator *g, const tw_op *dot);

#endif
