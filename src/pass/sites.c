#include "pass/sites.h"

_Static_assert((int)TW_SITE_MAX_RANK == (int)TW_MAX_RANK, "a site holds any shape");

tw_fault_site tw_site_of(const tw_function *kernel, const tw_op *op, tw_type type,
                         tw_fault_kind kind)
{
    const tw_loc *loc = tw_loc_outside_prelude(op->loc);
    tw_fault_site site = {
        .kind = kind,
        .kernel = kernel->name,
        .file = loc ? loc->file : "",
        .line = loc ? loc->line : 0,
        .column = loc ? loc->column : 0,
        .element_size = (int)tw_dtype_size(type.pointee),
        .rank = type.rank,
        .text = op->text,
    };
    for (int i = 0; i < type.rank; i++)
        site.shape[i] = type.shape[i];
    return site;
}

tw_fault_kind tw_access_fault_kind(const tw_op *access)
{
    if (access->code == TW_OP_LOAD)
        return TW_FAULT_LOAD;
    return access->code == TW_OP_STORE ? TW_FAULT_STORE : TW_FAULT_ATOMIC;
}

tw_value *tw_lane_numbers(tw_builder *b, tw_type shaped)
{
    return tw_ir_reshape(b, tw_ir_iota(b, (int32_t)tw_type_count(shaped)), shaped);
}

tw_op *tw_site_assert(tw_builder *b, const tw_fault_site *site, tw_value *holds, tw_value **details,
                      int count)
{
    details[TW_DETAIL_LANE] = tw_ir_cast(b, tw_lane_numbers(b, holds->type), TW_I64);
    tw_value *operands[1 + TW_DETAIL_COUNT] = {holds};
    for (int i = 0; i < count; i++)
        operands[1 + i] = details[i];
    tw_op_spec spec = {
        .code = TW_OP_ASSERT,
        .operands = operands,
        .operand_count = 1 + count,
        .text = tw_fault_site_text(b->c, site),
    };
    return tw_ir_append(b, &spec);
}
