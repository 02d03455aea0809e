#include "nvidia/tma.h"

#include "nvidia/roles.h"
#include "pass/alias.h"

static tw_reg *wide(tw_generator *g, int64_t number)
{
    return tw_code_constant(g->code, TW_B64, (uint64_t)number);
}

static tw_reg *axis_of(tw_generator *g, const tw_op *op, int axis, int which)
{
    return tw_gen_scalar(g, tw_block_axis(op, axis, which));
}

static tw_reg *at_most(tw_generator *g, tw_reg *x, tw_reg *y)
{
    return tw_code_compare(g->code, TW_OP_LE, true, x, y);
}

/* The int32 that the value was widened from, if it was. */
static const tw_value *narrow_source(const tw_value *value)
{
    const tw_op *cast = tw_value_defined_by(value, TW_OP_CAST);
    return cast && cast->operands[0]->type.dtype == TW_I32 ? cast->operands[0] : NULL;
}

static tw_reg *coordinate_of(tw_generator *g, const tw_op *op, int axis)
{
    const tw_value *offset = tw_block_axis(op, axis, TW_AXIS_OFFSET);
    const tw_value *source = narrow_source(offset);
    tw_reg *own = tw_gen_scalar(g, source ? source : offset);
    if (own->is_constant)
        return tw_code_word(g->code, (uint32_t)own->bits);
    return source ? own : tw_gen_cast(g, own, TW_I64, TW_I32);
}

static tw_reg *is_multiple(tw_generator *g, const tw_value *count, uint32_t unit)
{
    if (g->facts.sure[count->id].zero_bits >= tw_bit_position(unit))
        return tw_code_truth(g->code, true);
    tw_reg *rest = tw_code_and(g->code, tw_gen_scalar(g, count), wide(g, unit - 1));
    return tw_code_compare(g->code, TW_OP_EQ, false, rest, wide(g, 0));
}

static tw_reg *is_aligned(tw_generator *g, const tw_value *count, tw_dtype dtype)
{
    return is_multiple(g, count, TW_MAP_ALIGNMENT / (uint32_t)tw_dtype_size(dtype));
}

/* Its coordinate is doubled. */
static tw_reg *can_start_spread_box(tw_generator *g, const tw_op *op)
{
    const tw_value *offset = tw_block_axis(op, 1, TW_AXIS_OFFSET);
    tw_reg *is_low = tw_code_compare(g->code, TW_OP_LE, false, coordinate_of(g, op, 1),
                                     tw_code_word(g->code, INT32_MAX / 4));
    return tw_code_and(g->code, is_multiple(g, offset, TW_SPREAD_BOX_BYTES), is_low);
}

/* Coordinates have 32 bits, and a store's may not be negative. */
static tw_reg *is_in_range(tw_generator *g, const tw_op *op, const tw_box_plan *plan, int axis)
{
    tw_code *code = g->code;
    tw_type type = tw_block_type(op);
    if (tw_block_axis(op, axis, TW_AXIS_OFFSET)->type.rank)
        return at_most(g, axis_of(g, op, axis, TW_AXIS_LENGTH), wide(g, INT32_MAX));
    bool is_cut = plan->cuts & tw_axis_mask(type, axis);
    bool loads = op->code == TW_OP_BLOCK_LOAD;
    int64_t lowest = loads ? INT32_MIN : 0;
    int64_t highest = INT32_MAX - (is_cut ? type.shape[axis] : 0);
    if (!narrow_source(tw_block_axis(op, axis, TW_AXIS_OFFSET))) {
        tw_reg *offset = axis_of(g, op, axis, TW_AXIS_OFFSET);
        return tw_code_and(code, at_most(g, wide(g, lowest), offset),
                           at_most(g, offset, wide(g, highest)));
    }
    if (loads && !is_cut)
        return tw_code_truth(code, true);
    return tw_code_compare(code, TW_OP_LE, loads, coordinate_of(g, op, axis),
                           tw_code_word(code, (uint32_t)highest));
}

/* The engine stores whole pieces of 16 bytes, even where a row ends within one. */
static tw_reg *cannot_overrun(tw_generator *g, const tw_op *op)
{
    tw_type type = tw_block_type(op);
    int last = type.rank - 1;
    tw_reg *is_whole = is_aligned(g, tw_block_axis(op, last, TW_AXIS_LENGTH), type.dtype);
    if (tw_reg_is(is_whole, 1))
        return is_whole;
    tw_reg *end =
        tw_code_add(g->code, axis_of(g, op, last, TW_AXIS_OFFSET), wide(g, type.shape[last]));
    return tw_code_or(g->code, is_whole, at_most(g, end, axis_of(g, op, last, TW_AXIS_LENGTH)));
}

static tw_reg *suits_engine(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    tw_type type = tw_block_type(op);
    tw_box_plan plan = tw_gen_box_plan(g, op);
    tw_reg *suits = tw_gen_map_of(g, op).is_usable;
    suits = tw_code_and(
        code, suits, is_aligned(g, tw_block_axis(op, type.rank - 1, TW_AXIS_OFFSET), type.dtype));
    for (int axis = 0; axis < type.rank; axis++)
        suits = tw_code_and(code, suits, is_in_range(g, op, &plan, axis));
    if (plan.recipe.type == TW_MAP_SPREAD)
        suits = tw_code_and(code, suits, can_start_spread_box(g, op));
    if (op->code != TW_OP_BLOCK_LOAD)
        return tw_code_and(code, suits, cannot_overrun(g, op));
    tw_reg *padding = tw_gen_scalar(g, op->operands[TW_BLOCK_VALUE]);
    if (tw_reg_is(padding, 0))
        return suits;
    padding = tw_gen_to_word(g, padding, type.dtype);
    return tw_code_and(
        code, suits,
        tw_code_compare(code, TW_OP_EQ, false, padding, tw_code_constant(code, padding->kind, 0)));
}

/* `mbarrier` is NULL for a store. */
static void copy_boxes(tw_generator *g, const tw_op *op, const tw_staged *staged, tw_reg *issues,
                       tw_reg *mbarrier)
{
    tw_code *code = g->code;
    tw_type type = tw_block_type(op);
    tw_reg *map = tw_gen_map_of(g, op).address;
    const char *open = type.rank == 1 ? "{" : "";
    const char *close = type.rank == 1 ? "}" : "";
    const char *reduction = op->code == TW_OP_BLOCK_ATOMIC ? tw_gen_atomic_kind(op) : NULL;
    bool names_cluster = g->request->chip->features & TW_CHIP_TMA_CLUSTER_LOADS;
    tw_gen_use(g, TW_CHIP_TMA);
    code->loc = op->loc;
    tw_box_plan plan = tw_gen_box_plan(g, op);
    TW_EACH_INDEX (index, plan.cuts) {
        tw_reg *corner[TW_MAX_MAP_RANK] = {0};
        for (int axis = 0; axis < type.rank; axis++)
            corner[type.rank - 1 - axis] =
                tw_code_add(code, coordinate_of(g, op, axis),
                            tw_code_word(code, tw_bits_gather(index, tw_axis_mask(type, axis))));
        if (plan.recipe.type == TW_MAP_SPREAD)
            corner[0] = tw_code_add(code, corner[0], corner[0]);
        int offset = (int)tw_arrangement_offset(&staged->arrangement, index);
        if (mbarrier)
            tw_code_line(code, TW_LINE_EFFECT,
                         "%gcp.async.bulk.tensor.%dd.shared::%s.global.mbarrier::complete_tx::bytes"
                         " [%r+%d], [%r, %s%R%s], [%r]",
                         issues, type.rank, names_cluster ? "cluster" : "cta", staged->base, offset,
                         map, open, corner, type.rank, close, mbarrier);
        else
            tw_code_line(code, TW_LINE_EFFECT,
                         "%gcp%s.async.bulk.tensor.%dd.global.shared::cta%s%s.bulk_group"
                         " [%r, %s%R%s], [%r+%d]",
                         issues, reduction ? ".reduce" : "", type.rank, reduction ? "." : "",
                         reduction ? reduction : "", map, open, corner, type.rank, close,
                         staged->base, offset);
    }
}

static void issue(tw_generator *g, const tw_op *op, const tw_staged *staged, tw_reg *suits,
                  tw_reg *leads, tw_reg *mbarrier)
{
    if (tw_block_lists_rows(op))
        tw_gen_copy_rows(g, op, staged, suits, coordinate_of(g, op, 1), mbarrier);
    else
        copy_boxes(g, op, staged, tw_code_and(g->code, suits, leads), mbarrier);
}

void tw_gen_claim_for_load(tw_generator *g, const tw_op *load, tw_shared *shared)
{
    tw_code_touch(g->code,
                  (tw_touch){.pointer = tw_op_pointer(load), .is_async = true, .claims = true});
    tw_code_touch(g->code,
                  (tw_touch){.shared = shared, .writes = true, .is_async = true, .claims = true});
}

tw_box_ring tw_box_ring_new(tw_generator *g, int slots, const tw_region *body)
{
    if (body)
        g->tma->pipelined = body;
    tw_mbarriers mbarriers = tw_mbarriers_new(g, slots, 1);
    return (tw_box_ring){mbarriers, tw_gen_lasting_variable(g, tw_code_word(g->code, 0))};
}

void tw_box_ring_publish(tw_generator *g, const tw_box_ring *ring)
{
    tw_block *current = g->code->block;
    for (const tw_block *block = current; block->outer; block = block->outer)
        if (block->repeats)
            g->code->block = block->outer;
    tw_mbarriers_publish(g, &ring->mbarriers);
    g->code->block = current;
}

void tw_gen_start_loads(tw_generator *g, const tw_box_load *loads, int count,
                        const tw_box_ring *ring, tw_reg *slot)
{
    tw_code *code = g->code;
    if (tw_reg_is(g->guard, 0))
        return;
    tw_reg *mbarrier = tw_mbarrier_address(g, &ring->mbarriers, slot);
    tw_reg *suits = tw_code_truth(code, true);
    int bytes = 0;
    for (int i = 0; i < count; i++) {
        tw_type type = loads[i].op->results[0]->type;
        suits = tw_code_and(code, suits, suits_engine(g, loads[i].op));
        if (tw_block_lists_rows(loads[i].op)) {
            tw_gen_rows_of(g, loads[i].op);
            tw_box_ring_publish(g, ring);
        }
        bytes += (int)(tw_type_count(type) * (int64_t)tw_dtype_size(type.dtype));
    }
    tw_reg *starts = tw_code_and(code, g->guard, suits);
    tw_reg *leads = tw_gen_is_leader(g);
    tw_mbarrier_arrive(g, tw_code_and(code, starts, leads), mbarrier, bytes);
    for (int i = 0; i < count; i++)
        issue(g, loads[i].op, &loads[i].staged, starts, leads, mbarrier);

    const char *label = tw_gen_begin_if(g, tw_code_and(code, g->guard, tw_code_not(code, suits)));
    for (int i = 0; i < count; i++)
        tw_gen_copy_by_threads(g, loads[i].op, &loads[i].staged);
    tw_gen_finish_copies_by_threads(g);
    tw_mbarrier_arrive(g, tw_gen_is_leader(g), mbarrier, 0);
    tw_code_annotate(code, "cold");
    tw_gen_end_if(g, label);
}

void tw_gen_await_loads(tw_generator *g, const tw_box_ring *ring, tw_reg *slot)
{
    tw_code *code = g->code;
    tw_reg *one = tw_code_word(code, 1);
    tw_reg *now = tw_code_variable(code, ring->phases);
    tw_reg *parity = now;
    tw_reg *bit = one;
    if (ring->mbarriers.count > 1) {
        parity = tw_code_value(code, TW_B32, "bfe.u32 %=, %r, %v, 1", now, slot);
        bit = tw_code_value(code, TW_B32, "shl.b32 %=, 1, %v", slot);
    }
    tw_mbarrier_wait(g, &ring->mbarriers, (tw_cursor){slot, parity}, tw_code_truth(code, true));
    tw_code_move(code, ring->phases, tw_code_xor(code, now, bit));
}

/* Whether another block load follows, with nothing between that needs this one's tile or writes.
   It will then wait for both, unless it runs ahead. */
static bool may_put_off_wait(const tw_generator *g, const tw_op *load)
{
    const tw_op *op = load->next;
    while (op && !tw_op_effects(op) && !op->regions[0] && op->result_count == 1 &&
           !op->results[0]->type.rank && (!op->operand_count || !op->operands[0]->type.rank))
        op = op->next;
    return op && op->code == TW_OP_BLOCK_LOAD && !tw_block_lists_rows(op) &&
           op->parent != g->tma->pipelined && !tw_feed_of(g, op->parent->owner);
}

void tw_gen_block_load(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    tw_box_plan plan = tw_gen_box_plan(g, op);
    tw_box_load load = {op, tw_staged_new(g, &plan.arrangement)};
    tw_awaited own = {tw_box_ring_new(g, 1, NULL), load.staged.shared};
    tw_gen_claim_for_load(g, op, load.staged.shared);
    tw_gen_start_loads(g, &load, 1, &own.ring, tw_code_word(code, 0));
    tw_gen_declare(g, op->results[0])->staged = TW_COPY_ARRAY(g->c, tw_staged, &load.staged, 1);
    TW_PUSH(g->c, &g->tma->awaited, own);
    if (may_put_off_wait(g, op))
        return;
    tw_box_ring_publish(g, &own.ring);
    for (int i = 0; i < g->tma->awaited.count; i++) {
        const tw_awaited *each = &g->tma->awaited.items[i];
        tw_gen_await_loads(g, &each->ring, tw_code_word(code, 0));
        tw_code_touch(code, (tw_touch){.shared = each->shared, .is_async = true, .is_late = true});
    }
    g->tma->awaited.count = 0;
}

/* What else in the kernel a store may have to keep its order with. */
typedef struct {
    bool earlier_store; /* by the engine */
    bool later_access;  /* of any other kind */
} neighbours;

static bool share_loop(const tw_op *a, const tw_op *b)
{
    for (const tw_region *region = a->parent; region->owner; region = region->outer)
        for (int i = 0; region->repeats && i < tw_op_region_count(region->owner); i++)
            if (tw_region_contains(region->owner->regions[i], b->parent))
                return true;
    return false;
}

static void find_neighbours(const tw_generator *g, const tw_op *store, const tw_region *region,
                            bool *has_passed, neighbours *found)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            find_neighbours(g, store, op->regions[i], has_passed, found);
        bool is_access = tw_op_has(op, TW_READS | TW_WRITES) && op->code != TW_OP_IMPURE_ASM;
        bool overlaps = is_access &&
                        tw_aliases_may_overlap(g->aliases, tw_op_pointer(op), tw_op_pointer(store));
        bool orders = tw_op_has(op, TW_ORDERS) && op->code != TW_OP_PRINT && !tw_op_is_block(op);
        *has_passed |= op == store;
        if (tw_op_is_block(op) && op->code != TW_OP_BLOCK_LOAD)
            found->earlier_store |= overlaps && (!*has_passed || share_loop(op, store));
        else if (overlaps || orders)
            found->later_access |= *has_passed || share_loop(op, store);
    }
}

void tw_gen_block_store(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    const tw_value *value = op->operands[TW_BLOCK_VALUE];
    const tw_region *body = op->parent;
    while (body->outer)
        body = body->outer;
    neighbours found = {0};
    find_neighbours(g, op, body, &(bool){false}, &found);
    tw_layout layout = tw_gen_own_layout(g, value);
    tw_tile tile = tw_gen_get(g, value, &layout);
    tile = tw_tile_part(g, &tile, &layout, 0);
    if (tw_block_lists_rows(op))
        tw_gen_rows_of(g, op);
    tw_box_plan plan = tw_gen_box_plan(g, op);
    tw_staged staged = tw_staged_new(g, &plan.arrangement);
    tw_staged_store(g, &staged, &tile, value->type.dtype);
    /* An earlier store has had until now to land. */
    if (found.earlier_store)
        tw_code_line(code, TW_LINE_EFFECT, "cp.async.bulk.wait_group 0");
    tw_reg *suits = suits_engine(g, op);
    tw_touch global = {.pointer = tw_op_pointer(op), .writes = true, .is_async = true};
    global.claims = true;
    tw_code_touch(code, global);
    staged.shared->is_read_async = true;
    tw_code_touch(code, (tw_touch){.shared = staged.shared, .is_async = true, .claims = true});

    issue(g, op, &staged, suits, tw_gen_is_leader(g), NULL);
    tw_code_line(code, TW_LINE_EFFECT, "cp.async.bulk.commit_group");
    const char *label = tw_gen_begin_if(g, tw_code_not(code, suits));
    tw_gen_copy_by_threads(g, op, &staged);
    tw_gen_finish_copies_by_threads(g);
    tw_gen_end_if(g, label);
    tw_code_line(code, TW_LINE_EFFECT, "cp.async.bulk.wait_group%s 0",
                 found.later_access ? "" : ".read");

    /* Only those that issued it know that it is over. */
    tw_code_touch(code, (tw_touch){.shared = staged.shared, .is_async = true, .is_late = true});
    global.claims = false;
    global.is_late = true;
    if (found.later_access)
        tw_code_touch(code, global);
}
