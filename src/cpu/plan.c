#include "cpu/plan.h"

#include <stdlib.h>

tw_plan *tw_plan_make(tw_compiler *c, const tw_function *kernel)
{
    tw_plan *plan = TW_NEW(c, tw_plan);
    *plan = (tw_plan){
        .c = c,
        .kernel = kernel,
        .addresses = tw_addresses_find(c, kernel),
        .aliases = tw_aliases_find(c, kernel),
        .use_counts = tw_function_use_counts(c, kernel),
        .tiles = TW_NEW_ARRAY(c, tw_tile, kernel->value_count),
    };
    tw_plan_place(plan);
    tw_plan_schedule(plan);
    tw_plan_allocate(plan);
    tw_plan_look_ahead(plan);
    return plan;
}

static bool region_conflicts(const tw_plan *plan, const tw_op *holder, const tw_op *other)
{
    for (int i = 0; i < tw_op_region_count(holder); i++) {
        TW_EACH_OP (inner, holder->regions[i]) {
            if (tw_plan_conflict(plan, inner, other) != TW_NO_CONFLICT)
                return true;
        }
    }
    return false;
}

tw_conflict tw_plan_conflict(const tw_plan *plan, const tw_op *first, const tw_op *second)
{
    if (first->regions[0])
        return region_conflicts(plan, first, second) ? TW_CONFLICT : TW_NO_CONFLICT;
    unsigned first_effects = tw_op_effects(first);
    if (!first_effects)
        return TW_NO_CONFLICT;
    if (second->regions[0])
        return region_conflicts(plan, second, first) ? TW_CONFLICT : TW_NO_CONFLICT;
    unsigned second_effects = tw_op_effects(second);
    if (!second_effects || (first_effects | second_effects) == TW_READS)
        return TW_NO_CONFLICT;
    if ((first_effects | second_effects) & TW_ORDERS)
        return TW_CONFLICT;
    const tw_value *pointers = first->operands[TW_ACCESS_POINTER];
    const tw_value *others = second->operands[TW_ACCESS_POINTER];
    if (!tw_aliases_may_overlap(plan->aliases, pointers, others))
        return TW_NO_CONFLICT;
    return pointers == others && tw_address_is_distinct(plan->addresses, pointers) ? TW_SAME_LANES
                                                                                   : TW_CONFLICT;
}

tw_tile *tw_plan_tile(const tw_plan *plan, const tw_value *value)
{
    return &plan->tiles[value->id];
}

tw_area *tw_area_root(tw_area *area)
{
    while (area->merged) {
        if (area->merged->merged)
            area->merged = area->merged->merged;
        area = area->merged;
    }
    return area;
}

tw_area *tw_plan_destination(const tw_plan *plan, const tw_op *control, int result)
{
    if (control->code == TW_OP_IF)
        return tw_plan_tile(plan, control->results[result])->area;
    const tw_values *arguments = &control->regions[0]->arguments;
    return tw_plan_tile(plan, arguments->items[result + (control->code == TW_OP_FOR)])->area;
}

bool tw_plan_transposes(const tw_plan *plan, const tw_op *op)
{
    return op->code == TW_OP_PERMUTE && tw_plan_tile(plan, op->results[0])->reads_scratch &&
           tw_type_long_axes(op->results[0]->type) == 2;
}

const tw_value *tw_dot_source(const tw_value *operand, bool *transposed)
{
    const tw_op *permute = tw_value_defined_by(operand, TW_OP_PERMUTE);
    int rank = operand->type.rank;
    *transposed = permute && permute->attributes[rank - 1] == rank - 2 &&
                  permute->attributes[rank - 2] == rank - 1;
    return *transposed ? permute->operands[0] : operand;
}

/* Rows of a few elements would leave most lanes idle. */
int tw_lane_axis(tw_type type)
{
    enum {
        WORTHWHILE_LENGTH = 16
    };
    int64_t step = 1;
    for (int axis = type.rank - 1; axis >= 0 && step <= TW_MAX_DENSE_STEP; axis--) {
        if (type.shape[axis] >= WORTHWHILE_LENGTH)
            return axis;
        step *= type.shape[axis];
    }
    return tw_type_inner_axis(type);
}

bool tw_progress_is_dense(tw_progress progress)
{
    return progress.kind == TW_STEPPED && progress.step != 0 &&
           llabs(progress.step) <= TW_MAX_DENSE_STEP;
}

bool tw_is_zero(const tw_value *value)
{
    uint64_t bits = 0;
    return tw_value_constant(value, &bits) && bits == 0;
}

int tw_step_size(const tw_step *step)
{
    int size = 0;
    for (int i = 0; i < step->tasks.count; i++)
        size += step->tasks.items[i]->size;
    return size;
}
