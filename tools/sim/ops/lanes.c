#include "ops/lanes.h"

void sim_compute_each_lane(const sim_values *v, sim_scalar_function *function)
{
    const sim_instruction *instruction = v->instruction;
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
        uint64_t in[SIM_MAX_COMPUTED] = {0};
        for (int i = 0; i < instruction->input_count; i++)
            in[i] = sim_row_get(v->in[i], &instruction->inputs[i], lane);
        uint64_t result = function(v->spelling, (sim_scalars){in[0], in[1], in[2], in[3]});
        sim_row_set(v->out[0], instruction->outputs, lane, result);
    }
}
