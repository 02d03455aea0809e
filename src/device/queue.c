/* Shares out programs that may wait for each other: singly and in order, so that a program which
   waits only for earlier ones always finishes.

   A worker that spins for a while with no program starting reports itself stuck. Once all are
   stuck, they must be waiting for a program that has no thread, and more threads are started. */
#include "device/launch.h"
#include "device/processor.h"
#include "device/races/races.h"
#include "device/system.h"

#include <pthread.h>

enum {
    TRIPS_PER_YIELD = 64,
    TRIPS_UNTIL_STUCK = 4 * TRIPS_PER_YIELD,
    IDLE_TRIP_NANOSECONDS = 5000, /* a loop with slower trips is working rather than waiting */
    NAP_NANOSECONDS = 50000000,
    IN_ORDER_NANOSECONDS = 250000000
};

#define PATIENCE_NANOSECONDS INT64_C(3000000000)

typedef struct tw_queue {
    tw_launch *launch;
    tw_visit *caller;
    tw_pool_task task;
    uint64_t count;
    float measured;
    bool has_company; /* a viewed launch has given up its order */
    _Atomic uint64_t started;
    _Atomic uint64_t exhausted_at; /* the value of `started` when no thread could be added */

    pthread_mutex_t lock; /* guards the rest */
    int workers;
    int expected_workers; /* once those demanded have arrived */
    int stuck_workers;
    uint64_t stuck_at; /* the value of `started` that they saw */
    int64_t exhausted_time;
} tw_queue;

static uint64_t run_programs(tw_queue *queue, tw_visit *visit)
{
    pthread_mutex_lock(&queue->lock);
    queue->workers++;
    pthread_mutex_unlock(&queue->lock);

    visit->context.worker->wait = (tw_worker_wait){0};
    uint64_t programs = 0;
    for (; !tw_launch_has_failed(queue->launch); programs++) {
        uint64_t next = atomic_fetch_add(&queue->started, 1);
        if (next >= queue->count)
            break;
        tw_visit_run(visit, next, next + 1);
    }
    return programs;
}

static void take_part(void *data, int seat)
{
    tw_queue *queue = data;
    tw_visit visit;
    if (seat == 0) {
        int64_t start = tw_clock_rough();
        uint64_t programs = run_programs(queue, queue->caller);
        if (programs > 0)
            queue->measured = (float)(tw_clock_rough() - start) / (float)programs;
    } else if (tw_visit_begin(&visit, queue->launch)) {
        run_programs(queue, &visit);
        tw_visit_end(&visit);
    } else {
        tw_launch_fail(queue->launch, TW_ERROR_MEMORY, "out of memory for a thread's scratch");
    }
}

float tw_queue_run(tw_visit *caller, uint64_t count, int threads)
{
    tw_queue queue = {
        .launch = caller->context.worker->launch,
        .caller = caller,
        .task = {.run = take_part, .data = &queue},
        .count = count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    queue.launch->queue = &queue;
    tw_team_run(&queue.task, threads);
    queue.launch->queue = NULL;
    pthread_mutex_destroy(&queue.lock);
    return queue.measured;
}

/* Grows by half, so that a barrier over a large grid needs few rounds. */
static void add_workers(tw_queue *queue, uint64_t started)
{
    int wanted = (queue->workers + 1) / 2;
    if (wanted > TW_MAX_THREADS - queue->workers)
        wanted = TW_MAX_THREADS - queue->workers;
    if ((uint64_t)wanted > queue->count - started)
        wanted = (int)(queue->count - started);
    int granted = wanted > 0 ? tw_pool_demand(&queue->task, wanted) : 0;
    queue->expected_workers = queue->workers + granted;
    if (granted == 0) {
        queue->exhausted_time = tw_clock_now();
        atomic_store(&queue->exhausted_at, started);
    }
}

static void report_stuck(tw_queue *queue, uint64_t started)
{
    pthread_mutex_lock(&queue->lock);
    if (started == atomic_load(&queue->started)) {
        if (queue->stuck_at != started)
            queue->stuck_workers = 0;
        queue->stuck_at = started;
        if (++queue->stuck_workers == queue->workers && queue->workers >= queue->expected_workers)
            add_workers(queue, started);
    }
    pthread_mutex_unlock(&queue->lock);
}

static void endure_exhaustion(tw_queue *queue, const tw_worker_wait *wait)
{
    int64_t trips = wait->trips - TRIPS_UNTIL_STUCK;
    if (tw_clock_thread() - wait->thread_time > trips * IDLE_TRIP_NANOSECONDS)
        return;
    pthread_mutex_lock(&queue->lock);
    int64_t waited = tw_clock_now() - queue->exhausted_time;
    pthread_mutex_unlock(&queue->lock);
    if (waited < PATIENCE_NANOSECONDS) {
        tw_thread_sleep(NAP_NANOSECONDS);
        return;
    }
    _Static_assert(TW_MAX_THREADS == 1024, "the message states the limit");
    tw_launch_fail(queue->launch, TW_ERROR_LIMIT,
                   "every running program is waiting for one that cannot start; at most 1024 "
                   "programs run at once (fewer if the system refuses threads), so use a smaller "
                   "grid or wait only for earlier programs");
}

/* A loop that takes work from a counter looks like a wait. A debugger wants programs in order, so
   its launch stays on one thread until that has spun for long. Only seat 0 is asked while alone. */
static bool stays_alone(tw_queue *queue, tw_worker_wait *wait)
{
    if (!queue->launch->viewer || queue->has_company)
        return false;
    int64_t now = tw_clock_thread();
    wait->thread_time = wait->thread_time ? wait->thread_time : now;
    queue->has_company = now - wait->thread_time > IN_ORDER_NANOSECONDS;
    return !queue->has_company;
}

static void watch_progress(tw_queue *queue, tw_worker_wait *wait)
{
    uint64_t started = atomic_load(&queue->started);
    if (started >= queue->count)
        return;
    if (started != wait->programs_started) {
        *wait = (tw_worker_wait){.programs_started = started};
    } else if (wait->trips == TRIPS_UNTIL_STUCK && stays_alone(queue, wait)) {
        wait->trips = 0;
    } else if (wait->trips == TRIPS_UNTIL_STUCK) {
        wait->thread_time = tw_clock_thread();
        report_stuck(queue, started);
    } else if (wait->trips > TRIPS_UNTIL_STUCK && atomic_load(&queue->exhausted_at) == started) {
        endure_exhaustion(queue, wait);
    }
}

int64_t tw_cpu_spin(tw_cpu_context *context)
{
    tw_cpu_worker *worker = context->worker;
    tw_launch *launch = worker->launch;
    if (++worker->wait.trips % TRIPS_PER_YIELD != 0) {
        tw_processor_pause();
    } else {
        struct tw_watched_program *paused = launch->races ? tw_races_give_way(launch->races) : NULL;
        if (launch->queue)
            watch_progress(launch->queue, &worker->wait);
        tw_thread_yield();
        if (paused)
            tw_races_resume(launch->races, paused);
    }
    return tw_launch_has_failed(launch);
}
