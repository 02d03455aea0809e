/* Dead code removal, by marking from the effects. A loop with no effect is taken to end. */
#include "pass/rewrite.h"

typedef struct {
    tw_compiler *c;
    bool *live_values;
    bool *live_ops;
    tw_values pending;
} pruner;

static void mark_values(pruner *p, tw_value *const *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (!p->live_values[values[i]->id]) {
            p->live_values[values[i]->id] = true;
            TW_PUSH(p->c, &p->pending, values[i]);
        }
    }
}

static void mark_op(pruner *p, const tw_op *op)
{
    for (; op && !p->live_ops[op->id]; op = op->parent->owner) {
        p->live_ops[op->id] = true;
        bool carries = op->code == TW_OP_FOR || op->code == TW_OP_WHILE;
        mark_values(p, op->operands, op->operand_count - (carries ? op->result_count : 0));
        if (op->regions[0] && (op->code == TW_OP_WHILE || !tw_op_is_control(op)))
            mark_values(p, op->regions[0]->yields.items, op->regions[0]->yields.count);
    }
}

/* One result of a branch or loop stands or falls with all that feeds it. */
static void mark_result(pruner *p, const tw_op *op, int result)
{
    mark_values(p, &op->results[result], 1);
    if (op->code != TW_OP_IF)
        mark_values(p, &op->operands[op->operand_count - op->result_count + result], 1);
    for (int i = op->code == TW_OP_WHILE; i < tw_op_region_count(op); i++)
        mark_values(p, &op->regions[i]->yields.items[result], 1);
}

static void follow(pruner *p, const tw_value *value)
{
    const tw_op *op = value->op ? value->op : value->region->owner;
    mark_op(p, op);
    if (!op || !tw_op_is_control(op))
        return;
    int result = value->position - (!value->op && op->code == TW_OP_FOR);
    if (result >= 0)
        mark_result(p, op, result);
}

static void mark_effects(pruner *p, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            mark_effects(p, op->regions[i]);
        if (!op->regions[0] && tw_op_effects(op) & (TW_WRITES | TW_ORDERS))
            mark_op(p, op);
    }
}

/* Drops from the end of `values` those that stand for dead results. */
static void drop_dead(const pruner *p, const tw_op *op, tw_value **values, int *count, bool defines)
{
    int first = *count - op->result_count;
    int kept = first;
    for (int i = 0, total = op->result_count; i < total; i++) {
        if (!p->live_values[op->results[i]->id])
            continue;
        values[kept] = values[first + i];
        if (defines)
            values[kept]->position = kept;
        kept++;
    }
    *count = kept;
}

static void drop_dead_results(const pruner *p, tw_op *op)
{
    for (int i = 0; i < tw_op_region_count(op); i++) {
        tw_region *region = op->regions[i];
        if (op->code != TW_OP_IF)
            drop_dead(p, op, region->arguments.items, &region->arguments.count, true);
        if (op->code != TW_OP_WHILE || i == 1)
            drop_dead(p, op, region->yields.items, &region->yields.count, false);
    }
    if (op->code != TW_OP_IF)
        drop_dead(p, op, op->operands, &op->operand_count, false);
    drop_dead(p, op, op->results, &op->result_count, true);
}

static void sweep(const pruner *p, tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (!p->live_ops[op->id]) {
            tw_op_remove(op);
            continue;
        }
        if (tw_op_is_control(op))
            drop_dead_results(p, op);
        for (int i = 0; i < tw_op_region_count(op); i++)
            sweep(p, op->regions[i]);
    }
}

void tw_prune(tw_compiler *c, tw_function *function)
{
    pruner p = {
        .c = c,
        .live_values = TW_NEW_ARRAY(c, bool, function->value_count),
        .live_ops = TW_NEW_ARRAY(c, bool, function->op_count),
    };
    mark_effects(&p, function->body);
    mark_values(&p, function->body->yields.items, function->body->yields.count);
    while (p.pending.count > 0)
        follow(&p, p.pending.items[--p.pending.count]);
    sweep(&p, function->body);
}
