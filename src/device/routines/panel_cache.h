/* Packed slices that a worker keeps for the later programs of one launch. */
#ifndef TW_DEVICE_ROUTINES_PANEL_CACHE_H
#define TW_DEVICE_ROUTINES_PANEL_CACHE_H

#include "device/routines/pack.h"
#include "device/worker.h"

enum {
    TW_PANEL_CACHE_SIZE = 8 << 20,
    TW_PANEL_SLOT_BITS = 11
};

typedef struct tw_panel_slot {
    tw_slice slice;
    uint64_t generation; /* the slot is empty unless this is the cache's */
    char *packed;
} tw_panel_slot;

/* Starts zeroed, and must then be cleared. */
typedef struct tw_panel_cache {
    uint64_t generation;
    int64_t used;
    bool was_useful; /* something has been found since it was cleared */
    tw_panel_slot slots[1 << TW_PANEL_SLOT_BITS];
} tw_panel_cache;

void tw_panel_cache_clear(tw_panel_cache *cache);
/* Clears a full cache if it is worth filling again. Nothing else takes a packed slice away. */
void tw_panel_cache_recycle(tw_panel_cache *cache);
/* NULL if the slice is absent. */
char *tw_panel_cache_find(tw_panel_cache *cache, const tw_slice *slice);
/* Returns where in `pages` the caller must now pack the slice, or NULL if there is no room. */
char *tw_panel_cache_add(tw_panel_cache *cache, tw_worker_pages *pages, const tw_slice *slice,
                         int64_t size);

#endif
