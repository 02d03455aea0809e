/* A step on a GPU. cuFFT gets packed arrays, and a work area from our pool for each call, so one
   plan may be at work on several streams. It does not scale, so that is a kernel of ours. */
#include "array/elementwise.h"
#include "array/fft/cache.h"
#include "array/fft/cufft_api.h"
#include "array/routine.h"
#include "device/cuda/gpu.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

static tw_cufft_api api;

#define SYMBOL(ours, theirs, parameters) {#theirs, offsetof(tw_cufft_api, ours), false},
static const tw_vendor_symbol symbols[] = {TW_CUFFT_FUNCTIONS(SYMBOL)};

static tw_vendor cufft = {
    .library = TW_NVIDIA_CUFFT,
    .package = "nvidia-cufft",
    .symbols = symbols,
    .symbol_count = TW_COUNT_OF(symbols),
    .api = &api,
};

tw_status tw_cufft_open(void)
{
    return tw_vendor_open(&cufft);
}

/* ---- Plans ---- */

typedef struct cached_plan {
    tw_fft_entry entry;
    tw_gpu *gpu;
    tw_cufft_handle handle;
    size_t work_bytes;
    pthread_mutex_t lock; /* the handle holds a call's stream and work area */
} cached_plan;

static tw_cufft_type type_of(const tw_fft_key *key)
{
    static const tw_cufft_type types[][2] = {
        [TW_FFT_COMPLEX] = {TW_CUFFT_C2C, TW_CUFFT_Z2Z},
        [TW_FFT_FROM_REAL] = {TW_CUFFT_R2C, TW_CUFFT_D2Z},
        [TW_FFT_TO_REAL] = {TW_CUFFT_C2R, TW_CUFFT_Z2D},
    };
    return types[key->form][key->part == TW_F64];
}

static int rank_of(const tw_fft_key *key)
{
    int rank = 0;
    while (rank < TW_CUFFT_MOST_AXES && key->lengths[rank])
        rank++;
    return rank;
}

static tw_status refuse(const char *deed, const tw_fft_key *key, tw_cufft_result result)
{
    bool lacks_memory = result == TW_CUFFT_ALLOC_FAILED;
    bool is_size = result == TW_CUFFT_INVALID_SIZE || result == TW_CUFFT_NOT_SUPPORTED;
    const char *reason = is_size ? "it lacks that size" : "it failed";
    return tw_fail(lacks_memory ? TW_ERROR_MEMORY : TW_ERROR_DEVICE,
                   "cuFFT cannot %s %" PRId64 " transforms of shape %s on cuda:%d: %s (status %u)",
                   deed, key->lines, tw_shape_spell(rank_of(key), key->lengths).text,
                   key->device - TW_CUDA(0), lacks_memory ? "out of memory" : reason, result);
}

static void destroy_plan(tw_fft_entry *entry)
{
    cached_plan *plan = (cached_plan *)entry;
    if (entry->key.epoch == tw_vendor_epoch(entry->key.device)) {
        tw_gpu_call call;
        if (tw_gpu_call_begin(plan->gpu, &call))
            api.destroy(plan->handle);
        tw_gpu_call_end_quietly(&call);
    }
    pthread_mutex_destroy(&plan->lock);
    free(plan);
}

/* Without shapes, cuFFT takes each line to be packed and to follow the last. */
static tw_cufft_result configure(cached_plan *plan, const tw_fft_key *key)
{
    long long lengths[TW_CUFFT_MOST_AXES];
    for (int i = 0; i < TW_CUFFT_MOST_AXES; i++)
        lengths[i] = key->lengths[i];
    long long *shape = key->interleaves_lines ? lengths : NULL;
    long long stride = key->interleaves_lines ? key->lines : 1;
    tw_cufft_result result = api.create(&plan->handle);
    if (result)
        return result;
    result = api.set_auto_allocation(plan->handle, 0);
    if (!result)
        result = api.make_plan(plan->handle, rank_of(key), lengths, shape, stride, 1, shape, stride,
                               1, type_of(key), key->lines, &plan->work_bytes);
    if (result)
        api.destroy(plan->handle);
    return result;
}

static tw_status try_to_plan(cached_plan *plan, const tw_fft_key *key)
{
    tw_gpu_call call;
    tw_cufft_result result = tw_gpu_call_begin(plan->gpu, &call) ? configure(plan, key) : 0;
    tw_status status = tw_gpu_call_end(&call, "plan a transform");
    return status == TW_OK && result ? refuse("plan", key, result) : status;
}

/* Plans hold tables in the GPU's memory. */
static void relieve_pressure(void *data, int device, bool is_urgent)
{
    (void)data;
    if (is_urgent && device != TW_CPU)
        tw_fft_cache_forget(device);
}

static tw_status make_plan(const tw_fft_key *key, tw_fft_entry **entry)
{
    static atomic_bool has_hook;
    if (!atomic_exchange(&has_hook, true) && tw_memory_add_hook(relieve_pressure, NULL) != TW_OK)
        has_hook = false;
    cached_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return tw_fail_memory();
    tw_status status = tw_gpu_get(key->device, &plan->gpu);
    if (status == TW_OK)
        status = try_to_plan(plan, key);
    if (status == TW_ERROR_MEMORY) {
        tw_fft_cache_forget(key->device);
        if (tw_memory_reclaim(key->device) == TW_OK)
            status = try_to_plan(plan, key);
    }
    if (status != TW_OK) {
        free(plan);
        return status;
    }
    pthread_mutex_init(&plan->lock, NULL);
    plan->entry.destroy = destroy_plan;
    *entry = &plan->entry;
    return TW_OK;
}

/* ---- Running ---- */

typedef struct job {
    tw_fft_entry *entry;
    void *input;
    void *output;
    void *work_area;
    int direction;
} job;

static tw_cufft_result execute(const job *j, tw_cufft_handle handle)
{
    switch (type_of(&j->entry->key)) {
    case TW_CUFFT_C2C:
        return api.c2c(handle, j->input, j->output, j->direction);
    case TW_CUFFT_Z2Z:
        return api.z2z(handle, j->input, j->output, j->direction);
    case TW_CUFFT_R2C:
        return api.r2c(handle, j->input, j->output);
    case TW_CUFFT_D2Z:
        return api.d2z(handle, j->input, j->output);
    case TW_CUFFT_C2R:
        return api.c2r(handle, j->input, j->output);
    default:
        return api.z2d(handle, j->input, j->output);
    }
}

static tw_status run_job(const void *data, const tw_vendor_site *site)
{
    const job *j = data;
    cached_plan *plan = (cached_plan *)j->entry;
    pthread_mutex_lock(&plan->lock);
    tw_cufft_result result = api.set_stream(plan->handle, site->stream);
    if (!result)
        result = api.set_work_area(plan->handle, j->work_area);
    if (!result)
        result = execute(j, plan->handle);
    pthread_mutex_unlock(&plan->lock);
    return result ? refuse("run", &plan->entry.key, result) : TW_OK;
}

static tw_status submit(const tw_fft_key *key, bool is_inverse, const tw_array *input,
                        const tw_array *output)
{
    static const tw_routine routine = {run_job, &cufft};
    job j = {
        .input = tw_array_data(input),
        .output = tw_array_data(output),
        .direction = is_inverse ? TW_CUFFT_INVERSE : TW_CUFFT_FORWARD,
    };
    tw_status status = tw_fft_cache_get(key, make_plan, &j.entry);
    if (status != TW_OK)
        return status;
    size_t work_bytes = ((cached_plan *)j.entry)->work_bytes;
    tw_array *work = NULL;
    status = tw_array_empty(key->device, TW_U8, 1, &(int64_t){work_bytes ? (int64_t)work_bytes : 1},
                            &work);
    if (status == TW_OK) {
        j.work_area = tw_array_data(work);
        status = tw_routine_submit(&(tw_routine_call){
            .routine = &routine,
            .name = "cuFFT",
            .device = key->device,
            .data = &j,
            .size = sizeof j,
            .retain = tw_fft_call_retain,
            .release = tw_fft_call_release,
            .reads = {input},
            .writes = {output, work, key->form == TW_FFT_TO_REAL ? input : NULL},
        });
    }
    tw_array_release(work);
    tw_fft_entry_release(j.entry);
    return status;
}

/* ---- Layouts ---- */

/* With the step's axes in their order, either first or last. */
static tw_array arranged(const tw_array *array, const tw_fft_step *step, bool puts_first)
{
    tw_array view = *array;
    int next_other = puts_first ? step->axis_count : 0;
    int first_own = puts_first ? 0 : array->rank - step->axis_count;
    for (int axis = 0; axis < array->rank; axis++) {
        int index = 0;
        while (index < step->axis_count && step->axes[index] != axis)
            index++;
        int place = index < step->axis_count ? first_own + index : next_other++;
        view.shape[place] = array->shape[axis];
        view.strides[place] = array->strides[axis];
    }
    return view;
}

/* Even real values must be aligned as complex ones are. */
static bool is_packed(const tw_array *view)
{
    size_t alignment = 2 * tw_dtype_size(tw_dtype_part(view->dtype));
    return tw_array_is_contiguous(view) && (uintptr_t)tw_array_data(view) % alignment == 0;
}

/* Complex columns need no copy. */
static bool interleaves_lines(const tw_fft_step *step)
{
    tw_array rows = arranged(step->source, step, false);
    tw_array columns = arranged(step->source, step, true);
    return step->form == TW_FFT_COMPLEX && !is_packed(&rows) && is_packed(&columns);
}

/* cuFFT's result is undefined unless the first value, and the last for an even length, is real. */
static tw_status make_ends_real(const tw_array *spectra, int64_t length)
{
    int last = spectra->rank - 1;
    tw_array ends = *spectra;
    tw_view_slice(&ends, last, 0, length % 2 ? 1 : 2, length / 2);
    return tw_array_real_into(tw_of(&ends), &ends);
}

static tw_fft_key key_of(const tw_fft_step *step)
{
    int device = step->source->device;
    tw_fft_key key = {
        .device = device,
        .epoch = tw_vendor_epoch(device),
        .part = tw_dtype_part(step->source->dtype),
        .form = step->form,
        .interleaves_lines = interleaves_lines(step),
        .lines = tw_array_size(step->source),
    };
    for (int i = 0; i < step->axis_count; i++) {
        key.lengths[i] = tw_fft_step_length(step, i);
        key.lines /= step->source->shape[step->axes[i]];
    }
    return key;
}

tw_status tw_fft_step_on_gpu(const tw_fft_step *step)
{
    tw_fft_key key = key_of(step);
    tw_array source = arranged(step->source, step, key.interleaves_lines);
    tw_array target = arranged(step->target, step, key.interleaves_lines);
    bool spoils_input = step->form == TW_FFT_TO_REAL;
    tw_array *copy = NULL;
    tw_array *staged = NULL;
    tw_status status = TW_OK;
    if (!is_packed(&source) || (spoils_input && !step->may_spoil_source))
        status = tw_array_copy(&source, key.device, &copy);
    if (status == TW_OK && !is_packed(&target))
        status = tw_array_empty(key.device, target.dtype, target.rank, target.shape, &staged);
    const tw_array *input = copy ? copy : &source;
    const tw_array *output = staged ? staged : &target;
    if (status == TW_OK && spoils_input)
        status = make_ends_real(input, key.lengths[0]);
    if (status == TW_OK)
        status = submit(&key, step->is_inverse, input, output);
    if (status == TW_OK && step->scale != 1)
        status = tw_array_multiply_into(tw_of(output), tw_of_real(step->scale), &target);
    else if (status == TW_OK && staged)
        status = tw_array_copy_into(staged, &target);
    tw_array_release(copy);
    tw_array_release(staged);
    return status;
}
