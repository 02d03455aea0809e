/* Reaches that overlap share one copy, and each copy is aligned as its original is, so the kernel
   sees the overlaps and alignments that it was compiled for. */
#include "device/cuda/gpu.h"
#include "device/cuda/host_memory.h"
#include "device/cuda/module.h"

#include <stdlib.h>
#include <tilewright/kernel.h>

enum {
    KEPT_ALIGNMENT = 256 /* the least that the driver gives an allocation */
};

typedef struct {
    uintptr_t begin;
    uintptr_t end;
    tw_cu_address allocation;
} stretch;

typedef struct {
    const tw_host_launch *launch;
    stretch stretches[TW_MAX_ARGUMENTS];
    int count;
} staging;

static int by_beginning(const void *a, const void *b)
{
    uintptr_t first = ((const stretch *)a)->begin;
    uintptr_t second = ((const stretch *)b)->begin;
    return (first > second) - (first < second);
}

static tw_status refuse(const tw_host_launch *launch)
{
    return tw_fail(TW_ERROR_VALUE,
                   "TILEWRIGHT_HOST_ON_GPU cannot copy what %s may reach, since a pointer has no "
                   "known bounds; pass arrays, or memory that is on the GPU",
                   launch->program->image.name);
}

static tw_status find_stretches(staging *s)
{
    const tw_host_launch *launch = s->launch;
    if (tw_cuda_program_code(launch->program)->makes_pointers)
        return refuse(launch);
    int count = 0;
    for (int i = 0; i < launch->pointer_count; i++) {
        const tw_reach *reach = &launch->pointers[i];
        if (!tw_reach_is_known(reach))
            return refuse(launch);
        if (reach->begin < reach->end)
            s->stretches[count++] = (stretch){reach->begin, reach->end, 0};
    }
    qsort(s->stretches, (size_t)count, sizeof *s->stretches, by_beginning);
    for (int i = 0; i < count; i++) {
        stretch *last = s->count ? &s->stretches[s->count - 1] : NULL;
        if (!last || s->stretches[i].begin >= last->end)
            s->stretches[s->count++] = s->stretches[i];
        else if (s->stretches[i].end > last->end)
            last->end = s->stretches[i].end;
    }
    return TW_OK;
}

/* What to add to a host address within the reach to find its copy. */
static uint64_t shift_of(const staging *s, const tw_reach *reach)
{
    for (const stretch *at = s->stretches; at < s->stretches + s->count; at++) {
        if (at->begin <= reach->begin && reach->begin < at->end)
            return at->allocation + at->begin % KEPT_ALIGNMENT - at->begin;
    }
    return 0;
}

static tw_cu_result copy_in(staging *s)
{
    const tw_cuda_api *api = &s->launch->gpu->driver->api;
    tw_cu_result result = TW_CU_SUCCESS;
    for (stretch *at = s->stretches; !result && at < s->stretches + s->count; at++) {
        size_t lead = at->begin % KEPT_ALIGNMENT;
        size_t size = at->end - at->begin;
        result = api->allocate(&at->allocation, lead + size);
        if (!result)
            result = api->copy_in(at->allocation + lead, (const void *)at->begin, size);
    }
    return result;
}

static tw_cu_result copy_out(const staging *s)
{
    const tw_host_launch *launch = s->launch;
    const tw_cuda_api *api = &launch->gpu->driver->api;
    tw_cu_result result = api->stream_wait(NULL);
    for (int i = 0; !result && i < launch->pointer_count; i++) {
        const tw_reach *reach = &launch->pointers[i];
        if (launch->program->image.parameters[reach->slot].may_write && reach->begin < reach->end)
            result = api->copy_out((void *)reach->begin, reach->begin + shift_of(s, reach),
                                   reach->end - reach->begin);
    }
    return result;
}

static tw_status run(staging *s)
{
    const tw_host_launch *launch = s->launch;
    const tw_cuda_driver *driver = launch->gpu->driver;
    const char *name = launch->program->image.name;
    tw_status status = tw_cuda_check(driver, copy_in(s), "copy the arguments of %s", name);
    if (status != TW_OK)
        return status;
    for (int i = 0; i < launch->pointer_count; i++)
        launch->arguments[launch->pointers[i].slot] += shift_of(s, &launch->pointers[i]);
    tw_placement place = {.gpu = launch->gpu};
    status = tw_program_launch_at(launch->program, launch->grid, launch->arguments, &place);
    return status != TW_OK ? status : tw_cuda_check(driver, copy_out(s), "run %s", name);
}

tw_status tw_cuda_launch_staged(const tw_host_launch *launch)
{
    staging s = {.launch = launch};
    tw_gpu_visit visit;
    tw_status status = find_stretches(&s);
    if (status == TW_OK)
        status = tw_gpu_enter(launch->gpu, &visit);
    if (status != TW_OK)
        return status;
    status = run(&s);
    for (int i = 0; i < s.count && s.stretches[i].allocation; i++)
        launch->gpu->driver->api.release(s.stretches[i].allocation);
    tw_gpu_leave(visit);
    return status;
}
