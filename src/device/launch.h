/* One launch on the CPU, as its workers share it. Programs are numbered with x varying fastest. */
#ifndef TW_DEVICE_LAUNCH_H
#define TW_DEVICE_LAUNCH_H

#include "device/fault.h"
#include "device/pool.h"
#include "device/worker.h"

/* Apart from the launch, so that starting one need not clear them. */
typedef struct tw_fault_numbers {
    int64_t program[3];
    int64_t details[TW_DETAIL_COUNT];
} tw_fault_numbers;

/* The first failure of a launch. */
typedef struct tw_launch_fault {
    atomic_int status;   /* a tw_status */
    const char *message; /* lives as long as the program */
    bool has_program;
    bool has_details; /* and the message is a site's text */
    tw_fault_numbers *numbers;
} tw_launch_fault;

typedef struct tw_launch {
    tw_cpu_entry *entry;
    const uint64_t *arguments;
    const int32_t *grid;
    uint64_t scratch_size;
    int64_t first_z;          /* a grid too large to number is run as several slabs of z */
    struct tw_queue *queue;   /* NULL unless programs may wait for each other */
    struct tw_races *races;   /* NULL unless they are checked */
    struct tw_viewer *viewer; /* NULL unless programs run in order for a debugger */
    tw_launch_fault fault;
} tw_launch;

/* A thread's part in a launch. */
typedef struct tw_visit {
    tw_cpu_context context;
    uint64_t float_mode; /* the thread's own */
} tw_visit;

/* Returns false, with nothing to end, when the thread cannot have its scratch. */
bool tw_visit_begin(tw_visit *visit, tw_launch *launch);
/* Runs programs from `begin` up to `end`, stopping early after a fault. */
void tw_visit_run(tw_visit *visit, uint64_t begin, uint64_t end);
void tw_visit_end(tw_visit *visit);

/* Returns whether this is the launch's first failure. */
bool tw_launch_fail(tw_launch *launch, tw_status status, const char *message);

static inline bool tw_launch_has_failed(const tw_launch *launch)
{
    return atomic_load_explicit(&launch->fault.status, memory_order_relaxed) != TW_OK;
}

/* Calls `task->run` on the caller with seat 0, and on up to `threads - 1` other threads. Returns
   once all have finished, with the task withdrawn. */
void tw_team_run(tw_pool_task *task, int threads);

/* The two ways to share programs out. The caller's visit has begun. Each returns the nanoseconds
   that a program took on the caller, or 0 if that is unknown. */
float tw_chunks_run(tw_visit *caller, uint64_t begin, uint64_t end, int threads, float expected);
float tw_queue_run(tw_visit *caller, uint64_t count, int threads);

#endif
