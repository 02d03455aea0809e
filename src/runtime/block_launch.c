#include "runtime/block_launch.h"

#include "device/cuda/work.h"
#include "runtime/gpu_launch.h"
#include "runtime/profile/hooks.h"
#include "runtime/stream/submit.h"
#include "runtime/stream/thread.h"
#include "runtime/watch.h"

static bool can_run_at_once(const tw_frame *frame)
{
    for (int i = 0; i < frame->block_count; i++) {
        if (!tw_block_is_idle(frame->blocks[i].block))
            return false;
    }
    return tw_thread_cpu_stream() == &tw_default_cpu_stream;
}

/* Whether it also has pointers that belong to no block, which nothing orders or keeps alive. */
static bool has_plain_buffers(const tw_frame *frame)
{
    int block = 0;
    for (int i = 0; i < frame->pointer_count; i++) {
        int slot = frame->pointers[i].slot;
        if (block < frame->block_count && frame->blocks[block].slot == slot)
            block++;
        else if (frame->slots[slot])
            return true;
    }
    return false;
}

/* Their owner sees what a launch without blocks would show it: on the CPU the work is finished, and
   on a GPU it is in order with the call's stream. */
static tw_status submit_with_plain_buffers(tw_stream *stream, tw_work *work, const tw_call *call)
{
    work->why_not_captured = "keep a plain buffer alive; wrap it as a block of memory or an array";
    if (stream->device == TW_CPU || tw_stream_is_capturing(stream))
        return tw_stream_submit_and_wait(stream, work);
    tw_gpu *gpu = stream->cuda.gpu;
    tw_status status = tw_gpu_order_streams(gpu, call->stream, stream->cuda.handle);
    if (status == TW_OK)
        status = tw_stream_submit(stream, work);
    return status != TW_OK ? status : tw_gpu_order_streams(gpu, stream->cuda.handle, call->stream);
}

static tw_status submit(tw_program *program, const tw_call *call, const int32_t grid[3],
                        tw_frame *frame, const tw_destination *destination)
{
    tw_stream *stream = NULL;
    tw_status status = tw_thread_stream(
        destination->route == TW_ROUTE_GPU ? destination->device : TW_CPU, &stream);
    if (status != TW_OK)
        return status;
    for (tw_access *at = frame->blocks; at < frame->blocks + frame->block_count; at++)
        at->writes = program->image.parameters[at->slot].may_write;
    tw_work work = {
        .command.kind = tw_command_kind_of(destination->route),
        .command.as.launch =
            {
                .program = program,
                .gpu = destination->route == TW_ROUTE_CPU ? NULL : destination->gpu,
                .grid = grid,
                .arguments = frame->slots,
                .pointers = frame->pointers,
                .pointer_count = frame->pointer_count,
            },
        .accesses = frame->blocks,
        .access_count = (size_t)frame->block_count,
    };
    return has_plain_buffers(frame) ? submit_with_plain_buffers(stream, &work, call)
                                    : tw_stream_submit(stream, &work);
}

tw_status tw_block_launch(const tw_variant *variant, const tw_call *call, const int32_t grid[3],
                          tw_frame *frame, tw_destination *destination)
{
    tw_program *program = variant->compiled.program;
    bool is_on_cpu = destination->route == TW_ROUTE_CPU;
    if (is_on_cpu && !tw_watch_is_on() && can_run_at_once(frame) &&
        tw_program_is_brief(program, grid))
        return tw_launch_on_caller(program, grid, frame->slots);
    tw_status status = is_on_cpu ? TW_OK : tw_gpu_prepare(variant, frame, destination);
    if (status != TW_OK || !grid[0] || !grid[1] || !grid[2])
        return status;
    if (!call->before_wait)
        return submit(program, call, grid, frame, destination);
    call->before_wait(call->wait_data);
    tw_wait_begin_quietly();
    status = submit(program, call, grid, frame, destination);
    tw_wait_end();
    call->after_wait(call->wait_data);
    return status;
}
