/* Shorthands for building derivatives. */
#ifndef TW_DERIVE_TILES_H
#define TW_DERIVE_TILES_H

#include "ir/builder.h"

enum {
    TW_EVERY_AXIS = -1
};

/* The type of a change in a value: the derivatives of narrow floats are fp32. */
tw_type tw_change_type(tw_type type);
tw_value *tw_change_zero(tw_builder *b, tw_type type);
/* Either may be NULL, for zero. */
tw_value *tw_change_add(tw_builder *b, tw_value *x, tw_value *y);
/* The change where `condition` holds, and zero elsewhere. */
tw_value *tw_change_where(tw_builder *b, tw_value *condition, tw_value *change);

tw_value *tw_tile_index(tw_builder *b, int64_t value);
/* `x` and a constant of its type. */
tw_value *tw_tile_with(tw_builder *b, tw_opcode code, tw_value *x, int64_t constant);
/* Both combine by `code`. The first drops the axis. */
tw_value *tw_tile_reduce(tw_builder *b, tw_opcode code, tw_value *tile, int axis);
tw_value *tw_tile_scan(tw_builder *b, tw_opcode code, tw_value *tile, int axis, bool reverse);
/* Undoes a broadcast from the shape of `shaped`. */
tw_value *tw_tile_reduce_to(tw_builder *b, tw_opcode code, tw_value *tile, tw_type shaped);
/* Repeats what a reduction of `shaped` along the axis gave. */
tw_value *tw_tile_spread(tw_builder *b, tw_value *reduced, tw_type shaped, int axis);
tw_value *tw_tile_flip(tw_builder *b, tw_value *tile, int axis);

/* An atomic with relaxed order. Returns the old values. */
tw_value *tw_tile_atomic(tw_builder *b, tw_atomic_kind kind, tw_memory_scope scope,
                         tw_value *pointer, tw_value *mask, tw_value *value);

#endif
