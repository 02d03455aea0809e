/* Atomic sums that a worker has put off, so that many to one place cost one atomic operation. */
#ifndef TW_DEVICE_SUMS_H
#define TW_DEVICE_SUMS_H

#include "device/cpu_abi.h"

enum {
    TW_SUM_SLOT_BITS = 10,
    TW_SUM_SLOTS = 1 << TW_SUM_SLOT_BITS
};

/* Starts zeroed. */
typedef struct tw_sums {
    int used_count;
    uint16_t used[TW_SUM_SLOTS];
    bool is_used[TW_SUM_SLOTS];
    float *places[TW_SUM_SLOTS];
    tw_pending_sum slots[TW_SUM_SLOTS];
} tw_sums;

/* Adds them all to memory. */
void tw_sums_settle(tw_sums *sums);

#endif
