/* What the files of the extension share. Everything here runs with the GIL held. A function that
   returns bool or a pointer reports failure with false or NULL, and has then set an exception. */
#ifndef TW_BINDING_NATIVE_H
#define TW_BINDING_NATIVE_H

#ifndef Py_LIMITED_API
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>
#include <structmember.h>
#include <tilewright/tilewright.h>

/* Method and slot tables store every kind of function under one type. */
#define TWP_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* ---- module.c ---- */

typedef struct twp_globals {
    PyTypeObject *kernel_type;
    PyTypeObject *variant_type;
    PyTypeObject *launcher_type;
    PyTypeObject *dtype_class;
    PyTypeObject *constexpr_class;
    PyTypeObject *function_class;
    PyObject *make_error;
    PyObject *numpy_dtype_code;
    PyObject *same_value;
    PyObject *default_place; /* gives the device and stream where no array does */
    PyObject *torch_stream;  /* gives PyTorch's current stream on a device */
    int fusing_threads;      /* those that are in a function of tilewright.array.fuse's */
    int recording_threads;   /* those that are in a function of tilewright.differentiable's */
    PyObject *taped_kernels; /* a set of those that running tapes may need, or NULL */
    bool uses_hooks;
    bool debug;
    bool without_fp_fusion;
    struct {
        PyObject *run;
        PyObject *code;
        PyObject *dtype;
        PyObject *value;
        PyObject *fields;
        PyObject *native_type;
        PyObject *numpy;
        PyObject *torch;
    } names;
} twp_globals;

extern twp_globals twp;

/* Raises the calling thread's latest Tilewright error, and returns NULL. */
PyObject *twp_raise(void);
/* Frees an instance of one of our types, once its fields are released. */
void twp_free_instance(PyObject *self);

/* ---- convert.c ---- */

enum {
    TWP_IN_RELAUNCH = -1,
    TWP_IN_DEFAULT = -2
};

/* Where a launch's arrays are, as far as they have been read. Starts zeroed. */
typedef struct twp_place {
    bool has_array;
    bool has_stream;
    bool has_torch_stream;
    bool must_wait; /* an array belongs to another stream than the launch's */
    void *stream;
    int device; /* of an array that is on a GPU */
    /* The fields above are about other libraries' arrays, and these about tilewright.array's. */
    bool has_own_array;
    bool must_wait_for_own; /* the two kinds are on different streams */
    int own_device;
} twp_place;

/* Makes tw_args of Python objects. They borrow from the objects and from `kept`. */
typedef struct twp_converter {
    PyObject *owner;   /* its `classify` explains the objects that C does not know */
    PyObject *kept;    /* a list made on first need; whoever made the converter releases it */
    int parameter;     /* the index of the parameter being converted, or one of the above */
    bool reads_arrays; /* if not, an array is a foreign object like any other */
    bool compile_only;
    twp_place place;
} twp_converter;

/* Takes over the reference, which may be NULL after a failure, and returns it borrowed. */
PyObject *twp_keep(twp_converter *converter, PyObject *object);
bool twp_to_arg(twp_converter *converter, PyObject *object, tw_arg *arg);
/* `session.revive` makes the objects that C does not know. */
PyObject *twp_from_args(PyObject *session, const tw_arg *args, size_t count);

/* ---- numpy.c, torch.c, dlpack.c ---- */

typedef enum twp_reading {
    TWP_FAILED = -1,
    TWP_NOT_READ, /* another kind of object, or one that needs the general path */
    TWP_READ
} twp_reading;

/* Each learns of its library once the program has imported it, and raises nothing. */
void twp_numpy_adopt(void);
void twp_torch_adopt(PyObject *candidate);
twp_reading twp_numpy_read(PyObject *object, tw_buffer *buffer);
bool twp_torch_read(PyObject *object, tw_buffer *buffer);
/* The buffer lasts as long as the capsule. `label` names the argument in errors. */
bool twp_dlpack_read(PyObject *capsule, const char *label, tw_buffer *buffer);

/* ---- devices.c ---- */

/* An array on `device` is in use on this stream. The first such stream takes the launch. */
bool twp_place_note_stream(twp_place *place, int device, void *stream);
bool twp_place_note_torch(twp_place *place, int device);
bool twp_place_choose(twp_place *place, tw_call *call);
/* For a launch with arrays of our own, or within a fused function. */
bool twp_place_choose_with_own(twp_place *place, tw_call *call);
bool twp_place_wait(const twp_place *place);

static inline bool twp_place_settle_foreign(twp_place *place, tw_call *call)
{
    call->stream = place->stream;
    bool is_settled = place->has_array && (place->device == TW_CPU || place->has_stream);
    return is_settled || twp_place_choose(place, call);
}

/* Once every argument is read: sets the call's device and stream. */
static inline bool twp_place_settle(twp_place *place, tw_call *call)
{
    return place->has_own_array || twp.fusing_threads ? twp_place_choose_with_own(place, call)
                                                      : twp_place_settle_foreign(place, call);
}

/* After the launch. */
static inline bool twp_place_finish(const twp_place *place)
{
    return !(place->must_wait || place->must_wait_for_own) || twp_place_wait(place);
}

PyObject *twp_device_count(PyObject *module, PyObject *none);
PyObject *twp_device_describe(PyObject *module, PyObject *args);
PyObject *twp_device_of(PyObject *module, PyObject *address);
PyObject *twp_device_wait(PyObject *module, PyObject *args);

/* ---- runtime/ ---- */

/* Adds the functions of devices, memory and streams, and installs the library's hooks. */
bool twp_runtime_prepare(PyObject *module);

/* ---- guards.c ---- */

/* A view of a list that Python only appends to. */
typedef struct twp_guards {
    PyObject *list;
    struct twp_guard *items;
    Py_ssize_t count;
} twp_guards;

/* 1 if everything that was read while compiling is unchanged, 0 if not, -1 on an exception. */
int twp_guards_hold(twp_guards *guards);

/* ---- host.c ---- */

/* Borrows `host`, an instance of tilewright._host.Host. */
tw_host twp_host_table(PyObject *host);
/* Hands over the exception that made this thread's latest callback fail, or NULL. */
PyObject *twp_host_take_exception(void);

/* ---- warnings.c ---- */

void twp_warnings_prepare(void);

/* ---- debugger.c ---- */

void twp_debugger_prepare(void);

/* ---- gil.c ---- */

void twp_gil_prepare(void);
void twp_gil_suspend(void *data);
void twp_gil_resume(void *data);

/* ---- kernel.c ---- */

/* The launch options that programs read back from a CompiledKernel, in tw_kernel_match's order.
   0 for one that was not given, else its value plus 1. */
typedef struct twp_options {
    uint16_t values[4];
} twp_options;

/* A tw_kernel, which is replaced whole once a guard fails. */
typedef struct twp_kernel {
    PyObject base;
    tw_kernel *kernel;
    PyObject *host;
    PyObject *names;    /* a tuple of the parameters' names */
    PyObject *defaults; /* a dict with every name, from which a grid function's argument is made */
    PyObject *compiled; /* a dict from a variant's address and options to a CompiledKernel */
    PyObject *kept;     /* what the defaults' handles point to */
    /* A tuple of the latest grid function's code and the indices of the parameters that it reads,
       or None for those if it may read any. May be NULL. */
    PyObject *grid_reading;
    PyObject *idle_dict; /* one that such a function was given, and that holds only integers */
    twp_guards guards;
    Py_ssize_t variadic; /* the index of the variadic parameter, or -1 */
    const tw_variant *latest_variant;
    twp_options latest_options;
    PyObject *latest_compiled; /* borrowed from `compiled` */
} twp_kernel;

extern PyType_Spec twp_kernel_spec;
extern PyType_Spec twp_variant_spec;

/* What the call is specialised to, as the host's `describe` puts it. */
PyObject *twp_kernel_describe(twp_kernel *kernel, const tw_call *call, twp_options options);
/* The CompiledKernel that stands for the variant which this call found. */
PyObject *twp_kernel_compiled(twp_kernel *kernel, tw_variant *variant, const tw_call *call,
                              twp_options options);

/* ---- launch.c ---- */

extern PyType_Spec twp_launcher_spec;

/* A new reference to a JITFunction's kernel, made afresh if one of its guards has failed. */
twp_kernel *twp_launcher_kernel(PyObject *function);
bool twp_read_grid(PyObject *sequence, int64_t grid[3]);
/* Has the call give up the GIL while it waits, and keep the thread's state in `*saved`. */
void twp_release_gil_in(tw_call *call, PyThreadState **saved);

/* What is done with a call in place of its launch. Its arrays have room for TW_MAX_ARGUMENTS. */
typedef PyObject *twp_errand(twp_kernel *kernel, const tw_call *call, PyObject *details);
/* The values are a JITFunction, a grid and the details, and then a launch's arguments. */
PyObject *twp_run_errand(twp_errand *errand, PyObject *const *values, Py_ssize_t count,
                         PyObject *keywords);

/* ---- derivative.c ---- */

extern PyMethodDef twp_derivative_functions[];

bool twp_thread_is_recording(void);
/* Refuses the launch of a variant whose arguments are being differentiated. */
bool twp_admit_relaunch(PyObject *const *args, Py_ssize_t count);

/* ---- command.c ---- */

PyObject *twp_commands(PyObject *module, PyObject *none);
PyObject *twp_run_command(PyObject *module, PyObject *args);

/* ---- tuning.c ---- */

/* Takes the parameters' names, the indices of those in the key, the launch's `args` and `kwargs`,
   and a dict of dtypes' spellings. Gives the keyed values, then each argument's dtype as text. */
PyObject *twp_tuning_key(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* ---- integers.c ---- */

extern PyType_Spec twp_cdiv_spec;
extern PyType_Spec twp_next_power_of_2_spec;

/* ---- profile.c ---- */

extern PyMethodDef twp_profile_functions[];
PyObject *twp_variant_report(const tw_variant *variant);

#endif
