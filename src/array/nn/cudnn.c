/* Descriptors are small records on the host, so each call makes its own. */
#include "array/nn/cudnn.h"

#include "array/nn/cudnn_api.h"
#include "array/routine.h"

enum {
    MOST_RANK = 2 + TW_AXES,
    ALIGNMENT = 16
};

static tw_cudnn_api api;

static int create_handle(void **handle)
{
    tw_cudnn_handle made = NULL;
    tw_cudnn_status status = api.create(&made);
    *handle = made;
    return (int)status;
}

static int destroy_handle(void *handle)
{
    return (int)api.destroy(handle);
}

static int set_stream(void *handle, void *stream)
{
    return (int)api.set_stream(handle, stream);
}

#define SYMBOL(ours, theirs, result, parameters) {#theirs, offsetof(tw_cudnn_api, ours), false},
static const tw_vendor_symbol symbols[] = {TW_CUDNN_FUNCTIONS(SYMBOL)};

static tw_vendor cudnn = {
    .library = TW_NVIDIA_CUDNN,
    .package = "nvidia-cudnn-cu13",
    .symbols = symbols,
    .symbol_count = TW_COUNT_OF(symbols),
    .api = &api,
    .create_handle = create_handle,
    .destroy_handle = destroy_handle,
    .set_stream = set_stream,
};

static tw_status find_library(int device, bool *is_found)
{
    tw_status status = tw_library_runs_on_gpu(device) ? tw_vendor_open(&cudnn) : TW_ERROR_DEVICE;
    *is_found = status == TW_OK;
    return status == TW_ERROR_DEVICE ? TW_OK : status;
}

static tw_status report(const char *work, tw_cudnn_status status)
{
    if (status == TW_CUDNN_STATUS_SUCCESS)
        return TW_OK;
    return tw_fail(TW_ERROR_DEVICE, "cuDNN's %s failed: %s", work, api.describe_status(status));
}

/* ---- Tensors ---- */

typedef struct tensor {
    void *data;
    tw_dtype dtype;
    int rank;
    int shape[MOST_RANK];
} tensor;

static bool suits(const tw_array *array)
{
    return tw_array_size(array) <= INT32_MAX && (uintptr_t)tw_array_data(array) % ALIGNMENT == 0;
}

/* `lengths` are the last `count` of TW_AXES. */
static tensor tensor_of(const tw_array *array, int64_t first, int64_t second,
                        const int64_t *lengths, int count)
{
    tensor t = {tw_array_data(array), array->dtype, 2 + count, {(int)first, (int)second}};
    for (int i = 0; i < count; i++)
        t.shape[2 + i] = (int)lengths[TW_AXES - count + i];
    return t;
}

static unsigned code_of(tw_dtype dtype)
{
    if (tw_dtype_size(dtype) == 2)
        return dtype == TW_F16 ? TW_CUDNN_DATA_HALF : TW_CUDNN_DATA_BFLOAT16;
    return dtype == TW_F64 ? TW_CUDNN_DATA_DOUBLE : TW_CUDNN_DATA_FLOAT;
}

/* Factors are doubles for double tensors, and floats for all others. */
static const void *factor(tw_dtype dtype, int value)
{
    static const double doubles[] = {0, 1};
    static const float floats[] = {0, 1};
    return dtype == TW_F64 ? (const void *)&doubles[value] : (const void *)&floats[value];
}

static tw_cudnn_status describe_tensor(const tensor *t, tw_cudnn_tensor *described)
{
    int strides[MOST_RANK];
    for (int axis = t->rank - 1, stride = 1; axis >= 0; stride *= t->shape[axis--])
        strides[axis] = stride;
    tw_cudnn_status status = api.create_tensor(described);
    return status ? status
                  : api.set_tensor(*described, code_of(t->dtype), t->rank, t->shape, strides);
}

/* ---- Softmax ---- */

typedef struct softmax_call {
    tensor x;
    void *y;
    unsigned algorithm;
} softmax_call;

static tw_status run_softmax(const void *data, const tw_vendor_site *site)
{
    const softmax_call *call = data;
    tw_dtype dtype = call->x.dtype;
    tw_cudnn_tensor both = NULL;
    tw_cudnn_status status = describe_tensor(&call->x, &both);
    if (!status)
        status = api.softmax(site->handle, call->algorithm, TW_CUDNN_SOFTMAX_MODE_CHANNEL,
                             factor(dtype, 1), both, call->x.data, factor(dtype, 0), both, call->y);
    if (both)
        api.destroy_tensor(both);
    return report("softmax", status);
}

tw_status tw_cudnn_softmax(const tw_array *x, const tw_array *y, bool is_log, bool *is_done)
{
    static const tw_routine routine = {run_softmax, &cudnn};
    *is_done = false;
    /* Whether cuDNN's softmax takes bfloat16 depends on the chip and the release. */
    bool is_suited = suits(x) && suits(y) && x->dtype != TW_BF16;
    tw_status status = is_suited ? find_library(x->device, is_done) : TW_OK;
    if (!*is_done)
        return status;
    /* The other algorithm, CUDNN_SOFTMAX_FAST, overflows. */
    softmax_call call = {
        .x = tensor_of(x, x->shape[0], x->shape[1], (int64_t[]){1, x->shape[2], 1}, 2),
        .y = tw_array_data(y),
        .algorithm = is_log ? TW_CUDNN_SOFTMAX_LOG : TW_CUDNN_SOFTMAX_ACCURATE,
    };
    return tw_routine_submit(&(tw_routine_call){
        .routine = &routine,
        .name = "cuDNN softmax",
        .device = x->device,
        .data = &call,
        .size = sizeof call,
        .reads = {x},
        .writes = {y},
    });
}

/* ---- Convolution ---- */

typedef struct method {
    bool exists;
    unsigned algorithm;
    size_t bytes; /* of workspace */
} method;

typedef struct filter_call {
    tensor x;
    tensor w;
    tensor y;
    int padding[TW_AXES];
    int stride[TW_AXES];
    int dilation[TW_AXES];
    int groups;
    method method;
    void *workspace;
} filter_call;

typedef struct descriptors {
    tw_cudnn_tensor x;
    tw_cudnn_tensor y;
    tw_cudnn_weights w;
    tw_cudnn_convolution convolution;
} descriptors;

static tw_cudnn_status describe_convolution(const filter_call *call,
                                            tw_cudnn_convolution *described)
{
    tw_dtype dtype = call->x.dtype;
    tw_dtype wide = tw_nn_wide_dtype(dtype);
    tw_cudnn_status status = api.create_convolution(described);
    if (!status)
        status = api.set_convolution(*described, call->x.rank - 2, call->padding, call->stride,
                                     call->dilation, TW_CUDNN_CROSS_CORRELATION, code_of(wide));
    if (!status)
        status = api.set_groups(*described, call->groups);
    /* By default cuDNN rounds float32 to TF32. */
    if (!status)
        status =
            api.set_math(*described, dtype == wide ? TW_CUDNN_FMA_MATH : TW_CUDNN_TENSOR_OP_MATH);
    return status;
}

/* Whatever it returns, the caller discards them. */
static tw_cudnn_status describe(const filter_call *call, descriptors *d)
{
    const tensor *w = &call->w;
    tw_cudnn_status status = describe_tensor(&call->x, &d->x);
    if (!status)
        status = describe_tensor(&call->y, &d->y);
    if (!status)
        status = api.create_weights(&d->w);
    if (!status)
        status = api.set_weights(d->w, code_of(w->dtype), TW_CUDNN_TENSOR_NCHW, w->rank, w->shape);
    return status ? status : describe_convolution(call, &d->convolution);
}

static void discard(const descriptors *d)
{
    if (d->x)
        api.destroy_tensor(d->x);
    if (d->y)
        api.destroy_tensor(d->y);
    if (d->w)
        api.destroy_weights(d->w);
    if (d->convolution)
        api.destroy_convolution(d->convolution);
}

typedef struct question {
    const filter_call *call;
    method *answer;
} question;

/* Only these two sum the products themselves. FFT and Winograd round differently, and spread a NaN
   beyond its windows. */
static tw_status choose_method(const void *data, const tw_vendor_site *site)
{
    static const unsigned algorithms[] = {TW_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                                          TW_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM};
    const question *q = data;
    method *m = q->answer;
    descriptors d = {0};
    bool is_described = describe(q->call, &d) == TW_CUDNN_STATUS_SUCCESS;
    for (int i = 0; is_described && !m->exists && i < TW_COUNT_OF(algorithms); i++) {
        m->algorithm = algorithms[i];
        m->exists = api.size_workspace(site->handle, d.x, d.w, d.convolution, d.y, m->algorithm,
                                       &m->bytes) == TW_CUDNN_STATUS_SUCCESS;
    }
    discard(&d);
    return TW_OK;
}

static tw_status run_filter(const void *data, const tw_vendor_site *site)
{
    const filter_call *call = data;
    tw_dtype dtype = call->x.dtype;
    descriptors d = {0};
    tw_cudnn_status status = describe(call, &d);
    if (!status)
        status = api.convolve(site->handle, factor(dtype, 1), d.x, call->x.data, d.w, call->w.data,
                              d.convolution, call->method.algorithm, call->workspace,
                              call->method.bytes, factor(dtype, 0), d.y, call->y.data);
    discard(&d);
    return report("convolution", status);
}

static bool suits_filtering(const tw_filtering *f, const tw_array *target)
{
    const tw_window *w = &f->window;
    bool is_suited = suits(f->input) && suits(f->weight) && suits(target);
    for (int axis = 0; axis < TW_AXES; axis++)
        is_suited &=
            w->before[axis] == w->after[axis] && w->input[axis] + 2 * w->before[axis] <= INT32_MAX;
    return is_suited;
}

/* cuDNN wants at least two spatial axes. */
static filter_call plan_call(const tw_filtering *f, const tw_array *target)
{
    const tw_window *w = &f->window;
    const int64_t *filters = f->weight->shape;
    int count = w->axis_count < 2 ? 2 : w->axis_count;
    filter_call call = {
        .x = tensor_of(f->input, w->images, w->channels, w->input, count),
        .w = tensor_of(f->weight, filters[0], filters[1], w->kernel, count),
        .y = tensor_of(target, w->images, filters[0], w->output, count),
        .groups = (int)f->groups,
    };
    for (int i = 0; i < count; i++) {
        call.padding[i] = (int)w->before[TW_AXES - count + i];
        call.stride[i] = (int)w->stride[TW_AXES - count + i];
        call.dilation[i] = (int)w->dilation[TW_AXES - count + i];
    }
    return call;
}

tw_status tw_cudnn_filter(tw_layer *layer, const tw_filtering *filtering, bool *is_done)
{
    static const tw_routine routine = {run_filter, &cudnn};
    int device = layer->target->device;
    bool is_found = false;
    *is_done = false;
    tw_status status =
        suits_filtering(filtering, layer->target) ? find_library(device, &is_found) : TW_OK;
    if (!is_found)
        return status;
    filter_call call = plan_call(filtering, layer->target);
    status = tw_vendor_ask(&cudnn, device, choose_method, &(question){&call, &call.method});
    if (status != TW_OK || !call.method.exists)
        return status;
    tw_array **workspace = tw_layer_hold(layer);
    status = tw_array_empty(device, TW_U8, 1, &(int64_t){(int64_t)call.method.bytes}, workspace);
    if (status != TW_OK)
        return status;
    call.workspace = tw_array_data(*workspace);
    *is_done = true;
    return tw_routine_submit(&(tw_routine_call){
        .routine = &routine,
        .name = "cuDNN convolution or pooling",
        .device = device,
        .data = &call,
        .size = sizeof call,
        .reads = {filtering->input, filtering->weight},
        .writes = {layer->target, *workspace},
    });
}
