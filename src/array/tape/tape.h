/* The inside of a tape. It works on whole blocks of memory: a traced block has a shadow, with an
   element for each of its own, so views and assignments need no rules. */
#ifndef TW_ARRAY_TAPE_TAPE_H
#define TW_ARRAY_TAPE_TAPE_H

#include "array/array.h"
#include "base/compiler.h"
#include "runtime/watch.h"

#include <tilewright/tape.h>

/* What a block held when a step read it. That is the block itself until it is next written. */
typedef struct tw_saved {
    struct tw_saved *next;
    tw_memory *contents;
} tw_saved;

typedef struct tw_traced {
    struct tw_traced *next;
    tw_memory *block;
    tw_dtype dtype;
    size_t number;
    const struct tw_tape_step *first_step; /* that made it traced; NULL for an input */
    tw_saved *saved;                       /* that still is the block, if any */
    tw_memory *tangent;
} tw_traced;

/* One use of a block by a step. */
typedef struct tw_operand {
    tw_memory *block;
    tw_dtype dtype; /* TW_POINTER if it is used as several */
    bool is_read;
    bool is_written;
    bool saves_before; /* pulling back needs what it held before the step */
    bool saves_after;
    /* The tape fills in the rest. */
    tw_traced *traced;
    tw_saved *saved;
    tw_memory *value;  /* for `push` and `pull`: the block, or what was saved of it */
    tw_memory *shadow; /* likewise; NULL for a constant */
} tw_operand;

typedef struct tw_action {
    tw_status (*run)(void *data);
    /* Does what `run` does, and writes the tangents. */
    tw_status (*push)(void *data, const tw_operand *operands, int count);
    /* Turns the gradients after the step into those before it. It may not change the values. */
    tw_status (*pull)(const void *data, const tw_operand *operands, int count);
    /* Copies what `pull` needs, and holds it until `release`, which may be NULL. */
    void *(*keep)(tw_compiler *c, const void *data);
    void (*release)(void *data);
} tw_action;

typedef struct tw_tape_step {
    struct tw_tape_step *previous;
    const tw_action *action;
    void *data;
    tw_operand *operands;
    int count;
} tw_tape_step;

enum {
    TW_TAPE_CONSTANTS = 61
};

/* The latest copy of an untraced block, which later steps share while the block is unchanged. */
typedef struct tw_tape_constant {
    tw_memory *block;
    unsigned writes;
    tw_saved *saved;
} tw_tape_constant;

struct tw_tape {
    tw_watcher watcher;
    tw_derivative_mode mode;
    bool is_running;
    tw_compiler arena;
    tw_traced *traced;
    size_t traced_count;
    tw_saved *saved;
    tw_tape_step *last_step;
    TW_LIST(tw_array) inputs; /* views of traced blocks */
    tw_tape_constant constants[TW_TAPE_CONSTANTS];
};

/* This thread's tape, unless the caller is part of a step. */
static inline tw_tape *tw_tape_waiting(void)
{
    return (tw_tape *)tw_watcher_waiting();
}

/* Whether elements must move as the floats that they are, and not as words, for a tape to follow.
 */
static inline bool tw_tape_keeps_floats(const tw_array *array)
{
    return tw_tape_waiting() && array && tw_dtype_kind_of(array->dtype) == TW_KIND_REAL;
}

/* ---- blocks.c ---- */

/* NULL unless this tape traces the block, and is running. */
tw_traced *tw_traced_find(const tw_tape *tape, const tw_memory *block);
tw_status tw_traced_add(tw_tape *tape, tw_memory *block, tw_dtype dtype, tw_traced **traced);
/* Refuses another dtype than the block's own. */
tw_status tw_traced_check(const tw_traced *traced, tw_dtype dtype);
/* In forward mode, lets go of the blocks that nothing else holds. */
void tw_traced_drop_unused(tw_tape *tape);
/* Before a write: gives the steps that saved the block a copy of it. */
tw_status tw_traced_detach(tw_traced *traced);
tw_status tw_tape_save(tw_tape *tape, tw_operand *operand);
void tw_tape_release_blocks(tw_tape *tape);

tw_status tw_block_duplicate(tw_memory *block, tw_memory **copy);
tw_dtype tw_shadow_dtype(tw_dtype dtype);
int64_t tw_shadow_offset(tw_dtype dtype, int64_t offset);
/* Filled with zeros. */
tw_status tw_shadow_create(const tw_memory *block, tw_dtype dtype, tw_memory **shadow);
tw_array tw_shadow_view(const tw_array *view, tw_memory *shadow);
/* Adds the value to a shadow's view, summing it over the axes along which that is broadcast. */
tw_status tw_shadow_add(const tw_array *view, const tw_array *value);

/* ---- steps.c ---- */

/* Runs the action, and if it touches a traced block, also differentiates or records it. */
tw_status tw_tape_perform(tw_tape *tape, const tw_action *action, void *data, tw_operand *operands,
                          int count);
/* `shadows` has a place for each traced block, which is NULL while its gradient is zero. */
tw_status tw_tape_unwind(const tw_tape *tape, tw_memory **shadows);

/* ---- launches.c, rules.c: the watcher's functions ---- */

tw_status tw_tape_launch(tw_watcher *watcher, tw_kernel *kernel, const tw_call *call,
                         tw_variant **variant);
tw_status tw_tape_copy(tw_watcher *watcher, tw_copy_request *request);

/* ---- rules.c: what operations hand over to while a tape is waiting ---- */

tw_status tw_tape_matmul(tw_tape *tape, const tw_array *a, const tw_array *b, const tw_array *c);
bool tw_tape_traces(const tw_tape *tape, const tw_array *array);
tw_status tw_tape_solve(tw_tape *tape, const tw_array *a, const tw_array *b,
                        const tw_array *statuses, tw_output output);

/* ---- refusals.c: work that would run, but whose kernel's derivative would mislead ---- */

struct tw_recipe;
struct tw_subscript;
tw_status tw_tape_admit_recipe(const tw_tape *tape, const struct tw_recipe *recipe);
tw_status tw_tape_admit_assignment(const tw_tape *tape, const tw_array *array, int count,
                                   const struct tw_subscript *key, const tw_array *value);
tw_status tw_tape_refuse_complex(void);

#endif
