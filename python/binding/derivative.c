/* What tilewright.differentiable needs of kernels: to see a thread's launches, to learn what each
   reads and writes, and to launch its derivative. */
#include "array/array.h"

static _Thread_local bool is_recording;

bool twp_thread_is_recording(void)
{
    return is_recording;
}

static PyObject *set_recording(PyObject *Py_UNUSED(module), PyObject *wanted)
{
    bool was_recording = is_recording;
    is_recording = wanted == Py_True;
    twp.recording_threads += is_recording - was_recording;
    return PyBool_FromLong(was_recording);
}

bool twp_admit_relaunch(PyObject *const *args, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; is_recording && i < count; i++) {
        PyObject *result =
            twp_call_python("tilewright._autograd.recording", "admit_relaunch", "(O)", args[i]);
        if (!result)
            return false;
        Py_DECREF(result);
    }
    return true;
}

/* ---- Uses ---- */

enum {
    READS = 1,
    WRITES = 2
};

typedef struct use_table {
    const twp_kernel *kernel;
    PyObject *dict; /* NULL after a failure */
} use_table;

static void note_use(void *data, size_t parameter, const tw_arg *buffer, bool is_read,
                     bool is_written)
{
    use_table *uses = data;
    if (!uses->dict)
        return;
    PyObject *name = PyTuple_GetItem(uses->kernel->names, (Py_ssize_t)parameter);
    long long address = buffer->kind == TW_ARG_BUFFER ? (intptr_t)buffer->as.buffer.data : -1;
    PyObject *place = Py_BuildValue("(OL)", name, address);
    PyObject *before = place ? PyDict_GetItem(uses->dict, place) : NULL;
    long bits =
        (before ? PyLong_AsLong(before) : 0) | (is_read ? READS : 0) | (is_written ? WRITES : 0);
    PyObject *use = place ? PyLong_FromLong(bits) : NULL;
    if (!use || PyDict_SetItem(uses->dict, place, use) < 0)
        Py_CLEAR(uses->dict);
    Py_XDECREF(place);
    Py_XDECREF(use);
}

static PyObject *list_uses(twp_kernel *kernel, const tw_call *call, PyObject *Py_UNUSED(details))
{
    use_table uses = {kernel, PyDict_New()};
    tw_variant *variant = NULL;
    if (uses.dict && (tw_kernel_compile(kernel->kernel, call, &variant) != TW_OK ||
                      tw_kernel_uses(kernel->kernel, call, note_use, &uses) != TW_OK)) {
        Py_XDECREF(uses.dict);
        return twp_raise();
    }
    return Py_BuildValue("ON(LLL)N", kernel, PyLong_FromVoidPtr(variant), (long long)call->grid[0],
                         (long long)call->grid[1], (long long)call->grid[2], uses.dict);
}

/* find_uses(function, grid, None, *args, **kwargs) gives the Kernel, a number for the variant, the
   grid, and a dict from (parameter's name, address) to the bits above. */
static PyObject *find_uses(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t count,
                           PyObject *keywords)
{
    return twp_run_errand(list_uses, values, count, keywords);
}

/* ---- Derived launches ---- */

static bool mark_read_only(tw_arg *shadow, PyObject *addresses)
{
    for (size_t i = 0; shadow->kind == TW_ARG_TUPLE && i < shadow->as.tuple.count; i++) {
        if (!mark_read_only((tw_arg *)&shadow->as.tuple.items[i], addresses))
            return false;
    }
    for (Py_ssize_t i = 0; shadow->kind == TW_ARG_BUFFER && i < PyList_Size(addresses); i++) {
        if (PyLong_AsVoidPtr(PyList_GetItem(addresses, i)) == shadow->as.buffer.data)
            shadow->as.buffer.read_only = true;
    }
    return !PyErr_Occurred();
}

/* The call's own arrays must have room for them. */
static bool add_shadows(twp_converter *converter, PyObject *shadows, PyObject *read_only,
                        tw_call *call)
{
    PyObject *name = NULL;
    PyObject *shadow = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(shadows, &position, &name, &shadow);) {
        if (call->count == TW_MAX_ARGUMENTS) {
            PyErr_Format(PyExc_TypeError, "with their shadows, the arguments pass the limit of %d",
                         TW_MAX_ARGUMENTS);
            return false;
        }
        const char **text = (const char **)&call->names[call->name_count++];
        tw_arg *arg = (tw_arg *)&call->args[call->count++];
        *text = PyUnicode_AsUTF8AndSize(name, NULL);
        if (!*text || !twp_to_arg(converter, shadow, arg) || !mark_read_only(arg, read_only))
            return false;
    }
    return true;
}

static PyObject *call_derived(twp_kernel *kernel, const tw_call *given, PyObject *details)
{
    PyObject *launched = NULL;
    int is_reverse = 0;
    PyObject *shadows = NULL;
    PyObject *read_only = NULL;
    if (!PyArg_ParseTuple(details, "OpO!O!", &launched, &is_reverse, &PyDict_Type, &shadows,
                          &PyList_Type, &read_only))
        return NULL;
    if (launched != &kernel->base)
        return PyErr_Format(PyExc_RuntimeError,
                            "a global that the kernel reads has changed since its launch, so the "
                            "launch can no longer be differentiated; pass it as an argument");
    tw_call call = *given;
    tw_kernel *derived = NULL;
    tw_derivative_mode mode = is_reverse ? TW_REVERSE_MODE : TW_FORWARD_MODE;
    twp_converter converter = {
        .owner = kernel->host,
        .parameter = TWP_IN_RELAUNCH,
        .reads_arrays = true,
    };
    bool succeeded = add_shadows(&converter, shadows, read_only, &call) &&
                     (tw_kernel_derive(kernel->kernel, mode, &derived) == TW_OK || twp_raise()) &&
                     (tw_kernel_call(derived, &call, NULL) == TW_OK || twp_raise());
    tw_kernel_release(derived);
    Py_XDECREF(converter.kept);
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* launch_derived(function, grid, (Kernel, is reverse, shadows by name, addresses of those that are
   read-only), *args, **kwargs) */
static PyObject *launch_derived(PyObject *Py_UNUSED(module), PyObject *const *values,
                                Py_ssize_t count, PyObject *keywords)
{
    return twp_run_errand(call_derived, values, count, keywords);
}

PyMethodDef twp_derivative_functions[] = {
    {"set_recording", set_recording, METH_O, NULL},
    {"find_uses", TWP_METHOD(find_uses), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"launch_derived", TWP_METHOD(launch_derived), METH_FASTCALL | METH_KEYWORDS, NULL},
    {0},
};
