/* Reads a DLPack capsule without consuming it, so that its own destructor frees the tensor. The
   structs follow dlpack.h, version 1. DLPack does not say what a view was cut from, so the reach of
   these buffers is unknown. */
#include "native.h"

typedef struct dl_tensor {
    char *data;
    int32_t device_type;
    int32_t device_id;
    int32_t rank;
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_versioned {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum {
    DL_READ_ONLY = 1,
    DL_COPIED = 2
};

enum {
    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_ROCM_HOST = 11,
    DL_CUDA_MANAGED = 13
};

static const struct {
    uint8_t code;
    tw_dtype dtype;
} elements[] = {
    {0, TW_I8},   {0, TW_I16},     {0, TW_I32},     {0, TW_I64},   {1, TW_U8},       {1, TW_U16},
    {1, TW_U32},  {1, TW_U64},     {2, TW_F16},     {2, TW_F32},   {2, TW_F64},      {4, TW_BF16},
    {6, TW_BOOL}, {10, TW_F8E4NV}, {11, TW_F8E4B8}, {12, TW_F8E5}, {13, TW_F8E5B16},
};

static bool read_tensor(const dl_tensor *tensor, const char *label, tw_buffer *buffer)
{
    int device = tensor->device_type;
    if (device == DL_CUDA || device == DL_CUDA_MANAGED) {
        buffer->device = (uint16_t)TW_CUDA(tensor->device_id);
    } else if (device != DL_CPU && device != DL_CUDA_HOST && device != DL_ROCM_HOST) {
        PyErr_Format(PyExc_ValueError,
                     "%s is on DLPack device type %d, but kernels run on the CPU and on CUDA; move "
                     "it to one of those",
                     label, device);
        return false;
    }
    for (size_t i = 0; tensor->lanes == 1 && i < sizeof elements / sizeof elements[0]; i++) {
        if (elements[i].code == tensor->code &&
            tw_dtype_size(elements[i].dtype) * 8 == tensor->bits) {
            buffer->data = tensor->data ? tensor->data + tensor->byte_offset : NULL;
            buffer->dtype = elements[i].dtype;
            return true;
        }
    }
    PyErr_Format(PyExc_TypeError,
                 "%s has an unsupported dtype (DLPack code %d, %d bits, %d lanes); kernels take "
                 "bool, integers and real floats",
                 label, tensor->code, tensor->bits, tensor->lanes);
    return false;
}

bool twp_dlpack_read(PyObject *capsule, const char *label, tw_buffer *buffer)
{
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return read_tensor(PyCapsule_GetPointer(capsule, "dltensor"), label, buffer);
    const dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!managed || managed->major != 1) {
        PyErr_Format(PyExc_TypeError, "%s did not give a fresh DLPack capsule of version 0 or 1",
                     label);
        return false;
    }
    /* A store to a copy would be lost. */
    buffer->read_only = managed->flags & (DL_READ_ONLY | DL_COPIED);
    return read_tensor(&managed->tensor, label, buffer);
}
