/* The library's warnings, as RuntimeWarning. One may come from a thread that holds a lock and not
   the GIL, so the interpreter is asked to issue it as soon as it can. */
#include "native.h"

#include <stdlib.h>
#include <string.h>
#include <tilewright/installation.h>

static int issue(void *message)
{
    int result = PyErr_WarnEx(PyExc_RuntimeWarning, message, 1);
    free(message);
    return result;
}

static void defer(const char *message)
{
    char *copy = Py_IsInitialized() ? strdup(message) : NULL;
    if (copy && Py_AddPendingCall(issue, copy) != 0)
        free(copy);
}

void twp_warnings_prepare(void)
{
    tw_set_warning_handler(defer);
}
