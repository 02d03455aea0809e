/* Builds a pointer's formula again over other starting points. */
#ifndef TW_DERIVE_POINTERS_H
#define TW_DERIVE_POINTERS_H

#include "ir/builder.h"

/* Gives values of the original kernel in the function being built. */
typedef struct tw_primal {
    tw_builder *b;
    tw_value *(*get)(void *data, tw_value *value);
    void *data;
} tw_primal;

static inline tw_value *tw_primal_get(const tw_primal *primal, tw_value *value)
{
    return primal->get(primal->data, value);
}

/* Whether the op only moves pointers along, rearranges them or picks among them. */
bool tw_op_passes_pointers(const tw_op *op);

/* `roots` has what stands for each of the kernel's parameters. Offsets move those that are
   pointers, are added to those that are i64, and leave any others alone. */
tw_value *tw_pointer_rebase(const tw_primal *primal, const tw_value *pointer,
                            tw_value *const *roots);

#endif
