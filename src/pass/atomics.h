/* Atomics that a target lacks, spelled with the integer ones that it has. */
#ifndef TW_PASS_ATOMICS_H
#define TW_PASS_ATOMICS_H

#include "ir/builder.h"

/* The attributes of an `atomic`. An `atomic_cas` has no kind. */
typedef struct tw_atomic_form {
    int64_t kind;
    int64_t order;
    int64_t scope;
} tw_atomic_form;

/* An `atomic_cas` counts as an exchange. */
tw_atomic_form tw_atomic_form_of(const tw_op *op);

/* Between a value and the integer that memory holds for it. */
tw_value *tw_atomic_to_bits(tw_builder *b, tw_value *x, tw_dtype dtype);
tw_value *tw_atomic_from_bits(tw_builder *b, tw_value *bits, tw_type element);

/* In these, `operands` are those of an `atomic`, or of an `atomic_cas` if there are four. */
tw_value *tw_atomic_append(tw_builder *b, tw_value *const *operands, int count,
                           tw_atomic_form form);
tw_value *tw_atomic_on_bits(tw_builder *b, tw_value *const *operands, int count,
                            tw_atomic_form form, bool is_signed);
/* The least or greatest of floats. */
tw_value *tw_atomic_float_extreme(tw_builder *b, tw_value *const *operands, tw_atomic_form form);

#endif
