/* What the library asks of Python: to give up the GIL in a wait, and to free memory. Both may be
   asked on any thread, with or without the GIL. */
#include "runtime.h"

/* The limited API tells whether this thread holds the GIL only by taking it. */
static void *leave_python(void)
{
    if (!Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return NULL;
    PyGILState_STATE state = PyGILState_Ensure();
    PyGILState_Release(state);
    return state == PyGILState_LOCKED ? PyEval_SaveThread() : NULL;
}

static void enter_python(void *saved)
{
    if (saved)
        PyEval_RestoreThread(saved);
}

static void relieve_pressure(void *Py_UNUSED(data), int device, bool is_urgent)
{
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *pending[3];
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    PyObject *result = twp_call_python("tilewright.memory", "_call_hooks", "(iO)", device,
                                       is_urgent ? Py_True : Py_False);
    if (!result)
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(result);
    PyErr_Restore(pending[0], pending[1], pending[2]);
    PyGILState_Release(state);
}

bool twp_runtime_prepare(PyObject *module)
{
    PyMethodDef *const tables[] = {twp_device_functions, twp_pool_functions, twp_block_functions,
                                   twp_stream_functions, twp_profile_functions};
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++) {
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return false;
    }
    tw_host_bracket_waits(leave_python, enter_python);
    if (tw_memory_add_hook(relieve_pressure, NULL) == TW_OK)
        return true;
    PyErr_SetString(PyExc_ImportError, tw_last_error()->message);
    return false;
}
