#include "device/races/turns.h"

void tw_turn_take(tw_turns *turns, tw_turn *turn)
{
    pthread_mutex_lock(&turns->lock);
    turn->next = NULL;
    if (turns->first)
        turns->last->next = turn;
    else
        turns->first = turn;
    turns->last = turn;
    while (turns->first != turn)
        pthread_cond_wait(&turn->called, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

void tw_turn_end(tw_turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->first = turns->first->next;
    if (turns->first)
        pthread_cond_signal(&turns->first->called);
    pthread_mutex_unlock(&turns->lock);
}
