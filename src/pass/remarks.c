#include "pass/remarks.h"

#include "ir/text.h"

static int line_of(const tw_loc *loc)
{
    loc = tw_loc_outside_prelude(loc);
    return loc ? loc->line : 0;
}

void tw_remark_on(tw_compiler *c, tw_remarks *remarks, const tw_op *access, const char *what)
{
    const tw_value *moved =
        access->result_count
            ? access->results[0]
            : access->operands[tw_op_is_block(access) ? TW_BLOCK_VALUE : TW_ACCESS_VALUE];
    tw_remark remark = {
        access->loc,
        tw_format(c, "%s of %s: %s", tw_op_table[access->code].name, tw_type_text(c, moved->type),
                  what),
    };
    TW_PUSH(c, remarks, remark);
    int at = remarks->count - 1;
    for (; at > 0 && line_of(remarks->items[at - 1].loc) > line_of(remark.loc); at--)
        remarks->items[at] = remarks->items[at - 1];
    remarks->items[at] = remark;
}

/* An operand that is irregular already, or NULL. */
static const tw_value *irregular_operand(const tw_addresses *addresses, const tw_op *op, int *axis)
{
    if (tw_view_maps_axes(op)) {
        *axis = tw_view_source_axis(op, *axis);
        return *axis < 0 ? NULL : op->operands[0];
    }
    for (int i = 0; tw_op_has(op, TW_ELEMENTWISE) && i < op->operand_count; i++) {
        if (tw_progress_along(addresses, op->operands[i], *axis).kind == TW_IRREGULAR)
            return op->operands[i];
    }
    return NULL;
}

const char *tw_irregularity_of(tw_compiler *c, const tw_addresses *addresses, const tw_value *tile,
                               int axis)
{
    while (tile->op) {
        const tw_value *earlier = irregular_operand(addresses, tile->op, &axis);
        if (!earlier)
            break;
        tile = earlier;
    }
    const tw_op *op = tile->op ? tile->op : tile->region->owner;
    if (!op)
        return "an argument";
    if (tw_op_is_control(op))
        return tw_format(c, "a tile that the `%s` on line %d changes", tw_op_table[op->code].name,
                         line_of(op->loc));
    if (op->code == TW_OP_LOAD)
        return tw_format(c, "the values loaded on line %d", line_of(op->loc));
    return tw_format(c, "the `%s` on line %d", tw_op_table[op->code].name, line_of(op->loc));
}
