#ifndef TW_PASS_SIMPLIFY_H
#define TW_PASS_SIMPLIFY_H

#include "ir/builder.h"

/* Starts a function whose builder folds each op, reuses an equal one that is in scope, and moves
   it out of the loops that it does not depend on. The builder must only ever be pointed at regions
   that are still open. */
tw_builder tw_simplifier_begin(tw_compiler *c, const char *name);

#endif
