/* DLPack in both directions. An array is labelled with the device that the consumer asked for and
   never as pinned or managed memory, which few consumers accept. */
#include "array/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <tilewright/exchange.h>
#include <tilewright/tape.h>

/* DLDataTypeCode. DLPack has none for TW_F8E4B15. */
static const struct {
    tw_dtype dtype;
    uint8_t code;
} codes[] = {
    {TW_I8, 0},      {TW_I16, 0},     {TW_I32, 0},   {TW_I64, 0},      {TW_U8, 1},
    {TW_U16, 1},     {TW_U32, 1},     {TW_U64, 1},   {TW_F16, 2},      {TW_F32, 2},
    {TW_F64, 2},     {TW_BF16, 4},    {TW_C64, 5},   {TW_C128, 5},     {TW_BOOL, 6},
    {TW_F8E4NV, 10}, {TW_F8E4B8, 11}, {TW_F8E5, 12}, {TW_F8E5B16, 13},
};

enum {
    CODE_COUNT = sizeof codes / sizeof codes[0]
};

bool tw_dlpack_dtype(const tw_dlpack_tensor *tensor, tw_dtype *dtype)
{
    for (int i = 0; tensor->lanes == 1 && i < CODE_COUNT; i++) {
        if (codes[i].code == tensor->code && tw_dtype_size(codes[i].dtype) * 8 == tensor->bits) {
            *dtype = codes[i].dtype;
            return true;
        }
    }
    return false;
}

/* -1 if it has none. */
static int code_of(tw_dtype dtype)
{
    for (int i = 0; i < CODE_COUNT; i++) {
        if (codes[i].dtype == dtype)
            return codes[i].code;
    }
    return -1;
}

bool tw_dlpack_device(int32_t device_type, int32_t device_id, int *device)
{
    switch (device_type) {
    case TW_DLPACK_CPU:
    case TW_DLPACK_CUDA_HOST:
    case TW_DLPACK_ROCM_HOST:
        *device = TW_CPU;
        return true;
    case TW_DLPACK_CUDA:
    case TW_DLPACK_CUDA_MANAGED:
        if (device_id < 0 || device_id >= UINT16_MAX)
            return false;
        *device = TW_CUDA(device_id);
        return true;
    default:
        return false;
    }
}

/* ---- Lending ---- */

typedef struct loan {
    union {
        tw_dlpack versioned;
        tw_dlpack_legacy legacy;
    } as;
    tw_memory *memory;
    int64_t shape[TW_MAX_RANK];
    int64_t strides[TW_MAX_RANK];
} loan;

static void end_loan(loan *lent)
{
    tw_memory_release(lent->memory);
    free(lent);
}

static void delete_versioned(tw_dlpack *managed)
{
    end_loan(managed->manager);
}

static void delete_legacy(tw_dlpack_legacy *managed)
{
    end_loan(managed->manager);
}

static bool reaches(int device, const tw_array *array)
{
    tw_memory_kind kind = tw_memory_describe(array->memory)->kind;
    bool is_on_host = kind == TW_MEMORY_UNIFIED || kind == TW_MEMORY_PINNED;
    return device == array->device || (device == TW_CPU && is_on_host);
}

static tw_status hand_over(const tw_array *array, int device, void *stream)
{
    if (device == TW_CPU)
        return tw_memory_wait(array->memory);
    return stream == TW_NO_STREAM ? tw_memory_lend(array->memory)
                                  : tw_memory_hand_over(array->memory, stream);
}

/* NULL after a failure. */
static loan *start_loan(const tw_array *array, int device, uint64_t flags)
{
    loan *lent = malloc(sizeof *lent);
    if (!lent)
        return NULL;
    lent->memory = array->memory;
    tw_memory_retain(lent->memory);
    for (int axis = 0; axis < array->rank; axis++) {
        lent->shape[axis] = array->shape[axis];
        lent->strides[axis] = array->strides[axis];
    }
    lent->as.versioned = (tw_dlpack){
        .major = TW_DLPACK_MAJOR,
        .minor = TW_DLPACK_MINOR,
        .manager = lent,
        .deleter = delete_versioned,
        .flags = flags | (tw_array_is_read_only(array) ? TW_DLPACK_READ_ONLY : 0),
    };
    /* With no byte_offset, which some consumers ignore. */
    lent->as.versioned.tensor = (tw_dlpack_tensor){
        .data = tw_array_size(array) ? tw_array_data(array) : NULL,
        .device_type = device == TW_CPU ? TW_DLPACK_CPU : TW_DLPACK_CUDA,
        .device_id = device == TW_CPU ? 0 : device - TW_CUDA(0),
        .rank = array->rank,
        .code = (uint8_t)code_of(array->dtype),
        .bits = (uint8_t)(8 * tw_dtype_size(array->dtype)),
        .lanes = 1,
        .shape = lent->shape,
        .strides = lent->strides,
    };
    return lent;
}

tw_status tw_array_to_dlpack(const tw_array *array, int device, tw_copying copying, void *stream,
                             tw_dlpack **result)
{
    if (!result)
        return tw_fail(TW_ERROR_VALUE, "tw_array_to_dlpack needs a place for its result");
    *result = NULL;
    if (!array)
        return tw_array_check(__func__, array);
    if (code_of(array->dtype) < 0)
        return tw_fail(TW_ERROR_TYPE, "DLPack has no %s; convert the array, or view it as uint8",
                       tw_dtype_long_name(array->dtype));
    if (copying == TW_COPY_NEVER && !reaches(device, array))
        return tw_fail(TW_ERROR_VALUE, "the array cannot go to another device without a copy");

    tw_array *copy = NULL;
    tw_status status = TW_OK;
    if (copying == TW_COPY_ALWAYS || !reaches(device, array))
        status = tw_array_copy(array, device, &copy);
    if (status == TW_OK)
        status = hand_over(copy ? copy : array, device, stream);
    if (status == TW_OK) {
        loan *lent = start_loan(copy ? copy : array, device, copy ? TW_DLPACK_COPIED : 0);
        *result = lent ? &lent->as.versioned : NULL;
        status = lent ? TW_OK : tw_fail_memory();
    }
    tw_array_release(copy);
    return status;
}

tw_status tw_array_to_legacy_dlpack(const tw_array *array, int device, tw_copying copying,
                                    void *stream, tw_dlpack_legacy **result)
{
    if (!result)
        return tw_fail(TW_ERROR_VALUE, "tw_array_to_legacy_dlpack needs a place for its result");
    *result = NULL;
    bool read_only = array && tw_array_is_read_only(array);
    if (read_only && copying == TW_COPY_NEVER)
        return tw_fail(TW_ERROR_VALUE, "the array is read-only, which DLPack could not say before "
                                       "version 1.0; ask for that version, or allow a copy");
    tw_dlpack *versioned = NULL;
    tw_status status =
        tw_array_to_dlpack(array, device, read_only ? TW_COPY_ALWAYS : copying, stream, &versioned);
    if (!versioned)
        return status;
    loan *lent = versioned->manager;
    tw_dlpack_legacy legacy = {versioned->tensor, lent, delete_legacy};
    lent->as.legacy = legacy;
    *result = &lent->as.legacy;
    return TW_OK;
}

/* ---- Borrowing ---- */

static void release_versioned(void *owner)
{
    tw_dlpack *managed = owner;
    if (managed->deleter)
        managed->deleter(managed);
}

static void release_legacy(void *owner)
{
    tw_dlpack_legacy *managed = owner;
    if (managed->deleter)
        managed->deleter(managed);
}

static tw_status describe(const tw_dlpack_tensor *tensor, tw_foreign_array *foreign,
                          int64_t *byte_strides)
{
    if (!tw_dlpack_device(tensor->device_type, tensor->device_id, &foreign->device))
        return tw_fail(
            TW_ERROR_VALUE,
            "the tensor is on the DLPack device (%d, %d), but arrays live on the CPU and "
            "on CUDA; move it to one of those",
            tensor->device_type, tensor->device_id);
    if (!tw_dlpack_dtype(tensor, &foreign->dtype))
        return tw_fail(TW_ERROR_TYPE, "no array holds DLPack's type %d with %d bits and %d lanes",
                       tensor->code, tensor->bits, tensor->lanes);
    tw_status status = tw_shape_check(tensor->rank, tensor->shape, foreign->dtype);
    if (status != TW_OK)
        return status;
    for (int axis = 0; tensor->strides && axis < tensor->rank; axis++) {
        int64_t stride = tensor->shape[axis] > 1 ? tensor->strides[axis] : 0;
        if (__builtin_mul_overflow(stride, tensor->bits / 8, &byte_strides[axis]))
            return tw_fail(TW_ERROR_VALUE, "the stride %" PRId64 " passes 2^63 bytes", stride);
    }
    foreign->data = tensor->data ? (void *)((uintptr_t)tensor->data + tensor->byte_offset) : NULL;
    if (tensor->device_type == TW_DLPACK_CUDA_MANAGED)
        foreign->kind = TW_MEMORY_UNIFIED;
    foreign->rank = tensor->rank;
    foreign->shape = tensor->shape;
    foreign->byte_strides = tensor->strides ? byte_strides : NULL;
    return TW_OK;
}

static tw_status borrow(const tw_dlpack_tensor *tensor, tw_foreign_array foreign,
                        tw_copying copying, tw_array **result)
{
    int64_t byte_strides[TW_MAX_RANK];
    foreign.size = sizeof foreign;
    tw_status status = describe(tensor, &foreign, byte_strides);
    if (status == TW_OK)
        return tw_array_from_foreign(&foreign, copying, result);
    foreign.release(foreign.owner);
    return status;
}

tw_status tw_array_from_dlpack(tw_dlpack *managed, tw_copying copying, void *stream,
                               tw_array **result)
{
    if (result)
        *result = NULL;
    if (!managed)
        return tw_fail(TW_ERROR_VALUE, "tw_array_from_dlpack needs a tensor, not NULL");
    uint32_t major = managed->major;
    if (major != TW_DLPACK_MAJOR) {
        release_versioned(managed);
        return tw_fail(TW_ERROR_VALUE,
                       "the tensor is of DLPack %" PRIu32 ", but we read version %d", major,
                       TW_DLPACK_MAJOR);
    }
    tw_foreign_array foreign = {
        .release = release_versioned,
        .owner = managed,
        .stream = stream,
        .read_only = managed->flags & TW_DLPACK_READ_ONLY,
    };
    bool is_ours_alone = (managed->flags & TW_DLPACK_COPIED) && !foreign.read_only;
    if (is_ours_alone && copying == TW_COPY_ALWAYS)
        copying = TW_COPY_IF_NEEDED;
    return borrow(&managed->tensor, foreign, copying, result);
}

tw_status tw_array_from_legacy_dlpack(tw_dlpack_legacy *managed, tw_copying copying, void *stream,
                                      tw_array **result)
{
    if (result)
        *result = NULL;
    if (!managed)
        return tw_fail(TW_ERROR_VALUE, "tw_array_from_legacy_dlpack needs a tensor, not NULL");
    tw_foreign_array foreign = {.release = release_legacy, .owner = managed, .stream = stream};
    return borrow(&managed->tensor, foreign, copying, result);
}
