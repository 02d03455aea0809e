/* The CUDA device. A launch returns once it is on its stream, unless the kernel has assertions:
   then it is waited for, so that a failure is reported by the call that caused it. */
#include "device/cuda/faults.h"
#include "device/cuda/gpu.h"
#include "device/cuda/maps.h"
#include "device/cuda/module.h"

#include <tilewright/kernel.h>

enum {
    MAX_GRID_YZ = 65535,
    OTHER_PARAMETERS = 3 /* the fault, which maps are usable, and the workspace */
};

typedef struct {
    const tw_program *program;
    const tw_cuda_module *module;
    const int32_t *grid;
    const uint64_t *arguments;
    tw_cu_stream stream;
} submission;

/* The driver reads as many bytes of each slot as the kernel's parameter has: the low ones. */
static tw_status submit(const submission *s, tw_cuda_fault *fault)
{
    const tw_cuda_driver *driver = s->module->gpu->driver;
    const tw_cuda_code *code = tw_cuda_program_code(s->program);
    int count = s->program->image.parameter_count;
    void *parameters[TW_MAX_ARGUMENTS + TW_MAX_HOST_MAPS + OTHER_PARAMETERS];
    for (int i = 0; i < count; i++)
        parameters[i] = (void *)&s->arguments[i];
    parameters[count] = &fault;
    tw_launch_maps maps;
    if (code->map_count || code->builds_maps) {
        tw_status status = tw_maps_prepare(s->module->gpu, code, s->arguments, &maps,
                                           parameters + count + code->asserts);
        if (status != TW_OK)
            return status;
    }

    unsigned x = (unsigned)s->grid[0];
    unsigned y = (unsigned)s->grid[1];
    unsigned z = (unsigned)s->grid[2];
    unsigned threads = (unsigned)code->warps * TW_WARP_SIZE;
    unsigned shared = (unsigned)code->shared_bytes;
    tw_cu_function function = s->module->function;
    tw_cu_result result = code->is_cooperative
                              ? driver->api.launch_together(function, x, y, z, threads, 1, 1,
                                                            shared, s->stream, parameters)
                              : driver->api.launch(function, x, y, z, threads, 1, 1, shared,
                                                   s->stream, parameters, NULL);
    return tw_cuda_check(driver, result, "launch %s", s->program->image.name);
}

static tw_status submit_and_wait(const submission *s)
{
    tw_gpu *gpu = s->module->gpu;
    const char *name = s->program->image.name;
    tw_cuda_fault *fault = NULL;
    tw_status status = tw_faults_borrow(gpu, &fault);
    if (status != TW_OK)
        return status;
    status = submit(s, fault);
    if (status == TW_OK)
        status =
            tw_cuda_check(gpu->driver, gpu->driver->api.stream_wait(s->stream), "run %s", name);
    if (status == TW_OK)
        status = tw_faults_report(gpu, fault, name);
    tw_faults_return(gpu, fault);
    return status;
}

static tw_status submit_with_assertions(const submission *s)
{
    tw_gpu *gpu = s->module->gpu;
    unsigned capture = TW_CU_NOT_CAPTURING;
    tw_status status =
        tw_cuda_check(gpu->driver, gpu->driver->api.stream_capturing(s->stream, &capture),
                      "launch %s", s->program->image.name);
    if (status != TW_OK)
        return status;
    if (capture == TW_CU_NOT_CAPTURING)
        return submit_and_wait(s);
    tw_cuda_fault *fault = NULL;
    status = tw_faults_share(gpu, &fault);
    return status != TW_OK ? status : submit(s, fault);
}

static tw_status cuda_launch(tw_program *program, const int32_t grid[3], const uint64_t *arguments,
                             const tw_placement *place)
{
    if (grid[1] > MAX_GRID_YZ || grid[2] > MAX_GRID_YZ)
        return tw_fail(TW_ERROR_VALUE,
                       "the grid of %s is (%d, %d, %d), but a GPU takes at most %d programs on "
                       "axes 1 and 2; put the long axis first",
                       program->image.name, grid[0], grid[1], grid[2], MAX_GRID_YZ);
    submission s = {program, tw_cuda_module_find(program, place->gpu), grid, arguments,
                    place->stream};
    tw_gpu_visit visit;
    tw_status status = s.module ? TW_OK : tw_cuda_module_load(program, place->gpu, NULL, &s.module);
    if (status == TW_OK)
        status = tw_gpu_enter(place->gpu, &visit);
    if (status != TW_OK)
        return status;
    status = tw_faults_report_replayed(place->gpu);
    if (status == TW_OK && tw_cuda_program_code(program)->asserts)
        status = submit_with_assertions(&s);
    else if (status == TW_OK)
        status = submit(&s, NULL);
    tw_gpu_leave(visit);
    return status;
}

/* Even a plain launch blocks while the stream's queue is full. */
static bool cuda_is_brief(const tw_program *program, const int32_t grid[3])
{
    (void)program;
    (void)grid;
    return false;
}

const tw_device *tw_cuda_device(void)
{
    static const tw_device device = {
        .name = "cuda",
        .load = tw_cuda_program_load,
        .unload = tw_cuda_program_unload,
        .is_brief = cuda_is_brief,
        .launch = cuda_launch,
    };
    return &device;
}
