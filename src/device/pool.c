/* One lock guards the pool. A thread that offers a task works on it too and waits only for threads
   that have joined, so a sleeping or busy pool never holds a launch up. */
#include "device/pool.h"

#include "base/environment.h"
#include "device/processor.h"
#include "device/system.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SPIN_NANOSECONDS = 100000,
    LOCK_ATTEMPTS = 100
};

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t seat_opened;
    pthread_cond_t task_left;
    tw_pool_task *tasks;   /* those with open seats */
    atomic_int open_seats; /* over all tasks */
    int threads;
    int idle; /* threads in no task, whether starting, spinning or asleep */
    int asleep;
    int largest_offer; /* PyTorch may ask for more threads than `size` */
    int seats_given;   /* to threads that are still alive */
    atomic_int size;   /* 0 until first asked for */
    atomic_int requested_size;
} thread_pool;

#define EMPTY_POOL                                                                  \
    {                                                                               \
        .lock = PTHREAD_MUTEX_INITIALIZER, .seat_opened = PTHREAD_COND_INITIALIZER, \
        .task_left = PTHREAD_COND_INITIALIZER                                       \
    }

static thread_pool pool = EMPTY_POOL;

static void forget_parents_threads(void)
{
    pool = (thread_pool)EMPTY_POOL;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parents_threads);
}

static int read_requested_size(void)
{
    const char *text = tw_environment_text("TILEWRIGHT_NUM_THREADS");
    if (!text)
        return 0;
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1)
        return 0;
    return count < TW_MAX_THREADS ? (int)count : TW_MAX_THREADS;
}

int tw_pool_size(void)
{
    int size = atomic_load(&pool.size);
    if (size)
        return size;
    int requested = read_requested_size();
    size = requested ? requested : tw_system_processor_count();
    size = size < TW_MAX_THREADS ? size : TW_MAX_THREADS;
    atomic_store(&pool.requested_size, requested);
    atomic_store(&pool.size, size);
    return size;
}

int tw_pool_requested_size(void)
{
    tw_pool_size();
    return atomic_load(&pool.requested_size);
}

/* The lock is held for far less time than it takes to sleep and wake. */
static void lock_pool(void)
{
    for (int i = 0; i < LOCK_ATTEMPTS; i++) {
        if (pthread_mutex_trylock(&pool.lock) == 0)
            return;
        tw_processor_pause();
    }
    pthread_mutex_lock(&pool.lock);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&pool.lock);
}

/* Returns whether the counter became zero, or nonzero, as wanted. */
static bool spin_until(const atomic_int *counter, bool zero, int64_t deadline)
{
    while ((atomic_load(counter) == 0) != zero) {
        if (tw_clock_now() > deadline)
            return false;
        tw_processor_pause();
    }
    return true;
}

static void open_seats(tw_pool_task *task, int count)
{
    if (count <= 0)
        return;
    if (task->open_seats == 0) {
        task->next = pool.tasks;
        pool.tasks = task;
    }
    task->open_seats += count;
    int unserved = (pool.open_seats += count) - (pool.idle - pool.asleep);
    if (unserved >= pool.asleep) {
        pthread_cond_broadcast(&pool.seat_opened);
        return;
    }
    for (int i = 0; i < unserved; i++)
        pthread_cond_signal(&pool.seat_opened);
}

static void close_seats(tw_pool_task *task, int count)
{
    if (count == 0)
        return;
    pool.open_seats -= count;
    task->open_seats -= count;
    if (task->open_seats > 0)
        return;
    tw_pool_task **link = &pool.tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
}

/* Called with the lock held. Returns NULL if demands have left the pool too large and this thread
   should end. */
static tw_pool_task *await_task(void)
{
    int64_t deadline = tw_clock_now() + SPIN_NANOSECONDS;
    bool spinning = true;
    while (!pool.tasks) {
        if (pool.threads > pool.largest_offer && pool.threads > atomic_load(&pool.size))
            return NULL;
        if (spinning) {
            unlock_pool();
            spinning = spin_until(&pool.open_seats, false, deadline);
            lock_pool();
            continue;
        }
        pool.asleep++;
        pthread_cond_wait(&pool.seat_opened, &pool.lock);
        pool.asleep--;
        /* Even if this task is already over, another may well follow it. */
        deadline = tw_clock_now() + SPIN_NANOSECONDS;
        spinning = true;
    }
    return pool.tasks;
}

static void *serve(void *unused)
{
    lock_pool();
    int seat = ++pool.seats_given;
    for (tw_pool_task *task; (task = await_task()) != NULL;) {
        close_seats(task, 1);
        task->running++;
        pool.idle--;
        unlock_pool();
        task->run(task->data, seat);
        lock_pool();
        pool.idle++;
        /* The task may be gone as soon as this reaches zero. */
        if (--task->running == 0)
            pthread_cond_broadcast(&pool.task_left);
    }
    pool.seats_given--;
    pool.idle--;
    pool.threads--;
    unlock_pool();
    return unused;
}

static bool add_thread(void)
{
    if (!tw_thread_start(serve, NULL))
        return false;
    pool.threads++;
    pool.idle++;
    return true;
}

void tw_pool_offer(tw_pool_task *task, int count)
{
    lock_pool();
    if (count > pool.largest_offer)
        pool.largest_offer = count;
    while (pool.threads < count && add_thread()) {
    }
    /* Idle threads may be owed to a demand, so take only those to spare. */
    int spare = pool.idle - pool.open_seats;
    open_seats(task, count < spare ? count : spare);
    unlock_pool();
}

int tw_pool_demand(tw_pool_task *task, int count)
{
    tw_pool_size();
    lock_pool();
    if (task->withdrawn)
        count = 0;
    while (pool.idle - pool.open_seats < count && add_thread()) {
    }
    int spare = pool.idle - pool.open_seats;
    int granted = count < spare ? count : spare;
    open_seats(task, granted);
    unlock_pool();
    return granted;
}

void tw_pool_withdraw(tw_pool_task *task)
{
    lock_pool();
    task->withdrawn = true;
    close_seats(task, task->open_seats);
    unlock_pool();
    if (spin_until(&task->running, true, tw_clock_now() + SPIN_NANOSECONDS))
        return;
    lock_pool();
    while (task->running > 0)
        pthread_cond_wait(&pool.task_left, &pool.lock);
    unlock_pool();
}
