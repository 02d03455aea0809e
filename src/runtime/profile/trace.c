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

/* In nanoseconds. */
typedef struct {
    int64_t start;
    int64_t end;
} interval;

/* A thread's outermost spans so far, in order. A stream keeps only its last. */
typedef TW_LIST(interval) timeline;

typedef struct {
    tw_text *out;
    const tw_profile *profile;
    tw_map tracks; /* to their timelines */
    tw_map labels; /* by account */
    int stray_count;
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

static timeline *open_track(tracer *t, const tw_span *span)
{
    tw_compiler *c = t->out->c;
    const tw_account_key *key = &span->account->key;
    int process = process_of(span->account);
    uint32_t id[] = {(uint32_t)process, span->track};
    timeline *track = tw_map_get(&t->tracks, id, sizeof id);
    if (track)
        return track;
    track = TW_NEW(c, timeline);
    TW_PUSH(c, track, (interval){INT64_MIN, INT64_MIN});
    tw_map_put(c, &t->tracks, id, sizeof id, track);
    if (process != HOST_PROCESS)
        write_title(t, "process", process, thread_of(span),
                    tw_place_name(c, key->device, key->flags & TW_IS_SIMULATED));
    write_title(t, "thread", process, thread_of(span),
                process == HOST_PROCESS ? "thread" : "stream");
    return track;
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

/* Events' times are rounded, and so is what a viewer reads, so a stream's spans are kept apart. */
static interval place_after(timeline *track, interval span)
{
    interval *last = &track->items[0];
    int64_t start = span.start > last->end ? span.start : last->end + 1;
    *last = (interval){start, start + span.end - span.start};
    return *last;
}

/* Spans come as they end. Fails unless each earlier one lies inside this one, or before it. */
static bool nest(tw_compiler *c, timeline *track, interval span)
{
    int before = 0;
    for (int inside = track->count; inside - before > 1;) {
        int middle = before + (inside - before) / 2;
        if (track->items[middle].start < span.start)
            before = middle;
        else
            inside = middle;
    }
    if (track->items[before].end > span.start || track->items[track->count - 1].end > span.end)
        return false;
    track->count = before + 1;
    TW_PUSH(c, track, span);
    return true;
}

static void begin_event(tracer *t, const tw_span *span, char phase, int64_t time)
{
    tw_text_printf(t->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%u,\"ts\":%.3f", phase,
                   process_of(span->account), thread_of(span), (double)time / 1000);
}

/* A viewer drops a span that crosses another on its track, as coroutines' ranges do. Such a one
   becomes a pair of asynchronous events, which get a track of their own. */
static void write_span(tracer *t, const tw_span *span)
{
    timeline *track = open_track(t, span);
    const char *label = label_of(t, span->account);
    int64_t ticks = span->start - t->profile->start.ticks;
    interval time = {nanoseconds(t, ticks), nanoseconds(t, ticks + span->ticks)};
    bool is_queued = span->account->key.flags & TW_IS_QUEUED;
    if (is_queued)
        time = place_after(track, time);
    if (is_queued || nest(t->out->c, track, time)) {
        begin_event(t, span, 'X', time.start);
        tw_text_printf(t->out, ",\"dur\":%.3f,%s}", (double)(time.end - time.start) / 1000, label);
        return;
    }
    t->stray_count++;
    for (int is_end = 0; is_end < 2; is_end++) {
        begin_event(t, span, is_end ? 'e' : 'b', is_end ? time.end : time.start);
        tw_text_printf(t->out, ",\"id\":\"%d\",%s}", t->stray_count, label);
    }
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
