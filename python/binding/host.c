/* The compiler's view of Python: each callback is a method of a tilewright._host.Session. The GIL
   stays held from `begin` to `end`. */
#include "native.h"

static _Thread_local PyObject *pending_exception;

PyObject *twp_host_take_exception(void)
{
    PyObject *exception = pending_exception;
    pending_exception = NULL;
    return exception;
}

static PyObject *fetch_exception(void)
{
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (value && traceback)
        PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
}

/* Puts the current exception aside, to become the cause of the compiler's error. */
static tw_status fail(void)
{
    PyObject *exception = fetch_exception();
    PyObject *name = exception ? PyType_GetName(Py_TYPE(exception)) : NULL;
    PyObject *reason = name ? PyUnicode_FromFormat("%U: %S", name, exception) : NULL;
    const char *text = reason ? PyUnicode_AsUTF8AndSize(reason, NULL) : NULL;
    PyErr_Clear();
    Py_XDECREF(twp_host_take_exception());
    pending_exception = exception;
    tw_status status = tw_host_fail(text);
    Py_XDECREF(name);
    Py_XDECREF(reason);
    return status;
}

/* The state is a converter whose owner is the session. */
static tw_status begin(void *data, void **state)
{
    Py_XDECREF(twp_host_take_exception());
    twp_converter *converter = PyMem_Malloc(sizeof *converter);
    PyObject *session = converter ? PyObject_CallMethod(data, "begin", NULL) : PyErr_NoMemory();
    if (!session) {
        PyMem_Free(converter);
        return fail();
    }
    *converter = (twp_converter){.owner = session};
    *state = converter;
    return TW_OK;
}

static void end(void *state)
{
    twp_converter *converter = state;
    Py_XDECREF(converter->kept);
    Py_DECREF(converter->owner);
    PyMem_Free(converter);
}

/* Takes over `answer`. With `found`, the answer is a tuple of one value or none. */
static tw_status deliver(twp_converter *converter, PyObject *answer, bool *found, tw_arg *result)
{
    if (!twp_keep(converter, answer))
        return fail();
    if (found) {
        *found = PyTuple_Size(answer) == 1;
        if (!*found)
            return TW_OK;
        answer = PyTuple_GetItem(answer, 0);
    }
    return twp_to_arg(converter, answer, result) ? TW_OK : fail();
}

static tw_status source(void *state, void *function, tw_source *result)
{
    twp_converter *converter = state;
    PyObject *answer = PyObject_CallMethod(converter->owner, "source", "(O)", function);
    PyObject *text = NULL;
    Py_ssize_t size = 0;
    if (!twp_keep(converter, answer) ||
        !PyArg_ParseTuple(answer, "Uyii", &text, &result->file, &result->first_line,
                          &result->column_offset))
        return fail();
    result->text = PyUnicode_AsUTF8AndSize(text, &size);
    result->size = (size_t)size;
    return result->text ? TW_OK : fail();
}

static tw_status ask(twp_converter *converter, const char *method, void *handle, const char *name,
                     bool *found, tw_arg *result)
{
    PyObject *answer = PyObject_CallMethod(converter->owner, method, "Os", handle, name);
    return deliver(converter, answer, found, result);
}

static tw_status default_value(void *state, void *function, const char *name, tw_arg *result)
{
    return ask(state, "default_value", function, name, NULL, result);
}

static tw_status lookup(void *state, void *function, const char *name, bool *found, tw_arg *result)
{
    return ask(state, "lookup", function, name, found, result);
}

static tw_status attribute(void *state, void *object, const char *name, bool *found, tw_arg *result)
{
    return ask(state, "attribute", object, name, found, result);
}

static PyObject *tuple_of_names(const char *const *names, size_t count)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *name = Py_BuildValue("z", names ? names[i] : NULL);
        if (!name || PyTuple_SetItem(tuple, (Py_ssize_t)i, name) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static tw_status call(void *state, void *object, const tw_arg *args, const char *const *names,
                      size_t count, tw_arg *result)
{
    twp_converter *converter = state;
    PyObject *values = twp_keep(converter, twp_from_args(converter->owner, args, count));
    PyObject *keywords = values ? twp_keep(converter, tuple_of_names(names, count)) : NULL;
    if (!keywords)
        return fail();
    PyObject *answer =
        PyObject_CallMethod(converter->owner, "call", "OOO", object, values, keywords);
    return deliver(converter, answer, NULL, result);
}

static tw_status operate(void *state, const char *name, const tw_arg *args, size_t count,
                         tw_arg *result)
{
    twp_converter *converter = state;
    PyObject *values = twp_keep(converter, twp_from_args(converter->owner, args, count));
    if (!values)
        return fail();
    PyObject *answer = PyObject_CallMethod(converter->owner, "operate", "sO", name, values);
    return deliver(converter, answer, NULL, result);
}

static tw_status print(void *state, const char *text)
{
    twp_converter *converter = state;
    PyObject *answer = PyObject_CallMethod(converter->owner, "print", "y", text);
    return twp_keep(converter, answer) ? TW_OK : fail();
}

tw_host twp_host_table(PyObject *host)
{
    return (tw_host){
        .size = sizeof(tw_host),
        .data = host,
        .begin = begin,
        .end = end,
        .source = source,
        .default_value = default_value,
        .lookup = lookup,
        .attribute = attribute,
        .call = call,
        .operate = operate,
        .suspend = twp_gil_suspend,
        .resume = twp_gil_resume,
        .print = print,
    };
}
