/* A device's measured limits. The process remembers them, and so does the disk cache unless they
 * are rough. */
#ifndef TW_RUNTIME_PROFILE_PEAKS_H
#define TW_RUNTIME_PROFILE_PEAKS_H

#include <tilewright/types.h>

typedef struct tw_peaks {
    double bytes_per_second; /* of memory beyond the caches */
    double flops_per_second; /* of fp32 multiply-adds, without matrix instructions */
    bool is_rough;           /* other work took the processors meanwhile */
} tw_peaks;

tw_status tw_peaks_of(int device, tw_peaks *peaks);

/* Each takes a fraction of a second. */
tw_status tw_peaks_measure_cpu(tw_peaks *peaks);
tw_status tw_peaks_measure_gpu(int device, tw_peaks *peaks);

#endif
