/* The trace, in the Trace Event format. The host is one process with a track for each thread, and
   each GPU another, with a track for each stream. */
#include "base/map.h"
#include "runtime/profile/texts.h"

#include <math.h>

/* A viewer keeps the ids of processes and threads in one space, so ours lie above the system's. */
enum {
    HOST_PROCESS = 10000000,
    FIRST_STREAM = 20000000
};

typedef struct {
    tw_text *out;
    const tw_profile *profile;
    tw_map tracks; /* to where the latest span of each ends, in nanoseconds */
    tw_map labels; /* by account */
} tracer;

static int64_t nanoseconds(const tracer *t, int64_t ticks)
{
    const double per_second = 1e9;
    return (int64_t)((double)ticks * t->profile->seconds_per_tick * per_second);
}

static int process_of(const tw_account *account)
{
    return HOST_PROCESS + (account->key.flags & TW_IS_QUEUED ? account->key.device : 0);
}

static uint32_t thread_of(const tw_span *span)
{
    return span->track + (span->account->key.flags & TW_IS_QUEUED ? FIRST_STREAM : 0);
}

static void write_title(tracer *t, const char *of, int process, uint32_t track, const char *title)
{
    tw_text_printf(t->out,
                   ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%u,"
                   "\"args\":{\"name\":\"%s\"}}",
                   of, process, track, title);
}

static int64_t *open_track(tracer *t, const tw_span *span)
{
    tw_compiler *c = t->out->c;
    const tw_account_key *key = &span->account->key;
    int process = process_of(span->account);
    uint32_t id[] = {(uint32_t)process, span->track};
    int64_t *end = tw_map_get(&t->tracks, id, sizeof id);
    if (end)
        return end;
    end = TW_NEW(c, int64_t);
    tw_map_put(c, &t->tracks, id, sizeof id, end);
    if (process != HOST_PROCESS)
        write_title(t, "process", process, thread_of(span),
                    tw_place_name(c, key->device, key->flags & TW_IS_SIMULATED));
    write_title(t, "thread", process, thread_of(span),
                process == HOST_PROCESS ? "thread" : "stream");
    return end;
}

static void add_work(tw_text *out, const char *name, double total, uint64_t calls)
{
    if (!isnan(total))
        tw_text_printf(out, ",\"%s\":%.0f", name, total / (double)calls);
}

/* The fields that all of an account's spans share. */
static const char *label_of(tracer *t, const tw_account *account)
{
    tw_compiler *c = t->out->c;
    uintptr_t id = (uintptr_t)account;
    const char *known = tw_map_get(&t->labels, &id, sizeof id);
    if (known)
        return known;
    const tw_account_key *key = &account->key;
    bool compiles = key->flags & TW_IS_COMPILATION;
    tw_text label = {.c = c};
    tw_text_printf(&label, "\"name\":\"%s", compiles ? "compile " : "");
    tw_add_name(&label, tw_account_name(account), TW_FOR_JSON);
    tw_text_printf(&label, "\",\"cat\":\"%s\"",
                   compiles ? "compile" : tw_profile_kind_name((tw_profile_kind)key->kind));
    if (!compiles && key->kind != TW_PROFILE_RANGE) {
        tw_text_printf(&label, ",\"args\":{\"device\":\"%s\"",
                       tw_place_name(c, key->device, key->flags & TW_IS_SIMULATED));
        if (key->grid[0]) {
            tw_text_printf(&label, ",\"grid\":[%d,%d,%d]", key->grid[0], key->grid[1],
                           key->grid[2]);
            add_work(&label, "bytes", account->work[TW_BYTES], account->calls);
            add_work(&label, "flops", account->work[TW_FLOPS], account->calls);
        }
        tw_text_add(&label, account->is_estimated ? ",\"estimated\":true}" : "}");
    }
    tw_map_put(c, &t->labels, &id, sizeof id, label.data);
    return label.data;
}

/* Events' times are rounded, and a viewer drops spans that overlap, so a stream's are kept apart.
 */
static void write_span(tracer *t, const tw_span *span)
{
    int64_t *track_end = open_track(t, span);
    int64_t start = nanoseconds(t, span->start - t->profile->start.ticks);
    int64_t length = nanoseconds(t, span->start - t->profile->start.ticks + span->ticks) - start;
    if (span->account->key.flags & TW_IS_QUEUED) {
        start = start > *track_end ? start : *track_end;
        *track_end = start + length;
    }
    tw_text_printf(t->out, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%u,\"ts\":%.3f,\"dur\":%.3f,%s}",
                   process_of(span->account), thread_of(span), (double)start / 1000,
                   (double)length / 1000, label_of(t, span->account));
}

void tw_write_trace(tw_text *out, const tw_profile *profile)
{
    tracer t = {.out = out, .profile = profile};
    tw_text_printf(out,
                   "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                   "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
                   "\"args\":{\"name\":\"host\"}}",
                   HOST_PROCESS);
    for (const tw_span_chunk *chunk = profile->first_chunk; chunk; chunk = chunk->next) {
        for (int i = 0; i < chunk->count; i++)
            write_span(&t, &chunk->spans[i]);
    }
    tw_text_add(out, "\n]}\n");
}
