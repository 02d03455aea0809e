/* Loads, stores and asynchronous copies of global memory, a vector at a time.

   A vector that rests on facts with doubts (facts.h) is used only once a test has settled them.
   If the test fails, the same elements go one at a time. */
#include "nvidia/coalesce.h"
#include "nvidia/emit.h"
#include "pass/address.h"
#include "pass/atomics.h"

enum {
    MAX_FOLDED_STEP = 1 << 20 /* a sum of these fits an instruction's own offset */
};

typedef struct {
    const tw_op *op;
    tw_dtype dtype;
    tw_layout layout;
    tw_tile values;          /* to be stored, or for masked lanes */
    tw_tile loaded;          /* the result of a load */
    const tw_staged *staged; /* where a copy goes */
} access;

/* The operands of the instructions for some or all of an access's layout. */
typedef struct {
    tw_bit_list vector;
    const tw_facts *facts; /* of the pointers */
    uint32_t folded;       /* the index bits whose steps are in the instruction */
    tw_tile pointers;
    tw_tile masks;
} addressing;

void tw_gen_touch(tw_generator *g, const tw_op *op, const tw_layout *layout)
{
    if (g->is_divergent)
        return;
    const tw_value *pointer = op->operands[TW_ACCESS_POINTER];
    tw_touch touch = {.writes = tw_op_has(op, TW_WRITES), .pointer = pointer};
    touch.synchronises =
        tw_op_has(op, TW_ORDERS) && tw_atomic_form_of(op).order != TW_ORDER_RELAXED;
    if (layout) {
        touch.layout = *layout;
        bool is_by_owners = touch.writes || tw_op_is_volatile(op) || !tw_gen_copy_bits(g, layout);
        touch.is_private = is_by_owners && (!tw_index_mask(pointer->type) ||
                                            tw_address_is_distinct(g->addresses, pointer));
    }
    tw_code_touch(g->code, touch);
}

static addressing address(tw_generator *g, const tw_op *op, const tw_facts *facts,
                          const tw_layout *layout)
{
    const tw_value *pointer = op->operands[TW_ACCESS_POINTER];
    addressing at = {tw_access_vector(facts, op, layout->registers), .facts = &facts[pointer->id]};
    TW_EACH_BIT (bit, layout->registers & at.facts->exact) {
        int64_t step = at.facts->steps[tw_bit_position(bit)];
        at.folded |= step > -MAX_FOLDED_STEP && step < MAX_FOLDED_STEP ? bit : 0;
    }
    tw_layout firsts = tw_layout_without(layout, at.folded);
    at.pointers = tw_gen_get(g, pointer, &firsts);
    firsts = tw_layout_without(layout, at.vector.mask);
    at.masks = tw_gen_get(g, op->operands[TW_ACCESS_MASK], &firsts);
    return at;
}

static int folded_offset(const addressing *at, uint32_t index)
{
    int64_t offset = 0;
    TW_EACH_BIT (bit, index & at->folded)
        offset += at->facts->steps[tw_bit_position(bit)];
    return (int)offset;
}

static void load_vector(tw_generator *g, const access *a, const addressing *at, uint32_t first,
                        const tw_tile *into)
{
    static const char *const names[] = {
        [TW_LOAD_PLAIN] = "ld.global",
        [TW_LOAD_VOLATILE] = "ld.volatile.global",
        [TW_LOAD_COHERENT] = "ld.global.cg",
    };
    bool is_volatile = tw_op_is_volatile(a->op);
    tw_reg *wanted = tw_code_and(g->code, tw_tile_at(&at->masks, first), g->guard);
    if (is_volatile)
        wanted = tw_code_and(g->code, wanted, tw_gen_is_owner(g, &a->layout));
    int bytes = (int)tw_dtype_size(a->dtype) << at->vector.count;
    tw_reg *words[4];
    int count = tw_gen_new_words(g, a->dtype, bytes, words);
    if (!tw_reg_is(wanted, 1)) {
        tw_reg *others[4];
        tw_gen_pack(g, &a->values, a->dtype, first, &at->vector, others);
        for (int i = 0; i < count; i++)
            tw_code_move(g->code, words[i], others[i]);
    }
    tw_code_line(g->code, is_volatile ? TW_LINE_EFFECT : TW_LINE_REMOVABLE, "%g%s.%s %O, [%r+%d]",
                 wanted, names[a->op->attributes[0]], tw_transfer_type(a->dtype, bytes), words,
                 count, tw_tile_at(&at->pointers, first), folded_offset(at, first));
    tw_gen_unpack(g, into, a->dtype, first, &at->vector, words);
}

static void store_vector(tw_generator *g, const access *a, const addressing *at, uint32_t first)
{
    tw_reg *wanted =
        tw_code_and(g->code, tw_tile_at(&at->masks, first), tw_gen_is_owner(g, &a->layout));
    tw_reg *words[4];
    int count = tw_gen_pack(g, &a->values, a->dtype, first, &at->vector, words);
    tw_code_line(g->code, TW_LINE_EFFECT, "%gst.global.%s [%r+%d], %R", wanted,
                 tw_transfer_type(a->dtype, (int)tw_dtype_size(a->dtype) << at->vector.count),
                 tw_tile_at(&at->pointers, first), folded_offset(at, first), words, count);
}

/* A vector that is masked off reads no bytes, and is filled with zeros. */
static void copy_vector(tw_generator *g, const access *a, const addressing *at, uint32_t first)
{
    int bytes = (int)tw_dtype_size(a->dtype) << at->vector.count;
    int offset = 0;
    tw_reg *to = tw_staged_address(g, a->staged, a->layout.thread, first, &offset);
    tw_reg *copies = tw_code_and(g->code, g->guard, tw_gen_is_owner(g, &a->layout));
    /* `cp.async` takes whole words, and passes L1 by only with whole vectors. */
    if (bytes < (a->op->attributes[0] == TW_LOAD_COHERENT ? TW_VECTOR_BYTES : TW_WORD_BYTES)) {
        tw_tile elements = tw_tile_new(g, &(tw_layout){.registers = at->vector.mask});
        load_vector(g, a, at, first, &elements);
        tw_reg *words[4];
        int count = tw_gen_pack(g, &elements, a->dtype, first, &at->vector, words);
        tw_code_line(g->code, TW_LINE_EFFECT, "%gst.shared.%s [%r+%d], %R", copies,
                     tw_transfer_type(a->dtype, bytes), to, offset, words, count);
        return;
    }
    tw_reg *read = tw_code_select(g->code, tw_tile_at(&at->masks, first),
                                  tw_code_word(g->code, (uint32_t)bytes), tw_code_word(g->code, 0));
    tw_code_line(g->code, TW_LINE_EFFECT, "%gcp.async.%s.shared.global [%r+%d], [%r+%d], %d, %v",
                 copies, bytes == TW_VECTOR_BYTES ? "cg" : "ca", to, offset,
                 tw_tile_at(&at->pointers, first), folded_offset(at, first), bytes, read);
}

static void move_vector(tw_generator *g, const access *a, const addressing *at, uint32_t first)
{
    if (a->staged)
        copy_vector(g, a, at, first);
    else if (a->op->code == TW_OP_LOAD)
        load_vector(g, a, at, first, &a->loaded);
    else
        store_vector(g, a, at, first);
}

static tw_reg *settle_doubts(tw_generator *g, const tw_facts *facts)
{
    tw_reg *holds = tw_code_truth(g->code, true);
    for (int i = 0; i < facts->doubt_count; i++) {
        tw_value *const *operands = facts->doubts[i]->operands;
        tw_reg *first = tw_gen_get(g, operands[0], &(tw_layout){0}).regs[0];
        tw_layout end = {.origin = tw_index_mask(operands[0]->type)};
        tw_reg *ends = tw_code_or(g->code, first, tw_gen_get(g, operands[0], &end).regs[0]);
        tw_reg *divisor = tw_gen_scalar(g, tw_value_uniform(operands[1]));
        tw_reg *zero = tw_code_constant(g->code, first->kind, 0);
        holds = tw_code_and(g->code, holds, tw_code_compare(g->code, TW_OP_LE, true, zero, ends));
        holds =
            tw_code_and(g->code, holds, tw_code_compare(g->code, TW_OP_NE, true, divisor, zero));
    }
    return holds;
}

/* Each element's address is made just before its use, so this seldom path takes no registers. */
static void move_singly(tw_generator *g, const access *a)
{
    g->stays_put = true;
    TW_EACH_INDEX (index, a->layout.registers) {
        tw_layout one = a->layout;
        one.registers = 0;
        one.origin |= index;
        addressing at = address(g, a->op, g->facts.sure, &one);
        move_vector(g, a, &at, index);
    }
    g->stays_put = false;
}

/* The same in a loop, whose counter gives the registers' bits as if it counted further
   threads. ptxas would otherwise keep every element's address through the loop around this. */
static void copy_in_turns(tw_generator *g, access a)
{
    tw_code *code = g->code;
    int bits = g->thread_bits;
    for (; a.layout.registers && bits < TW_THREAD_BITS; bits++) {
        a.layout.thread[bits] = tw_bits_lowest(a.layout.registers, 1);
        a.layout.registers ^= a.layout.thread[bits];
    }
    tw_reg *turn = tw_code_variable(code, tw_code_word(code, 0));
    const char *head = tw_code_label(code);
    turn->block = tw_code_open(code, a.op);
    tw_code_place(code, head);
    tw_code_line(code, TW_LINE_EFFECT, ".pragma \"nounroll\"");
    g->turn = turn;
    move_singly(g, &a);
    g->turn = NULL;
    tw_reg *next = tw_code_add(code, turn, tw_code_word(code, 1U << g->thread_bits));
    tw_reg *goes_on = tw_code_compare(code, TW_OP_NE, false, next, tw_code_word(code, 1U << bits));
    tw_code_move(code, turn, next);
    tw_code_line(code, TW_LINE_EFFECT, "%gbra.uni %s", goes_on, head);
    tw_code_close(code);
}

static void move(tw_generator *g, access *a)
{
    const tw_op *op = a->op;
    const tw_facts *facts = g->facts.hoped;
    if (tw_access_vector(facts, op, a->layout.registers).mask ==
        tw_access_vector(g->facts.sure, op, a->layout.registers).mask)
        facts = g->facts.sure;
    addressing at = address(g, op, facts, &a->layout);
    tw_reg *is_regular = tw_code_and(g->code, settle_doubts(g, at.facts),
                                     settle_doubts(g, &facts[op->operands[TW_ACCESS_MASK]->id]));
    a->values = tw_gen_get(g, op->operands[TW_ACCESS_VALUE], &a->layout);
    tw_gen_touch(g, op, &a->layout);
    if (a->staged)
        tw_staged_touch(g, a->staged, true);

    /* A copy's guard can stand for the test, which keeps its loop in one piece. */
    tw_reg *guard = g->guard;
    bool branches = !tw_reg_is(is_regular, 1) && op->code == TW_OP_STORE;
    const char *label = branches ? tw_gen_begin_if(g, is_regular) : NULL;
    g->guard = tw_code_and(g->code, guard, is_regular);
    TW_EACH_INDEX (first, a->layout.registers & ~at.vector.mask)
        move_vector(g, a, &at, first);
    g->guard = guard;
    if (label)
        tw_gen_end_if(g, label);
    if (tw_reg_is(is_regular, 1))
        return;

    tw_tile merged = {0};
    if (a->loaded.regs) {
        merged = tw_gen_variables(g, &a->layout, a->dtype);
        tw_gen_assign(g, &merged, &a->loaded);
    }
    label = tw_gen_begin_if(g, tw_code_not(g->code, is_regular));
    if (a->staged)
        copy_in_turns(g, *a);
    else
        move_singly(g, a);
    if (a->loaded.regs)
        tw_gen_assign(g, &merged, &a->loaded);
    tw_gen_end_if(g, label);
    a->loaded = merged;
}

void tw_gen_load(tw_generator *g, const tw_op *op)
{
    const tw_value *result = op->results[0];
    access a = {op, result->type.dtype, .layout = tw_layout_of_access(g->layouts, op)};
    a.layout.registers &= ~tw_facts_invariant(&g->facts.sure[result->id]);
    a.loaded = tw_tile_new(g, &a.layout);
    move(g, &a);
    /* Threads that each read a changing value could go different ways. */
    if (tw_op_is_volatile(op))
        a.loaded = tw_gen_share(g, &a.loaded, a.dtype);
    tw_gen_bind(g, result, &a.loaded);
}

void tw_gen_store(tw_generator *g, const tw_op *op)
{
    move(g, &(access){op, op->operands[TW_ACCESS_VALUE]->type.dtype,
                      .layout = tw_layout_of_access(g->layouts, op)});
}

void tw_gen_copy(tw_generator *g, const tw_op *load, const tw_layout *layout,
                 const tw_staged *staged)
{
    move(g, &(access){load, load->results[0]->type.dtype, *layout, .staged = staged});
}
