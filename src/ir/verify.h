#ifndef TW_IR_VERIFY_H
#define TW_IR_VERIFY_H

#include "ir/ir.h"

/* Raises an internal error, naming `stage`, unless the function keeps every contract in ops.h and
   each value is defined before its uses. TW_LOWERED ops pass only if `lowered` is set. */
void tw_ir_verify(tw_compiler *c, const tw_function *function, const char *stage, bool lowered);

#endif
