/* Derivatives of a kernel, as IR to IR. include/tilewright/derivative.h says what they compute.

   Reverse mode runs each program forwards again, keeping on a *tape* what it cannot compute twice,
   and then backwards. A *worker* is a program of the derived kernel: it takes a stretch of the
   original programs in turn, and so needs only one tape. A *survey* runs first, with no effect on
   the arguments, to learn how long a tape must be and which elements the workers share. */
#ifndef TW_DERIVE_DERIVE_H
#define TW_DERIVE_DERIVE_H

#include "ir/ir.h"

typedef enum tw_derive_stage {
    TW_DERIVE_FORWARD,
    TW_DERIVE_SURVEY,
    TW_DERIVE_REVERSE
} tw_derive_stage;

/* How reverse mode may treat a shadow. Each allows what those before it do. */
typedef enum tw_shadow_access {
    TW_SHADOW_SHARED, /* only by atomics */
    TW_SHADOW_OWNED,  /* no two workers touch one element, and none is stored to twice */
    TW_SHADOW_KEPT    /* it also need not be cleared */
} tw_shadow_access;

enum {
    TW_NO_PARAMETER = -1,
    TW_MAX_WORKERS_MARKED = 127,
    TW_MARK_STORED = 128,
    TW_TAPE_ALIGNMENT = 64
};

/* One of the original kernel's run-time parameters. The last two number other parameters. */
typedef struct tw_derive_parameter {
    int group; /* pointers of different groups do not overlap, or neither is written */
    tw_shadow_access access;
    int shadow;
    /* In a survey, bytes that mirror the shadow. Each is marked with 1 plus the worker that touches
       it, and with TW_MARK_STORED. In reverse, the elements between workers' copies of the shadow,
       if each has its own. */
    int aide;
} tw_derive_parameter;

/* The parameters that follow the shadows, but for forward mode. All but the first are i64. */
enum {
    TW_DERIVE_WORKSPACE, /* the workers' tapes as u8, or a survey's findings as i64 */
    TW_DERIVE_TAPE_BYTES,
    TW_DERIVE_WORKERS, /* a survey may have fewer programs than this */
    TW_DERIVE_GRID,    /* the original's three lengths */
    TW_DERIVE_SETTING_COUNT = TW_DERIVE_GRID + 3
};

/* A survey's findings, which start as zeros. */
enum {
    TW_FOUND_TAPE_BYTES,
    TW_FOUND_MARKS,     /* 1 if it could make them */
    TW_FOUND_ADDRESSES, /* 1 if the kernel turns a pointer into a number, or back */
    TW_FOUND_TALLIES    /* then these, for each of the original's parameters */
};

enum {
    TW_TALLY_ACCESSES, /* lanes, of any kind */
    TW_TALLY_STORES,
    TW_TALLY_CLASHES, /* with another worker's mark */
    TW_TALLY_COUNT
};

typedef struct tw_derive_request {
    tw_derive_stage stage;
    const tw_derive_parameter *parameters;
    int parameter_count;
    int first_setting;
    bool wide_addresses;
    bool verify;
} tw_derive_request;

/* `kernel` is the front end's, and has the further parameters already. */
tw_function *tw_derive(tw_compiler *c, tw_function *kernel, const tw_derive_request *request);

#endif
