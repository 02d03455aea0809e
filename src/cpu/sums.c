/* Atomic sums of fp32 whose results are unused. If nothing in the kernel could tell, each worker
   gathers its own and adds them to memory later. */
#include "cpu/lower.h"
#include "device/cpu_abi.h"

typedef TW_LIST(const tw_op *) op_list;

bool tw_is_blind_sum(const int *use_counts, const tw_op *op)
{
    return op->code == TW_OP_ATOMIC && op->attributes[0] == TW_ATOMIC_ADD &&
           !tw_op_is_private_sum(op) && op->results[0]->type.dtype == TW_F32 &&
           use_counts[op->results[0]->id] == 0;
}

typedef struct {
    tw_compiler *c;
    const int *use_counts;
    op_list sums;
    op_list others;
} effects;

static void sort_effects(effects *found, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        bool may_wait =
            tw_is_blind_sum(found->use_counts, op) && op->attributes[2] != TW_SCOPE_SYSTEM;
        op_list *list = may_wait ? &found->sums : &found->others;
        if (tw_op_has(op, TW_UPDATES) && op->code != TW_OP_ASSERT)
            TW_PUSH(found->c, list, op);
        for (int i = 0; i < tw_op_region_count(op); i++)
            sort_effects(found, op->regions[i]);
    }
}

bool tw_sums_can_wait(tw_compiler *c, const tw_function *kernel)
{
    effects found = {.c = c, .use_counts = tw_function_use_counts(c, kernel)};
    sort_effects(&found, kernel->body);
    if (found.sums.count == 0)
        return false;
    const tw_aliases *aliases = tw_aliases_find(c, kernel);
    for (int i = 0; i < found.others.count; i++) {
        const tw_op *other = found.others.items[i];
        /* A barrier, a poll or another atomic may be part of telling someone about the sums. */
        if (tw_op_effects(other) & TW_ORDERS)
            return false;
        for (int j = 0; j < found.sums.count; j++) {
            if (tw_aliases_may_overlap(aliases, other->operands[TW_ACCESS_POINTER],
                                       found.sums.items[j]->operands[TW_ACCESS_POINTER]))
                return false;
        }
    }
    return true;
}

static void sum_later(tw_lowering *l, tw_value *first, tw_value *mask, tw_value *addends)
{
    tw_builder *b = l->b;
    TW_INVARIANT(b->c, tw_type_count(addends->type) <= TW_SUM_LANES);
    tw_value *pending =
        tw_emit_call(l, "tw_cpu_pending_sum", (tw_value *[]){l->context, first}, 2, true);
    tw_value *values = tw_ir_bitcast(b, pending, tw_type_pointer(TW_F32));
    tw_value *flags =
        tw_ir_bitcast(b, tw_emit_with(l, TW_OP_ADD, pending, offsetof(tw_pending_sum, mask)),
                      tw_type_pointer(TW_BOOL));
    tw_value *so_far = tw_emit_read(l, values, addends->type);
    tw_emit_write(l, values,
                  tw_ir_select(b, mask, tw_ir_binary(b, TW_OP_ADD, so_far, addends), so_far));
    tw_emit_write(l, flags, tw_ir_binary(b, TW_OP_OR, tw_emit_read(l, flags, mask->type), mask));
}

static void sum_now(tw_lowering *l, tw_value *first, tw_value *mask, tw_value *addends)
{
    tw_value *values = tw_emit_scratch(l, 0, TW_F32);
    tw_value *flags = tw_emit_scratch(l, TW_RECORD_BYTES / 2, TW_BOOL);
    tw_emit_write(l, values, addends);
    tw_emit_write(l, flags, mask);
    tw_value *arguments[] = {first, values, flags, tw_emit_index(l, tw_type_count(addends->type))};
    tw_emit_call(l, "tw_cpu_atomic_add_f32", arguments, TW_COUNT_OF(arguments), false);
}

void tw_lower_sum(tw_lowering *l, tw_value *first, tw_value *mask, tw_value *addends)
{
    (l->sums_wait ? sum_later : sum_now)(l, first, mask, addends);
}
