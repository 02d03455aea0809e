/* Appends ops to a function. It checks nothing: that is the verifier's job. Regions are built
   first, from the inside out, and then handed to their op; an unused one is simply dropped. */
#ifndef TW_IR_BUILDER_H
#define TW_IR_BUILDER_H

#include "ir/ir.h"

/* An op to build. The builder copies the arrays, but not the text. */
typedef struct tw_op_spec {
    tw_opcode code;
    tw_value *const *operands;
    int operand_count;
    const tw_type *types; /* of the results */
    int result_count;
    const int64_t *attributes;
    int attribute_count;
    const char *text;
    tw_region *regions[2];
} tw_op_spec;

typedef struct tw_builder {
    tw_compiler *c;
    tw_function *function;
    tw_region *region; /* ops go at its end; may be pointed at any region built so far */
    const tw_loc *loc; /* given to new ops */
    /* If set, tw_ir_value hands every op to this in place of appending it (pass/simplify.h). */
    tw_value *(*simplify)(struct tw_builder *b, const tw_op_spec *spec);
    void *simplify_state;
} tw_builder;

/* Starts a function with an empty body. */
tw_builder tw_ir_begin(tw_compiler *c, const char *name);
tw_value *tw_ir_parameter(tw_builder *b, tw_type type, tw_parameter parameter);

/* Starts a region inside the current one, and moves the builder into it. */
tw_region *tw_ir_open(tw_builder *b, bool repeats);
tw_value *tw_ir_argument(tw_builder *b, tw_region *region, tw_type type);
/* Sets the current region's yields, and moves the builder to the region around it. */
void tw_ir_close(tw_builder *b, tw_value *const *yields, int count);

/* Appends exactly the op described. */
tw_op *tw_ir_append(tw_builder *b, const tw_op_spec *spec);
/* Builds an op with one result and no region. */
tw_value *tw_ir_value(tw_builder *b, const tw_op_spec *spec);

/* Constants of any shape. A constant pointer is an address. */
tw_value *tw_ir_constant(tw_builder *b, tw_type type, uint64_t bits);
tw_value *tw_ir_integer(tw_builder *b, tw_type type, int64_t value);
tw_value *tw_ir_float(tw_builder *b, tw_type type, double value);

/* `code` is TW_OP_PROGRAM_ID or TW_OP_NUM_PROGRAMS. */
tw_value *tw_ir_grid(tw_builder *b, tw_opcode code, int axis);
tw_value *tw_ir_iota(tw_builder *b, int32_t length);
/* Each element's position along one axis, as i32. */
tw_value *tw_ir_positions(tw_builder *b, tw_type shaped, int axis);

/* These two take the shape of `shaped`, and return `value` itself if it has that shape. */
tw_value *tw_ir_broadcast(tw_builder *b, tw_value *value, tw_type shaped);
tw_value *tw_ir_reshape(tw_builder *b, tw_value *value, tw_type shaped);
tw_value *tw_ir_permute(tw_builder *b, tw_value *value, const int64_t *order);
tw_value *tw_ir_slice(tw_builder *b, tw_value *value, int axis, int32_t start, int32_t step,
                      int32_t length);
tw_value *tw_ir_concat(tw_builder *b, tw_value *first, tw_value *second, int axis);
tw_value *tw_ir_gather(tw_builder *b, tw_value *source, tw_value *index, int axis);

tw_value *tw_ir_unary(tw_builder *b, tw_opcode code, tw_value *x);
/* Arithmetic, comparisons and `offset`. */
tw_value *tw_ir_binary(tw_builder *b, tw_opcode code, tw_value *x, tw_value *y);
tw_value *tw_ir_not(tw_builder *b, tw_value *x);
tw_value *tw_ir_fma(tw_builder *b, tw_value *x, tw_value *y, tw_value *addend);
tw_value *tw_ir_select(tw_builder *b, tw_value *condition, tw_value *yes, tw_value *no);
/* The casts return `x` itself if it has that element type. */
tw_value *tw_ir_cast(tw_builder *b, tw_value *x, tw_dtype dtype);
tw_value *tw_ir_cast_rounded(tw_builder *b, tw_value *x, tw_dtype dtype, tw_rounding rounding);
tw_value *tw_ir_bitcast(tw_builder *b, tw_value *x, tw_type element);
tw_value *tw_ir_math(tw_builder *b, const char *name, tw_value *const *operands, int count,
                     tw_dtype result);

tw_value *tw_ir_load(tw_builder *b, tw_value *pointer, tw_value *mask, tw_value *other,
                     tw_load_kind kind);
void tw_ir_store(tw_builder *b, tw_value *pointer, tw_value *mask, tw_value *value);
tw_value *tw_ir_dot(tw_builder *b, tw_value *left, tw_value *right, tw_value *addend,
                    tw_precision precision);
/* With 3, 5 or 7 operands: see TW_DOT_SCALES. */
tw_value *tw_ir_dot_of(tw_builder *b, tw_value *const *operands, int count, tw_precision precision);

/* These take closed regions, and give their results the types that the regions yield. */
tw_op *tw_ir_reduce(tw_builder *b, tw_value *const *tiles, int count, int axis, tw_region *combine);
tw_op *tw_ir_scan(tw_builder *b, tw_value *const *tiles, int count, int axis, bool reverse,
                  tw_region *combine);
tw_op *tw_ir_map(tw_builder *b, tw_value *const *tiles, int count, tw_region *body);
tw_op *tw_ir_if(tw_builder *b, tw_value *condition, bool rare, tw_region *yes, tw_region *no);
/* `operands` holds start, stop, step, then an initial value for each yield of the body. */
tw_op *tw_ir_for(tw_builder *b, tw_value *const *operands, int stages, tw_region *body);
/* The same with all of its attributes, such as another loop's. */
tw_op *tw_ir_for_with(tw_builder *b, tw_value *const *operands, const int64_t *attributes,
                      tw_region *body);
tw_op *tw_ir_while(tw_builder *b, tw_value *const *initial, tw_region *condition, tw_region *body);

/* A `while` that runs at least once, and carries one scalar. */
typedef struct tw_retry {
    tw_value *first;
    tw_value *guess; /* the carried value, inside the body */
    tw_region *condition;
} tw_retry;

/* Moves the builder into the body. */
tw_retry tw_ir_retry(tw_builder *b, tw_value *first);
/* Returns the last `next`. */
tw_value *tw_ir_retry_end(tw_builder *b, const tw_retry *retry, tw_value *again, tw_value *next);

#endif
