/* Evaluates a tile at an index. Views only change the index, and whatever does not depend on the
   lane becomes scalar code outside the row's loops. */
#include "cpu/nest.h"

#include <stdlib.h>

tw_index tw_nest_index(const tw_nest *n, tw_type type)
{
    tw_index index = {.lane_axis = tw_lane_axis(type)};
    int used = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.shape[axis] > 1 && axis != index.lane_axis)
            index.at[axis] = n->counters.items[used++];
    }
    return index;
}

tw_index tw_index_through(const tw_op *view, const tw_index *index)
{
    tw_index source = {.lane_axis = TW_NO_LANES};
    for (int axis = 0; axis < view->results[0]->type.rank; axis++) {
        int source_axis = tw_view_source_axis(view, axis);
        if (source_axis < 0)
            continue;
        source.at[source_axis] = index->at[axis];
        if (axis == index->lane_axis)
            source.lane_axis = source_axis;
    }
    return source;
}

tw_index tw_index_fixed(const tw_index *index, tw_value *position)
{
    tw_index fixed = *index;
    if (index->lane_axis != TW_NO_LANES)
        fixed.at[index->lane_axis] = position;
    fixed.lane_axis = TW_NO_LANES;
    return fixed;
}

typedef struct {
    int32_t words[2 + TW_MAX_RANK];
    size_t size;
} site_key;

static site_key key_of(const tw_value *tile, const tw_index *index)
{
    site_key key = {{tile->id, index->lane_axis}, (size_t)(2 + tile->type.rank) * sizeof(int32_t)};
    for (int axis = 0; axis < tile->type.rank; axis++)
        key.words[2 + axis] = index->at[axis] ? index->at[axis]->id : -1;
    return key;
}

tw_value *tw_site_get(const tw_map *map, const tw_value *tile, const tw_index *index)
{
    site_key key = key_of(tile, index);
    return tw_map_get(map, key.words, key.size);
}

void tw_site_put(tw_compiler *c, tw_map *map, const tw_value *tile, const tw_index *index,
                 tw_value *value)
{
    site_key key = key_of(tile, index);
    tw_map_put(c, map, key.words, key.size, value);
}

bool tw_nest_computes(const tw_nest *n, const tw_value *tile)
{
    const tw_tile *planned = tw_plan_tile(n->l->plan, tile);
    return planned->recomputed || planned->maker == n->step;
}

tw_value *tw_nest_mask(tw_nest *n, const tw_op *access, const tw_index *index)
{
    tw_value *mask = tw_nest_value(n, access->operands[TW_ACCESS_MASK], index);
    return tw_ir_binary(n->l->b, TW_OP_AND, tw_emit_splat(n->l, mask, n->lanes), n->body->active);
}

bool tw_nest_is_dense(const tw_nest *n, const tw_value *pointers, const tw_index *index)
{
    tw_progress progress = tw_progress_along(n->l->plan->addresses, pointers, index->lane_axis);
    int least = n->l->features->least_masked_bytes;
    bool can_skip_gaps = least > 0 && (int)tw_dtype_size(pointers->type.pointee) >= least;
    return tw_progress_is_dense(progress) && (llabs(progress.step) == 1 || can_skip_gaps);
}

tw_place tw_nest_place(tw_nest *n, const tw_value *pointers, const tw_index *index)
{
    int64_t step = tw_progress_along(n->l->plan->addresses, pointers, index->lane_axis).step;
    tw_value *passed = tw_emit_with(n->l, TW_OP_MUL, n->body->position, step);
    tw_value *origin = tw_site_get(&n->origins, pointers, index);
    return (tw_place){tw_ir_binary(n->l->b, TW_OP_OFFSET, origin, passed), step};
}

static tw_value *load_vector(tw_nest *n, const tw_op *op, const tw_index *index)
{
    tw_lowering *l = n->l;
    const tw_value *pointers = op->operands[TW_ACCESS_POINTER];
    tw_value *mask = tw_nest_mask(n, op, index);
    tw_value *other = tw_value_equals(mask, 1)
                          ? tw_ir_constant(l->b, tw_type_element(op->results[0]->type), 0)
                          : tw_nest_value(n, op->operands[TW_ACCESS_VALUE], index);
    if (tw_value_equals(mask, 0))
        return other;
    other = tw_emit_splat(l, other, n->lanes);
    if (tw_nest_is_dense(n, pointers, index))
        return tw_strided_read(l, tw_nest_place(n, pointers, index), mask, other);
    tw_value *shared = tw_site_get(&n->origins, pointers, index);
    if (shared) {
        tw_value *wanted = tw_emit_op(l, TW_OP_ANY, tw_type_scalar(TW_BOOL), &mask);
        tw_value *zero = tw_ir_constant(l->b, tw_type_element(other->type), 0);
        tw_value *element = tw_emit_guarded(l, op, (tw_value *[]){shared, wanted, zero});
        return tw_ir_select(l->b, mask, tw_emit_splat(l, element, n->lanes), other);
    }
    return tw_emit_gather(l, tw_emit_splat(l, tw_nest_value(n, pointers, index), n->lanes), mask,
                          other);
}

static tw_value *count_up(tw_nest *n, const tw_index *index)
{
    tw_builder *b = n->l->b;
    if (index->lane_axis == TW_NO_LANES)
        return tw_ir_cast(b, index->at[0] ? index->at[0] : tw_emit_index(n->l, 0), TW_I32);
    tw_value *first = tw_emit_splat(n->l, tw_ir_cast(b, n->body->position, TW_I32), n->lanes);
    return tw_ir_binary(b, TW_OP_ADD, tw_ir_iota(b, n->lanes), first);
}

static tw_value *compute(tw_nest *n, const tw_value *tile, const tw_index *index)
{
    const tw_op *op = tile->op;
    if (!tw_nest_computes(n, tile))
        return tw_kept_read(n, tile, index);
    if (tw_plan_tile(n->l->plan, tile)->reads_scratch)
        return tw_kept_rearrange(n, op, index);
    if (op->code == TW_OP_IOTA)
        return count_up(n, index);
    if (tw_op_is_view(op)) {
        tw_index source = tw_index_through(op, index);
        return tw_nest_value(n, op->operands[0], &source);
    }
    if (op->code == TW_OP_LOAD && index->lane_axis != TW_NO_LANES)
        return load_vector(n, op, index);

    tw_value *operands[3];
    TW_INVARIANT(n->l->b->c, op->code == TW_OP_LOAD || tw_op_has(op, TW_ELEMENTWISE));
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = tw_nest_value(n, op->operands[i], index);
    return op->code == TW_OP_LOAD ? tw_emit_guarded(n->l, op, operands)
                                  : tw_lower_elementwise(n->l, op, operands);
}

/* The outermost region in which a single element can be had. */
static tw_region *region_of(const tw_nest *n, const tw_value *tile, const tw_index *index)
{
    tw_region *region = n->row;
    for (int axis = 0; axis < tile->type.rank; axis++) {
        if (index->at[axis] && index->at[axis]->region->depth > region->depth)
            region = index->at[axis]->region;
    }
    return region;
}

tw_value *tw_nest_value(tw_nest *n, const tw_value *tile, const tw_index *index)
{
    tw_builder *b = n->l->b;
    if (tile->type.rank == 0)
        return n->l->scalars[tile->id];
    bool has_lanes = index->lane_axis != TW_NO_LANES;
    tw_map *known = has_lanes ? &n->body->vectors : &n->elements;
    tw_value *value = tw_site_get(known, tile, index);
    if (value)
        return value;
    tw_region *current = b->region;
    if (!has_lanes)
        b->region = region_of(n, tile, index);
    value = compute(n, tile, index);
    b->region = current;
    tw_site_put(b->c, known, tile, index, value);
    return value;
}

tw_value *tw_nest_vector(tw_nest *n, const tw_value *tile)
{
    tw_index index = tw_nest_index(n, tile->type);
    return tw_emit_splat(n->l, tw_nest_value(n, tile, &index), n->lanes);
}
