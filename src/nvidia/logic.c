/* The integer and predicate instructions that indices, masks and addresses are made of. */
#include "nvidia/code.h"

bool tw_reg_is(const tw_reg *x, uint64_t bits)
{
    return x->is_constant && x->bits == bits;
}

tw_reg *tw_code_truth(tw_code *code, bool truth)
{
    return tw_code_constant(code, TW_PREDICATE, truth);
}

tw_reg *tw_code_word(tw_code *code, uint32_t bits)
{
    return tw_code_constant(code, TW_B32, bits);
}

const char *tw_integer_type(tw_reg_kind kind, bool is_signed)
{
    if (kind == TW_B64)
        return is_signed ? "s64" : "u64";
    return is_signed ? "s32" : "u32";
}

/* Constants lie outside every block. */
static int depth_of(const tw_reg *x)
{
    return x->is_constant ? -1 : x->block->depth;
}

/* Leaves in `y` the operand that changes less often. */
static void order_operands(tw_reg **x, tw_reg **y)
{
    if (depth_of(*x) < depth_of(*y)) {
        tw_reg *steady = *x;
        *x = *y;
        *y = steady;
    }
}

tw_reg *tw_code_add(tw_code *code, tw_reg *x, tw_reg *y)
{
    order_operands(&x, &y);
    if (x->is_constant)
        return tw_code_constant(code, x->kind, x->bits + y->bits);
    if (tw_reg_is(y, 0))
        return x;
    /* A constant goes last, so that a thread's neighbouring indices share the rest. */
    if (!y->is_constant && y->terms[1] && y->terms[1]->is_constant)
        return tw_code_add(code, tw_code_add(code, x, y->terms[0]), y->terms[1]);
    if (!y->is_constant && x->terms[1] && x->terms[1]->is_constant)
        return tw_code_add(code, tw_code_add(code, x->terms[0], y), x->terms[1]);
    /* Terms that a loop does not change are summed ahead of it. */
    tw_reg *const *terms = x->terms;
    if (terms[1] && depth_of(y) < depth_of(terms[0]) && depth_of(terms[1]) < depth_of(terms[0]) &&
        (y->is_constant ? terms[1]->is_constant : terms[0]->block->repeats))
        return tw_code_add(code, terms[0], tw_code_add(code, terms[1], y));

    const char *type = tw_integer_type(x->kind, true);
    tw_reg *sum = tw_code_value(code, x->kind, "add.%s %=, %r, %v", type, x, y);
    sum->terms[0] = x;
    sum->terms[1] = y;
    return sum;
}

tw_reg *tw_code_multiply(tw_code *code, tw_reg *x, tw_reg *y)
{
    order_operands(&x, &y);
    if (x->is_constant)
        return tw_code_constant(code, x->kind, x->bits * y->bits);
    if (tw_reg_is(y, 0) || tw_reg_is(y, 1))
        return y->bits ? x : y;
    return tw_code_value(code, x->kind, "mul.lo.%s %=, %r, %v", tw_integer_type(x->kind, true), x,
                         y);
}

static tw_reg *bitwise(tw_code *code, const char *name, tw_reg *x, tw_reg *y)
{
    return tw_code_value(code, x->kind, "%s.%s %=, %r, %v", name, tw_reg_type(x->kind), x, y);
}

tw_reg *tw_code_and(tw_code *code, tw_reg *x, tw_reg *y)
{
    order_operands(&x, &y);
    if (x->is_constant)
        return tw_code_constant(code, x->kind, x->bits & y->bits);
    if (tw_reg_is(y, 0))
        return y;
    return x == y || (y->is_constant && y->kind == TW_PREDICATE) ? x : bitwise(code, "and", x, y);
}

tw_reg *tw_code_or(tw_code *code, tw_reg *x, tw_reg *y)
{
    order_operands(&x, &y);
    if (x->is_constant)
        return tw_code_constant(code, x->kind, x->bits | y->bits);
    if (x == y || tw_reg_is(y, 0))
        return x;
    return y->is_constant && y->kind == TW_PREDICATE ? y : bitwise(code, "or", x, y);
}

tw_reg *tw_code_xor(tw_code *code, tw_reg *x, tw_reg *y)
{
    order_operands(&x, &y);
    if (x->is_constant)
        return tw_code_constant(code, x->kind, x->bits ^ y->bits);
    if (tw_reg_is(y, 0))
        return x;
    if (y->is_constant && y->kind == TW_PREDICATE)
        return tw_code_value(code, TW_PREDICATE, "not.pred %=, %r", x);
    return bitwise(code, "xor", x, y);
}

tw_reg *tw_code_not(tw_code *code, tw_reg *x)
{
    return tw_code_xor(code, x, tw_code_constant(code, x->kind, UINT64_MAX));
}

static bool holds(tw_opcode relation, bool is_signed, const tw_reg *x, const tw_reg *y)
{
    uint64_t sign = is_signed ? UINT64_C(1) << (x->kind == TW_B64 ? 63 : 31) : 0;
    if (x->bits == y->bits)
        return relation == TW_OP_EQ || relation == TW_OP_LE;
    return relation == TW_OP_NE || (relation != TW_OP_EQ && (x->bits ^ sign) < (y->bits ^ sign));
}

tw_reg *tw_code_compare(tw_code *code, tw_opcode relation, bool is_signed, tw_reg *x, tw_reg *y)
{
    if (x->is_constant && y->is_constant)
        return tw_code_truth(code, holds(relation, is_signed, x, y));
    return tw_code_value(code, TW_PREDICATE, "setp.%s.%s %=, %r, %v", tw_op_table[relation].name,
                         tw_integer_type(x->kind, is_signed), x, y);
}

tw_reg *tw_code_select(tw_code *code, tw_reg *condition, tw_reg *yes, tw_reg *no)
{
    if (condition->is_constant || yes == no)
        return tw_reg_is(condition, 0) ? no : yes;
    if (yes->kind == TW_PREDICATE)
        return tw_code_or(code, tw_code_and(code, condition, yes),
                          tw_code_and(code, tw_code_not(code, condition), no));
    return tw_code_value(code, yes->kind, "selp.%s %=, %v, %v, %r", tw_reg_type(yes->kind), yes, no,
                         condition);
}
