/* Source text to tile IR. The result is well typed and has no calls left in it. */
#ifndef TW_FRONT_FRONT_H
#define TW_FRONT_FRONT_H

#include "ir/ir.h"

#include <tilewright/host.h>

typedef enum tw_binding_kind {
    TW_BIND_CONSTANT, /* `constant` is known while compiling */
    TW_BIND_RUNTIME,  /* becomes the next parameter of the IR function */
    TW_BIND_ONE,      /* an integer argument equal to 1: a constant that also has tensor methods */
    TW_BIND_TUPLE     /* its items are bound in order */
} tw_binding_kind;

/* What one parameter of a kernel is specialised to. */
typedef struct tw_binding {
    tw_binding_kind kind;
    tw_arg constant;
    tw_dtype dtype; /* of a run-time scalar, or of what a run-time pointer points to */
    bool is_pointer;
    bool is_const; /* a pointer annotated `tl.const` */
    int divisibility;
    int alias_group;
    const struct tw_binding *items;
    int item_count;
    const char *const *fields; /* a named tuple's names, else NULL */
} tw_binding;

/* What becomes of breakpoints. Only the last also makes sites of prints (device/site.h). */
typedef enum tw_showing {
    TW_SHOWING_IGNORED,
    TW_SHOWING_REFUSED,
    TW_SHOWING_SITES
} tw_showing;

typedef struct tw_front_request {
    const tw_host *host;
    void *host_state; /* the caller runs the host's `begin` and `end`, outside the guard */
    void *function;
    const tw_binding *bindings; /* one for each parameter, in order */
    int binding_count;
    bool debug; /* keep run-time assertions */
    tw_showing showing;
    /* If set, the compiler goes on with what this makes of the front end's kernel. */
    tw_function *(*transform)(tw_compiler *c, tw_function *kernel,
                              const struct tw_front_request *request);
    const void *transform_data;
} tw_front_request;

tw_function *tw_front_compile(tw_compiler *c, const tw_front_request *request);

/* The prelude's scalar function `name` for these argument dtypes: the body of a `math` op or of a
   narrow-float cast. It yields one scalar, and may hold further `math` ops and casts. */
tw_function *tw_front_scalar_body(tw_compiler *c, const char *name, const tw_dtype *dtypes,
                                  int count);

#endif
