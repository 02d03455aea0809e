/* The evaluator runs a kernel's syntax tree once: what is constant is computed, and what involves
   a tensor becomes IR. Calls are inlined as they are met. */
#ifndef TW_FRONT_EVALUATOR_H
#define TW_FRONT_EVALUATOR_H

#include "base/map.h"
#include "base/text.h"
#include "front/bounds.h"
#include "front/front.h"
#include "front/object.h"
#include "front/syntax.h"
#include "ir/builder.h"

/* Parsed code, and where its global names lead. */
typedef struct tw_definition {
    const tw_tree *tree;
    const tw_node *node;
    const char *name;
    void *handle;                         /* the host's function, unless this is prelude code */
    const struct tw_prelude_entry *entry; /* NULL unless this is prelude code */
    tw_ref *globals;                      /* by slot, filled as they are read */
} tw_definition;

/* The state of control flow is held in variables, which lets branches merge it like any other.
   Each of the three exits is tw_false, tw_true or a bool scalar. */
enum {
    TW_STATE_RETURNED,
    TW_STATE_BROKE,
    TW_STATE_CONTINUED,
    TW_STATE_RESULT,
    TW_STATE_CHOICE, /* the value of a conditional expression */
    TW_STATE_COUNT
};

typedef struct tw_loop {
    const tw_node *node;
    const tw_region *region; /* where an unrolled loop lies; NULL for a run-time loop */
    bool *voided;            /* by slot: the variable had no value at a run-time exit */
    struct tw_loop *outer;
} tw_loop;

/* One inlined call. */
typedef struct tw_frame {
    tw_definition *definition;
    const tw_loc *call;
    const struct tw_frame *outer;
    const char *entry_point; /* the prelude function that the user's code called, if any */
    int variable_count;
    tw_ref *variables;    /* the states, then the names by slot; NULL where unbound */
    bool *is_declared;    /* by slot: annotated `tl.constexpr` ahead of its assignment */
    bool *varies;         /* by slot: held a constant that a run-time loop was seen to change */
    bool keeps_constants; /* assignments make no tensors, as at the top level of a module */
    tw_loop *loop;
} tw_frame;

struct tw_front {
    tw_compiler *c;
    tw_builder b; /* its `loc` is also where errors point */
    const tw_host *host;
    void *host_state;
    bool debug;
    tw_showing showing;
    bool has_breakpoint;
    bool has_steps;       /* a site goes before each statement */
    int stepped_operands; /* of all stops so far */
    int scalar_depth;     /* in the functions that reductions, scans and maps call */
    tw_frame *frame;
    tw_map functions; /* from a host's handle, or a prelude entry, to its value */
    int depth;
    int call_depth;
    int64_t steps;
};

typedef struct tw_arguments {
    tw_refs values;
    TW_LIST(const char *) names; /* NULL for a positional argument */
} tw_arguments;

/* front.c */

tw_front tw_front_begin(tw_compiler *c, const tw_host *host, void *host_state);
_Noreturn void tw_front_fail(tw_front *f, const char *format, ...) TW_PRINTF(2, 3);
_Noreturn void tw_front_refuse(tw_front *f, const char *format, ...) TW_PRINTF(2, 3);
/* Makes `node` the position of the ops and errors that follow. */
void tw_front_locate(tw_front *f, const tw_node *node);
/* Counts work against the limits. */
void tw_front_spend(tw_front *f, int64_t steps);
/* Counts one level of nesting, which the caller takes off `depth` again. */
void tw_front_descend(tw_front *f, const tw_node *node);
tw_region *tw_front_open_region(tw_front *f, bool repeats);

/* expression.c */

tw_ref tw_evaluate(tw_front *f, const tw_node *node);
/* For an expression that is a whole statement. */
void tw_evaluate_and_discard(tw_front *f, const tw_node *node);
tw_ref *tw_variable(tw_front *f, int slot);
bool tw_annotation_is_constexpr(tw_front *f, const tw_node *annotation);

/* literal.c */

tw_ref tw_literal_number(tw_front *f, const char *text, size_t size);
void tw_literal_string(tw_front *f, const tw_node *node, tw_text *out);
/* Python's float(text) and int(text). */
tw_ref tw_text_to_number(tw_front *f, tw_ref string, tw_object_kind kind);

/* operator.c: Python's operators, on constants and tensors alike. */

tw_ref tw_apply_unary(tw_front *f, tw_token_kind token, tw_ref x);
tw_ref tw_apply_binary(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y);
tw_ref tw_apply_comparison(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y);
/* Refuses a tensor. */
bool tw_truth(tw_front *f, tw_ref x);
/* The tuple of all that a loop over `x` would visit. */
tw_ref tw_items(tw_front *f, tw_ref x);

/* number.c: arithmetic on two constant numbers. */

tw_ref tw_number_binary(tw_front *f, tw_token_kind token, tw_ref x, tw_ref y);
tw_ref tw_number_truncate(tw_front *f, tw_ref x);

/* member.c and subscript.c */

/* NULL if there is no such member. */
tw_ref tw_member_find(tw_front *f, tw_ref x, const char *name);
tw_ref tw_member(tw_front *f, tw_ref x, const char *name);
/* The namespace of a top-level module that the compiler knows, else NULL. */
tw_ref tw_namespace_find(const char *module);
extern const tw_object tw_language_namespace;
tw_ref tw_subscript_read(tw_front *f, tw_ref x, tw_ref index);
/* `node` is the index as it was written. */
void tw_subscript_refuse_list(tw_front *f, tw_ref x, const tw_node *node, tw_ref index);
/* A copy of the tile `x` in which `x[index]` is `value`. */
tw_ref tw_subscript_replace(tw_front *f, tw_ref x, tw_ref index, tw_ref value);

/* record.c */

/* A record if the fields, which may be NULL, say so. Changes `items`. */
tw_ref tw_record_or_tuple(tw_front *f, tw_ref *items, int count, const char *const *fields);
/* NULL if there is no such member. */
tw_ref tw_record_member(tw_front *f, tw_ref record, const char *name);
tw_ref tw_record_constant_type(tw_front *f, tw_ref constant);
tw_ref tw_record_descriptor_type(tw_front *f, tw_ref block_type);
tw_ref tw_record_tuple_type(tw_front *f, tw_ref types, tw_ref names);

/* call.c */

typedef struct tw_formal {
    const char *name;
    size_t size;
    tw_parameter_role role;
} tw_formal;

void tw_arguments_add(tw_front *f, tw_arguments *arguments, const char *name, tw_ref value);
/* Matches arguments to parameters as Python does, and leaves NULL for those not given. */
void tw_arguments_bind(tw_front *f, const char *callee, const tw_arguments *arguments,
                       const tw_formal *formals, int count, tw_ref *bound);
tw_ref tw_call_object(tw_front *f, tw_ref callee, const tw_arguments *arguments);
tw_ref tw_call_positional(tw_front *f, tw_ref callee, const tw_ref *values, int count);
/* Inlines a function, given a value for each parameter. */
tw_ref tw_definition_run(tw_front *f, tw_definition *definition, const tw_ref *values);
tw_definition *tw_definition_new(tw_front *f, const tw_tree *tree, const tw_node *node);
/* Starts a frame, and returns the one that the caller must put back. */
tw_frame *tw_frame_enter(tw_front *f, tw_definition *definition);
/* The value that a top-level assignment gives to the name in `slot`. */
tw_ref tw_definition_assigned(tw_front *f, tw_definition *definition, int slot);

/* host.c */

tw_ref tw_host_import(tw_front *f, const tw_arg *arg);
tw_arg tw_host_export(tw_front *f, tw_ref x);
tw_ref tw_host_function(tw_front *f, void *handle);
/* These two give NULL if there is no such name. */
tw_ref tw_host_lookup(tw_front *f, void *function, const char *name);
tw_ref tw_host_attribute(tw_front *f, tw_ref x, const char *name);
tw_ref tw_host_default(tw_front *f, void *function, const char *name);
tw_ref tw_host_call(tw_front *f, tw_ref callee, const tw_arguments *arguments);
/* `y` is NULL for an operator of one operand. */
tw_ref tw_host_operate(tw_front *f, const char *name, tw_ref x, tw_ref y);
/* The same, refusing a result of any other kind. */
tw_ref tw_host_convert(tw_front *f, const char *name, tw_ref x, tw_object_kind kind);
void tw_host_print(tw_front *f, const char *text);

/* statement.c and loop.c */

void tw_run_block(tw_front *f, const tw_nodes *statements);
/* Binds the names in `target` to exactly this value. */
void tw_bind_target(tw_front *f, const tw_node *target, tw_ref value);
/* Numbers become tensors, also inside tuples. */
tw_ref tw_assigned_form(tw_front *f, tw_ref value);
void tw_run_for(tw_front *f, const tw_node *node);
void tw_run_while(tw_front *f, const tw_node *node);

/* branch.c */

/* A run-time `if` under construction. Its arms may be entered in any order, and more than once. */
typedef struct tw_branch {
    tw_value *condition; /* NULL for a guard that was not needed */
    bool is_rare;
    const tw_loc *loc;
    tw_region *regions[2];
    tw_ref *variables[2];
} tw_branch;

enum {
    TW_ARM_YES,
    TW_ARM_NO
};

tw_branch tw_branch_open(tw_front *f, tw_ref condition);
void tw_branch_enter(tw_front *f, const tw_branch *branch, int arm);
/* Merges the arms' variables. One that cannot be merged becomes unusable. */
void tw_branch_close(tw_front *f, const tw_branch *branch);

/* Whether this path has certainly, or possibly, met `return`, `break` or `continue`. */
bool tw_path_has_left(const tw_front *f);
bool tw_path_may_have_left(const tw_front *f);
/* Leaves by one of the three exits. */
void tw_path_leave(tw_front *f, int state);
/* The code between these two runs only on paths that have not left. */
tw_branch tw_guard_open(tw_front *f);
void tw_guard_close(tw_front *f, const tw_branch *guard);

#endif
