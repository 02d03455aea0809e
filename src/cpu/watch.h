/* Race checking: a `watch` goes ahead of each access that could race, or could order others. */
#ifndef TW_CPU_WATCH_H
#define TW_CPU_WATCH_H

#include "ir/ir.h"

/* For a checked kernel with no block ops, whose atomics still have their orders and scopes. */
tw_function *tw_cpu_add_watches(tw_compiler *c, const tw_function *kernel);

#endif
