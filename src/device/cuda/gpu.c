#include "device/cuda/gpu.h"

#include "device/cuda/faults.h"

tw_status tw_gpu_get(int device, tw_gpu **gpu)
{
    int ordinal = device - TW_CUDA(0);
    if (ordinal < 0)
        return tw_fail(TW_ERROR_VALUE, "device %d is not a GPU; name one with TW_CUDA(n)", device);
    const tw_cuda_driver *driver = NULL;
    tw_status status = tw_cuda_driver_open(&driver);
    if (status != TW_OK)
        return status;
    if (ordinal >= driver->gpu_count)
        return tw_fail(TW_ERROR_DEVICE, "there is no cuda:%d; the driver shows %d GPU%s", ordinal,
                       driver->gpu_count, driver->gpu_count == 1 ? "" : "s");
    *gpu = &driver->gpus[ordinal];
    return TW_OK;
}

static inline tw_cu_result enter(tw_gpu *gpu, tw_gpu_visit *visit)
{
    const tw_cuda_api *api = &gpu->driver->api;
    tw_cu_context primary = atomic_load_explicit(&gpu->context, memory_order_acquire);
    tw_cu_context current = NULL;
    tw_cu_result result = TW_CU_SUCCESS;
    if (!primary) {
        /* It is never released, so it does not matter if two threads retain it. */
        result = api->context_retain(&primary, gpu->handle);
        if (!result)
            atomic_store(&gpu->context, primary);
    }
    if (!result)
        result = api->context_current(&current);
    *visit = (tw_gpu_visit){gpu, current != primary};
    if (!result && visit->pushed)
        result = api->context_push(primary);
    return result;
}

tw_status tw_gpu_enter(tw_gpu *gpu, tw_gpu_visit *visit)
{
    return tw_cuda_check(gpu->driver, enter(gpu, visit), "use cuda:%d", gpu->ordinal);
}

void tw_gpu_leave(tw_gpu_visit visit)
{
    tw_cu_context popped = NULL;
    if (visit.pushed)
        visit.gpu->driver->api.context_pop(&popped);
}

unsigned tw_gpu_ignore_captures(const tw_gpu *gpu)
{
    unsigned mode = TW_CU_CAPTURE_RELAXED;
    gpu->driver->api.swap_capture_mode(&mode);
    return mode;
}

void tw_gpu_heed_captures(const tw_gpu *gpu, unsigned mode)
{
    gpu->driver->api.swap_capture_mode(&mode);
}

bool tw_gpu_call_begin(tw_gpu *gpu, tw_gpu_call *call)
{
    call->api = &gpu->driver->api;
    call->result = enter(gpu, &call->visit);
    call->has_entered = call->result == TW_CU_SUCCESS;
    call->capture_mode = call->has_entered ? tw_gpu_ignore_captures(gpu) : 0;
    return call->has_entered;
}

void tw_gpu_call_end_quietly(const tw_gpu_call *call)
{
    if (!call->has_entered)
        return;
    tw_gpu_heed_captures(call->visit.gpu, call->capture_mode);
    tw_gpu_leave(call->visit);
}

tw_status tw_gpu_call_end(const tw_gpu_call *call, const char *deed)
{
    const tw_gpu *gpu = call->visit.gpu;
    tw_gpu_call_end_quietly(call);
    return tw_cuda_check(gpu->driver, call->result, "%s on cuda:%d", deed, gpu->ordinal);
}

tw_status tw_gpu_reset(tw_gpu *gpu)
{
    const tw_cuda_driver *driver = gpu->driver;
    tw_cu_result result = TW_CUDA_TRY(&driver->api, context_reset, gpu->handle);
    /* Retaining the context again is what starts it. */
    atomic_store(&gpu->context, NULL);
    atomic_store(&gpu->faults, NULL);
    atomic_store(&gpu->workspace, 0);
    for (tw_gpu *other = driver->gpus; other < driver->gpus + driver->gpu_count; other++) {
        uint64_t kept = other == gpu ? 0 : ~(UINT64_C(1) << gpu->ordinal);
        atomic_fetch_and(&other->peers_asked, kept);
        atomic_fetch_and(&other->peers_reached, kept);
    }
    return tw_cuda_check(driver, result, "reset cuda:%d", gpu->ordinal);
}

tw_status tw_gpu_wait(tw_gpu *gpu, void *stream)
{
    tw_gpu_visit visit;
    tw_status status = tw_gpu_enter(gpu, &visit);
    if (status != TW_OK)
        return status;
    status = tw_cuda_check(gpu->driver, gpu->driver->api.stream_wait(stream),
                           "finish the work on cuda:%d", gpu->ordinal);
    if (status == TW_OK)
        status = tw_faults_report_replayed(gpu);
    tw_gpu_leave(visit);
    return status;
}

bool tw_gpu_map_address(tw_gpu *gpu, uint64_t *address)
{
    tw_gpu_visit visit;
    tw_cu_address mapped = 0;
    if (tw_gpu_enter(gpu, &visit) != TW_OK)
        return false;
    tw_cu_result result =
        gpu->driver->api.pointer_attribute(&mapped, TW_CU_POINTER_ADDRESS, *address);
    tw_gpu_leave(visit);
    if (!result)
        *address = mapped;
    return !result;
}
