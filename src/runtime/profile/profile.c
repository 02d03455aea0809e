/* Starting and stopping. */
#include "runtime/profile/records.h"
#include "runtime/stream/thread.h"

#include <stdlib.h>

enum {
    DEFAULT_TRACE_LIMIT = 1 << 20,
    MAX_TRACE_LIMIT = 1 << 21 /* the text of the trace has to fit an arena */
};

_Atomic(tw_profile *) tw_running_profile;
/* Stays set a little longer, until the GPUs have given their times. The records' lock guards it. */
static const tw_profile *owner;

/* The parent's profile records nothing more in the child, which may start its own. */
static void leave_to_parent(void)
{
    atomic_store(&tw_running_profile, NULL);
    owner = NULL;
    tw_gpu_timing_forget();
    tw_records_unlock();
}

static void watch_forks(void)
{
    pthread_atfork(tw_records_lock, tw_records_unlock, leave_to_parent);
}

static tw_status read_options(const tw_profile_options *given, tw_profile_options *options)
{
    *options = (tw_profile_options){0};
    if (given && given->size != sizeof *given)
        return tw_fail(TW_ERROR_VALUE, "tw_profile_start: the options' size is %zu, not %zu",
                       given->size, sizeof *given);
    if (given)
        *options = *given;
    if (options->trace_limit > MAX_TRACE_LIMIT)
        return tw_fail(TW_ERROR_VALUE, "a trace holds at most %d calls, not %zu", MAX_TRACE_LIMIT,
                       options->trace_limit);
    if (!options->trace_limit)
        options->trace_limit = DEFAULT_TRACE_LIMIT;
    return TW_OK;
}

tw_status tw_profile_start(const tw_profile_options *options, tw_profile **profile)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!profile)
        return tw_fail(TW_ERROR_VALUE, "tw_profile_start: the result is NULL");
    *profile = NULL;
    tw_profile_options complete;
    tw_status status = read_options(options, &complete);
    if (status != TW_OK)
        return status;
    tw_profile *created = calloc(1, sizeof *created);
    if (!created)
        return tw_fail_memory();
    pthread_once(&once, watch_forks);
    created->options = complete;
    created->start = tw_moment_now();
    tw_records_lock();
    if (!owner) {
        owner = *profile = created;
        atomic_store(&tw_running_profile, created);
    }
    tw_records_unlock();
    if (*profile)
        return TW_OK;
    free(created);
    return tw_fail(TW_ERROR_VALUE, "a profile is already running, and a process has one at a time; "
                                   "stop it first, or mark this part with a range");
}

static void wait_for_cpu_streams(void)
{
    for (tw_stream *stream = tw_stream_newest(); stream; stream = stream->next) {
        if (stream->device != TW_CPU)
            continue;
        tw_books_lock();
        tw_mark end = {stream, stream->submitted};
        tw_books_unlock();
        tw_mark_reach(end);
    }
}

static void end(tw_profile *profile)
{
    tw_records_lock();
    bool is_running = owner == profile;
    if (is_running)
        atomic_store(&tw_running_profile, NULL);
    tw_records_unlock();
    if (is_running) {
        tw_gpu_timing_finish(profile);
        tw_records_lock();
        owner = NULL;
        tw_records_unlock();
    }
    profile->has_ended = true;
    profile->seconds_per_tick = tw_seconds_per_tick(profile->start);
    profile->seconds = (double)(tw_ticks_now() - profile->start.ticks) * profile->seconds_per_tick;
}

static void summarise(tw_compiler *c, void *profile)
{
    tw_profile_make_rows(c, profile);
}

tw_status tw_profile_stop(tw_profile *profile)
{
    if (!profile)
        return tw_fail(TW_ERROR_VALUE, "tw_profile_stop: the profile is NULL");
    if (profile->has_rows)
        return TW_OK;
    tw_wait_begin();
    if (!profile->has_ended) {
        wait_for_cpu_streams();
        end(profile);
        tw_profile_count_work(profile);
    }
    tw_status status = tw_compiler_run(&profile->arena, summarise, profile);
    tw_wait_end();
    profile->has_rows = status == TW_OK;
    return status;
}

void tw_profile_free(tw_profile *profile)
{
    if (!profile)
        return;
    if (!profile->has_ended) {
        tw_wait_begin();
        end(profile);
        tw_wait_end();
    }
    tw_records_free(profile);
    tw_compiler_free(&profile->arena);
    free(profile);
}

const tw_profile_row *tw_profile_row_at(const tw_profile *profile, size_t index)
{
    bool exists = profile && profile->has_rows && index < (size_t)profile->rows.count;
    return exists ? &profile->rows.items[index] : NULL;
}

const char *tw_profile_warning_at(const tw_profile *profile, size_t index)
{
    bool exists = profile && profile->has_rows && index < (size_t)profile->warnings.count;
    return exists ? profile->warnings.items[index] : NULL;
}
