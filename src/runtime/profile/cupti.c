#include "runtime/profile/cupti.h"

#include "base/environment.h"
#include "compile/libraries.h"
#include "runtime/profile/cupti_api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 1 << 20,
    TAG_KIND = TW_CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2
};

/* A tag or a kernel's nanoseconds, under CUPTI's number for the driver's call. */
typedef struct {
    uint64_t value;
    uint32_t correlation;
    bool is_tag;
} finding;

/* CUPTI makes links only for the calls of the driver that it records. */
static const unsigned kinds[] = {
    TW_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    TW_CUPTI_ACTIVITY_KIND_DRIVER,
    TW_CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
};

static tw_cupti_api api;
static bool is_open;

/* CUPTI hands buffers back on a thread of its own. The records' lock guards these. */
static struct {
    finding *items;
    size_t count;
    size_t capacity;
    size_t limit; /* 0 between profiles */
} findings;

static void note(finding found)
{
    tw_records_lock();
    if (findings.count == findings.capacity && findings.capacity < findings.limit) {
        size_t capacity = 2 * findings.capacity + TW_SPANS_PER_CHUNK;
        capacity = capacity < findings.limit ? capacity : findings.limit;
        finding *items = realloc(findings.items, capacity * sizeof *items);
        if (items) {
            findings.items = items;
            findings.capacity = capacity;
        }
    }
    if (findings.count < findings.capacity)
        findings.items[findings.count++] = found;
    tw_records_unlock();
}

static void read_record(const tw_cupti_record *record)
{
    if (record->kind == TW_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        tw_cupti_kernel kernel;
        memcpy(&kernel, record, sizeof kernel);
        if (kernel.start && kernel.end >= kernel.start)
            note((finding){kernel.end - kernel.start, kernel.correlation, false});
    } else if (record->kind == TW_CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
        tw_cupti_link link;
        memcpy(&link, record, sizeof link);
        if (link.tag_kind == TAG_KIND)
            note((finding){link.tag, link.correlation, true});
    }
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void take_buffer(struct CUctx_st *context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled)
{
    (void)context;
    (void)stream;
    (void)size;
    tw_cupti_record *record = NULL;
    while (filled && api.next(buffer, filled, &record) == TW_CUPTI_SUCCESS)
        read_record(record);
    free(buffer);
}

static bool bind(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* It is never closed, since it leaves hooks in the driver. */
static void open_library(tw_compiler *c, void *data)
{
    tw_profile *profile = data;
    const char *path = tw_nvidia_library_find(c, TW_NVIDIA_CUPTI);
    if (!path)
        return;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define BIND(ours, theirs, parameters) &&bind(library, #theirs, &api.ours)
    is_open = library TW_CUPTI_FUNCTIONS(BIND);
#undef BIND
    if (!is_open)
        profile->cupti_trouble = "CUPTI was found but cannot be loaded";
}

static void disable(int count)
{
    for (int i = 0; i < count; i++)
        api.disable(kinds[i]);
}

bool tw_cupti_begin(tw_profile *profile, const tw_gpu *gpu)
{
    /* The real one cannot watch the simulator. */
    if (gpu->driver->simulator.reset && !tw_environment_text(TW_NVIDIA_FOLDER_VARIABLE))
        return false;
    if (!is_open) {
        tw_compiler arena = {0};
        tw_compiler_run(&arena, open_library, profile);
        tw_compiler_free(&arena);
    }
    if (!is_open)
        return false;
    int enabled = 0;
    if (api.set_buffers(lend_buffer, take_buffer) == TW_CUPTI_SUCCESS) {
        while (enabled < TW_COUNT_OF(kinds) && api.enable(kinds[enabled]) == TW_CUPTI_SUCCESS)
            enabled++;
    }
    if (enabled < TW_COUNT_OF(kinds)) {
        disable(enabled);
        profile->cupti_trouble = "CUPTI refused to start, as it does under another profiler";
        return false;
    }
    /* A launch makes several calls of the driver, and other libraries launch kernels too. */
    tw_records_lock();
    findings.limit = 4 * profile->options.trace_limit;
    tw_records_unlock();
    return true;
}

bool tw_cupti_push(uint32_t tag)
{
    return api.push(TAG_KIND, tag) == TW_CUPTI_SUCCESS;
}

void tw_cupti_pop(void)
{
    uint64_t tag = 0;
    api.pop(TAG_KIND, &tag);
}

static int compare_findings(const void *first, const void *second)
{
    const finding *a = first;
    const finding *b = second;
    if (a->correlation != b->correlation)
        return a->correlation < b->correlation ? -1 : 1;
    return b->is_tag - a->is_tag;
}

/* By tag: one more than its kernels' nanoseconds, or 0. NULL without memory. */
static uint64_t *join(finding *items, size_t count, size_t last_tag)
{
    uint64_t *times = calloc(last_tag + 1, sizeof *times);
    if (!times || !count)
        return times;
    qsort(items, count, sizeof *items, compare_findings);
    for (const finding *link = items; link + 1 < items + count; link++) {
        const finding *kernel = link + 1;
        if (link->is_tag && !kernel->is_tag && link->correlation == kernel->correlation &&
            link->value <= last_tag)
            times[link->value] += kernel->value + !times[link->value];
    }
    return times;
}

static void correct_spans(tw_profile *profile, const uint64_t *times)
{
    const double nanosecond = 1e-9;
    double ticks_per_nanosecond = nanosecond / tw_seconds_per_tick(profile->start);
    size_t tagged = 0;
    size_t corrected = 0;
    for (tw_span_chunk *chunk = profile->first_chunk; chunk; chunk = chunk->next) {
        for (tw_span *span = chunk->spans; span < chunk->spans + chunk->count; span++) {
            tagged += span->tag != 0;
            if (!span->tag || !times || !times[span->tag])
                continue;
            int64_t ticks = (int64_t)((double)(times[span->tag] - 1) * ticks_per_nanosecond);
            span->account->ticks += ticks - span->ticks;
            span->account->cupti_calls++;
            span->ticks = ticks;
            corrected++;
        }
    }
    if (corrected < tagged)
        profile->cupti_trouble =
            corrected ? "CUPTI gave no records of some launches" : "CUPTI gave no records";
}

void tw_cupti_end(tw_profile *profile)
{
    disable(TW_COUNT_OF(kinds));
    api.flush(TW_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    tw_records_lock();
    finding *items = findings.items;
    size_t count = findings.count;
    memset(&findings, 0, sizeof findings);
    tw_records_unlock();
    uint64_t *times = join(items, count, profile->options.trace_limit);
    correct_spans(profile, times);
    free(times);
    free(items);
}
