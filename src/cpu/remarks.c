/* Says what lowering makes of each access. It asks the questions that lowering asks. */
#include "base/text.h"
#include "cpu/nest.h"

#include <inttypes.h>

static const char *why_scattered(const tw_nest *n, const tw_value *pointers, int axis)
{
    const tw_plan *plan = n->l->plan;
    tw_progress progress = tw_progress_along(plan->addresses, pointers, axis);
    if (progress.kind == TW_STRIDED)
        return tw_format(plan->c, "its stride along axis %d is known only at run time", axis);
    if (tw_progress_is_flat(progress))
        return "its lanes have one address";
    if (tw_progress_is_dense(progress))
        return tw_format(plan->c,
                         "its lanes are %" PRId64 " elements apart, and this processor has no "
                         "masked access of that size to skip the gaps",
                         progress.step);
    if (progress.kind == TW_STEPPED)
        return tw_format(plan->c,
                         "its lanes are %" PRId64 " elements apart, and a shuffle spans %d",
                         progress.step, TW_MAX_DENSE_STEP);
    return tw_format(plan->c, "its addresses come from %s",
                     tw_irregularity_of(plan->c, plan->addresses, pointers, axis));
}

static const char *describe_addresses(const tw_nest *n, const tw_op *access, const tw_index *index)
{
    tw_compiler *c = n->l->plan->c;
    const tw_value *pointers = access->operands[TW_ACCESS_POINTER];
    tw_progress progress = tw_progress_along(n->l->plan->addresses, pointers, index->lane_axis);
    if (tw_nest_is_dense(n, pointers, index))
        return progress.step == 1
                   ? "vectors"
                   : tw_format(c, "shuffled vectors, as its lanes are %" PRId64 " elements apart",
                               progress.step);
    if (access->code == TW_OP_LOAD && tw_progress_is_flat(progress))
        return "one element for each run of lanes";
    return tw_format(c, "%s, as %s", access->code == TW_OP_LOAD ? "gather" : "scatter",
                     why_scattered(n, pointers, index->lane_axis));
}

static const char *describe_mask(const tw_nest *n, const tw_op *access, int axis)
{
    const tw_plan *plan = n->l->plan;
    const tw_value *mask = access->operands[TW_ACCESS_MASK];
    if (tw_value_equals(mask, 1))
        return "";
    int size = (int)tw_dtype_size(access->operands[TW_ACCESS_VALUE]->type.dtype);
    int least = n->l->features->least_masked_bytes;
    const char *cost = least && size >= least ? "" : ", with a branch for each lane";
    tw_progress_kind kind = tw_progress_along(plan->addresses, mask, axis).kind;
    if (kind == TW_IRREGULAR)
        return tw_format(plan->c, "; masked throughout%s, as its mask comes from %s", cost,
                         tw_irregularity_of(plan->c, plan->addresses, mask, axis));
    if (n->step->is_whole)
        return tw_format(plan->c, "; masked%s, as the tile is one vector", cost);
    if (!tw_nest_computes(n, mask))
        return tw_format(plan->c, "; masked throughout%s, as its mask is kept in scratch", cost);
    return "; masked only at the edges";
}

void tw_nest_remark(const tw_nest *n, const tw_op *access, const tw_index *index)
{
    const tw_plan *plan = n->l->plan;
    if (!plan->remarks || n->step->is_rare || index->lane_axis == TW_NO_LANES)
        return;
    tw_remark_on(plan->c, plan->remarks, access,
                 tw_format(plan->c, "%s%s", describe_addresses(n, access, index),
                           describe_mask(n, access, index->lane_axis)));
}

static void remark_on_block(const tw_plan *plan, const tw_block *block);

static void remark_on_lanes(const tw_plan *plan, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            remark_on_lanes(plan, op->regions[i]);
        if (tw_op_has(op, TW_READS | TW_WRITES))
            tw_remark_on(plan->c, plan->remarks, op,
                         tw_op_has(op, TW_ORDERS)
                             ? "lane by lane, as only fp32 sums along a row whose results go "
                               "unused take vectors"
                             : "lane by lane, as it is in a function of scalars");
    }
}

static void remark_on_step(const tw_plan *plan, const tw_step *step)
{
    for (int i = 0; i < 2; i++) {
        if (step->blocks[i])
            remark_on_block(plan, step->blocks[i]);
        if (step->staging[i] && step->staging[i]->is_rare)
            tw_remark_on(plan->c, plan->remarks, step->staging[i]->tasks.items[0]->value->op,
                         "read in place by `dot`, unless its offsets wrap or its mask is no box");
    }
    for (int i = 0; i < step->tasks.count; i++) {
        const tw_op *op = step->tasks.items[i]->op;
        if (op && op->code == TW_OP_MAP)
            remark_on_lanes(plan, op->regions[0]);
    }
}

static void remark_on_block(const tw_plan *plan, const tw_block *block)
{
    for (int i = 0; i < block->steps.count; i++)
        remark_on_step(plan, block->steps.items[i]);
}

void tw_plan_remark(const tw_plan *plan)
{
    remark_on_block(plan, plan->body);
}
