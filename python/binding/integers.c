/* Base classes that give `cdiv` and `next_power_of_2`, which sit on most launch paths, a way to
   answer for plain positive integers without a Python frame. Other calls go to `_evaluate`. */
#include "native.h"

/* Small enough that neither function can overflow. */
static bool read_positive(PyObject *args, Py_ssize_t index, int64_t *value)
{
    PyObject *item = PyTuple_GetItem(args, index);
    if (!PyLong_CheckExact(item))
        return false;
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(item, &overflow);
    return *value > 0 && *value < INT64_MAX / 2;
}

static PyObject *evaluate(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *method = PyObject_GetAttrString(self, "_evaluate");
    PyObject *result = method ? PyObject_Call(method, args, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

static PyObject *cdiv(PyObject *self, PyObject *args, PyObject *keywords)
{
    int64_t x = 0;
    int64_t y = 0;
    if (keywords || PyTuple_Size(args) != 2 || !read_positive(args, 0, &x) ||
        !read_positive(args, 1, &y))
        return evaluate(self, args, keywords);
    return PyLong_FromLongLong((x + y - 1) / y);
}

static PyObject *next_power_of_2(PyObject *self, PyObject *args, PyObject *keywords)
{
    int64_t n = 0;
    if (keywords || PyTuple_Size(args) != 1 || !read_positive(args, 0, &n))
        return evaluate(self, args, keywords);
    int64_t power = 1;
    while (power < n)
        power *= 2;
    return PyLong_FromLongLong(power);
}

/* torch.compile can follow a call only through a `__call__` written in Python. Removing ours from
   the dict itself uncovers that one, and leaves the slots of existing subclasses as they are. */
static PyObject *hide_call(PyObject *type, PyObject *Py_UNUSED(none))
{
    PyObject *dict = PyObject_GenericGetDict(type, NULL);
    bool removed = dict && PyDict_DelItemString(dict, "__call__") == 0;
    Py_XDECREF(dict);
    PyType_Modified((PyTypeObject *)type);
    return removed ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {{"_hide_call", hide_call, METH_NOARGS | METH_CLASS, NULL}, {0}};

static PyType_Slot cdiv_slots[] = {{Py_tp_call, cdiv}, {Py_tp_methods, methods}, {0}};
static PyType_Slot next_power_of_2_slots[] = {
    {Py_tp_call, next_power_of_2}, {Py_tp_methods, methods}, {0}};

PyType_Spec twp_cdiv_spec = {
    .name = "tilewright._native.Cdiv",
    .basicsize = sizeof(PyObject),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = cdiv_slots,
};

PyType_Spec twp_next_power_of_2_spec = {
    .name = "tilewright._native.NextPowerOf2",
    .basicsize = sizeof(PyObject),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = next_power_of_2_slots,
};
