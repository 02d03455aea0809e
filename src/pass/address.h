/* How index, pointer and mask tiles vary along each axis.

   The facts hold over runs: stretches of an axis in which no integer wraps before it is widened,
   compared or divided, and no `%` or `//`, or its form in bits, rolls over. Whoever relies on a
   fact proves or tests where its runs end. */
#ifndef TW_PASS_ADDRESS_H
#define TW_PASS_ADDRESS_H

#include "ir/ir.h"

typedef enum tw_progress_kind {
    TW_IRREGULAR,
    TW_INVARIANT, /* the same along the whole axis */
    TW_STEPPED,   /* changes by `step` from each element to the next; the step may be 0 */
    TW_STRIDED,   /* changes by a step known only at run time */
    TW_BOUND,     /* `lt` or `le` of stepped or invariant integers */
    TW_BOUNDS     /* an `and` of bounds and of conditions that do not change within a run */
} tw_progress_kind;

typedef struct tw_progress {
    tw_progress_kind kind;
    int64_t step; /* in elements for a pointer; 0 unless stepped */
} tw_progress;

typedef struct tw_addresses tw_addresses;

tw_addresses *tw_addresses_find(tw_compiler *c, const tw_function *kernel);

tw_progress tw_progress_along(const tw_addresses *addresses, const tw_value *tile, int axis);
/* Whether it does not change within a run. */
bool tw_progress_is_flat(tw_progress progress);
bool tw_progress_is_contiguous(tw_progress progress);

/* Whether the tile is a base plus a stride times each index, if it is all one run. */
bool tw_address_is_affine(const tw_addresses *addresses, const tw_value *tile);
/* Whether some axis has a fact that rests on how the tile is computed. Such formulas are short. */
bool tw_address_is_formula(const tw_addresses *addresses, const tw_value *tile);
/* Whether a `%`, a `//`, a selection or a narrow type may bring it back to an earlier value. */
bool tw_address_may_repeat(const tw_addresses *addresses, const tw_value *tile);
/* Whether no two elements of a pointer tile are equal. */
bool tw_address_is_distinct(const tw_addresses *addresses, const tw_value *pointers);

/* The power of two by which an `and` takes a remainder or a `shr` divides, or else 0. */
int64_t tw_bit_period(const tw_op *op);

/* For a broadcast, a permutation, or a reshape that only adds or drops axes of length 1: the
   operand's axis that runs along `axis` of the result, or -1 if none does. */
int tw_view_source_axis(const tw_op *view, int axis);
/* Whether the op is one of those three. */
bool tw_view_maps_axes(const tw_op *op);

#endif
