#include "device/worker.h"

#include <string.h>

static void settle_slot(tw_sums *sums, size_t slot)
{
    const tw_pending_sum *pending = &sums->slots[slot];
    tw_cpu_atomic_add_f32(sums->places[slot], pending->values, pending->mask, TW_SUM_LANES);
}

/* Fibonacci hashing spreads evenly spaced addresses evenly. */
static size_t slot_of(const float *place)
{
    return (uintptr_t)place * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TW_SUM_SLOT_BITS);
}

tw_pending_sum *tw_cpu_pending_sum(tw_cpu_context *context, float *to)
{
    tw_sums *sums = &context->worker->sums;
    size_t slot = slot_of(to);
    tw_pending_sum *pending = &sums->slots[slot];
    if (sums->is_used[slot] && sums->places[slot] == to)
        return pending;
    if (sums->is_used[slot])
        settle_slot(sums, slot);
    else
        sums->used[sums->used_count++] = (uint16_t)slot;
    sums->is_used[slot] = true;
    sums->places[slot] = to;
    memset(pending->mask, 0, sizeof pending->mask);
    for (int i = 0; i < TW_SUM_LANES; i++)
        pending->values[i] = -0.0F;
    /* Locked instructions cannot overlap their cache misses. */
    for (size_t at = 0; at < sizeof pending->values; at += TW_CACHE_LINE)
        __builtin_prefetch((const char *)to + at);
    return pending;
}

void tw_sums_settle(tw_sums *sums)
{
    for (int i = 0; i < sums->used_count; i++) {
        settle_slot(sums, sums->used[i]);
        sums->is_used[sums->used[i]] = false;
    }
    sums->used_count = 0;
}
