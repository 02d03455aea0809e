/* Shows a plan for people and tests. Scalar steps that touch no memory are left out. */
#include "cpu/plan.h"

static void indent(tw_text *out, int depth)
{
    tw_text_printf(out, "%*s", 2 * depth, "");
}

static void print_area(tw_text *out, const char *lead, tw_area *area)
{
    if (area && area->needed)
        tw_text_printf(out, "%s@%lld", lead, (long long)tw_area_root(area)->offset);
}

static void print_task(tw_text *out, const tw_plan *plan, const tw_task *task, const tw_step *step)
{
    const tw_op *op = task->op ? task->op : task->value->op;
    bool moves = !task->op && task->target != tw_plan_tile(plan, task->value)->area;
    tw_text_add(out, moves ? "move" : tw_op_table[op->code].name);
    for (int i = 0; i < task->reads.count; i++) {
        const tw_tile *tile = tw_plan_tile(plan, task->reads.items[i].value);
        if (tile->maker != step)
            print_area(out, " ", tile->area);
    }
    for (int i = 0; i < task->loads.count; i++)
        tw_text_add(out, " memory");
    print_area(out, " -> ", task->target);
    for (int i = 0; task->op && i < op->result_count; i++)
        print_area(out, " -> ", tw_plan_tile(plan, op->results[i])->area);
    if (!moves && op->loc)
        tw_text_printf(out, "  (line %d)", tw_loc_outside_prelude(op->loc)->line);
    tw_text_add(out, "\n");
}

static bool is_shown(const tw_step *step)
{
    const tw_op *op = step->tasks.items[0]->op;
    return step->is_nest || step->blocks[0] || tw_op_effects(op) ||
           (op->operand_count > 0 && op->operands[0]->type.rank > 0);
}

static void print_block(tw_text *out, const tw_plan *plan, const tw_block *block, int depth);

static void print_step(tw_text *out, const tw_plan *plan, const tw_step *step, int depth)
{
    if (step->is_nest) {
        indent(out, depth);
        tw_text_add(out, "nest");
        for (int axis = 0; axis < step->shape.rank; axis++)
            tw_text_printf(out, "%s%d", axis ? " x " : " ", step->shape.shape[axis]);
        tw_text_add(out, "\n");
    }
    for (int i = 0; i < step->tasks.count; i++) {
        indent(out, depth + step->is_nest);
        print_task(out, plan, step->tasks.items[i], step);
    }
    for (int which = 0; which < TW_COUNT_OF(step->blocks) && step->blocks[which]; which++) {
        if (which == 1) {
            indent(out, depth);
            tw_text_add(out, step->tasks.items[0]->op->code == TW_OP_IF ? "else\n" : "do\n");
        }
        print_block(out, plan, step->blocks[which], depth + 1);
    }
}

static void print_block(tw_text *out, const tw_plan *plan, const tw_block *block, int depth)
{
    for (int i = 0; i < block->steps.count; i++) {
        if (is_shown(block->steps.items[i]))
            print_step(out, plan, block->steps.items[i], depth);
    }
    for (int i = 0; i < block->region->yields.count; i++) {
        if (!block->yielded[i])
            continue;
        tw_area *destination = tw_plan_destination(plan, block->region->owner, i);
        if (tw_area_root(destination) != tw_area_root(block->yielded[i])) {
            indent(out, depth);
            print_area(out, "copy ", block->yielded[i]);
            print_area(out, " -> ", destination);
            tw_text_add(out, "\n");
        }
    }
}

void tw_plan_print(tw_text *out, const tw_plan *plan)
{
    print_block(out, plan, plan->body, 0);
    tw_text_printf(out, "scratch %lld bytes\n", (long long)plan->scratch_size);
}
