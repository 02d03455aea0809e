#include "device/site.h"

#include "device/launch.h"

int64_t tw_cpu_show(tw_cpu_context *context, const tw_printed *operand)
{
    tw_cpu_worker *worker = context->worker;
    tw_launch *launch = worker->launch;
    if (!launch->viewer)
        return 0;
    /* The viewer may look at memory, and its own launches must not take this scratch. */
    tw_sums_settle(&worker->sums);
    tw_worker_set_aside();
    bool goes_on = launch->viewer->show(launch->viewer, operand);
    tw_worker_take_back(worker);
    if (!goes_on)
        tw_launch_fail(launch, TW_ERROR_STOPPED, "the debugger ended the launch");
    return !goes_on;
}
