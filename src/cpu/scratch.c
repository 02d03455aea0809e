/* Lays out scratch by liveness. A tile takes over the area of one that dies in making it, which
   lets loops update their carried tiles in place. */
#include "cpu/plan.h"
#include "device/cpu_abi.h"

#include <stdlib.h>

enum {
    /* Areas a multiple of a page apart would fight over the same cache sets. */
    PAGE_BYTES = 4096,
    SKEW_BYTES = 3 * TW_SCRATCH_ALIGNMENT
};

/* The branches and loops around a step, from the inside out. */
typedef struct enclosure {
    const tw_step *step;
    const tw_region *region;
    const struct enclosure *outer;
} enclosure;

static int number_block(tw_block *block, int position)
{
    for (int i = 0; i < block->steps.count; i++) {
        tw_step *step = block->steps.items[i];
        step->position = ++position;
        for (int which = 0; which < TW_COUNT_OF(step->blocks) && step->blocks[which]; which++)
            position = number_block(step->blocks[which], position);
        step->end = step->blocks[0] ? ++position : position;
    }
    block->end = ++position;
    return position;
}

static void extend(tw_area *area, int last, bool aligned)
{
    if (last == area->last)
        area->last_is_aligned &= aligned;
    if (last > area->last) {
        area->last = last;
        area->last_is_aligned = aligned;
    }
}

static void note_write(tw_area *area, int position)
{
    if (area->first == 0 || position < area->first)
        area->first = position;
    extend(area, position, false);
}

static void note_read(const tw_plan *plan, tw_read read, const tw_step *step,
                      const enclosure *around)
{
    const tw_tile *tile = tw_plan_tile(plan, read.value);
    if (read.value->type.rank == 0 || tile->maker == step)
        return;
    int position = step->position;
    /* A loop reads it again on its next trip. */
    for (; around && around->region != read.value->region; around = around->outer) {
        if (around->region->repeats) {
            position = around->step->end;
            read.aligned = false;
        }
    }
    tile->area->needed = true;
    extend(tile->area, position, read.aligned);
}

static void measure_task(const tw_plan *plan, const tw_task *task, const tw_step *step,
                         const enclosure *around)
{
    for (int i = 0; i < task->reads.count; i++)
        note_read(plan, task->reads.items[i], step, around);
    if (task->target)
        note_write(task->target, step->position);
    for (int i = 0; task->op && i < task->op->result_count; i++) {
        tw_area *area = tw_plan_tile(plan, task->op->results[i])->area;
        if (!area)
            continue;
        note_write(area, step->end);
        area->needed |= task->op->code != TW_OP_MAP && task->op->code != TW_OP_ATOMIC;
        if (step->blocks[0] && task->op->code != TW_OP_IF)
            extend(tw_plan_destination(plan, task->op, i), step->position, false);
    }
}

static void measure_block(const tw_plan *plan, const tw_block *block, const enclosure *around)
{
    for (int i = 0; i < block->steps.count; i++) {
        const tw_step *step = block->steps.items[i];
        for (int j = 0; j < step->tasks.count; j++)
            measure_task(plan, step->tasks.items[j], step, around);
        for (int which = 0; which < TW_COUNT_OF(step->blocks); which++) {
            const tw_block *inner = step->blocks[which];
            if (inner)
                measure_block(plan, inner, &(enclosure){step, inner->region, around});
            if (step->staging[which])
                note_write(step->staging[which]->tasks.items[0]->target, step->position);
        }
    }
    for (int i = 0; i < block->region->yields.count; i++) {
        if (block->yielded[i]) {
            block->yielded[i]->needed = true;
            extend(block->yielded[i], block->end, false);
        }
    }
}

static void merge(tw_area *kept, tw_area *absorbed)
{
    kept = tw_area_root(kept);
    absorbed = tw_area_root(absorbed);
    absorbed->merged = kept;
    kept->first = absorbed->first < kept->first ? absorbed->first : kept->first;
    extend(kept, absorbed->last, absorbed->last_is_aligned);
}

static bool can_take_over(tw_area *old, tw_area *successor)
{
    old = tw_area_root(old);
    successor = tw_area_root(successor);
    return old->last < successor->first || (old->last == successor->first && old->last_is_aligned);
}

/* Lets a copy or a product overwrite its source, if that is a temporary of the same block. */
static void reuse_source(const tw_plan *plan, const tw_block *block, const tw_value *source,
                         tw_area *target)
{
    const tw_tile *tile = tw_plan_tile(plan, source);
    if (tile->recomputed || !tile->kept || !tile->area->needed || tile->area == target ||
        !source->op || source->region != block->region)
        return;
    if (can_take_over(tile->area, target))
        merge(target, tile->area);
}

/* What cannot be made in its destination is copied there when the block ends. */
static void merge_yields(const tw_plan *plan, const tw_op *control, const tw_block *block)
{
    for (int i = 0; i < block->region->yields.count; i++) {
        if (!block->yielded[i])
            continue;
        tw_area *destination = tw_plan_destination(plan, control, i);
        bool is_free = tw_area_root(block->yielded[i])->claimed_by != block;
        if (is_free &&
            (control->code == TW_OP_IF || can_take_over(destination, block->yielded[i]))) {
            merge(destination, block->yielded[i]);
            tw_area_root(destination)->claimed_by = block;
        }
        if (control->code == TW_OP_IF)
            note_write(tw_area_root(destination), block->end);
    }
}

static void merge_in_block(const tw_plan *plan, const tw_block *block);

static void merge_in_control(const tw_plan *plan, const tw_step *step, const tw_op *op)
{
    for (int which = 0; which < tw_op_region_count(op); which++) {
        merge_in_block(plan, step->blocks[which]);
        merge_yields(plan, op, step->blocks[which]);
    }
    for (int i = 0; op->code != TW_OP_IF && i < op->result_count; i++) {
        tw_area *result = tw_plan_tile(plan, op->results[i])->area;
        if (result)
            merge(tw_plan_destination(plan, op, i), result);
    }
}

static void merge_in_block(const tw_plan *plan, const tw_block *block)
{
    for (int i = 0; i < block->steps.count; i++) {
        const tw_step *step = block->steps.items[i];
        for (int j = 0; j < step->tasks.count; j++) {
            const tw_task *task = step->tasks.items[j];
            const tw_op *op = task->op;
            if (!op)
                reuse_source(plan, block, task->value, task->target);
            else if (op->code == TW_OP_DOT && !tw_is_zero(op->operands[2]))
                reuse_source(plan, block, op->operands[2],
                             tw_plan_tile(plan, op->results[0])->area);
            else if (tw_op_is_control(op))
                merge_in_control(plan, step, op);
        }
    }
}

static int by_first_write(const void *left, const void *right)
{
    const tw_area *const *a = left;
    const tw_area *const *b = right;
    if ((*a)->first != (*b)->first)
        return (*a)->first - (*b)->first;
    return (int)((*a)->offset - (*b)->offset);
}

static int64_t aligned_up(int64_t bytes)
{
    return (bytes + TW_SCRATCH_ALIGNMENT - 1) / TW_SCRATCH_ALIGNMENT * TW_SCRATCH_ALIGNMENT;
}

static int64_t footprint(const tw_area *area)
{
    int64_t size = aligned_up(area->size);
    return size % PAGE_BYTES == 0 ? size + SKEW_BYTES : size;
}

/* `live` is in order of offset. Drops the areas that have died, and fits `area` in the first gap.
 */
static int fit(tw_area **live, int count, tw_area *area)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (live[i]->last >= area->first)
            live[kept++] = live[i];
    }
    int at = 0;
    area->offset = TW_RECORD_BYTES;
    for (; at < kept && area->offset + footprint(area) > live[at]->offset; at++)
        area->offset = live[at]->offset + footprint(live[at]);
    for (int i = kept; i > at; i--)
        live[i] = live[i - 1];
    live[at] = area;
    return kept + 1;
}

void tw_plan_allocate(tw_plan *plan)
{
    number_block(plan->body, 0);
    measure_block(plan, plan->body, NULL);
    merge_in_block(plan, plan->body);

    tw_area **roots = TW_NEW_ARRAY(plan->c, tw_area *, plan->areas.count);
    int count = 0;
    for (int i = 0; i < plan->areas.count; i++) {
        tw_area *area = plan->areas.items[i];
        area->offset = i; /* breaks ties, so that the layout does not depend on the sort */
        if (area->needed && !area->merged)
            roots[count++] = area;
    }
    qsort(roots, (size_t)count, sizeof(tw_area *), by_first_write);

    tw_area **live = TW_NEW_ARRAY(plan->c, tw_area *, count);
    int live_count = 0;
    int64_t end = TW_RECORD_BYTES;
    for (int i = 0; i < count; i++) {
        live_count = fit(live, live_count, roots[i]);
        if (roots[i]->offset + roots[i]->size > end)
            end = roots[i]->offset + roots[i]->size;
    }
    plan->scratch_size = aligned_up(end) + TW_OVERRUN_BYTES;
}
