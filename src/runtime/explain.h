/* Says why a kernel is being compiled, for users who set TILEWRIGHT_EXPLAIN. */
#ifndef TW_RUNTIME_EXPLAIN_H
#define TW_RUNTIME_EXPLAIN_H

#include "runtime/frame.h"

/* Call before a variant is added to `family`. Writes one line to standard error, if asked to. */
void tw_explain_compilation(const tw_family *family, const tw_frame *frame);

#endif
