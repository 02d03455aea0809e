/* A lock that is handed on in the order of asking, so a thread that spins cannot starve others. */
#ifndef TW_DEVICE_RACES_TURNS_H
#define TW_DEVICE_RACES_TURNS_H

#include <pthread.h>

/* Starts zeroed, but for `lock`. */
typedef struct tw_turns {
    pthread_mutex_t lock;
    struct tw_turn *first; /* the one that is running */
    struct tw_turn *last;
} tw_turns;

/* A thread's place in the line. Starts with `called` initialised. */
typedef struct tw_turn {
    pthread_cond_t called;
    struct tw_turn *next;
} tw_turn;

void tw_turn_take(tw_turns *turns, tw_turn *turn);
void tw_turn_end(tw_turns *turns);

#endif
