/* CUPTI's activity records. It cannot see the driver, so it takes whatever a tag is pushed around
   for one call that asks about the context and one that launches a kernel of 7 microseconds.
   STAND_IN_CUPTI may be "silent", for no records, or "busy", as under another profiler. */
#include "runtime/profile/cupti_api.h"
#include "support.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECORD_BYTES = 216, /* a kernel's; this one pads the others to match */
    KERNEL_NANOSECONDS = 7000,
    KINDS = 64,
    INVALID_OPERATION = 7,
    QUEUE_EMPTY = 18,
    MULTIPLE_SUBSCRIBERS = 39
};

#define DECLARE(ours, theirs, parameters) TW_API tw_cupti_result theirs parameters;
TW_CUPTI_FUNCTIONS(DECLARE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    tw_cupti_lend *lend;
    tw_cupti_take *take;
    bool enabled[KINDS];
    uint8_t *buffer;
    size_t size;
    size_t filled;
    uint32_t correlation;
} state;
static _Thread_local uint64_t pushed;

static bool is_in_mode(const char *mode)
{
    const char *chosen = getenv("STAND_IN_CUPTI");
    return chosen && strcmp(chosen, mode) == 0;
}

static void hand_back(void)
{
    if (state.buffer)
        state.take(NULL, 0, state.buffer, state.size, state.filled);
    state.buffer = NULL;
    state.size = state.filled = 0;
}

static void add_record(unsigned kind, const void *record, size_t size)
{
    size_t most_records = 0;
    if (!state.enabled[kind] || is_in_mode("silent"))
        return;
    if (state.filled + RECORD_BYTES > state.size) {
        hand_back();
        state.lend(&state.buffer, &state.size, &most_records);
    }
    if (!state.buffer)
        return;
    memset(state.buffer + state.filled, 0, RECORD_BYTES);
    memcpy(state.buffer + state.filled, record, size);
    memcpy(state.buffer + state.filled, &kind, sizeof kind);
    state.filled += RECORD_BYTES;
}

static void add_kernel(uint32_t correlation, uint64_t nanoseconds)
{
    tw_cupti_kernel kernel = {.start = 1, .end = 1 + nanoseconds, .correlation = correlation};
    add_record(TW_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, &kernel, sizeof kernel);
}

static void add_call(unsigned tag_kind, uint64_t tag)
{
    tw_cupti_link link = {.tag_kind = tag_kind, .tag = tag, .correlation = ++state.correlation};
    if (state.enabled[TW_CUPTI_ACTIVITY_KIND_DRIVER])
        add_record(TW_CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, &link, sizeof link);
    add_record(TW_CUPTI_ACTIVITY_KIND_DRIVER, &link, sizeof link.kind);
}

static tw_cupti_result set_enabled(unsigned kind, bool is_enabled)
{
    if (kind >= KINDS || !state.lend)
        return INVALID_OPERATION;
    pthread_mutex_lock(&lock);
    stand_in_add("enabled", is_enabled - state.enabled[kind]);
    state.enabled[kind] = is_enabled;
    pthread_mutex_unlock(&lock);
    return TW_CUPTI_SUCCESS;
}

tw_cupti_result cuptiActivityRegisterCallbacks(tw_cupti_lend *lend, tw_cupti_take *take)
{
    stand_in_add("registrations", 1);
    state.lend = lend;
    state.take = take;
    return TW_CUPTI_SUCCESS;
}

tw_cupti_result cuptiActivityEnable(unsigned kind)
{
    return is_in_mode("busy") && kind == TW_CUPTI_ACTIVITY_KIND_DRIVER ? MULTIPLE_SUBSCRIBERS
                                                                       : set_enabled(kind, true);
}

tw_cupti_result cuptiActivityDisable(unsigned kind)
{
    return set_enabled(kind, false);
}

tw_cupti_result cuptiActivityFlushAll(uint32_t flags)
{
    (void)flags;
    pthread_mutex_lock(&lock);
    hand_back();
    pthread_mutex_unlock(&lock);
    return TW_CUPTI_SUCCESS;
}

tw_cupti_result cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, tw_cupti_record **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + RECORD_BYTES : buffer;
    if (next >= buffer + filled)
        return TW_CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (void *)next;
    return TW_CUPTI_SUCCESS;
}

tw_cupti_result cuptiActivityPushExternalCorrelationId(unsigned kind, uint64_t tag)
{
    (void)kind;
    pushed = tag;
    return TW_CUPTI_SUCCESS;
}

/* Records come in no promised order, and among those of other libraries. */
tw_cupti_result cuptiActivityPopExternalCorrelationId(unsigned kind, uint64_t *tag)
{
    if (!pushed)
        return QUEUE_EMPTY;
    pthread_mutex_lock(&lock);
    add_call(kind, pushed);
    add_kernel(state.correlation + 1, KERNEL_NANOSECONDS);
    add_call(kind, pushed);
    add_call(kind - 1, pushed);
    add_kernel(state.correlation, UINT32_MAX);
    pthread_mutex_unlock(&lock);
    *tag = pushed;
    pushed = 0;
    return TW_CUPTI_SUCCESS;
}
