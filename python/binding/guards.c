/* Rechecks, before each launch, what compilation read from Python. A guard is a tuple (kind, owner,
   key, value); a guard that something is absent has no value. */
#include "native.h"

/* As in tilewright/_host.py. */
typedef enum guard_kind {
    GUARD_ENTRY, /* of a plain dict */
    GUARD_ATTRIBUTE,
    GUARD_CALL /* owner(key) */
} guard_kind;

/* Borrows from the tuple. */
typedef struct twp_guard {
    guard_kind kind;
    PyObject *owner;
    PyObject *key;
    PyObject *value;
} twp_guard;

static bool catch_up(twp_guards *guards, Py_ssize_t count)
{
    twp_guard *items = PyMem_Realloc(guards->items, (size_t)count * sizeof *items);
    if (!items) {
        PyErr_NoMemory();
        return false;
    }
    guards->items = items;
    for (; guards->count < count; guards->count++) {
        twp_guard *guard = &items[guards->count];
        int kind = 0;
        guard->value = NULL;
        if (!PyArg_ParseTuple(PyList_GetItem(guards->list, guards->count), "iOO|O", &kind,
                              &guard->owner, &guard->key, &guard->value))
            return false;
        guard->kind = (guard_kind)kind;
    }
    return true;
}

/* Takes over `now`, which is NULL if the value is absent or reading it raised. */
static int compare(PyObject *now, PyObject *before)
{
    if (!now) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
            return -1;
        PyErr_Clear();
        return before == NULL;
    }
    int same = now == before;
    if (!same && before) {
        PyObject *answer = PyObject_CallFunctionObjArgs(twp.same_value, before, now, NULL);
        same = answer ? answer == Py_True : -1;
        Py_XDECREF(answer);
    }
    Py_DECREF(now);
    return same;
}

static int check(twp_guard guard)
{
    if (guard.kind == GUARD_ATTRIBUTE)
        return compare(PyObject_GetAttr(guard.owner, guard.key), guard.value);
    if (guard.kind == GUARD_CALL)
        return compare(PyObject_CallFunctionObjArgs(guard.owner, guard.key, NULL), guard.value);
    PyObject *now = PyDict_GetItemWithError(guard.owner, guard.key);
    return now && now == guard.value ? 1 : compare(Py_XNewRef(now), guard.value);
}

int twp_guards_hold(twp_guards *guards)
{
    Py_ssize_t count = PyList_Size(guards->list);
    if (count > guards->count && !catch_up(guards, count))
        return -1;
    /* A check can run Python code, during which another thread may move `items`. */
    for (Py_ssize_t i = 0; i < count; i++) {
        int holds = check(guards->items[i]);
        if (holds != 1)
            return holds;
    }
    return 1;
}
