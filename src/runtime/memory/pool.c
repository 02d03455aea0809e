#include "runtime/memory/pool.h"

#include "runtime/memory/backing.h"
#include "runtime/memory/pending.h"
#include "runtime/memory/share.h"
#include "runtime/memory/uses.h"

#include <stdlib.h>

enum {
    LEAST_STEP_BITS = 6,
    CLASS_BITS = 3, /* eight classes to each doubling */
    LARGE_STEP = 4096,
    MOST_EXAMINED = 8,
    /* Reusing a block that another stream is busy with makes the two streams take turns. */
    MOST_LEFT_TO_OTHER_STREAMS = 4
};

tw_block_pool tw_block_pools[TW_MAX_DEVICES];

static int step_bits(size_t bytes)
{
    int top_bit = 63 - __builtin_clzll((bytes - 1) | 1U << (LEAST_STEP_BITS + CLASS_BITS));
    return top_bit - CLASS_BITS;
}

static int class_of(size_t bytes)
{
    if (!bytes)
        return 0;
    int bits = step_bits(bytes);
    return ((bits - LEAST_STEP_BITS) << CLASS_BITS) + (int)((bytes - 1) >> bits);
}

size_t tw_block_pool_capacity_for(size_t bytes)
{
    bytes = bytes ? bytes : 1;
    size_t step = bytes > TW_LARGE_BLOCK ? LARGE_STEP : (size_t)1 << step_bits(bytes);
    return (bytes + step - 1) & ~(step - 1);
}

static tw_memory **find_link(tw_block_pool *pool, const tw_memory_info *wanted,
                             const tw_stream *stream)
{
    tw_memory **link = &pool->cached[wanted->kind][class_of(wanted->bytes)];
    int busy_count = 0;
    for (int i = 0; *link && i < MOST_EXAMINED; i++, link = &(*link)->next) {
        pool->blocks_examined++;
        if ((*link)->capacity < wanted->bytes)
            continue;
        if (!(*link)->use_count || !tw_uses_find_unfinished(*link, stream) ||
            ++busy_count == MOST_LEFT_TO_OTHER_STREAMS)
            return link;
    }
    return NULL;
}

tw_memory *tw_block_pool_reuse(const tw_memory_info *wanted, const tw_stream *stream)
{
    if (wanted->kind == TW_MEMORY_SHARED)
        return NULL;
    tw_block_pool *pool = &tw_block_pools[wanted->device];
    tw_memory_statistics *statistics = &pool->statistics;
    tw_books_lock();
    tw_memory **link = find_link(pool, wanted, stream);
    tw_memory *block = link ? *link : NULL;
    if (block) {
        *link = block->next;
        block->info.bytes = wanted->bytes;
        atomic_store_explicit(&block->references, 1, memory_order_relaxed);
        atomic_store_explicit(&block->is_lent, false, memory_order_relaxed);
        statistics->cached_bytes -= block->capacity;
        statistics->used_bytes += block->capacity;
        statistics->allocations++;
        if (statistics->used_bytes > statistics->peak_bytes)
            statistics->peak_bytes = statistics->used_bytes;
    }
    tw_books_unlock();
    return block;
}

static bool may_cache(const tw_block_pool *pool, const tw_memory *block)
{
    return block->capacity && block->info.kind != TW_MEMORY_SHARED && !block->pinned_by &&
           pool->settings.uses_cache && !tw_block_is_stale(block) &&
           tw_block_pool_held_bytes(pool) + block->capacity <= tw_block_pool_lower_limit(pool);
}

bool tw_block_pool_place(tw_memory *block, bool was_pending)
{
    tw_block_pool *pool = &tw_block_pools[block->info.device];
    tw_memory_statistics *statistics = &pool->statistics;
    /* A GPU's accounts start afresh when it is reset. */
    size_t counted = block->info.device != TW_CPU && tw_block_is_stale(block) ? 0 : block->capacity;
    *(was_pending ? &statistics->pending_bytes : &statistics->used_bytes) -= counted;

    bool is_cached = may_cache(pool, block);
    const tw_use *unfinished = block->use_count ? tw_uses_find_unfinished(block, NULL) : NULL;
    if (unfinished && !(is_cached && block->backing == TW_BACKING_GPU)) {
        statistics->pending_bytes += counted;
        tw_pending_add(block, unfinished->last.stream);
        return true;
    }
    if (!unfinished)
        tw_uses_forget(block);
    if (is_cached) {
        tw_memory **list = &pool->cached[block->info.kind][class_of(block->capacity)];
        block->next = *list;
        *list = block;
        statistics->cached_bytes += block->capacity;
    }
    return is_cached;
}

void tw_block_pool_take_back(tw_memory *block)
{
    tw_books_lock();
    if (block->info.kind == TW_MEMORY_SHARED)
        tw_share_withdraw(block);
    bool is_placed = tw_block_pool_place(block, false);
    tw_books_unlock();
    if (!is_placed)
        tw_backing_destroy(block);
}

static bool holds_too_much(const tw_block_pool *pool, uint64_t held_bytes)
{
    return pool->statistics.cached_bytes && tw_block_pool_held_bytes(pool) > held_bytes;
}

static tw_memory *uncache(tw_block_pool *pool, tw_memory **link)
{
    tw_memory *block = *link;
    *link = block->next;
    pool->statistics.cached_bytes -= block->capacity;
    return block;
}

void tw_block_pool_trim(tw_block_pool *pool, uint64_t held_bytes)
{
    tw_memory *evicted = NULL;
    tw_books_lock();
    for (int size = TW_SIZE_CLASSES - 1; size >= 0 && holds_too_much(pool, held_bytes); size--) {
        for (int kind = 0; kind < TW_CACHED_KINDS; kind++) {
            while (pool->cached[kind][size] && holds_too_much(pool, held_bytes)) {
                tw_memory *block = uncache(pool, &pool->cached[kind][size]);
                block->next = evicted;
                evicted = block;
            }
        }
    }
    tw_books_unlock();
    tw_backing_destroy_all(evicted);
}

static void forget_stale_in(tw_block_pool *pool, tw_memory **link)
{
    while (*link) {
        if (tw_block_is_stale(*link))
            free(uncache(pool, link));
        else
            link = &(*link)->next;
    }
}

void tw_block_pool_forget_stale(void)
{
    for (tw_block_pool *pool = tw_block_pools; pool < tw_block_pools + TW_MAX_DEVICES; pool++) {
        if (!pool->is_open)
            continue;
        for (int kind = 0; kind < TW_CACHED_KINDS; kind++) {
            /* The CPU's other kinds owe nothing to a GPU, and a fork should not touch them all. */
            if (pool == &tw_block_pools[TW_CPU] && kind != TW_MEMORY_PINNED)
                continue;
            for (int size = 0; size < TW_SIZE_CLASSES; size++)
                forget_stale_in(pool, &pool->cached[kind][size]);
        }
        if (tw_is_stale(pool->gpu, pool->epoch)) {
            pool->epoch = tw_epoch_of(pool->gpu);
            pool->statistics.used_bytes = 0;
            pool->statistics.pending_bytes = 0;
        }
    }
}
