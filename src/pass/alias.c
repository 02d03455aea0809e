/* Each pointer has a set of origins: a bit per parameter, and one more for a pointer that was made
   from an integer or loaded from memory. */
#include "pass/alias.h"

enum {
    WORD_BITS = 64
};

struct tw_aliases {
    const tw_function *kernel;
    int word_count;
    uint64_t *origins; /* word_count words for each value id */
    uint64_t *read;
    uint64_t *written;
    uint64_t *escaped; /* turned into an integer, or stored */
    bool changed;
};

static int unknown_origin(const tw_aliases *a)
{
    return a->kernel->parameters.count;
}

static uint64_t *origins_of(const tw_aliases *a, const tw_value *value)
{
    return a->origins + (size_t)value->id * (size_t)a->word_count;
}

static bool has(const uint64_t *set, int origin)
{
    return set[origin / WORD_BITS] >> (origin % WORD_BITS) & 1;
}

static void insert(uint64_t *set, int origin)
{
    set[origin / WORD_BITS] |= UINT64_C(1) << (origin % WORD_BITS);
}

static void insert_unknown(tw_aliases *a, uint64_t *set)
{
    a->changed |= !has(set, unknown_origin(a));
    insert(set, unknown_origin(a));
}

static void unite(tw_aliases *a, uint64_t *set, const tw_value *from)
{
    const uint64_t *more = origins_of(a, from);
    for (int i = 0; i < a->word_count; i++) {
        a->changed |= (more[i] & ~set[i]) != 0;
        set[i] |= more[i];
    }
}

static void flow(tw_aliases *a, const tw_value *to, const tw_value *from)
{
    if (to->type.dtype == TW_POINTER)
        unite(a, origins_of(a, to), from);
}

static void flow_through_control(tw_aliases *a, const tw_op *op)
{
    for (int i = 0; i < op->result_count; i++) {
        const tw_value *result = op->results[i];
        if (op->code != TW_OP_IF)
            flow(a, result, op->operands[op->operand_count - op->result_count + i]);
        for (int which = 0; which < tw_op_region_count(op); which++) {
            const tw_region *region = op->regions[which];
            if (op->code != TW_OP_WHILE || which == 1)
                flow(a, result, region->yields.items[i]);
            if (op->code != TW_OP_IF)
                flow(a, region->arguments.items[i + (op->code == TW_OP_FOR)], result);
        }
    }
}

/* For reduce, scan and map. The first two feed what they yield back in. */
static void flow_through_lanes(tw_aliases *a, const tw_op *op)
{
    const tw_region *region = op->regions[0];
    for (int i = 0; i < op->result_count; i++)
        flow(a, op->results[i], region->yields.items[i]);
    for (int i = 0; i < region->arguments.count; i++) {
        int operand = i % op->operand_count;
        flow(a, region->arguments.items[i], op->operands[operand]);
        if (op->code != TW_OP_MAP) {
            flow(a, op->results[operand], op->operands[operand]);
            flow(a, region->arguments.items[i], op->results[operand]);
        }
    }
}

static void flow_through_plain(tw_aliases *a, const tw_op *op)
{
    bool accesses = tw_op_has(op, TW_READS | TW_WRITES);
    if (tw_op_has(op, TW_READS))
        unite(a, a->read, tw_op_pointer(op));
    if (tw_op_has(op, TW_WRITES)) {
        unite(a, a->written, tw_op_pointer(op));
        unite(a, a->escaped, op->operands[TW_ACCESS_VALUE]);
    }
    if (op->result_count == 0)
        return;
    const tw_value *result = op->results[0];
    if (result->type.dtype != TW_POINTER) {
        if (op->code == TW_OP_BITCAST)
            unite(a, a->escaped, op->operands[0]);
        return;
    }
    bool derived = false;
    for (int i = accesses; i < op->operand_count; i++) {
        derived |= op->operands[i]->type.dtype == TW_POINTER;
        flow(a, result, op->operands[i]);
    }
    if (accesses || !derived)
        insert_unknown(a, origins_of(a, result));
}

/* Assembly may read, write or hand back whatever it is given an address of. */
static void flow_through_assembly(tw_aliases *a, const tw_op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        unite(a, a->escaped, op->operands[i]);
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->type.dtype == TW_POINTER)
            insert_unknown(a, origins_of(a, op->results[i]));
    insert_unknown(a, a->read);
    if (op->code == TW_OP_IMPURE_ASM)
        insert_unknown(a, a->written);
}

static void flow_through(tw_aliases *a, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            flow_through(a, op->regions[i]);
        if (tw_op_is_control(op))
            flow_through_control(a, op);
        else if (op->regions[0])
            flow_through_lanes(a, op);
        else if (op->code == TW_OP_ASM || op->code == TW_OP_IMPURE_ASM)
            flow_through_assembly(a, op);
        else
            flow_through_plain(a, op);
    }
}

tw_aliases *tw_aliases_find(tw_compiler *c, const tw_function *kernel)
{
    tw_aliases *a = TW_NEW(c, tw_aliases);
    a->kernel = kernel;
    a->word_count = unknown_origin(a) / WORD_BITS + 1;
    a->origins = TW_NEW_ARRAY(c, uint64_t, (size_t)kernel->value_count * (size_t)a->word_count);
    a->read = TW_NEW_ARRAY(c, uint64_t, a->word_count);
    a->written = TW_NEW_ARRAY(c, uint64_t, a->word_count);
    a->escaped = TW_NEW_ARRAY(c, uint64_t, a->word_count);
    for (int i = 0; i < kernel->parameters.count; i++) {
        const tw_value *argument = kernel->body->arguments.items[i];
        if (argument->type.dtype == TW_POINTER)
            insert(origins_of(a, argument), i);
    }
    do {
        a->changed = false;
        flow_through(a, kernel->body);
    } while (a->changed);
    return a;
}

/* The set's least origin from `from` on, or -1. */
static int next_origin(const tw_aliases *a, const uint64_t *set, int from)
{
    for (int word = from / WORD_BITS; word < a->word_count; word++) {
        uint64_t rest =
            word == from / WORD_BITS ? set[word] & UINT64_MAX << (from % WORD_BITS) : set[word];
        if (rest)
            return word * WORD_BITS + __builtin_ctzll(rest);
    }
    return -1;
}

static int group_of(const tw_aliases *a, int origin)
{
    return origin == unknown_origin(a) ? TW_ALIAS_ANY
                                       : a->kernel->parameters.items[origin].alias_group;
}

static bool sets_meet(const tw_aliases *a, const uint64_t *first, const uint64_t *second)
{
    for (int i = next_origin(a, first, 0); i >= 0; i = next_origin(a, first, i + 1)) {
        for (int j = next_origin(a, second, 0); j >= 0; j = next_origin(a, second, j + 1)) {
            if (group_of(a, i) == group_of(a, j) || group_of(a, i) == TW_ALIAS_ANY ||
                group_of(a, j) == TW_ALIAS_ANY)
                return true;
        }
    }
    return false;
}

bool tw_aliases_may_overlap(const tw_aliases *aliases, const tw_value *first,
                            const tw_value *second)
{
    return sets_meet(aliases, origins_of(aliases, first), origins_of(aliases, second));
}

bool tw_aliases_may_come_from(const tw_aliases *aliases, const tw_value *pointer, int parameter)
{
    return has(origins_of(aliases, pointer), parameter);
}

bool tw_aliases_may_be_made(const tw_aliases *aliases, const tw_value *pointer)
{
    return has(origins_of(aliases, pointer), unknown_origin(aliases));
}

bool tw_aliases_may_change(const tw_aliases *aliases, const tw_value *pointer)
{
    return sets_meet(aliases, origins_of(aliases, pointer), aliases->written);
}

bool tw_aliases_may_be_read(const tw_aliases *aliases, const tw_value *pointer)
{
    return sets_meet(aliases, origins_of(aliases, pointer), aliases->read);
}

static bool reaches(const tw_aliases *a, const uint64_t *accessed, int parameter)
{
    return has(accessed, parameter) ||
           (has(accessed, unknown_origin(a)) && has(a->escaped, parameter));
}

tw_image tw_aliases_describe(tw_compiler *c, const tw_aliases *aliases, const tw_function *kernel)
{
    int count = kernel->parameters.count;
    tw_image_parameter *parameters = TW_NEW_ARRAY(c, tw_image_parameter, count);
    for (int i = 0; i < count; i++) {
        parameters[i].may_read = reaches(aliases, aliases->read, i);
        parameters[i].may_write = reaches(aliases, aliases->written, i);
    }
    return (tw_image){.name = kernel->name, .parameters = parameters, .parameter_count = count};
}
