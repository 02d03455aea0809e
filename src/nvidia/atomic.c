/* Atomics. Of the threads that hold an element, one does the work and tells the others. */
#include "nvidia/emit.h"
#include "pass/atomics.h"

enum {
    BF16_ATOMIC_VERSION = 78
};

static const char *const names[] = {"add", "min", "max", "and", "or", "xor", "exch"};

const char *tw_gen_atomic_kind(const tw_op *op)
{
    return names[op->attributes[0]];
}

const char *tw_gen_atomic_operation(tw_generator *g, const tw_op *op, tw_dtype dtype)
{
    int bits = 8 * (int)tw_dtype_size(dtype);
    if (op->code == TW_OP_ATOMIC_CAS)
        return tw_format(g->c, "cas.b%d", bits);
    int64_t kind = op->attributes[0];
    if (kind == TW_ATOMIC_MIN || kind == TW_ATOMIC_MAX)
        return tw_format(g->c, "%s.%s", names[kind],
                         tw_integer_type(tw_kind_of(dtype), tw_dtype_is_signed(dtype)));
    if (kind != TW_ATOMIC_ADD)
        return tw_format(g->c, "%s.b%d", names[kind], bits);
    if (dtype == TW_BF16)
        tw_gen_need_version(g, BF16_ATOMIC_VERSION);
    if (bits == 16)
        return dtype == TW_BF16 ? "add.noftz.bf16" : "add.noftz.f16";
    return tw_format(g->c, "add.%c%d", tw_dtype_is_float(dtype) ? 'f' : 'u', bits);
}

void tw_gen_atomic(tw_generator *g, const tw_op *op)
{
    static const char *const orders[] = {"relaxed", "acquire", "release", "acq_rel"};
    static const char *const scopes[] = {"cta", "gpu", "sys", "cta"};
    tw_code *code = g->code;
    tw_atomic_form form = tw_atomic_form_of(op);
    tw_dtype dtype = op->results[0]->type.dtype;
    tw_dtype held = tw_dtype_size(dtype) == 2 ? TW_F16 : dtype;
    bool is_used = g->use_counts[op->results[0]->id] > 0;
    bool is_blind = !is_used && form.kind != TW_ATOMIC_EXCHANGE &&
                    (form.order == TW_ORDER_RELAXED || form.order == TW_ORDER_RELEASE);
    const char *name =
        tw_format(g->c, "%s.%s.%s.global.%s", is_blind ? "red" : "atom", orders[form.order],
                  scopes[form.scope], tw_gen_atomic_operation(g, op, dtype));

    tw_layout layout = tw_layout_of_access(g->layouts, op);
    const tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, &layout);
    tw_reg *is_owner = tw_gen_is_owner(g, &layout);
    tw_tile old = tw_tile_new(g, &layout);
    tw_gen_touch(g, op, &layout);
    TW_EACH_INDEX (index, layout.registers) {
        tw_reg *pointer = tw_tile_at(&tiles[TW_ACCESS_POINTER], index);
        tw_reg *wanted = tw_code_and(code, tw_tile_at(&tiles[TW_ACCESS_MASK], index), is_owner);
        tw_reg *value = tw_gen_bitcast(g, tw_tile_at(&tiles[TW_ACCESS_VALUE], index), dtype, held);
        tw_reg *found = tw_code_variable(code, tw_code_constant(code, value->kind, 0));
        if (op->code == TW_OP_ATOMIC_CAS) {
            tw_reg *expected = tw_tile_at(&tiles[TW_ACCESS_EXPECTED], index);
            tw_code_line(code, TW_LINE_EFFECT, "%g%s %o, [%r], %r, %r", wanted, name, found,
                         pointer, tw_gen_bitcast(g, expected, dtype, held), value);
        } else if (is_blind) {
            tw_code_line(code, TW_LINE_EFFECT, "%g%s [%r], %r", wanted, name, pointer, value);
        } else {
            tw_code_line(code, TW_LINE_EFFECT, "%g%s %o, [%r], %r", wanted, name, found, pointer,
                         value);
        }
        *tw_tile_slot(&old, index) = tw_gen_bitcast(g, found, held, dtype);
    }
    if (is_used)
        old = tw_gen_share(g, &old, dtype);
    tw_gen_bind(g, op->results[0], &old);
}
