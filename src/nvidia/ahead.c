#include "nvidia/ahead.h"

#include "nvidia/boxes.h"
#include "nvidia/coalesce.h"
#include "nvidia/factors.h"
#include "nvidia/scaled.h"
#include "nvidia/tma.h"
#include "pass/alias.h"

#include <string.h>

typedef struct {
    tw_generator *g;
    const tw_region *body;
    tw_values written; /* the pointers that the loop writes through */
} finder;

/* False if a load may not move across something in the region. */
static bool collect_writes(finder *f, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (op->code == TW_OP_FOR && tw_op_is_control(region->owner))
            return false;
        for (int i = 0; i < tw_op_region_count(op); i++)
            if (!collect_writes(f, op->regions[i]))
                return false;
        /* What an atomic acquires cannot matter if nothing looks at its result. */
        bool is_blind = op->code == TW_OP_ATOMIC && !f->g->use_counts[op->results[0]->id];
        if (op->code == TW_OP_STORE || is_blind || (tw_op_is_block(op) && tw_op_has(op, TW_WRITES)))
            TW_PUSH(f->g->c, &f->written, tw_op_pointer(op));
        else if (tw_op_has(op, TW_ORDERS) || tw_op_is_volatile(op))
            return false;
    }
    return true;
}

static bool may_be_overwritten(const finder *f, const tw_op *load)
{
    for (int i = 0; i < f->written.count; i++)
        if (tw_aliases_may_overlap(f->g->aliases, tw_op_pointer(load), f->written.items[i]))
            return true;
    return false;
}

/* Whether the op may also run for a trip that never comes, given a guard on its loads. */
static bool can_run_early(const finder *f, const tw_op *op)
{
    if (op->code == TW_OP_LOAD && may_be_overwritten(f, op))
        return false;
    for (int i = 0; op->code == TW_OP_IF && i < 2; i++)
        TW_EACH_OP (inner, op->regions[i])
            if (!can_run_early(f, inner))
                return false;
    return op->code == TW_OP_LOAD || op->code == TW_OP_IF || op->operand_count == 0 ||
           tw_op_has(op, TW_ELEMENTWISE) || tw_op_moves_elements(op);
}

/* Marks what the load's operands come from. False if some of it cannot run early. */
static bool mark_sources(const finder *f, const tw_op *load, bool *is_needed)
{
    tw_values pending = {0};
    for (const tw_op *op = load; op;) {
        if (op == load ? may_be_overwritten(f, op) : !can_run_early(f, op))
            return false;
        for (int i = 0; i < op->operand_count; i++)
            TW_PUSH(f->g->c, &pending, op->operands[i]);
        tw_op_captures(f->g->c, op, &pending);
        for (op = NULL; !op && pending.count > 0;) {
            const tw_value *value = pending.items[--pending.count];
            if (value->region != f->body || is_needed[value->id])
                continue;
            is_needed[value->id] = true;
            op = value->op;
            if (!op && value->position > 0)
                TW_PUSH(f->g->c, &pending, f->body->yields.items[value->position - 1]);
        }
    }
    return true;
}

/* By id: whether the value becomes an operand of a product, by way of element-wise ops. */
static bool *find_factors(const finder *f)
{
    bool *is_factor = TW_NEW_ARRAY(f->g->c, bool, f->g->value_count);
    TW_EACH_OP_REVERSED (op, f->body) {
        bool passes_on = (tw_op_has(op, TW_ELEMENTWISE) || tw_op_moves_elements(op)) &&
                         op->code != TW_OP_BROADCAST && is_factor[op->results[0]->id];
        for (int i = 0; i < op->operand_count; i++)
            is_factor[op->operands[i]->id] |=
                op->code == TW_OP_DOT ? i != TW_DOT_ADDEND : passes_on;
    }
    return is_factor;
}

/* The first product that takes the loaded tile as it is, or NULL. */
static const tw_op *product_of(const tw_op *load, int *side, tw_view *view)
{
    for (const tw_op *op = load; op; op = op->next)
        for (*side = 0; op->code == TW_OP_DOT && *side < 2; ++*side)
            if (tw_rearranged_source(op->operands[*side], view) == load->results[0])
                return op;
    return NULL;
}

/* The layout in which a product takes the loaded tile as its scales, or else the tile's own. */
static tw_layout other_reader(const finder *f, const tw_op *load)
{
    tw_view view;
    for (const tw_op *op = load; op; op = op->next) {
        for (int side = 0; side < 2 && tw_dot_is_scaled(op); side++) {
            if (tw_rearranged_source(op->operands[TW_DOT_SCALES + side], &view) != load->results[0])
                continue;
            tw_dot_plan plan = tw_layout_of_dot(f->g->layouts, op);
            tw_dot_operand scales = tw_dot_scales_plan(op, &plan, side);
            return tw_view_pull(&view, &scales.whole);
        }
    }
    return tw_layout_of(f->g->layouts, load->results[0]);
}

static bool starts_with(const tw_bit_list *bits, const tw_bit_list *first)
{
    return first->count <= bits->count &&
           memcmp(bits->bits, first->bits, (size_t)first->count * sizeof *first->bits) == 0;
}

/* Copies the tile to where the tensor cores can read it, unless that would split its words. */
static bool plan_factor(const finder *f, const tw_op *dot, int side, tw_bit_list vector,
                        tw_early_load *early)
{
    tw_dot_plan plan = tw_layout_of_dot(f->g->layouts, dot);
    tw_dot_plan in_order = tw_dot_plan_make(dot, plan.engine, &plan.result, NULL);
    tw_factor factor = tw_factor_of(dot, &in_order, side);
    if (!vector.count)
        tw_bit_list_add(&vector, early->layout.thread[0]);
    if (starts_with(&factor.terms, &vector)) {
        if (factor.is_spread)
            early->layout = tw_factor_spread_layout(&factor, f->g->thread_bits);
        early->arrangement = tw_factor_arrangement(&factor, false);
        return true;
    }
    factor = tw_factor_of(dot, &plan, side);
    if (factor.may_be_transposed && starts_with(&factor.rows, &vector)) {
        early->arrangement = tw_factor_arrangement(&factor, true);
        return true;
    }
    tw_layout words = tw_factor_word_layout(&factor, f->g->thread_bits);
    if (factor.element_bytes < TW_WORD_BYTES ||
        tw_access_vector(f->g->facts.hoped, early->op, words.registers).count)
        return false;
    early->layout = words;
    early->arrangement = tw_factor_arrangement(&factor, false);
    return true;
}

/* The layout in which threads first read an operand from its slot. */
static tw_layout reader_of(const finder *f, const tw_op *dot, int side, const tw_view *view)
{
    tw_dot_plan plan = tw_layout_of_dot(f->g->layouts, dot);
    if (!tw_engine_reads_shared(plan.engine))
        return tw_view_pull(view, &plan.operands[side].step);
    tw_factor factor = tw_factor_of(dot, &plan, side);
    return tw_factor_block_layout(&factor, f->g->thread_bits);
}

/* The copy engine decides its arrangement. A map that each trip builds has one place only. */
static bool plan_boxes(const finder *f, const tw_op *load, tw_early_load *early)
{
    *early = (tw_early_load){.op = load, .arrangement = tw_gen_box_plan(f->g, load).arrangement};
    int side = 0;
    const tw_op *dot = product_of(load, &side, &(tw_view){0});
    if (dot && tw_engine_reads_shared(tw_layouts_engine(f->g->layouts, dot))) {
        tw_dot_plan plan = tw_factors_plan(f->g->layouts, dot, side ? &early->arrangement : NULL);
        tw_factor factor = tw_factor_of(dot, &plan, side);
        early->is_read_async = tw_factor_fits(&factor, &early->arrangement);
    }
    return tw_block_map_region(load) != f->body;
}

static bool plan_copy(const finder *f, const tw_op *load, tw_early_load *early)
{
    if (load->code != TW_OP_LOAD)
        return load->code == TW_OP_BLOCK_LOAD && plan_boxes(f, load, early);
    const tw_facts *facts = f->g->facts.hoped;
    tw_type type = load->results[0]->type;
    uint64_t other = 0;
    bool fills_with_zero = tw_value_equals(load->operands[TW_ACCESS_MASK], 1) ||
                           (tw_value_constant(load->operands[TW_ACCESS_VALUE], &other) && !other);
    if (!type.rank || !fills_with_zero)
        return false;
    int size = (int)tw_dtype_size(type.dtype);
    /* A tile with less than a word for each thread, as scales may be, is left to fewer threads. */
    int thread_bits = f->g->thread_bits;
    while (thread_bits && tw_type_count(type) * size < TW_WORD_BYTES << thread_bits)
        thread_bits--;
    tw_layout layout = tw_access_best_layout(facts, load, thread_bits);
    tw_bit_list vector = tw_access_vector(facts, load, layout.registers);
    if (size << vector.count < TW_WORD_BYTES)
        return false;
    *early = (tw_early_load){.op = load, .layout = layout};
    int side = 0;
    tw_view view;
    const tw_op *dot = product_of(load, &side, &view);
    if (dot && tw_engine_reads_shared(tw_layouts_engine(f->g->layouts, dot)))
        early->is_read_async = plan_factor(f, dot, side, vector, early);
    if (early->is_read_async)
        return true;
    tw_layout reader = dot ? reader_of(f, dot, side, &view) : other_reader(f, load);
    early->arrangement = tw_arrangement_choose(&layout, &reader, size, &vector, false);
    return true;
}

tw_ahead tw_ahead_find(tw_generator *g, const tw_op *loop)
{
    finder f = {g, .body = loop->regions[0]};
    tw_ahead ahead = {0};
    bool takes_all = loop->attributes[0] > 0;
    if ((!takes_all && !tw_region_has_op(f.body, TW_OP_DOT)) || !collect_writes(&f, f.body))
        return ahead;
    const bool *is_factor = find_factors(&f);
    size_t count = (size_t)g->value_count;
    ahead.is_needed = TW_NEW_ARRAY(g->c, bool, count);
    bool *trial = TW_NEW_ARRAY(g->c, bool, count);
    /* Backwards, so that a load which others' addresses come from is known as such. */
    TW_EACH_OP_REVERSED (op, f.body) {
        tw_early_load early;
        if (!tw_op_has(op, TW_READS) || op->result_count != 1 ||
            !(takes_all || is_factor[op->results[0]->id]) || ahead.is_needed[op->results[0]->id] ||
            !plan_copy(&f, op, &early))
            continue;
        memcpy(trial, ahead.is_needed, count);
        if (!mark_sources(&f, op, trial))
            continue;
        memcpy(ahead.is_needed, trial, count);
        TW_PUSH(g->c, &ahead.loads, early);
    }
    return ahead;
}
