#include "nvidia/tensor_sums.h"

#include "nvidia/flights.h"

bool tw_is_tensor_product(const tw_generator *g, const tw_op *op)
{
    return op && op->code == TW_OP_DOT && tw_layouts_engine(g->layouts, op) == TW_DOT_TCGEN05;
}

static bool encloses_products(const tw_generator *g, const tw_op *op)
{
    for (int i = 0; tw_op_is_control(op) && i < tw_op_region_count(op); i++)
        if (tw_has_tensor_products(g, op->regions[i]))
            return true;
    return false;
}

bool tw_has_tensor_products(const tw_generator *g, const tw_region *region)
{
    TW_EACH_OP (op, region)
        if (tw_is_tensor_product(g, op) || encloses_products(g, op))
            return true;
    return false;
}

void tw_sums_fetch(tw_generator *g, const tw_value *value)
{
    const tw_tensor_tile *tensor = g->holdings[value->id].tensor;
    if (!tensor)
        return;
    tw_products_vacate(g, tensor);
    tw_tile tile = tw_tensor_load(g, tensor);
    tw_gen_bind(g, value, &tile);
}

void tw_sums_bind(tw_generator *g, const tw_value *value, tw_tensor_tile *tensor)
{
    tw_gen_declare(g, value)->tensor = tensor;
    tensor->occupant = value;
}

/* A region that has products of its own starts with none in flight, and so does a way out. */
void tw_sums_before_op(tw_generator *g, const tw_op *op)
{
    if (!g->tensor || g->is_divergent)
        return;
    bool may_leave = g->failed && (op->code == TW_OP_ASSERT || op->regions[0]);
    if (may_leave || encloses_products(g, op))
        tw_products_finish(g);
    for (int i = 0; i < op->operand_count; i++)
        if (i != TW_DOT_ADDEND || !tw_is_tensor_product(g, op))
            tw_sums_fetch(g, op->operands[i]);
    tw_values captures = {0};
    if (tw_op_is_control(op))
        tw_op_captures(g->c, op, &captures);
    for (int i = 0; i < captures.count; i++)
        tw_sums_fetch(g, captures.items[i]);
}

void tw_sums_after_region(tw_generator *g, const tw_region *region)
{
    if (!g->tensor || !tw_has_tensor_products(g, region))
        return;
    tw_products_finish(g);
    for (int i = 0; i < region->yields.count; i++)
        tw_sums_fetch(g, region->yields.items[i]);
}

static bool stays_in_tensor_memory(const tw_generator *g, const tw_region *body, int position)
{
    const tw_value *sums = body->yields.items[position];
    for (int i = 0; i < position; i++)
        if (body->yields.items[i] == sums)
            return false;
    return sums->region == body && tw_is_tensor_product(g, sums->op);
}

static bool is_only_added_to(const tw_generator *g, const tw_value *argument)
{
    TW_EACH_OP (op, argument->region)
        if (tw_is_tensor_product(g, op) && op->operands[2] == argument)
            return g->use_counts[argument->id] == 1;
    return false;
}

tw_carried_sums tw_sums_before_loop(tw_generator *g, const tw_op *loop, tw_tile *variables)
{
    const tw_region *body = loop->regions[0];
    if (!g->tensor || !tw_has_tensor_products(g, body))
        return (tw_carried_sums){0};
    tw_carried_sums carried = {loop, TW_NEW_ARRAY(g->c, tw_tensor_tile *, loop->result_count),
                               tw_code_variable(g->code, tw_code_truth(g->code, false))};
    bool has_stored = false;
    tw_tensor_memory_publish(g);
    for (int i = 0; i < loop->result_count; i++) {
        if (!stays_in_tensor_memory(g, body, i))
            continue;
        tw_layout layout = tw_layout_of(g->layouts, body->yields.items[i]);
        tw_tensor_tile *tensor = carried.tensors[i] =
            tw_tensor_tile_new(g, loop->results[i]->type, &layout);
        variables[i] = (tw_tile){0};
        tw_value *first = loop->operands[TW_FOR_CARRIED + i];
        uint64_t bits = 0;
        if (tw_value_constant(first, &bits) && !bits &&
            is_only_added_to(g, body->arguments.items[1 + i])) {
            tensor->starts_unwritten = true;
            tw_tensor_touch(g, tensor, TW_TENSOR_KEEP);
        } else {
            tw_tile tile = tw_gen_get(g, first, &layout);
            tw_tensor_store(g, tensor, &tile);
            has_stored = true;
        }
    }
    if (has_stored)
        tw_tensor_wait_for_stores(g);
    return carried;
}

static void bind_carried(tw_generator *g, const tw_carried_sums *carried, tw_value *const *values)
{
    tw_reg *has_run = tw_code_variable(g->code, carried->has_run);
    for (int i = 0; i < carried->loop->result_count; i++) {
        tw_tensor_tile *tensor = carried->tensors[i];
        if (!tensor)
            continue;
        tensor->is_written = tensor->starts_unwritten ? has_run : tw_code_truth(g->code, true);
        tw_sums_bind(g, values[i], tensor);
    }
}

static bool products_go_on(const tw_generator *g)
{
    return g->flights && g->flights->outlasting;
}

void tw_tensor_keep_in_flight(tw_generator *g, const tw_tensor_tile *tensor)
{
    if (!products_go_on(g))
        return;
    tw_block *current = g->code->block;
    g->code->block = current->outer;
    tw_tensor_touch(g, tensor, TW_TENSOR_KEEP);
    g->code->block = current;
}

void tw_sums_begin_trip(tw_generator *g, const tw_carried_sums *carried)
{
    if (!carried->loop)
        return;
    const tw_region *body = carried->loop->regions[0];
    g->tensor->is_behind = products_go_on(g);
    bind_carried(g, carried, body->arguments.items + 1);
    for (int i = 0; i < body->yields.count; i++)
        if (carried->tensors[i])
            tw_gen_declare(g, body->yields.items[i])->tensor = carried->tensors[i];
}

void tw_sums_end_trip(tw_generator *g, const tw_carried_sums *carried)
{
    if (!carried->loop)
        return;
    const tw_values *yields = &carried->loop->regions[0]->yields;
    for (int i = 0; i < yields->count; i++)
        if (!carried->tensors[i])
            tw_sums_fetch(g, yields->items[i]);
    tw_products_end_trip(g, products_go_on(g));
    tw_code_move(g->code, carried->has_run, tw_code_truth(g->code, true));
}

void tw_sums_after_loop(tw_generator *g, const tw_carried_sums *carried)
{
    if (!carried->loop)
        return;
    tw_products_end_loop(g);
    bind_carried(g, carried, carried->loop->results);
}
