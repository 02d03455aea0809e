/* Global and constant memory. */
#include "run/memory.h"

enum {
    SECTOR_BYTES = 32
};

static int length_of(const sim_access *access, unsigned lane)
{
    return access->lengths ? (int)access->lengths[lane] : access->size;
}

static void locate(sim_access *access, sim_lanes lanes)
{
    sim_region region = {0};
    SIM_EACH_LANE (lane, lanes) {
        uint64_t size = (uint64_t)length_of(access, lane);
        uint64_t offset = access->addresses[lane] - region.address;
        if (offset >= region.size || size > region.size - offset) {
            sim_region found;
            if (!sim_region_find(access, lane, size, &found)) {
                sim_access_drop(access, lane);
                continue;
            }
            region = found;
            offset = access->addresses[lane] - region.address;
        }
        access->places[lane] = region.bytes + offset;
    }
}

static uint64_t count_sectors(const sim_access *access, sim_lanes lanes)
{
    uint64_t seen[SIM_LANES];
    uint64_t highest = 0;
    int count = 0;
    SIM_EACH_LANE (lane, lanes) {
        uint64_t sector = access->addresses[lane] / SECTOR_BYTES;
        int same = sector > highest ? -1 : count - 1;
        while (same >= 0 && seen[same] != sector)
            same--;
        if (same < 0)
            seen[count++] = sector;
        highest = sector > highest ? sector : highest;
    }
    return (uint64_t)count;
}

static void count(const sim_access *access, sim_lanes lanes)
{
    tw_sim_counts *counts = access->step->warp->launch->counts;
    uint64_t sectors = count_sectors(access, lanes);
    counts->global_requests++;
    if (access->kind == SIM_LOAD)
        counts->global_load_sectors += sectors;
    else if (access->kind == SIM_UPDATE)
        counts->global_atomic_sectors += sectors;
    else
        counts->global_store_sectors += sectors;
}

void sim_global_access(sim_access *access, sim_lanes lanes)
{
    const sim_step *step = access->step;
    if (access->kind == SIM_STORE && access->doubtful & lanes) {
        sim_step stored = *step;
        stored.lanes = lanes;
        for (int i = 1; i < step->instruction->input_count; i++)
            sim_require_defined(&stored, &step->instruction->inputs[i], "data for global memory");
    }
    locate(access, lanes);
    lanes &= access->lanes;
    access->in_global = lanes;
    if (access->space != SIM_CONST) {
        count(access, lanes);
        sim_witnesses_check(access, lanes);
    }
    if (access->kind == SIM_LOAD) {
        SIM_EACH_LANE (lane, lanes)
            sim_copy_bytes(access->data[lane], access->places[lane], length_of(access, lane));
    } else if (access->kind == SIM_STORE) {
        SIM_EACH_LANE (lane, lanes)
            sim_copy_bytes(access->places[lane], access->data[lane], access->size);
        step->warp->launch->progress++;
    }
}
