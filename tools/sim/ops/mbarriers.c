/* The mbarrier instructions. The state that an arrival gives holds the phase above the count of
   arrivals that it lacked. */
#include "ops/tables.h"
#include "run/mbarrier.h"

static uint32_t number(const sim_step *step, unsigned lane)
{
    sim_require_defined(step, &step->instruction->inputs[1], "an operand of an mbarrier");
    return (uint32_t)sim_input_get(step, 1, lane);
}

static void initialise(const sim_step *step)
{
    SIM_EACH_LANE (lane, step->lanes)
        sim_mbarrier_create(step, lane, 0, number(step, lane));
}

static void invalidate(const sim_step *step)
{
    SIM_EACH_LANE (lane, step->lanes)
        sim_mbarrier_destroy(step, lane, sim_mbarrier_find(step, lane, 0));
}

static void count_bytes(const sim_step *step)
{
    int64_t sign = step->spelling->has[SIM_EXPECT_TX] ? 1 : -1;
    SIM_EACH_LANE (lane, step->lanes)
        sim_mbarrier_add_bytes(step, lane, sim_mbarrier_find(step, lane, 0),
                               sign * number(step, lane));
}

static uint64_t arrive_in_lane(const sim_step *step, unsigned lane)
{
    const bool *has = step->spelling->has;
    sim_mbarrier *mbarrier = sim_mbarrier_find(step, lane, 0);
    uint32_t phase = sim_mbarrier_phase(mbarrier);
    uint64_t state = (uint64_t)phase << 32 | mbarrier->pending;
    uint32_t count = 1;
    if (has[SIM_EXPECT_TX])
        sim_mbarrier_add_bytes(step, lane, mbarrier, number(step, lane));
    else if (step->instruction->input_count == 2)
        count = number(step, lane);
    if (has[SIM_ARRIVE_DROP])
        mbarrier->expected -= count;
    sim_mbarrier_arrive(step, lane, mbarrier, count);
    if (has[SIM_NO_COMPLETE] && sim_mbarrier_phase(mbarrier) != phase)
        sim_object(step, lane, SIM_RULE_MBARRIER, "this is marked .noComplete, but ends a phase");
    return state;
}

static void arrive(const sim_step *step)
{
    sim_row states = {0};
    SIM_EACH_LANE (lane, step->lanes)
        states.u64[lane] = arrive_in_lane(step, lane);
    sim_register_write(step, step->instruction->outputs, &states);
}

static uint32_t parity_awaited(const sim_step *step, unsigned lane)
{
    uint32_t parity = number(step, lane);
    if (!step->spelling->has[SIM_PARITY])
        return (uint32_t)(sim_input_get(step, 1, lane) >> 32) % 2;
    if (parity > 1)
        sim_object(step, lane, SIM_RULE_MBARRIER, "a parity is 0 or 1, not %u", parity);
    return parity % 2;
}

static void test(const sim_step *step)
{
    sim_row complete = {0};
    for (sim_lanes left = step->lanes; left;) {
        unsigned first = sim_first_lane(left);
        sim_step alike = *step;
        alike.lanes = 0;
        SIM_EACH_LANE (lane, left) {
            if (sim_input_get(step, 0, lane) == sim_input_get(step, 0, first) &&
                sim_input_get(step, 1, lane) == sim_input_get(step, 1, first))
                alike.lanes |= sim_lane_bit(lane);
        }
        left &= ~alike.lanes;
        /* The last lane is the likeliest to have had nothing to do with setting it up. */
        unsigned last = SIM_LANES - 1 - (unsigned)__builtin_clz(alike.lanes);
        sim_mbarrier *mbarrier = sim_mbarrier_find(&alike, last, 0);
        if (sim_mbarrier_test(&alike, last, mbarrier, parity_awaited(&alike, last)))
            complete.truth |= alike.lanes;
    }
    sim_register_write(step, step->instruction->outputs, &complete);
}

static void read_pending_count(const sim_values *v)
{
    SIM_ALL_LANES (l)
        v->out[0]->u32[l] = (uint32_t)v->in[0]->u64[l];
}

#define OWN " ?" SIM_SHARED_SPACES " b64"
#define ANY " ?" SIM_SHARED_SPACES "|shared::cluster b64"
#define ARRIVE "mbarrier arrive|arrive_drop"

/* clang-format off */
#define ORDERED(words, order, rest, operands, function, version, features) \
    {words rest, operands, .execute = (function), .needs = {version, features}}, \
    {words " " order " cta|cluster" rest, operands, .execute = (function), \
     .needs = {80, features}}, \
    {words " relaxed cta|cluster" rest, operands, .execute = (function), .needs = {86, SIM_TMA}}
#define WAIT(words, operands, version, features) \
    ORDERED("mbarrier " words, "acquire", OWN, "=pred [] " operands, test, version, features)
/* clang-format on */

const sim_form sim_mbarrier_forms[] = {
    {"mbarrier init" OWN, "[] u32", .execute = initialise},
    {"mbarrier inval" OWN, "[]", .execute = invalidate},
    {"mbarrier expect_tx|complete_tx" ANY, "[] u32", .execute = count_bytes,
     .needs = {80, SIM_TMA}},
    {"mbarrier expect_tx|complete_tx relaxed cta|cluster" ANY, "[] u32", .execute = count_bytes,
     .needs = {80, SIM_TMA}},
    ORDERED(ARRIVE, "release", ANY, "=0 []", arrive, 70, 0),
    ORDERED(ARRIVE, "release", ANY, "=0 [] u32", arrive, 78, SIM_TMA),
    ORDERED(ARRIVE " expect_tx", "release", ANY, "=0 [] u32", arrive, 80, SIM_TMA),
    {ARRIVE " noComplete" OWN, "=0 [] u32", .execute = arrive},
    {ARRIVE " noComplete release cta" OWN, "=0 [] u32", .execute = arrive, .needs = {80, 0}},
    WAIT("test_wait", "0", 70, 0),
    WAIT("test_wait parity", "u32", 71, 0),
    WAIT("try_wait", "0", 78, SIM_TMA),
    WAIT("try_wait", "0 u32", 78, SIM_TMA),
    WAIT("try_wait parity", "u32", 78, SIM_TMA),
    WAIT("try_wait parity", "u32 u32", 78, SIM_TMA),
    {"mbarrier pending_count b64", "=u32 0", .compute = read_pending_count},
    {0},
};
