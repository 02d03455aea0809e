/* Takes the ops in order, and hands each to the file that spells it. */
#include "nvidia/roles.h"
#include "nvidia/tensor_sums.h"
#include "nvidia/tma.h"

void tw_gen_need_version(tw_generator *g, int ptx_version)
{
    g->ptx_version = ptx_version > g->ptx_version ? ptx_version : g->ptx_version;
}

void tw_gen_use(tw_generator *g, unsigned features)
{
    TW_INVARIANT(g->c, (g->request->chip->features & features) == features);
    g->features_used |= features;
    tw_gen_need_version(g, tw_chip_ptx_version(g->request->chip, features));
}

tw_reg *tw_gen_grid(tw_generator *g, tw_opcode code, int axis)
{
    static const char *const axes[] = {"x", "y", "z"};
    return tw_code_value(g->code, TW_B32, "mov.u32 %=, %s.%s",
                         code == TW_OP_PROGRAM_ID ? "%ctaid" : "%nctaid", axes[axis]);
}

tw_reg *tw_gen_parameter(tw_generator *g, int number, tw_dtype dtype)
{
    int size = (int)tw_dtype_size(dtype);
    tw_reg *word = tw_code_value(g->code, size == 8 ? TW_B64 : TW_B32, "ld.param.u%d %=, [$p%d]",
                                 8 * size, number);
    return tw_gen_from_word(g, word, dtype);
}

void tw_gen_bind_parameters(tw_generator *g, const tw_function *kernel)
{
    const tw_values *arguments = &kernel->body->arguments;
    for (int i = 0; i < arguments->count; i++)
        tw_gen_bind_scalar(g, arguments->items[i],
                           tw_gen_parameter(g, i, arguments->items[i]->type.dtype));
}

static void emit_formula(tw_generator *g, const tw_op *op)
{
    const tw_value *result = op->results[0];
    if (!result->type.rank && tw_op_has(op, TW_ELEMENTWISE)) {
        tw_reg *operands[3] = {0};
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = tw_gen_scalar(g, op->operands[i]);
        tw_gen_bind_scalar(g, result, tw_gen_elementwise(g, op, operands));
    } else if (tw_layouts_holds(g->layouts, result)) {
        tw_layout layout = tw_layout_of(g->layouts, result);
        tw_tile tile = tw_gen_compute(g, op, &layout);
        tw_gen_bind(g, result, &tile);
    } else {
        tw_gen_declare(g, result);
    }
}

/* Scalar code can have no barriers, so its accesses are announced ahead of it. */
static void announce_accesses(tw_generator *g, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            announce_accesses(g, op->regions[i]);
        if (tw_op_has(op, TW_READS | TW_WRITES) && op->code != TW_OP_IMPURE_ASM)
            tw_gen_touch(g, op, NULL);
    }
}

static void emit_with_scalar_code(tw_generator *g, const tw_op *op)
{
    announce_accesses(g, op->regions[0]);
    if (op->code == TW_OP_REDUCE)
        tw_gen_reduce(g, op);
    else if (op->code == TW_OP_SCAN)
        tw_gen_scan(g, op);
    else
        tw_gen_map(g, op);
    /* A barrier may have come between the announcement and the accesses. */
    if (tw_op_effects(op) && !g->is_divergent)
        tw_code_barrier(g->code);
}

static void emit_impure_assembly(tw_generator *g, const tw_op *op)
{
    if (!g->is_divergent)
        tw_code_touch(g->code, (tw_touch){.synchronises = true});
    tw_gen_assembly(g, op);
}

static void dispatch(tw_generator *g, const tw_op *op)
{
    switch (op->code) {
    case TW_OP_CONSTANT:
        tw_gen_bind_scalar(g, op->results[0],
                           tw_code_constant(g->code, tw_kind_of(op->results[0]->type.dtype),
                                            (uint64_t)op->attributes[0]));
        break;
    case TW_OP_PROGRAM_ID:
    case TW_OP_NUM_PROGRAMS:
        tw_gen_bind_scalar(g, op->results[0], tw_gen_grid(g, op->code, (int)op->attributes[0]));
        break;
    case TW_OP_LOAD:
        tw_gen_load(g, op);
        break;
    case TW_OP_STORE:
        tw_gen_store(g, op);
        break;
    case TW_OP_ATOMIC:
    case TW_OP_ATOMIC_CAS:
        tw_gen_atomic(g, op);
        break;
    case TW_OP_BLOCK_LOAD:
        tw_gen_block_load(g, op);
        break;
    case TW_OP_BLOCK_STORE:
    case TW_OP_BLOCK_ATOMIC:
        tw_gen_block_store(g, op);
        break;
    case TW_OP_BARRIER:
        if (!g->is_divergent)
            tw_code_barrier(g->code);
        break;
    case TW_OP_PRINT:
        tw_gen_print(g, op);
        break;
    case TW_OP_ASSERT:
        tw_gen_assert(g, op);
        break;
    case TW_OP_ASM:
        tw_gen_assembly(g, op);
        break;
    case TW_OP_IMPURE_ASM:
        emit_impure_assembly(g, op);
        break;
    case TW_OP_REDUCE:
    case TW_OP_SCAN:
    case TW_OP_MAP:
        emit_with_scalar_code(g, op);
        break;
    case TW_OP_DOT:
        tw_gen_dot(g, op);
        break;
    case TW_OP_GATHER:
        tw_gen_gather(g, op);
        break;
    case TW_OP_HISTOGRAM:
        tw_gen_histogram(g, op);
        break;
    case TW_OP_IF:
        tw_gen_if(g, op);
        break;
    case TW_OP_FOR:
        tw_gen_for(g, op);
        break;
    case TW_OP_WHILE:
        tw_gen_while(g, op);
        break;
    default:
        TW_INVARIANT(g->c, op->code == TW_OP_IOTA || tw_op_has(op, TW_ELEMENTWISE) ||
                               tw_op_moves_elements(op));
        emit_formula(g, op);
    }
}

void tw_gen_emit_op(tw_generator *g, const tw_op *op)
{
    g->code->loc = op->loc;
    if (g->is_producer && tw_producer_deals_with(g, op))
        return;
    tw_sums_before_op(g, op);
    dispatch(g, op);
    if (!g->failed || g->is_divergent || tw_op_is_control(op))
        return;
    if (op->code == TW_OP_ASSERT ||
        (op->regions[0] && tw_region_has_op(op->regions[0], TW_OP_ASSERT)))
        tw_gen_leave_if_failed(g);
}

void tw_gen_emit_region(tw_generator *g, const tw_region *region)
{
    TW_EACH_OP (op, region)
        tw_gen_emit_op(g, op);
    tw_sums_after_region(g, region);
}

void tw_gen_apply(tw_generator *g, const tw_region *region, tw_reg *const *arguments,
                  tw_reg **results)
{
    bool was_divergent = g->is_divergent;
    g->is_divergent = true;
    for (int i = 0; i < region->arguments.count; i++)
        tw_gen_bind_scalar(g, region->arguments.items[i], arguments[i]);
    tw_gen_emit_region(g, region);
    for (int i = 0; i < region->yields.count; i++)
        results[i] = tw_gen_scalar(g, region->yields.items[i]);
    g->is_divergent = was_divergent;
    g->code->loc = region->owner->loc;
}
