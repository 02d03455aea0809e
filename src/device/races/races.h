/* Finds races between the programs of one launch. They run one at a time and in order, and give way
   only while they wait, so each access is judged and made in one piece. */
#ifndef TW_DEVICE_RACES_RACES_H
#define TW_DEVICE_RACES_RACES_H

#include "device/launch.h"

/* Sets `launch->races`, and puts itself between the launch and its entry. */
tw_status tw_races_begin(tw_launch *launch, const char *kernel);
/* Frees all, and returns the report of a race or else TW_OK. */
tw_status tw_races_end(tw_launch *launch);

/* Other programs may run between these two. */
struct tw_watched_program *tw_races_give_way(struct tw_races *races);
void tw_races_resume(struct tw_races *races, struct tw_watched_program *program);

#endif
