/* The profiler: what ran, for how long, and how near to the machine's limits. A profile covers
   every thread, stream and device of the process, and one runs at a time. */
#ifndef TILEWRIGHT_PROFILE_H
#define TILEWRIGHT_PROFILE_H

#include <tilewright/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_profile tw_profile;

/* Start from zero, so that fields added later keep their defaults. */
typedef struct tw_profile_options {
    size_t size; /* sizeof(tw_profile_options) */
    /* The most calls that the trace holds, at 32 bytes each; 0 for 2^20. Rows count every call. */
    size_t trace_limit;
    bool without_cupti; /* leave CUPTI to another profiler, since it serves only one */
} tw_profile_options;

/* `options` may be NULL. The caller frees `*profile`, which is NULL after a failure. */
TW_API tw_status tw_profile_start(const tw_profile_options *options, tw_profile **profile);
/* Waits for the work on streams, and leaves its failures to be reported by their own waits. Then
   counts bytes and flops, and measures the machine unless that is remembered. Stopping again does
   nothing. No other thread may be using the profile meanwhile. */
TW_API tw_status tw_profile_stop(tw_profile *profile);
/* Accepts NULL, and a profile that is running. */
TW_API void tw_profile_free(tw_profile *profile);

typedef enum tw_profile_kind {
    TW_PROFILE_KERNEL,
    TW_PROFILE_LIBRARY, /* a call to BLAS, LAPACK, an FFT or one of NVIDIA's libraries */
    TW_PROFILE_GRAPH,
    TW_PROFILE_COPY,
    TW_PROFILE_ALLOCATION,
    TW_PROFILE_RANGE
} tw_profile_kind;

/* All calls of one name on one device. Fields may be added at the end. */
typedef struct tw_profile_row {
    tw_profile_kind kind;
    const char *name;
    int device;
    bool is_simulated; /* its times are the simulator's, and say nothing about a GPU */
    const char *timer; /* "host", "events" or "cupti" */
    uint64_t calls;
    double seconds;
    double compile_seconds;
    /* Of all the calls together; NaN when unknown. */
    double bytes;
    double flops;
    bool is_estimated; /* those two come from a sample of the programs */
    /* The device's measured limits, for its memory and for fp32; NaN when they do not apply. */
    double peak_bytes_per_second;
    double peak_flops_per_second;
} tw_profile_row;

/* By kind, and then the longest first. NULL past the last, and until the profile has stopped. What
   these two return lasts as long as the profile. */
TW_API const tw_profile_row *tw_profile_row_at(const tw_profile *profile, size_t index);
/* What the profile lacks, and why. */
TW_API const char *tw_profile_warning_at(const tw_profile *profile, size_t index);

typedef enum tw_profile_format {
    TW_PROFILE_TABLE,
    TW_PROFILE_TRACE,    /* JSON in the Trace Event format, which Perfetto opens */
    TW_PROFILE_ROOFLINE, /* SVG */
    TW_PROFILE_REPORT    /* tw_variant_report, for each variant that ran */
} tw_profile_format;

/* A stopped profile as UTF-8. The caller frees `*text` with free(). */
TW_API tw_status tw_profile_text(const tw_profile *profile, tw_profile_format format, char **text);

/* Which source lines became gathers, masked paths or narrow accesses, and why. It needs no profile.
   The caller frees `*text` with free(). */
TW_API tw_status tw_variant_report(const tw_variant *variant, char **text);

/* A named stretch of the host's time, for the running profile and for tools that read NVTX. */
typedef struct tw_profile_range tw_profile_range;

/* Copies the first 255 bytes of the name. `*range` is NULL if nothing is listening. */
TW_API tw_status tw_profile_range_begin(const char *name, tw_profile_range **range);
/* Frees the range, on any thread. Accepts NULL. */
TW_API void tw_profile_range_end(tw_profile_range *range);

#ifdef __cplusplus
}
#endif
#endif
