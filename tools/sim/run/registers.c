#include "run/registers.h"

#include <string.h>

#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
const sim_lanes sim_lane_bits[SIM_LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                            FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                            FOUR_BITS(24), FOUR_BITS(28)};

SIM_VECTORISED static void merge(sim_row *restrict row, const sim_row *restrict values,
                                 bool is_wide, sim_lanes lanes)
{
    if (is_wide) {
        SIM_ALL_LANES (l) {
            uint64_t taken = lanes & sim_lane_bits[l] ? UINT64_MAX : 0;
            row->u64[l] = (values->u64[l] & taken) | (row->u64[l] & ~taken);
        }
    } else {
        SIM_ALL_LANES (l) {
            uint32_t taken = lanes & sim_lane_bits[l] ? UINT32_MAX : 0;
            row->u32[l] = (values->u32[l] & taken) | (row->u32[l] & ~taken);
        }
    }
}

void sim_register_write(const sim_step *step, const sim_operand *operand, const sim_row *values)
{
    sim_row *row = sim_register(step->warp, operand);
    if (operand->bits == 1)
        row->truth = (row->truth & ~step->lanes) | (values->truth & step->lanes);
    else if (step->lanes == UINT32_MAX && !operand->is_wide)
        memcpy(row->u32, values->u32, sizeof row->u32);
    else
        merge(row, values, operand->is_wide, step->lanes);
    step->warp->undefined[operand->slot] &= ~step->lanes;
}

void sim_register_fill(const sim_step *step, const sim_operand *operand, uint64_t value)
{
    sim_row row;
    if (operand->bits == 1) {
        row.truth = value ? UINT32_MAX : 0;
    } else if (operand->is_wide) {
        SIM_ALL_LANES (l)
            row.u64[l] = value;
    } else {
        SIM_ALL_LANES (l)
            row.u32[l] = (uint32_t)value;
    }
    sim_register_write(step, operand, &row);
}

uint32_t sim_input_uniform(const sim_step *step, int index, const char *use)
{
    sim_require_defined(step, &step->instruction->inputs[index], use);
    const sim_row *row = sim_input(step, index);
    uint32_t value = row->u32[sim_first_lane(step->lanes)];
    sim_lanes others = 0;
    SIM_ALL_LANES (l)
        others |= row->u32[l] != value ? sim_lane_bits[l] : 0;
    if (others & step->lanes)
        sim_object(step, sim_first_lane(others & step->lanes), SIM_RULE_DIVERGENCE,
                   "the lanes of a warp give different values as %s", use);
    return value;
}
