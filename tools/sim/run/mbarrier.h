/* mbarriers, with exact phases, arrivals and counts of bytes. Order is kept for whole warps: a
   lane that arrives or waits does so for what all the lanes of its warp have done or will do. */
#ifndef TW_SIM_MBARRIER_H
#define TW_SIM_MBARRIER_H

#include "run/async.h"

typedef struct sim_mbarrier {
    uint32_t address;
    sim_queue *queue;
    uint32_t first_phase; /* as the queue counts, which goes on from earlier mbarriers here */
    uint32_t expected;
    uint32_t pending;
    int32_t bytes;
    uint64_t bytes_in_flight;
    bool was_seen;      /* the last phase to complete, by a wait */
    uint32_t lingering; /* the warps that saw it, and may not have left before the next ends */
    sim_stamp created;
    sim_stamp waits[SIM_MAX_WARPS]; /* each warp's last */
    sim_stamp uses[SIM_MAX_WARPS];
    sim_knowledge gathered; /* from the arrivals so far */
    sim_knowledge released; /* by the phases that are complete */
} sim_mbarrier;

/* These take the address from one of the step's inputs, in shared memory or generic. */
void sim_mbarrier_create(const sim_step *step, unsigned lane, int input, uint32_t count);
sim_mbarrier *sim_mbarrier_find(const sim_step *step, unsigned lane, int input);

void sim_mbarrier_destroy(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier);
/* Unless the step is .relaxed, those who wait for the phase learn what the warp knows. */
void sim_mbarrier_arrive(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                         uint32_t count);
/* One arrival, once the ticket's group is done: those who wait for the phase learn that it is. */
void sim_mbarrier_arrive_after(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                               sim_ticket ticket);
/* Expects more bytes, or with a negative number has received some. */
void sim_mbarrier_add_bytes(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                            int64_t bytes);
/* Whether the last phase with this parity is complete. */
bool sim_mbarrier_test(const sim_step *step, unsigned lane, sim_mbarrier *mbarrier,
                       uint32_t parity);
/* For a block none of whose warps can run. Wakes those that wait for an mbarrier, as a time limit
   would, and reports a deadlock if that keeps failing to help. False if none waits for one. */
bool sim_mbarriers_time_out(sim_launch *launch, sim_block *block);

static inline uint32_t sim_mbarrier_phase(const sim_mbarrier *mbarrier)
{
    return mbarrier->queue->closed - mbarrier->first_phase;
}

#endif
