#include "runtime/stream/submit.h"

#include "runtime/memory/pending.h"
#include "runtime/stream/cpu_queue.h"
#include "runtime/stream/recording.h"
#include "runtime/stream/thread.h"
#include "runtime/watch.h"

/* It leaves no use behind, since it is over before any later call can begin. */
static tw_status run_on_caller(const tw_work *work)
{
    for (size_t i = 0; i < work->access_count; i++) {
        tw_status status = tw_uses_wait(work->accesses[i]);
        if (status != TW_OK)
            return status;
    }
    if (tw_command_is_brief(&work->command))
        return tw_command_run(&work->command, NULL);
    tw_wait_begin();
    tw_status status = tw_command_run(&work->command, NULL);
    tw_wait_end();
    return status;
}

static tw_status capture(tw_recording *recording, const tw_work *work)
{
    if (work->why_not_captured)
        return tw_fail(TW_ERROR_VALUE, "the stream is capturing, and a graph cannot %s",
                       work->why_not_captured);
    return tw_recording_add(recording, &work->command, work->accesses, work->access_count);
}

/* Needs the gate. Finding no obstacle and noting the uses are one step, or two threads could each
   miss the other's work. `*kept` is the CPU's copy of the command, and NULL once it is queued. */
static tw_status try_to_queue(tw_stream *stream, tw_work *work, tw_command **kept,
                              tw_mark *obstacle)
{
    tw_recording *recording = atomic_load(&stream->capture);
    if (recording)
        return capture(recording, work);
    tw_books_lock();
    *obstacle = tw_uses_find_obstacle(stream, work->accesses, work->access_count);
    if (obstacle->stream) {
        tw_books_unlock();
        return TW_OK;
    }
    if (*kept)
        tw_cpu_queue_add(stream, *kept);
    else
        stream->submitted++;
    *kept = NULL;
    work->end = (tw_mark){stream, stream->submitted};
    tw_uses_note(work->end, work->accesses, work->access_count);
    tw_books_unlock();
    if (stream->device == TW_CPU)
        return TW_OK;
    return tw_command_run(&work->command, &(tw_placement){stream->cuda.gpu, stream->cuda.handle});
}

static tw_status queue(tw_stream *stream, tw_work *work, tw_command **kept)
{
    for (;;) {
        tw_mark obstacle = {0};
        pthread_mutex_lock(&stream->gate);
        tw_status status = try_to_queue(stream, work, kept, &obstacle);
        pthread_mutex_unlock(&stream->gate);
        if (obstacle.stream)
            status = tw_mark_follow(stream, obstacle);
        if (status != TW_OK || !obstacle.stream)
            return status;
    }
}

tw_status tw_stream_submit(tw_stream *stream, tw_work *work)
{
    tw_status status =
        tw_watch_is_on() ? tw_watch_admit(work->accesses, work->access_count) : TW_OK;
    for (size_t i = 0; status == TW_OK && i < work->access_count; i++)
        status = tw_block_check(work->accesses[i].block);
    if (status != TW_OK)
        return status;
    if (stream == &tw_default_cpu_stream)
        return run_on_caller(work);
    tw_command *kept = NULL;
    if (stream->device == TW_CPU) {
        status = tw_cpu_queue_prepare(stream, &work->command, &kept);
        if (status == TW_OK)
            status = queue(stream, work, &kept);
        tw_command_free(kept);
        return status;
    }
    /* The driver blocks while the stream's queue is full. */
    tw_wait_begin();
    status = queue(stream, work, &kept);
    tw_wait_end();
    return status;
}

tw_status tw_stream_submit_and_wait(tw_stream *stream, tw_work *work)
{
    work->end.stream = NULL;
    tw_status status = tw_stream_submit(stream, work);
    if (status != TW_OK || !work->end.stream)
        return status;
    return tw_pending_collect_after(tw_mark_wait(work->end));
}
