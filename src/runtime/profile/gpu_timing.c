/* Times work on a GPU's stream with an event on either side, and reads them much later. Each GPU's
   anchor, an event whose time on the host is known, places them in the trace. */
#include "device/cuda/work.h"
#include "runtime/profile/cupti.h"
#include "runtime/stream/reset.h"

#include <stdlib.h>

enum {
    MAX_PENDING = 4096, /* more than the driver lets a stream hold */
    MAX_TRACKS = 256
};

typedef struct {
    tw_gpu *gpu;
    unsigned epoch;
    tw_cu_event events[2];
} stopwatch;

typedef struct {
    stopwatch watch;
    tw_account *account;
    tw_span *span; /* may be NULL */
} pending;

typedef struct {
    stopwatch watch; /* with one event */
    int64_t ticks;
} anchor;

typedef struct {
    tw_profile *profile;
    bool uses_cupti;
    uint32_t last_tag;
    anchor anchors[TW_MAX_GPUS];
    tw_placement tracks[MAX_TRACKS];
    int track_count;
    pending ring[MAX_PENDING];
    size_t first;
    size_t count;
} timing;

/* Taken before the records' lock, and only by threads that have given up their host's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static timing *current;

static void discard(stopwatch *watch)
{
    for (int i = 0; i < TW_COUNT_OF(watch->events); i++) {
        if (watch->events[i] && !tw_is_stale(watch->gpu, watch->epoch))
            tw_gpu_event_destroy(watch->gpu, watch->events[i]);
    }
    *watch = (stopwatch){0};
}

static bool serves(const stopwatch *watch, const tw_gpu *gpu)
{
    return watch->gpu == gpu && !tw_is_stale(gpu, watch->epoch);
}

static bool create(stopwatch *watch, tw_gpu *gpu, int event_count)
{
    discard(watch);
    *watch = (stopwatch){.gpu = gpu, .epoch = tw_epoch_of(gpu)};
    for (int i = 0; i < event_count; i++) {
        if (tw_gpu_event_create(gpu, true, &watch->events[i]) != TW_OK) {
            discard(watch);
            return false;
        }
    }
    return true;
}

/* On a stream of its own, so that it waits for nothing. */
static void drop_anchor(anchor *a, tw_gpu *gpu)
{
    tw_cu_stream stream = NULL;
    if (serves(&a->watch, gpu) || tw_gpu_stream_create(gpu, 0, &stream) != TW_OK)
        return;
    tw_placement place = {gpu, stream};
    if (create(&a->watch, gpu, 1) && (tw_gpu_event_record(&place, a->watch.events[0]) != TW_OK ||
                                      tw_gpu_event_wait(gpu, a->watch.events[0]) != TW_OK))
        discard(&a->watch);
    a->ticks = tw_ticks_now();
    tw_gpu_stream_destroy(&place);
}

/* Waits for the oldest call, and returns its stopwatch for the next. */
static stopwatch read_oldest(timing *t)
{
    pending call = t->ring[t->first];
    t->first = (t->first + 1) % MAX_PENDING;
    t->count--;
    tw_gpu *gpu = call.watch.gpu;
    const tw_cu_event *events = call.watch.events;
    const anchor *a = &t->anchors[gpu->ordinal];
    double seconds = 0;
    double offset = 0;
    bool is_timed = serves(&call.watch, gpu) && tw_gpu_event_wait(gpu, events[1]) == TW_OK &&
                    tw_gpu_event_elapsed(gpu, events[0], events[1], &seconds) == TW_OK;
    bool is_placed = is_timed && call.span && serves(&a->watch, gpu) &&
                     tw_gpu_event_elapsed(gpu, a->watch.events[0], events[0], &offset) == TW_OK;
    double tick = tw_seconds_per_tick(t->profile->start);
    tw_records_lock();
    call.account->ticks += (int64_t)(seconds / tick);
    if (call.span)
        call.span->ticks = (int64_t)(seconds / tick);
    if (is_placed)
        call.span->start = a->ticks + (int64_t)(offset / tick);
    if (!is_timed) {
        t->profile->untimed_calls++;
        call.account->has_untimed_calls = true;
    }
    tw_records_unlock();
    return call.watch;
}

/* Needs the lock, which keeps a profile that is seen here from being freed. */
static timing *open_timing(const tw_gpu *gpu)
{
    tw_profile *profile = atomic_load(&tw_running_profile);
    if (current || !profile)
        return profile ? current : NULL;
    current = calloc(1, sizeof *current);
    if (current) {
        current->profile = profile;
        current->uses_cupti = !profile->options.without_cupti && tw_cupti_begin(profile, gpu);
    }
    return current;
}

/* False if the call cannot be timed. */
static bool prepare(tw_gpu *gpu, stopwatch *watch, tw_call_record *call)
{
    pthread_mutex_lock(&lock);
    timing *t = open_timing(gpu);
    if (t) {
        drop_anchor(&t->anchors[gpu->ordinal], gpu);
        if (t->count == MAX_PENDING)
            *watch = read_oldest(t);
        if (t->uses_cupti && call->key.program && t->last_tag < t->profile->options.trace_limit)
            call->span.tag = ++t->last_tag;
    }
    pthread_mutex_unlock(&lock);
    return t && (serves(watch, gpu) || create(watch, gpu, TW_COUNT_OF(watch->events)));
}

/* Streams past the limit share the last track. */
static uint32_t track_of(timing *t, const tw_placement *place)
{
    int track = 0;
    while (track < t->track_count &&
           (t->tracks[track].gpu != place->gpu || t->tracks[track].stream != place->stream))
        track++;
    if (track == t->track_count && track < MAX_TRACKS)
        t->tracks[t->track_count++] = *place;
    return (uint32_t)track + 1;
}

/* Takes the stopwatch, if the call has one and belongs to the profile. */
static void file(const tw_placement *place, stopwatch *watch, tw_call_record *call)
{
    pthread_mutex_lock(&lock);
    timing *t = current;
    if (t && t->count == MAX_PENDING) {
        stopwatch spare = read_oldest(t);
        discard(&spare);
    }
    tw_records_lock();
    tw_profile *profile = atomic_load(&tw_running_profile);
    bool belongs = profile && call->span.start >= profile->start.ticks;
    if (belongs && t && watch->gpu) {
        call->span.track = track_of(t, place);
        tw_span *span = tw_records_add(profile, call);
        if (call->span.account) {
            t->ring[(t->first + t->count++) % MAX_PENDING] =
                (pending){*watch, call->span.account, span};
            *watch = (stopwatch){0};
        }
    } else if (belongs) {
        profile->lost_calls++;
    }
    tw_records_unlock();
    pthread_mutex_unlock(&lock);
}

/* While the driver captures a stream, its work does not run, and events would join the graph. */
tw_status tw_gpu_timing_run(const tw_command *command, const tw_placement *place,
                            tw_call_record *call)
{
    bool is_captured = false;
    if (tw_gpu_stream_is_captured(place, &is_captured) != TW_OK || is_captured)
        return tw_command_perform(command, place);
    stopwatch watch = {0};
    call->span.start = tw_ticks_now();
    if (!prepare(place->gpu, &watch, call) || tw_gpu_event_record(place, watch.events[0]) != TW_OK)
        discard(&watch);
    bool is_tagged = call->span.tag && tw_cupti_push(call->span.tag);
    tw_status status = tw_command_perform(command, place);
    if (is_tagged)
        tw_cupti_pop();
    if (status == TW_OK) {
        if (watch.gpu && tw_gpu_event_record(place, watch.events[1]) != TW_OK)
            discard(&watch);
        file(place, &watch, call);
    }
    discard(&watch);
    return status;
}

void tw_gpu_timing_finish(tw_profile *profile)
{
    pthread_mutex_lock(&lock);
    timing *t = current;
    current = NULL;
    while (t && t->count > 0) {
        stopwatch watch = read_oldest(t);
        discard(&watch);
    }
    for (int i = 0; t && i < TW_MAX_GPUS; i++)
        discard(&t->anchors[i].watch);
    if (t && t->uses_cupti)
        tw_cupti_end(profile);
    pthread_mutex_unlock(&lock);
    free(t);
}

/* Another thread may have been changing it, so it is left as it is. */
void tw_gpu_timing_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    current = NULL;
}
