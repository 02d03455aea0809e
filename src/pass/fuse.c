/* Joins a product to the one sum that uses it: `dot` takes the other term as its addend, and a
   multiplication and an addition become one `fma`. Both change how floats round, so for floats
   they need the launch's leave. */
#include "pass/pass.h"
#include "pass/rewrite.h"

typedef struct {
    const int *use_counts;
    bool form_fma;
} fuser;

static const tw_op *sole_producer(const tw_rewriter *r, const tw_op *sum, int term, tw_opcode code)
{
    const fuser *f = r->state;
    const tw_op *op = tw_value_defined_by(sum->operands[term], code);
    return op && op->parent == sum->parent && f->use_counts[op->results[0]->id] == 1 ? op : NULL;
}

static tw_value *fuse_dot(tw_rewriter *r, const tw_op *sum, int term)
{
    const fuser *f = r->state;
    if (!f->form_fma && tw_dtype_is_float(sum->results[0]->type.dtype))
        return NULL;
    const tw_op *dot = sole_producer(r, sum, term, TW_OP_DOT);
    uint64_t addend = 0;
    if (!dot || sum->code != TW_OP_ADD || !tw_value_constant(dot->operands[2], &addend) || addend)
        return NULL;
    /* Kernels write this addition to keep long sums of fp8 products out of the tensor cores. */
    tw_dtype input = dot->operands[0]->type.dtype;
    if (tw_dtype_is_float(input) && tw_dtype_bits(input) == 8 &&
        dot->attributes[0] != TW_PRECISION_IEEE)
        return NULL;
    tw_value **operands = tw_rewrite_values(r, dot->operands, dot->operand_count);
    operands[TW_DOT_ADDEND] = tw_rewrite_operand(r, sum, !term);
    return tw_ir_dot_of(r->b, operands, dot->operand_count, (tw_precision)dot->attributes[0]);
}

static tw_value *fuse_multiply(tw_rewriter *r, const tw_op *sum, int term)
{
    const fuser *f = r->state;
    const tw_op *product = sole_producer(r, sum, term, TW_OP_MUL);
    tw_dtype dtype = sum->results[0]->type.dtype;
    if (!product || !f->form_fma || (dtype != TW_F32 && dtype != TW_F64))
        return NULL;
    tw_value *factor = tw_rewrite_operand(r, product, 1);
    tw_value *addend = tw_rewrite_operand(r, sum, !term);
    if (sum->code == TW_OP_SUB && term == 0)
        addend = tw_ir_unary(r->b, TW_OP_NEG, addend);
    if (sum->code == TW_OP_SUB && term == 1)
        factor = tw_ir_unary(r->b, TW_OP_NEG, factor);
    return tw_ir_fma(r->b, tw_rewrite_operand(r, product, 0), factor, addend);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    tw_value *fused = NULL;
    if (op->code == TW_OP_ADD || op->code == TW_OP_SUB) {
        for (int term = 1; term >= 0 && !fused; term--)
            fused = fuse_dot(r, op, term);
        for (int term = 0; term <= 1 && !fused; term++)
            fused = fuse_multiply(r, op, term);
    }
    if (fused)
        tw_rewrite_results(r, op, &fused);
    else
        tw_rewrite_copy(r, op);
}

tw_function *tw_pass_fuse_products(tw_compiler *c, const tw_function *kernel, bool form_fma)
{
    fuser f = {.use_counts = tw_function_use_counts(c, kernel), .form_fma = form_fma};
    return tw_rewrite(c, kernel, visit, &f);
}
