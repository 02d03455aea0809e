#include "runtime/debug/sides.h"

#include "device/cuda/work.h"
#include "runtime/debug/session.h"
#include "runtime/launch.h"
#include "runtime/paths/self_check.h"
#include "runtime/specialise.h"
#include "runtime/stream/thread.h"
#include "runtime/variant.h"

#include <stdlib.h>
#include <tilewright/stream.h>

tw_status tw_side_compile(tw_debugged *w, tw_side *side)
{
    tw_gpu_options options;
    tw_family *family = NULL;
    bool is_gpu = side->destination.route != TW_ROUTE_CPU;
    tw_status status =
        is_gpu ? tw_destination_options(&side->destination, &w->matched, &options) : TW_OK;
    if (status == TW_OK)
        status = tw_specialise(w->kernel, &w->matched, false, is_gpu ? &options : NULL, &w->key,
                               &side->frame);
    if (status == TW_OK)
        status = tw_family_get(w->kernel, &w->key, &family);
    if (status == TW_OK)
        status = tw_variant_get(family, &side->frame, &side->variant);
    if (status == TW_OK && is_gpu)
        status = tw_self_check_admit(w->call, &side->frame, &side->destination, &side->variant);
    return status;
}

tw_status tw_side_run(const tw_debugged *w, const tw_side *side, const tw_frame *frame)
{
    /* A launch may change its frame. */
    tw_frame *used = malloc(sizeof *used);
    if (!used)
        return tw_fail_memory();
    *used = *frame;
    tw_destination destination = side->destination;
    tw_status status = tw_launch_check_writable(side->variant, w->grid, used);
    if (status == TW_OK)
        status = side->variant->family->words[0] & TW_KEY_INTERPRET
                     ? tw_session_run(side->variant, w->grid, used)
                     : tw_launch_run(side->variant, &w->quiet, w->grid, used, &destination);
    free(used);
    return status;
}

static int home_device(const tw_debugged *w)
{
    return w->home.route == TW_ROUTE_GPU ? w->home.device : TW_CPU;
}

const char *tw_debugged_why_no_wait(const tw_debugged *w)
{
    bool is_captured = w->cpu.frame.block_count && tw_thread_is_capturing(home_device(w));
    if (!is_captured && w->home.route == TW_ROUTE_GPU &&
        tw_gpu_stream_is_captured(&(tw_placement){w->home.gpu, w->call->stream}, &is_captured) !=
            TW_OK)
        return "its stream cannot be asked about";
    return is_captured ? "a graph is capturing it" : NULL;
}

const char *tw_debugged_why_no_copy(const tw_debugged *w)
{
    const tw_frame *frame = &w->cpu.frame;
    for (int i = 0; i < frame->pointer_count; i++) {
        if (!tw_reach_is_known(&frame->pointers[i]))
            return "one of its pointers has no known bounds";
    }
    return w->survey.makes_pointers ? "it makes pointers from integers" : NULL;
}

tw_status tw_debugged_settle(const tw_debugged *w)
{
    const tw_frame *frame = &w->cpu.frame;
    tw_stream *stream = NULL;
    tw_status status = frame->block_count ? tw_thread_stream(home_device(w), &stream) : TW_OK;
    if (stream)
        status = tw_stream_wait(stream);
    for (int i = 0; status == TW_OK && i < frame->block_count; i++)
        status = tw_uses_wait((tw_access){.block = frame->blocks[i].block, .writes = true});
    if (status == TW_OK && w->home.route == TW_ROUTE_GPU)
        status = tw_gpu_wait(w->home.gpu, w->call->stream);
    return status;
}

tw_status tw_debugged_wait_for(tw_debugged *w, tw_status (*work)(tw_debugged *w))
{
    const tw_call *call = w->call;
    tw_status status = tw_debugged_settle(w);
    if (status != TW_OK)
        return status;
    if (call->before_wait)
        call->before_wait(call->wait_data);
    status = work(w);
    if (call->after_wait)
        call->after_wait(call->wait_data);
    return status;
}
