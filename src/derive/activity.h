/* Which values vary with the arguments that have shadows, and what passes through memory. Finding
   this out refuses whatever would give a wrong derivative. */
#ifndef TW_DERIVE_ACTIVITY_H
#define TW_DERIVE_ACTIVITY_H

#include "derive/derive.h"
#include "pass/alias.h"

typedef enum tw_pointer_kind {
    TW_POINTER_PLAIN = 1 << 0,
    TW_POINTER_SHADOWED = 1 << 1,
    TW_POINTER_LOST = 1 << 2 /* cast from one that has a shadow, or made from an integer */
} tw_pointer_kind;

typedef TW_LIST(const tw_op *) tw_op_list;

typedef struct tw_activity {
    tw_compiler *c;
    const tw_derive_request *request;
    const tw_aliases *aliases;
    bool *varies;             /* by value id */
    const tw_op **unknown_by; /* by value id: the op that makes its derivative unknown, or NULL */
    unsigned *pointer_kinds;  /* by value id */
    tw_op_list reads;
    tw_op_list writes;
    bool changed;
} tw_activity;

tw_activity *tw_activity_find(tw_compiler *c, const tw_function *kernel,
                              const tw_derive_request *request);

static inline bool tw_varies(const tw_activity *a, const tw_value *value)
{
    return a->varies[value->id] && !a->unknown_by[value->id];
}

/* Whether the op is an access that has a twin on a shadow. */
bool tw_access_is_shadowed(const tw_activity *a, const tw_op *op);
/* Whether such a write lies in the op, at any depth. */
bool tw_op_writes_shadowed(const tw_activity *a, const tw_op *op);
/* Whether the read may see what the write left, in the same program. */
bool tw_read_may_follow(const tw_activity *a, const tw_op *read, const tw_op *write);
bool tw_read_is_late(const tw_activity *a, const tw_op *read);
/* Whether a later read may see the write, so that running the kernel again needs it. */
bool tw_write_is_needed(const tw_activity *a, const tw_op *write);

/* For a reduction or scan: whether it is one whose derivative is known as it stands. */
bool tw_combining_has_rule(const tw_op *op);

/* refusals.c */
void tw_activity_check(const tw_activity *a, const tw_function *kernel);

#endif
