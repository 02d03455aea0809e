#ifndef TW_PASS_EVALUATE_H
#define TW_PASS_EVALUATE_H

#include "ir/builder.h"

/* The bits of an element-wise op on constants, exactly as a device would give them. False if an
   operand is not constant, or if only a device can tell. */
bool tw_fold_constants(const tw_op_spec *spec, uint64_t *result);

#endif
