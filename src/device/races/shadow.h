/* A number for each byte of memory, 0 at first. Each page is cut into equal cells, only as fine as
   the ends of its accesses demand, so whole rows cost little and single bytes are still exact. */
#ifndef TW_DEVICE_RACES_SHADOW_H
#define TW_DEVICE_RACES_SHADOW_H

#include "device/races/table.h"

/* Starts zeroed. */
typedef struct tw_shadow_memory {
    tw_table pages;
} tw_shadow_memory;

typedef struct tw_cells {
    uint32_t *numbers; /* valid until the next call */
    size_t count;      /* 0 when memory runs out */
    int shift;         /* a cell stands for 2^shift bytes */
} tw_cells;

/* The cells of exactly those bytes, or of as many as lie in the first one's page. */
tw_cells tw_shadow_cells(tw_shadow_memory *shadow, uintptr_t address, size_t size);
void tw_shadow_free(tw_shadow_memory *shadow);

#endif
