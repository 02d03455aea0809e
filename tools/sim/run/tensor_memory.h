/* A block's tensor memory: 128 lanes by 512 columns of words. Every access takes effect when it is
   issued, and stays on record until a later one covers it. One that meets a record must be ordered
   after it, so one run finds a missing wait or fence. */
#ifndef TW_SIM_TENSOR_MEMORY_H
#define TW_SIM_TENSOR_MEMORY_H

#include "run/async.h"

enum {
    SIM_TENSOR_LANES = 128,
    SIM_TENSOR_COLUMNS = 512,
    SIM_TENSOR_UNIT = 32, /* of columns, in an allocation */
    SIM_TENSOR_BAND = 16, /* of lanes: no access takes fewer */
    SIM_ALL_BANDS = 0xFF
};

typedef enum {
    SIM_TENSOR_LOAD,
    SIM_TENSOR_STORE,
    SIM_TENSOR_COPY,
    SIM_TENSOR_FACTOR, /* a product reads it */
    SIM_TENSOR_SUMS,   /* a product writes it */
    SIM_TENSOR_RELEASE
} sim_tensor_use;

typedef struct sim_tensor_area {
    uint32_t bands; /* a bit for each */
    uint32_t first; /* column */
    uint32_t count;
} sim_tensor_area;

typedef struct sim_tensor_record {
    sim_tensor_use use;
    sim_tensor_area area;
    const sim_instruction *instruction;
    unsigned thread;
    sim_ticket ticket; /* of a copy or a product */
    sim_stamp waited;  /* when a load or a store was waited for; 0 until then */
    sim_stamp fenced;  /* when its warp next ran fence::before_thread_sync; 0 until then */
} sim_tensor_record;

typedef struct sim_tensor_warp {
    /* At its last fence::after_thread_sync. */
    sim_knowledge knew;
    sim_stamp settled;
    TW_LIST(const sim_instruction *) loads; /* that still hold their registers */
} sim_tensor_warp;

typedef struct sim_tensor_memory {
    uint32_t cells[SIM_TENSOR_LANES][SIM_TENSOR_COLUMNS];
    uint32_t undefined[SIM_TENSOR_LANES][SIM_TENSOR_COLUMNS];
    /* For each unit, the allocation that it is part of. */
    sim_tensor_area allocations[SIM_TENSOR_COLUMNS / SIM_TENSOR_UNIT];
    uint32_t last_count; /* of columns allocated at once; 0 before the first time */
    bool is_relinquished;
    TW_LIST(sim_tensor_record) records;
    sim_stamp last_time;
    void *workspace; /* for products */
    sim_tensor_warp warps[SIM_MAX_WARPS];
} sim_tensor_memory;

/* A lane in the upper half and a column in the lower. */
typedef uint32_t sim_tensor_address;

static inline uint32_t sim_tensor_lane(sim_tensor_address address)
{
    return address >> 16;
}

static inline uint32_t sim_tensor_column(sim_tensor_address address)
{
    return address & 0xFFFF;
}

/* tensor_memory.c */
sim_tensor_memory *sim_tensor_memory_of(const sim_warp *warp);
sim_tensor_address sim_tensor_allocate(const sim_step *step, uint32_t count);
void sim_tensor_release(const sim_step *step, sim_tensor_address address, uint32_t count);
/* Faults unless all the columns are allocated. */
void sim_tensor_check_bounds(const sim_step *step, unsigned lane, sim_tensor_area area);
/* The step ends the block's last threads. Leaves the memory as a new block finds it. */
void sim_tensor_memory_leave(const sim_step *step);

/* tensor_order.c */
/* Checks an access and records it. `ticket` is zeros for what is no copy or product. */
void sim_tensor_access(const sim_step *step, unsigned lane, sim_tensor_use use,
                       sim_tensor_area area, sim_ticket ticket);
/* `use` is SIM_TENSOR_LOAD or SIM_TENSOR_STORE. */
void sim_tensor_wait(sim_warp *warp, sim_tensor_use use);
void sim_tensor_fence_before(const sim_step *step);
void sim_tensor_fence_after(const sim_step *step);

#endif
