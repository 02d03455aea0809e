/* Branches, loops and maps. What a region yields goes into variables: registers written again. */
#include "nvidia/pipeline.h"
#include "nvidia/roles.h"
#include "nvidia/tensor_sums.h"

static void branch(tw_generator *g, tw_line_kind kind, tw_reg *condition, const char *label)
{
    /* Assembly may give each thread a scalar of its own, such as its number. */
    bool is_uniform = !g->is_divergent && !g->has_assembly;
    if (!tw_reg_is(condition, 0))
        tw_code_line(g->code, kind, "%gbra%s %s", condition, is_uniform ? ".uni" : "", label);
}

const char *tw_gen_begin_if(tw_generator *g, tw_reg *condition)
{
    tw_reg *skips = tw_code_not(g->code, condition);
    const char *label = tw_code_label(g->code);
    tw_code_open(g->code, NULL);
    branch(g, TW_LINE_EFFECT, skips, label);
    return label;
}

void tw_gen_end_if(tw_generator *g, const char *label)
{
    tw_code_place(g->code, label);
    tw_code_close(g->code);
}

tw_tile tw_gen_variables(tw_generator *g, const tw_layout *layout, tw_dtype dtype)
{
    tw_tile variables = tw_tile_new(g, layout);
    for (int i = 0; i < tw_layout_size(layout); i++)
        variables.regs[i] = tw_code_register(g->code, tw_kind_of(dtype));
    return variables;
}

void tw_gen_assign(tw_generator *g, const tw_tile *variables, const tw_tile *tile)
{
    TW_EACH_INDEX (index, variables->layout.registers)
        tw_code_move(g->code, tw_tile_at(variables, index), tw_tile_at(tile, index));
}

static tw_tile *variables_for_results(tw_generator *g, const tw_op *op)
{
    tw_tile *variables = TW_NEW_ARRAY(g->c, tw_tile, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        const tw_value *result = op->results[i];
        if (g->is_producer && !g->roles->slice.values[result->id])
            continue;
        tw_layout layout = tw_layout_of(g->layouts, result);
        layout.registers &= ~tw_facts_invariant(&g->facts.sure[result->id]);
        variables[i] = tw_gen_variables(g, &layout, result->type.dtype);
    }
    return variables;
}

static void assign_values(tw_generator *g, const tw_tile *variables, tw_value *const *values,
                          int count)
{
    for (int i = 0; i < count; i++) {
        if (!variables[i].regs)
            continue;
        tw_tile tile = tw_gen_get(g, values[i], &variables[i].layout);
        tw_gen_assign(g, &variables[i], &tile);
    }
}

/* The values are in the variables, which change no more within the current block. */
static void bind_variables(tw_generator *g, tw_value *const *values, const tw_tile *variables,
                           int count)
{
    for (int i = 0; i < count; i++) {
        if (!variables[i].regs)
            continue;
        tw_gen_mark_changing(g, &variables[i]);
        tw_gen_bind(g, values[i], &variables[i]);
    }
}

void tw_gen_if(tw_generator *g, const tw_op *op)
{
    tw_reg *condition = tw_gen_scalar(g, op->operands[0]);
    const tw_tile *variables = variables_for_results(g, op);
    /* An arm that only yields needs no branch: the other overwrites its values. */
    bool has_else = op->regions[1]->first;
    if (!has_else)
        assign_values(g, variables, op->regions[1]->yields.items, op->result_count);
    for (int arm = 0; arm <= has_else; arm++) {
        const char *label = tw_gen_begin_if(g, arm ? tw_code_not(g->code, condition) : condition);
        tw_gen_emit_region(g, op->regions[arm]);
        assign_values(g, variables, op->regions[arm]->yields.items, op->result_count);
        tw_gen_end_if(g, label);
    }
    bind_variables(g, op->results, variables, op->result_count);
}

void tw_gen_mark_changing(tw_generator *g, const tw_tile *variables)
{
    for (int i = 0; i < tw_layout_size(&variables->layout); i++)
        variables->regs[i]->block = g->code->block;
}

void tw_updates_add(tw_generator *g, tw_updates *updates, const tw_tile *variables,
                    const tw_tile *next)
{
    TW_EACH_INDEX (index, variables->layout.registers) {
        TW_PUSH(g->c, &updates->variables, tw_tile_at(variables, index));
        TW_PUSH(g->c, &updates->values, tw_tile_at(next, index));
    }
}

static void add_yields(tw_generator *g, const tw_region *body, const tw_tile *variables,
                       tw_updates *updates)
{
    for (int i = 0; i < body->yields.count; i++) {
        if (!variables[i].regs)
            continue;
        tw_tile next = tw_gen_get(g, body->yields.items[i], &variables[i].layout);
        tw_updates_add(g, updates, &variables[i], &next);
    }
}

/* Makes the updates all at once. */
static void end_trip(tw_generator *g, const tw_updates *updates)
{
    tw_reg **to = updates->variables.items;
    tw_reg **from = updates->values.items;
    int count = updates->variables.count;
    for (int i = 0; i < count; i++)
        to[i]->is_updated = true;
    for (int i = 0; i < count; i++)
        if (from[i]->is_updated && from[i] != to[i])
            from[i] = tw_code_variable(g->code, from[i]);
    for (int i = 0; i < count; i++) {
        tw_code_move(g->code, to[i], from[i]);
        to[i]->is_updated = false;
    }
}

/* Unsigned, so that it cannot overflow. */
static tw_reg *count_trips(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    tw_reg *start = tw_gen_scalar(g, op->operands[TW_FOR_START]);
    tw_reg *stop = tw_gen_scalar(g, op->operands[TW_FOR_STOP]);
    tw_reg *step = tw_gen_scalar(g, op->operands[TW_FOR_STEP]);
    bool is_signed = tw_dtype_is_signed(op->operands[TW_FOR_STEP]->type.dtype);
    tw_dtype counting = step->kind == TW_B64 ? TW_U64 : TW_U32;
    tw_reg *zero = tw_code_constant(code, step->kind, 0);
    tw_reg *one = tw_code_constant(code, step->kind, 1);

    tw_reg *falls = tw_code_compare(code, TW_OP_LT, is_signed, step, zero);
    tw_reg *low = tw_code_select(code, falls, stop, start);
    tw_reg *high = tw_code_select(code, falls, start, stop);
    step = tw_code_select(code, falls, tw_gen_integer_op(g, TW_OP_NEG, counting, step, NULL), step);
    tw_reg *runs = tw_code_and(code, tw_code_compare(code, TW_OP_LT, is_signed, low, high),
                               tw_code_compare(code, TW_OP_NE, false, step, zero));
    tw_reg *distance = tw_gen_integer_op(g, TW_OP_SUB, counting, high, low);
    distance = tw_gen_integer_op(g, TW_OP_SUB, counting, distance, one);
    tw_reg *later_trips = tw_gen_integer_op(g, TW_OP_DIV, counting, distance, step);
    return tw_code_select(code, runs, tw_code_add(code, later_trips, one), zero);
}

void tw_gen_for(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    const tw_region *body = op->regions[0];
    tw_reg *trips = count_trips(g, op);
    tw_reg *zero = tw_code_constant(code, trips->kind, 0);
    tw_pipeline *pipeline = tw_pipeline_start(g, op, trips);
    tw_tile *variables = variables_for_results(g, op);
    tw_carried_sums sums = tw_sums_before_loop(g, op, variables);
    assign_values(g, variables, op->operands + TW_FOR_CARRIED, op->result_count);
    tw_reg *start = tw_gen_scalar(g, op->operands[TW_FOR_START]);
    tw_reg *counter = tw_code_variable(code, start);
    tw_reg *remaining = tw_code_variable(code, trips);
    tw_reg *is_empty = tw_code_compare(code, TW_OP_EQ, false, trips, zero);
    tw_dtype counting = body->arguments.items[0]->type.dtype;
    tw_reg *step = tw_gen_scalar(g, op->operands[TW_FOR_STEP]);
    /* It may wrap, but no earlier value of the counter equals it. */
    tw_reg *past_last =
        tw_gen_integer_op(g, TW_OP_ADD, counting, start, tw_code_multiply(code, trips, step));
    const char *head = tw_code_label(code);
    const char *end = tw_code_label(code);

    tw_code_open(code, op);
    branch(g, TW_LINE_EFFECT, is_empty, end);
    tw_code_place(code, head);
    tw_tile counts = {{.registers = 1}, (tw_reg *[]){counter, remaining}};
    tw_gen_mark_changing(g, &counts);
    tw_updates updates = {0};
    int spare_shared = g->spare_shared;
    if (pipeline) {
        g->spare_shared = 0;
        tw_pipeline_begin_trip(g, pipeline, variables, remaining, &updates);
    }
    tw_gen_bind_scalar(g, body->arguments.items[0], counter);
    bind_variables(g, body->arguments.items + 1, variables, op->result_count);
    tw_sums_begin_trip(g, &sums);
    TW_EACH_OP (inner, body)
        if (!pipeline || !tw_pipeline_supplies(g, pipeline, inner))
            tw_gen_emit_op(g, inner);

    code->loc = op->loc;
    tw_sums_end_trip(g, &sums);
    tw_reg *next_counts[] = {
        tw_gen_integer_op(g, TW_OP_ADD, counting, counter, step),
        tw_code_add(code, remaining, tw_code_constant(code, trips->kind, UINT64_MAX)),
    };
    tw_reg *goes_on = tw_code_compare(code, TW_OP_NE, false, next_counts[0], past_last);
    tw_updates_add(g, &updates, &counts, &(tw_tile){counts.layout, next_counts});
    add_yields(g, body, variables, &updates);
    if (pipeline)
        tw_pipeline_end_trip(g, pipeline, remaining, &updates);
    end_trip(g, &updates);
    branch(g, TW_LINE_EFFECT, goes_on, head);
    if (pipeline)
        tw_pipeline_finish(g, pipeline);
    tw_code_place(code, end);
    tw_code_close(code);
    tw_sums_after_loop(g, &sums);

    if (pipeline)
        g->spare_shared =
            tw_pipeline_bytes(pipeline) > spare_shared ? tw_pipeline_bytes(pipeline) : spare_shared;
    bind_variables(g, op->results, variables, op->result_count);
}

/* Whether it has anything that orders memory but assertions. */
static bool may_wait(const tw_op *op)
{
    for (int i = 0; i < tw_op_region_count(op); i++)
        TW_EACH_OP (inner, op->regions[i])
            if (may_wait(inner))
                return true;
    return !op->regions[0] && op->code != TW_OP_ASSERT && tw_op_effects(op) & TW_ORDERS;
}

void tw_gen_while(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    const tw_tile *variables = variables_for_results(g, op);
    assign_values(g, variables, op->operands, op->result_count);
    const char *head = tw_code_label(code);
    const char *end = tw_code_label(code);

    tw_code_open(code, op);
    tw_code_place(code, head);
    for (int which = 0; which < 2; which++) {
        const tw_region *region = op->regions[which];
        bind_variables(g, region->arguments.items, variables, op->result_count);
        tw_gen_emit_region(g, region);
        if (which == 0)
            branch(g, TW_LINE_BREAK, tw_code_not(code, tw_gen_scalar(g, region->yields.items[0])),
                   end);
    }
    if (g->fault && !g->is_divergent && may_wait(op))
        tw_gen_leave_if_another_failed(g);
    tw_updates updates = {0};
    add_yields(g, op->regions[1], variables, &updates);
    end_trip(g, &updates);
    branch(g, TW_LINE_EFFECT, tw_code_truth(code, true), head);
    tw_code_place(code, end);
    tw_code_close(code);
    bind_variables(g, op->results, variables, op->result_count);
}

void tw_gen_map(tw_generator *g, const tw_op *op)
{
    tw_layout layout = op->result_count ? tw_layout_of(g->layouts, op->results[0])
                                        : tw_layout_of_operands(g->layouts, op);
    const tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, &layout);
    /* An effect must happen once, however many threads hold the element. */
    bool by_owners = tw_op_effects(op) && tw_gen_copy_bits(g, &layout);
    tw_tile *results = TW_NEW_ARRAY(g->c, tw_tile, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        tw_dtype dtype = op->results[i]->type.dtype;
        tw_reg *zero = tw_code_constant(g->code, tw_kind_of(dtype), 0);
        results[i] = tw_gen_variables(g, &layout, dtype);
        if (by_owners)
            tw_gen_assign(g, &results[i], &(tw_tile){.regs = &zero});
    }
    tw_reg *runs = by_owners ? tw_gen_is_owner(g, &layout) : NULL;
    bool was_divergent = g->is_divergent;
    g->is_divergent = true;
    const char *label = runs ? tw_gen_begin_if(g, runs) : NULL;
    tw_reg **arguments = TW_NEW_ARRAY(g->c, tw_reg *, op->operand_count);
    tw_reg **yields = TW_NEW_ARRAY(g->c, tw_reg *, op->result_count);
    TW_EACH_INDEX (index, layout.registers) {
        for (int i = 0; i < op->operand_count; i++)
            arguments[i] = tw_tile_at(&tiles[i], index);
        tw_gen_apply(g, op->regions[0], arguments, yields);
        for (int i = 0; i < op->result_count; i++)
            tw_code_move(g->code, tw_tile_at(&results[i], index), yields[i]);
    }
    if (label)
        tw_gen_end_if(g, label);
    g->is_divergent = was_divergent;
    for (int i = 0; i < op->result_count; i++) {
        if (by_owners)
            results[i] = tw_gen_share(g, &results[i], op->results[i]->type.dtype);
        tw_gen_bind(g, op->results[i], &results[i]);
    }
}
