/* The comparing mode. The launch runs once on the caller's memory, where it would have run anyway,
   and once on a copy, on the other kind of device. */
#ifndef TW_RUNTIME_DEBUG_COMPARE_H
#define TW_RUNTIME_DEBUG_COMPARE_H

#include "runtime/debug/sides.h"

/* Whether the launch's option, or else the environment, asks for it. */
tw_status tw_compare_is_wanted(const tw_debugged *w, bool *is_wanted);
tw_status tw_compare_launch(tw_debugged *w);

#endif
