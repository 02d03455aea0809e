#include "nvidia/remarks.h"

#include "nvidia/coalesce.h"

/* The index bit that steps by this many bytes, or 0. */
static uint32_t bit_stepping(const tw_facts *pointer, uint32_t bits, int64_t bytes)
{
    TW_EACH_BIT (bit, bits & pointer->exact)
        if (pointer->steps[tw_bit_position(bit)] == bytes)
            return bit;
    return 0;
}

static const char *why_apart(const tw_generator *g, const tw_value *pointers)
{
    int axis = tw_type_inner_axis(pointers->type);
    tw_progress progress = tw_progress_along(g->addresses, pointers, axis);
    if (progress.kind == TW_IRREGULAR)
        return tw_format(g->c, "its addresses come from %s",
                         tw_irregularity_of(g->c, g->addresses, pointers, axis));
    if (progress.kind == TW_STRIDED)
        return "its stride is known only at run time";
    return progress.step == 1 ? "its offsets are not known to start at a multiple of more elements"
                              : "its elements are not consecutive";
}

/* What keeps the next index bit out of a vector of `bytes`. */
static const char *why_no_wider(const tw_generator *g, const tw_op *op, int vector_bits,
                                int64_t bytes)
{
    const tw_facts *facts = g->facts.hoped;
    const tw_value *pointers = op->operands[TW_ACCESS_POINTER];
    uint32_t all = tw_index_mask(pointers->type);
    if (tw_op_has(op, TW_ORDERS))
        return "atomics take one element";
    if (tw_access_vector(facts, op, all).count > vector_bits)
        return tw_type_count(pointers->type) >> vector_bits <= 1 << g->thread_bits
                   ? "a thread has no more of the tile; use a larger one, or fewer warps"
                   : "it shares the layout of the tiles that it is used with";
    uint32_t next = bit_stepping(&facts[pointers->id], all, bytes);
    if (!next)
        return why_apart(g, pointers);
    if (!(next & tw_facts_invariant(&facts[op->operands[TW_ACCESS_MASK]->id])))
        return "its mask may change within more; a bound that is a multiple of 16 cannot";
    return "its addresses are not known to be aligned to more";
}

static void remark_on_region(const tw_generator *g, const tw_region *region, tw_remarks *remarks)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; tw_op_is_control(op) && i < tw_op_region_count(op); i++)
            remark_on_region(g, op->regions[i], remarks);
        if (tw_op_is_block(op))
            tw_remark_on(g->c, remarks, op, "by the copy engine, where it is aligned to 16 bytes");
        bool is_access = op->code == TW_OP_LOAD || op->code == TW_OP_STORE ||
                         op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS;
        if (!is_access || tw_type_count(op->operands[TW_ACCESS_POINTER]->type) == 1)
            continue;
        tw_layout layout = tw_layout_of_access(g->layouts, op);
        int bits = tw_access_vector(g->facts.hoped, op, layout.registers).count;
        int bytes = (int)tw_dtype_size(op->operands[TW_ACCESS_VALUE]->type.dtype) << bits;
        const char *what = tw_format(g->c, "%d bytes at a time", bytes);
        if (bytes < TW_VECTOR_BYTES)
            what = tw_format(g->c, "%s, as %s", what, why_no_wider(g, op, bits, bytes));
        tw_remark_on(g->c, remarks, op, what);
    }
}

tw_remarks tw_gen_remark(const tw_generator *g, const tw_function *kernel)
{
    tw_remarks remarks = {0};
    remark_on_region(g, kernel->body, &remarks);
    return remarks;
}
