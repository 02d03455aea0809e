/* A call's run-time values one by one, with the tuples taken apart. */
#ifndef TW_RUNTIME_DERIVE_LEAVES_H
#define TW_RUNTIME_DERIVE_LEAVES_H

#include "runtime/frame.h"
#include "runtime/match.h"

typedef struct tw_leaf {
    const tw_arg *value;
    const tw_arg *shadow; /* NULL if it has none */
    int parameter;
    tw_dtype dtype; /* of a scalar, or of what a pointer points to */
    bool is_pointer;
    int group; /* of a pointer, among those that the variant tells apart */
    /* Through it, or through any pointer of its group. */
    bool is_read;
    bool is_written;
} tw_leaf;

typedef struct tw_leaves {
    int count;
    tw_leaf items[TW_MAX_ARGUMENTS]; /* by slot */
} tw_leaves;

/* `shadows` has one for each parameter, or is NULL. Refuses one that does not suit its value. */
tw_status tw_leaves_find(const tw_variant *variant, const tw_arg *const *values,
                         const tw_arg *const *shadows, tw_leaves *leaves);

#endif
