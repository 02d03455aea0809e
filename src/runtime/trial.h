/* A small kernel, compiled and run from end to end, for `tilewright doctor`. */
#ifndef TW_RUNTIME_TRIAL_H
#define TW_RUNTIME_TRIAL_H

#include <tilewright/types.h>

/* With TW_CPU, it runs wherever launches on host memory do. A wrong answer is a failure. */
tw_status tw_trial_run(int device);

#endif
