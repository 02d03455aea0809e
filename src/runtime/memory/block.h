/* The inside of a block of memory. */
#ifndef TW_RUNTIME_MEMORY_BLOCK_H
#define TW_RUNTIME_MEMORY_BLOCK_H

#include "runtime/stream/reset.h"

enum {
    TW_MAX_USES = 4 /* streams that may be reading a block without waiting for each other */
};

/* Where the bytes came from, and so how they go back. */
typedef enum tw_backing {
    TW_BACKING_BORROWED,
    TW_BACKING_HEAP,
    TW_BACKING_PAGES,
    TW_BACKING_SHARED_PAGES,
    TW_BACKING_GPU, /* the driver's, which the host cannot reach */
    TW_BACKING_UNIFIED,
    TW_BACKING_PINNED,
    TW_BACKING_GPU_IMPORT
} tw_backing;

/* One stream's latest work on a block. */
typedef struct tw_use {
    tw_mark last;
    uint64_t written; /* the ticket of its latest write, or 0 */
} tw_use;

struct tw_memory {
    tw_memory_info info;
    atomic_size_t references;
    /* It is ordinary memory with no uses, which the host may touch without taking the lock. */
    atomic_bool is_idle;
    tw_backing backing;
    size_t capacity; /* what it counts for in its pool; 0 if it is in none */
    tw_gpu *gpu;     /* in whose context it lives, or NULL */
    unsigned epoch;

    /* For watch.h. */
    _Atomic(const struct tw_watcher *) claimant;
    void *claim; /* the claimant's own record of it */
    atomic_uint watched_writes;
    atomic_bool is_lent; /* other code has had its address, and may use it unseen */

    /* The lock guards these. */
    int use_count;
    tw_use uses[TW_MAX_USES];
    tw_memory *next;   /* among cached, pending or shared blocks */
    tw_gpu *pinned_by; /* of tw_memory_pin */
    unsigned pinned_epoch;

    void (*release)(void *owner);
    void *owner;

    /* The rest are for shared blocks. */
    int file;
    uint64_t identity[2]; /* the same in every process; zeros until it is exported */
};

/* Zeroed but for these, with one reference. NULL without memory. */
tw_memory *tw_block_create(const tw_memory_info *info, tw_gpu *gpu);

static inline bool tw_block_is_stale(const tw_memory *block)
{
    return tw_is_stale(block->gpu, block->epoch);
}

static inline tw_status tw_block_check(const tw_memory *block)
{
    return tw_block_is_stale(block) ? tw_fail_stale("memory", block->gpu) : TW_OK;
}

/* Refuses NULL too. `function` is the public one. */
tw_status tw_block_check_argument(const char *function, const tw_memory *block);

#endif
