#include "pass/lanewise.h"

#include "pass/pass.h"

tw_lanewise tw_lanewise_open(tw_builder *b, tw_value *guard, tw_value *const *inputs, int count)
{
    tw_lanewise open = {.lanes = TW_NEW_ARRAY(b->c, tw_value *, count)};
    TW_PUSH(b->c, &open.tiles, guard);
    if (guard->type.rank > 0) {
        /* Not marked as repeating, so that nothing is hoisted past the guard. */
        open.map = tw_ir_open(b, false);
        tw_ir_argument(b, open.map, tw_type_scalar(TW_BOOL));
    }
    for (int i = 0; i < count; i++) {
        open.lanes[i] = tw_value_uniform(inputs[i]);
        if (open.lanes[i])
            continue;
        TW_PUSH(b->c, &open.tiles, inputs[i]);
        open.lanes[i] = tw_ir_argument(b, open.map, tw_type_element(inputs[i]->type));
    }
    open.taken = tw_ir_open(b, false);
    return open;
}

tw_value **tw_lanewise_close(tw_builder *b, const tw_lanewise *open, tw_value *const *yields,
                             int count)
{
    tw_ir_close(b, yields, count);
    tw_region *skipped = tw_ir_open(b, false);
    tw_value **zeros = TW_NEW_ARRAY(b->c, tw_value *, count);
    for (int i = 0; i < count; i++)
        zeros[i] = tw_ir_constant(b, yields[i]->type, 0);
    tw_ir_close(b, zeros, count);

    tw_value *guard = open->map ? open->map->arguments.items[0] : open->tiles.items[0];
    tw_op *branch = tw_ir_if(b, guard, false, open->taken, skipped);
    if (!open->map)
        return branch->results;
    tw_ir_close(b, branch->results, count);
    return tw_ir_map(b, open->tiles.items, open->tiles.count, open->map)->results;
}

bool tw_map_is_guarded(const tw_op *map)
{
    const tw_region *body = map->regions[0];
    const tw_op *branch = body->first;
    if (!branch || branch != body->last || branch->code != TW_OP_IF ||
        branch->operands[0] != body->arguments.items[0] || branch->regions[1]->first)
        return false;
    for (int i = 0; i < body->yields.count; i++) {
        const tw_value *yield = body->yields.items[i];
        uint64_t bits = 0;
        if (yield->op == branch)
            yield = branch->regions[1]->yields.items[yield->position];
        if (!tw_value_constant(yield, &bits) || bits != 0)
            return false;
    }
    return true;
}
