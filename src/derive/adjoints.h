/* The way back through one op that only computes. */
#ifndef TW_DERIVE_ADJOINTS_H
#define TW_DERIVE_ADJOINTS_H

#include "derive/pointers.h"

/* The operand's part in the gradient `change` of the op's result. */
tw_value *tw_adjoint_of_operand(const tw_primal *primal, const tw_op *op, int operand,
                                tw_value *change);

#endif
