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
    Py_ssize_t position; /* from which PyDict_Next gave the entry when the guard was made */
} twp_guard;

static Py_ssize_t find_position(PyObject *dict, const PyObject *wanted)
{
    PyObject *key = NULL;
    for (Py_ssize_t position = 0, next = 0; PyDict_Next(dict, &next, &key, NULL); position = next) {
        if (key == wanted)
            return position;
    }
    return 0;
}

/* Entries seldom move, and this is quicker than a look-up. PyDict_Next checks its position, and
   whatever it gives is an entry of the dict as it is now. */
static bool is_in_place(const twp_guard *guard)
{
    Py_ssize_t position = guard->position;
    PyObject *key = NULL;
    PyObject *value = NULL;
    return guard->kind == GUARD_ENTRY && PyDict_Next(guard->owner, &position, &key, &value) &&
           key == guard->key && value == guard->value;
}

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
        guard->position = kind == GUARD_ENTRY ? find_position(guard->owner, guard->key) : 0;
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
    return compare(Py_XNewRef(PyDict_GetItemWithError(guard.owner, guard.key)), guard.value);
}

int twp_guards_hold(twp_guards *guards)
{
    Py_ssize_t count = PyList_Size(guards->list);
    if (count > guards->count && !catch_up(guards, count))
        return -1;
    /* A check can run Python code, during which another thread may move `items`. */
    for (Py_ssize_t i = 0; i < count; i++) {
        int holds = is_in_place(&guards->items[i]) ? 1 : check(guards->items[i]);
        if (holds != 1)
            return holds;
    }
    return 1;
}
