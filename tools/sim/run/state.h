/* The state of a running grid. All of it lives in the launch's arena, and a broken rule jumps to
   the arena's guard. */
#ifndef TW_SIM_STATE_H
#define TW_SIM_STATE_H

#include "run/launch.h"
#include "run/rules.h"

enum {
    SIM_MAX_WARPS = SIM_MAX_THREADS / SIM_LANES,
    SIM_BARRIERS = 16,
    SIM_MAX_QUEUES = 256,
    SIM_SLOT_BYTES = 4 * SIM_LANES
};

/* A bit for each lane of a warp. */
typedef uint32_t sim_lanes;

/* One register in every lane. A register of fewer than 32 bits may have any bits above its own.
   A register of up to 32 bits owns only the first half of this. */
typedef union sim_row {
    sim_lanes truth;
    uint32_t u32[SIM_LANES];
    int32_t s32[SIM_LANES];
    float f32[SIM_LANES];
    uint64_t u64[SIM_LANES];
    int64_t s64[SIM_LANES];
    double f64[SIM_LANES];
} sim_row;

/* Lanes that are at the same instruction. */
typedef struct sim_path {
    int next;
    sim_lanes lanes;
    bool is_waiting; /* for other lanes to reach the instruction */
    bool has_yielded;
} sim_path;

/* What is known of a slot's undefined lanes. */
typedef struct sim_doubt {
    sim_lanes partly; /* those that have their undefined bits in the shadow registers */
    int line;         /* of the instruction that first read what was undefined; 0 if none has */
} sim_doubt;

/* A group of asynchronous work: see async.h. */
typedef struct sim_ticket {
    uint32_t group;
    uint16_t queue;
    int line; /* of an instruction in it */
} sim_ticket;

/* A cp.async that some lanes have not yet waited for. */
typedef struct sim_copy {
    const sim_instruction *instruction;
    sim_lanes lanes;
    sim_lanes tracked; /* by an mbarrier, which last gave them this ticket */
    sim_ticket ticket;
    int size;
    uint32_t addresses[SIM_LANES];
    uint32_t groups[SIM_LANES];
} sim_copy;

/* When, and by which thread, memory was touched: see order.h. */
typedef uint32_t sim_stamp;

/* What is ordered before all that a warp does next. */
typedef struct sim_knowledge {
    sim_stamp warps[SIM_MAX_WARPS];  /* what each did before this stamp */
    sim_stamp passed[SIM_MAX_WARPS]; /* the same in time alone, with no promise about memory */
    /* What each did before this stamp has had a fence for the async proxy since. */
    sim_stamp fenced_shared[SIM_MAX_WARPS];
    sim_stamp fenced_global[SIM_MAX_WARPS];
    uint32_t groups[SIM_MAX_QUEUES]; /* each queue's work, up to this group */
} sim_knowledge;

typedef struct sim_warp {
    struct sim_launch *launch;
    struct sim_block *block;
    int index;
    sim_lanes live;

    int register_limit;   /* from setmaxnreg, or 0 */
    int registers_wanted; /* from the block's spare ones, for which it waits */
    uint8_t *registers;
    sim_lanes *undefined; /* for each slot */
    sim_doubt *doubts;
    uint8_t *shadow_registers;
    uint8_t *local; /* each lane's in turn */
    uint8_t *local_undefined;

    sim_path paths[SIM_LANES];
    int path_count;
    sim_path *path;                      /* the one that runs */
    bool must_choose;                    /* which path runs next */
    bool must_pause;                     /* for other warps to run */
    bool has_polled;                     /* since the last backward jump */
    uint64_t last_progress;              /* the launch's, at that jump */
    uint64_t turn_ends;                  /* at this count of the launch's instructions */
    const sim_instruction *barrier;      /* at which it waits */
    const struct sim_mbarrier *mbarrier; /* on which it sleeps, having tested it in vain */
    const sim_instruction *mbarrier_wait;

    sim_knowledge knows;
    TW_LIST(sim_copy) copies;
    uint64_t bytes_in_flight;      /* of those that no mbarrier tracks */
    uint64_t most_bytes_in_flight; /* at any of its waits */
    uint32_t open_groups[SIM_LANES];
    struct sim_warpgroup_work *wgmma; /* NULL until it runs one */
    struct sim_hold *holds; /* NULL until an asynchronous instruction's register is used */
} sim_warp;

typedef struct sim_barrier {
    uint32_t arrived; /* a bit for each warp */
    uint32_t waiting;
    uint32_t threads; /* that it waits for; 0 for all */
    uint32_t votes;
    uint32_t votes_for;
    sim_knowledge knows; /* last, as only the part in use is cleared */
} sim_barrier;

typedef struct sim_block {
    uint32_t id[3];
    int multiprocessor;
    sim_warp *warps;
    uint32_t live_warps;
    uint32_t idle_polls; /* in this turn */
    bool has_polled;
    sim_barrier barriers[SIM_BARRIERS];

    struct sim_async *async; /* NULL until it has a queue */
    int queue_count;
    int spare_registers;      /* for each lane of one warp */
    uint32_t time_outs;       /* of waits for mbarriers, since one last ended a phase */
    uint64_t bytes_in_flight; /* to shared memory, that mbarriers track */

    sim_stamp began;
    sim_stamp now;
    sim_stamp settled; /* all before this is ordered before all that is to come */
    uint8_t *shared;
    uint8_t *shared_undefined;
    /* For each grain of shared memory: its last writer, last reader, and one more reader. */
    sim_stamp *writers;
    sim_stamp *readers;
    sim_stamp *other_readers;
    struct sim_witness *witnesses;    /* of global memory */
    struct sim_tensor_memory *tensor; /* NULL until it is used */
} sim_block;

typedef struct sim_launch {
    tw_compiler arena; /* first, so that work under its guard can find the launch */
    const sim_request *request;
    const sim_instruction *code;
    tw_sim_counts *counts;
    tw_sim_report *report;
    CUresult error;

    int warp_count;
    uint64_t local_bytes;
    uint32_t shared_bytes; /* from SIM_RESERVED_SHARED on, with the gaps */
    int grain_shift;
    uint64_t progress; /* counts changes to global memory, and threads that end */
    uint64_t random;
    bool knows_mappings;
    TW_LIST(sim_region) mappings; /* of the process */
} sim_launch;

/* An instruction as some lanes of a warp run it. */
typedef struct sim_step {
    sim_warp *warp;
    const sim_instruction *instruction;
    const sim_spelling *spelling;
    sim_lanes lanes;
} sim_step;

#define SIM_EACH_LANE(lane, lanes)                                                \
    for (sim_lanes lane##s_left = (lanes), (lane) = 0;                            \
         lane##s_left && ((lane) = (sim_lanes)__builtin_ctz(lane##s_left), true); \
         lane##s_left &= lane##s_left - 1)

static inline sim_lanes sim_lane_bit(unsigned lane)
{
    return (sim_lanes)1 << lane;
}

static inline unsigned sim_first_lane(sim_lanes lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

/* For a wait that ends some of the copies to shared memory, before it does. Here one warp may reach
   its wait before the next has begun, so each warp's own copies count as at its fullest wait. */
static inline void sim_count_wait(const sim_warp *warp)
{
    tw_sim_counts *counts = warp->launch->counts;
    uint64_t bytes = warp->block->bytes_in_flight;
    for (int i = 0; i < warp->launch->warp_count; i++)
        bytes += warp->block->warps[i].most_bytes_in_flight;
    if (bytes > counts->most_bytes_in_flight)
        counts->most_bytes_in_flight = bytes;
}

/* rules.c */
_Noreturn void sim_fault(const sim_step *step, unsigned lane, sim_rule rule, const char *format,
                         ...) TW_PRINTF(4, 5);
/* The same, but returns if the rule is waived. */
void sim_object(const sim_step *step, unsigned lane, sim_rule rule, const char *format, ...)
    TW_PRINTF(4, 5);

static inline bool sim_enforces(const sim_launch *launch, sim_rule rule)
{
    return !(launch->request->settings.waived >> rule & 1);
}

/* block.c */
sim_block *sim_block_create(sim_launch *launch);
/* Also for a block that has run before. */
void sim_block_start(sim_launch *launch, sim_block *block, uint64_t number);
uint64_t sim_local_address(const sim_variable *variable);

/* warp.c */
/* Until it ends, reaches a barrier or has had its turn. */
void sim_warp_run(sim_warp *warp);
/* These take lanes of the running path. */
void sim_warp_jump(sim_warp *warp, sim_lanes lanes, int target);
void sim_warp_end_lanes(sim_warp *warp, sim_lanes lanes);

/* barriers.c */
void sim_barrier_arrive(const sim_step *step, uint32_t number, uint32_t threads, sim_lanes votes);
/* Opens those that waited only for a warp that has now ended. */
void sim_barriers_review(sim_launch *launch, sim_block *block);

#endif
