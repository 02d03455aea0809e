/* What a kernel's `print` and `breakpoint()` reach under TRITON_INTERPRET=1. */
#ifndef TILEWRIGHT_DEBUG_H
#define TILEWRIGHT_DEBUG_H

#include <tilewright/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tw_shown_kind {
    TW_SHOWN_TILE,     /* or a run-time scalar, of rank 0 */
    TW_SHOWN_POINTERS, /* likewise */
    TW_SHOWN_GROUP,    /* a tuple, an aggregate, a block pointer or a descriptor */
    /* The rest are constants. */
    TW_SHOWN_NONE,
    TW_SHOWN_BOOL,
    TW_SHOWN_INT,
    TW_SHOWN_FLOAT,
    TW_SHOWN_STRING,
    TW_SHOWN_OTHER /* such as a dtype or a function */
} tw_shown_kind;

/* A value of a running program. It lasts until the callback returns. */
typedef struct tw_shown {
    tw_shown_kind kind;
    const char *name;   /* of a variable or a field, else "" */
    const char *format; /* in a print: an f-string's specification, such as ".2f", else "" */
    /* A constant as Python's str spells it. For pointers, the argument that they count from. */
    const char *text;
    tw_dtype dtype; /* of the tile's elements, or of what the pointers point to */
    /* Of `data`: fp32 for bf16 and the 8-bit floats, and i64 for pointers. Those are offsets in
       elements from their argument, or addresses if `text` is "". */
    tw_dtype data_dtype;
    const void *data; /* dense and row-major */
    int rank;
    const int64_t *shape;
    const struct tw_shown *const *items; /* of a group */
    size_t count;                        /* of those, or of the elements */
} tw_shown;

/* One of the calls that a program is in. */
typedef struct tw_stop_frame {
    const char *file;
    const char *function;
    int first_line; /* of the function */
    int line;
    const tw_shown *const *variables;
    size_t variable_count;
} tw_stop_frame;

typedef enum tw_stop_reason {
    TW_STOP_BREAKPOINT, /* breakpoint() */
    TW_STOP_SET_TRACE,  /* pdb.set_trace() */
    TW_STOP_STEP        /* before a statement, after TW_RESUME_STEP */
} tw_stop_reason;

typedef struct tw_stop {
    tw_stop_reason reason;
    int64_t program[3];
    const tw_stop_frame *const *frames; /* the kernel's first */
    size_t frame_count;
} tw_stop;

typedef enum tw_resume {
    TW_RESUME_CONTINUE,
    TW_RESUME_STEP, /* stop before this program's next statement, in whatever function */
    TW_RESUME_QUIT  /* end the launch with TW_ERROR_STOPPED */
} tw_resume;

/* One launch makes one call at a time, between its `before_wait` and `after_wait`. Calls come on
   the launching thread, unless programs wait for later ones. A callback may launch other kernels.
   In place of one that is NULL, the values go to standard output. */
typedef struct tw_debugger {
    size_t size; /* sizeof(tw_debugger) */
    void *data;
    /* The pieces are to be written end to end: separators and the newline are among them. False
       ends the launch with TW_ERROR_STOPPED. */
    bool (*print)(void *data, const tw_shown *const *pieces, size_t count);
    tw_resume (*stop)(void *data, const tw_stop *stop);
} tw_debugger;

/* Copies `debugger`, for the launches of every thread that start later. NULL removes it. */
TW_API tw_status tw_debugger_set(const tw_debugger *debugger);

#ifdef __cplusplus
}
#endif
#endif
