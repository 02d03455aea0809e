/* The subcommands of `tilewright`, linked in here so that a wheel holds LLVM only once. */
#include "native.h"

#include "cli/command.h"

PyObject *twp_commands(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    PyObject *commands = PyDict_New();
    for (size_t i = 0; commands && cli_command_name(i); i++) {
        PyObject *summary = PyUnicode_FromString(cli_command_summary(i));
        if (!summary || PyDict_SetItemString(commands, cli_command_name(i), summary) < 0)
            Py_CLEAR(commands);
        Py_XDECREF(summary);
    }
    return commands;
}

PyObject *twp_run_command(PyObject *Py_UNUSED(module), PyObject *args)
{
    cli_home home = {NULL, TW_TO_HEADERS, TW_TO_LIBRARIES};
    PyObject *words = NULL;
    if (!PyArg_ParseTuple(args, "yO!", &home.file, &PyTuple_Type, &words))
        return NULL;
    Py_ssize_t count = PyTuple_Size(words);
    const char **arguments = PyMem_Calloc((size_t)count + 1, sizeof *arguments);
    if (!arguments)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        arguments[i] = PyBytes_AsString(PyTuple_GetItem(words, i));
    PyObject *status = PyErr_Occurred() ? NULL : PyLong_FromLong(cli_run(&home, arguments));
    PyMem_Free(arguments);
    return status;
}
