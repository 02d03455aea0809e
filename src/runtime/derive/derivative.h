/* A derived kernel is the original's function under a longer signature: its parameters, a shadow
   for each, and then some that only the runtime fills in. Those carry the run-time values that
   derive/derive.h asks for, and a plan that says which is which. */
#ifndef TW_RUNTIME_DERIVE_DERIVATIVE_H
#define TW_RUNTIME_DERIVE_DERIVATIVE_H

#include "derive/derive.h"
#include "runtime/kernel.h"

#include <tilewright/derivative.h>

enum {
    TW_HIDDEN_PLAN,
    TW_HIDDEN_TANGENTS, /* of scalars */
    TW_HIDDEN_BUFFERS,
    TW_HIDDEN_NUMBERS,
    TW_HIDDEN_COUNT
};

typedef enum tw_chore {
    TW_CHORE_CLEAR,
    TW_CHORE_COPY,
    TW_CHORE_ADD_COPIES,
    TW_CHORE_COUNT
} tw_chore;

enum {
    TW_REMEMBERED_SURVEYS = 32
};

typedef struct tw_derivative {
    tw_kernel *original;
    tw_derivative_mode mode;
    tw_kernel *chores[TW_CHORE_COUNT];
    /* A thread takes one out while it looks at it. Each is one allocation. */
    _Atomic(struct tw_remembered *) surveys[TW_REMEMBERED_SURVEYS];
} tw_derivative;

/* It is passed as the bytes of a string, as far as its last parameter. */
typedef struct tw_derive_plan {
    int stage;
    int first_setting;
    int parameter_count;
    tw_derive_parameter parameters[TW_MAX_ARGUMENTS];
} tw_derive_plan;

/* Accepts NULL. */
void tw_derivative_free(tw_derivative *derivative);
/* Has the request compile the derivative. */
void tw_derivative_request(const tw_family *family, tw_front_request *request);
tw_status tw_derivative_call(tw_kernel *kernel, const tw_call *call, const int32_t grid[3],
                             tw_variant **variant);

#endif
