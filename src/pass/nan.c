/* Finds where a NaN was made. Beside each float goes a birth: an i32 that names the op and lane
   which first gave NaN from operands that were not. Births travel with their values, and only one
   that is stored is reported, so a NaN that a mask or a `where` discards is never heard of. */
#include "base/map.h"
#include "base/text.h"
#include "pass/pass.h"
#include "pass/rewrite.h"
#include "pass/sites.h"

#include <string.h>

/* Where several meet, the least survives: a NaN that was made, on the earliest line. */
enum {
    FIRST_MADE = 0,
    FIRST_LOADED = 1 << 30,
    UNREPORTED = INT32_MAX - 1, /* a NaN that is a constant, an argument, or made from bits */
    NO_NAN = INT32_MAX
};

typedef struct {
    tw_op *assertion;
    tw_fault_site site;
} report;

typedef struct {
    const tw_function *kernel;
    bool reports_loads;
    bool is_in_lanes;    /* inside a combiner or a map, which counts as one op */
    tw_value **births;   /* by old id; NULL where no NaN would be reported */
    tw_map first_births; /* of each site, by its text */
    int32_t next_made;
    int32_t next_loaded;
    tw_text birthplaces;
    TW_LIST(report) reports;
} finder;

static bool is_float(const tw_value *value)
{
    return tw_dtype_is_float(value->type.dtype);
}

static tw_value *uniform_birth(tw_builder *b, tw_type shaped, int32_t birth)
{
    return tw_ir_integer(b, tw_type_with_dtype(shaped, TW_I32), birth);
}

static tw_value *where_nan(tw_builder *b, tw_value *x, tw_value *birth)
{
    return tw_ir_select(b, tw_ir_binary(b, TW_OP_NE, x, x), birth,
                        uniform_birth(b, x->type, NO_NAN));
}

static tw_value *birth_of(tw_rewriter *r, const tw_value *value)
{
    const finder *f = r->state;
    if (f->births[value->id])
        return f->births[value->id];
    return where_nan(r->b, r->copies[value->id], uniform_birth(r->b, value->type, UNREPORTED));
}

static const char *name_of(const tw_op *op)
{
    if (op->code == TW_OP_MATH)
        return op->text;
    return op->code == TW_OP_ATOMIC_CAS ? "atomic" : tw_op_table[op->code].name;
}

/* Gives each lane of the op a birth of its own. The copies of an unrolled op share theirs. */
static tw_value *new_births(tw_rewriter *r, const tw_op *op, tw_type type, tw_fault_kind kind)
{
    finder *f = r->state;
    tw_builder *b = r->b;
    tw_fault_site site = tw_site_of(f->kernel, op, type, kind);
    site.kernel = "";
    site.text = name_of(op);
    const char *text = tw_fault_site_text(b->c, &site);
    int32_t *first = tw_map_get(&f->first_births, text, strlen(text));
    if (!first) {
        bool is_made = kind == TW_FAULT_NAN;
        int32_t *next = is_made ? &f->next_made : &f->next_loaded;
        if (tw_type_count(type) > (is_made ? FIRST_LOADED : UNREPORTED) - *next)
            tw_status_raise(b->c, TW_ERROR_LIMIT, op->loc,
                            "the search for NaN follows at most 2^30 lanes over all of a kernel's "
                            "operations; use smaller tiles");
        first = TW_NEW(b->c, int32_t);
        *first = *next;
        *next += (int32_t)tw_type_count(type);
        tw_map_put(b->c, &f->first_births, text, strlen(text), first);
        tw_text_printf(&f->birthplaces, "%d %d %zu %s", *first, *next, strlen(text), text);
    }
    return tw_ir_binary(b, TW_OP_ADD, tw_lane_numbers(b, type), uniform_birth(b, type, *first));
}

static tw_region *least_of_two(tw_builder *b)
{
    tw_region *combine = tw_ir_open(b, true);
    tw_value *x = tw_ir_argument(b, combine, tw_type_scalar(TW_I32));
    tw_value *y = tw_ir_argument(b, combine, tw_type_scalar(TW_I32));
    tw_value *least = tw_ir_binary(b, TW_OP_MIN, x, y);
    tw_ir_close(b, &least, 1);
    return combine;
}

static tw_value *least_along(tw_builder *b, tw_value *births, int axis)
{
    return tw_ir_reduce(b, &births, 1, axis, least_of_two(b))->results[0];
}

/* The least birth among the elements of an operand that go into each element of the result. */
static tw_value *passed_on(tw_rewriter *r, const tw_op *op, int position)
{
    tw_builder *b = r->b;
    tw_value *births = birth_of(r, op->operands[position]);
    if (op->code == TW_OP_REDUCE)
        return least_along(b, births, (int)op->attributes[0]);
    if (op->code == TW_OP_SCAN)
        return tw_ir_scan(b, &births, 1, (int)op->attributes[0], op->attributes[1], least_of_two(b))
            ->results[0];
    if (op->code != TW_OP_DOT || position == 2)
        return births;
    int axis = births->type.rank - 1 - position;
    tw_value *lines = tw_ir_reshape(b, least_along(b, births, axis),
                                    tw_type_with_length(b->c, births->type, axis, 1));
    return tw_ir_broadcast(b, lines, op->results[0]->type);
}

static tw_value *inherited_births(tw_rewriter *r, const tw_op *op)
{
    tw_builder *b = r->b;
    tw_type type = op->results[0]->type;
    tw_value *least = uniform_birth(b, type, NO_NAN);
    for (int i = 0; i < op->operand_count; i++) {
        if (is_float(op->operands[i]))
            least = tw_ir_binary(b, TW_OP_MIN, least, passed_on(r, op, i));
    }
    tw_values captures = {0};
    tw_op_captures(b->c, op, &captures);
    for (int i = 0; i < captures.count; i++) {
        const tw_value *captured = captures.items[i];
        if (is_float(captured) && captured->type.rank == 0)
            least =
                tw_ir_binary(b, TW_OP_MIN, least, tw_ir_broadcast(b, birth_of(r, captured), type));
    }
    return least;
}

static tw_value *computed_births(tw_rewriter *r, const tw_op *op, const tw_value *result)
{
    tw_builder *b = r->b;
    tw_value *inherited = inherited_births(r, op);
    tw_value *is_new = tw_ir_binary(b, TW_OP_EQ, inherited, uniform_birth(b, result->type, NO_NAN));
    tw_value *own = new_births(r, op, result->type, TW_FAULT_NAN);
    return where_nan(b, r->copies[result->id], tw_ir_select(b, is_new, own, inherited));
}

static tw_value *loaded_births(tw_rewriter *r, const tw_op *op, const tw_value *result)
{
    const finder *f = r->state;
    tw_value *own = f->reports_loads ? new_births(r, op, result->type, TW_FAULT_LOAD)
                                     : uniform_birth(r->b, result->type, UNREPORTED);
    own = where_nan(r->b, r->copies[result->id], own);
    if (op->code != TW_OP_LOAD)
        return own;
    return tw_ir_select(r->b, tw_rewrite_operand(r, op, TW_ACCESS_MASK), own,
                        birth_of(r, op->operands[TW_ACCESS_VALUE]));
}

/* The same op, on the births of its floats. */
static tw_value *moved_births(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        if (is_float(op->operands[i]))
            operands[i] = birth_of(r, op->operands[i]);
    }
    tw_type type = tw_type_with_dtype(op->results[0]->type, TW_I32);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    spec.types = &type;
    return tw_ir_value(r->b, &spec);
}

static tw_value *find_births(tw_rewriter *r, const tw_op *op, const tw_value *result)
{
    if (op->code == TW_OP_LOAD || op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS)
        return loaded_births(r, op, result);
    if (tw_op_is_view(op) || op->code == TW_OP_SELECT || op->code == TW_OP_CONCAT ||
        op->code == TW_OP_GATHER)
        return moved_births(r, op);
    bool converts = op->code == TW_OP_CAST || op->code == TW_OP_BITCAST;
    if (op->code == TW_OP_CONSTANT || (converts && !is_float(op->operands[0])))
        return NULL;
    return computed_births(r, op, result);
}

/* The copies of `values`, then the births of the floats among them. */
static tw_values pack(tw_rewriter *r, tw_value *const *values, int count)
{
    tw_values all = {tw_rewrite_values(r, values, count), count, count};
    for (int i = 0; i < count; i++) {
        if (is_float(values[i]))
            TW_PUSH(r->b->c, &all, birth_of(r, values[i]));
    }
    return all;
}

static void unpack(tw_rewriter *r, tw_value *const *packed, tw_value *const *values, int count)
{
    const finder *f = r->state;
    for (int i = 0, next = count; i < count; i++) {
        r->copies[values[i]->id] = packed[i];
        if (is_float(values[i]))
            f->births[values[i]->id] = packed[next++];
    }
}

/* `operands` are the new op's. */
static tw_region *rewrite_region(tw_rewriter *r, const tw_op *op, int which, tw_values operands)
{
    const tw_region *region = op->regions[which];
    tw_region *copy = tw_ir_open(r->b, op->code != TW_OP_IF);
    /* The step has the counter's type, and the carried values follow it. */
    for (int i = op->code == TW_OP_FOR ? TW_FOR_STEP : 0;
         op->code != TW_OP_IF && i < operands.count; i++)
        tw_ir_argument(r->b, copy, operands.items[i]->type);
    unpack(r, copy->arguments.items, region->arguments.items, region->arguments.count);
    tw_rewrite_inline(r, region);
    tw_values yields = pack(r, region->yields.items, region->yields.count);
    tw_ir_close(r->b, yields.items, yields.count);
    return copy;
}

static void rewrite_control(tw_rewriter *r, const tw_op *op)
{
    tw_values operands = pack(r, op->operands, op->operand_count);
    tw_region *regions[2] = {0};
    for (int i = 0; i < tw_op_region_count(op); i++)
        regions[i] = rewrite_region(r, op, i, operands);
    const tw_op *copy = NULL;
    if (op->code == TW_OP_IF)
        copy = tw_ir_if(r->b, operands.items[0], op->attributes[0], regions[0], regions[1]);
    else if (op->code == TW_OP_FOR)
        copy = tw_ir_for_with(r->b, operands.items, op->attributes, regions[0]);
    else
        copy = tw_ir_while(r->b, operands.items, regions[0], regions[1]);
    unpack(r, copy->results, op->results, op->result_count);
}

static void check_stored(tw_rewriter *r, const tw_op *op)
{
    finder *f = r->state;
    tw_builder *b = r->b;
    tw_value *births = f->births[op->operands[TW_ACCESS_VALUE]->id];
    if (!births)
        return;
    tw_value *is_fine = tw_ir_binary(
        b, TW_OP_OR, tw_ir_binary(b, TW_OP_LE, uniform_birth(b, births->type, UNREPORTED), births),
        tw_ir_not(b, tw_rewrite_operand(r, op, TW_ACCESS_MASK)));
    if (tw_value_equals(is_fine, 1))
        return;
    tw_fault_site site = tw_site_of(f->kernel, op, births->type, TW_FAULT_NAN);
    site.text = "";
    tw_value *details[] = {[TW_DETAIL_BIRTH] = tw_ir_cast(b, births, TW_I64)};
    tw_op *assertion = tw_site_assert(b, &site, is_fine, details, TW_COUNT_OF(details));
    TW_PUSH(b->c, &f->reports, (report){assertion, site});
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    finder *f = r->state;
    if (f->is_in_lanes) {
        tw_rewrite_copy(r, op);
        return;
    }
    if (tw_op_is_control(op)) {
        rewrite_control(r, op);
        return;
    }
    if (op->code == TW_OP_STORE || op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS)
        check_stored(r, op);
    f->is_in_lanes = true;
    tw_rewrite_copy(r, op);
    f->is_in_lanes = false;
    for (int i = 0; i < op->result_count; i++) {
        if (is_float(op->results[i]))
            f->births[op->results[i]->id] = find_births(r, op, op->results[i]);
    }
}

tw_function *tw_pass_find_nan(tw_compiler *c, tw_function *kernel, bool reports_loads)
{
    kernel = tw_pass_spell_blocks(c, kernel);
    finder f = {
        .kernel = kernel,
        .reports_loads = reports_loads,
        .births = TW_NEW_ARRAY(c, tw_value *, kernel->value_count),
        .next_made = FIRST_MADE,
        .next_loaded = FIRST_LOADED,
        .birthplaces.c = c,
    };
    tw_function *result = tw_rewrite(c, kernel, visit, &f);
    /* In a loop, a store may meet the births of later lines. */
    for (int i = 0; i < f.reports.count; i++) {
        report *each = &f.reports.items[i];
        each->site.text = tw_text_string(&f.birthplaces);
        each->assertion->text = tw_fault_site_text(c, &each->site);
    }
    return result;
}
