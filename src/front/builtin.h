/* The functions that are written in C. Each is one row of a table, beside its code. */
#ifndef TW_FRONT_BUILTIN_H
#define TW_FRONT_BUILTIN_H

#include "front/typing.h"

enum {
    TW_MAX_BUILTIN_PARAMETERS = 10
};

typedef struct tw_call {
    const char *name; /* as the user's code called it */
    int variant;
    int positional_count;
    tw_ref args[TW_MAX_BUILTIN_PARAMETERS]; /* one for each parameter */
    tw_formal formals[TW_MAX_BUILTIN_PARAMETERS];
} tw_call;

typedef struct tw_builtin {
    const char *name;
    /* As in Python. A default is None, True, False, '' or a digit. */
    const char *signature;
    tw_ref (*run)(tw_front *f, const tw_call *call);
    int variant; /* tells apart the rows that share their code */
} tw_builtin;

/* Each ends with a row that has no name. */
extern const tw_builtin tw_python_builtins[], tw_type_builtins[], tw_shape_builtins[],
    tw_math_builtins[], tw_memory_builtins[], tw_reduction_builtins[], tw_control_builtins[],
    tw_descriptor_builtins[], tw_assembly_builtins[];

/* The builtin or public prelude function `space.name`, or NULL. */
tw_ref tw_builtin_find(tw_front *f, const char *space, const char *name);
tw_ref tw_builtin_call(tw_front *f, const tw_builtin *builtin, const tw_arguments *arguments);

/* Refuses an argument: it "must be `wanted`". */
_Noreturn void tw_call_reject(tw_front *f, const tw_call *call, int index, const char *wanted);
/* These read one argument, and refuse one of another kind. */
bool tw_call_has(const tw_call *call, int index);
tw_ref tw_call_tensor(tw_front *f, const tw_call *call, int index);
tw_ref tw_call_pointer(tw_front *f, const tw_call *call, int index);
int64_t tw_call_integer(tw_front *f, const tw_call *call, int index);
bool tw_call_flag(tw_front *f, const tw_call *call, int index);
const char *tw_call_string(tw_front *f, const tw_call *call, int index);
tw_element tw_call_dtype(tw_front *f, const tw_call *call, int index);
/* Counts from the end if negative. */
int tw_call_axis(tw_front *f, const tw_call *call, int index, int rank);
/* The position of the argument among `choices`, which end with NULL; -1 for None or ''. */
int tw_call_choice(tw_front *f, const tw_call *call, int index, const char *const *choices);
/* The items of a tuple, of a `*rest` that holds one tuple, or of a lone value. */
tw_ref tw_call_sequence(tw_front *f, const tw_call *call, int index);
/* Such a sequence of at most TW_MAX_RANK constant integers. Returns how many. */
int tw_call_integers(tw_front *f, const tw_call *call, int index, int64_t *integers);
tw_type tw_call_shape(tw_front *f, const tw_call *call, int index);

/* builtin_math.c */

/* TW_OP_MIN or TW_OP_MAX, as the `propagate_nan` argument at `index` changes it. */
tw_opcode tw_call_extremum(tw_front *f, const tw_call *call, int index, tw_opcode code);

/* descriptor.c */

/* NULL for a method, or for no such member. */
tw_ref tw_descriptor_member(tw_front *f, tw_ref descriptor, const char *name);
/* The descriptor that a tuple argument of a launch stands for, or else the tuple. */
tw_ref tw_descriptor_from_argument(tw_front *f, tw_ref tuple);

/* block_pointer.c */

/* An argument that holds an integer scalar for each axis, as a tuple of int64 tensors. */
tw_ref tw_call_per_axis(tw_front *f, const tw_call *call, int index, int rank);
tw_ref tw_block_pointer_make(tw_front *f, const tw_call *call);
tw_ref tw_block_pointer_advance(tw_front *f, const tw_call *call);
tw_ref tw_block_pointer_member(tw_front *f, tw_ref block, const char *name);
/* The tile of pointers for the call's first argument, and the mask for the axes that argument
   `checked` lists. */
tw_ref tw_block_pointer_expand(tw_front *f, const tw_call *call, int checked, tw_ref *mask);

#endif
