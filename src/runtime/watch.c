#include "runtime/watch.h"

#include "base/status.h"

atomic_int tw_watcher_count;

static _Thread_local tw_watcher *thread_watcher;

void tw_watch_begin(tw_watcher *watcher)
{
    thread_watcher = watcher;
    atomic_fetch_add(&tw_watcher_count, 1);
}

void tw_watch_end(void)
{
    thread_watcher = NULL;
    atomic_fetch_sub(&tw_watcher_count, 1);
}

tw_watcher *tw_watcher_of_thread(void)
{
    return thread_watcher;
}

static tw_status check_claim(const tw_memory *block, const char *refusal)
{
    const tw_watcher *claimant = atomic_load(&block->claimant);
    if (!claimant)
        return TW_OK;
    if (claimant != thread_watcher)
        return tw_fail(TW_ERROR_VALUE, "an array is being differentiated by another thread, so "
                                       "this one cannot use it; do the work on that thread");
    if (claimant->is_at_work)
        return TW_OK;
    return tw_fail(TW_ERROR_VALUE,
                   "an array is being differentiated, and %s; to use its value as a constant, take "
                   "stop_gradient() of it",
                   refusal);
}

tw_status tw_watch_admit(const tw_access *accesses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tw_status status = check_claim(
            accesses[i].block, "this operation has no derivative, or reads it out to the host");
        if (status != TW_OK)
            return status;
        if (accesses[i].writes)
            atomic_fetch_add_explicit(&accesses[i].block->watched_writes, 1, memory_order_relaxed);
    }
    return TW_OK;
}

tw_status tw_watch_lend(tw_memory *block)
{
    tw_status status =
        check_claim(block, "no derivative can follow its memory to the host or to another library");
    if (status == TW_OK)
        atomic_store_explicit(&block->is_lent, true, memory_order_relaxed);
    return status;
}
