/* The tile IR: structured SSA over immutable tiles. A region sees the values of the regions
   around it, and there are no jumps. Everything lives in the compilation's arena. */
#ifndef TW_IR_IR_H
#define TW_IR_IR_H

#include "base/compiler.h"
#include "base/dtype.h"
#include "ir/ops.h"

enum {
    TW_MAX_RANK = 20,
    TW_MAX_TILE_ELEMENTS = 1 << 24
};

typedef struct tw_type {
    tw_dtype dtype;
    tw_dtype pointee;     /* TW_BOOL unless a pointer. If TW_POINTER, a load's type says to what */
    int rank;             /* 0 for a scalar */
    const int32_t *shape; /* shared, and never changed */
} tw_type;

typedef struct tw_value {
    tw_type type;
    int id;                   /* below the function's value_count; indexes side tables */
    int position;             /* among its op's results, or its region's arguments */
    struct tw_op *op;         /* NULL for a region's argument */
    struct tw_region *region; /* where it is defined */
} tw_value;

typedef TW_LIST(tw_value *) tw_values;

typedef struct tw_op {
    tw_opcode code;
    int id; /* below the function's op_count, and rising along each region */
    int operand_count;
    int result_count;
    int attribute_count;
    tw_value **operands;
    tw_value **results;
    const int64_t *attributes;
    const char *text;
    struct tw_region *regions[2];
    const tw_loc *loc; /* may be NULL */
    struct tw_region *parent;
    struct tw_op *previous;
    struct tw_op *next;
} tw_op;

typedef struct tw_region {
    tw_values arguments;
    tw_values yields;
    tw_op *first;
    tw_op *last;
    tw_op *owner;            /* NULL until its op is built, and for a function's body */
    struct tw_region *outer; /* NULL for a function's body */
    int depth;
    bool repeats; /* a loop's region, out of which invariant work may move */
} tw_region;

enum {
    TW_ALIAS_ANY = 0
};

/* What a launch promises about one argument. */
typedef struct tw_parameter {
    const char *name;
    int divisibility; /* of an integer's value or a pointer's address; 1 if nothing is known */
    int alias_group;  /* pointers of different groups never overlap, unless one is TW_ALIAS_ANY */
} tw_parameter;

/* A kernel, whose body yields nothing, or a scalar function of the prelude. */
typedef struct tw_function {
    const char *name;
    tw_region *body;
    TW_LIST(tw_parameter) parameters; /* one per argument of the body */
    int value_count;
    int op_count;
} tw_function;

#define TW_EACH_OP(op, region) for (tw_op * (op) = (region)->first; (op); (op) = (op)->next)
#define TW_EACH_OP_REVERSED(op, region) \
    for (tw_op * (op) = (region)->last; (op); (op) = (op)->previous)

tw_type tw_type_scalar(tw_dtype dtype);
tw_type tw_type_pointer(tw_dtype pointee);
/* The element type of `element` in a copy of `shape`. */
tw_type tw_type_tile(tw_compiler *c, tw_type element, int rank, const int32_t *shape);
/* The element type of `element` in the shape of `shaped`. */
tw_type tw_type_shaped_like(tw_type element, tw_type shaped);
tw_type tw_type_with_dtype(tw_type shaped, tw_dtype dtype);
tw_type tw_type_element(tw_type type);
tw_type tw_type_with_length(tw_compiler *c, tw_type type, int axis, int32_t length);
tw_type tw_type_without_axis(tw_compiler *c, tw_type type, int axis);
int64_t tw_type_count(tw_type type);
/* The last axis longer than 1, or -1. */
int tw_type_inner_axis(tw_type type);
/* How many axes are longer than 1. */
int tw_type_long_axes(tw_type type);
/* Whether the shapes are equal once their axes of length 1 are dropped. */
bool tw_type_same_lanes(tw_type a, tw_type b);
bool tw_type_same_shape(tw_type a, tw_type b);
bool tw_type_equal(tw_type a, tw_type b);

/* Whether each element of the result is one of the first operand's, at a fixed place. */
bool tw_op_is_view(const tw_op *op);
bool tw_op_is_volatile(const tw_op *op);
/* Whether it is an `atomic` of TW_SCOPE_NONE. */
bool tw_op_is_private_sum(const tw_op *op);
/* Whether it is an `if`, `for` or `while`. */
bool tw_op_is_control(const tw_op *op);
/* Whether it is a descriptor's load, store or atomic. */
bool tw_op_is_block(const tw_op *op);
/* The pointers of a load, store or atomic, or the base of a descriptor's. */
tw_value *tw_op_pointer(const tw_op *op);
bool tw_opcode_compares(tw_opcode code);
bool tw_op_has(const tw_op *op, unsigned traits);
int tw_op_region_count(const tw_op *op);
/* The TW_READS, TW_WRITES and TW_ORDERS of an op and of everything inside it. */
unsigned tw_op_effects(const tw_op *op);
/* Appends each value that the op's regions use from outside them, once per use. */
void tw_op_captures(tw_compiler *c, const tw_op *op, tw_values *captures);
/* For a reduction or scan: the one op of a combiner such as `a + b`, else NULL. */
const tw_op *tw_op_simple_combiner(const tw_op *op);
void tw_op_remove(tw_op *op);

/* The defining op if it has that code, else NULL. */
tw_op *tw_value_defined_by(const tw_value *value, tw_opcode code);
/* The scalar that every element equals: the value itself, or what it broadcasts. Else NULL. */
tw_value *tw_value_uniform(tw_value *value);
/* Whether every element is one constant, and its bits. */
bool tw_value_constant(const tw_value *value, uint64_t *bits);
/* Whether every element is this integer or bool. */
bool tw_value_equals(const tw_value *value, int64_t integer);

/* How often each value is an operand or a yield, by id. */
int *tw_function_use_counts(tw_compiler *c, const tw_function *function);

/* Whether such an op lies in the region, at any depth. */
bool tw_region_has_op(const tw_region *region, tw_opcode code);
/* Whether an encoded `dot` does: see TW_DOT_SCALES. */
bool tw_region_has_encodings(const tw_region *region);
/* Makes each of those a plain one. */
void tw_region_drop_encodings(tw_region *region);
/* Whether it makes a pointer from an integer or loads one, and so may reach any memory. */
bool tw_region_makes_pointers(const tw_region *region);

/* Whether `inner` is `outer` or lies inside it. */
bool tw_region_contains(const tw_region *outer, const tw_region *inner);

#endif
