/* A copy on the host of all that a launch's pointers reach, wherever that is. Reaches that overlap
   share one copy, aligned as the original is, so code that was compiled for one suits the other. */
#ifndef TW_RUNTIME_DEBUG_MIRROR_H
#define TW_RUNTIME_DEBUG_MIRROR_H

#include "runtime/frame.h"

/* Starts zeroed. */
typedef struct tw_mirror {
    tw_frame frame; /* the launch's, pointing into the copy */
    void *allocations[TW_MAX_ARGUMENTS];
    int allocation_count;
} tw_mirror;

/* Every reach must be known, and no work on it pending. Free the mirror whatever the outcome. */
tw_status tw_mirror_take(tw_mirror *mirror, const tw_frame *original);
/* Copies back what the image may have written. */
tw_status tw_mirror_give_back(const tw_mirror *mirror, const tw_frame *original,
                              const tw_image *image);
void tw_mirror_free(tw_mirror *mirror);

#endif
