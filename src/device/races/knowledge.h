/* Vector clocks: for each program, the last of its epochs that is known to be over. They are
   immutable, counted trees that share their parts, so handing one on through a lock costs the
   logarithm of the grid's size. NULL knows nothing. `height` is the same throughout a launch. */
#ifndef TW_DEVICE_RACES_KNOWLEDGE_H
#define TW_DEVICE_RACES_KNOWLEDGE_H

#include <tilewright/types.h>

typedef struct tw_knowledge tw_knowledge;

int tw_knowledge_height(uint64_t program_count);
/* 0 if nothing is known of the program. */
uint32_t tw_knowledge_of(const tw_knowledge *known, int height, uint32_t program);
/* These two replace `*known`. They return false when memory runs out, and leave it valid. */
bool tw_knowledge_add(tw_knowledge **known, int height, uint32_t program, uint32_t epoch);
bool tw_knowledge_join(tw_knowledge **known, int height, tw_knowledge *more);
void tw_knowledge_release(tw_knowledge *known, int height);

#endif
