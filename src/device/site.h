/* A site is a `print` op that shows its operands to a viewer. Its text says what they are, in
   numbers, each followed by a space, and strings, each its length as a number and then its bytes:

     site  = TW_SITE_PRINT values | tw_stop_reason count frame...
     frame = file function first_line line values
     values = count value...
     value = tw_shown_kind name format text, then by kind:
               a tile: nothing;  pointers: dtype slot;  a group: values

   Each tile and each tile of pointers is the next operand. Their text names the argument in `slot`,
   which is -1 if the compiler does not know which they came from. */
#ifndef TW_DEVICE_SITE_H
#define TW_DEVICE_SITE_H

#include "device/cpu_abi.h"
#include "device/device.h"

#include <tilewright/debug.h>

enum {
    TW_SITE_PRINT = -1
};

typedef struct tw_viewer {
    /* Takes each operand of a site in turn, on its program's thread. Tiles stay in place until the
       last. It may launch kernels. False ends the launch. */
    bool (*show)(struct tw_viewer *viewer, const tw_printed *operand);
} tw_viewer;

/* Runs a CPU's programs in order on the calling thread. Others join in only once a program has long
   waited for one that has not started. A viewer that ends the launch gives TW_ERROR_STOPPED. */
tw_status tw_cpu_launch_viewed(tw_program *program, const int32_t grid[3],
                               const uint64_t *arguments, tw_viewer *viewer);

#endif
