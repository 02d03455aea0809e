/* Finds the first element in which two runs of one launch differ by more than devices may. */
#ifndef TW_RUNTIME_DEBUG_DIFFERENCE_H
#define TW_RUNTIME_DEBUG_DIFFERENCE_H

#include "runtime/debug/survey.h"
#include "runtime/frame.h"

typedef struct tw_comparison {
    /* Three frames of the launch in host memory. */
    const tw_frame *before;
    const tw_frame *on_cpu;
    const tw_frame *on_gpu;
    const tw_image *image;
    tw_survey *survey;
    const char *gpu_name;
    /* Negative for the defaults. */
    double relative;
    double absolute;
} tw_comparison;

/* A difference is TW_ERROR_FAULT. */
tw_status tw_comparison_report(const tw_comparison *comparison);

#endif
