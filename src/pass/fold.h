#ifndef TW_PASS_FOLD_H
#define TW_PASS_FOLD_H

#include "ir/builder.h"

/* A simpler value equal to the op's one result, built with `b`; NULL if no rule applies. */
tw_value *tw_fold(tw_builder *b, const tw_op_spec *spec);

#endif
