/* Moves between registers, selection, and generic addresses. */
#include "ops/lanes.h"

#include <string.h>

SIM_WORD_OP(copy, a)

static void copy_predicate(const sim_values *v)
{
    v->out[0]->truth = sim_truth(v->in[0], v->instruction->inputs);
}

SIM_VECTORISED static void pack(const sim_values *v)
{
    int count = v->instruction->input_count;
    int width = v->spelling->bits / count;
    uint32_t mask = (uint32_t)sim_low_bits(width);
    sim_row packed;
    if (v->spelling->bits == 64) {
        memset(packed.u64, 0, sizeof packed.u64);
        for (int i = 0; i < count; i++) {
            SIM_ALL_LANES (l)
                packed.u64[l] |= (uint64_t)(v->in[i]->u32[l] & mask) << (i * width);
        }
        memcpy(v->out[0]->u64, packed.u64, sizeof packed.u64);
    } else {
        memset(packed.u32, 0, sizeof packed.u32);
        for (int i = 0; i < count; i++) {
            SIM_ALL_LANES (l)
                packed.u32[l] |= (v->in[i]->u32[l] & mask) << (i * width);
        }
        memcpy(v->out[0]->u32, packed.u32, sizeof packed.u32);
    }
}

SIM_VECTORISED static void unpack(const sim_values *v)
{
    int count = v->instruction->output_count;
    int width = v->spelling->bits / count;
    const sim_row *packed = v->in[0];
    for (int i = 0; i < count; i++) {
        sim_row *part = v->out[i];
        if (v->spelling->bits == 64) {
            SIM_ALL_LANES (l)
                part->u32[l] = (uint32_t)(packed->u64[l] >> (i * width));
        } else {
            SIM_ALL_LANES (l)
                part->u32[l] = packed->u32[l] >> (i * width);
        }
    }
}

SIM_VECTORISED static void select_by_predicate(const sim_values *v)
{
    sim_lanes first = sim_truth(v->in[2], &v->instruction->inputs[2]);
    if (v->spelling->bits == 64)
        SIM_WORD_LOOP(uint64_t, u64, b ^ ((a ^ b) & (0 - (word)((first & sim_lane_bits[l]) != 0))));
    else
        SIM_WORD_LOOP(uint32_t, u32, b ^ ((a ^ b) & (0 - (word)((first & sim_lane_bits[l]) != 0))));
}

SIM_SCALAR_OP(select_by_sign)
{
    if (s->types[1] == SIM_S32)
        return in.c >> 31 ? in.b : in.a;
    uint64_t magnitude = in.c & INT32_MAX;
    bool is_zero = magnitude < (s->has[SIM_FTZ] ? 0x800000 : 1);
    return is_zero || in.c <= 0x7F800000 ? in.a : in.b;
}

static uint64_t window_of(sim_space space)
{
    if (space == SIM_PARAM)
        return SIM_PARAMETER_WINDOW;
    return space == SIM_SHARED ? SIM_SHARED_WINDOW : space == SIM_LOCAL ? SIM_LOCAL_WINDOW : 0;
}

SIM_VECTORISED static void convert_address(const sim_values *v)
{
    uint64_t window = window_of(v->spelling->space);
    uint64_t step = v->spelling->has[SIM_TO] ? 0 - window : window;
    SIM_WORD_LOOP(uint64_t, u64, a + step);
}

SIM_SCALAR_OP(is_in_space)
{
    return (in.a & (SIM_SHARED_WINDOW | SIM_LOCAL_WINDOW | SIM_PARAMETER_WINDOW)) ==
           window_of(s->space);
}

/* Time is the count of instructions: it advances, and is the same in every run. */
static void read_clock(const sim_step *step)
{
    sim_register_fill(step, step->instruction->outputs, step->warp->launch->counts->instructions);
}

static void create_policy(const sim_step *step)
{
    sim_register_fill(step, step->instruction->outputs, 0);
}

const sim_form sim_clock_form = {"mov", "", .execute = read_clock};

#define MOVED SIM_BITS "|" SIM_INTEGERS "|f32|f64"
#define POLICY                                                                                     \
    "createpolicy fractional L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged " \
    "?L2::evict_first|L2::evict_unchanged b64"

const sim_form sim_move_forms[] = {
    {"mov " SIM_BITS, "=0 {*}0", .compute = pack, .spreading = SIM_MOVES_ALL},
    {"mov " SIM_BITS, "={*}0 0", .compute = unpack, .spreading = SIM_MOVES_ALL},
    {"mov " MOVED, "=0 &0", .compute = copy, .spreading = SIM_MOVES_ALL},
    {"mov pred", "=0 !0", .compute = copy_predicate},
    {"selp " MOVED, "=0 0 0 !pred", .compute = select_by_predicate, .spreading = SIM_MOVES_TWO},
    {"slct " MOVED " s32", "=0 0 0 1", .compute = select_by_sign, .spreading = SIM_MOVES_TWO},
    {"slct ?ftz " MOVED " f32", "=0 0 0 1", .compute = select_by_sign, .spreading = SIM_MOVES_TWO},
    {"cvta ?to global|const|local|" SIM_SHARED_SPACES " u64", "=0 &0", .compute = convert_address},
    {"cvta ?to param|param::entry u64", "=0 &0", .compute = convert_address, .needs = {77, 0}},
    {"isspacep global|local|" SIM_SHARED_SPACES, "=pred u64", .compute = is_in_space},
    {POLICY, "=0", .execute = create_policy},
    {POLICY, "=0 f32", .execute = create_policy},
    {0},
};
