/* Our own threads. They start on demand, spin briefly after work, then sleep. */
#ifndef TW_DEVICE_POOL_H
#define TW_DEVICE_POOL_H

#include <stdatomic.h>
#include <stdbool.h>

enum {
    TW_MAX_THREADS = 1024 /* in one launch */
};

/* Work that threads may join until it is withdrawn. All but the first two fields start zeroed. */
typedef struct tw_pool_task {
    /* `seat` is above zero, and stays the same for a thread. */
    void (*run)(void *data, int seat);
    void *data;
    struct tw_pool_task *next;
    int open_seats;
    bool withdrawn;
    atomic_int running;
} tw_pool_task;

/* TILEWRIGHT_NUM_THREADS, or 0 when it is not set to a positive number. */
int tw_pool_requested_size(void);
/* How many threads should share a task, counting the one that offers it. */
int tw_pool_size(void);

/* Invites `count` threads, which may come late or never. */
void tw_pool_offer(tw_pool_task *task, int count);
/* Has up to `count` more threads join however busy the pool is, and returns how many will. */
int tw_pool_demand(tw_pool_task *task, int count);
/* Returns once every thread that joined has left. */
void tw_pool_withdraw(tw_pool_task *task);

#endif
