/* Profiles and ranges, as capsules. tilewright.profiling gives them their classes. */
#include "native.h"

#include <stdlib.h>

static const char profile_name[] = "tilewright.profile";
static const char range_name[] = "tilewright.profile_range";

static PyObject *decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static void free_profile(PyObject *capsule)
{
    tw_profile_free(PyCapsule_GetPointer(capsule, profile_name));
}

static PyObject *profile_start(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_ssize_t trace_limit = 0;
    int uses_cupti = 0;
    if (!PyArg_ParseTuple(args, "np", &trace_limit, &uses_cupti))
        return NULL;
    tw_profile_options options = {sizeof options, (size_t)trace_limit, !uses_cupti};
    tw_profile *profile = NULL;
    if (tw_profile_start(&options, &profile) != TW_OK)
        return twp_raise();
    PyObject *capsule = PyCapsule_New(profile, profile_name, free_profile);
    if (!capsule)
        tw_profile_free(profile);
    return capsule;
}

static bool append(PyObject *list, PyObject *item)
{
    bool succeeded = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return succeeded;
}

static PyObject *row_object(const tw_profile_row *row)
{
    return Py_BuildValue("(iNiOsKddddOdd)", (int)row->kind, decode(row->name), row->device,
                         row->is_simulated ? Py_True : Py_False, row->timer,
                         (unsigned long long)row->calls, row->seconds, row->compile_seconds,
                         row->bytes, row->flops, row->is_estimated ? Py_True : Py_False,
                         row->peak_bytes_per_second, row->peak_flops_per_second);
}

/* Returns the rows and the warnings. */
static PyObject *profile_stop(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    tw_profile *profile = PyCapsule_GetPointer(capsule, profile_name);
    if (!profile)
        return NULL;
    if (tw_profile_stop(profile) != TW_OK)
        return twp_raise();
    PyObject *rows = PyList_New(0);
    PyObject *warnings = PyList_New(0);
    bool succeeded = rows && warnings;
    for (size_t i = 0; succeeded && tw_profile_row_at(profile, i); i++)
        succeeded = append(rows, row_object(tw_profile_row_at(profile, i)));
    for (size_t i = 0; succeeded && tw_profile_warning_at(profile, i); i++)
        succeeded = append(warnings, decode(tw_profile_warning_at(profile, i)));
    PyObject *result = succeeded ? PyTuple_Pack(2, rows, warnings) : NULL;
    Py_XDECREF(rows);
    Py_XDECREF(warnings);
    return result;
}

static PyObject *take_text(tw_status status, char **text)
{
    PyObject *result = status == TW_OK ? decode(*text) : twp_raise();
    free(*text);
    return result;
}

static PyObject *profile_text(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule = NULL;
    int format = 0;
    if (!PyArg_ParseTuple(args, "Oi", &capsule, &format))
        return NULL;
    const tw_profile *profile = PyCapsule_GetPointer(capsule, profile_name);
    char *text = NULL;
    return profile ? take_text(tw_profile_text(profile, (tw_profile_format)format, &text), &text)
                   : NULL;
}

PyObject *twp_variant_report(const tw_variant *variant)
{
    char *text = NULL;
    return take_text(tw_variant_report(variant, &text), &text);
}

static void free_range(PyObject *capsule)
{
    tw_profile_range_end(PyCapsule_GetPointer(capsule, range_name));
}

/* None if nothing is listening. Otherwise the range ends when the result is dropped. */
static PyObject *range_begin(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    const char *name = PyBytes_AsString(bytes);
    tw_profile_range *range = NULL;
    if (!name)
        return NULL;
    if (tw_profile_range_begin(name, &range) != TW_OK)
        return twp_raise();
    PyObject *result = range ? PyCapsule_New(range, range_name, free_range) : Py_NewRef(Py_None);
    if (!result)
        tw_profile_range_end(range);
    return result;
}

PyMethodDef twp_profile_functions[] = {
    {"profile_start", profile_start, METH_VARARGS, NULL},
    {"profile_stop", profile_stop, METH_O, NULL},
    {"profile_text", profile_text, METH_VARARGS, NULL},
    {"range_begin", range_begin, METH_O, NULL},
    {0},
};
