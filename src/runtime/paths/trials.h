/* Small products of small integers, which every matrix unit must get exactly right. */
#ifndef TW_RUNTIME_PATHS_TRIALS_H
#define TW_RUNTIME_PATHS_TRIALS_H

#include "compile/gpu_paths.h"
#include "device/cuda/driver.h"

typedef enum tw_verdict {
    TW_VERDICT_UNUSED, /* the compiler took the path for none of the products */
    TW_VERDICT_RIGHT,
    TW_VERDICT_WRONG
} tw_verdict;

/* Runs the path's products without the withheld features, on a stream and in memory of its own, and
   disturbs no capture. After a failure there is no verdict. */
tw_status tw_path_try(tw_gpu *gpu, tw_path_id path, unsigned withheld, tw_verdict *verdict);

#endif
