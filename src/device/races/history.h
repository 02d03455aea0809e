/* What has been done to a byte, as far as a later access could race with it. A history is an
   immutable record of the last access, with links to earlier ones; all the bytes that were treated
   alike share it. Histories go by number, and 0 is the empty one. */
#ifndef TW_DEVICE_RACES_HISTORY_H
#define TW_DEVICE_RACES_HISTORY_H

#include "device/races/knowledge.h"

typedef enum tw_touch_kind {
    TW_TOUCH_LOAD,
    TW_TOUCH_STORE,
    TW_TOUCH_ATOMIC,
    TW_TOUCH_KINDS
} tw_touch_kind;

typedef struct tw_history {
    const char *site;
    uint32_t program;
    uint32_t epoch;
    uint32_t latest[TW_TOUCH_KINDS]; /* the head of a list for each kind */
    uint32_t earlier;                /* the next in this access's own list */
    uint32_t replaced;               /* the last access to the value before the present one */
} tw_history;

/* Starts zeroed. */
typedef struct tw_histories {
    tw_history *items; /* the owner frees these */
    size_t count;
    size_t capacity;
} tw_histories;

/* An access that is about to happen. A program's epoch rises after each release. */
typedef struct tw_touch {
    tw_touch_kind kind;
    const char *site;
    uint32_t program;
    uint32_t epoch;
    const tw_knowledge *known;
    int height;
    bool observes;           /* an atomic whose result is used */
    bool rest_are_final;     /* nothing can ever be ordered after other programs' accesses so far */
    size_t first_of_its_own; /* histories from this one on were made by its other lanes */
} tw_touch;

/* `repeats` is for a store of the bytes that an earlier store left there. */

/* An access among `past` that the touch races with, or NULL. */
const tw_history *tw_history_rival(const tw_histories *all, uint32_t past, const tw_touch *touch,
                                   bool repeats);
/* The history after a touch that has no rival. 0 when memory runs out. */
uint32_t tw_history_extend(tw_histories *all, uint32_t past, const tw_touch *touch, bool repeats);

#endif
