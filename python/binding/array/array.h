/* What the files behind tilewright.array share. The conventions are those of native.h. */
#ifndef TW_BINDING_ARRAY_H
#define TW_BINDING_ARRAY_H

#include "../native.h"

/* ---- module.c ---- */

/* What one file adds. Each table ends with zeros, and any may be NULL. A part is declared below and
   listed in module.c. Its functions appear in tilewright.array._bound, and their types in
   _bound.pyi. A module beside that one names the public ones in its `__all__`. */
typedef struct twp_array_part {
    PyMethodDef *functions;
    PyMethodDef *methods; /* of Array, as are the next two */
    PyGetSetDef *attributes;
    const PyType_Slot *slots; /* such as Py_mp_subscript */
    void (*prepare)(void);    /* called once, before the tables are read */
} twp_array_part;

extern const twp_array_part twp_operations_part;
extern const twp_array_part twp_elementwise_part;
extern const twp_array_part twp_reductions_part;
extern const twp_array_part twp_map_part;
extern const twp_array_part twp_fusion_part;
extern const twp_array_part twp_views_part;
extern const twp_array_part twp_from_numbers_part;
extern const twp_array_part twp_to_numbers_part;
extern const twp_array_part twp_creation_part;
extern const twp_array_part twp_products_part;
extern const twp_array_part twp_blas_part;
extern const twp_array_part twp_linalg_part;
extern const twp_array_part twp_nn_part;
extern const twp_array_part twp_object_part;
extern const twp_array_part twp_indexing_part;
extern const twp_array_part twp_joining_part;
extern const twp_array_part twp_sorting_part;
extern const twp_array_part twp_fft_part;
extern const twp_array_part twp_random_part;
extern const twp_array_part twp_sparse_part;
extern const twp_array_part twp_buffers_part;
extern const twp_array_part twp_capsules_part;
extern const twp_array_part twp_interop_part;
extern const twp_array_part twp_tape_part;

/* All NULL until tilewright.array is imported. */
typedef struct twp_array_globals {
    PyTypeObject *type;
    PyObject *dtypes[TW_C128 + 1];
} twp_array_globals;

extern twp_array_globals twp_arrays;

PyObject *twp_fill_array_module(PyObject *native, PyObject *module);
/* Calls a function of a Python module. `format` is Py_BuildValue's, and must make a tuple. */
PyObject *twp_call_python(const char *module, const char *function, const char *format, ...);

/* ---- object.c ---- */

typedef struct twp_shape {
    int rank;
    int64_t lengths[TW_MAX_RANK];
} twp_shape;

typedef struct twp_outline {
    tw_dtype dtype;
    int device;
    twp_shape shape;
} twp_outline;

static inline bool twp_is_array(PyObject *object)
{
    return Py_TYPE(object) == twp_arrays.type;
}

static inline PyObject *twp_none_or_raise(tw_status status)
{
    return status == TW_OK ? Py_NewRef(Py_None) : twp_raise();
}

/* Takes over the reference, even if it fails. */
PyObject *twp_array_wrap(tw_array *array);
/* Wraps what a call made, or raises its error: twp_array_result(tw_array_f(x, &made), &made). */
PyObject *twp_array_result(tw_status status, tw_array *const *made);
/* Borrowed. NULL without an exception if it is no array. An array that `fuse` has put off is
   computed now, and if that fails the result is NULL with an exception. */
tw_array *twp_array_unwrap(PyObject *object);
/* The object must be an array. It is not computed for this. */
bool twp_array_outline(PyObject *object, twp_outline *outline);

/* ---- fusion.c ---- */

/* Call before writing to an array or lending out its memory: computes whatever `fuse` has put off
   that reads it. NULL stands for every array. */
bool twp_array_before_write(const tw_array *array);

/* ---- owners.c ---- */

/* Keeps the object until twp_owner_release, which any thread may call, with or without the GIL. */
void *twp_owner_hold(PyObject *object);
void twp_owner_release(void *data);

/* ---- random.c ---- */

/* A converter for "O&". It borrows from a tilewright.array.random.Generator. */
int twp_to_generator(PyObject *object, tw_random **generator);

/* ---- arguments.c: converters for "O&", which return 1, or 0 with an exception ---- */

/* For PyArg_ParseTupleAndKeywords. */
#define TWP_KEYWORDS(...) ((char *[]){__VA_ARGS__, NULL})

typedef struct twp_axes {
    bool is_given; /* false for None */
    int count;
    int items[TW_MAX_RANK];
} twp_axes;

/* As the library takes them: NULL for every axis. */
static inline const int *twp_axes_items(const twp_axes *axes)
{
    return axes->is_given ? axes->items : NULL;
}

/* Borrowed, as is the array in an expression. */
int twp_to_array(PyObject *object, tw_array **array);
/* An array or a number. */
int twp_to_expression(PyObject *object, tw_expression *expression);
/* The same for one that will meet this dtype. Beside floats, an integer need not fit in 64 bits. */
int twp_to_value(PyObject *object, tw_dtype beside, tw_expression *expression);
/* The same, beside floats. */
int twp_to_factor(PyObject *object, tw_expression *expression);
/* An integer or a sequence of them, as are axes. The library checks the values. */
int twp_to_shape(PyObject *object, twp_shape *shape);
int twp_to_axis(PyObject *object, int *axis);

/* For None, the rest leave their target as it is, so start it at the default. */
#define TWP_NO_DTYPE TW_POINTER

int twp_to_axes(PyObject *object, twp_axes *axes);
int twp_to_dtype(PyObject *object, tw_dtype *dtype);
int twp_to_device(PyObject *object, int *device);
int twp_to_copying(PyObject *object, tw_copying *copying);
/* An array that is about to be written. It calls twp_array_before_write. */
int twp_to_out(PyObject *object, tw_array **out);

/* TWP_NOT_READ if it is no number. NumPy's scalars count as Python's. */
twp_reading twp_read_number(PyObject *object, tw_expression *number);
twp_reading twp_read_number_beside(PyObject *object, tw_dtype beside, tw_expression *number);
/* Raises a TypeError: "expected <wanted>, but got ...". Returns 0. */
int twp_refuse_type(PyObject *object, const char *wanted);
#define TWP_ARRAY_OR_NUMBER "a Tilewright array (asarray makes one) or a number"

/* False, with no exception, for anything but one of our own dtype objects. */
bool twp_find_dtype(PyObject *object, tw_dtype *dtype);

/* C has no type for these. */
static inline bool twp_is_narrow_float(tw_dtype dtype)
{
    return tw_dtype_kind_of(dtype) == TW_KIND_REAL && tw_dtype_size(dtype) < sizeof(float);
}

PyObject *twp_dtype_object(tw_dtype dtype);
PyObject *twp_device_object(int device);
PyObject *twp_tuple_of_lengths(int count, const int64_t *lengths);

#endif
