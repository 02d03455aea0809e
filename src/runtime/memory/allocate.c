/* Allocating: from the cache if it can, else from the system, and failing that once more after each
   way of making room. */
#include "device/cuda/memory.h"
#include "device/system.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/hooks.h"
#include "runtime/memory/pending.h"
#include "runtime/memory/settings.h"
#include "runtime/profile/hooks.h"
#include "runtime/stream/thread.h"

#include <stdio.h>

enum {
    /* A pool may always hold this much. Beyond it, it holds at most twice its peak use. */
    FREELY_HELD = 256 << 20,
    /* A program that runs this far ahead of its streams waits for them rather than grow. */
    MOST_PENDING = 256 << 20,
    FIGURE_SIZE = 96
};

typedef struct {
    tw_memory_info wanted;
    size_t capacity;
    tw_block_pool *pool;
    const tw_stream *stream;
    bool met_hard_limit;
    bool is_fresh;
} request;

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void make_room_in_cache(const request *r)
{
    tw_books_lock();
    const tw_memory_statistics *statistics = &r->pool->statistics;
    uint64_t peak = larger(statistics->peak_bytes, statistics->used_bytes + r->capacity);
    uint64_t allowed = larger(FREELY_HELD, peak > UINT64_MAX / 2 ? peak : 2 * peak);
    uint64_t limit = tw_block_pool_lower_limit(r->pool);
    tw_books_unlock();
    allowed = limit < allowed ? limit : allowed;
    tw_block_pool_trim(r->pool, allowed > r->capacity ? allowed - r->capacity : 0);
}

/* The bytes count as used from before the system is asked, so that threads keep to the limit. */
static tw_status allocate_afresh(request *r, tw_memory **block)
{
    tw_memory_statistics *statistics = &r->pool->statistics;
    tw_books_lock();
    uint64_t limit = r->pool->settings.hard_limit;
    r->met_hard_limit =
        r->capacity > limit || tw_block_pool_held_bytes(r->pool) > limit - r->capacity;
    if (!r->met_hard_limit)
        statistics->used_bytes += r->capacity;
    tw_books_unlock();
    if (r->met_hard_limit)
        return TW_ERROR_MEMORY;

    tw_status status = tw_backing_create(&r->wanted, r->capacity, block);
    r->is_fresh = status == TW_OK;
    tw_books_lock();
    if (status == TW_OK) {
        statistics->allocations++;
        statistics->system_allocations++;
        statistics->peak_bytes = larger(statistics->peak_bytes, statistics->used_bytes);
    } else {
        statistics->used_bytes -= r->capacity;
    }
    tw_books_unlock();
    return status;
}

static bool reuse(const request *r, tw_memory **block)
{
    *block = tw_block_pool_reuse(&r->wanted, r->stream);
    return *block != NULL;
}

/* A wait that fails frees nothing, and its own stream reports why. */
static tw_status reclaim_and_retry(request *r, tw_memory **block)
{
    tw_pending_wait(r->wanted.device);
    if (reuse(r, block))
        return TW_OK;
    tw_block_pool_trim(r->pool, 0);
    return allocate_afresh(r, block);
}

static tw_status fail_with_figures(const request *r)
{
    tw_books_lock();
    tw_memory_statistics now = r->pool->statistics;
    uint64_t limit = r->pool->settings.hard_limit;
    tw_books_unlock();
    size_t free_bytes = 0;
    char cause[FIGURE_SIZE];
    if (r->met_hard_limit)
        (void)snprintf(cause, sizeof cause, "the hard limit is %s", TW_AMOUNT_OF(limit));
    else if (r->pool->gpu && tw_gpu_free_bytes(r->pool->gpu, &free_bytes))
        (void)snprintf(cause, sizeof cause, "the driver has %s free", TW_AMOUNT_OF(free_bytes));
    else
        (void)snprintf(cause, sizeof cause, "the system refused");
    return tw_fail(
        TW_ERROR_MEMORY,
        "out of memory on %s: cannot allocate %s (%zu bytes), since %s; %s is in use, %s "
        "pending and %s cached, of the device's %s",
        TW_NAME_OF_DEVICE(r->wanted.device), TW_AMOUNT_OF(r->wanted.bytes), r->wanted.bytes, cause,
        TW_AMOUNT_OF(now.used_bytes), TW_AMOUNT_OF(now.pending_bytes),
        TW_AMOUNT_OF(now.cached_bytes), TW_AMOUNT_OF(now.total_bytes));
}

static bool is_far_ahead(const tw_block_pool *pool)
{
    tw_books_lock();
    bool answer = pool->statistics.pending_bytes > MOST_PENDING;
    tw_books_unlock();
    return answer;
}

/* Whether blocks may have come back to the cache. */
static bool gather_released(const request *r)
{
    bool has_more = tw_pending_collect();
    if (is_far_ahead(r->pool))
        has_more |= tw_pending_wait(r->wanted.device) == TW_OK;
    return tw_hooks_run_if_due(r->wanted.device, r->capacity) || has_more;
}

static __attribute__((noinline)) tw_status allocate_slowly(request *r, tw_memory **block)
{
    tw_status status = tw_block_pool_open(r->wanted.device, &r->pool);
    if (status != TW_OK)
        return status;
    if (r->wanted.bytes > PTRDIFF_MAX / 2)
        return fail_with_figures(r);
    r->capacity = tw_block_pool_capacity_for(r->wanted.bytes);
    if (gather_released(r) && reuse(r, block))
        return TW_OK;
    make_room_in_cache(r);
    status = allocate_afresh(r, block);
    if (status == TW_ERROR_MEMORY)
        status = reclaim_and_retry(r, block);
    if (status == TW_ERROR_MEMORY && tw_hooks_run_urgently(r->wanted.device))
        status = reclaim_and_retry(r, block);
    return status == TW_ERROR_MEMORY ? fail_with_figures(r) : status;
}

static inline tw_status allocate(request *r, tw_memory **block)
{
    return r->wanted.bytes <= PTRDIFF_MAX / 2 && reuse(r, block) ? TW_OK
                                                                 : allocate_slowly(r, block);
}

static __attribute__((noinline)) tw_status allocate_in_profile(request *r, tw_memory **block)
{
    int64_t start = tw_ticks_now();
    tw_status status = allocate(r, block);
    if (status == TW_OK)
        tw_profile_note_allocation(r->is_fresh ? "from the system" : "from the pool",
                                   r->wanted.device, r->wanted.bytes, start);
    return status;
}

tw_status tw_memory_allocate(int device, tw_memory_kind kind, size_t bytes, tw_memory **memory)
{
    if (!memory)
        return tw_fail(TW_ERROR_VALUE, "tw_memory_allocate: the result is NULL");
    *memory = NULL;
    if ((unsigned)kind >= TW_MEMORY_DETECT)
        return tw_fail(TW_ERROR_VALUE, "%d is not a kind of memory that can be allocated",
                       (int)kind);
    tw_stream *stream = NULL;
    tw_status status = device == TW_CPU ? TW_OK : tw_thread_stream(device, &stream);
    if (status != TW_OK)
        return status;
    request r = {.wanted = {.bytes = bytes, .device = device, .kind = kind}, .stream = stream};
    return tw_profile_is_on() ? allocate_in_profile(&r, memory) : allocate(&r, memory);
}

tw_status tw_memory_reclaim(int device)
{
    tw_block_pool *pool = NULL;
    tw_status status = tw_block_pool_open(device, &pool);
    if (status == TW_OK)
        status = tw_pending_wait(device);
    if (status != TW_OK)
        return status;
    tw_block_pool_trim(pool, 0);
    if (device == TW_CPU)
        tw_heap_trim();
    return TW_OK;
}
