/* Checked mode. An assertion goes ahead of each access: every live lane lies within the argument
   that its pointer came from, and no int32 wrapped on the way there. A tile's range, a few scalar
   ops, nearly always shows as much; its lanes are looked at only if not. Runs before any folding.
 */
#include "base/text.h"
#include "pass/alias.h"
#include "pass/live_range.h"
#include "pass/pass.h"
#include "pass/sites.h"

typedef struct {
    tw_tracer tracer;
    const tw_function *kernel;
    const tw_aliases *aliases;
    const bool *is_dropped; /* by the id of a load's result */
} checker;

_Static_assert(offsetof(checker, tracer) == 0, "tracing takes the rewriter's state for its own");

/* Only those that the pointer may come from are spelled out. */
static const char *argument_names(tw_compiler *c, const checker *k, const tw_value *pointer)
{
    tw_text names = {.c = c};
    for (int i = 0; i < k->kernel->parameters.count; i++) {
        const char *name = k->kernel->parameters.items[i].name;
        if (tw_aliases_may_come_from(k->aliases, pointer, i))
            tw_text_printf(&names, "%d=%s ", i, name ? name : "");
    }
    return tw_text_string(&names);
}

static int64_t element_size(const tw_op *access)
{
    return (int64_t)tw_dtype_size(access->operands[TW_ACCESS_POINTER]->type.pointee);
}

static void check_lanes(tw_rewriter *r, const tw_op *op)
{
    const checker *k = r->state;
    tw_builder *b = r->b;
    const tw_value *pointer = op->operands[TW_ACCESS_POINTER];
    tw_trace trace = tw_trace_of(r, pointer);
    tw_value *offset = trace.shadows[TW_SHADOW_OFFSET];
    tw_value *exact = trace.shadows[TW_SHADOW_EXACT];
    tw_value *last = tw_ir_binary(b, TW_OP_SUB, trace.shadows[TW_SHADOW_END],
                                  tw_ir_integer(b, offset->type, element_size(op)));
    tw_value *is_right = tw_ir_binary(
        b, TW_OP_AND, tw_ir_binary(b, TW_OP_LE, trace.shadows[TW_SHADOW_BEGIN], offset),
        tw_ir_binary(b, TW_OP_LE, offset, last));
    if (exact != offset)
        is_right = tw_ir_binary(b, TW_OP_AND, is_right, tw_ir_binary(b, TW_OP_EQ, offset, exact));
    tw_value *is_masked = tw_ir_not(b, tw_rewrite_operand(r, op, TW_ACCESS_MASK));
    tw_value *details[TW_DETAIL_COUNT] = {
        [TW_DETAIL_OFFSET] = offset,
        [TW_DETAIL_EXACT] = exact,
        [TW_DETAIL_BEGIN] = trace.shadows[TW_SHADOW_BEGIN],
        [TW_DETAIL_END] = trace.shadows[TW_SHADOW_END],
        [TW_DETAIL_ORIGIN] = trace.shadows[TW_SHADOW_ORIGIN],
    };
    tw_fault_site site = tw_site_of(k->kernel, op, pointer->type, tw_access_fault_kind(op));
    site.text = argument_names(b->c, k, pointer);
    tw_site_assert(b, &site, tw_ir_binary(b, TW_OP_OR, is_right, is_masked), details,
                   TW_DETAIL_COUNT);
}

static tw_value *is_plainly_right(tw_rewriter *r, const tw_op *op)
{
    tw_builder *b = r->b;
    tw_range live = tw_live_range(r, op->operands[TW_ACCESS_POINTER], op->operands[TW_ACCESS_MASK]);
    tw_value *above = tw_ir_binary(b, TW_OP_LE, tw_ir_integer(b, live.low->type, 0), live.low);
    tw_value *below =
        tw_ir_binary(b, TW_OP_LE, live.high, tw_ir_integer(b, live.high->type, -element_size(op)));
    return tw_ir_binary(b, TW_OP_AND, live.holds, tw_ir_binary(b, TW_OP_AND, above, below));
}

static void check_range_then_lanes(tw_rewriter *r, const tw_op *op)
{
    tw_value *is_doubtful = tw_ir_not(r->b, is_plainly_right(r, op));
    tw_region *look = tw_ir_open(r->b, false);
    check_lanes(r, op);
    tw_ir_close(r->b, NULL, 0);
    tw_region *skip = tw_ir_open(r->b, false);
    tw_ir_close(r->b, NULL, 0);
    tw_ir_if(r->b, is_doubtful, true, look, skip);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    const checker *k = r->state;
    if (op->code == TW_OP_ASSERT && op->operand_count == 1) {
        tw_fault_site site = tw_site_of(k->kernel, op, op->operands[0]->type, TW_FAULT_ASSERTION);
        tw_site_assert(r->b, &site, tw_rewrite_operand(r, op, 0), (tw_value *[1]){0}, 1);
        return;
    }
    if (op->code == TW_OP_LOAD && k->is_dropped[op->results[0]->id]) {
        r->copies[op->results[0]->id] = tw_rewrite_operand(r, op, TW_ACCESS_VALUE);
        return;
    }
    bool is_access = op->code == TW_OP_LOAD || op->code == TW_OP_STORE ||
                     op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS;
    if (is_access && op->operands[TW_ACCESS_POINTER]->type.rank)
        check_range_then_lanes(r, op);
    else if (is_access)
        check_lanes(r, op);
    tw_trace_copy(r, op);
}

static void note_load(tw_rewriter *r, const tw_op *op)
{
    const tw_value **loaded = r->state;
    tw_rewrite_copy(r, op);
    if (op->code == TW_OP_LOAD && !tw_op_is_volatile(op))
        loaded[op->results[0]->id] = r->copies[op->results[0]->id];
}

/* Kernels leave it to the compiler to drop loads that they turn out not to need, wherever those
   point. A trial of folding shows which they are. */
static const bool *find_dropped_loads(tw_compiler *c, const tw_function *kernel)
{
    const tw_value **loaded = TW_NEW_ARRAY(c, const tw_value *, kernel->value_count);
    const int *use_counts = tw_function_use_counts(c, tw_rewrite(c, kernel, note_load, loaded));
    bool *is_dropped = TW_NEW_ARRAY(c, bool, kernel->value_count);
    for (int id = 0; id < kernel->value_count; id++)
        is_dropped[id] = loaded[id] && !use_counts[loaded[id]->id];
    return is_dropped;
}

tw_function *tw_pass_add_checks(tw_compiler *c, tw_function *kernel)
{
    kernel = tw_pass_spell_blocks(c, kernel);
    checker k = {.tracer = tw_tracer_begin(c, kernel), .kernel = kernel};
    k.aliases = tw_aliases_find(c, kernel);
    k.is_dropped = find_dropped_loads(c, kernel);
    return tw_rewrite(c, kernel, visit, &k);
}
