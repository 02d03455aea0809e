#include "device/routines/panel_cache.h"

#include "device/system.h"

#include <string.h>

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

enum {
    SLOT_COUNT = 1 << TW_PANEL_SLOT_BITS,
    PROBES = 8
};

void tw_panel_cache_clear(tw_panel_cache *cache)
{
    cache->generation++;
    cache->used = 0;
    cache->was_useful = false;
}

/* A cache that filled without one hit stays as it is. Refilling it would only push other data out
   of the processor's caches, and a launch that comes round again still finds its first panels. */
void tw_panel_cache_recycle(tw_panel_cache *cache)
{
    if (cache->was_useful && cache->used > TW_PANEL_CACHE_SIZE - 2 * TW_PACKED_SIZE)
        tw_panel_cache_clear(cache);
}

/* The slice's own slot, else an empty one, else one to replace. */
static tw_panel_slot *slot_for(tw_panel_cache *cache, const tw_slice *slice)
{
    uint64_t first = (uintptr_t)slice->data * GOLDEN_RATIO >> (64 - TW_PANEL_SLOT_BITS);
    for (uint64_t i = 0; i < PROBES; i++) {
        tw_panel_slot *slot = &cache->slots[(first + i) % SLOT_COUNT];
        if (slot->generation != cache->generation ||
            memcmp(&slot->slice, slice, sizeof *slice) == 0)
            return slot;
    }
    return &cache->slots[first];
}

char *tw_panel_cache_find(tw_panel_cache *cache, const tw_slice *slice)
{
    tw_panel_slot *slot = slot_for(cache, slice);
    if (slot->generation != cache->generation || memcmp(&slot->slice, slice, sizeof *slice) != 0)
        return NULL;
    cache->was_useful = true;
    return slot->packed;
}

char *tw_panel_cache_add(tw_panel_cache *cache, tw_worker_pages *pages, const tw_slice *slice,
                         int64_t size)
{
    if (cache->used + size > TW_PANEL_CACHE_SIZE)
        return NULL;
    if (!pages->data) {
        if (!tw_worker_pages_reserve(pages, TW_PANEL_CACHE_SIZE))
            return NULL;
        tw_pages_prefer_huge(pages->data, pages->size);
    }
    char *packed = (char *)pages->data + cache->used;
    cache->used += size;
    *slot_for(cache, slice) = (tw_panel_slot){*slice, cache->generation, packed};
    return packed;
}
