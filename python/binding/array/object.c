/* The life of an Array, and what it tells of itself. Asking a pending array for its dtype, device
   or shape does not compute it. */
#include "object.h"

twp_array_object *twp_array_new(void)
{
    twp_array_object *self = PyObject_New(twp_array_object, twp_arrays.type);
    if (self) {
        self->array = NULL;
        self->pending = NULL;
        self->weak_references = NULL;
    }
    return self;
}

PyObject *twp_array_wrap(tw_array *array)
{
    twp_array_object *self = twp_array_new();
    if (self)
        self->array = array;
    else
        tw_array_release(array);
    return (PyObject *)self;
}

PyObject *twp_array_result(tw_status status, tw_array *const *made)
{
    return status == TW_OK ? twp_array_wrap(*made) : twp_raise();
}

tw_array *twp_array_unwrap(PyObject *object)
{
    if (!twp_is_array(object))
        return NULL;
    twp_array_object *self = (twp_array_object *)object;
    return self->array || twp_pending_compute(self) ? self->array : NULL;
}

static void dealloc(twp_array_object *self)
{
    if (self->pending)
        twp_pending_drop(self);
    if (self->weak_references)
        PyObject_ClearWeakRefs(&self->base);
    tw_array_release(self->array);
    PyObject_Free(self);
    Py_DECREF((PyObject *)twp_arrays.type);
}

bool twp_array_outline(PyObject *object, twp_outline *outline)
{
    const struct twp_pending *pending = ((twp_array_object *)object)->pending;
    if (pending) {
        const tw_expression_info *info = twp_pending_describe(pending);
        *outline = (twp_outline){info->dtype, info->device, {.rank = info->rank}};
        memcpy(outline->shape.lengths, info->shape, (size_t)info->rank * sizeof(int64_t));
        return true;
    }
    const tw_array *array = twp_array_unwrap(object);
    if (!array)
        return false;
    outline->dtype = tw_array_dtype(array);
    outline->device = tw_array_device(array);
    outline->shape.rank = tw_array_rank(array);
    memcpy(outline->shape.lengths, tw_array_shape(array),
           (size_t)outline->shape.rank * sizeof(int64_t));
    return true;
}

typedef enum fact {
    FACT_DTYPE,
    FACT_DEVICE,
    FACT_SHAPE,
    FACT_RANK,
    FACT_SIZE,
    FACT_ITEM_BYTES,
    FACT_BYTES
} fact;

/* Unsigned, since the lengths before a zero may overflow. */
static uint64_t size_of(const twp_shape *shape)
{
    uint64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        size *= (uint64_t)shape->lengths[axis];
    return size;
}

#define CLOSURE(which) ((void *)(uintptr_t)(which))

static PyObject *get_fact(PyObject *self, void *which)
{
    twp_outline outline;
    if (!twp_array_outline(self, &outline))
        return NULL;
    switch ((fact)(uintptr_t)which) {
    case FACT_DTYPE:
        return twp_dtype_object(outline.dtype);
    case FACT_DEVICE:
        return twp_device_object(outline.device);
    case FACT_SHAPE:
        return twp_tuple_of_lengths(outline.shape.rank, outline.shape.lengths);
    case FACT_RANK:
        return PyLong_FromLong(outline.shape.rank);
    case FACT_SIZE:
        return PyLong_FromUnsignedLongLong(size_of(&outline.shape));
    case FACT_ITEM_BYTES:
        return PyLong_FromSize_t(tw_dtype_size(outline.dtype));
    case FACT_BYTES:
        break;
    }
    return PyLong_FromUnsignedLongLong(size_of(&outline.shape) * tw_dtype_size(outline.dtype));
}

static PyObject *get_byte_strides(PyObject *self, void *Py_UNUSED(closure))
{
    const tw_array *array = twp_array_unwrap(self);
    if (!array)
        return NULL;
    int64_t strides[TW_MAX_RANK];
    int rank = tw_array_rank(array);
    size_t item_bytes = tw_dtype_size(tw_array_dtype(array));
    for (int axis = 0; axis < rank; axis++)
        strides[axis] = (int64_t)((uint64_t)tw_array_strides(array)[axis] * item_bytes);
    return twp_tuple_of_lengths(rank, strides);
}

static Py_ssize_t length(PyObject *self)
{
    twp_outline outline;
    if (!twp_array_outline(self, &outline))
        return -1;
    if (outline.shape.rank > 0)
        return (Py_ssize_t)outline.shape.lengths[0];
    PyErr_SetString(PyExc_TypeError, "an array of rank 0 has no length");
    return -1;
}

static PyObject *stride(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    if (count > 1)
        return PyErr_Format(PyExc_TypeError, "stride() takes one axis, but got %zd", count);
    const tw_array *array = twp_array_unwrap(self);
    if (!array)
        return NULL;
    int rank = tw_array_rank(array);
    if (count == 0 || args[0] == Py_None)
        return twp_tuple_of_lengths(rank, tw_array_strides(array));
    int axis = 0;
    if (!twp_to_axis(args[0], &axis))
        return NULL;
    if (axis < -rank || axis >= rank)
        return twp_call_python("tilewright.array._errors", "refuse_axis", "(ii)", axis, rank);
    return PyLong_FromLongLong(tw_array_strides(array)[axis < 0 ? axis + rank : axis]);
}

static PyObject *data_ptr(PyObject *self, PyObject *Py_UNUSED(none))
{
    tw_array *array = NULL;
    if (!twp_to_out(self, &array))
        return NULL;
    return tw_memory_lend(tw_array_memory(array)) == TW_OK
               ? PyLong_FromVoidPtr(tw_array_data(array))
               : twp_raise();
}

static PyObject *is_contiguous(PyObject *self, PyObject *Py_UNUSED(none))
{
    const tw_array *array = twp_array_unwrap(self);
    return array ? PyBool_FromLong(tw_array_is_contiguous(array)) : NULL;
}

static PyObject *numel(PyObject *self, PyObject *Py_UNUSED(none))
{
    return get_fact(self, CLOSURE(FACT_SIZE));
}

static PyObject *element_size(PyObject *self, PyObject *Py_UNUSED(none))
{
    return get_fact(self, CLOSURE(FACT_ITEM_BYTES));
}

static PyObject *dim(PyObject *self, PyObject *Py_UNUSED(none))
{
    return get_fact(self, CLOSURE(FACT_RANK));
}

static PyGetSetDef attributes[] = {
    {"dtype", get_fact, NULL, "The type of the elements.", CLOSURE(FACT_DTYPE)},
    {"device", get_fact, NULL, "Where the elements are.", CLOSURE(FACT_DEVICE)},
    {"shape", get_fact, NULL, "The length of each axis.", CLOSURE(FACT_SHAPE)},
    {"ndim", get_fact, NULL, "The number of axes.", CLOSURE(FACT_RANK)},
    {"size", get_fact, NULL, "The number of elements.", CLOSURE(FACT_SIZE)},
    {"itemsize", get_fact, NULL, "The bytes in one element.", CLOSURE(FACT_ITEM_BYTES)},
    {"nbytes", get_fact, NULL, "The bytes in all the elements.", CLOSURE(FACT_BYTES)},
    {"strides", get_byte_strides, NULL, "The step along each axis, in bytes.", NULL},
    {0},
};

/* What launchers of Triton's kernels ask of a PyTorch tensor. */
static PyMethodDef methods[] = {
    {"stride", TWP_METHOD(stride), METH_FASTCALL,
     "stride($self, axis=None, /)\n--\n\nThe step along one axis or along each, in elements."},
    {"data_ptr", data_ptr, METH_NOARGS,
     "data_ptr($self, /)\n--\n\nThe address of the first element. It does not wait for work."},
    {"is_contiguous", is_contiguous, METH_NOARGS,
     "is_contiguous($self, /)\n--\n\nWhether the elements are in row-major order, without gaps."},
    {"numel", numel, METH_NOARGS, "numel($self, /)\n--\n\nThe same as `size`."},
    {"element_size", element_size, METH_NOARGS,
     "element_size($self, /)\n--\n\nThe same as `itemsize`."},
    {"dim", dim, METH_NOARGS, "dim($self, /)\n--\n\nThe same as `ndim`."},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(twp_array_object, weak_references), READONLY, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_doc, "A strided view of memory on one device. `asarray` and `zeros` make one."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_members, members},
    {Py_mp_length, length},
    {0},
};

const twp_array_part twp_object_part = {
    .methods = methods,
    .attributes = attributes,
    .slots = slots,
};
