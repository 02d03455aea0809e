/* CUPTI times a kernel without the gaps that events include. Events are recorded all the same, and
   stand wherever it has nothing to say. */
#ifndef TW_RUNTIME_PROFILE_CUPTI_H
#define TW_RUNTIME_PROFILE_CUPTI_H

#include "runtime/profile/records.h"

/* The caller keeps these two apart. False if CUPTI is absent or refuses. */
bool tw_cupti_begin(tw_profile *profile, const tw_gpu *gpu);
/* Once the work has finished: corrects the spans that have tags, and their accounts. */
void tw_cupti_end(tw_profile *profile);

/* Around a launch, on its thread. Tags count from 1 up to the trace's limit. */
bool tw_cupti_push(uint32_t tag);
void tw_cupti_pop(void);

#endif
