#ifndef TW_DERIVE_REVERSE_H
#define TW_DERIVE_REVERSE_H

#include "derive/tape.h"

/* A tape with a place for all that the way back reads. */
tw_tape *tw_reverse_plan_tape(const tw_activity *activity, const tw_function *kernel);

#endif
