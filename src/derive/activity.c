#include "derive/activity.h"

#include "derive/carry.h"
#include "derive/pointers.h"
#include "derive/slopes.h"

bool tw_combining_has_rule(const tw_op *op)
{
    const tw_op *combiner = op->code == TW_OP_MAP ? NULL : tw_op_simple_combiner(op);
    if (!combiner)
        return false;
    return combiner->code == TW_OP_ADD ||
           (op->code == TW_OP_REDUCE && tw_opcode_picks_extreme(combiner->code));
}

static bool is_float(const tw_value *value)
{
    return tw_dtype_is_float(value->type.dtype);
}

static unsigned kind_of_unfollowed(const tw_activity *a, const tw_value *pointer)
{
    bool is_lost = tw_aliases_may_be_made(a->aliases, pointer);
    for (int i = 0; i < a->request->parameter_count; i++)
        is_lost |= a->request->parameters[i].shadow != TW_NO_PARAMETER &&
                   tw_aliases_may_come_from(a->aliases, pointer, i);
    return is_lost ? TW_POINTER_LOST : TW_POINTER_PLAIN;
}

static void classify(tw_activity *a, const tw_value *value)
{
    if (value->type.dtype != TW_POINTER)
        return;
    unsigned *kind = &a->pointer_kinds[value->id];
    if (!value->op || !tw_op_passes_pointers(value->op)) {
        *kind = kind_of_unfollowed(a, value);
        return;
    }
    for (int i = 0; i < value->op->operand_count; i++)
        *kind |= a->pointer_kinds[value->op->operands[i]->id];
}

static bool is_access(const tw_op *op)
{
    return op->code == TW_OP_LOAD || op->code == TW_OP_STORE || op->code == TW_OP_ATOMIC ||
           op->code == TW_OP_ATOMIC_CAS;
}

static void find_accesses(tw_activity *a, const tw_region *region, const int *use_counts)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++) {
            for (int j = 0; j < op->regions[i]->arguments.count; j++)
                classify(a, op->regions[i]->arguments.items[j]);
            find_accesses(a, op->regions[i], use_counts);
        }
        for (int i = 0; i < op->result_count; i++)
            classify(a, op->results[i]);
        if (is_access(op) && op->result_count && use_counts[op->results[0]->id])
            TW_PUSH(a->c, &a->reads, op);
        if (is_access(op) && op->code != TW_OP_LOAD)
            TW_PUSH(a->c, &a->writes, op);
    }
}

static void set_varying(tw_activity *a, const tw_value *value)
{
    a->changed |= !a->varies[value->id];
    a->varies[value->id] = true;
}

static void set_unknown(tw_activity *a, const tw_value *value, const tw_op *cause)
{
    if (a->unknown_by[value->id] || value->type.dtype == TW_BOOL || value->type.dtype == TW_POINTER)
        return;
    a->unknown_by[value->id] = cause;
    a->changed = true;
}

static void flow(tw_activity *a, const tw_value *to, const tw_value *from)
{
    if (a->unknown_by[from->id])
        set_unknown(a, to, a->unknown_by[from->id]);
    if (a->varies[from->id] && is_float(to))
        set_varying(a, to);
}

static void flow_through_control(tw_activity *a, const tw_op *op)
{
    for (int i = 0; i < op->result_count; i++) {
        const tw_value *result = op->results[i];
        if (op->code == TW_OP_IF) {
            flow(a, result, op->regions[0]->yields.items[i]);
            flow(a, result, op->regions[1]->yields.items[i]);
            continue;
        }
        flow(a, result, tw_loop_initial(op, i));
        flow(a, result, tw_loop_body(op)->yields.items[i]);
        for (int which = 0; which < tw_op_region_count(op); which++)
            flow(a, tw_loop_carried(op->regions[which], i), result);
    }
}

/* For an op without a rule. A number that it makes from a float's bits may be that float again. */
static void flow_blindly(tw_activity *a, const tw_op *op)
{
    tw_values inputs = {0};
    for (int i = 0; i < op->operand_count; i++)
        TW_PUSH(a->c, &inputs, op->operands[i]);
    tw_op_captures(a->c, op, &inputs);
    for (int i = 0; i < inputs.count; i++) {
        int id = inputs.items[i]->id;
        bool matters =
            a->varies[id] || a->unknown_by[id] || a->pointer_kinds[id] > TW_POINTER_PLAIN;
        for (int j = 0; matters && j < op->result_count; j++)
            set_unknown(a, op->results[j], a->unknown_by[id] ? a->unknown_by[id] : op);
    }
}

static void flow_from_memory(tw_activity *a, const tw_op *op)
{
    const tw_value *result = op->results[0];
    const tw_value *pointer = op->operands[TW_ACCESS_POINTER];
    unsigned kind = a->pointer_kinds[pointer->id];
    if (op->code == TW_OP_LOAD)
        flow(a, result, op->operands[TW_ACCESS_VALUE]);
    if (op->code == TW_OP_LOAD && kind == TW_POINTER_SHADOWED)
        set_varying(a, result);
    else if (kind != TW_POINTER_PLAIN &&
             (is_float(result) || !tw_aliases_may_be_made(a->aliases, pointer)))
        set_unknown(a, result, op);
}

static bool has_rule(const tw_op *op)
{
    if (op->regions[0])
        return tw_combining_has_rule(op);
    if (op->code == TW_OP_MATH)
        return tw_math_has_slopes(op);
    return op->code != TW_OP_BITCAST && op->code != TW_OP_ASM && op->code != TW_OP_IMPURE_ASM;
}

static bool casts_pointer(const tw_op *op)
{
    return op->code == TW_OP_BITCAST && op->operands[0]->type.dtype == TW_POINTER;
}

static void flow_through(tw_activity *a, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (tw_op_is_control(op)) {
            for (int i = 0; i < tw_op_region_count(op); i++)
                flow_through(a, op->regions[i]);
            flow_through_control(a, op);
        } else if (op->result_count == 0 || casts_pointer(op)) {
            continue;
        } else if (is_access(op)) {
            flow_from_memory(a, op);
        } else if (!has_rule(op)) {
            flow_blindly(a, op);
        } else {
            for (int i = 0; i < op->operand_count; i++) {
                if (!tw_op_is_flat_in(op, i))
                    flow(a, op->results[0], op->operands[i]);
            }
        }
    }
}

tw_activity *tw_activity_find(tw_compiler *c, const tw_function *kernel,
                              const tw_derive_request *request)
{
    tw_activity *a = TW_NEW(c, tw_activity);
    *a = (tw_activity){
        .c = c,
        .request = request,
        .aliases = tw_aliases_find(c, kernel),
        .varies = TW_NEW_ARRAY(c, bool, kernel->value_count),
        .unknown_by = TW_NEW_ARRAY(c, const tw_op *, kernel->value_count),
        .pointer_kinds = TW_NEW_ARRAY(c, unsigned, kernel->value_count),
    };
    for (int i = 0; i < request->parameter_count; i++) {
        const tw_value *argument = kernel->body->arguments.items[i];
        bool has_shadow = request->parameters[i].shadow != TW_NO_PARAMETER;
        if (argument->type.dtype == TW_POINTER)
            a->pointer_kinds[argument->id] = has_shadow ? TW_POINTER_SHADOWED : TW_POINTER_PLAIN;
        else
            a->varies[argument->id] = has_shadow;
    }
    find_accesses(a, kernel->body, tw_function_use_counts(c, kernel));
    do {
        a->changed = false;
        flow_through(a, kernel->body);
    } while (a->changed);
    tw_activity_check(a, kernel);
    return a;
}

bool tw_access_is_shadowed(const tw_activity *a, const tw_op *op)
{
    return is_access(op) &&
           a->pointer_kinds[op->operands[TW_ACCESS_POINTER]->id] == TW_POINTER_SHADOWED;
}

bool tw_op_writes_shadowed(const tw_activity *a, const tw_op *op)
{
    for (int i = 0; i < tw_op_region_count(op); i++) {
        TW_EACH_OP (inner, op->regions[i]) {
            if (tw_op_writes_shadowed(a, inner))
                return true;
        }
    }
    return op->code != TW_OP_LOAD && tw_access_is_shadowed(a, op);
}

static bool share_a_loop(const tw_op *first, const tw_op *second)
{
    for (const tw_op *outer = first->parent->owner; outer; outer = outer->parent->owner) {
        for (int i = 0; outer->code != TW_OP_IF && i < tw_op_region_count(outer); i++) {
            if (tw_region_contains(outer->regions[i], second->parent))
                return true;
        }
    }
    return false;
}

/* An access is never hoisted, so the ids of two give their order in the source. */
bool tw_read_may_follow(const tw_activity *a, const tw_op *read, const tw_op *write)
{
    return (write->id < read->id || share_a_loop(read, write)) &&
           tw_aliases_may_overlap(a->aliases, read->operands[TW_ACCESS_POINTER],
                                  write->operands[TW_ACCESS_POINTER]);
}

bool tw_read_is_late(const tw_activity *a, const tw_op *read)
{
    for (int i = 0; i < a->writes.count; i++) {
        if (tw_read_may_follow(a, read, a->writes.items[i]))
            return true;
    }
    return false;
}

bool tw_write_is_needed(const tw_activity *a, const tw_op *write)
{
    for (int i = 0; i < a->reads.count; i++) {
        if (tw_read_may_follow(a, a->reads.items[i], write))
            return true;
    }
    return false;
}
