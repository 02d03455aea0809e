/* The way forwards, in a worker: the original's programs again, with none of the effects that the
   way back can do without. */
#ifndef TW_DERIVE_SWEEP_H
#define TW_DERIVE_SWEEP_H

#include "derive/pointers.h"
#include "derive/tape.h"
#include "pass/rewrite.h"

typedef struct tw_sweep {
    tw_builder builder;
    tw_rewriter rewriter;
    tw_tape *tape;
    tw_primal primal;    /* the copies that it makes */
    tw_value *tape_base; /* NULL to only measure the tape, and to write to no memory */
    tw_value *cursor;    /* bytes on the tape */
    tw_value *bounds[3]; /* of the loop over programs */
    tw_value *program[3];
    /* If set, it is shown each access that has a shadow, once that has been copied or dropped. */
    void (*on_access)(struct tw_sweep *sweep, const tw_op *op);
    void *state;
} tw_sweep;

/* Starts a function with the kernel's parameters. */
tw_sweep *tw_sweep_begin(tw_tape *tape, const char *suffix);
tw_value *tw_sweep_parameter(const tw_sweep *sweep, int position);
tw_value *tw_sweep_setting(const tw_sweep *sweep, int setting);

/* Moves the builder into a loop over the worker's programs, and runs one. */
void tw_sweep_programs(tw_sweep *sweep, tw_value *worker);
void tw_sweep_close_programs(tw_sweep *sweep);
tw_function *tw_sweep_finish(tw_sweep *sweep);

/* Whether the way forwards changes memory that the op may read. */
bool tw_sweep_disturbs(const tw_activity *activity, const tw_op *op);

#endif
