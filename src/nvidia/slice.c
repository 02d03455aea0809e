/* What the producer must compute in order to issue a load. It has one warp and few registers, and
   runs at its own pace, so that may only be scalars which no write of the kernel can change. */
#include "nvidia/roles.h"
#include "pass/alias.h"

typedef struct {
    const tw_generator *g;
    tw_slice *slice;
    tw_values pending;
} slicer;

tw_slice tw_slice_new(tw_compiler *c, const tw_function *kernel)
{
    return (tw_slice){TW_NEW_ARRAY(c, bool, kernel->value_count),
                      TW_NEW_ARRAY(c, bool, kernel->op_count)};
}

static void need(slicer *s, tw_value *value)
{
    if (!s->slice->values[value->id])
        TW_PUSH(s->g->c, &s->pending, value);
    s->slice->values[value->id] = true;
}

/* Also the control flow around the op, but none of what that carries. */
static void keep(slicer *s, const tw_op *op)
{
    for (; op && !s->slice->ops[op->id]; op = op->parent->owner) {
        s->slice->ops[op->id] = true;
        if (op->code == TW_OP_WHILE) {
            need(s, op->regions[0]->yields.items[0]);
            continue;
        }
        int count = op->code == TW_OP_FOR ? TW_FOR_CARRIED : op->operand_count;
        for (int i = 0; i < count; i++)
            need(s, op->operands[i]);
    }
}

static void need_result(slicer *s, const tw_op *control, int position)
{
    need(s, control->results[position]);
    need(s, control->regions[control->code != TW_OP_FOR]->yields.items[position]);
    if (control->code == TW_OP_IF)
        need(s, control->regions[0]->yields.items[position]);
    else
        need(s, control->operands[position + (control->code == TW_OP_FOR ? TW_FOR_CARRIED : 0)]);
}

static bool can_compute(const slicer *s, const tw_op *op)
{
    if (op->code == TW_OP_LOAD)
        return !tw_op_is_volatile(op) && !tw_aliases_may_change(s->g->aliases, tw_op_pointer(op));
    return op->code == TW_OP_CONSTANT || op->code == TW_OP_PROGRAM_ID ||
           op->code == TW_OP_NUM_PROGRAMS || (tw_op_has(op, TW_ELEMENTWISE) && !op->regions[0]);
}

static bool follow(slicer *s, const tw_value *value)
{
    const tw_op *op = value->op ? value->op : value->region->owner;
    if (!op)
        return true;
    if (value->type.rank || op->code == TW_OP_ASM)
        return false;
    keep(s, op);
    if (!tw_op_is_control(op))
        return can_compute(s, op);
    int position = value->position - (!value->op && op->code == TW_OP_FOR);
    if (position >= 0)
        need_result(s, op, position);
    return true;
}

bool tw_slice_add(const tw_generator *g, tw_slice *slice, const tw_op *load)
{
    slicer s = {.g = g, .slice = slice};
    keep(&s, load);
    while (s.pending.count > 0)
        if (!follow(&s, s.pending.items[--s.pending.count]))
            return false;
    return true;
}
