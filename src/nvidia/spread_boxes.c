/* The copy engine can leave the gaps that tcgen05 wants in e2m1 beside fp8. */
#include "nvidia/canonical.h"
#include "nvidia/scaled.h"
#include "nvidia/tensor_sums.h"
#include "nvidia/tma.h"

/* Whether a product takes the loaded tile's rows as the lines of a spread factor. */
static bool feeds_spread_factor(const tw_generator *g, const tw_op *load)
{
    if (load->code != TW_OP_BLOCK_LOAD || tw_block_lists_rows(load))
        return false;
    tw_type type = tw_block_type(load);
    if (type.rank != 2 || type.dtype != TW_U8 || type.shape[1] < TW_SPREAD_BOX_BYTES ||
        type.shape[0] < TW_ATOM_LINES)
        return false;
    for (const tw_op *op = load; op; op = op->next) {
        for (int side = 0; side < 2 && tw_is_tensor_product(g, op); side++) {
            const tw_value *codes = op->operands[side];
            const tw_op *turn = tw_value_defined_by(codes, TW_OP_PERMUTE);
            const tw_value *rows = !side ? codes : turn ? turn->operands[0] : NULL;
            if (rows == load->results[0] && tw_scaled_is_spread(op, side))
                return true;
        }
    }
    return false;
}

static bool all_that_share_map_do(const tw_generator *g, const tw_op *load, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (tw_op_is_block(op) && tw_blocks_share_map(op, load) && !feeds_spread_factor(g, op))
            return false;
        for (int i = 0; i < tw_op_region_count(op); i++)
            if (!all_that_share_map_do(g, load, op->regions[i]))
                return false;
    }
    return true;
}

tw_box_plan tw_gen_box_plan(const tw_generator *g, const tw_op *op)
{
    tw_box_plan plan = tw_box_plan_make(op);
    const tw_region *body = op->parent;
    while (body->outer)
        body = body->outer;
    if (!plan.recipe.step_count || !feeds_spread_factor(g, op) ||
        !all_that_share_map_do(g, op, body))
        return plan;
    tw_type type = tw_block_type(op);
    tw_bit_list along = {0};
    tw_bit_list across = {0};
    tw_bit_list_add(&along, tw_axis_mask(type, 1));
    tw_bit_list_add(&across, tw_axis_mask(type, 0));
    plan.arrangement = tw_canonical_spread(&along, &across);
    plan.cuts |= along.mask & -(uint32_t)TW_SPREAD_BOX_BYTES;
    plan.recipe.type = TW_MAP_SPREAD;
    plan.recipe.box[0] = 2 * TW_SPREAD_BOX_BYTES;
    plan.recipe.swizzle = (uint32_t)tw_bit_position(2 * TW_SPREAD_BOX_BYTES / TW_VECTOR_BYTES);
    return plan;
}
