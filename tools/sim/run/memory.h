/* One warp's access to memory, with all its checks and counts. */
#ifndef TW_SIM_MEMORY_H
#define TW_SIM_MEMORY_H

#include "run/registers.h"

#include <string.h>

enum {
    SIM_MAX_ACCESS = 32
};

typedef enum {
    SIM_LOAD,
    SIM_STORE,
    SIM_ASYNC_STORE,
    SIM_UPDATE /* only checked: the caller changes what `places` point to */
} sim_access_kind;

typedef struct sim_access {
    const sim_step *step;
    sim_space space;
    sim_access_kind kind;
    bool is_strong;  /* atomic or volatile */
    sim_lanes lanes; /* loses those that break a waived rule and have nowhere to go */
    int size;
    const uint32_t *lengths; /* if not NULL, the fewer bytes that each lane loads */
    uint64_t addresses[SIM_LANES];
    uint8_t *places[SIM_LANES];
    sim_lanes in_global;

    uint8_t data[SIM_LANES][SIM_MAX_ACCESS];
    sim_lanes doubtful; /* the lanes for which `undefined` is filled in */
    uint8_t undefined[SIM_LANES][SIM_MAX_ACCESS];
} sim_access;

/* Takes the addresses from one of the step's inputs. */
void sim_access_begin(sim_access *access, const sim_step *step, int input, sim_space space,
                      sim_access_kind kind, int size);
void sim_access_perform(sim_access *access);
/* One lane's address, from one of the step's inputs. */
uint64_t sim_lane_address(const sim_step *step, unsigned lane, int input);
/* The same for one that must lie in shared memory, though the instruction may name no space. */
uint32_t sim_shared_address(const sim_step *step, unsigned lane, int input);
/* Reads a byte at a generic address for the driver's own functions, with no check for races. */
uint8_t sim_memory_peek(const sim_step *step, unsigned lane, uint64_t address);

/* The rest is for the files of each space. */
const char *sim_access_verb(const sim_access *access);
void sim_access_drop(sim_access *access, unsigned lane);

void sim_global_access(sim_access *access, sim_lanes lanes);
/* Objects and returns false unless one region holds all the bytes and allows the access. */
bool sim_region_find(const sim_access *access, unsigned lane, uint64_t size, sim_region *region);

struct sim_witness *sim_witnesses_create(sim_launch *launch);
void sim_witnesses_forget(sim_block *block);
/* Looks for races within the block. Comes before the bytes are moved. */
void sim_witnesses_check(const sim_access *access, sim_lanes lanes);
/* The same for at most 16 bytes of a bulk copy. */
void sim_witnesses_check_async(const sim_step *step, unsigned lane, sim_access_kind kind,
                               uint64_t address, int size, sim_ticket ticket);

void sim_shared_check_bounds(sim_access *access, sim_lanes lanes);
void sim_shared_access(sim_access *access, sim_lanes lanes);
/* The lanes have waited for the copy, which now counts as their own write. */
void sim_shared_complete(const sim_warp *warp, const sim_copy *copy, sim_lanes lanes);
void sim_shared_count(const sim_access *access, sim_lanes lanes);

static inline uint32_t sim_shared_grains(const sim_launch *launch)
{
    return (launch->shared_bytes >> launch->grain_shift) + 1;
}

/* A call to memcpy would cost more than these copies. An element has at most 8 bytes. */
SIM_INLINE void sim_copy_element(void *to, const void *from, int size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 2)
        memcpy(to, from, 2);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, 1);
}

SIM_INLINE void sim_copy_bytes(void *to, const void *from, int size)
{
    if (size == 16)
        memcpy(to, from, 16);
    else if (size <= 8 && !(size & (size - 1)))
        sim_copy_element(to, from, size);
    else
        memcpy(to, from, (size_t)size);
}

#endif
