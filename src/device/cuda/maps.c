#include "device/cuda/maps.h"

#include "device/cuda/work.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SMALL_TENSOR_BYTES = 128 << 10,
    FAULTY_WORD = 1,
    FAULTY_BIT = 21
};

static int64_t combine(tw_map_action action, int64_t x, int64_t y)
{
    if (action == TW_MAP_DIVIDE)
        return y > 0 ? x / y : 0;
    if (action == TW_MAP_MULTIPLY)
        return (int64_t)((uint64_t)x * (uint64_t)y);
    return (int64_t)((uint64_t)x + (action == TW_MAP_ADD ? (uint64_t)y : 0 - (uint64_t)y));
}

static int64_t wrap(const tw_map_step *step, int64_t value)
{
    uint64_t sign = (uint64_t)step->is_signed << (step->bits - 1);
    return (int64_t)((((uint64_t)value & UINT64_MAX >> (64 - step->bits)) ^ sign) - sign);
}

static void evaluate(const tw_map_recipe *recipe, const uint64_t *arguments, int64_t *stack)
{
    int count = 0;
    for (const tw_map_step *step = recipe->steps; step < recipe->steps + recipe->step_count;
         step++) {
        int64_t value = step->number;
        if (step->action == TW_MAP_ARGUMENT) {
            value = (int64_t)arguments[step->number];
        } else if (step->action == TW_MAP_CAST) {
            value = stack[--count];
        } else if (step->action != TW_MAP_CONSTANT) {
            count -= 2;
            value = combine(step->action, stack[count], stack[count + 1]);
        }
        stack[count++] = wrap(step, value);
    }
}

/* Drivers set a bit with which Blackwell faults now and then on a small tensor that is not dense.
   Clearing it is NVIDIA's own remedy. Drivers that name CUDA 13.3 are reported to need it still. */
static void mend(tw_cu_map *map, const tw_map_recipe *recipe, const int64_t *lengths,
                 const uint64_t *strides)
{
    double span = (double)lengths[0] * recipe->element_bytes;
    for (uint32_t axis = 1; axis < recipe->rank; axis++)
        span += (double)(lengths[axis] - 1) * (double)strides[axis - 1];
    if (span < SMALL_TENSOR_BYTES)
        map->opaque[FAULTY_WORD] &= ~(UINT64_C(1) << FAULTY_BIT);
}

/* False for a tensor that no map can describe. */
static bool encode(const tw_cuda_api *api, const tw_map_recipe *recipe, const uint64_t *arguments,
                   tw_cu_map *map)
{
    static const unsigned steps[TW_MAX_MAP_RANK] = {1, 1, 1, 1, 1};
    int64_t fields[TW_MAX_MAP_STEPS] = {0};
    evaluate(recipe, arguments, fields);
    uint64_t lengths[TW_MAX_MAP_RANK] = {0};
    uint64_t strides[TW_MAX_MAP_RANK] = {0};
    bool is_spread = recipe->type == TW_MAP_SPREAD;
    uint64_t alignment = is_spread ? 2 * TW_MAP_ALIGNMENT : TW_MAP_ALIGNMENT;
    bool fits = (uint64_t)fields[0] % alignment == 0 &&
                (!is_spread || (fields[1] > 0 && fields[1] % TW_SPREAD_BOX_BYTES == 0));
    for (uint32_t axis = 0; axis < recipe->rank; axis++) {
        lengths[axis] = (uint64_t)fields[1 + axis] << (is_spread && !axis);
        fits &= lengths[axis] - 1 < UINT32_MAX;
        if (!axis)
            continue;
        uint64_t stride = (uint64_t)fields[recipe->rank + axis];
        strides[axis - 1] = stride * recipe->element_bytes;
        fits &= stride < TW_MAP_STRIDE_LIMIT / recipe->element_bytes &&
                strides[axis - 1] % alignment == 0;
    }
    unsigned type = recipe->type == TW_MAP_BF16 ? TW_CU_MAP_BF16
                    : is_spread                 ? TW_CU_MAP_SPREAD
                                                : recipe->type;
    if (!fits || TW_CUDA_TRY(api, map_encode, map, type, recipe->rank, (void *)(uintptr_t)fields[0],
                             lengths, strides, recipe->box, steps, 0, recipe->swizzle,
                             TW_CU_MAP_FETCH_128, 0) != TW_CU_SUCCESS)
        return false;
    mend(map, recipe, fields + 1, strides);
    return true;
}

/* On a stream of its own, since the caller's may be being captured. */
static tw_status clear_locks(tw_gpu *gpu, tw_cu_address workspace)
{
    void *zeros = calloc(1, TW_WORKSPACE_LOCK_BYTES);
    if (!zeros)
        return tw_fail_memory();
    tw_placement place = {.gpu = gpu};
    tw_cu_stream stream = NULL;
    tw_status status = tw_gpu_stream_create(gpu, 0, &stream);
    if (status == TW_OK) {
        tw_gpu_call call;
        if (tw_gpu_call_begin(gpu, &call))
            call.result = TW_CUDA_TRY(call.api, copy, workspace, (uintptr_t)zeros,
                                      TW_WORKSPACE_LOCK_BYTES, stream);
        if (!call.result)
            call.result = call.api->stream_wait(stream);
        status = tw_gpu_call_end(&call, "prepare the workspace for tensor maps");
        place.stream = stream;
        tw_gpu_stream_destroy(&place);
    }
    free(zeros);
    return status;
}

static tw_status allocate_workspace(tw_gpu *gpu, tw_cu_address *workspace)
{
    TW_GPU_RETURN_CALL(gpu, "allocate the workspace for tensor maps", allocate, workspace,
                       TW_WORKSPACE_LOCK_BYTES + (size_t)TW_WORKSPACE_SLOTS * TW_SLOT_BYTES);
}

static tw_status create_workspace(tw_gpu *gpu)
{
    tw_cu_address workspace = 0;
    tw_status status = allocate_workspace(gpu, &workspace);
    if (status != TW_OK)
        return status;
    status = clear_locks(gpu, workspace);
    if (status == TW_OK)
        atomic_store(&gpu->workspace, workspace);
    else
        TW_GPU_CALL_QUIETLY(gpu, release, workspace);
    return status;
}

static tw_status find_workspace(tw_gpu *gpu, tw_cu_address *workspace)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    tw_status status = TW_OK;
    if (!atomic_load(&gpu->workspace)) {
        pthread_mutex_lock(&lock);
        status = atomic_load(&gpu->workspace) ? TW_OK : create_workspace(gpu);
        pthread_mutex_unlock(&lock);
    }
    *workspace = atomic_load(&gpu->workspace);
    return status;
}

tw_status tw_maps_prepare(tw_gpu *gpu, const tw_cuda_code *code, const uint64_t *arguments,
                          tw_launch_maps *maps, void **parameters)
{
    maps->usable = 0;
    for (int i = 0; i < code->map_count; i++) {
        if (encode(&gpu->driver->api, &code->maps[i], arguments, &maps->maps[i]))
            maps->usable |= 1U << i;
        else
            maps->maps[i] = (tw_cu_map){0};
        *parameters++ = &maps->maps[i];
    }
    if (code->map_count)
        *parameters++ = &maps->usable;
    *parameters = &maps->workspace;
    return code->builds_maps ? find_workspace(gpu, &maps->workspace) : TW_OK;
}
