/* The queues of a block's asynchronous work: see async.h. */
#include "run/async.h"

sim_async *sim_async_of(const sim_warp *warp)
{
    sim_block *block = warp->block;
    if (block->async)
        return block->async;
    tw_compiler *arena = &warp->launch->arena;
    size_t chunks = sim_shared_chunks(warp->launch);
    block->async = TW_NEW(arena, sim_async);
    block->async->writes = TW_NEW_ARRAY(arena, sim_ticket, chunks);
    block->async->mbarriers = TW_NEW_ARRAY(arena, struct sim_mbarrier *, 2 * chunks);
    return block->async;
}

/* The queues stay, since the next block will want the same. */
void sim_async_forget(sim_launch *launch, sim_block *block)
{
    sim_async *async = block->async;
    size_t chunks = sim_shared_chunks(launch);
    for (int i = 0; i < block->queue_count; i++) {
        sim_queue *queue = &async->queues[i];
        queue->closed++;
        queue->latest = (sim_ticket){0};
        for (int w = 0; w < launch->warp_count; w++)
            block->warps[w].knows.groups[i] = queue->closed;
    }
    memset((void *)async->mbarriers, 0, 2 * chunks * sizeof *async->mbarriers);
    async->maps.count = 0;
}

sim_queue *sim_queue_find(const sim_step *step, sim_queue_kind kind, uint32_t owner)
{
    sim_block *block = step->warp->block;
    sim_queue *queues = sim_async_of(step->warp)->queues;
    for (int i = 0; i < block->queue_count; i++) {
        if (queues[i].kind == kind && queues[i].owner == owner)
            return &queues[i];
    }
    if (block->queue_count == SIM_MAX_QUEUES)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_BAD_OPERAND,
                  "more than %d mbarriers and issuers of asynchronous work are not simulated",
                  SIM_MAX_QUEUES);
    sim_queue *queue = &queues[block->queue_count];
    *queue = (sim_queue){.kind = kind, .owner = owner, .index = (uint16_t)block->queue_count++};
    return queue;
}

sim_ticket sim_queue_join(const sim_step *step, sim_queue *queue)
{
    queue->latest = (sim_ticket){queue->closed + 1, queue->index, step->instruction->line};
    return queue->latest;
}

sim_ticket sim_queue_commit(sim_queue *queue)
{
    return (sim_ticket){++queue->closed, queue->index, queue->latest.line};
}

void sim_queue_wait(sim_warp *warp, const sim_queue *queue, uint32_t newest_groups)
{
    uint32_t *known = &warp->knows.groups[queue->index];
    if (queue->closed > newest_groups && queue->closed - newest_groups > *known)
        *known = queue->closed - newest_groups;
}

static bool is_known_to_any(const sim_warp *warp, sim_ticket ticket)
{
    for (int i = 0; i < warp->launch->warp_count; i++) {
        if (sim_ticket_is_done(&warp->block->warps[i], ticket))
            return true;
    }
    return false;
}

/* A store that has read its source needs nothing more of the block. */
void sim_queues_check_at_exit(const sim_step *step)
{
    const sim_block *block = step->warp->block;
    for (int i = 0; i < block->queue_count; i++) {
        const sim_queue *queue = &block->async->queues[i];
        if (queue->kind != SIM_QUEUE_BULK_WRITES && !is_known_to_any(step->warp, queue->latest))
            sim_object(step, sim_first_lane(step->lanes), SIM_RULE_PENDING_AT_EXIT,
                       "the block ends, and no thread has waited for the work of PTX line %d",
                       queue->latest.line);
    }
}
