/* One lane's bulk copy between global and shared memory, a chunk at a time. */
#ifndef TW_SIM_BULK_H
#define TW_SIM_BULK_H

#include "run/mbarrier.h"
#include "run/tensor_map.h"

typedef struct sim_bulk {
    const sim_step *step;
    unsigned lane;
    sim_mbarrier *mbarrier; /* NULL for a copy to global memory */
    sim_ticket reading;
    sim_ticket writing;
    sim_type reduced;  /* the elements' type, if this is a reduction */
    sim_region region; /* the last that it touched */
    uint64_t last_sector;
} sim_bulk;

/* bulk_copy.c. A copy to shared memory has its mbarrier as its last input. */
sim_bulk sim_bulk_begin(const sim_step *step, unsigned lane);
/* These move the first `size` bytes of a chunk. */
void sim_bulk_load(sim_bulk *bulk, uint64_t address, uint8_t data[SIM_CHUNK], int size);
void sim_bulk_store(sim_bulk *bulk, uint64_t address, uint32_t shared_address, int size,
                    bool is_flipped);
void sim_bulk_end(const sim_bulk *bulk, uint64_t bytes);

/* tensor_maps.c. Reads the map at a generic address, and checks it and its fences. */
sim_tensor_map sim_bulk_read_map(const sim_bulk *bulk, uint64_t address);

/* Swaps the halves of a chunk. */
static inline void sim_chunk_flip(uint8_t data[SIM_CHUNK])
{
    for (int i = 0; i < SIM_CHUNK / 2; i++) {
        uint8_t low = data[i];
        data[i] = data[i + SIM_CHUNK / 2];
        data[i + SIM_CHUNK / 2] = low;
    }
}

#endif
