/* The module tilewright._native, and the step from a status to an exception. */
#include "array/array.h"

#include <stdlib.h>

twp_globals twp;

PyObject *twp_raise(void)
{
    const tw_error *error = tw_last_error();
    PyObject *cause = twp_host_take_exception();
    /* As bytes, since a message that was cut short may end within a character. */
    PyObject *exception = PyObject_CallFunction(
        twp.make_error, "iyyyiiO(sLL)", (int)error->status, error->message, error->reason,
        error->file, error->line, error->column, cause ? cause : Py_None, error->resource,
        (long long)error->required, (long long)error->limit);
    Py_XDECREF(cause);
    if (exception) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_DECREF(exception);
    }
    return NULL;
}

void twp_free_instance(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyObject *list_names(const char *(*name_at)(size_t index))
{
    PyObject *names = PyList_New(0);
    const char *text = NULL;
    for (size_t i = 0; names && (text = name_at(i)) != NULL; i++) {
        PyObject *name = PyUnicode_FromString(text);
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static const char *dtype_name_at(size_t index)
{
    return index < TW_POINTER ? tw_dtype_name((tw_dtype)index) : NULL;
}

static PyObject *builtin_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    return list_names(tw_builtin_name);
}

static PyObject *dtype_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    return list_names(dtype_name_at);
}

static const char *gpu_stage_name_at(size_t index)
{
    return tw_target_stage_name("sm_80", index);
}

static PyObject *stage_names(PyObject *Py_UNUSED(module), PyObject *for_gpu)
{
    return list_names(for_gpu == Py_True ? gpu_stage_name_at : tw_stage_name);
}

static PyObject *thread_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    return PyLong_FromLong(tw_thread_count());
}

static PyObject *use_hooks(PyObject *Py_UNUSED(module), PyObject *wanted)
{
    twp.uses_hooks = wanted == Py_True;
    return Py_NewRef(Py_None);
}

static PyObject *set_defaults(PyObject *Py_UNUSED(module), PyObject *args)
{
    int debug = 0;
    int fp_fusion = 0;
    if (!PyArg_ParseTuple(args, "pp", &debug, &fp_fusion))
        return NULL;
    twp.debug = debug;
    twp.without_fp_fusion = !fp_fusion;
    return Py_NewRef(Py_None);
}

static PyObject *load_note(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *topic = NULL;
    if (!PyArg_ParseTuple(args, "s", &topic))
        return NULL;
    char *text = tw_note_load(topic);
    PyObject *result = Py_BuildValue("z", text);
    free(text);
    return result;
}

static PyObject *save_note(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *topic = NULL;
    const char *text = NULL;
    if (!PyArg_ParseTuple(args, "ss", &topic, &text))
        return NULL;
    tw_note_save(topic, text);
    return Py_NewRef(Py_None);
}

/* What it is given is kept for the life of the process. */
static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (!PyArg_ParseTuple(args, "O!O!O!OOOOO", &PyType_Type, &twp.function_class, &PyType_Type,
                          &twp.dtype_class, &PyType_Type, &twp.constexpr_class, &twp.make_error,
                          &twp.numpy_dtype_code, &twp.same_value, &twp.default_place,
                          &twp.torch_stream))
        return NULL;
    Py_INCREF(args);
    return Py_NewRef(Py_None);
}

static bool intern(PyObject **name, const char *text)
{
    *name = PyUnicode_InternFromString(text);
    return *name != NULL;
}

static bool intern_names(void)
{
    return intern(&twp.names.run, "run") && intern(&twp.names.code, "__code__") &&
           intern(&twp.names.dtype, "dtype") && intern(&twp.names.value, "value") &&
           intern(&twp.names.fields, "_fields") && intern(&twp.names.native_type, "_native_type") &&
           intern(&twp.names.numpy, "numpy") && intern(&twp.names.torch, "torch");
}

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type) < 0)
        Py_CLEAR(type);
    return type;
}

static bool add_types(PyObject *module)
{
    twp.kernel_type = add_type(module, &twp_kernel_spec);
    twp.variant_type = twp.kernel_type ? add_type(module, &twp_variant_spec) : NULL;
    twp.launcher_type = twp.variant_type ? add_type(module, &twp_launcher_spec) : NULL;
    return twp.launcher_type && add_type(module, &twp_cdiv_spec) &&
           add_type(module, &twp_next_power_of_2_spec);
}

static bool add_constants(PyObject *module)
{
#define CONSTANT(name)   \
    {                    \
#name, TW_##name \
    }
    static const struct {
        const char *name;
        int value;
    } constants[] = {
        CONSTANT(ARG_INT),         CONSTANT(ARG_TYPE),
        CONSTANT(ARG_TUPLE),       CONSTANT(ARG_BUFFER),
        CONSTANT(ARG_BUILTIN),     CONSTANT(ARG_FUNCTION),
        CONSTANT(ARG_OBJECT),      CONSTANT(ARG_TOKEN),
        CONSTANT(ARG_NONE),        CONSTANT(ERROR_MEMORY),
        CONSTANT(ERROR_TYPE),      CONSTANT(ERROR_VALUE),
        CONSTANT(ERROR_COMPILE),   CONSTANT(ERROR_STATIC_ASSERT),
        CONSTANT(ERROR_LIMIT),     CONSTANT(ERROR_HOST),
        CONSTANT(ERROR_OVERFLOW),  CONSTANT(ERROR_RESOURCES),
        CONSTANT(ERROR_ASSEMBLER), CONSTANT(ERROR_INDEX),
        CONSTANT(ERROR_AXIS),      CONSTANT(ARG_MEMORY),
        CONSTANT(ERROR_LINALG),    CONSTANT(ERROR_STOPPED),
    };
#undef CONSTANT
    for (size_t i = 0; i < sizeof constants / sizeof constants[0]; i++) {
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return false;
    }
    return PyModule_AddStringConstant(module, "VERSION", tw_version()) == 0;
}

static PyMethodDef functions[] = {
    {"builtin_names", builtin_names, METH_NOARGS, NULL},
    {"dtype_names", dtype_names, METH_NOARGS, NULL},
    {"stage_names", stage_names, METH_O, NULL},
    {"thread_count", thread_count, METH_NOARGS, NULL},
    {"device_count", twp_device_count, METH_NOARGS, NULL},
    {"device_describe", twp_device_describe, METH_VARARGS, NULL},
    {"device_of", twp_device_of, METH_O, NULL},
    {"device_wait", twp_device_wait, METH_VARARGS, NULL},
    {"commands", twp_commands, METH_NOARGS, NULL},
    {"run_command", twp_run_command, METH_VARARGS, NULL},
    {"fill_array_module", twp_fill_array_module, METH_O, NULL},
    {"use_hooks", use_hooks, METH_O, NULL},
    {"set_defaults", set_defaults, METH_VARARGS, NULL},
    {"tuning_key", TWP_METHOD(twp_tuning_key), METH_FASTCALL, NULL},
    {"load_note", load_note, METH_VARARGS, NULL},
    {"save_note", save_note, METH_VARARGS, NULL},
    {"configure", configure, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "tilewright._native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && !(intern_names() && add_types(module) && add_constants(module) &&
                    PyModule_AddFunctions(module, twp_derivative_functions) == 0 &&
                    twp_runtime_prepare(module)))
        Py_CLEAR(module);
    twp_gil_prepare();
    twp_warnings_prepare();
    twp_debugger_prepare();
    return module;
}
