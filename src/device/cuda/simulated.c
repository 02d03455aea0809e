#include "device/cuda/gpu.h"
#include "device/cuda/host_memory.h"
#include "device/cuda/module.h"

#include <pthread.h>
#include <tilewright/kernel.h>

/* The simulator keeps one report, and a fault spoils its contexts until they are cleared. */
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&running);
}

static void unlock(void)
{
    pthread_mutex_unlock(&running);
}

static void make_forks_wait(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static tw_status lend_memory(const tw_host_launch *launch)
{
    tw_sim_range ranges[TW_MAX_ARGUMENTS];
    size_t count = 0;
    bool has_unknown = tw_cuda_program_code(launch->program)->makes_pointers;
    for (int i = 0; i < launch->pointer_count; i++) {
        const tw_reach *reach = &launch->pointers[i];
        if (!tw_reach_is_known(reach))
            has_unknown = true;
        else if (reach->begin < reach->end)
            ranges[count++] =
                (tw_sim_range){reach->begin, reach->end - reach->begin, reach->read_only};
    }
    const tw_cuda_driver *driver = launch->gpu->driver;
    int result = driver->simulator.lend_host_memory(ranges, count, has_unknown);
    return tw_cuda_check(driver, (tw_cu_result)result, "lend memory to the simulator");
}

static tw_status run(const tw_host_launch *launch)
{
    const tw_cuda_driver *driver = launch->gpu->driver;
    tw_placement place = {.gpu = launch->gpu};
    tw_status status = lend_memory(launch);
    if (status == TW_OK)
        status = tw_program_launch_at(launch->program, launch->grid, launch->arguments, &place);
    if (status == TW_OK)
        status = tw_cuda_check(driver, driver->api.stream_wait(NULL), "run %s",
                               launch->program->image.name);
    if (status != TW_OK)
        driver->simulator.clear_faults();
    return status;
}

tw_status tw_cuda_launch_simulated(const tw_host_launch *launch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_forks_wait);
    tw_gpu_visit visit;
    lock();
    tw_status status = tw_gpu_enter(launch->gpu, &visit);
    if (status == TW_OK) {
        status = run(launch);
        tw_gpu_leave(visit);
    }
    unlock();
    return status;
}
