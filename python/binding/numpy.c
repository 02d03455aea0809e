/* Reads NumPy arrays in place. The fields below are the start of PyArrayObject_fields, which
   NumPy's own macros read from extensions and so keep fixed across NumPy 1 and 2. */
#include "native.h"

typedef struct ndarray {
    PyObject object;
    char *data;
    int rank;
    const Py_ssize_t *shape;
    const Py_ssize_t *strides;
    PyObject *base;
    PyObject *descriptor;
    int flags;
} ndarray;

enum {
    FLAG_OWNS_DATA = 0x0004,
    FLAG_WRITABLE = 0x0400,
    DESCRIPTOR_SLOTS = 61,
    MAX_BASES = 16
};

typedef struct element {
    PyObject *descriptor; /* owned, so that its address is not used again */
    int dtype;            /* a tw_dtype, or -1 */
    Py_ssize_t size;
} element;

static PyTypeObject *ndarray_type;
static element known_elements[DESCRIPTOR_SLOTS];

void twp_numpy_adopt(void)
{
    if (ndarray_type)
        return;
    PyObject *numpy = PyDict_GetItem(PyImport_GetModuleDict(), twp.names.numpy);
    PyObject *type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    /* A class written in Python, such as a mock's, is never immutable. */
    if (type && PyType_Check(type) &&
        (PyType_GetFlags((PyTypeObject *)type) & Py_TPFLAGS_IMMUTABLETYPE))
        ndarray_type = (PyTypeObject *)type;
    else
        Py_XDECREF(type);
    PyErr_Clear();
}

static bool is_array(PyObject *object)
{
    return ndarray_type && PyObject_TypeCheck(object, ndarray_type);
}

static bool describe_element(PyObject *descriptor, element *result)
{
    element *slot = &known_elements[(uintptr_t)descriptor / 16 % DESCRIPTOR_SLOTS];
    if (slot->descriptor == descriptor) {
        *result = *slot;
        return true;
    }
    PyObject *answer = PyObject_CallFunctionObjArgs(twp.numpy_dtype_code, descriptor, NULL);
    bool parsed = answer && PyArg_ParseTuple(answer, "in", &result->dtype, &result->size);
    Py_XDECREF(answer);
    if (!parsed)
        return false;
    PyObject *evicted = slot->descriptor;
    result->descriptor = Py_NewRef(descriptor);
    *slot = *result;
    Py_XDECREF(evicted);
    return true;
}

typedef struct extent {
    uintptr_t begin;
    uintptr_t end;
} extent;

static void widen(extent *reach, uintptr_t begin, uintptr_t end)
{
    reach->begin = begin < reach->begin ? begin : reach->begin;
    reach->end = end > reach->end ? end : reach->end;
}

static void add_array(extent *reach, const ndarray *array, Py_ssize_t element_size)
{
    uintptr_t begin = (uintptr_t)array->data;
    uintptr_t end = begin + (uintptr_t)element_size;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] == 0)
            return;
        uintptr_t span = (uintptr_t)(array->shape[axis] - 1) * (uintptr_t)array->strides[axis];
        if (array->strides[axis] < 0)
            begin += span;
        else
            end += span;
    }
    widen(reach, begin, end);
}

/* Adds the memory of a base that is not an array, if it can be told. */
static bool add_owner(extent *reach, PyObject *owner)
{
    tw_buffer storage;
    twp_torch_adopt(owner);
    if (twp_torch_read(owner, &storage)) {
        widen(reach, (uintptr_t)storage.begin, (uintptr_t)storage.end);
        return true;
    }
    /* A memoryview may itself be a slice of something larger. */
    PyObject *whole =
        PyMemoryView_Check(owner) ? PyObject_GetAttrString(owner, "obj") : Py_NewRef(owner);
    Py_buffer view;
    bool known = whole && !is_array(whole) && PyObject_CheckBuffer(whole) &&
                 PyObject_GetBuffer(whole, &view, PyBUF_SIMPLE) == 0;
    if (known) {
        widen(reach, (uintptr_t)view.buf, (uintptr_t)view.buf + (uintptr_t)view.len);
        PyBuffer_Release(&view);
    }
    Py_XDECREF(whole);
    PyErr_Clear();
    return known;
}

/* A kernel may step outside a view, so its reach is all that the view was cut from. */
static twp_reading add_bases(extent *reach, const ndarray *array)
{
    for (int i = 0; i < MAX_BASES; i++) {
        if (array->flags & FLAG_OWNS_DATA)
            return TWP_READ;
        if (!array->base)
            return TWP_NOT_READ;
        if (!is_array(array->base))
            return add_owner(reach, array->base) ? TWP_READ : TWP_NOT_READ;
        array = (const ndarray *)array->base;
        element item;
        if (!describe_element(array->descriptor, &item))
            return TWP_FAILED;
        add_array(reach, array, item.size);
    }
    return TWP_NOT_READ;
}

twp_reading twp_numpy_read(PyObject *object, tw_buffer *buffer)
{
    if (!is_array(object))
        return TWP_NOT_READ;
    const ndarray *array = (const ndarray *)object;
    element item;
    if (!describe_element(array->descriptor, &item))
        return TWP_FAILED;
    if (item.dtype < 0)
        return TWP_NOT_READ;
    uintptr_t address = (uintptr_t)array->data;
    extent reach = {address, address};
    add_array(&reach, array, item.size);
    twp_reading bases = add_bases(&reach, array);
    *buffer = (tw_buffer){
        .data = array->data,
        .dtype = (tw_dtype)item.dtype,
        .read_only = !(array->flags & FLAG_WRITABLE),
    };
    if (bases == TWP_READ) {
        buffer->begin = array->data - (address - reach.begin);
        buffer->end = array->data + (reach.end - address);
    }
    return bases == TWP_FAILED ? TWP_FAILED : TWP_READ;
}
