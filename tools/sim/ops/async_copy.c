/* cp.async. The bytes move at once, but until the thread has waited for the copy, touching its
   destination is a fault. */
#include "ops/tables.h"
#include "run/mbarrier.h"

static int size_of_copy(const sim_step *step)
{
    unsigned lane = sim_first_lane(step->lanes);
    uint64_t size = sim_input_get(step, 2, lane);
    if (size != 16 && (step->spelling->has[SIM_ONLY_L2] || (size != 4 && size != 8)))
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "a copy has 16 bytes, or with .ca also 4 or 8");
    return (int)size;
}

/* Limits the load to the bytes that the fourth operand asks for. */
static void shorten(sim_access *load, uint32_t lengths[SIM_LANES])
{
    const sim_step *step = load->step;
    const sim_operand *operand = &step->instruction->inputs[3];
    const sim_row *row = sim_input(step, 3);
    uint32_t size = (uint32_t)load->size;
    sim_require_defined(step, operand, "the size of a copy");
    SIM_EACH_LANE (lane, step->lanes) {
        uint32_t value = (uint32_t)sim_row_get(row, operand, lane);
        lengths[lane] = operand->bits != 1 ? value : value ? 0 : size;
        if (lengths[lane] == size)
            continue;
        if (lengths[lane] > size)
            sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "a copy of %u bytes cannot read %u", size,
                      lengths[lane]);
        memset(load->data[lane], 0, SIM_MAX_ACCESS);
        if (!lengths[lane])
            load->lanes &= ~sim_lane_bit(lane);
    }
    load->lengths = lengths;
}

static uint64_t bytes_of(const sim_copy *copy, sim_lanes lanes)
{
    return (uint64_t)copy->size * (uint64_t)__builtin_popcount(lanes);
}

static void start_copy(const sim_step *step)
{
    sim_warp *warp = step->warp;
    int size = size_of_copy(step);
    uint32_t lengths[SIM_LANES];
    sim_access access;
    sim_access_begin(&access, step, 1, SIM_GLOBAL, SIM_LOAD, size);
    if (step->instruction->input_count == 4)
        shorten(&access, lengths);
    sim_access_perform(&access);
    /* The data stays as the load left it. */
    sim_access_begin(&access, step, 0, SIM_SHARED, SIM_ASYNC_STORE, size);
    sim_access_perform(&access);

    sim_copy copy = {.instruction = step->instruction, .lanes = access.lanes, .size = size};
    SIM_ALL_LANES (l) {
        copy.addresses[l] = (uint32_t)access.addresses[l];
        copy.groups[l] = warp->open_groups[l];
    }
    TW_PUSH(&warp->launch->arena, &warp->copies, copy);
    warp->launch->counts->async_copy_bytes += bytes_of(&copy, copy.lanes);
    warp->bytes_in_flight += bytes_of(&copy, copy.lanes);
}

static void commit_group(const sim_step *step)
{
    SIM_EACH_LANE (lane, step->lanes)
        step->warp->open_groups[lane]++;
}

static void complete_all_but(const sim_step *step, uint32_t newest_groups)
{
    sim_warp *warp = step->warp;
    int kept = 0;
    if (warp->bytes_in_flight > warp->most_bytes_in_flight)
        warp->most_bytes_in_flight = warp->bytes_in_flight;
    sim_count_wait(warp);
    for (int i = 0; i < warp->copies.count; i++) {
        sim_copy *copy = &warp->copies.items[i];
        sim_lanes done = 0;
        SIM_ALL_LANES (l)
            done |= warp->open_groups[l] - copy->groups[l] > newest_groups ? sim_lane_bits[l] : 0;
        done &= copy->lanes & step->lanes;
        sim_shared_complete(warp, copy, done & ~copy->tracked);
        warp->bytes_in_flight -= bytes_of(copy, done & ~copy->tracked);
        if (done & copy->tracked && !sim_ticket_is_done(warp, copy->ticket))
            warp->knows.groups[copy->ticket.queue] = copy->ticket.group;
        copy->lanes &= ~done;
        if (copy->lanes)
            warp->copies.items[kept++] = *copy;
    }
    warp->copies.count = kept;
}

static void wait_for_groups(const sim_step *step)
{
    complete_all_but(step, sim_input(step, 0)->u32[0]);
}

static void wait_for_all(const sim_step *step)
{
    commit_group(step);
    complete_all_but(step, 0);
}

/* From here on the ticket guards the destination, in place of the thread's own wait. */
static uint64_t track_copies(const sim_step *step, sim_ticket ticket)
{
    sim_warp *warp = step->warp;
    uint64_t bytes = 0;
    int kept = 0;
    for (int i = 0; i < warp->copies.count; i++) {
        sim_copy *copy = &warp->copies.items[i];
        sim_lanes lanes = copy->lanes & ~copy->tracked & step->lanes;
        sim_shared_complete(warp, copy, lanes);
        SIM_EACH_LANE (lane, lanes)
            warp->block->async->writes[(copy->addresses[lane] - SIM_RESERVED_SHARED) / SIM_CHUNK] =
                ticket;
        bytes += bytes_of(copy, lanes);
        copy->tracked |= lanes;
        copy->ticket = lanes ? ticket : copy->ticket;
        if (copy->lanes != copy->tracked || !sim_ticket_is_done(warp, copy->ticket))
            warp->copies.items[kept++] = *copy;
    }
    warp->copies.count = kept;
    return bytes;
}

static void arrive_after_copies(const sim_step *step)
{
    sim_queue *queue = sim_queue_find(step, SIM_QUEUE_COPIES, (uint32_t)step->warp->index);
    sim_queue_join(step, queue);
    sim_ticket ticket = sim_queue_commit(queue);
    uint64_t bytes = track_copies(step, ticket);
    sim_mbarrier_find(step, sim_first_lane(step->lanes), 0)->bytes_in_flight += bytes;
    step->warp->bytes_in_flight -= bytes;
    step->warp->block->bytes_in_flight += bytes;
    SIM_EACH_LANE (lane, step->lanes) {
        sim_mbarrier *mbarrier = sim_mbarrier_find(step, lane, 0);
        mbarrier->pending += !step->spelling->has[SIM_NO_INCREMENT];
        sim_mbarrier_arrive_after(step, lane, mbarrier, ticket);
    }
}

#define COPY "cp async ca|cg " SIM_SHARED_SPACES " global ?L2::cache_hint " SIM_PREFETCH

const sim_form sim_async_copy_forms[] = {
    {COPY, "[] [global] #u32 policy", .execute = start_copy},
    {COPY, "[] [global] #u32 size policy", .execute = start_copy},
    {"cp async commit_group", "", .execute = commit_group},
    {"cp async wait_group", "#u32", .execute = wait_for_groups},
    {"cp async wait_all", "", .execute = wait_for_all},
    {"cp async mbarrier arrive ?noinc ?" SIM_SHARED_SPACES " b64", "[]",
     .execute = arrive_after_copies},
    {0},
};
