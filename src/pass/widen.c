/* Does address arithmetic in 64 bits. Each int32 value that an address or a mask is computed from
   gets an int64 twin, computed in the same way. Addresses, and the comparisons and loops that bound
   them, use the twins; every other use keeps the value that wraps. Runs before any folding. */
#include "pass/pass.h"
#include "pass/rewrite.h"

enum {
    WANTED = 1, /* an address or a bound depends on it */
    HASHED = 2, /* computed from an `xor` or a uint32, and so meant to wrap */
    INDEX = 4   /* a wanted value that can overflow, or one that differs from it by a sum */
};

typedef struct {
    uint8_t *marks;   /* by old id */
    tw_value **twins; /* by old id, in the new function */
    bool changed;
} widener;

static bool has(const widener *w, const tw_value *value, int flag)
{
    return w->marks[value->id] & flag;
}

static void mark(widener *w, const tw_value *value, int flags)
{
    w->changed |= flags & ~w->marks[value->id];
    w->marks[value->id] |= (uint8_t)flags;
}

static void mark_all(widener *w, tw_value *const *values, int count, int flags)
{
    for (int i = 0; i < count; i++)
        mark(w, values[i], flags);
}

static int marks_among(const widener *w, tw_value *const *values, int count)
{
    int flags = 0;
    for (int i = 0; i < count; i++)
        flags |= w->marks[values[i]->id];
    return flags;
}

static bool is_widening(const tw_op *op)
{
    return op->code == TW_OP_CAST && tw_dtype_is_integer(op->operands[0]->type.dtype) &&
           tw_dtype_is_integer(op->results[0]->type.dtype) &&
           tw_dtype_bits(op->results[0]->type.dtype) == 64;
}

static bool only_moves(const tw_op *op)
{
    return tw_op_is_view(op) || op->code == TW_OP_CONCAT || op->code == TW_OP_GATHER ||
           op->code == TW_OP_SELECT;
}

/* Whether a wanted result is computed from its operands' twins. */
static bool is_followed(const widener *w, const tw_op *op)
{
    tw_dtype dtype = op->results[0]->type.dtype;
    if (dtype != TW_I32 && dtype != TW_I64 && dtype != TW_U64 && dtype != TW_BOOL)
        return false;
    bool is_hashed = marks_among(w, op->operands, op->operand_count) & HASHED;
    switch (op->code) {
    case TW_OP_ADD:
    case TW_OP_SUB:
    case TW_OP_MUL:
    case TW_OP_NEG:
    case TW_OP_SHL:
        return true;
    case TW_OP_DIV:
    case TW_OP_REM:
    case TW_OP_SHR:
    case TW_OP_AND:
    case TW_OP_OR:
    case TW_OP_ABS:
    case TW_OP_MIN:
    case TW_OP_MAX:
        return !is_hashed;
    case TW_OP_XOR:
        return dtype == TW_BOOL;
    default:
        return tw_opcode_compares(op->code) ? !is_hashed : only_moves(op) || is_widening(op);
    }
}

/* Hands flags between what feeds one result of a branch or loop, and what stands for it. */
static void flow_through_result(widener *w, const tw_op *op, int result, int forward)
{
    const tw_region *last = op->regions[tw_op_region_count(op) - 1];
    tw_value *sources[] = {last->yields.items[result],
                           op->code == TW_OP_IF
                               ? op->regions[0]->yields.items[result]
                               : op->operands[op->operand_count - op->result_count + result]};
    tw_value *targets[3] = {op->results[result]};
    int count = 1;
    for (int i = 0; op->code != TW_OP_IF && i < tw_op_region_count(op); i++)
        targets[count++] = op->regions[i]->arguments.items[result + (op->code == TW_OP_FOR)];
    mark_all(w, targets, count, marks_among(w, sources, 2) & forward);
    if (marks_among(w, targets, count) & WANTED) {
        mark_all(w, targets, count, WANTED);
        mark_all(w, sources, 2, WANTED);
    }
}

static void find_hashes(widener *w, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            find_hashes(w, op->regions[i]);
        for (int i = 0; tw_op_is_control(op) && i < op->result_count; i++)
            flow_through_result(w, op, i, HASHED);
        if (!tw_op_has(op, TW_ELEMENTWISE) && !only_moves(op))
            continue;
        tw_dtype dtype = op->results[0]->type.dtype;
        if (dtype == TW_BOOL || !tw_dtype_is_integer(dtype))
            continue;
        bool scrambles = op->code == TW_OP_XOR || (op->code == TW_OP_MUL && dtype == TW_U32);
        mark(w, op->results[0],
             scrambles ? HASHED : marks_among(w, op->operands, op->operand_count) & HASHED);
    }
}

static void mark_value_op(widener *w, const tw_op *op)
{
    const tw_value *result = op->results[0];
    bool sums = op->code == TW_OP_ADD || op->code == TW_OP_SUB;
    bool grows = sums || op->code == TW_OP_MUL || op->code == TW_OP_SHL;
    int given = marks_among(w, op->operands, op->operand_count);
    if (!is_followed(w, op))
        return;
    if (tw_opcode_compares(op->code))
        mark(w, result, given & INDEX ? WANTED : 0);
    else if (grows && has(w, result, WANTED))
        mark(w, result, INDEX);
    else if (!grows || sums)
        mark(w, result, given & INDEX);
    if (has(w, result, WANTED))
        mark_all(w, op->operands, op->operand_count, WANTED);
}

static void mark_counter(widener *w, const tw_op *op)
{
    const tw_value *counter = op->regions[0]->arguments.items[0];
    if (has(w, counter, WANTED) || marks_among(w, op->operands, TW_FOR_CARRIED) & INDEX) {
        mark(w, counter, WANTED | INDEX);
        mark_all(w, op->operands, TW_FOR_CARRIED, WANTED);
    }
}

static void mark_op(widener *w, const tw_op *op)
{
    switch (op->code) {
    case TW_OP_OFFSET:
        mark(w, op->operands[1], WANTED);
        break;
    case TW_OP_LOAD:
    case TW_OP_STORE:
    case TW_OP_ATOMIC:
        mark(w, op->operands[TW_ACCESS_MASK], WANTED);
        break;
    case TW_OP_BLOCK_LOAD:
    case TW_OP_BLOCK_STORE:
    case TW_OP_BLOCK_ATOMIC:
        mark_all(w, op->operands + TW_BLOCK_AXES, op->operand_count - TW_BLOCK_AXES, WANTED);
        break;
    case TW_OP_FOR:
        mark_counter(w, op);
        break;
    default:
        if (op->result_count == 1 && !tw_op_region_count(op))
            mark_value_op(w, op);
    }
    for (int i = 0; tw_op_is_control(op) && i < op->result_count; i++)
        flow_through_result(w, op, i, INDEX);
}

/* WANTED flows backwards and INDEX forwards, so each op is met once in either direction. */
static void mark_region(widener *w, const tw_region *region, bool backwards)
{
    for (const tw_op *op = backwards ? region->last : region->first; op;
         op = backwards ? op->previous : op->next) {
        mark_op(w, op);
        for (int i = 0; i < tw_op_region_count(op); i++)
            mark_region(w, op->regions[i], backwards);
    }
}

static bool needs_twin(const tw_rewriter *r, const tw_value *value)
{
    return value->type.dtype == TW_I32 && has(r->state, value, WANTED);
}

static tw_value *wide(tw_rewriter *r, const tw_value *value)
{
    const widener *w = r->state;
    if (w->twins[value->id])
        return w->twins[value->id];
    tw_value *copy = r->copies[value->id];
    return value->type.dtype == TW_I32 ? tw_ir_cast(r->b, copy, TW_I64) : copy;
}

static tw_value *on_twins(tw_rewriter *r, const tw_op *op)
{
    tw_value *operands[3] = {0};
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = wide(r, op->operands[i]);
    tw_type type = op->results[0]->type;
    if (op->code == TW_OP_CAST)
        return tw_ir_cast(r->b, operands[0], type.dtype);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    type.dtype = type.dtype == TW_I32 ? TW_I64 : type.dtype;
    spec.types = &type;
    return tw_ir_value(r->b, &spec);
}

/* The copies of `values`, then a twin for each of the last that is a result which needs one. */
static tw_values with_twins(tw_rewriter *r, const tw_op *op, tw_value *const *values, int count)
{
    tw_values all = {0};
    for (int i = 0; i < count; i++)
        TW_PUSH(r->b->c, &all, r->copies[values[i]->id]);
    for (int i = 0; i < op->result_count; i++) {
        if (needs_twin(r, op->results[i]))
            TW_PUSH(r->b->c, &all, wide(r, values[count - op->result_count + i]));
    }
    return all;
}

static tw_region *rewrite_region(tw_rewriter *r, const tw_op *op, int which)
{
    widener *w = r->state;
    const tw_region *region = op->regions[which];
    tw_region *copy = tw_ir_open(r->b, op->code != TW_OP_IF);
    int counters = op->code == TW_OP_FOR;
    for (int i = 0; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        if (i < counters && needs_twin(r, argument)) {
            w->twins[argument->id] = tw_ir_argument(r->b, copy, tw_type_scalar(TW_I64));
            r->copies[argument->id] = tw_ir_cast(r->b, w->twins[argument->id], TW_I32);
        } else {
            r->copies[argument->id] = tw_ir_argument(r->b, copy, argument->type);
        }
    }
    for (int i = counters; i < region->arguments.count; i++) {
        const tw_value *argument = region->arguments.items[i];
        if (needs_twin(r, argument))
            w->twins[argument->id] =
                tw_ir_argument(r->b, copy, tw_type_with_dtype(argument->type, TW_I64));
    }
    tw_values yields = {.items = tw_rewrite_inline(r, region), .count = region->yields.count};
    if (op->code != TW_OP_WHILE || which == 1)
        yields = with_twins(r, op, region->yields.items, region->yields.count);
    tw_ir_close(r->b, yields.items, yields.count);
    return copy;
}

static const tw_op *rebuild_control(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_IF) {
        tw_region *yes = rewrite_region(r, op, 0);
        tw_region *no = rewrite_region(r, op, 1);
        return tw_ir_if(r->b, tw_rewrite_operand(r, op, 0), op->attributes[0], yes, no);
    }
    tw_values operands = with_twins(r, op, op->operands, op->operand_count);
    if (op->code == TW_OP_WHILE) {
        tw_region *condition = rewrite_region(r, op, 0);
        return tw_ir_while(r->b, operands.items, condition, rewrite_region(r, op, 1));
    }
    TW_INVARIANT(r->b->c, operands.items);
    for (int i = 0; i < TW_FOR_CARRIED && needs_twin(r, op->regions[0]->arguments.items[0]); i++)
        operands.items[i] = wide(r, op->operands[i]);
    return tw_ir_for(r->b, operands.items, (int)op->attributes[0], rewrite_region(r, op, 0));
}

static void rewrite_control(tw_rewriter *r, const tw_op *op)
{
    widener *w = r->state;
    const tw_op *copy = rebuild_control(r, op);
    tw_rewrite_results(r, op, copy->results);
    tw_value *const *twin = copy->results + op->result_count;
    for (int i = 0; i < op->result_count; i++) {
        if (needs_twin(r, op->results[i]))
            w->twins[op->results[i]->id] = *twin++;
    }
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    widener *w = r->state;
    if (tw_op_is_control(op)) {
        rewrite_control(r, op);
        return;
    }
    const tw_value *result = op->result_count == 1 && !op->regions[0] ? op->results[0] : NULL;
    bool follows = result && has(w, result, WANTED) && is_followed(w, op);
    if (result && (op->code == TW_OP_OFFSET || is_widening(op) ||
                   (follows && tw_opcode_compares(op->code)))) {
        r->copies[result->id] = on_twins(r, op);
        return;
    }
    tw_rewrite_copy(r, op);
    if (follows && needs_twin(r, result))
        w->twins[result->id] = on_twins(r, op);
}

tw_function *tw_pass_widen_addresses(tw_compiler *c, const tw_function *kernel)
{
    widener w = {
        .marks = TW_NEW_ARRAY(c, uint8_t, kernel->value_count),
        .twins = TW_NEW_ARRAY(c, tw_value *, kernel->value_count),
    };
    do {
        w.changed = false;
        find_hashes(&w, kernel->body);
    } while (w.changed);
    do {
        w.changed = false;
        mark_region(&w, kernel->body, true);
        mark_region(&w, kernel->body, false);
    } while (w.changed);
    return tw_rewrite(c, kernel, visit, &w);
}
