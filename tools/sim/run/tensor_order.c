/* Which accesses to tensor memory are ordered before which.

   A load or a store is over for its own warp once that has waited. Another warp needs
   fence::before_thread_sync after the wait, then a barrier or an mbarrier, and then its own
   fence::after_thread_sync. A copy or a product needs a commit, a wait for that mbarrier, and the
   second fence. Some pairs of those run in the order of their issue, and need no wait. */
#include "run/order.h"
#include "run/tensor_memory.h"

static const char *const verbs[] = {
    [SIM_TENSOR_LOAD] = "loads from", [SIM_TENSOR_STORE] = "stores to",
    [SIM_TENSOR_COPY] = "copies to",  [SIM_TENSOR_FACTOR] = "multiplies by",
    [SIM_TENSOR_SUMS] = "sums into",  [SIM_TENSOR_RELEASE] = "releases",
};

static bool writes(sim_tensor_use use)
{
    return use != SIM_TENSOR_LOAD && use != SIM_TENSOR_FACTOR;
}

static bool is_queued(sim_tensor_use use)
{
    return use == SIM_TENSOR_COPY || use == SIM_TENSOR_FACTOR || use == SIM_TENSOR_SUMS;
}

static int warp_of(const sim_tensor_record *record)
{
    return (int)(record->thread / SIM_LANES);
}

static bool overlaps(sim_tensor_area a, sim_tensor_area b)
{
    return a.bands & b.bands && a.first < b.first + b.count && b.first < a.first + a.count;
}

static bool covers(sim_tensor_area a, sim_tensor_area b)
{
    return !(b.bands & ~a.bands) && a.first <= b.first && b.first + b.count <= a.first + a.count;
}

static void object(const sim_step *step, const sim_tensor_record *earlier,
                   const sim_tensor_record *later, sim_rule rule, const char *lack)
{
    uint32_t column =
        earlier->area.first > later->area.first ? earlier->area.first : later->area.first;
    sim_object(step, later->thread % SIM_LANES, rule,
               "this %s column %u of tensor memory, which warp %d %s on PTX line %d, and %s",
               verbs[later->use], column, warp_of(earlier), verbs[earlier->use],
               earlier->instruction->line, lack);
}

static bool is_fenced_on_both_sides(const sim_tensor_warp *own, const sim_tensor_record *earlier)
{
    return earlier->fenced &&
           (earlier->fenced < own->settled || earlier->fenced < own->knew.warps[warp_of(earlier)]);
}

static void check_after_move(const sim_step *step, const sim_tensor_record *earlier,
                             const sim_tensor_record *later)
{
    const sim_warp *warp = step->warp;
    if (!earlier->waited)
        object(step, earlier, later, SIM_RULE_TENSOR_RACE, "no tcgen05.wait lies between");
    else if (warp_of(earlier) == warp->index)
        return;
    else if (!sim_stamp_precedes(earlier->waited, warp, 0))
        object(step, earlier, later, SIM_RULE_TENSOR_RACE, "no barrier follows its wait");
    else if (!is_fenced_on_both_sides(&warp->block->tensor->warps[warp->index], earlier))
        object(step, earlier, later, SIM_RULE_TENSOR_FENCE,
               "no barrier between them has a tcgen05.fence on either side");
}

/* The pairs that the manual lists. */
static bool is_pipelined(const sim_tensor_record *earlier, const sim_tensor_record *later)
{
    if (earlier->use == SIM_TENSOR_COPY)
        return later->use == SIM_TENSOR_FACTOR || later->use == SIM_TENSOR_SUMS;
    return earlier->use == SIM_TENSOR_SUMS && later->use == SIM_TENSOR_SUMS &&
           covers(earlier->area, later->area) && covers(later->area, earlier->area);
}

static void check_after_queued(const sim_step *step, const sim_tensor_record *earlier,
                               const sim_tensor_record *later)
{
    const sim_warp *warp = step->warp;
    const sim_tensor_warp *own = &warp->block->tensor->warps[warp->index];
    bool follows = is_queued(later->use) &&
                   (earlier->thread == later->thread || is_fenced_on_both_sides(own, earlier));
    if (own->knew.groups[earlier->ticket.queue] >= earlier->ticket.group ||
        (follows && is_pipelined(earlier, later)))
        return;
    if (sim_ticket_is_done(warp, earlier->ticket))
        object(step, earlier, later, SIM_RULE_TENSOR_FENCE,
               "no tcgen05.fence::after_thread_sync follows the wait for that");
    else if (follows)
        object(step, earlier, later, SIM_RULE_TENSOR_PIPELINE,
               "such a pair need not run in the order of its issue");
    else
        object(step, earlier, later, SIM_RULE_TENSOR_RACE,
               "this warp has not waited for a tcgen05.commit that follows that");
}

/* Once the block's time has started again, old stamps mean nothing: see order.c. */
static void keep_up_with_time(sim_tensor_memory *memory, const sim_block *block)
{
    for (int i = 0; block->now < memory->last_time && i < memory->records.count; i++) {
        sim_tensor_record *record = &memory->records.items[i];
        record->waited = record->waited ? SIM_STAMP_TICK : 0;
        record->fenced = record->fenced ? SIM_STAMP_TICK : 0;
    }
    memory->last_time = block->now;
}

void sim_tensor_access(const sim_step *step, unsigned lane, sim_tensor_use use,
                       sim_tensor_area area, sim_ticket ticket)
{
    sim_warp *warp = step->warp;
    sim_tensor_memory *memory = sim_tensor_memory_of(warp);
    sim_tensor_check_bounds(step, lane, area);
    keep_up_with_time(memory, warp->block);
    sim_tensor_record later = {use, area, step->instruction,
                               (unsigned)warp->index * SIM_LANES + lane, ticket};
    int kept = 0;
    for (int i = 0; i < memory->records.count; i++) {
        const sim_tensor_record *earlier = &memory->records.items[i];
        if (overlaps(earlier->area, area) && (writes(earlier->use) || writes(use)))
            (is_queued(earlier->use) ? check_after_queued : check_after_move)(step, earlier,
                                                                              &later);
        bool is_repeated = earlier->use == use && earlier->thread == later.thread;
        if (!covers(area, earlier->area) || !(writes(use) || is_repeated))
            memory->records.items[kept++] = *earlier;
    }
    memory->records.count = kept;
    if (use != SIM_TENSOR_RELEASE)
        TW_PUSH(&warp->launch->arena, &memory->records, later);
}

void sim_tensor_wait(sim_warp *warp, sim_tensor_use use)
{
    sim_tensor_memory *memory = sim_tensor_memory_of(warp);
    for (int i = 0; i < memory->records.count; i++) {
        sim_tensor_record *record = &memory->records.items[i];
        if (record->use == use && warp_of(record) == warp->index && !record->waited)
            record->waited = sim_stamp_now(warp, 0);
    }
}

void sim_tensor_fence_before(const sim_step *step)
{
    const sim_warp *warp = step->warp;
    sim_tensor_memory *memory = sim_tensor_memory_of(warp);
    for (int i = 0; i < memory->records.count; i++) {
        sim_tensor_record *record = &memory->records.items[i];
        if (warp_of(record) == warp->index && !record->fenced &&
            (record->waited || is_queued(record->use)))
            record->fenced = sim_stamp_now(warp, 0);
    }
}

void sim_tensor_fence_after(const sim_step *step)
{
    const sim_warp *warp = step->warp;
    sim_tensor_warp *own = &sim_tensor_memory_of(warp)->warps[warp->index];
    own->knew = warp->knows;
    own->settled = warp->block->settled;
}
