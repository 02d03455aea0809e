/* Lets a thread's watcher, such as a tape of derivatives, claim blocks of memory. It is then asked
   to carry out that thread's launches and copies. Any other use of a claimed block is refused here,
   where all work and all lending passes, so nothing can take its contents for constants. */
#ifndef TW_RUNTIME_WATCH_H
#define TW_RUNTIME_WATCH_H

#include "runtime/memory/uses.h"

#include <tilewright/kernel.h>

typedef struct tw_copy_request {
    tw_memory *target;
    size_t target_offset;
    tw_memory *source;
    size_t source_offset;
    size_t bytes;
} tw_copy_request;

typedef struct tw_watcher {
    tw_status (*launch)(struct tw_watcher *watcher, tw_kernel *kernel, const tw_call *call,
                        tw_variant **variant);
    tw_status (*copy)(struct tw_watcher *watcher, tw_copy_request *request);
    bool is_at_work; /* what it does meanwhile is neither shown to it nor refused */
} tw_watcher;

/* The thread must have none, and must itself end the watch. */
void tw_watch_begin(tw_watcher *watcher);
void tw_watch_end(void);

extern atomic_int tw_watcher_count;

static inline bool tw_watch_is_on(void)
{
    return __builtin_expect(atomic_load_explicit(&tw_watcher_count, memory_order_relaxed), 0);
}

tw_watcher *tw_watcher_of_thread(void);

/* This thread's, unless it is at work. */
static inline tw_watcher *tw_watcher_waiting(void)
{
    tw_watcher *watcher = tw_watch_is_on() ? tw_watcher_of_thread() : NULL;
    return watcher && !watcher->is_at_work ? watcher : NULL;
}

/* Before any work on blocks, if a watch is on. */
tw_status tw_watch_admit(const tw_access *accesses, size_t count);
/* Before other code gets the block's address. */
tw_status tw_watch_lend(tw_memory *block);

#endif
