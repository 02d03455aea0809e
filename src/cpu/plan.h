/* The plan: which work shares a loop nest, and where each tile lives.

   A tile is recomputed by each nest that needs it, or kept: computed once, and written to an area
   of scratch if a later step reads it. A load that is recomputed is read in place. */
#ifndef TW_CPU_PLAN_H
#define TW_CPU_PLAN_H

#include "base/text.h"
#include "pass/address.h"
#include "pass/alias.h"
#include "pass/remarks.h"

enum {
    /* Scratch begins with room for the records that routines take. */
    TW_RECORD_BYTES = 1024,
    /* A vector may be read this far past either end of an area. */
    TW_OVERRUN_BYTES = 1024,
    /* Lanes up to this many elements apart are shuffled rather than gathered. */
    TW_MAX_DENSE_STEP = 4
};

/* A dense, row-major tile in scratch. Areas that are merged share their memory. */
typedef struct tw_area {
    int64_t size;
    int64_t offset;
    bool needed;
    int first; /* the positions of the steps that first write it and last read it */
    int last;
    bool last_is_aligned; /* that step reads each element only to make the same element */
    struct tw_area *merged;
    const struct tw_block *claimed_by; /* the block whose result it has become */
} tw_area;

/* A formula may be both recomputed and kept, for a consumer that needs it in scratch. */
typedef struct tw_tile {
    bool recomputed;
    bool kept;
    bool reads_scratch;          /* its op takes its source tiles from their areas */
    const struct tw_step *maker; /* of a kept tile */
    tw_area *area;               /* of a kept tile */
} tw_tile;

typedef struct tw_read {
    const tw_value *value;
    bool aligned; /* lane for lane with the task's own elements */
} tw_read;

/* One job of a step: to run `op`, or else to put `value` in `target`. */
typedef struct tw_task {
    const tw_op *op;
    const tw_value *value;
    tw_area *target;
    TW_LIST(tw_read) reads; /* scalars and kept tiles */
    TW_LIST(tw_read) loads; /* those read in place */
    struct tw_block *block; /* the op's scalar region */
    int size;               /* the ops that it computes */
} tw_task;

/* A tile of pointers that moves on from one run of its nest to the next. */
typedef struct tw_followed {
    const tw_value *pointers;
    int64_t history; /* where in scratch its last address and its last move are kept */
} tw_followed;

/* A loop nest over `shape` with any number of tasks, or a single op of any other kind. */
typedef struct tw_step {
    bool is_nest;
    bool takes_more;
    bool is_rare;  /* seldom run, so worth only its general body */
    bool is_whole; /* its tasks rely on its being one vector, as whole.c has it */
    tw_type shape;
    TW_LIST(tw_task *) tasks;
    struct tw_block *blocks[2]; /* the regions of a branch or loop */
    struct tw_step *staging[2]; /* of a `dot`: copies an operand that cannot be read in place */
    tw_values streams;    /* rows that it is the first to load, for a later nest to fetch past */
    tw_values prefetched; /* the rows that it does fetch past */
    TW_LIST(tw_followed) followed; /* the tiles whose next places it fetches */
    tw_values outrun; /* of a whole nest: the pointers that it fetches a fixed distance past */
    int position;
    int end; /* past all the steps inside it */
} tw_step;

typedef struct tw_block {
    const tw_region *region;
    TW_LIST(tw_step *) steps;
    tw_area **yielded; /* where each yielded tile is; NULL for a scalar */
    int end;
} tw_block;

typedef struct tw_plan {
    tw_compiler *c;
    const tw_function *kernel;
    const tw_addresses *addresses;
    const tw_aliases *aliases;
    const int *use_counts;
    tw_tile *tiles; /* by value id */
    tw_block *body;
    TW_LIST(tw_area *) areas;
    int64_t scratch_size;
    tw_remarks *remarks; /* for lowering to add to; usually NULL */
} tw_plan;

tw_plan *tw_plan_make(tw_compiler *c, const tw_function *kernel);
void tw_plan_print(tw_text *out, const tw_plan *plan);

/* Remarks on the accesses that no nest takes a vector at a time. */
void tw_plan_remark(const tw_plan *plan);

/* The stages of tw_plan_make. */
void tw_plan_place(tw_plan *plan);
void tw_plan_schedule(tw_plan *plan);
void tw_plan_allocate(tw_plan *plan);
void tw_plan_look_ahead(tw_plan *plan);

typedef enum tw_conflict {
    TW_NO_CONFLICT,
    TW_SAME_LANES, /* each lane meets only its own counterpart */
    TW_CONFLICT
} tw_conflict;

/* Whether the order of two ops' effects matters. */
tw_conflict tw_plan_conflict(const tw_plan *plan, const tw_op *first, const tw_op *second);

/* whole.c */
bool tw_task_can_be_whole(const tw_task *task, tw_type shape);
/* Whether it is one vector of integers that a short formula makes from `arange` and constants. */
bool tw_tile_is_fixed(const tw_value *tile);
/* A `gather` from one vector at fixed positions. */
bool tw_op_is_shuffle(const tw_op *op);

tw_tile *tw_plan_tile(const tw_plan *plan, const tw_value *value);
/* The ops that its tasks compute. */
int tw_step_size(const tw_step *step);
tw_area *tw_area_root(tw_area *area);
/* The area of the branch or loop's result that a region's yield goes to. */
tw_area *tw_plan_destination(const tw_plan *plan, const tw_op *control, int result);

/* Whether the op is a permutation that the transposing routine carries out. */
bool tw_plan_transposes(const tw_plan *plan, const tw_op *op);
/* A `dot` operand without any exchange of its last two axes, which only changes strides. */
const tw_value *tw_dot_source(const tw_value *operand, bool *transposed);
/* The axis that a nest over this shape takes a vector at a time, or -1 for a single element. */
int tw_lane_axis(tw_type type);
/* Whether lanes that progress like this lie close together, but not at one place. */
bool tw_progress_is_dense(tw_progress progress);
/* Stores to such a tile are prefetched; those to any other may bypass the cache. */
bool tw_has_short_rows(tw_type pointers);
bool tw_is_zero(const tw_value *value);

#endif
