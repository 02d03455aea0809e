/* Fills tilewright.array._bound, and makes the Array type out of what each part adds to it. */
#include "object.h"

#include <stdarg.h>

twp_array_globals twp_arrays;

static const twp_array_part *const parts[] = {
    &twp_operations_part, &twp_elementwise_part, &twp_reductions_part,   &twp_map_part,
    &twp_fusion_part,     &twp_views_part,       &twp_from_numbers_part, &twp_to_numbers_part,
    &twp_object_part,     &twp_buffers_part,     &twp_capsules_part,     &twp_interop_part,
    &twp_indexing_part,   &twp_joining_part,     &twp_sorting_part,      &twp_creation_part,
    &twp_products_part,   &twp_blas_part,        &twp_linalg_part,       &twp_random_part,
    &twp_sparse_part,     &twp_fft_part,         &twp_nn_part,           &twp_tape_part,
};

enum {
    PART_COUNT = sizeof parts / sizeof parts[0],
    MAX_SLOTS = 96 /* more than Python has */
};

/* Importing a module that is already there takes microseconds. */
static PyObject *find_module(const char *name)
{
    PyObject *key = PyUnicode_FromString(name);
    PyObject *module = key ? PyImport_GetModule(key) : NULL;
    if (!module && !PyErr_Occurred())
        module = PyImport_Import(key);
    Py_XDECREF(key);
    return module;
}

PyObject *twp_call_python(const char *module, const char *function, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *owner = args ? find_module(module) : NULL;
    PyObject *callable = owner ? PyObject_GetAttrString(owner, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, args) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(owner);
    Py_XDECREF(args);
    return result;
}

/* Takes over the descriptor, which may be NULL after a failure. */
static bool attach(PyTypeObject *type, const char *name, PyObject *descriptor)
{
    bool is_set = descriptor && PyObject_SetAttrString((PyObject *)type, name, descriptor) == 0;
    Py_XDECREF(descriptor);
    return is_set;
}

static bool attach_part(PyTypeObject *type, const twp_array_part *part)
{
    for (PyMethodDef *method = part->methods; method && method->ml_name; method++) {
        if (!attach(type, method->ml_name, PyDescr_NewMethod(type, method)))
            return false;
    }
    for (PyGetSetDef *attribute = part->attributes; attribute && attribute->name; attribute++) {
        if (!attach(type, attribute->name, PyDescr_NewGetSet(type, attribute)))
            return false;
    }
    return true;
}

static PyTypeObject *make_type(void)
{
    PyType_Slot slots[MAX_SLOTS + 1] = {0};
    int count = 0;
    for (int i = 0; i < PART_COUNT; i++) {
        if (parts[i]->prepare)
            parts[i]->prepare();
        for (const PyType_Slot *slot = parts[i]->slots; slot && slot->slot; slot++)
            slots[count++] = *slot;
    }
    PyType_Spec spec = {
        .name = "tilewright.array.Array",
        .basicsize = sizeof(twp_array_object),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        .slots = slots,
    };
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(&spec);
    for (int i = 0; type && i < PART_COUNT; i++) {
        if (!attach_part(type, parts[i]))
            Py_CLEAR(type);
    }
    return type;
}

/* They are kept for the life of the process. */
static bool make_dtypes(void)
{
    for (int code = 0; code <= TW_C128; code++) {
        tw_dtype dtype = (tw_dtype)code;
        if (tw_dtype_kind_of(dtype) == TW_KIND_NONE)
            continue;
        twp_arrays.dtypes[code] = twp_call_python(
            "tilewright.array._dtype", "register", "(isin)", code, tw_dtype_long_name(dtype),
            (int)tw_dtype_kind_of(dtype), (Py_ssize_t)tw_dtype_size(dtype));
        if (!twp_arrays.dtypes[code])
            return false;
    }
    return true;
}

PyObject *twp_fill_array_module(PyObject *Py_UNUSED(native), PyObject *module)
{
    if (!twp_arrays.type && make_dtypes())
        twp_arrays.type = make_type();
    if (!twp_arrays.type || PyModule_AddType(module, twp_arrays.type) < 0)
        return NULL;
    for (int i = 0; i < PART_COUNT; i++) {
        if (parts[i]->functions && PyModule_AddFunctions(module, parts[i]->functions) < 0)
            return NULL;
    }
    return Py_NewRef(Py_None);
}
