/* An op joins its region only once its own regions are closed. So appending to an outer region
   places a value ahead of the loop being built, which is all that hoisting takes. */
#include "pass/simplify.h"

#include "base/map.h"
#include "pass/fold.h"

typedef struct {
    tw_map values;
    TW_LIST(int64_t) key;
} simplifier;

static void make_key(tw_compiler *c, simplifier *s, const tw_op_spec *spec)
{
    tw_type type = spec->types[0];
    s->key.count = 0;
    TW_PUSH(c, &s->key, spec->code | type.dtype << 8 | type.pointee << 16 | type.rank << 24);
    TW_PUSH(c, &s->key, spec->operand_count);
    for (int i = 0; i < type.rank; i++)
        TW_PUSH(c, &s->key, type.shape[i]);
    for (int i = 0; i < spec->operand_count; i++)
        TW_PUSH(c, &s->key, spec->operands[i]->id);
    for (int i = 0; i < spec->attribute_count; i++)
        TW_PUSH(c, &s->key, spec->attributes[i]);
    for (const char *letter = spec->text; letter && *letter; letter++)
        TW_PUSH(c, &s->key, (unsigned char)*letter);
}

static bool is_constant(const tw_op_spec *spec)
{
    return spec->operand_count == 0 || (spec->code == TW_OP_BROADCAST &&
                                        tw_value_defined_by(spec->operands[0], TW_OP_CONSTANT));
}

/* Work leaves loops but not branches, where it might not have been needed. */
static tw_region *home_of(const tw_builder *b, const tw_op_spec *spec)
{
    if (is_constant(spec))
        return b->function->body;
    int needed_depth = 0;
    for (int i = 0; i < spec->operand_count; i++) {
        if (spec->operands[i]->region->depth > needed_depth)
            needed_depth = spec->operands[i]->region->depth;
    }
    tw_region *home = b->region;
    while (home->repeats && home->depth > needed_depth)
        home = home->outer;
    return home;
}

static tw_value *simplify(tw_builder *b, const tw_op_spec *spec)
{
    tw_value *value = tw_fold(b, spec);
    if (value)
        return value;
    if (tw_op_table[spec->code].traits & TW_UPDATES)
        return tw_ir_append(b, spec)->results[0];

    simplifier *s = b->simplify_state;
    make_key(b->c, s, spec);
    size_t key_size = (size_t)s->key.count * sizeof(int64_t);
    value = tw_map_get(&s->values, s->key.items, key_size);
    if (value && tw_region_contains(value->region, b->region))
        return value;

    tw_region *current = b->region;
    b->region = home_of(b, spec);
    value = tw_ir_append(b, spec)->results[0];
    b->region = current;
    tw_map_put(b->c, &s->values, s->key.items, key_size, value);
    return value;
}

tw_builder tw_simplifier_begin(tw_compiler *c, const char *name)
{
    tw_builder b = tw_ir_begin(c, name);
    b.simplify = simplify;
    b.simplify_state = TW_NEW(c, simplifier);
    return b;
}
