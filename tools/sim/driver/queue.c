/* The work that streams have been given. It runs as late as it may, so that a caller who does not
   wait sees what a GPU might show: nothing done yet. */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

enum {
    CAPACITY = 256 /* beyond which the oldest work runs */
};

typedef struct {
    uint64_t ticket;
    uint64_t awaited;
    sim_stream *stream;
    sim_work *work;
} entry;

/* In the order of their tickets. */
static struct {
    entry items[CAPACITY];
    int count;
    uint64_t last_ticket;
} queue;

sim_work *sim_work_create(void)
{
    sim_work *work = calloc(1, sizeof *work);
    if (work)
        work->references = 1;
    return work;
}

void sim_work_release(sim_work *work)
{
    if (!work || --work->references)
        return;
    if (work->module)
        sim_loaded_release(work->module);
    free(work->request.parameters);
    free(work->request.lent);
    free(work);
}

static CUresult perform(const sim_work *work)
{
    if (work->kind != SIM_RUN_KERNEL)
        return sim_transfer_run(work);
    if (!sim_set_has(&sim.modules, work->module))
        return sim_refuse(CUDA_ERROR_LAUNCH_FAILED, "launch",
                          "a graph runs %s, whose module was unloaded", work->request.kernel->name);
    CUresult result = sim_request_run(&work->request, &sim.counts, &sim.report);
    if (result)
        sim_report_keep();
    return result;
}

static entry take(int index)
{
    entry taken = queue.items[index];
    memmove(queue.items + index, queue.items + index + 1,
            (size_t)(--queue.count - index) * sizeof taken);
    return taken;
}

static bool waits_for(const entry *later, const entry *earlier)
{
    const sim_stream *a = later->stream;
    const sim_stream *b = earlier->stream;
    const sim_stream *legacy = &a->device->default_stream;
    return later->awaited == earlier->ticket || a == b ||
           (a->device == b->device &&
            ((a == legacy && b->is_blocking) || (b == legacy && a->is_blocking)));
}

static void finish_earlier(const entry *later);

static void finish(int index)
{
    entry e = take(index);
    finish_earlier(&e);
    if (e.work && !e.stream->device->fault)
        e.stream->device->fault = perform(e.work);
    if (!e.work)
        sim_events_note(e.ticket);
    sim_work_release(e.work);
}

static void finish_earlier(const entry *later)
{
    for (int i = 0; i < queue.count && queue.items[i].ticket < later->ticket; i++) {
        if (waits_for(later, &queue.items[i])) {
            finish(i);
            i = -1;
        }
    }
}

uint64_t sim_queue_add(sim_stream *stream, sim_work *work, uint64_t awaited)
{
    if (queue.count == CAPACITY)
        finish(0);
    queue.items[queue.count++] = (entry){++queue.last_ticket, awaited, stream, work};
    return queue.last_ticket;
}

bool sim_queue_finish_ticket(uint64_t ticket)
{
    for (int i = 0; i < queue.count; i++) {
        if (queue.items[i].ticket == ticket) {
            finish(i);
            return true;
        }
    }
    return false;
}

bool sim_queue_finish_stream(sim_stream *stream)
{
    int count = queue.count;
    finish_earlier(&(entry){.ticket = UINT64_MAX, .stream = stream});
    return queue.count < count;
}

void sim_queue_finish_device(const sim_device *device)
{
    for (int i = 0; i < queue.count; i++) {
        if (queue.items[i].stream->device == device) {
            finish(i);
            i = -1;
        }
    }
}

void sim_queue_discard(const sim_device *device)
{
    for (int i = queue.count - 1; i >= 0; i--) {
        if (queue.items[i].stream->device == device)
            sim_work_release(take(i).work);
    }
}
