/* The Python types that own a tw_kernel and refer to one of its variants. */
#include "native.h"

#include <stdlib.h>

typedef struct parameter_storage {
    tw_arg type;
    tw_arg default_value;
} parameter_storage;

/* A row is (name, type or None, seven flags), and ends with the default if there is one. */
static bool read_parameter(twp_converter *converter, PyObject *row, tw_kernel_parameter *parameter,
                           parameter_storage *storage)
{
    PyObject *type = NULL;
    PyObject *default_value = NULL;
    int flags[7] = {0};
    if (!PyArg_ParseTuple(row, "sOppppppp|O", &parameter->name, &type, &flags[0], &flags[1],
                          &flags[2], &flags[3], &flags[4], &flags[5], &flags[6], &default_value))
        return false;
    parameter->is_constexpr = flags[0];
    parameter->is_const = flags[1];
    parameter->do_not_specialize = flags[2];
    parameter->is_positional_only = flags[3];
    parameter->is_keyword_only = flags[4];
    parameter->is_variadic = flags[5];
    parameter->do_not_specialize_on_alignment = flags[6];
    parameter->type = type == Py_None ? NULL : &storage->type;
    parameter->default_value = default_value ? &storage->default_value : NULL;
    return twp_to_arg(converter, type, &storage->type) &&
           (!default_value || twp_to_arg(converter, default_value, &storage->default_value));
}

static bool create_kernel(twp_kernel *self, PyObject *function, const char *name, PyObject *rows)
{
    size_t count = (size_t)PyTuple_Size(rows);
    tw_kernel_parameter *parameters = PyMem_Calloc(count, sizeof *parameters);
    parameter_storage *storage = PyMem_Calloc(count, sizeof *storage);
    bool made = parameters && storage;
    if (!made)
        PyErr_NoMemory();
    twp_converter converter = {.owner = self->host, .parameter = TWP_IN_DEFAULT};
    for (size_t i = 0; made && i < count; i++) {
        PyObject *row = PyTuple_GetItem(rows, (Py_ssize_t)i);
        made = read_parameter(&converter, row, &parameters[i], &storage[i]);
        if (made && parameters[i].is_variadic)
            self->variadic = (Py_ssize_t)i;
    }
    self->kept = converter.kept;
    if (made) {
        tw_host host = twp_host_table(self->host);
        tw_signature signature = {sizeof signature, sizeof *parameters, name, parameters, count};
        made =
            tw_kernel_from_host(&host, function, &signature, &self->kernel) == TW_OK || twp_raise();
    }
    PyMem_Free(parameters);
    PyMem_Free(storage);
    return made;
}

/* The host keeps `function` and `rows` alive. */
static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *host = NULL;
    PyObject *function = NULL;
    const char *name = NULL;
    PyObject *rows = NULL;
    PyObject *defaults = NULL;
    PyObject *guards = NULL;
    if (!PyArg_ParseTuple(args, "OOsO!O!O!", &host, &function, &name, &PyTuple_Type, &rows,
                          &PyDict_Type, &defaults, &PyList_Type, &guards))
        return NULL;
    twp_kernel *self = (twp_kernel *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->host = Py_NewRef(host);
    self->defaults = Py_NewRef(defaults);
    self->guards.list = Py_NewRef(guards);
    self->variadic = -1;
    self->names = PySequence_Tuple(defaults);
    self->compiled = self->names ? PyDict_New() : NULL;
    if (!self->compiled || !create_kernel(self, function, name, rows))
        Py_CLEAR(self);
    return (PyObject *)self;
}

/* There is no tp_clear: every cycle through a kernel also passes through a dict or an instance. */
static int kernel_traverse(twp_kernel *self, visitproc visit, void *arg)
{
    PyObject *const fields[] = {
        (PyObject *)Py_TYPE(&self->base),
        self->host,
        self->names,
        self->defaults,
        self->compiled,
        self->kept,
        self->grid_reading,
        self->guards.list,
    };
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        Py_VISIT(fields[i]);
    return 0;
}

static void kernel_dealloc(twp_kernel *self)
{
    PyObject_GC_UnTrack(self);
    tw_kernel_release(self->kernel);
    PyMem_Free(self->guards.items);
    Py_XDECREF(self->guards.list);
    Py_XDECREF(self->host);
    Py_XDECREF(self->names);
    Py_XDECREF(self->defaults);
    Py_XDECREF(self->compiled);
    Py_XDECREF(self->kept);
    Py_XDECREF(self->grid_reading);
    Py_XDECREF(self->idle_dict);
    twp_free_instance(&self->base);
}

static PyMemberDef kernel_members[] = {
    {"host", T_OBJECT, offsetof(twp_kernel, host), READONLY, NULL},
    {0},
};

static PyType_Slot kernel_slots[] = {
    {Py_tp_members, kernel_members},
    {Py_tp_new, kernel_new},
    {Py_tp_traverse, kernel_traverse},
    {Py_tp_dealloc, kernel_dealloc},
    {0},
};

PyType_Spec twp_kernel_spec = {
    .name = "tilewright._native.Kernel",
    .basicsize = sizeof(twp_kernel),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = kernel_slots,
};

typedef struct twp_variant {
    PyObject base;
    twp_kernel *kernel;
    tw_variant *variant;
} twp_variant;

static PyObject *mark_constants(const tw_arg *args, size_t count);

/* True for a constant, 16 for a multiple of that, a tuple of marks for a tuple, and else False. */
static PyObject *mark_of(const tw_arg *arg)
{
    if (!arg->is_constexpr && arg->kind == TW_ARG_TUPLE)
        return mark_constants(arg->as.tuple.items, arg->as.tuple.count);
    if (!arg->is_constexpr && arg->kind == TW_ARG_TYPE && arg->as.type.is_multiple_of_16)
        return PyLong_FromLong(16);
    return PyBool_FromLong(arg->is_constexpr);
}

static PyObject *mark_constants(const tw_arg *args, size_t count)
{
    PyObject *marks = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; marks && i < count; i++) {
        PyObject *mark = mark_of(&args[i]);
        if (!mark || PyTuple_SetItem(marks, (Py_ssize_t)i, mark) < 0)
            Py_CLEAR(marks);
    }
    return marks;
}

typedef struct description {
    PyObject *host;
    twp_options options;
    PyObject *result;
} description;

static void describe(void *data, const tw_specialisation *found)
{
    description *job = data;
    const uint16_t *given = job->options.values;
    PyObject *values = twp_from_args(job->host, found->args, found->count);
    PyObject *marks = values ? mark_constants(found->args, found->count) : NULL;
    if (marks)
        job->result = PyObject_CallMethod(
            job->host, "describe", "OO(iiii)(iii)s(ssi)", values, marks, given[0] - 1, given[1] - 1,
            given[2] - 1, given[3] - 1, found->debug, found->enable_fp_fusion,
            found->wide_addresses, found->checks, found->target, found->default_dot_input_precision,
            found->launch_cooperative_grid);
    Py_XDECREF(values);
    Py_XDECREF(marks);
}

PyObject *twp_kernel_describe(twp_kernel *kernel, const tw_call *call, twp_options options)
{
    description job = {.host = kernel->host, .options = options};
    tw_status status = tw_kernel_specialise(kernel->kernel, call, describe, &job);
    return status == TW_OK ? job.result : twp_raise();
}

/* Takes over `specialisation`, which may be NULL after a failure. */
static PyObject *wrap_variant(twp_kernel *kernel, tw_variant *variant, PyObject *specialisation)
{
    twp_variant *handle =
        specialisation ? (twp_variant *)PyType_GenericAlloc(twp.variant_type, 0) : NULL;
    if (!handle) {
        Py_XDECREF(specialisation);
        return NULL;
    }
    handle->kernel = (twp_kernel *)Py_NewRef(&kernel->base);
    handle->variant = variant;
    return PyObject_CallMethod(kernel->host, "wrap", "NsN", handle, tw_variant_hash(variant),
                               specialisation);
}

/* Borrowed. No entry is ever replaced, even if another thread adds it while this one wraps. */
__attribute__((noinline)) static PyObject *find_compiled(twp_kernel *kernel, tw_variant *variant,
                                                         const tw_call *call, twp_options options)
{
    uint64_t words[2] = {(uintptr_t)variant, 0};
    memcpy(&words[1], &options, sizeof options);
    PyObject *key = PyBytes_FromStringAndSize((const char *)words, sizeof words);
    if (!key)
        return NULL;
    PyObject *known = PyDict_GetItem(kernel->compiled, key);
    PyObject *fresh =
        known ? NULL : wrap_variant(kernel, variant, twp_kernel_describe(kernel, call, options));
    if (fresh) {
        known = PyDict_GetItem(kernel->compiled, key);
        if (!known && PyDict_SetItem(kernel->compiled, key, fresh) == 0)
            known = fresh;
        Py_DECREF(fresh);
    }
    Py_DECREF(key);
    return known;
}

PyObject *twp_kernel_compiled(twp_kernel *kernel, tw_variant *variant, const tw_call *call,
                              twp_options options)
{
    if (variant != kernel->latest_variant ||
        memcmp(&options, &kernel->latest_options, sizeof options) != 0) {
        PyObject *compiled = find_compiled(kernel, variant, call, options);
        if (!compiled)
            return NULL;
        kernel->latest_variant = variant;
        kernel->latest_options = options;
        kernel->latest_compiled = compiled;
    }
    return Py_NewRef(kernel->latest_compiled);
}

/* launch(grid, stream, *args), with None for the stream that the arrays are in use on. */
static PyObject *variant_launch(twp_variant *self, PyObject *const *args, Py_ssize_t count)
{
    if (count < 2 || count > TW_MAX_ARGUMENTS + 2)
        return PyErr_Format(PyExc_TypeError, "a launch takes a grid and at most %d arguments",
                            TW_MAX_ARGUMENTS);
    if (twp.recording_threads && !twp_admit_relaunch(args + 2, count - 2))
        return NULL;
    tw_arg values[TW_MAX_ARGUMENTS];
    tw_call call = {.size = sizeof call, .args = values, .count = (size_t)count - 2};
    PyThreadState *saved = NULL;
    twp_release_gil_in(&call, &saved);
    twp_converter converter = {
        .owner = self->kernel->host,
        .parameter = TWP_IN_RELAUNCH,
        .reads_arrays = true,
    };
    if (args[1] != Py_None) /* the caller answers for its order with PyTorch's work */
        converter.place = (twp_place){
            .has_stream = true,
            .has_torch_stream = true,
            .stream = PyLong_AsVoidPtr(args[1]),
        };
    bool succeeded = !PyErr_Occurred() && twp_read_grid(args[0], call.grid);
    for (size_t i = 0; succeeded && i < call.count; i++)
        succeeded = twp_to_arg(&converter, args[i + 2], &values[i]);
    succeeded = succeeded && twp_place_settle(&converter.place, &call) &&
                (tw_variant_call(self->variant, &call) == TW_OK || twp_raise()) &&
                twp_place_finish(&converter.place);
    Py_XDECREF(converter.kept);
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

static PyObject *variant_text(twp_variant *self, PyObject *stage)
{
    const char *name = PyUnicode_AsUTF8AndSize(stage, NULL);
    char *text = NULL;
    if (!name)
        return NULL;
    if (tw_variant_text(self->variant, name, &text) != TW_OK)
        return twp_raise();
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    free(text);
    return result;
}

static PyObject *variant_report(twp_variant *self, PyObject *Py_UNUSED(none))
{
    return twp_variant_report(self->variant);
}

static PyObject *variant_target(twp_variant *self, PyObject *Py_UNUSED(none))
{
    return PyUnicode_FromString(tw_variant_target(self->variant));
}

static PyObject *variant_cubin(twp_variant *self, PyObject *Py_UNUSED(none))
{
    void *cubin = NULL;
    size_t size = 0;
    if (tw_variant_cubin(self->variant, &cubin, &size) != TW_OK)
        return twp_raise();
    PyObject *result = PyBytes_FromStringAndSize(cubin, (Py_ssize_t)size);
    free(cubin);
    return result;
}

static PyObject *variant_figure(twp_variant *self, PyObject *args)
{
    const char *name = NULL;
    int device = TW_CPU;
    int64_t value = 0;
    if (!PyArg_ParseTuple(args, "s|i", &name, &device))
        return NULL;
    if (tw_variant_figure(self->variant, device, name, &value) != TW_OK)
        return twp_raise();
    return PyLong_FromLongLong(value);
}

static int variant_traverse(twp_variant *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(&self->base));
    Py_VISIT(self->kernel);
    return 0;
}

static void variant_dealloc(twp_variant *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF((PyObject *)self->kernel);
    twp_free_instance(&self->base);
}

static PyMethodDef variant_methods[] = {
    {"launch", TWP_METHOD(variant_launch), METH_FASTCALL, NULL},
    {"text", TWP_METHOD(variant_text), METH_O, NULL},
    {"report", TWP_METHOD(variant_report), METH_NOARGS, NULL},
    {"target", TWP_METHOD(variant_target), METH_NOARGS, NULL},
    {"cubin", TWP_METHOD(variant_cubin), METH_NOARGS, NULL},
    {"figure", TWP_METHOD(variant_figure), METH_VARARGS, NULL},
    {0},
};

static PyType_Slot variant_slots[] = {
    {Py_tp_methods, variant_methods},
    {Py_tp_traverse, variant_traverse},
    {Py_tp_dealloc, variant_dealloc},
    {0},
};

PyType_Spec twp_variant_spec = {
    .name = "tilewright._native.Variant",
    .basicsize = sizeof(twp_variant),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = variant_slots,
};
