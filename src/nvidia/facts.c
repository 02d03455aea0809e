#include "nvidia/facts.h"

#include <string.h>

enum {
    ALL_ZERO = 62 /* the zero bits of 0 */
};

typedef struct {
    tw_facts *all;
    const tw_facts *sure; /* set while finding the facts that may have doubts */
    bool *is_joined;      /* by id: a branch's or loop's value has met a first source */
    bool has_changed;
    bool could_hope;
} finder;

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int zero_bits_of(int64_t number)
{
    return number ? least(__builtin_ctzll((uint64_t)number), ALL_ZERO) : ALL_ZERO;
}

static int64_t *step_of(tw_facts *facts, uint32_t bit)
{
    return &facts->steps[tw_bit_position(bit)];
}

uint32_t tw_facts_invariant(const tw_facts *facts)
{
    uint32_t invariant = 0;
    TW_EACH_BIT (bit, facts->exact)
        invariant |= facts->steps[tw_bit_position(bit)] ? 0 : bit;
    return invariant;
}

tw_facts tw_facts_forget(const tw_facts *facts, uint32_t mask)
{
    tw_facts rest = *facts;
    TW_EACH_BIT (bit, facts->exact & mask)
        rest.zero_bits = least(rest.zero_bits, zero_bits_of(*step_of(&rest, bit)));
    rest.exact &= ~mask;
    return rest;
}

/* The zero bits that every element has. */
static int common_zero_bits(const tw_facts *facts)
{
    return tw_facts_forget(facts, UINT32_MAX).zero_bits;
}

/* Keeps the steps that are 0 or binary digits of their own below `limit`, and so never carry. */
static tw_facts digits_of(const tw_facts *facts, int limit)
{
    tw_facts digits = *facts;
    digits.zero_bits = least(digits.zero_bits, limit);
    for (uint32_t before = 0; before != digits.exact;) {
        before = digits.exact;
        int64_t taken = 0;
        TW_EACH_BIT (bit, before) {
            int64_t step = *step_of(&digits, bit);
            if (step < 0 || (step & (step - 1)) || (step & taken) || step >> digits.zero_bits)
                digits = tw_facts_forget(&digits, bit);
            else
                taken |= step;
        }
    }
    return digits;
}

static int width_of(tw_type type)
{
    return type.dtype == TW_POINTER ? 64 : tw_dtype_bits(type.dtype);
}

/* The top bit is left out, as it may be a sign. */
static tw_facts own_digits(const finder *f, const tw_value *value)
{
    return digits_of(&f->all[value->id], width_of(value->type) - 1);
}

static tw_facts scaled(const tw_facts *facts, int64_t factor)
{
    tw_facts product = *facts;
    TW_EACH_BIT (bit, facts->likely)
        *step_of(&product, bit) = (int64_t)((uint64_t)*step_of(&product, bit) * (uint64_t)factor);
    product.zero_bits = least(facts->zero_bits + zero_bits_of(factor), ALL_ZERO);
    return product;
}

static tw_facts sum_of(const tw_facts *a, const tw_facts *b)
{
    tw_facts sum = tw_facts_forget(a, ~b->exact);
    sum.zero_bits = least(sum.zero_bits, tw_facts_forget(b, ~a->exact).zero_bits);
    sum.likely &= b->likely;
    for (int i = 0; i < TW_INDEX_BITS; i++)
        sum.steps[i] = (int64_t)((uint64_t)a->steps[i] + (uint64_t)b->steps[i]);
    return sum;
}

/* What holds of both, and of any mixture of them that does not depend on the bits of `whole`. */
static tw_facts either_of(const tw_facts *a, const tw_facts *b, uint32_t whole)
{
    uint32_t agreed = 0;
    TW_EACH_BIT (bit, a->likely & b->likely)
        agreed |= a->steps[tw_bit_position(bit)] == b->steps[tw_bit_position(bit)] ? bit : 0;
    uint32_t exact = agreed & a->exact & b->exact & whole;
    tw_facts either = tw_facts_forget(a, ~exact);
    either.zero_bits = least(either.zero_bits, tw_facts_forget(b, ~exact).zero_bits);
    either.likely = agreed;
    return either;
}

/* Any function of the operands is invariant where they all are. */
static tw_facts of_any_function(const finder *f, const tw_op *op)
{
    uint32_t invariant = tw_index_mask(op->results[0]->type);
    for (int i = 0; i < op->operand_count; i++)
        invariant &= tw_facts_invariant(&f->all[op->operands[i]->id]);
    return (tw_facts){.exact = invariant, .likely = invariant};
}

/* The index bits that only move `x` between two neighbouring multiples of what divides `bound`. */
static tw_facts digits_below(const finder *f, const tw_value *x, const tw_value *bound)
{
    const tw_facts *limit = &f->all[bound->id];
    tw_facts moving = tw_facts_forget(&f->all[x->id], ~tw_facts_invariant(limit));
    return digits_of(&moving, least(common_zero_bits(limit), width_of(x->type) - 1));
}

static tw_facts invariant_on(uint32_t mask)
{
    return (tw_facts){.exact = mask, .likely = mask};
}

/* Whether the first and last elements tell if any is negative. */
static bool rises(const tw_facts *facts, tw_type type)
{
    if (facts->exact != tw_index_mask(type) || facts->doubt_count || width_of(type) < 32)
        return false;
    for (int i = 0; i < tw_bit_count(facts->exact); i++)
        if (facts->steps[i] < 0 || facts->steps[i] > INT32_MAX / TW_INDEX_BITS)
            return false;
    return true;
}

static tw_facts of_division(finder *f, const tw_op *op)
{
    const tw_value *x = op->operands[0];
    tw_value *y = op->operands[1];
    tw_facts plain = of_any_function(f, op);
    tw_facts regular = digits_below(f, x, y);
    if (op->code == TW_OP_DIV) {
        regular = invariant_on(regular.exact);
    } else {
        memcpy(plain.steps, regular.steps, sizeof plain.steps);
        plain.likely |= regular.likely & tw_facts_invariant(&f->all[y->id]);
        plain.zero_bits = least(common_zero_bits(&f->all[x->id]), common_zero_bits(&f->all[y->id]));
    }
    uint64_t divisor = 0;
    if (!tw_dtype_is_signed(x->type.dtype) && tw_value_constant(y, &divisor) && divisor)
        return regular;
    if (regular.exact == plain.exact || !tw_value_uniform(y) || !rises(&f->all[x->id], x->type))
        return plain;
    f->could_hope = true;
    regular.doubts[0] = op;
    regular.doubt_count = 1;
    return f->sure ? regular : plain;
}

static tw_facts of_bit_field(const finder *f, const tw_op *op, int64_t constant)
{
    tw_facts field = own_digits(f, op->operands[0]);
    bool shifts = op->code == TW_OP_SHR;
    TW_EACH_BIT (bit, field.likely) {
        int64_t *step = step_of(&field, bit);
        *step = shifts ? *step >> constant : *step & constant;
    }
    if (shifts)
        field.zero_bits -= least(field.zero_bits, (int)constant);
    else if (zero_bits_of(constant) > field.zero_bits)
        field.zero_bits = zero_bits_of(constant);
    return field;
}

static tw_facts of_binary(finder *f, const tw_op *op)
{
    const tw_facts *x = &f->all[op->operands[0]->id];
    const tw_facts *y = &f->all[op->operands[1]->id];
    tw_type type = op->operands[0]->type;
    uint64_t constant = 0;
    bool is_constant = tw_value_constant(op->operands[1], &constant);
    bool is_count = is_constant && constant < (uint64_t)width_of(type) - 1;
    tw_facts plain = of_any_function(f, op);
    tw_facts term;
    switch (op->code) {
    case TW_OP_ADD:
        return sum_of(x, y);
    case TW_OP_SUB:
        term = scaled(y, -1);
        return sum_of(x, &term);
    case TW_OP_OFFSET:
        term = width_of(op->operands[1]->type) < 64 ? own_digits(f, op->operands[1]) : *y;
        term = scaled(&term, (int64_t)tw_dtype_size(type.pointee));
        return sum_of(x, &term);
    case TW_OP_MUL:
        plain.zero_bits = least(common_zero_bits(x) + common_zero_bits(y), ALL_ZERO);
        return is_constant ? scaled(x, (int64_t)constant) : plain;
    case TW_OP_SHL:
        return is_count ? scaled(x, INT64_C(1) << constant) : plain;
    case TW_OP_SHR:
        return is_count ? of_bit_field(f, op, (int64_t)constant) : plain;
    case TW_OP_AND:
        return is_constant ? of_bit_field(f, op, (int64_t)constant) : plain;
    case TW_OP_DIV:
    case TW_OP_REM:
        return of_division(f, op);
    case TW_OP_LT:
        return invariant_on(digits_below(f, op->operands[0], op->operands[1]).exact);
    case TW_OP_LE:
        return invariant_on(digits_below(f, op->operands[1], op->operands[0]).exact);
    case TW_OP_MIN:
    case TW_OP_MAX:
    case TW_OP_OR:
    case TW_OP_XOR:
        plain.zero_bits = least(common_zero_bits(x), common_zero_bits(y));
        return plain;
    default:
        return plain;
    }
}

static bool is_counted(tw_type type)
{
    return type.dtype == TW_POINTER || (tw_dtype_is_integer(type.dtype) && type.dtype != TW_BOOL);
}

static tw_facts of_elementwise(finder *f, const tw_op *op)
{
    tw_type type = op->results[0]->type;
    const tw_value *x = op->operands[0];
    if (op->code == TW_OP_SELECT)
        return either_of(&f->all[op->operands[1]->id], &f->all[op->operands[2]->id],
                         tw_facts_invariant(&f->all[x->id]));
    if (!is_counted(x->type) || op->code == TW_OP_MATH)
        return of_any_function(f, op);
    if (op->operand_count == 2)
        return of_binary(f, op);
    if (op->code == TW_OP_NEG)
        return scaled(&f->all[x->id], -1);
    if ((op->code == TW_OP_CAST || op->code == TW_OP_BITCAST) && is_counted(type))
        return width_of(type) > width_of(x->type) ? own_digits(f, x) : f->all[x->id];
    return of_any_function(f, op);
}

static tw_facts of_view(const finder *f, const tw_op *op)
{
    tw_view view = tw_view_of(op);
    tw_facts source = tw_facts_forget(&f->all[op->operands[0]->id], view.flip);
    tw_facts facts = {.zero_bits = source.zero_bits};
    TW_EACH_BIT (bit, tw_index_mask(op->results[0]->type)) {
        uint32_t from = view.bits[tw_bit_position(bit)];
        facts.exact |= !from || source.exact & from ? bit : 0;
        facts.likely |= !from || source.likely & from ? bit : 0;
        *step_of(&facts, bit) = from ? *step_of(&source, from) : 0;
    }
    return facts;
}

static tw_facts of_op(finder *f, const tw_op *op)
{
    tw_facts facts = {0};
    if (op->code == TW_OP_CONSTANT && is_counted(op->results[0]->type))
        facts.zero_bits = zero_bits_of(op->attributes[0]);
    if (op->code == TW_OP_IOTA) {
        facts = invariant_on(tw_index_mask(op->results[0]->type));
        facts.zero_bits = ALL_ZERO;
        TW_EACH_BIT (bit, facts.exact)
            *step_of(&facts, bit) = bit;
    }
    if (op->code == TW_OP_LOAD && !tw_op_is_volatile(op))
        return of_any_function(f, op);
    if (tw_op_is_view(op))
        return of_view(f, op);
    return tw_op_has(op, TW_ELEMENTWISE) ? of_elementwise(f, op) : facts;
}

/* False if they are too many. */
static bool inherit_doubts(tw_facts *facts, const tw_facts *from)
{
    for (int i = 0; i < from->doubt_count; i++) {
        int at = 0;
        while (at < facts->doubt_count && facts->doubts[at] != from->doubts[i])
            at++;
        if (at == TW_MAX_DOUBTS)
            return false;
        facts->doubts[at] = from->doubts[i];
        facts->doubt_count += at == facts->doubt_count;
    }
    return true;
}

static void find_for_op(finder *f, const tw_op *op)
{
    const tw_value *result = op->results[0];
    tw_facts facts = of_op(f, op);
    if (is_counted(result->type)) {
        tw_dtype wrapping = tw_dtype_integer(width_of(result->type), true);
        TW_EACH_BIT (bit, facts.likely)
            *step_of(&facts, bit) =
                (int64_t)tw_integer_wrap(wrapping, (uint64_t)*step_of(&facts, bit));
    }
    bool fits = true;
    for (int i = 0; i < op->operand_count; i++)
        fits &= inherit_doubts(&facts, &f->all[op->operands[i]->id]);
    f->all[result->id] = fits || !f->sure ? facts : f->sure[result->id];
}

/* `to` may take the value of `from`. */
static void flow(finder *f, const tw_value *to, const tw_value *from)
{
    tw_facts *facts = &f->all[to->id];
    /* A doubt can be settled only where its op is in scope. */
    if (f->sure) {
        *facts = f->sure[to->id];
        return;
    }
    tw_facts before = *facts;
    const tw_facts *more = &f->all[from->id];
    *facts = f->is_joined[to->id] ? either_of(&before, more, UINT32_MAX) : *more;
    f->has_changed |= f->is_joined[to->id] &&
                      (before.exact != facts->exact || before.zero_bits != facts->zero_bits);
    f->is_joined[to->id] = true;
}

static void find_in(finder *f, const tw_region *region);

static void flow_to_regions(finder *f, const tw_op *loop, int result, const tw_value *from)
{
    flow(f, loop->results[result], from);
    for (int i = 0; i < tw_op_region_count(loop); i++)
        flow(f, loop->regions[i]->arguments.items[result + (loop->code == TW_OP_FOR)], from);
}

static void find_for_control(finder *f, const tw_op *op)
{
    bool loops = op->code != TW_OP_IF;
    if (op->code == TW_OP_FOR) {
        flow(f, op->regions[0]->arguments.items[0], op->operands[TW_FOR_START]);
        flow(f, op->regions[0]->arguments.items[0], op->operands[TW_FOR_STEP]);
    }
    for (int i = 0; loops && i < op->result_count; i++)
        flow_to_regions(f, op, i, op->operands[op->operand_count - op->result_count + i]);
    for (int which = 0; which < tw_op_region_count(op); which++) {
        const tw_region *region = op->regions[which];
        find_in(f, region);
        if (op->code == TW_OP_WHILE && which == 0)
            continue;
        for (int i = 0; i < op->result_count; i++) {
            if (loops)
                flow_to_regions(f, op, i, region->yields.items[i]);
            else
                flow(f, op->results[i], region->yields.items[i]);
        }
    }
}

static void find_in(finder *f, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (tw_op_is_control(op))
            find_for_control(f, op);
        else if (op->result_count == 1)
            find_for_op(f, op);
    }
}

static finder find_all(tw_compiler *c, const tw_function *kernel, const tw_facts *sure)
{
    finder f = {
        .all = TW_NEW_ARRAY(c, tw_facts, kernel->value_count),
        .sure = sure,
        .is_joined = TW_NEW_ARRAY(c, bool, kernel->value_count),
    };
    for (int i = 0; i < kernel->parameters.count; i++) {
        int divisibility = kernel->parameters.items[i].divisibility;
        const tw_value *argument = kernel->body->arguments.items[i];
        if (divisibility > 1 && is_counted(argument->type))
            f.all[argument->id].zero_bits = zero_bits_of(divisibility);
    }
    do {
        f.has_changed = false;
        find_in(&f, kernel->body);
    } while (f.has_changed);
    return f;
}

tw_kernel_facts tw_facts_find(tw_compiler *c, const tw_function *kernel)
{
    finder sure = find_all(c, kernel, NULL);
    return (tw_kernel_facts){sure.all,
                             sure.could_hope ? find_all(c, kernel, sure.all).all : sure.all};
}
