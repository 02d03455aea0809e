/* What the files that lower one loop nest share.

   A nest takes its lane axis, the row, a vector at a time, and has a scalar loop for each other.
   Vectors start at multiples of their length, so an element always has the same lane. */
#ifndef TW_CPU_NEST_H
#define TW_CPU_NEST_H

#include "base/map.h"
#include "cpu/lower.h"

enum {
    TW_NO_LANES = -1
};

/* One element of a tile, or a vector of them along `lane_axis` from the body's position. */
typedef struct tw_index {
    int lane_axis;
    tw_value *at[TW_MAX_RANK]; /* NULL for 0, and on the lane axis */
} tw_index;

/* A tile at an index. */
typedef struct tw_site {
    const tw_value *tile;
    tw_index index;
} tw_site;

typedef TW_LIST(tw_site) tw_sites;

/* The code for one vector of a row. */
typedef struct tw_body {
    tw_value *position;
    tw_value *active; /* the lanes to act on */
    tw_map vectors;
} tw_body;

typedef struct tw_nest {
    tw_lowering *l;
    const tw_step *step;
    int lanes;
    int32_t length;     /* of a row */
    tw_values counters; /* of the outer loops */
    tw_region *row;
    tw_map elements; /* single elements, which are computed outside the bodies */
    tw_map origins;  /* for a dense or flat tile of pointers, its value at position 0 */
    tw_body *body;
    tw_value **moves; /* the bytes that each followed tile is expected to move by */
} tw_nest;

/* The first lane's element, and how many elements apart the lanes are. */
typedef struct tw_place {
    tw_value *address;
    int64_t step;
} tw_place;

/* strided.c: for a step of at most TW_MAX_DENSE_STEP either way, but not 0. */
/* With a NULL mask it reads the gaps too, and `other` only gives the type. */
tw_value *tw_strided_read(tw_lowering *l, tw_place at, tw_value *mask, tw_value *other);
void tw_strided_write(tw_lowering *l, tw_place at, tw_value *mask, tw_value *vector);
/* The same without a masked store: it writes back whatever else is there. */
void tw_strided_blend(tw_lowering *l, tw_place at, tw_value *mask, tw_value *vector);

/* element.c */
/* The nest's current vector, in a tile with the nest's lanes. */
tw_index tw_nest_index(const tw_nest *n, tw_type type);
tw_index tw_index_through(const tw_op *view, const tw_index *index);
/* The single element at `position` along the lane axis. */
tw_index tw_index_fixed(const tw_index *index, tw_value *position);
tw_value *tw_site_get(const tw_map *map, const tw_value *tile, const tw_index *index);
void tw_site_put(tw_compiler *c, tw_map *map, const tw_value *tile, const tw_index *index,
                 tw_value *value);

/* Whether the nest computes the tile from its operands, rather than reading it from scratch. */
bool tw_nest_computes(const tw_nest *n, const tw_value *tile);
/* A scalar where the value is the same in every lane, else a vector. */
tw_value *tw_nest_value(tw_nest *n, const tw_value *tile, const tw_index *index);
/* The tile's current vector, lane for lane with the nest. */
tw_value *tw_nest_vector(tw_nest *n, const tw_value *tile);
/* The active lanes of an access whose mask is true. */
tw_value *tw_nest_mask(tw_nest *n, const tw_op *access, const tw_index *index);
/* Whether the target reaches a vector of these pointers without a gather or scatter. */
bool tw_nest_is_dense(const tw_nest *n, const tw_value *pointers, const tw_index *index);
/* For dense pointers. */
tw_place tw_nest_place(tw_nest *n, const tw_value *pointers, const tw_index *index);

/* remarks.c: if the plan takes them. */
void tw_nest_remark(const tw_nest *n, const tw_op *access, const tw_index *index);

/* store.c: a `store`, or an unused atomic sum along the row. */
void tw_lower_store(tw_nest *n, const tw_op *op);

/* kept.c: tiles in scratch. */

tw_value *tw_kept_read(tw_nest *n, const tw_value *kept, const tw_index *index);
/* For an op that takes its source tiles from their areas. */
tw_value *tw_kept_rearrange(tw_nest *n, const tw_op *op, const tw_index *index);
/* A vector's active lanes, or one scalar, of a tile of type `type`. */
void tw_kept_write(tw_nest *n, tw_area *area, tw_type type, const tw_index *index, tw_value *value);

/* runs.c: where a row's addresses are affine and its masks are known. */
typedef struct tw_masked {
    tw_site mask;
    tw_sites bounds; /* conditions that the mask includes */
} tw_masked;

typedef struct tw_survey {
    tw_sites pointers; /* dense or flat */
    TW_LIST(tw_masked) masks;
} tw_survey;

/* Positions along the row. */
typedef struct tw_run {
    tw_value *end;
    tw_value *full_start; /* between these two, every bound holds; NULL for the run's start */
    tw_value *full_end;
    tw_value *live_end; /* from here to `end`, every mask that has bounds is false */

    bool restarts; /* a `%` or `//` makes further runs likely */
} tw_run;

tw_survey tw_survey_nest(tw_nest *n);
tw_sites tw_mask_bounds(tw_nest *n, const tw_value *mask, const tw_index *index);
/* Also sets the nest's origins, for this run. */
tw_run tw_run_from(tw_nest *n, const tw_survey *survey, tw_value *start);
/* Whether the op's result depends on its operand not wrapping around. */
bool tw_needs_no_wrap(const tw_op *op, int operand);

/* prefetch.c: what lookahead.c has planned. */
/* Before the nest's loops. */
void tw_prefetch_predict_moves(tw_nest *n);
void tw_prefetch_begin_row(tw_nest *n, const tw_run *first);
void tw_prefetch_vector(tw_nest *n, tw_value *position);

/* combine.c: tasks with a scalar region. `carried` holds one vector for each result. */
void tw_lower_map(tw_nest *n, const tw_task *task);
/* How many vectors the task carries along the row. */
int tw_task_carried_count(const tw_task *task);
void tw_combine_begin(tw_nest *n, const tw_task *task, tw_value **carried);
void tw_combine_vector(tw_nest *n, const tw_task *task, tw_value **carried);
void tw_combine_end(tw_nest *n, const tw_task *task, tw_value **carried);

#endif
