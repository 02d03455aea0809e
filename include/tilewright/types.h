/* Statuses, element types and argument values: the vocabulary of the whole API. */
#ifndef TILEWRIGHT_TYPES_H
#define TILEWRIGHT_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TW_API __attribute__((visibility("default")))

typedef enum tw_status {
    TW_OK,
    TW_ERROR_MEMORY,        /* an allocation failed */
    TW_ERROR_TYPE,          /* an argument of the wrong kind, or the wrong number of them */
    TW_ERROR_VALUE,         /* an argument of the right kind with an unusable value */
    TW_ERROR_COMPILE,       /* a mistake in a kernel's source */
    TW_ERROR_STATIC_ASSERT, /* a kernel's own compile-time assertion failed */
    TW_ERROR_LIMIT,         /* a stated limit on size or nesting was passed */
    TW_ERROR_HOST,          /* a host callback failed */
    TW_ERROR_DEVICE,        /* the device is missing or refused the work */
    TW_ERROR_FAULT,         /* a running kernel reported a fault */
    TW_ERROR_INTERNAL,      /* a bug in Tilewright */
    TW_ERROR_OVERFLOW,      /* an integer argument does not fit its type */
    TW_ERROR_RESOURCES,     /* the kernel needs more of something than a GPU gives one program */
    TW_ERROR_ASSEMBLER,     /* NVIDIA's assembler is missing, or refused the PTX */
    TW_ERROR_INDEX,         /* an index is outside its array */
    TW_ERROR_AXIS,          /* an array has no such axis */
    TW_ERROR_LINALG,        /* a matrix is singular, indefinite or not finite */
    TW_ERROR_STOPPED        /* a debugger ended the launch */
} tw_status;

typedef struct tw_error {
    tw_status status;
    const char *message; /* ready to show: position, source line, caret and remedy */
    const char *reason;  /* what went wrong, without the position */
    const char *file;    /* "" when no source position applies */
    int line;            /* from 1; 0 when no source position applies */
    int column;          /* from 1, in characters */
    /* With TW_ERROR_RESOURCES: what ran out, such as "shared memory". Otherwise "", 0 and 0. */
    const char *resource;
    int64_t required;
    int64_t limit;
} tw_error;

/* The calling thread's latest failure. Valid until that thread's next failing call. */
TW_API const tw_error *tw_last_error(void);

typedef enum tw_dtype {
    TW_BOOL,
    TW_I8,
    TW_I16,
    TW_I32,
    TW_I64,
    TW_U8,
    TW_U16,
    TW_U32,
    TW_U64,
    TW_F16,
    TW_BF16,
    TW_F32,
    TW_F64,
    TW_F8E4NV,  /* OCP E4M3 */
    TW_F8E5,    /* OCP E5M2 */
    TW_F8E4B8,  /* E4M3 with bias 8, one NaN and no negative zero */
    TW_F8E5B16, /* E5M2 with bias 16, one NaN and no negative zero */
    TW_F8E4B15, /* E4M3 with bias 15, and neither NaN nor infinity */
    TW_POINTER,
    /* Only arrays hold these. A kernel sees each element as two floats, the real part first. */
    TW_C64,
    TW_C128
} tw_dtype;

/* Triton's spelling in signatures: "u1", "i32", "fp16", "bf16". NULL for a value out of range. */
TW_API const char *tw_dtype_name(tw_dtype dtype);
/* Bytes in memory. 0 for a value out of range. */
TW_API size_t tw_dtype_size(tw_dtype dtype);

/* Devices are numbered: the CPU, then the GPUs in CUDA's order. */
#define TW_CPU 0
#define TW_CUDA(ordinal) (1 + (ordinal))

/* Memory that a kernel receives as a pointer. */
typedef struct tw_buffer {
    void *data;
    tw_dtype dtype;
    bool read_only;
    uint16_t device; /* where the memory is */
    /* Everything the kernel may reach from `data`. Both NULL when unknown, which counts as
       overlapping every other buffer. */
    const void *begin;
    const void *end;
} tw_buffer;

typedef enum tw_arg_kind {
    TW_ARG_NONE,
    TW_ARG_BOOL,
    TW_ARG_INT,
    TW_ARG_FLOAT,
    TW_ARG_STRING,
    TW_ARG_TYPE,
    TW_ARG_TUPLE,
    TW_ARG_BUFFER,
    /* The next four come only from a host (host.h). */
    TW_ARG_BUILTIN,  /* `string` names it: "tl.load", "libdevice.tanh", "builtins.range" */
    TW_ARG_FUNCTION, /* `handle` is a kernel function, to be compiled from its source */
    TW_ARG_OBJECT,   /* `handle` is any other object of the host's */
    TW_ARG_TOKEN,    /* `handle` is a run-time value of the compiler's, opaque to the host */
    /* A pointer into a tw_memory. Such a launch goes to the current stream (stream.h). */
    TW_ARG_MEMORY
} tw_arg_kind;

/* A launch argument or a compile-time value. It borrows whatever it points to. */
typedef struct tw_arg {
    tw_arg_kind kind;
    bool is_constexpr; /* at a launch: compile it in, whatever the parameter's annotation */
    union {
        bool boolean;
        struct {
            uint64_t low;
            int64_t high;
        } integer; /* 128 bits, two's complement */
        double real;
        struct {
            const char *text; /* UTF-8 */
            size_t size;
        } string;
        struct {
            tw_dtype dtype;
            int pointer_depth; /* 1 for a pointer to `dtype` */
            bool is_const;
            bool is_multiple_of_16; /* of the integer or address that the type stands for */
        } type;
        struct {
            const struct tw_arg *items;
            size_t count;
            const char *const *fields; /* a named tuple's names, else NULL */
        } tuple;
        tw_buffer buffer;
        struct {
            struct tw_memory *block; /* the kernel may reach all of it */
            int64_t offset;          /* in bytes */
            tw_dtype dtype;
            bool read_only;
        } memory;
        void *handle;
    } as;
} tw_arg;

#ifdef __cplusplus
}
#endif
#endif
