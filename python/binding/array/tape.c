/* Tapes, as capsules. tilewright/array/_derivatives.py makes grad, jvp and vjp of these. */
#include "array.h"

static const char capsule_name[] = "tilewright.tape";

/* Threads whose tapes are running. They share one set of kernels, which each capsule keeps. */
static int running_count;

static void free_tape(PyObject *capsule)
{
    tw_tape_free(PyCapsule_GetPointer(capsule, capsule_name));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static int to_tape(PyObject *object, tw_tape **tape)
{
    *tape = PyCapsule_GetPointer(object, capsule_name);
    return *tape != NULL;
}

static PyObject *start_tape(tw_derivative_mode mode)
{
    tw_tape *tape = NULL;
    if (tw_tape_start(mode, &tape) != TW_OK)
        return twp_raise();
    PyObject *capsule = PyCapsule_New(tape, capsule_name, free_tape);
    if (!capsule)
        tw_tape_free(tape);
    else
        PyCapsule_SetContext(capsule, Py_NewRef(twp.taped_kernels));
    return capsule;
}

/* A tape that cannot stop is freed, and so on its own thread. */
static bool stop_tape(PyObject *capsule, bool has_failed)
{
    tw_tape *tape = PyCapsule_GetPointer(capsule, capsule_name);
    if (!has_failed && (tw_tape_stop(tape) == TW_OK || twp_raise()))
        return true;
    tw_tape_free(tape);
    Py_DECREF((PyObject *)PyCapsule_GetContext(capsule));
    PyCapsule_SetDestructor(capsule, NULL);
    PyCapsule_SetName(capsule, "tilewright.freed_tape");
    return false;
}

/* call_with_tape(function, is_reverse) gives function(tape), and then stops the tape. */
static PyObject *call_with_tape(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *function = NULL;
    int is_reverse = 0;
    if (!PyArg_ParseTuple(args, "Op", &function, &is_reverse))
        return NULL;
    if (!twp.taped_kernels)
        twp.taped_kernels = PySet_New(NULL);
    if (!twp.taped_kernels)
        return NULL;
    running_count++;
    PyObject *capsule = start_tape(is_reverse ? TW_REVERSE_MODE : TW_FORWARD_MODE);
    PyObject *result = capsule ? PyObject_CallFunctionObjArgs(function, capsule, NULL) : NULL;
    if (capsule && !stop_tape(capsule, !result))
        Py_CLEAR(result);
    if (--running_count == 0)
        Py_CLEAR(twp.taped_kernels);
    Py_XDECREF(capsule);
    return result;
}

/* tape_trace(tape, array[, tangent]) */
static PyObject *tape_trace(PyObject *Py_UNUSED(module), PyObject *args)
{
    tw_tape *tape = NULL;
    tw_array *array = NULL;
    tw_array *tangent = NULL;
    tw_array *made = NULL;
    if (!PyArg_ParseTuple(args, "O&O&|O&", to_tape, &tape, twp_to_array, &array, twp_to_array,
                          &tangent))
        return NULL;
    return twp_array_result(tw_tape_trace(tape, array, tangent, &made), &made);
}

static PyObject *tape_tangent(PyObject *Py_UNUSED(module), PyObject *args)
{
    tw_tape *tape = NULL;
    tw_array *array = NULL;
    tw_array *made = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_tape, &tape, twp_to_array, &array))
        return NULL;
    return twp_array_result(tw_tape_tangent(tape, array, &made), &made);
}

/* Takes over the arrays. */
static PyObject *wrap_all(tw_array *const *arrays, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!tuple) {
            tw_array_release(arrays[i]);
            continue;
        }
        PyObject *array = twp_array_wrap(arrays[i]);
        if (!array || PyTuple_SetItem(tuple, i, array) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* tape_pull_back(tape, outputs + cotangents, input_count) */
static PyObject *tape_pull_back(PyObject *Py_UNUSED(module), PyObject *args)
{
    tw_tape *tape = NULL;
    PyObject *given = NULL;
    Py_ssize_t input_count = 0;
    if (!PyArg_ParseTuple(args, "O&O!n", to_tape, &tape, &PyTuple_Type, &given, &input_count))
        return NULL;
    Py_ssize_t count = PyTuple_Size(given);
    tw_array **arrays = PyMem_Calloc((size_t)(count + input_count), sizeof(tw_array *));
    if (!arrays)
        return PyErr_NoMemory();
    bool succeeded = true;
    for (Py_ssize_t i = 0; succeeded && i < count; i++)
        succeeded = twp_to_array(PyTuple_GetItem(given, i), &arrays[i]);
    const tw_array *const *outputs = (const tw_array *const *)arrays;
    succeeded =
        succeeded && (tw_tape_pull_back(tape, (size_t)count / 2, outputs, outputs + count / 2,
                                        (size_t)input_count, arrays + count) == TW_OK ||
                      twp_raise());
    PyObject *gradients = succeeded ? wrap_all(arrays + count, input_count) : NULL;
    PyMem_Free(arrays);
    return gradients;
}

static PyObject *stop_gradient(PyObject *Py_UNUSED(module), PyObject *object)
{
    tw_array *array = NULL;
    tw_array *made = NULL;
    if (!twp_to_array(object, &array))
        return NULL;
    return twp_array_result(tw_array_stop_gradient(array, &made), &made);
}

static PyMethodDef functions[] = {
    {"call_with_tape", call_with_tape, METH_VARARGS, NULL},
    {"tape_trace", tape_trace, METH_VARARGS, NULL},
    {"tape_tangent", tape_tangent, METH_VARARGS, NULL},
    {"tape_pull_back", tape_pull_back, METH_VARARGS, NULL},
    {"stop_gradient", stop_gradient, METH_O,
     "stop_gradient($module, x, /)\n--\n\nA copy that grad, jvp and vjp take for a constant."},
    {0},
};

const twp_array_part twp_tape_part = {.functions = functions};
