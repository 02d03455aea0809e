/* A kernel's counting twin: its branches, loops and masks, with none of its accesses. It adds up
   what one program asks of memory and computes, so it can run at any time and on any machine. */
#ifndef TW_PASS_COUNT_H
#define TW_PASS_COUNT_H

#include "ir/ir.h"

typedef enum tw_quantity {
    TW_BYTES,
    TW_FLOPS,
    TW_QUANTITY_COUNT
} tw_quantity;

/* The twin takes these after the kernel's own arguments. */
enum {
    TW_TWIN_PROGRAM = 0, /* three i32 each */
    TW_TWIN_GRID = 3,
    TW_TWIN_TOTALS = 6, /* a pointer to an fp64 for each quantity */
    TW_TWIN_ARGUMENTS
};

typedef struct tw_twin {
    tw_function *function;
    bool counts[TW_QUANTITY_COUNT]; /* false for one that depends on what memory holds */
} tw_twin;

/* Takes a kernel from the front end. */
tw_twin tw_pass_count(tw_compiler *c, tw_function *kernel);

#endif
