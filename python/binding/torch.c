/* Reads plain PyTorch tensors through the stable C shim of the library that is already loaded
   (torch/csrc/inductor/aoti_torch/c/shim.h). Subclasses, other devices and anything unusual are
   left to the general path, as is everything if the shim cannot be found. */
#include "native.h"

#include <dlfcn.h>

enum {
    TORCH_DTYPE_LIMIT = 64
};

/* Each getter takes the address of an at::Tensor, and returns 0 on success. */
static struct {
    bool tried;
    PyTypeObject *tensor_type; /* these two are NULL unless the shim is usable */
    PyTypeObject *parameter_type;
    size_t handle_offset;
    int32_t cpu;
    int32_t cuda;
    int8_t dtypes[TORCH_DTYPE_LIMIT]; /* a tw_dtype, or -1 */
    int32_t (*get_data)(void *tensor, void **data);
    int32_t (*get_dtype)(void *tensor, int32_t *dtype);
    int32_t (*get_device_type)(void *tensor, int32_t *type);
    int32_t (*get_device_index)(void *tensor, int32_t *index);
    int32_t (*get_storage_size)(void *tensor, int64_t *bytes);
    int32_t (*get_storage_offset)(void *tensor, int64_t *elements);
    int32_t (*is_negated)(void *tensor, bool *negated); /* NULL in older versions */
    PyObject *is_neg;                                   /* the method, for those */
} torch;

static bool find_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* The shim gives its constants through functions. -1 for one that this version lacks. */
static int32_t find_constant(void *library, const char *name)
{
    int32_t (*constant)(void) = NULL;
    return find_function(library, name, &constant) ? constant() : -1;
}

static void find_dtypes(void *library)
{
    static const char *const names[TW_POINTER] = {
        [TW_BOOL] = "aoti_torch_dtype_bool",
        [TW_I8] = "aoti_torch_dtype_int8",
        [TW_I16] = "aoti_torch_dtype_int16",
        [TW_I32] = "aoti_torch_dtype_int32",
        [TW_I64] = "aoti_torch_dtype_int64",
        [TW_U8] = "aoti_torch_dtype_uint8",
        [TW_U16] = "aoti_torch_dtype_uint16",
        [TW_U32] = "aoti_torch_dtype_uint32",
        [TW_U64] = "aoti_torch_dtype_uint64",
        [TW_F16] = "aoti_torch_dtype_float16",
        [TW_BF16] = "aoti_torch_dtype_bfloat16",
        [TW_F32] = "aoti_torch_dtype_float32",
        [TW_F64] = "aoti_torch_dtype_float64",
        [TW_F8E4NV] = "aoti_torch_dtype_float8_e4m3fn",
        [TW_F8E5] = "aoti_torch_dtype_float8_e5m2",
        [TW_F8E4B8] = "aoti_torch_dtype_float8_e4m3fnuz",
        [TW_F8E5B16] = "aoti_torch_dtype_float8_e5m2fnuz",
    };
    memset(torch.dtypes, -1, sizeof torch.dtypes);
    for (int dtype = 0; dtype < TW_POINTER; dtype++) {
        int32_t code = names[dtype] ? find_constant(library, names[dtype]) : -1;
        if (code >= 0 && code < TORCH_DTYPE_LIMIT)
            torch.dtypes[code] = (int8_t)dtype;
    }
}

static bool find_shim(void)
{
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    find_dtypes(library);
    find_function(library, "torch_is_neg", &torch.is_negated);
    torch.cpu = find_constant(library, "aoti_torch_device_type_cpu");
    torch.cuda = find_function(library, "aoti_torch_get_device_index", &torch.get_device_index)
                     ? find_constant(library, "aoti_torch_device_type_cuda")
                     : -1;
    return torch.cpu >= 0 && find_function(library, "aoti_torch_get_data_ptr", &torch.get_data) &&
           find_function(library, "aoti_torch_get_dtype", &torch.get_dtype) &&
           find_function(library, "aoti_torch_get_device_type", &torch.get_device_type) &&
           find_function(library, "aoti_torch_get_storage_size", &torch.get_storage_size) &&
           find_function(library, "aoti_torch_get_storage_offset", &torch.get_storage_offset);
}

/* An at::Tensor is one pointer, the one that `_cdata` reports. It is the first field of the Python
   object, or the second in the versions that put an ownership flag before it. */
static bool find_handle(PyObject *tensor)
{
    PyObject *number = PyObject_GetAttrString(tensor, "_cdata");
    void *implementation = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    for (size_t field = 2; implementation && field-- > 0;) {
        torch.handle_offset = sizeof(PyObject) + field * sizeof(void *);
        if (memcmp((char *)tensor + torch.handle_offset, &implementation, sizeof(void *)) == 0)
            return true;
    }
    return false;
}

static PyObject *find_parameter_type(PyObject *module)
{
    PyObject *nn = PyObject_GetAttrString(module, "nn");
    PyObject *type = nn ? PyObject_GetAttrString(nn, "Parameter") : NULL;
    Py_XDECREF(nn);
    return type;
}

void twp_torch_adopt(PyObject *candidate)
{
    PyObject *module =
        torch.tried ? NULL : PyDict_GetItem(PyImport_GetModuleDict(), twp.names.torch);
    if (!module)
        return;
    PyObject *type = (PyObject *)Py_TYPE(candidate);
    PyObject *tensor_type = PyObject_GetAttrString(module, "Tensor");
    PyObject *parameter_type = tensor_type ? find_parameter_type(module) : NULL;
    if (parameter_type && (type == tensor_type || type == parameter_type)) {
        torch.tried = true;
        torch.is_neg = PyObject_GetAttrString(tensor_type, "is_neg");
        if (torch.is_neg && find_shim() && find_handle(candidate)) {
            torch.tensor_type = (PyTypeObject *)Py_NewRef(tensor_type);
            torch.parameter_type = (PyTypeObject *)Py_NewRef(parameter_type);
        }
    }
    Py_XDECREF(tensor_type);
    Py_XDECREF(parameter_type);
    PyErr_Clear();
}

/* Whether the tensor's values are those in its memory, with no negation still to be applied. */
static bool is_resolved(PyObject *object, void *tensor)
{
    bool negated = true;
    if (torch.is_negated)
        return torch.is_negated(tensor, &negated) == 0 && !negated;
    PyObject *answer = PyObject_CallFunctionObjArgs(torch.is_neg, object, NULL);
    negated = answer != Py_False;
    Py_XDECREF(answer);
    PyErr_Clear();
    return !negated;
}

/* -1 for a device that is neither the CPU nor CUDA. */
static int device_of(void *tensor)
{
    int32_t type = 0;
    int32_t index = 0;
    if (torch.get_device_type(tensor, &type))
        return -1;
    if (type == torch.cpu)
        return TW_CPU;
    return type != torch.cuda || torch.get_device_index(tensor, &index) ? -1 : TW_CUDA(index);
}

bool twp_torch_read(PyObject *object, tw_buffer *buffer)
{
    if (Py_TYPE(object) != torch.tensor_type && Py_TYPE(object) != torch.parameter_type)
        return false;
    void *tensor = (char *)object + torch.handle_offset;
    int device = device_of(tensor);
    int32_t code = 0;
    int64_t size = 0;
    int64_t offset = 0;
    void *data = NULL;
    if (device < 0 || !is_resolved(object, tensor))
        return false;
    if (torch.get_dtype(tensor, &code) || code < 0 || code >= TORCH_DTYPE_LIMIT ||
        torch.dtypes[code] < 0)
        return false;
    if (torch.get_storage_size(tensor, &size) || size == 0 ||
        torch.get_storage_offset(tensor, &offset) || torch.get_data(tensor, &data) || !data)
        return false;
    tw_dtype dtype = (tw_dtype)torch.dtypes[code];
    const char *begin = (char *)data - (size_t)offset * tw_dtype_size(dtype);
    *buffer = (tw_buffer){
        .data = data,
        .dtype = dtype,
        .device = (uint16_t)device,
        .begin = begin,
        .end = begin + size,
    };
    return true;
}
