/* setmaxnreg. Registers are only counted: a warp that asks for more than the others have given
   back waits for them. */
#include "ops/tables.h"

enum {
    FEWEST = 24,
    MOST = 256,
    UNIT = 8
};

/* Without .maxnreg, the most that the block could have been launched with. */
static int registers_of(const sim_warp *warp)
{
    int declared = warp->launch->request->kernel->max_registers;
    int share = SIM_REGISTERS_PER_BLOCK / SIM_LANES / warp->launch->warp_count / UNIT * UNIT;
    int at_launch = declared ? (declared + UNIT - 1) / UNIT * UNIT : share < MOST ? share : MOST;
    return warp->register_limit ? warp->register_limit : at_launch;
}

static void serve_those_waiting(const sim_launch *launch, sim_block *block)
{
    for (sim_warp *warp = block->warps; warp < block->warps + launch->warp_count; warp++) {
        if (warp->registers_wanted && warp->registers_wanted <= block->spare_registers) {
            block->spare_registers -= warp->registers_wanted;
            warp->registers_wanted = 0;
            warp->barrier = NULL;
        }
    }
}

static void set_limit(const sim_step *step)
{
    sim_warp *warp = step->warp;
    unsigned lane = sim_first_lane(step->lanes);
    int limit = sim_input(step, 0)->s32[lane];
    if (limit < FEWEST || limit > MOST || limit % UNIT)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND,
                  "a thread has a multiple of 8 registers from 24 to 256, not %d", limit);
    int more = limit - registers_of(warp);
    if (step->spelling->mode == SIM_INC ? more < 0 : more > 0)
        sim_fault(step, lane, SIM_RULE_BAD_OPERAND, "this goes the other way, from %d registers",
                  registers_of(warp));
    warp->register_limit = limit;
    if (more > 0) {
        warp->registers_wanted = more;
        warp->barrier = step->instruction;
        warp->must_pause = true;
    } else {
        warp->block->spare_registers -= more;
    }
    serve_those_waiting(warp->launch, warp->block);
}

const sim_form sim_register_pool_forms[] = {
    {"setmaxnreg inc|dec sync aligned u32", "#0", .execute = set_limit, .gathering = SIM_WARP,
     .needs = {80, SIM_REGISTER_POOL}},
    {0},
};
