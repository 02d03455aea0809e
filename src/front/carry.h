/* The variables that a run-time loop carries from one trip to the next: those that its body
   assigns and that already have a value. Each tensor inside them is one value of the loop. */
#ifndef TW_FRONT_CARRY_H
#define TW_FRONT_CARRY_H

#include "front/typing.h"

typedef struct tw_carry {
    const tw_node *loop;
    tw_ref *entry;        /* the variables before the loop */
    TW_LIST(int) indexes; /* of the carried variables */
    tw_refs models;       /* their values on entry */
    tw_values initial;
} tw_carry;

tw_carry tw_carry_begin(tw_front *f, const tw_node *loop);
/* Gives the current region an argument for each value, and binds a copy of the variables to them.
 */
void tw_carry_enter(tw_front *f, const tw_carry *carry);
/* Appends the values for the next trip. Returns false if the body changed a constant: it is then
   marked to be carried as a tensor, and the loop must be built again. */
bool tw_carry_collect(tw_front *f, const tw_carry *carry, const bool *voided, tw_values *next);
/* Goes back to the variables before the loop, and updates them from its results. */
void tw_carry_finish(tw_front *f, const tw_carry *carry, tw_value *const *results);

/* Appends the value of each tensor inside `x`. */
void tw_object_flatten(tw_front *f, tw_ref x, tw_values *values);
/* `model` with the next of `*values` in place of each tensor. */
tw_ref tw_object_rebuild(tw_front *f, tw_ref model, tw_value *const **values);

#endif
