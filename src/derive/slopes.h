/* The derivatives of element-wise ops. Each is a factor, and so serves both modes. */
#ifndef TW_DERIVE_SLOPES_H
#define TW_DERIVE_SLOPES_H

#include "derive/pointers.h"

bool tw_opcode_picks_extreme(tw_opcode code);
bool tw_math_has_slopes(const tw_op *math);
/* Whether the op's result stays as it is under nearly any small change in that operand. */
bool tw_op_is_flat_in(const tw_op *op, int operand);

/* Multiplies a change, in the result or in the operand, by the slope of one in the other. If either
   factor is zero so is the product, or an infinite slope in a lane that was masked or passed over
   would make NaN of the rest. The dtype that it gives is the change's. */
tw_value *tw_slope_apply(const tw_primal *primal, const tw_op *op, int operand, tw_value *change);

/* Each element's share in the least or greatest that a reduction gave. Ties share equally. */
tw_value *tw_extreme_shares(const tw_primal *primal, const tw_op *reduce, tw_value *change);

#endif
