/* Work that runs beside a block's threads: bulk copies, wgmma and tcgen05. It takes effect when it
   is issued, but a thread may touch what it wrote, or overwrite what it read, only once it knows
   that the work is done. So one run finds a missing wait, whenever a GPU would have finished.

   Work joins the open group of a queue, and a queue's groups finish in order. A warp learns that
   one has finished by waiting for it, and passes that on through barriers and mbarriers. */
#ifndef TW_SIM_ASYNC_H
#define TW_SIM_ASYNC_H

#include "run/memory.h"

enum {
    SIM_CHUNK = 16 /* the bytes that such work reads or writes at a time */
};

typedef enum {
    SIM_QUEUE_MBARRIER,    /* of an address; its groups are the phases */
    SIM_QUEUE_COPIES,      /* of a warp: the cp.async that mbarriers track */
    SIM_QUEUE_BULK_READS,  /* of a thread: its bulk stores, until they have read their source */
    SIM_QUEUE_BULK_WRITES, /* the same, until they have landed */
    SIM_QUEUE_WGMMA,
    SIM_QUEUE_TCGEN05
} sim_queue_kind;

typedef struct sim_queue {
    sim_queue_kind kind;
    uint32_t owner;
    uint16_t index;
    uint32_t closed; /* groups, which are numbered from 1 */
    sim_ticket latest;
    uint32_t *reads; /* the last group to read each chunk of shared memory; NULL if none has */
} sim_queue;

/* What a block has only once it uses any of this. */
typedef struct sim_async {
    sim_queue queues[SIM_MAX_QUEUES];
    TW_LIST(const sim_queue *) readers;
    sim_ticket *writes;              /* the last to each chunk of shared memory */
    struct sim_mbarrier **mbarriers; /* the valid one at each 8 bytes of shared memory */
    TW_LIST(struct sim_mbarrier *) all_mbarriers;
    TW_LIST(struct sim_map_record *) maps;
} sim_async;

static inline size_t sim_shared_chunks(const sim_launch *launch)
{
    return launch->shared_bytes / SIM_CHUNK + 1;
}

/* queues.c */
sim_async *sim_async_of(const sim_warp *warp);
/* For a block that starts again. */
void sim_async_forget(sim_launch *launch, sim_block *block);
/* Makes it if need be. `owner` tells apart the queues of one kind: a warp's or thread's number. */
sim_queue *sim_queue_find(const sim_step *step, sim_queue_kind kind, uint32_t owner);
/* Adds the step's work to the open group. */
sim_ticket sim_queue_join(const sim_step *step, sim_queue *queue);
/* Closes the open group, even an empty one, and returns its ticket. */
sim_ticket sim_queue_commit(sim_queue *queue);
/* The warp learns that all but the newest closed groups are done. */
void sim_queue_wait(sim_warp *warp, const sim_queue *queue, uint32_t newest_groups);
/* The step ends the block's last threads: objects to work that none has waited for. */
void sim_queues_check_at_exit(const sim_step *step);

/* True of a ticket of zeros. */
static inline bool sim_ticket_is_done(const sim_warp *warp, sim_ticket ticket)
{
    return warp->knows.groups[ticket.queue] >= ticket.group;
}

/* async_shared.c. These go through the async proxy, on behalf of a lane. `address` is a multiple
   of SIM_CHUNK. A read returns whether all is defined, and only if not fills in `undefined`. */
bool sim_async_read(const sim_step *step, unsigned lane, sim_ticket ticket, uint32_t address,
                    uint8_t data[SIM_CHUNK], uint8_t undefined[SIM_CHUNK]);
void sim_async_write(const sim_step *step, unsigned lane, sim_ticket ticket, uint32_t address,
                     const uint8_t data[SIM_CHUNK]);
/* Objects to an ordinary access that meets such work, or an mbarrier. */
void sim_async_check_access(const sim_access *access, sim_lanes lanes);
/* Objects that the lane `does` something to an address that unfinished work still `uses`. */
void sim_async_object(const sim_step *step, unsigned lane, const char *does, sim_space space,
                      uint64_t address, sim_ticket ticket, const char *uses);
/* Objects unless the ordinary access with the stamp is ordered before what the lane now `does`
   through the async proxy, with a proxy fence between. */
void sim_async_check_after(const sim_step *step, unsigned lane, const char *does, sim_space space,
                           uint64_t address, sim_stamp stamp, const char *did);

#endif
