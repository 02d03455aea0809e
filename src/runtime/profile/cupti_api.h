/* What we call of CUPTI and NVTX, declared here so that building needs no toolkit. */
#ifndef TW_RUNTIME_PROFILE_CUPTI_API_H
#define TW_RUNTIME_PROFILE_CUPTI_API_H

#include <stddef.h>
#include <stdint.h>

struct CUctx_st;

typedef unsigned tw_cupti_result;

#define TW_CUPTI_CONSTANTS(X)                 \
    X(SUCCESS, 0)                             \
    X(ERROR_MAX_LIMIT_REACHED, 12)            \
    X(ACTIVITY_KIND_DRIVER, 4)                \
    X(ACTIVITY_KIND_CONCURRENT_KERNEL, 10)    \
    X(ACTIVITY_KIND_EXTERNAL_CORRELATION, 39) \
    X(ACTIVITY_FLAG_FLUSH_FORCED, 1)          \
    X(EXTERNAL_CORRELATION_KIND_CUSTOM2, 5)

#define TW_CUPTI_CONSTANT(name, value) TW_CUPTI_##name = (value),
enum {
    TW_CUPTI_CONSTANTS(TW_CUPTI_CONSTANT)
};
#undef TW_CUPTI_CONSTANT

/* CUPTI's struct has no tag, so only its own header can give the type that a test compares. */
#ifdef CUPTI_API_VERSION
typedef CUpti_Activity tw_cupti_record;
#else
typedef struct tw_cupti_record {
    unsigned kind;
} tw_cupti_record;
#endif

/* The start of a kernel's record. New releases add to its end. */
typedef struct tw_cupti_kernel {
    unsigned kind;
    uint32_t unread_before[3];
    uint64_t start; /* in nanoseconds; both are 0 if they could not be had */
    uint64_t end;
    uint32_t unread_between[15];
    uint32_t correlation;
} tw_cupti_kernel;

/* Ties one call of the driver to the tag that was pushed around it. */
typedef struct tw_cupti_link {
    unsigned kind;
    unsigned tag_kind;
    uint64_t tag;
    uint32_t correlation;
    uint32_t reserved;
} tw_cupti_link;

typedef void tw_cupti_lend(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void tw_cupti_take(struct CUctx_st *context, uint32_t stream, uint8_t *buffer, size_t size,
                           size_t filled);

/* clang-format off */
#define TW_CUPTI_FUNCTIONS(X) /* ours, theirs, parameters */                                       \
    X(set_buffers, cuptiActivityRegisterCallbacks, (tw_cupti_lend *lend, tw_cupti_take *take))     \
    X(enable, cuptiActivityEnable, (unsigned kind))                                                \
    X(disable, cuptiActivityDisable, (unsigned kind))                                              \
    X(flush, cuptiActivityFlushAll, (uint32_t flags))                                              \
    X(next, cuptiActivityGetNextRecord, (uint8_t *buffer, size_t filled, tw_cupti_record **record))\
    X(push, cuptiActivityPushExternalCorrelationId, (unsigned kind, uint64_t tag))                 \
    X(pop, cuptiActivityPopExternalCorrelationId, (unsigned kind, uint64_t *tag))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define TW_CUPTI_POINTER(ours, theirs, parameters) tw_cupti_result(*ours) parameters;
typedef struct tw_cupti_api {
    TW_CUPTI_FUNCTIONS(TW_CUPTI_POINTER)
} tw_cupti_api;
#undef TW_CUPTI_POINTER

typedef struct tw_nvtx_api {
    uint64_t (*start)(const char *name); /* nvtxRangeStartA */
    void (*end)(uint64_t range);         /* nvtxRangeEnd */
} tw_nvtx_api;

#endif
