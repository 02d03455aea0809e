/* Hands a kernel's prints and stops to tilewright._debugger, which is imported at the first. The
   callbacks come without the GIL, and on any thread. */
#include "native.h"

static PyObject *describe_all(const tw_shown *const *values, size_t count);

static PyObject *describe_elements(const tw_shown *tile)
{
    PyObject *shape = PyTuple_New(tile->rank);
    for (int axis = 0; shape && axis < tile->rank; axis++) {
        PyObject *length = PyLong_FromLongLong(tile->shape[axis]);
        if (!length || PyTuple_SetItem(shape, axis, length) < 0)
            Py_CLEAR(shape);
    }
    Py_ssize_t size = (Py_ssize_t)(tile->count * tw_dtype_size(tile->data_dtype));
    PyObject *bytes = shape ? PyBytes_FromStringAndSize(tile->data, size) : NULL;
    return Py_BuildValue("sNN", tw_dtype_name(tile->data_dtype), shape, bytes);
}

static PyObject *describe(const tw_shown *value)
{
    PyObject *contents = NULL;
    if (value->kind == TW_SHOWN_GROUP)
        contents = describe_all(value->items, value->count);
    else
        contents = value->data ? describe_elements(value) : PyTuple_New(0);
    return Py_BuildValue("iyyyN", (int)value->kind, value->name, value->format, value->text,
                         contents);
}

static PyObject *describe_all(const tw_shown *const *values, size_t count)
{
    PyObject *all = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; all && i < count; i++) {
        PyObject *one = describe(values[i]);
        if (!one || PyTuple_SetItem(all, (Py_ssize_t)i, one) < 0)
            Py_CLEAR(all);
    }
    return all;
}

static PyObject *describe_stop(const tw_stop *stop)
{
    PyObject *frames = PyTuple_New((Py_ssize_t)stop->frame_count);
    for (size_t i = 0; frames && i < stop->frame_count; i++) {
        const tw_stop_frame *frame = stop->frames[i];
        PyObject *one =
            Py_BuildValue("ysiiN", frame->file, frame->function, frame->first_line, frame->line,
                          describe_all(frame->variables, frame->variable_count));
        if (!one || PyTuple_SetItem(frames, (Py_ssize_t)i, one) < 0)
            Py_CLEAR(frames);
    }
    return Py_BuildValue("i(LLL)N", (int)stop->reason, (long long)stop->program[0],
                         (long long)stop->program[1], (long long)stop->program[2], frames);
}

/* Takes over `event`, which may be NULL after a failure. */
static tw_resume forward(const char *function, PyObject *event)
{
    PyObject *module = event ? PyImport_ImportModule("tilewright._debugger") : NULL;
    PyObject *answer = module ? PyObject_CallMethod(module, function, "(O)", event) : NULL;
    tw_resume resume = answer ? (tw_resume)PyLong_AsLong(answer) : TW_RESUME_QUIT;
    if (!answer)
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(answer);
    Py_XDECREF(module);
    Py_XDECREF(event);
    return resume;
}

static bool on_print(void *Py_UNUSED(data), const tw_shown *const *pieces, size_t count)
{
    PyGILState_STATE state = PyGILState_Ensure();
    tw_resume resume = forward("on_print", describe_all(pieces, count));
    PyGILState_Release(state);
    return resume != TW_RESUME_QUIT;
}

static tw_resume on_stop(void *Py_UNUSED(data), const tw_stop *stop)
{
    PyGILState_STATE state = PyGILState_Ensure();
    tw_resume resume = forward("on_stop", describe_stop(stop));
    PyGILState_Release(state);
    return resume;
}

void twp_debugger_prepare(void)
{
    tw_debugger_set(&(tw_debugger){sizeof(tw_debugger), .print = on_print, .stop = on_stop});
}
