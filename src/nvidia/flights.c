#include "nvidia/flights.h"

#include "nvidia/roles.h"
#include "nvidia/tensor_sums.h"

enum {
    MOST_STEPS_FROM_SUMS = 4
};

typedef struct {
    tw_generator *g;
    const tw_op *loop;
    const tw_region *body;
    const tw_ahead *ahead;
    bool *follows_wait; /* by id: the value is computed after the trip's first wait */
} finder;

static bool is_used_once(const finder *f, const tw_value *value)
{
    return f->g->use_counts[value->id] == 1;
}

/* The position among the loop's results at which the product is carried, and nothing else. */
static int carried_position(const finder *f, const tw_op *dot)
{
    for (int i = 0; i < f->body->yields.count && is_used_once(f, dot->results[0]); i++) {
        const tw_value *argument = f->body->arguments.items[1 + i];
        if (f->body->yields.items[i] == dot->results[0] && is_used_once(f, argument) &&
            !tw_facts_invariant(&f->g->facts.sure[f->loop->results[i]->id]))
            return i;
    }
    return -1;
}

/* Whether all that reads the old sums comes after a wait, and leads only to `value`. */
static bool comes_from(const finder *f, const tw_value *value, const tw_value *sums, int steps)
{
    if (value == sums)
        return true;
    if (!steps || !f->follows_wait[value->id] || !is_used_once(f, value) ||
        !tw_op_has(value->op, TW_ELEMENTWISE))
        return false;
    for (int i = 0; i < value->op->operand_count; i++)
        if (comes_from(f, value->op->operands[i], sums, steps - 1))
            return true;
    return false;
}

static const tw_arrangement *slot_arrangement(const finder *f, const tw_value *operand)
{
    const tw_value *source = tw_rearranged_source(operand, &(tw_view){0});
    for (int i = 0; i < f->ahead->loads.count; i++)
        if (f->ahead->loads.items[i].op == source->op)
            return &f->ahead->loads.items[i].arrangement;
    return NULL;
}

typedef enum {
    STEADY,       /* in a slot, or staged ahead of the loop */
    IN_REGISTERS, /* or in tensor memory */
    FETCHED,      /* by the copy engine, within the trip */
    STAGED        /* by the threads, within the trip */
} residence;

static residence residence_of(const finder *f, const tw_op *dot, int side)
{
    tw_dot_plan plan = tw_factors_plan(f->g->layouts, dot, slot_arrangement(f, dot->operands[1]));
    tw_factor factor = tw_factor_of(dot, &plan, side);
    const tw_arrangement *slot = slot_arrangement(f, dot->operands[side]);
    if (factor.source->region != f->body)
        return STEADY;
    if (slot && tw_factor_fits(&factor, slot))
        return STEADY;
    if (side == 0 && plan.engine == TW_DOT_TCGEN05 && tw_tcgen05_holds_left(f->g, dot))
        return IN_REGISTERS;
    if (slot)
        return STAGED;
    if (factor.source->op && tw_op_is_block(factor.source->op))
        return FETCHED;
    bool may_hold = side == 0 && plan.engine == TW_DOT_WGMMA;
    return may_hold && tw_layouts_has_fragments(f->g->layouts, dot) ? IN_REGISTERS : STAGED;
}

/* Whether the next trip leaves alone what the product reads. */
static bool has_steady_operands(const finder *f, const tw_op *dot, bool follows_wait)
{
    residence left = residence_of(f, dot, 0);
    return residence_of(f, dot, 1) == STEADY &&
           (left == STEADY || (left == IN_REGISTERS && follows_wait));
}

/* Sums in tensor memory are waited for where they are used, so only the last product matters. */
static void note_tensor_product(const finder *f, const tw_op *dot, tw_flights *flights)
{
    bool is_carried = false;
    for (int i = 0; i < f->body->yields.count; i++)
        is_carried |= f->body->yields.items[i] == dot->results[0];
    flights->outlasting =
        is_carried && is_used_once(f, dot->results[0]) && has_steady_operands(f, dot, true);
}

static bool has_inner_products(const tw_region *body)
{
    TW_EACH_OP (op, body)
        for (int i = 0; i < tw_op_region_count(op); i++)
            if (tw_region_has_op(op->regions[i], TW_OP_DOT))
                return true;
    return false;
}

/* What is in flight cannot be spilled. If the trip's other sums do not fit beside it, ptxas makes
   every wgmma wait, or gives up. */
static bool has_registers_for_all(const finder *f)
{
    int64_t words = 0;
    TW_EACH_OP (op, f->body) {
        if (op->code != TW_OP_DOT || tw_layouts_engine(f->g->layouts, op) != TW_DOT_WGMMA)
            continue;
        tw_type left = op->operands[0]->type;
        words += tw_type_count(op->results[0]->type);
        if (residence_of(f, op, 0) == IN_REGISTERS)
            words += tw_type_count(left) * (int64_t)tw_dtype_size(left.dtype) / TW_WORD_BYTES;
    }
    return words >> f->g->thread_bits <= tw_registers_for_sums(f->g);
}

tw_flights tw_flights_find(tw_generator *g, const tw_op *loop, const tw_ahead *ahead)
{
    tw_flights flights = {0};
    finder f = {g, loop, loop->regions[0], ahead, TW_NEW_ARRAY(g->c, bool, g->value_count)};
    if (has_inner_products(f.body))
        return flights;
    bool has_registers = has_registers_for_all(&f);
    TW_EACH_OP (op, f.body) {
        for (int i = 0; i < op->result_count; i++)
            f.follows_wait[op->results[i]->id] = flights.first_wait != NULL;
        if (tw_is_tensor_product(g, op))
            note_tensor_product(&f, op, &flights);
        if (op->code != TW_OP_DOT || tw_layouts_engine(g->layouts, op) != TW_DOT_WGMMA)
            continue;
        if (!flights.first_wait && !flights.products.count)
            flights.stages_first =
                residence_of(&f, op, 0) == STAGED || residence_of(&f, op, 1) == STAGED;
        int carried = has_registers ? carried_position(&f, op) : -1;
        if (carried >= 0 && has_steady_operands(&f, op, flights.first_wait != NULL) &&
            comes_from(&f, op->operands[2], f.body->arguments.items[1 + carried],
                       MOST_STEPS_FROM_SUMS)) {
            TW_PUSH(g->c, &flights.products, (tw_flight){op, carried});
            flights.outlasting++;
        } else {
            flights.first_wait = flights.first_wait ? flights.first_wait : op;
            flights.outlasting = 0;
        }
    }
    return flights;
}
