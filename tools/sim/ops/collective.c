/* Exchanges between the lanes of a warp. Each lane has its own mask of members. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <math.h>

static sim_lanes members_of(const sim_step *step, unsigned lane)
{
    return sim_input(step, step->instruction->input_count - 1)->u32[lane] & step->lanes;
}

/* Gives each lane its source, and returns the lanes whose source was in range. */
SIM_VECTORISED static sim_lanes find_sources(const sim_step *step, uint32_t *restrict sources)
{
    const sim_row *distances = sim_input(step, 1);
    const sim_row *limits = sim_input(step, 2);
    int32_t is_up = -(step->spelling->mode == SIM_UP);
    int32_t is_down = -(step->spelling->mode == SIM_DOWN);
    int32_t is_butterfly = -(step->spelling->mode == SIM_BFLY);
    int32_t is_indexed = -(step->spelling->mode == SIM_IDX);
    sim_lanes in_range = 0;
    SIM_ALL_LANES (l) {
        int32_t own = (int32_t)l;
        int32_t b = distances->s32[l] & 31;
        int32_t segment = limits->s32[l] >> 8 & 31;
        int32_t limit = (own & segment) | (limits->s32[l] & 31 & ~segment);
        int32_t source = (is_up & (own - b)) | (is_down & (own + b)) | (is_butterfly & (own ^ b)) |
                         (is_indexed & ((own & segment) | (b & ~segment)));
        bool is_valid = (source ^ is_up) <= (limit ^ is_up);
        sources[l] = (uint32_t)(is_valid ? source : own);
        in_range |= sim_lane_bits[l] & (0U - is_valid);
    }
    return in_range;
}

static void shuffle(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    sim_warp *warp = step->warp;
    sim_require_defined(step, &instruction->inputs[1], "the lane to read from");
    sim_require_defined(step, &instruction->inputs[2], "the lane to read from");
    uint32_t sources[SIM_LANES];
    sim_row in_range;
    in_range.truth = find_sources(step, sources);
    const sim_row *values = sim_input(step, 0);
    const sim_row *masks = sim_input(step, 3);
    sim_lanes sound = step->lanes & ~warp->undefined[instruction->inputs[0].slot];
    sim_lanes doubtful = 0;
    sim_row result;
    SIM_ALL_LANES (l) {
        result.u32[l] = values->u32[sources[l]];
        doubtful |= (~(sound & masks->u32[l]) >> sources[l] & 1) << l;
    }
    doubtful &= step->lanes;
    uint64_t undefined[SIM_LANES];
    SIM_EACH_LANE (lane, doubtful)
        undefined[lane] = members_of(step, lane) & sim_lane_bit(sources[lane])
                              ? sim_undefined_bits(warp, &instruction->inputs[0], sources[lane])
                              : UINT32_MAX;
    int line = doubtful ? sim_undefined_source(step) : 0;
    sim_register_write(step, &instruction->outputs[0], &result);
    SIM_EACH_LANE (lane, doubtful)
        sim_undefined_mark(warp, &instruction->outputs[0], lane, undefined[lane], line);
    if (instruction->output_count == 2)
        sim_register_write(step, &instruction->outputs[1], &in_range);
}

typedef uint32_t group_function(const sim_step *step, sim_lanes members);

/* For a result that all the members of a group share, and that any of them can spoil. */
static void share(const sim_step *step, group_function *function)
{
    const sim_operand *output = step->instruction->outputs;
    sim_lanes undefined = step->warp->undefined[step->instruction->inputs[0].slot];
    int line = sim_undefined_source(step);
    sim_row result = {0};
    sim_lanes doubtful = 0;
    sim_lanes group = 0;
    uint32_t value = 0;
    SIM_EACH_LANE (lane, step->lanes) {
        sim_lanes members = members_of(step, lane) | sim_lane_bit(lane);
        if (members != group)
            value = function(step, members);
        group = members;
        sim_row_set(&result, output, lane, value);
        doubtful |= group & undefined ? sim_lane_bit(lane) : 0;
    }
    sim_register_write(step, output, &result);
    SIM_EACH_LANE (lane, doubtful)
        sim_undefined_mark(step->warp, output, lane, UINT64_MAX, line);
}

static uint32_t count_votes(const sim_step *step, sim_lanes members)
{
    sim_lanes votes = sim_truth(sim_input(step, 0), step->instruction->inputs) & members;
    sim_word mode = step->spelling->mode;
    if (mode == SIM_BALLOT)
        return votes;
    if (mode == SIM_ANY)
        return votes != 0;
    return votes == members || (mode == SIM_UNI && !votes);
}

static uint32_t combine_floats(const sim_spelling *s, uint32_t a, uint32_t b)
{
    float x = sim_f32_value(a);
    float y = sim_f32_value(b);
    if (isnan(x) || isnan(y))
        return s->has[SIM_KEEP_NAN] || (isnan(x) && isnan(y)) ? SIM_F32_NAN : isnan(x) ? b : a;
    bool is_greater = x == y ? !signbit(x) : x > y;
    return is_greater == (s->mode == SIM_MAX) ? a : b;
}

static uint32_t combine(const sim_spelling *s, uint32_t a, uint32_t b)
{
    uint32_t sign = (uint32_t)s->is_signed << 31;
    if (s->types[0] == SIM_F32)
        return combine_floats(s, a, b);
    if (s->mode == SIM_MIN || s->mode == SIM_MAX)
        return ((a ^ sign) > (b ^ sign)) == (s->mode == SIM_MAX) ? a : b;
    if (s->mode == SIM_ADD)
        return a + b;
    return s->mode == SIM_AND ? a & b : s->mode == SIM_OR ? a | b : a ^ b;
}

static uint32_t reduce_group(const sim_step *step, sim_lanes members)
{
    const sim_row *values = sim_input(step, 0);
    uint32_t kept = step->spelling->has[SIM_ABS] ? INT32_MAX : UINT32_MAX;
    uint32_t result = values->u32[sim_first_lane(members)] & kept;
    SIM_EACH_LANE (lane, members & (members - 1))
        result = combine(step->spelling, result, values->u32[lane] & kept);
    return result;
}

static void vote(const sim_step *step)
{
    share(step, count_votes);
}

static void reduce(const sim_step *step)
{
    share(step, reduce_group);
}

static void write_pair(const sim_step *step, const sim_row *values, const sim_row *truths)
{
    sim_register_write(step, &step->instruction->outputs[0], values);
    if (step->instruction->output_count == 2)
        sim_register_write(step, &step->instruction->outputs[1], truths);
}

static void match(const sim_step *step)
{
    sim_require_defined(step, step->instruction->inputs, "a value to match");
    sim_row result = {0};
    sim_row all_match = {0};
    SIM_EACH_LANE (lane, step->lanes) {
        sim_lanes members = members_of(step, lane);
        sim_lanes same = 0;
        SIM_EACH_LANE (other, members)
            same |= (sim_lanes)(sim_input_get(step, 0, other) == sim_input_get(step, 0, lane))
                    << other;
        result.u32[lane] = step->spelling->mode == SIM_ANY || same == members ? same : 0;
        all_match.truth |= same == members ? sim_lane_bit(lane) : 0;
    }
    write_pair(step, &result, &all_match);
}

static void elect(const sim_step *step)
{
    sim_row leaders = {0};
    sim_row is_leader = {0};
    SIM_EACH_LANE (lane, step->lanes) {
        leaders.u32[lane] = sim_first_lane(members_of(step, lane) | sim_lane_bit(lane));
        is_leader.truth |= leaders.u32[lane] == lane ? sim_lane_bit(lane) : 0;
    }
    write_pair(step, &leaders, &is_leader);
}

static void read_active_lanes(const sim_step *step)
{
    sim_register_fill(step, step->instruction->outputs, step->lanes);
}

#define MEMBERS .gathering = SIM_MEMBERS

const sim_form sim_collective_forms[] = {
    {"shfl sync up|down|bfly|idx b32", "=0|pred 0 0 0 b32", .execute = shuffle, MEMBERS},
    {"vote sync all|any|uni pred", "=0 !pred b32", .execute = vote, MEMBERS},
    {"vote sync ballot b32", "=0 !pred b32", .execute = vote, MEMBERS},
    {"redux sync add|min|max u32|s32", "=0 0 b32", .execute = reduce, MEMBERS},
    {"redux sync and|or|xor b32", "=0 0 b32", .execute = reduce, MEMBERS},
    {"redux sync min|max ?abs ?NaN f32", "=0 0 b32", .execute = reduce, MEMBERS,
     .needs = {86, SIM_F32_REDUX}},
    {"match any sync b32|b64", "=b32 0 b32", .execute = match, MEMBERS},
    {"match all sync b32|b64", "=b32|pred 0 b32", .execute = match, MEMBERS},
    {"elect sync", "=b32|pred b32", .execute = elect, MEMBERS, .needs = {80, SIM_ELECT}},
    {"activemask b32", "=0", .execute = read_active_lanes},
    {0},
};
