/* Counts the passes that an access to shared memory takes. There are 32 banks of 4 bytes. Wide
   accesses are served 128 bytes' worth of lanes at a time; within such a phase, each different
   word of one bank takes a pass. */
#include "run/memory.h"

enum {
    BANKS = 32,
    BANK_BYTES = 4
};

/* A unit is a word or, if they are wider, one lane's bytes: aligned units share all their banks or
   none. */
static unsigned count_passes(const sim_access *access, sim_lanes lanes, int unit_shift)
{
    uint32_t unit_mask = (BANKS * BANK_BYTES >> unit_shift) - 1;
    uint32_t first_units[BANKS];
    uint32_t used = 0;
    sim_lanes crowded = 0;
    SIM_EACH_LANE (lane, lanes) {
        uint32_t unit = (uint32_t)access->addresses[lane] >> unit_shift;
        uint32_t bank = unit & unit_mask;
        if (!(used >> bank & 1))
            first_units[bank] = unit;
        else if (first_units[bank] != unit)
            crowded |= sim_lane_bit(lane);
        used |= 1U << bank;
    }
    return 1 + (crowded ? count_passes(access, crowded, unit_shift) : 0);
}

void sim_shared_count(const sim_access *access, sim_lanes lanes)
{
    tw_sim_counts *counts = access->step->warp->launch->counts;
    int unit = access->size > BANK_BYTES ? access->size : BANK_BYTES;
    int phase_lanes = BANKS * BANK_BYTES / unit;
    counts->shared_requests++;
    for (int first = 0; first < SIM_LANES; first += phase_lanes) {
        sim_lanes phase = lanes & (sim_lanes)(sim_low_bits(phase_lanes) << first);
        if (!phase)
            continue;
        unsigned passes = count_passes(access, phase, __builtin_ctz((unsigned)unit));
        counts->shared_passes += passes;
        counts->bank_conflicts += passes - 1;
    }
}
