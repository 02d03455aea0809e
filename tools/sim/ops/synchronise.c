/* Barriers and fences. Every access takes effect at once, so only a proxy fence has anything
   to do. */
#include "ops/tables.h"
#include "run/order.h"

static void arrive(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    int numbers = instruction->input_count - instruction->output_count;
    uint32_t threads = numbers == 2 ? sim_input_uniform(step, 1, "a count of threads") : 0;
    if (numbers == 2 && (!threads || threads % SIM_LANES))
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_BAD_OPERAND,
                  "a barrier waits for whole warps, so not for %u threads", threads);
    sim_lanes votes = 0;
    if (instruction->output_count) {
        sim_require_defined(step, &instruction->inputs[numbers], "a vote");
        votes = sim_truth(sim_input(step, numbers), &instruction->inputs[numbers]);
    }
    sim_barrier_arrive(step, sim_input_uniform(step, 0, "the number of a barrier"), threads, votes);
}

/* Order is kept for whole warps, so lanes outside the mask are let off too. */
static void synchronise_warp(const sim_step *step)
{
    sim_warp *warp = step->warp;
    sim_stamp now = sim_order_tick(warp->launch, warp->block);
    warp->knows.warps[warp->index] = now;
}

static void fence_async_proxy(const sim_step *step)
{
    sim_warp *warp = step->warp;
    if (step->spelling->space != SIM_GLOBAL)
        sim_order_fence(warp, warp->knows.fenced_shared);
    if (step->spelling->space != SIM_SHARED)
        sim_order_fence(warp, warp->knows.fenced_global);
}

static void sleep_briefly(const sim_step *step)
{
    step->warp->has_polled = true;
}

/* clang-format off */
#define BARRIERS(name, aligned, together) \
    {name " sync" aligned, "u32", .execute = arrive, .gathering = (together)}, \
    {name " sync|arrive" aligned, "u32 u32", .execute = arrive, .gathering = (together)}, \
    {name " red popc u32" aligned, "=0 u32 !pred", .execute = arrive, .gathering = SIM_WARP}, \
    {name " red popc u32" aligned, "=0 u32 u32 !pred", .execute = arrive, .gathering = SIM_WARP}, \
    {name " red and|or pred" aligned, "=0 u32 !0", .execute = arrive, .gathering = SIM_WARP}, \
    {name " red and|or pred" aligned, "=0 u32 u32 !0", .execute = arrive, .gathering = SIM_WARP}
/* clang-format on */

const sim_form sim_synchronisation_forms[] = {
    BARRIERS("bar ?cta", "", SIM_WARP),
    BARRIERS("barrier ?cta", " aligned", SIM_WARP),
    BARRIERS("barrier ?cta", "", SIM_WARP_ANYWHERE),
    {"bar warp sync", "b32", .execute = synchronise_warp, .gathering = SIM_MEMBERS_ANYWHERE},
    {"membar cta|gl|sys", "", .execute = sim_do_nothing},
    {"fence ?sc|acq_rel " SIM_SCOPES, "", .execute = sim_do_nothing},
    {"fence acquire|release " SIM_SCOPES, "", .execute = sim_do_nothing,
     .needs = {86, SIM_ONE_WAY_FENCES}},
    {"fence proxy async ?global|shared::cta|shared::cluster", "", .execute = fence_async_proxy,
     .needs = {80, SIM_ASYNC_PROXY}},
    {"fence proxy alias", "", .execute = sim_do_nothing, .needs = {75, 0}},
    {"fence mbarrier_init release cluster", "", .execute = sim_do_nothing, .needs = {80, 0}},
    {"griddepcontrol launch_dependents|wait", "", .execute = sim_do_nothing,
     .needs = {78, SIM_GRID_DEPENDENCIES}},
    {"nanosleep u32", "0", .execute = sleep_briefly},
    {0},
};
