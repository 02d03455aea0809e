/* Scans, in any layout. A thread first scans each run of neighbours that it holds. Then the axis's
   other index bits are taken from low to high: every stretch has a total, and each run collects a
   carry from the totals of the stretches before it. A combiner needs no identity. */
#include "nvidia/combine.h"

typedef struct {
    tw_generator *g;
    const tw_op *op;
    bool is_reversed;
    tw_layout layout; /* of the runs */
    tw_tile *totals;  /* these lack the index bits that are done */
    tw_tile *carries;
    tw_tile has_carry;
} scanner;

/* For a sum, what adds nothing, and can stand for a missing carry. Else NULL. */
static tw_reg *identity_of(const scanner *s)
{
    const tw_op *simple = tw_op_simple_combiner(s->op);
    if (!simple || simple->code != TW_OP_ADD)
        return NULL;
    tw_dtype dtype = s->op->results[0]->type.dtype;
    return tw_code_constant(s->g->code, tw_kind_of(dtype),
                            tw_dtype_is_float(dtype) ? tw_float_encode(dtype, -0.0) : 0);
}

/* Puts `earlier` ahead of a run's carry, in the threads where `applies` holds. */
static void add_carry(scanner *s, uint32_t run, tw_reg *applies, tw_group earlier)
{
    if (tw_reg_is(applies, 0))
        return;
    tw_reg **has_carry = tw_tile_slot(&s->has_carry, run);
    tw_reg *zero = identity_of(s);
    if (zero) {
        earlier = tw_group_select(s->g, s->op, applies, earlier, &zero);
        if (tw_reg_is(*has_carry, 1))
            earlier =
                tw_group_combine(s->g, s->op, earlier, tw_group_at(s->g, s->op, s->carries, run));
        applies = tw_code_truth(s->g->code, true);
    } else if (!tw_reg_is(*has_carry, 0)) {
        tw_group carry = tw_group_at(s->g, s->op, s->carries, run);
        tw_group both = tw_group_combine(s->g, s->op, earlier, carry);
        both = tw_group_select(s->g, s->op, *has_carry, both, earlier);
        earlier = tw_group_select(s->g, s->op, applies, both, carry);
    }
    tw_group_put(s->op, s->carries, run, earlier);
    *has_carry = tw_code_or(s->g->code, *has_carry, applies);
}

static void take_lane_bit(scanner *s, uint32_t bit, int lane_bit)
{
    tw_generator *g = s->g;
    tw_reg *is_later = tw_gen_thread_has(g, lane_bit);
    is_later = s->is_reversed ? tw_code_not(g->code, is_later) : is_later;
    tw_layout rest = tw_layout_without(&s->totals[0].layout, bit);
    tw_tile *totals = tw_groups_new(g, s->op, &rest);
    TW_EACH_INDEX (index, rest.registers) {
        tw_group own = tw_group_at(g, s->op, s->totals, index);
        tw_group other = tw_group_across(g, s->op, own, lane_bit);
        TW_EACH_INDEX (within, s->layout.registers & ~rest.registers)
            add_carry(s, index | within, is_later, other);
        tw_group_put(s->op, totals, index, tw_group_join(g, s->op, own, other, is_later));
    }
    s->totals = totals;
}

static void take_register_bits(scanner *s, uint32_t bits)
{
    tw_generator *g = s->g;
    tw_layout rest = tw_layout_without(&s->totals[0].layout, bits);
    tw_tile *totals = tw_groups_new(g, s->op, &rest);
    TW_EACH_INDEX (index, rest.registers) {
        tw_group total = NULL;
        TW_EACH_INDEX (step, bits) {
            uint32_t stretch = index | (s->is_reversed ? step ^ bits : step);
            TW_EACH_INDEX (within, s->layout.registers & ~rest.registers & ~bits)
                add_carry(s, stretch | within, tw_code_truth(g->code, step), total);
            tw_group next = tw_group_at(g, s->op, s->totals, stretch);
            total = total ? tw_group_combine(g, s->op, total, next) : next;
        }
        tw_group_put(s->op, totals, index, total);
    }
    s->totals = totals;
}

/* Until a run has a carry, its total stands in that place. */
static scanner begin(tw_generator *g, const tw_op *op, tw_tile *totals)
{
    scanner s = {g, op, op->attributes[1], totals[0].layout, .totals = totals};
    s.carries = tw_groups_new(g, op, &s.layout);
    s.has_carry = tw_tile_new(g, &s.layout);
    TW_EACH_INDEX (run, s.layout.registers) {
        tw_group_put(op, s.carries, run, tw_group_at(g, op, totals, run));
        *tw_tile_slot(&s.has_carry, run) = tw_code_truth(g->code, false);
    }
    return s;
}

static void take_bits(scanner *s, uint32_t axis);

/* Every warp scans all the warps' totals, and picks out the carry for its own. */
static void take_warp_bits(scanner *s, uint32_t bits)
{
    tw_generator *g = s->g;
    tw_layout own = s->totals[0].layout;
    tw_layout gathered = tw_groups_gathered(&own, bits);
    scanner warps = begin(g, s->op, tw_groups_convert(g, s->op, s->totals, &gathered));
    take_bits(&warps, bits);
    for (int i = 0; i < s->op->operand_count; i++)
        warps.carries[i] =
            tw_gen_convert(g, &warps.carries[i], &own, s->op->operands[i]->type.dtype);

    tw_layout position = tw_layout_without(&own, ~bits);
    tw_reg *is_later =
        tw_code_compare(g->code, TW_OP_NE, false, tw_gen_thread_term(g, position.thread),
                        tw_code_word(g->code, s->is_reversed ? bits : 0));
    TW_EACH_INDEX (run, s->layout.registers)
        add_carry(s, run, is_later, tw_group_at(g, s->op, warps.carries, run));
    s->totals = warps.totals;
}

/* The bits of `axis` from its lowest up, for as long as they are in `kind`. */
static uint32_t leading_bits(uint32_t axis, uint32_t kind)
{
    uint32_t others = axis & ~kind;
    return axis & ((others & -others) - 1);
}

static void take_bits(scanner *s, uint32_t axis)
{
    uint32_t of_warps = 0;
    for (int i = TW_LANE_BITS; i < TW_THREAD_BITS; i++)
        of_warps |= s->layout.thread[i];
    while (axis) {
        uint32_t bits = leading_bits(axis, of_warps) | leading_bits(axis, s->layout.registers);
        if (bits & of_warps) {
            take_warp_bits(s, bits);
        } else if (bits) {
            take_register_bits(s, bits);
        } else {
            bits = axis & -axis;
            take_lane_bit(s, bits, tw_layout_thread_bit(&s->layout, bits));
        }
        axis ^= bits;
    }
}

void tw_gen_scan(tw_generator *g, const tw_op *op)
{
    uint32_t axis = tw_axis_mask(op->operands[0]->type, (int)op->attributes[0]);
    tw_layout layout = tw_layout_of(g->layouts, op->results[0]);
    const tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, &layout);
    uint32_t run_bits = leading_bits(axis, layout.registers);
    tw_layout runs = tw_layout_without(&layout, run_bits);
    tw_tile *totals = tw_groups_new(g, op, &runs);
    tw_tile *results = tw_groups_new(g, op, &layout);
    TW_EACH_INDEX (run, runs.registers) {
        tw_group total = NULL;
        TW_EACH_INDEX (step, run_bits) {
            uint32_t index = run | (op->attributes[1] ? step ^ run_bits : step);
            tw_group next = tw_group_at(g, op, tiles, index);
            total = total ? tw_group_combine(g, op, total, next) : next;
            tw_group_put(op, results, index, total);
        }
        tw_group_put(op, totals, run, total);
    }
    scanner s = begin(g, op, totals);
    take_bits(&s, axis ^ run_bits);

    TW_EACH_INDEX (index, layout.registers) {
        tw_reg *has_carry = tw_tile_at(&s.has_carry, index);
        if (tw_reg_is(has_carry, 0))
            continue;
        tw_group own = tw_group_at(g, op, results, index);
        tw_group both = tw_group_combine(g, op, tw_group_at(g, op, s.carries, index), own);
        tw_group_put(op, results, index, tw_group_select(g, op, has_carry, both, own));
    }
    for (int i = 0; i < op->result_count; i++)
        tw_gen_bind(g, op->results[i], &results[i]);
}
