/* Finds the memory behind a global address: a range lent by the host, an allocation of the
   driver's or, if the launch has pointers of unknown bounds, anything that the process maps. */
#include "run/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool holds(const sim_region *region, uint64_t address, uint64_t size)
{
    uint64_t offset = address - region->address;
    return offset < region->size && size <= region->size - offset;
}

static uint64_t distance(const sim_region *region, uint64_t address)
{
    if (address < region->address)
        return region->address - address;
    uint64_t offset = address - region->address;
    return offset < region->size ? 0 : offset - region->size;
}

static sim_region host_region(uint64_t address, uint64_t size, bool is_read_only)
{
    return (sim_region){address, size, (uint8_t *)(uintptr_t)address, is_read_only};
}

/* Gives the region that holds the bytes, a writable one if there is a choice; else the nearest. */
static bool find_known(const sim_request *request, uint64_t address, uint64_t size,
                       sim_region *best)
{
    *best = (sim_region){0};
    bool is_found = false;
    for (size_t i = 0; i <= request->lent_count; i++) {
        sim_region region;
        if (i < request->lent_count)
            region = host_region(request->lent[i].address, request->lent[i].size,
                                 request->lent[i].is_read_only);
        else if (!request->find_allocation(request->owner, address, &region))
            break;
        if (holds(&region, address, size)) {
            *best = region;
            is_found = true;
            if (!region.is_read_only)
                break;
        } else if (!is_found &&
                   (!best->address || distance(&region, address) < distance(best, address))) {
            *best = region;
        }
    }
    return is_found;
}

static void add_mappings(tw_compiler *arena, void *data)
{
    sim_launch *launch = (sim_launch *)arena;
    char line[256];
    bool is_at_start = true;
    while (fgets(line, sizeof line, data)) {
        char *rest = line;
        uint64_t begin = is_at_start ? strtoull(line, &rest, 16) : 0;
        is_at_start = strchr(line, '\n') != NULL;
        if (!begin || *rest != '-')
            continue;
        uint64_t end = strtoull(rest + 1, &rest, 16);
        if (rest[0] == ' ' && rest[1] == 'r')
            TW_PUSH(arena, &launch->mappings, host_region(begin, end - begin, rest[2] != 'w'));
    }
}

static void read_mappings(sim_launch *launch)
{
    launch->knows_mappings = true;
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file)
        return;
    tw_status status = tw_compiler_run(&launch->arena, add_mappings, file);
    (void)fclose(file);
    if (status != TW_OK)
        tw_status_rethrow(&launch->arena, status);
}

static bool find_mapped(sim_launch *launch, uint64_t address, uint64_t size, sim_region *region)
{
    if (!launch->knows_mappings)
        read_mappings(launch);
    int low = 0;
    int high = launch->mappings.count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (launch->mappings.items[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    if (!high || !holds(&launch->mappings.items[low], address, size))
        return false;
    /* No more than was asked for, as the rest of the mapping may hold read-only ranges. */
    *region = host_region(address, size, launch->mappings.items[low].is_read_only);
    return true;
}

static void object_to_bounds(const sim_access *access, unsigned lane, uint64_t size,
                             const sim_region *nearest)
{
    uint64_t address = access->addresses[lane];
    char hint[128] = "";
    if (nearest->address)
        (void)snprintf(hint, sizeof hint,
                       ": that is offset %" PRId64 " of the nearest, which has %" PRIu64 " bytes",
                       (int64_t)(address - nearest->address), nearest->size);
    sim_object(access->step, lane, SIM_RULE_OUT_OF_BOUNDS,
               "this %s %" PRIu64 " bytes at global address 0x%" PRIx64 ", outside every buffer%s",
               sim_access_verb(access), size, address, hint);
}

bool sim_region_find(const sim_access *access, unsigned lane, uint64_t size, sim_region *region)
{
    sim_launch *launch = access->step->warp->launch;
    uint64_t address = access->addresses[lane];
    if (!find_known(launch->request, address, size, region) &&
        !(launch->request->has_unknown_pointers && find_mapped(launch, address, size, region))) {
        object_to_bounds(access, lane, size, region);
        return false;
    }
    if (region->is_read_only && access->kind != SIM_LOAD) {
        sim_object(access->step, lane, SIM_RULE_READ_ONLY,
                   "this %s global address 0x%" PRIx64 ", which is read-only",
                   sim_access_verb(access), address);
        return false;
    }
    return true;
}
