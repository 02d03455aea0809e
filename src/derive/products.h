/* The derivatives of a `dot`. */
#ifndef TW_DERIVE_PRODUCTS_H
#define TW_DERIVE_PRODUCTS_H

#include "derive/pointers.h"

/* The change in the result for a change in the left or right operand, and the transposition. */
tw_value *tw_dot_tangent(const tw_primal *primal, const tw_op *dot, int operand, tw_value *change);
tw_value *tw_dot_adjoint(const tw_primal *primal, const tw_op *dot, int operand, tw_value *change);

#endif
