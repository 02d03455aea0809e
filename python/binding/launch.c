/* The base class of JITFunction. `kernel[grid](...)` and `kernel.run(...)` run no Python code of
   ours unless `run` is overridden, a hook is set, or an argument is of an uncommon kind. */
#include "native.h"

typedef struct launcher {
    PyObject base;
    PyObject *kernel; /* a twp_kernel, made by the method `_make_kernel` when first needed */
    PyObject *pre_run_hooks;
    PyObject *debug;
} launcher;

/* A call's arguments, as METH_FASTCALL | METH_KEYWORDS gives them. */
typedef struct arguments {
    PyObject *const *values;
    Py_ssize_t positional;
    PyObject *keywords; /* may be NULL */
    const char *target; /* as in tw_call */
} arguments;

typedef struct detour {
    twp_errand *errand;
    PyObject *details;
} detour;

typedef enum goal {
    GOAL_LAUNCH,
    GOAL_COMPILE,
    GOAL_DESCRIBE
} goal;

typedef struct request {
    arguments given;
    PyObject *grid;
    goal goal;
    const detour *detour; /* may be NULL */
    twp_options options;
    tw_call call;
    PyThreadState *saved;
    /* For each keyword that is passed on: its name, its index in `given.values`, its parameter. */
    const char *names[TW_MAX_ARGUMENTS];
    int sources[TW_MAX_ARGUMENTS];
    int parameters[TW_MAX_ARGUMENTS];
} request;

static void release_gil(void *saved)
{
    *(PyThreadState **)saved = PyEval_SaveThread();
}

static void acquire_gil(void *saved)
{
    PyEval_RestoreThread(*(PyThreadState **)saved);
}

void twp_release_gil_in(tw_call *call, PyThreadState **saved)
{
    call->before_wait = release_gil;
    call->after_wait = acquire_gil;
    call->wait_data = saved;
}

static bool read_extent(PyObject *item, int axis, int64_t *extent)
{
    if (!PyLong_CheckExact(item) && !PyIndex_Check(item)) {
        PyErr_Format(PyExc_TypeError, "axis %d of the grid is %R, but must be an integer", axis,
                     item);
        return false;
    }
    int overflow = 0;
    *extent = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow)
        PyErr_Format(PyExc_ValueError,
                     "the grid has %S programs on axis %d; each axis takes from 0 to %d", item,
                     axis, INT32_MAX);
    return *extent != -1 || !PyErr_Occurred();
}

bool twp_read_grid(PyObject *sequence, int64_t grid[3])
{
    if (!PyTuple_CheckExact(sequence) &&
        (!PySequence_Check(sequence) || PyUnicode_Check(sequence))) {
        PyErr_Format(PyExc_TypeError,
                     "the grid is %R, but must be a tuple of one to three integers, such as (n,), "
                     "or a function that returns one",
                     sequence);
        return false;
    }
    PyObject *tuple = PySequence_Tuple(sequence);
    if (!tuple)
        return false;
    Py_ssize_t rank = PyTuple_Size(tuple);
    bool valid = rank >= 1 && rank <= 3;
    if (!valid)
        PyErr_Format(PyExc_ValueError, "the grid has %zd axes, but must have one to three", rank);
    grid[1] = grid[2] = 1;
    for (int axis = 0; valid && axis < rank; axis++)
        valid = read_extent(PyTuple_GetItem(tuple, axis), axis, &grid[axis]);
    Py_DECREF(tuple);
    return valid;
}

static PyObject *tuple_of(PyObject *const *values, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(values[i]));
    return tuple;
}

static bool name_positions(const twp_kernel *kernel, arguments given, PyObject *bound)
{
    Py_ssize_t named = given.positional;
    if (kernel->variadic >= 0) {
        named = named < kernel->variadic ? named : kernel->variadic;
        PyObject *rest = tuple_of(given.values + named, given.positional - named);
        PyObject *name = PyTuple_GetItem(kernel->names, kernel->variadic);
        bool stored = rest && PyDict_SetItem(bound, name, rest) == 0;
        Py_XDECREF(rest);
        if (!stored)
            return false;
    }
    for (Py_ssize_t i = 0; i < named; i++) {
        if (PyDict_SetItem(bound, PyTuple_GetItem(kernel->names, i), given.values[i]) < 0)
            return false;
    }
    return true;
}

/* The dict that a grid function receives: every parameter's value, by name. */
static PyObject *bound_arguments(const twp_kernel *kernel, const request *job)
{
    PyObject *bound = PyDict_Copy(kernel->defaults);
    if (bound && !name_positions(kernel, job->given, bound))
        Py_CLEAR(bound);
    for (size_t i = 0; bound && i < job->call.name_count; i++) {
        if (job->parameters[i] < 0)
            continue;
        PyObject *name = PyTuple_GetItem(kernel->names, job->parameters[i]);
        if (PyDict_SetItem(bound, name, job->given.values[job->sources[i]]) < 0)
            Py_CLEAR(bound);
    }
    return bound;
}

/* Borrowed. The kernel must have no variadic parameter. */
static PyObject *value_of(const twp_kernel *kernel, const request *job, Py_ssize_t parameter)
{
    if (parameter < job->given.positional)
        return job->given.values[parameter];
    for (size_t i = 0; i < job->call.name_count; i++) {
        if (job->parameters[i] == parameter)
            return job->given.values[job->sources[i]];
    }
    return PyDict_GetItem(kernel->defaults, PyTuple_GetItem(kernel->names, parameter));
}

/* The same for a function that only reads these entries. It can neither change nor keep the dict,
   which serves again if it would keep no array alive. */
static PyObject *some_arguments(twp_kernel *kernel, const request *job, PyObject *indices,
                                bool *is_reusable)
{
    PyObject *bound = kernel->idle_dict ? kernel->idle_dict : PyDict_New();
    kernel->idle_dict = NULL;
    *is_reusable = true;
    for (Py_ssize_t i = 0, count = PyTuple_Size(indices); bound && i < count; i++) {
        Py_ssize_t parameter = PyLong_AsSsize_t(PyTuple_GetItem(indices, i));
        PyObject *value = value_of(kernel, job, parameter);
        *is_reusable &= PyLong_CheckExact(value);
        if (PyDict_SetItem(bound, PyTuple_GetItem(kernel->names, parameter), value) < 0)
            Py_CLEAR(bound);
    }
    return bound;
}

/* The indices of the parameters that the grid function reads, or None if it may read any. */
static PyObject *parameters_read(twp_kernel *kernel, PyObject *function)
{
    if (Py_TYPE(function) != twp.function_class || kernel->variadic >= 0)
        return Py_NewRef(Py_None);
    PyObject *code = PyObject_GetAttr(function, twp.names.code);
    if (!code)
        return NULL;
    PyObject *reading = kernel->grid_reading;
    if (reading && PyTuple_GetItem(reading, 0) == code) {
        Py_DECREF(code);
        return Py_NewRef(PyTuple_GetItem(reading, 1));
    }
    reading = PyObject_CallMethod(kernel->host, "read_grid_function", "N", code);
    if (!reading)
        return NULL;
    PyObject *indices = Py_XNewRef(PyTuple_GetItem(reading, 1));
    PyObject *stale = kernel->grid_reading;
    kernel->grid_reading = reading;
    Py_XDECREF(stale);
    return indices;
}

static bool resolve_grid(twp_kernel *kernel, request *job)
{
    if (PyTuple_CheckExact(job->grid) || !PyCallable_Check(job->grid))
        return twp_read_grid(job->grid, job->call.grid);
    PyObject *indices = parameters_read(kernel, job->grid);
    if (!indices)
        return false;
    bool is_reusable = false;
    PyObject *bound = indices == Py_None ? bound_arguments(kernel, job)
                                         : some_arguments(kernel, job, indices, &is_reusable);
    Py_DECREF(indices);
    PyObject *grid = bound ? PyObject_CallFunctionObjArgs(job->grid, bound, NULL) : NULL;
    bool valid = grid && twp_read_grid(grid, job->call.grid);
    if (valid && is_reusable && Py_REFCNT(bound) == 1 && !kernel->idle_dict)
        kernel->idle_dict = bound;
    else
        Py_XDECREF(bound);
    Py_XDECREF(grid);
    return valid;
}

/* Leaves its refusal to the library, which reads these only for a GPU. */
static tw_arg count_option(PyObject *value)
{
    int overflow = 0;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (number != -1 || !PyErr_Occurred())
        return tw_arg_int(number);
    PyErr_Clear();
    return tw_arg_of_kind(TW_ARG_OBJECT);
}

static tw_arg real_option(PyObject *value)
{
    double number = PyFloat_AsDouble(value);
    if (number != -1 || !PyErr_Occurred())
        return tw_arg_float(number);
    PyErr_Clear();
    return tw_arg_of_kind(TW_ARG_OBJECT);
}

static bool takes_text(const char *option)
{
    return strcmp(option, "default_dot_input_precision") == 0 || strcmp(option, "check") == 0 ||
           strcmp(option, "compare") == 0;
}

/* Apart from the counts, tolerances and texts, the options that mean something are switches. */
static tw_arg option_value(int code, const char *name, PyObject *value)
{
    if (value == Py_None)
        return tw_arg_none();
    if (code >= -4)
        return count_option(value);
    if (strncmp(name, "compare_", strlen("compare_")) == 0)
        return real_option(value);
    bool is_text = PyUnicode_Check(value) && takes_text(name);
    const char *text = is_text ? PyUnicode_AsUTF8AndSize(value, NULL) : NULL;
    if (text)
        return tw_arg_string(text);
    PyErr_Clear();
    /* A list of checks would pass for True, and leave some out unnoticed. */
    if ((PyList_Check(value) || PyTuple_Check(value) || PyAnySet_Check(value)) &&
        strcmp(name, "check") == 0)
        return tw_arg_of_kind(TW_ARG_OBJECT);
    int truth = PyObject_IsTrue(value);
    if (truth >= 0)
        return tw_arg_bool(truth);
    PyErr_Clear();
    return tw_arg_of_kind(TW_ARG_OBJECT);
}

static void note_option(twp_options *options, int code, const tw_arg *value)
{
    if (value->kind == TW_ARG_INT && value->as.integer.low < UINT16_MAX)
        options->values[-1 - code] = (uint16_t)(value->as.integer.low + 1);
}

static bool convert_arguments(const twp_kernel *kernel, request *job, twp_converter *converter,
                              tw_arg *values)
{
    Py_ssize_t positional = job->given.positional;
    for (Py_ssize_t i = 0; i < positional; i++) {
        bool is_extra = kernel->variadic >= 0 && i > kernel->variadic;
        converter->parameter = (int)(is_extra ? kernel->variadic : i);
        if (!twp_to_arg(converter, job->given.values[i], &values[i]))
            return false;
    }
    for (size_t i = 0; i < job->call.name_count; i++) {
        PyObject *value = job->given.values[job->sources[i]];
        tw_arg *arg = &values[(size_t)positional + i];
        converter->parameter = job->parameters[i];
        if (converter->parameter < 0) {
            *arg = option_value(converter->parameter, job->names[i], value);
            note_option(&job->options, converter->parameter, arg);
        } else if (!twp_to_arg(converter, value, arg)) {
            return false;
        }
    }
    return true;
}

static PyObject *reach_goal(twp_kernel *kernel, const request *job)
{
    const tw_call *call = &job->call;
    if (job->detour)
        return job->detour->errand(kernel, call, job->detour->details);
    if (job->goal == GOAL_DESCRIBE)
        return twp_kernel_describe(kernel, call, job->options);
    tw_variant *variant = NULL;
    tw_status status = job->goal == GOAL_COMPILE ? tw_kernel_compile(kernel->kernel, call, &variant)
                                                 : tw_kernel_call(kernel->kernel, call, &variant);
    return status == TW_OK ? twp_kernel_compiled(kernel, variant, call, job->options) : twp_raise();
}

/* Addresses are read only here, after the grid function, which may have changed a tensor. */
__attribute__((noinline)) static PyObject *submit(twp_kernel *kernel, request *job)
{
    tw_arg values[TW_MAX_ARGUMENTS];
    twp_converter converter = {
        .owner = kernel->host,
        .reads_arrays = true,
        .compile_only = job->goal != GOAL_LAUNCH,
    };
    PyObject *compiled = NULL;
    if (convert_arguments(kernel, job, &converter, values) &&
        twp_place_settle(&converter.place, &job->call)) {
        job->call.args = values;
        twp_release_gil_in(&job->call, &job->saved);
        compiled = reach_goal(kernel, job);
        job->call.args = NULL;
    }
    if (compiled && !twp_place_finish(&converter.place))
        Py_CLEAR(compiled);
    Py_XDECREF(converter.kept);
    return compiled;
}

/* A new reference, since another thread may replace the kernel during this launch. */
static twp_kernel *valid_kernel(launcher *self)
{
    PyObject *kernel = self->kernel;
    if (kernel && Py_TYPE(kernel) == twp.kernel_type) {
        Py_INCREF(kernel);
        int holds = twp_guards_hold(&((twp_kernel *)kernel)->guards);
        if (holds == 1)
            return (twp_kernel *)kernel;
        Py_DECREF(kernel);
        if (holds < 0)
            return NULL;
    }
    kernel = PyObject_CallMethod(&self->base, "_make_kernel", NULL);
    if (kernel && Py_TYPE(kernel) != twp.kernel_type) {
        PyErr_SetString(PyExc_TypeError, "_make_kernel must return a Kernel");
        Py_CLEAR(kernel);
    }
    if (kernel) {
        PyObject *stale = self->kernel;
        self->kernel = Py_NewRef(kernel);
        Py_XDECREF(stale);
    }
    return (twp_kernel *)kernel;
}

static twp_kernel *current_kernel(launcher *self)
{
    twp_kernel *kernel = valid_kernel(self);
    if (kernel && twp.taped_kernels && PySet_Add(twp.taped_kernels, &kernel->base) < 0)
        Py_CLEAR(kernel);
    return kernel;
}

twp_kernel *twp_launcher_kernel(PyObject *function)
{
    if (PyObject_TypeCheck(function, twp.launcher_type))
        return current_kernel((launcher *)function);
    return (twp_kernel *)PyErr_Format(PyExc_TypeError, "%R is no JITFunction", function);
}

/* With no grid yet, the keywords "grid" and "warmup" are those of `run`. */
static bool read_keywords(request *job)
{
    bool is_run = !job->grid;
    Py_ssize_t count = job->given.keywords ? PyTuple_Size(job->given.keywords) : 0;
    size_t total = (size_t)(job->given.positional + count);
    if (total > TW_MAX_ARGUMENTS) {
        PyErr_Format(PyExc_TypeError,
                     "the launch has %zu arguments, or %zu bytes; the limit is %d, or %zu bytes",
                     total, total * sizeof(uint64_t), TW_MAX_ARGUMENTS,
                     TW_MAX_ARGUMENTS * sizeof(uint64_t));
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t source = job->given.positional + i;
        const char *name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(job->given.keywords, i), NULL);
        if (!name)
            return false;
        if (is_run && strcmp(name, "grid") == 0) {
            job->grid = job->given.values[source];
        } else if (is_run && strcmp(name, "warmup") == 0) {
            int truth = PyObject_IsTrue(job->given.values[source]);
            if (truth < 0)
                return false;
            job->goal = truth ? GOAL_COMPILE : GOAL_LAUNCH;
        } else {
            job->names[job->call.name_count] = name;
            job->sources[job->call.name_count++] = (int)source;
        }
    }
    job->call.count = (size_t)job->given.positional + job->call.name_count;
    if (!job->grid)
        PyErr_SetString(PyExc_TypeError, "run() is missing its keyword argument 'grid'");
    return job->grid != NULL;
}

static PyObject *launch_by(launcher *self, PyObject *grid, arguments given, goal wanted,
                           const detour *way)
{
    request job; /* not zeroed whole, as it is large */
    job.given = given;
    job.grid = grid;
    job.goal = wanted;
    job.detour = way;
    job.options = (twp_options){0};
    int debug = self->debug && self->debug != Py_None ? PyObject_IsTrue(self->debug) : 0;
    job.call = (tw_call){
        .size = sizeof job.call,
        .names = job.names,
        .debug = debug || twp.debug,
        .without_fp_fusion = twp.without_fp_fusion,
        .target = given.target,
    };
    twp_kernel *kernel = debug >= 0 && read_keywords(&job) ? current_kernel(self) : NULL;
    if (!kernel)
        return NULL;
    PyObject *compiled = NULL;
    if (tw_kernel_match(kernel->kernel, &job.call, job.parameters) != TW_OK)
        twp_raise();
    else if (job.goal != GOAL_LAUNCH || resolve_grid(kernel, &job))
        compiled = submit(kernel, &job);
    Py_DECREF(&kernel->base);
    return compiled;
}

static PyObject *launch(launcher *self, PyObject *grid, arguments given, goal wanted)
{
    return launch_by(self, grid, given, wanted, NULL);
}

PyObject *twp_run_errand(twp_errand *errand, PyObject *const *values, Py_ssize_t count,
                         PyObject *keywords)
{
    if (count < 3 || !PyObject_TypeCheck(values[0], twp.launcher_type))
        return PyErr_Format(PyExc_TypeError, "expected a JITFunction, a grid and details");
    arguments given = {values + 3, count - 3, keywords, NULL};
    return launch_by((launcher *)values[0], values[1], given, GOAL_LAUNCH,
                     &(detour){errand, values[2]});
}

/* Calls a Python replacement for `run`. With a grid, adds the keywords that `run` needs. */
static PyObject *forward(PyObject *callable, PyObject *grid, arguments given)
{
    PyObject *keywords =
        grid ? Py_BuildValue("{sOsO}", "grid", grid, "warmup", Py_False) : PyDict_New();
    Py_ssize_t count = given.keywords ? PyTuple_Size(given.keywords) : 0;
    for (Py_ssize_t i = 0; keywords && i < count; i++) {
        PyObject *name = PyTuple_GetItem(given.keywords, i);
        if (PyDict_Contains(keywords, name) == 1)
            PyErr_Format(PyExc_TypeError, "run() got multiple values for argument '%U'", name);
        if (PyErr_Occurred() ||
            PyDict_SetItem(keywords, name, given.values[given.positional + i]) < 0)
            Py_CLEAR(keywords);
    }
    PyObject *positional = keywords ? tuple_of(given.values, given.positional) : NULL;
    PyObject *result = positional ? PyObject_Call(callable, positional, keywords) : NULL;
    Py_XDECREF(positional);
    Py_XDECREF(keywords);
    return result;
}

static PyObject *launch_with_hooks(launcher *self, PyObject *grid, arguments given)
{
    PyObject *hooks = self->pre_run_hooks;
    bool is_recorded = twp.recording_threads && twp_thread_is_recording();
    if (!is_recorded && !twp.uses_hooks &&
        (!hooks || (PyList_CheckExact(hooks) && PyList_Size(hooks) == 0)))
        return launch(self, grid, given, GOAL_LAUNCH);
    PyObject *method =
        PyObject_GetAttrString(&self->base, is_recorded ? "_run_recorded" : "_run_with_hooks");
    PyObject *result = method ? forward(method, grid, given) : NULL;
    Py_XDECREF(method);
    return result;
}

static PyObject *run(launcher *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords)
{
    return launch_with_hooks(self, NULL, (arguments){values, count, keywords, NULL});
}

static PyObject *run_without_hooks(launcher *self, PyObject *const *values, Py_ssize_t count,
                                   PyObject *keywords)
{
    return launch(self, NULL, (arguments){values, count, keywords, NULL}, GOAL_LAUNCH);
}

static PyObject *specialise(launcher *self, PyObject *const *values, Py_ssize_t count,
                            PyObject *keywords)
{
    return launch(self, Py_None, (arguments){values, count, keywords, NULL}, GOAL_DESCRIBE);
}

/* _compile_for(target, /, *args, **kwargs), with None for where a launch would run. */
static PyObject *compile_for(launcher *self, PyObject *const *values, Py_ssize_t count,
                             PyObject *keywords)
{
    if (count < 1)
        return PyErr_Format(PyExc_TypeError, "_compile_for() needs a target");
    const char *target = values[0] == Py_None ? NULL : PyUnicode_AsUTF8AndSize(values[0], NULL);
    if (PyErr_Occurred())
        return NULL;
    return launch(self, Py_None, (arguments){values + 1, count - 1, keywords, target},
                  GOAL_COMPILE);
}

/* What `kernel[grid]` returns. `pair` holds the two. */
static PyObject *call_with_grid(PyObject *pair, PyObject *const *values, Py_ssize_t count,
                                PyObject *keywords)
{
    PyObject *self = PyTuple_GetItem(pair, 0);
    PyObject *grid = PyTuple_GetItem(pair, 1);
    arguments given = {values, count, keywords, NULL};
    PyObject *method = PyObject_GetAttr(self, twp.names.run);
    if (!method)
        return NULL;
    bool is_ours = PyCFunction_CheckExact(method) &&
                   PyCFunction_GetFunction(method) == TWP_METHOD(run) &&
                   PyCFunction_GetSelf(method) == self;
    PyObject *result =
        is_ours ? launch_with_hooks((launcher *)self, grid, given) : forward(method, grid, given);
    Py_DECREF(method);
    return result;
}

static PyObject *subscript(PyObject *self, PyObject *grid)
{
    static PyMethodDef definition = {"launch", TWP_METHOD(call_with_grid),
                                     METH_FASTCALL | METH_KEYWORDS, NULL};
    PyObject *pair = PyTuple_Pack(2, self, grid);
    PyObject *function = pair ? PyCFunction_NewEx(&definition, pair, NULL) : NULL;
    Py_XDECREF(pair);
    return function;
}

static int launcher_traverse(launcher *self, visitproc visit, void *arg)
{
    PyObject *const fields[] = {
        (PyObject *)Py_TYPE(&self->base),
        self->kernel,
        self->pre_run_hooks,
        self->debug,
    };
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        Py_VISIT(fields[i]);
    return 0;
}

static int launcher_clear(launcher *self)
{
    Py_CLEAR(self->kernel);
    Py_CLEAR(self->pre_run_hooks);
    Py_CLEAR(self->debug);
    return 0;
}

static void launcher_dealloc(launcher *self)
{
    PyObject_GC_UnTrack(self);
    launcher_clear(self);
    twp_free_instance(&self->base);
}

static PyMethodDef methods[] = {
    {"run", TWP_METHOD(run), METH_FASTCALL | METH_KEYWORDS,
     "run($self, /, *args, grid, warmup=False, **kwargs)\n--\n\n"
     "Compile if need be, launch unless `warmup` is set, and return the CompiledKernel."},
    {"_specialise", TWP_METHOD(specialise), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_compile_for", TWP_METHOD(compile_for), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_run_without_hooks", TWP_METHOD(run_without_hooks), METH_FASTCALL | METH_KEYWORDS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_kernel", T_OBJECT, offsetof(launcher, kernel), 0, NULL},
    {"pre_run_hooks", T_OBJECT, offsetof(launcher, pre_run_hooks), 0, NULL},
    {"debug", T_OBJECT, offsetof(launcher, debug), 0, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {Py_mp_subscript, subscript},
    {Py_tp_traverse, launcher_traverse},
    {Py_tp_clear, launcher_clear},
    {Py_tp_dealloc, launcher_dealloc},
    {0},
};

PyType_Spec twp_launcher_spec = {
    .name = "tilewright._native.Launcher",
    .basicsize = sizeof(launcher),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .slots = slots,
};
