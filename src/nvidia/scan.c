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

/* Takes neighbouring bits that are all in registers, or all tell warps apart. */
static void take_stretches(scanner *s, uint32_t bits)
{
    tw_generator *g = s->g;
    tw_layout rest = tw_layout_without(&s->totals[0].layout, bits);
    tw_layout all = rest;
    all.registers |= bits;
    bool in_warps = !(bits & s->layout.registers);
    const tw_tile *parts = in_warps ? tw_groups_convert(g, s->op, s->totals, &all) : s->totals;
    tw_layout warps = tw_layout_without(&s->layout, ~bits);
    tw_reg *own = tw_gen_thread_term(g, warps.thread);
    uint32_t first = s->is_reversed ? bits : 0;
    uint32_t within_mask = s->layout.registers & ~rest.registers & ~bits;

    s->totals = tw_groups_new(g, s->op, &rest);
    TW_EACH_INDEX (index, rest.registers) {
        tw_group total = tw_group_at(g, s->op, parts, index | first);
        tw_group before_own = total;
        TW_EACH_INDEX (step, bits) {
            if (!step)
                continue;
            uint32_t stretch = step ^ first;
            tw_reg *is_own =
                tw_code_compare(g->code, TW_OP_EQ, false, own, tw_code_word(g->code, stretch));
            if (in_warps)
                before_own = tw_group_select(g, s->op, is_own, total, before_own);
            else
                TW_EACH_INDEX (within, within_mask)
                    add_carry(s, index | stretch | within, tw_code_truth(g->code, true), total);
            total =
                tw_group_combine(g, s->op, total, tw_group_at(g, s->op, parts, index | stretch));
        }
        tw_reg *is_later =
            tw_code_compare(g->code, TW_OP_NE, false, own, tw_code_word(g->code, first));
        if (in_warps)
            TW_EACH_INDEX (within, within_mask)
                add_carry(s, index | within, is_later, before_own);
        tw_group_put(s->op, s->totals, index, total);
    }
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
        if (bits) {
            take_stretches(s, bits);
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
    scanner s = {g, op, op->attributes[1], .layout = tw_layout_without(&layout, run_bits)};
    s.totals = tw_groups_new(g, op, &s.layout);
    s.carries = tw_groups_new(g, op, &s.layout);
    s.has_carry = tw_tile_new(g, &s.layout);

    tw_tile *results = tw_groups_new(g, op, &layout);
    TW_EACH_INDEX (run, s.layout.registers) {
        tw_group total = NULL;
        TW_EACH_INDEX (step, run_bits) {
            uint32_t index = run | (s.is_reversed ? step ^ run_bits : step);
            tw_group next = tw_group_at(g, op, tiles, index);
            total = total ? tw_group_combine(g, op, total, next) : next;
            tw_group_put(op, results, index, total);
        }
        tw_group_put(op, s.totals, run, total);
        *tw_tile_slot(&s.has_carry, run) = tw_code_truth(g->code, false);
    }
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
