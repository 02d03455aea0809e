/* Block ops as copies by the copy engine, which one thread issues. Where a map cannot describe the
   tensor or the place, all threads copy the same tile to the same shared memory instead. */
#ifndef TW_NVIDIA_TMA_H
#define TW_NVIDIA_TMA_H

#include "nvidia/boxes.h"
#include "nvidia/mbarrier.h"

/* A tensor map as the code has it. */
typedef struct tw_map_handle {
    const tw_op *op;       /* the first to use it */
    tw_reg *address;       /* generic */
    tw_reg *is_usable;     /* a predicate */
    const tw_block *block; /* in which both may be used; NULL for anywhere */
    int number;            /* among the parameters, or in the slot */
} tw_map_handle;

/* An mbarrier for each slot that block loads fill. */
typedef struct tw_box_ring {
    tw_mbarriers mbarriers;
    tw_reg *phases; /* a lasting variable: the parity of each, as a bit */
} tw_box_ring;

typedef struct tw_awaited {
    tw_box_ring ring;
    tw_shared *shared;
} tw_awaited;

typedef struct tw_tma {
    TW_LIST(tw_map_handle) maps;
    TW_LIST(tw_map_recipe) recipes; /* of the host's maps */
    int built_count;
    tw_reg *slot;                /* of the workspace: its number */
    TW_LIST(tw_awaited) awaited; /* loads that have been issued, and not yet waited for */
    const tw_region *pipelined;  /* the latest loop's body whose block loads run ahead */
} tw_tma;

/* A load, and where it goes. */
typedef struct tw_box_load {
    const tw_op *op;
    tw_staged staged;
} tw_box_load;

/* spread_boxes.c */

/* As tw_box_plan_make, but a tile that tcgen05 reads as a spread factor arrives as one. */
tw_box_plan tw_gen_box_plan(const tw_generator *g, const tw_op *op);

/* tensor_maps.c */

/* Passes the op's map as a parameter, or builds it ahead of the loops that leave it as it is. */
tw_map_handle tw_gen_map_of(tw_generator *g, const tw_op *op);
/* Last in the kernel. */
void tw_gen_release_maps(tw_generator *g);
/* The kernel's last parameters, each after a comma. */
void tw_gen_print_map_parameters(const tw_generator *g, tw_text *out);

/* tma.c */

void tw_gen_block_load(tw_generator *g, const tw_op *op);
/* Also for an atomic. */
void tw_gen_block_store(tw_generator *g, const tw_op *op);
/* Orders the load after earlier accesses to its tensor and to `shared`. */
void tw_gen_claim_for_load(tw_generator *g, const tw_op *load, tw_shared *shared);
/* `body` is that of the loop whose loads will use it, or NULL for one load in its own place. */
tw_box_ring tw_box_ring_new(tw_generator *g, int slots, const tw_region *body);
/* Lets all threads wait on it. Any barrier that this takes comes ahead of the loops. */
void tw_box_ring_publish(tw_generator *g, const tw_box_ring *ring);
/* Where g->guard holds, starts the loads. Each thread must wait for them once, and a barrier must
   follow that before the slot is used again. */
void tw_gen_start_loads(tw_generator *g, const tw_box_load *loads, int count,
                        const tw_box_ring *ring, tw_reg *slot);
void tw_gen_await_loads(tw_generator *g, const tw_box_ring *ring, tw_reg *slot);

/* tma_rows.c */

/* The numbers of the rows that each thread copies. */
tw_tile tw_gen_rows_of(tw_generator *g, const tw_op *op);
/* Issues a gather where `suits` holds, or with no mbarrier a scatter. */
void tw_gen_copy_rows(tw_generator *g, const tw_op *op, const tw_staged *staged, tw_reg *suits,
                      tw_reg *column, tw_reg *mbarrier);

/* tma_by_threads.c */

/* Does the op's work between global memory and `staged`, an element at a time. */
void tw_gen_copy_by_threads(tw_generator *g, const tw_op *op, const tw_staged *staged);
/* Orders those copies before all that follows, in either proxy. */
void tw_gen_finish_copies_by_threads(tw_generator *g);

#endif
