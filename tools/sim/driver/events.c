/* Events. The time between two is the host's, spent simulating: it says nothing of a GPU. */
#include "driver/driver.h"

#include <stdlib.h>
#include <time.h>

enum {
    DISABLE_TIMING = 2,
    ALL_FLAGS = 7
};

void sim_events_note(uint64_t ticket)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (size_t i = 0; i < sim.events.count; i++) {
        sim_event *event = sim.events.items[i];
        if (event->ticket == ticket)
            event->seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    }
}

static void destroy(sim_event *event)
{
    sim_set_remove(&sim.events, event);
    free(event);
}

void sim_events_clear(const sim_device *device)
{
    for (size_t i = sim.events.count; i-- > 0;) {
        sim_event *event = sim.events.items[i];
        if (event->device == device)
            destroy(event);
    }
}

static CUresult check_event(const sim_event *event)
{
    if (!sim.is_initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return sim_set_has(&sim.events, event) ? event->device->fault : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult check_waitable(const sim_event *event)
{
    SIM_TRY(check_event(event));
    return event->capture_id ? CUDA_ERROR_CAPTURED_EVENT : CUDA_SUCCESS;
}

TW_API CUresult cuEventCreate(sim_event **event, unsigned flags)
{
    SIM_LOCK;
    sim_device *device = NULL;
    SIM_TRY(sim_device_current(&device));
    if (!event || flags > ALL_FLAGS)
        return CUDA_ERROR_INVALID_VALUE;
    *event = sim_set_create(&sim.events, sizeof **event);
    if (!*event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    **event = (sim_event){.device = device, .flags = flags};
    return CUDA_SUCCESS;
}

TW_API CUresult cuEventDestroy_v2(sim_event *event)
{
    SIM_LOCK;
    if (!sim_set_has(&sim.events, event))
        return CUDA_ERROR_INVALID_HANDLE;
    destroy(event);
    return CUDA_SUCCESS;
}

TW_API CUresult cuEventRecord(sim_event *event, sim_stream *handle)
{
    SIM_LOCK;
    sim_stream *stream = NULL;
    SIM_TRY(check_event(event));
    SIM_TRY(sim_stream_get(handle, &stream));
    SIM_TRY(sim_capture_check_implicit(stream));
    if (stream->device != event->device)
        return CUDA_ERROR_INVALID_HANDLE;
    event->capture_id = stream->capture ? stream->capture->id : 0;
    event->captured_stream = stream;
    event->captured_count = stream->captured_count;
    event->ticket = stream->capture ? 0 : sim_queue_add(stream, NULL, 0);
    return CUDA_SUCCESS;
}

TW_API CUresult cuEventSynchronize(sim_event *event)
{
    SIM_LOCK;
    SIM_TRY(check_waitable(event));
    sim_queue_finish_ticket(event->ticket);
    return event->device->fault;
}

/* Like cuStreamQuery, this says "not yet" once. */
TW_API CUresult cuEventQuery(sim_event *event)
{
    SIM_LOCK;
    SIM_TRY(check_waitable(event));
    return sim_queue_finish_ticket(event->ticket) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

TW_API CUresult cuEventElapsedTime_v2(float *milliseconds, sim_event *start, sim_event *end)
{
    SIM_LOCK;
    SIM_TRY(check_waitable(start));
    SIM_TRY(check_waitable(end));
    if (!milliseconds)
        return CUDA_ERROR_INVALID_VALUE;
    if (!start->ticket || !end->ticket || (start->flags | end->flags) & DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    bool was_pending = sim_queue_finish_ticket(start->ticket);
    if (sim_queue_finish_ticket(end->ticket) || was_pending)
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)(1e3 * (end->seconds - start->seconds));
    return CUDA_SUCCESS;
}

TW_API CUresult cuEventElapsedTime(float *milliseconds, sim_event *start, sim_event *end)
{
    return cuEventElapsedTime_v2(milliseconds, start, end);
}

static CUresult join_capture(sim_stream *stream, const sim_event *event)
{
    sim_stream *source = event->captured_stream;
    bool exists = source == &event->device->thread_stream || sim_set_has(&sim.streams, source);
    if (!exists || !source->capture || source->capture->id != event->capture_id)
        return CUDA_ERROR_CAPTURED_EVENT;
    if (stream == &stream->device->default_stream)
        return sim_capture_spoil(source->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != source->capture)
        return sim_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    stream->capture = source->capture;
    if (source != stream && event->captured_count > source->joined_count) {
        source->joined_count = event->captured_count;
        stream->captured_count++;
    }
    return CUDA_SUCCESS;
}

TW_API CUresult cuStreamWaitEvent(sim_stream *handle, sim_event *event, unsigned flags)
{
    SIM_LOCK;
    sim_stream *stream = NULL;
    SIM_TRY(check_event(event));
    SIM_TRY(sim_stream_get(handle, &stream));
    if (flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (event->capture_id)
        return join_capture(stream, event);
    if (stream->capture && event->ticket)
        return sim_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    SIM_TRY(sim_capture_check_implicit(stream));
    if (event->ticket)
        sim_queue_add(stream, NULL, event->ticket);
    return CUDA_SUCCESS;
}
