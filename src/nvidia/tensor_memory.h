/* A kernel's tensor memory: its columns, the threads' moves to and from them, and the waits for the
   products that use them. The kernel allocates once, at its start, and releases at its end. */
#ifndef TW_NVIDIA_TENSOR_MEMORY_H
#define TW_NVIDIA_TENSOR_MEMORY_H

#include "nvidia/mbarrier.h"
#include "nvidia/tensor_layout.h"

/* Columns are stretches, as shared memory's are, but from this offset on. So they get their places
   and their barriers in the same way. */
enum {
    TW_TENSOR_SPACE = 1 << 30,
    TW_TENSOR_SPACE_SIZE = 2 * TW_TENSOR_COLUMNS /* for each half of the lanes */
};

/* How a touch uses columns. */
typedef enum tw_tensor_use {
    TW_TENSOR_LOAD,
    TW_TENSOR_STORE,
    TW_TENSOR_READ,  /* by the tensor cores */
    TW_TENSOR_WRITE, /* likewise */
    TW_TENSOR_KEEP   /* only makes them last until here */
} tw_tensor_use;

/* A matrix in tensor memory. */
typedef struct tw_tensor_tile {
    tw_shared *columns;
    tw_type type;
    tw_layout layout;                        /* in which threads move it */
    const tw_value *occupant;                /* the latest value that it was given */
    tw_reg *is_written;                      /* if this is false it stands for zeros */
    bool starts_unwritten;                   /* in the loop that carries it */
    const struct tw_tensor_tile *operand_of; /* the sums, if this is a left operand */
    int half;                                /* of each warp's lanes, once it is placed */
} tw_tensor_tile;

typedef TW_LIST(tw_shared *) tw_stretches;

/* mbarriers that commits take in turn. */
typedef struct tw_completion {
    tw_mbarriers ring;
    tw_cursor next;
} tw_completion;

typedef struct tw_tensor_memory {
    tw_reg *is_first_warp;
    tw_shared *slot; /* where the allocation's address is written */
    tw_reg *address;
    TW_LIST(tw_tensor_tile *) tiles;
    tw_stretches stored;      /* since the last wait for stores */
    tw_shared all_products;   /* touched when all that were issued are done */
    const char *way_out;      /* the label for leaving early; NULL if nothing does */
    int64_t column_count;     /* that it allocates, once it is finished */
    int64_t columns_for_sums; /* that it would with no left operands */

    tw_stretches in_use; /* by products that may not be done */
    bool is_behind;      /* those of the trip before may not be done either */
    bool reuses_columns; /* the next trip overwrites what those of the trip before read */
    bool must_finish;    /* before the trip ends, since the next may overwrite their factors */
    bool is_fed; /* a producer refills the loop's slots, so no trip waits for the one before */
    tw_completion relay; /* of the loop that is being emitted, if it has one */
} tw_tensor_memory;

/* tensor_memory.c */

/* As tw_gen_thread_term, for columns in which a warp's lanes agree. */
tw_reg *tw_gen_warp_term(tw_generator *g, const uint32_t columns[TW_THREAD_BITS]);
/* First and last in a kernel that has such products. */
void tw_tensor_memory_begin(tw_generator *g);
void tw_tensor_memory_end(tw_generator *g);
/* Lets all threads use the columns from here on. Loops call it beforehand. */
void tw_tensor_memory_publish(tw_generator *g);
/* Ends the program if `condition`, which is the same in all threads, holds. */
void tw_tensor_memory_leave(tw_generator *g, tw_reg *condition);

/* `layout` is from tw_tensor_layout, or any other whose lanes are as those. */
tw_tensor_tile *tw_tensor_tile_new(tw_generator *g, tw_type type, const tw_layout *layout);
tw_reg *tw_tensor_base(tw_generator *g, const tw_tensor_tile *tensor);
void tw_tensor_touch(tw_generator *g, const tw_tensor_tile *tensor, tw_tensor_use use);
tw_tile tw_tensor_load(tw_generator *g, const tw_tensor_tile *tensor);
/* tw_tensor_wait_for_stores must follow, once for any number of them. */
void tw_tensor_store(tw_generator *g, const tw_tensor_tile *tensor, const tw_tile *tile);
void tw_tensor_wait_for_stores(tw_generator *g);

/* tensor_columns.c */

/* Last of all. Sets each matrix's `base` in the current block. */
void tw_tensor_place_columns(tw_generator *g);
/* Afterwards: whether it overflows, or more blocks would be resident with no operand in it. */
bool tw_tensor_memory_is_crowded(const tw_generator *g, int64_t shared_bytes);

/* tensor_waits.c */

/* A branch for the first warp, in which one thread, always the same, has `is_issuer`. */
typedef struct tw_issue {
    const char *label;
    tw_reg *is_issuer;
} tw_issue;

tw_issue tw_issue_begin(tw_generator *g);
void tw_issue_end(tw_generator *g, const tw_issue *issue);
/* Says that a product which was just issued uses this shared memory or these columns. */
void tw_products_use(tw_generator *g, tw_shared *stretch);
/* Arrives at the mbarrier once all the products so far are done. */
void tw_products_commit(tw_generator *g, tw_reg *mbarrier);
/* Waits for all products, if any may not be done. */
void tw_products_finish(tw_generator *g);
/* The same, but only if one may be using the matrix. */
void tw_products_vacate(tw_generator *g, const tw_tensor_tile *tensor);
/* Waits for the products of the trip before, and unless they `may_go_on`, for this trip's. */
void tw_products_end_trip(tw_generator *g, bool may_go_on);
void tw_products_end_loop(tw_generator *g);

/* tensor_fences.c. Follows tw_code_order. */
void tw_tensor_place_fences(tw_generator *g);

#endif
