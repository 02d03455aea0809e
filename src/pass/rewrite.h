/* A pass copies a function through the simplifying builder, and steps in for the ops it changes. */
#ifndef TW_PASS_REWRITE_H
#define TW_PASS_REWRITE_H

#include "ir/builder.h"

typedef struct tw_rewriter tw_rewriter;

/* Builds the op's replacement and records its results, often by calling tw_rewrite_copy. */
typedef void tw_rewrite_visitor(tw_rewriter *r, const tw_op *op);

struct tw_rewriter {
    tw_builder *b;
    tw_value **copies; /* the new value for each old value's id */
    tw_rewrite_visitor *visit;
    void *state;
    bool keeps_position; /* new ops stay at the builder's source position */
};

/* The new function has no dead code. */
tw_function *tw_rewrite(tw_compiler *c, const tw_function *function, tw_rewrite_visitor *visit,
                        void *state);

/* Copies an op, visiting the ops inside it, and drops branches and loops that never run. */
void tw_rewrite_copy(tw_rewriter *r, const tw_op *op);
/* Visits a region's ops into the builder's current region. Returns the copies of its yields. */
tw_value **tw_rewrite_inline(tw_rewriter *r, const tw_region *region);

tw_value **tw_rewrite_values(const tw_rewriter *r, tw_value *const *values, int count);
tw_value *tw_rewrite_operand(const tw_rewriter *r, const tw_op *op, int position);
void tw_rewrite_results(tw_rewriter *r, const tw_op *op, tw_value *const *results);
/* Describes `op` on other operands, with its own result types and no regions. */
tw_op_spec tw_rewrite_spec(tw_compiler *c, const tw_op *op, tw_value *const *operands);

/* Removes ops, results and carried values that no effect and no yield of the body depends on. */
void tw_prune(tw_compiler *c, tw_function *function);

#endif
