/* Kernels: binding arguments, compiling on first use, and launching. Any thread may make any call,
   and threads may share a kernel. */
#ifndef TILEWRIGHT_KERNEL_H
#define TILEWRIGHT_KERNEL_H

#include <tilewright/host.h>
#include <tilewright/module.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of a kernel's parameters, of a call's arguments, and of the run-time values among them. */
#define TW_MAX_ARGUMENTS 512
#define TW_MAX_TUPLE_DEPTH 16

/* A kernel function with every variant compiled from it so far. Reference counted. */
typedef struct tw_kernel tw_kernel;
/* A kernel's code for one combination of argument types and constants. Its kernel owns it. */
typedef struct tw_variant tw_variant;

/* The caller owns the one reference in `*kernel`, which is NULL after a failure. The kernel keeps
   the module alive. */
TW_API tw_status tw_kernel_from_module(tw_module *module, const char *name, tw_kernel **kernel);

/* Both accept NULL. */
TW_API void tw_kernel_retain(tw_kernel *kernel);
TW_API void tw_kernel_release(tw_kernel *kernel);

/* Runs x by y by z programs on the device that the buffers are on. The arguments are positional.
   On the CPU it returns when all have finished, and on a GPU once they are on its default stream.
   With a TW_ARG_MEMORY among the arguments, it goes to the current stream instead (stream.h). */
TW_API tw_status tw_kernel_launch(tw_kernel *kernel, int64_t x, int64_t y, int64_t z,
                                  const tw_arg *args, size_t count);

/* A launch in full. Start from zero, so that fields added later keep their defaults. */
typedef struct tw_call {
    size_t size;     /* sizeof(tw_call) */
    int64_t grid[3]; /* each from 0 to 2^31 - 1; give 1 for an unused axis */
    const tw_arg *args;
    size_t count;
    /* The names of the last `name_count` arguments: parameters, or launch options. Those
       are Triton's, "wide_addresses", and "check" for checked mode: true, false, or a string such
       as "bounds,races,nan". */
    const char *const *names;
    size_t name_count;
    bool debug;             /* keep run-time assertions, as the option "debug" does */
    bool without_fp_fusion; /* the option "enable_fp_fusion" is false unless it is given */
    bool wide_addresses;    /* do address arithmetic in 64 bits, as that option does */
    /* If set, these bracket a run that may be long, so that a host can give up its own lock. */
    void (*before_wait)(void *data);
    void (*after_wait)(void *data);
    void *wait_data;
    int device;   /* where to run if no buffer is on a GPU */
    void *stream; /* a GPU's CUstream; NULL for its default one */
    /* When only compiling: "cpu" for this processor, or a chip such as "sm_90", which need not be
       present. NULL for where the call would run. */
    const char *target;
} tw_call;

/* `variant` may be NULL; otherwise it receives what ran. */
TW_API tw_status tw_kernel_call(tw_kernel *kernel, const tw_call *call, tw_variant **variant);

/* Compiles what tw_kernel_call would run, and ignores the grid. For a parameter that is not
   constexpr, a type stands for any run-time value of that type. */
TW_API tw_status tw_kernel_compile(tw_kernel *kernel, const tw_call *call, tw_variant **variant);

/* Launches with the variant's own types and constants. The arguments are positional: either all
   of them, or all but the constants. If buffers overlap in a way that the variant does not allow
   for, a sibling that does is compiled and runs in its place. */
TW_API tw_status tw_variant_call(tw_variant *variant, const tw_call *call);

/* These strings last as long as the kernel. */
TW_API const char *tw_variant_name(const tw_variant *variant);
TW_API const char *tw_variant_hash(const tw_variant *variant);

/* "cpu", or a chip such as "sm_90". */
TW_API const char *tw_variant_target(const tw_variant *variant);

/* The steps from source to a CPU's machine code, by index; NULL past the last. */
TW_API const char *tw_stage_name(size_t index);
/* The same for any target. */
TW_API const char *tw_target_stage_name(const char *target, size_t index);
/* The variant as text after that step. The caller frees `*text` with free(). */
TW_API tw_status tw_variant_text(const tw_variant *variant, const char *stage, char **text);

/* For a GPU's variant: its PTX as ptxas assembles it. The caller frees `*cubin` with free(). */
TW_API tw_status tw_variant_cubin(const tw_variant *variant, void **cubin, size_t *size);
/* For a GPU's variant: "shared_bytes", "warps" or "stages", which ignore `device`; or "registers",
   "local_bytes" or "max_threads", for which it is loaded there; TW_CPU means the first GPU, or the
   simulator if that is on. "warps" are those of a block: four more than num_warps if they are
   specialised. */
TW_API tw_status tw_variant_figure(tw_variant *variant, int device, const char *name,
                                   int64_t *value);

/* How many threads, the caller included, a long launch would use now. */
TW_API int tw_thread_count(void);

/* ---- For language bindings ---- */

typedef struct tw_kernel_parameter {
    const char *name;
    const tw_arg *type;          /* the annotation, a TW_ARG_TYPE; NULL for none */
    const tw_arg *default_value; /* NULL for none */
    bool is_constexpr;
    bool is_const;          /* a pointer that the kernel may not store through */
    bool do_not_specialize; /* the value 1 is not compiled in */
    bool is_positional_only;
    bool is_keyword_only;
    bool is_variadic;                    /* takes the remaining positional arguments as a tuple */
    bool do_not_specialize_on_alignment; /* a GPU gets no variant for multiples of 16 */
} tw_kernel_parameter;

typedef struct tw_signature {
    size_t size;           /* sizeof(tw_signature) */
    size_t parameter_size; /* sizeof(tw_kernel_parameter) */
    const char *name;
    const tw_kernel_parameter *parameters;
    size_t parameter_count;
} tw_signature;

/* Copies `host` and `signature`. Handles are compared by address, so `function`, and every handle
   in a default or in a later argument, must outlive the kernel. A kernel assumes that the host's
   answers do not change: when one does, make a new kernel. */
TW_API tw_status tw_kernel_from_host(const tw_host *host, void *function,
                                     const tw_signature *signature, tw_kernel **kernel);

/* Checks a call's argument count and names, and reads none of its values. `parameters[i]` receives
   the index of the parameter that `call->names[i]` names, or a negative number for a launch
   option: -1 to -4 for "num_warps", "num_stages", "num_ctas" and "maxnreg", and less for others. */
TW_API tw_status tw_kernel_match(const tw_kernel *kernel, const tw_call *call, int *parameters);

/* All that picks a variant, but for how its buffers overlap. */
typedef struct tw_specialisation {
    /* One for each parameter, as tw_kernel_compile takes them: a type for a run-time value, 1 for
       an integer that is compiled in, and any other constant marked `is_constexpr`. */
    const tw_arg *args;
    size_t count;
    bool debug;
    bool enable_fp_fusion;
    bool wide_addresses;
    /* As tw_variant_target gives it. The rest are options that only a GPU has. */
    const char *target;
    const char *default_dot_input_precision;
    bool launch_cooperative_grid;
    bool check;         /* on any device */
    const char *checks; /* which: a list such as "bounds,races", or "" */
} tw_specialisation;

/* Shows `visit` what tw_kernel_compile would compile, and compiles nothing. What it is shown lasts
   until it returns. */
TW_API tw_status tw_kernel_specialise(tw_kernel *kernel, const tw_call *call,
                                      void (*visit)(void *data, const tw_specialisation *found),
                                      void *data);

/* Texts that are kept in the disk cache, such as an autotuner's choices. A note is found only by
   the build of Tilewright that saved it, on a processor with the same features, and may vanish at
   any time. tw_note_load gives NULL if there is none; the caller frees its result with free(). */
TW_API char *tw_note_load(const char *topic);
TW_API void tw_note_save(const char *topic, const char *text);

#ifdef __cplusplus
}
#endif
#endif
