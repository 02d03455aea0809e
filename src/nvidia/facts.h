/* What is known of a tile's integers and addresses, index bit by index bit. A vector access rests
   on these facts alone, so they hold whatever wraps. */
#ifndef TW_NVIDIA_FACTS_H
#define TW_NVIDIA_FACTS_H

#include "nvidia/layout.h"

enum {
    TW_MAX_DOUBTS = 4
};

typedef struct tw_facts {
    /* Setting one of these index bits adds its step to the element, in bytes for a pointer. */
    uint32_t exact;
    uint32_t likely; /* the same unless something wraps or rolls over: a guide to speed only */
    int64_t steps[TW_INDEX_BITS];
    int zero_bits; /* at the low end of every element whose exact index bits are all clear */
    /* The facts hold only if each of these divides what is not negative by what is not zero. The
       first and last elements of its dividend are the least and the greatest, unless it wraps. */
    const tw_op *doubts[TW_MAX_DOUBTS];
    int doubt_count;
} tw_facts;

/* By value id. */
typedef struct tw_kernel_facts {
    const tw_facts *sure; /* with no doubts */
    const tw_facts *hoped;
} tw_kernel_facts;

tw_kernel_facts tw_facts_find(tw_compiler *c, const tw_function *kernel);

/* The index bits on which the value does not depend. */
uint32_t tw_facts_invariant(const tw_facts *facts);
/* The same facts without the steps of these index bits. */
tw_facts tw_facts_forget(const tw_facts *facts, uint32_t mask);

#endif
