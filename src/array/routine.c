#include "array/routine.h"

#include "runtime/stream/submit.h"
#include "runtime/stream/thread.h"

static tw_status run(const tw_command_call *call, const tw_placement *place)
{
    const tw_routine *routine = call->context;
    return place ? tw_vendor_call(routine->vendor, place, routine->run, call->data)
                 : routine->run(call->data, NULL);
}

tw_status tw_routine_submit(const tw_routine_call *call)
{
    tw_stream *stream = NULL;
    tw_status status = tw_thread_stream(call->device, &stream);
    if (status != TW_OK)
        return status;
    tw_access accesses[2 * TW_ROUTINE_ARRAYS];
    size_t count = 0;
    for (int i = 0; i < TW_ROUTINE_ARRAYS; i++) {
        if (call->reads[i])
            accesses[count++] = (tw_access){call->reads[i]->memory, false, 0};
        if (call->writes[i])
            accesses[count++] = (tw_access){call->writes[i]->memory, true, 0};
    }
    tw_work work = {.command.kind = TW_COMMAND_CALL, .accesses = accesses, .access_count = count};
    work.command.as.call = (tw_command_call){
        run,           call->routine,  call->data, call->size,  call->retain,
        call->release, call->is_brief, call->name, call->flops,
    };
    return tw_stream_submit(stream, &work);
}
