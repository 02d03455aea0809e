/* What a thread keeps between launches. It is freed when the thread ends. */
#ifndef TW_DEVICE_WORKER_H
#define TW_DEVICE_WORKER_H

#include "device/sums.h"

typedef struct tw_worker_pages {
    void *data;
    size_t size;
} tw_worker_pages;

/* What tw_cpu_spin has seen since a program last started. */
typedef struct tw_worker_wait {
    uint64_t programs_started;
    int64_t trips;
    int64_t thread_time; /* when the worker reported itself stuck */
} tw_worker_wait;

typedef struct tw_cpu_worker {
    struct tw_launch *launch;
    uint64_t launches_joined; /* tells one launch from the next */
    tw_worker_pages scratch;
    tw_worker_pages dot_workspace;
    tw_worker_pages dot_panels;
    tw_worker_wait wait;
    tw_sums sums;
} tw_cpu_worker;

/* The calling thread's worker, with at least that much scratch. NULL when memory runs out. */
tw_cpu_worker *tw_worker_get(uint64_t scratch_size);
/* Between these, the thread's launches get another worker, so that one can run within another. */
void tw_worker_set_aside(void);
void tw_worker_take_back(tw_cpu_worker *worker);
/* Gives back scratch that is too large to keep. */
void tw_worker_trim(tw_cpu_worker *worker);
/* Fresh pages are zeroed. Growing loses the contents. */
bool tw_worker_pages_reserve(tw_worker_pages *pages, size_t size);

#endif
