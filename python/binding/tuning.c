/* The key under which an autotuner files its choice, which every one of its launches computes. */
#include "native.h"

typedef struct key_parts {
    PyObject *items[2 * TW_MAX_ARGUMENTS];
    Py_ssize_t count;
} key_parts;

typedef struct launch_arguments {
    PyObject *names; /* a tuple of the parameters' names */
    PyObject *positional;
    Py_ssize_t positional_count;
    PyObject *keywords;
} launch_arguments;

/* Borrowed, and NULL if the launch leaves the parameter out. */
static PyObject *value_at(const launch_arguments *given, Py_ssize_t index)
{
    if (index < given->positional_count)
        return PyTuple_GetItem(given->positional, index);
    return PyDict_GetItem(given->keywords, PyTuple_GetItem(given->names, index));
}

static bool add_values(key_parts *parts, const launch_arguments *given, PyObject *indices)
{
    for (Py_ssize_t i = 0, count = PyTuple_Size(indices); i < count; i++) {
        Py_ssize_t index = PyLong_AsSsize_t(PyTuple_GetItem(indices, i));
        if (index < 0 || index >= PyTuple_Size(given->names)) {
            PyErr_SetString(PyExc_IndexError, "an autotuner's key names no parameter");
            return false;
        }
        PyObject *value = value_at(given, index);
        if (value)
            parts->items[parts->count++] = Py_NewRef(value);
    }
    return true;
}

/* Spelling a dtype takes longer than a launch, so `spellings` remembers them. */
static PyObject *spell(PyObject *dtype, PyObject *spellings)
{
    PyObject *known = PyDict_GetItem(spellings, dtype);
    if (known)
        return Py_NewRef(known);
    PyObject *text = PyObject_Str(dtype);
    if (text && PyDict_SetItem(spellings, dtype, text) < 0)
        PyErr_Clear(); /* it is unhashable */
    return text;
}

static bool add_dtype(key_parts *parts, PyObject *value, PyObject *spellings)
{
    if (!value || PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyBool_Check(value) ||
        value == Py_None || PyUnicode_CheckExact(value))
        return true;
    Py_INCREF(value);
    PyObject *dtype = PyObject_GetAttr(value, twp.names.dtype);
    Py_DECREF(value);
    if (!dtype && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        return true;
    }
    bool is_none = dtype == Py_None;
    PyObject *text = dtype && !is_none ? spell(dtype, spellings) : NULL;
    Py_XDECREF(dtype);
    if (text)
        parts->items[parts->count++] = text;
    return text || is_none;
}

static bool are_well_formed(PyObject *const *args, Py_ssize_t count)
{
    return count == 5 && PyTuple_CheckExact(args[0]) && PyTuple_CheckExact(args[1]) &&
           PyTuple_CheckExact(args[2]) && PyDict_CheckExact(args[3]) &&
           PyDict_CheckExact(args[4]) && PyTuple_Size(args[0]) <= TW_MAX_ARGUMENTS &&
           PyTuple_Size(args[1]) <= TW_MAX_ARGUMENTS;
}

PyObject *twp_tuning_key(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    if (!are_well_formed(args, count))
        return PyErr_Format(PyExc_TypeError, "an autotuner takes at most %d parameters and keys",
                            TW_MAX_ARGUMENTS);
    launch_arguments given = {args[0], args[2], PyTuple_Size(args[2]), args[3]};
    key_parts parts; /* not zeroed whole, as it is large */
    parts.count = 0;
    bool succeeded = add_values(&parts, &given, args[1]);
    for (Py_ssize_t i = 0, names = PyTuple_Size(given.names); succeeded && i < names; i++)
        succeeded = add_dtype(&parts, value_at(&given, i), args[4]);
    PyObject *key = succeeded ? PyTuple_New(parts.count) : NULL;
    for (Py_ssize_t i = 0; i < parts.count; i++) {
        if (key)
            PyTuple_SetItem(key, i, parts.items[i]);
        else
            Py_DECREF(parts.items[i]);
    }
    return key;
}
