/* The contracts of ops.h, as code. */
#ifndef TW_IR_CONTRACT_H
#define TW_IR_CONTRACT_H

#include "ir/ir.h"

/* How the op breaks its contract, or NULL. Its values must have valid types, and its numbers of
   operands, attributes and regions must be those of the op table. */
const char *tw_contract_fault(const tw_op *op);

#endif
