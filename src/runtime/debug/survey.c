#include "runtime/debug/survey.h"

#include "ir/text.h"
#include "pass/alias.h"
#include "runtime/debug/site.h"

#include <math.h>
#include <string.h>

#define TF32_TOLERANCE 0x1p-6

typedef struct {
    tw_survey *survey;
    const tw_variant *variant;
    const tw_function *kernel;
    const tw_aliases *aliases;
    double *tolerances; /* by value */
    bool has_grown;
} surveyor;

/* The wide floats leave room for another order of summation, and the narrow ones, which are summed
   in fp32, for a few roundings that fall the other way. */
static double tolerance_of(tw_dtype dtype)
{
    switch (dtype) {
    case TW_F64:
        return 1e-10;
    case TW_F32:
        return 1e-4;
    case TW_F16:
        return 0x1p-8;
    case TW_BF16:
        return 0x1p-5;
    case TW_F8E5:
    case TW_F8E5B16:
        return 0x1p-2;
    default:
        return tw_dtype_is_float(dtype) ? 0x1p-3 : 0;
    }
}

static bool may_use_tf32(const surveyor *s, const tw_op *op)
{
    if (op->code != TW_OP_DOT || op->operands[0]->type.dtype != TW_F32)
        return false;
    tw_precision precision = (tw_precision)op->attributes[0];
    if (precision == TW_PRECISION_DEFAULT)
        precision = s->variant->compiled.options.gpu.precision;
    return precision == TW_PRECISION_TF32;
}

static double greatest(const surveyor *s, tw_value *const *values, int count)
{
    double most = 0;
    for (int i = 0; i < count; i++)
        most = fmax(most, s->tolerances[values[i]->id]);
    return most;
}

static void loosen(surveyor *s, const tw_value *value, double tolerance)
{
    s->has_grown |= tolerance > s->tolerances[value->id];
    s->tolerances[value->id] = fmax(tolerance, s->tolerances[value->id]);
}

/* A loop or a branch keeps its values apart. Other regions mix theirs. */
static void follow_region(surveyor *s, const tw_op *op, const tw_region *region, double mixed)
{
    const tw_values *yields = &region->yields;
    if (!tw_op_is_control(op)) {
        for (int i = 0; i < op->result_count; i++)
            loosen(s, op->results[i], fmax(mixed, greatest(s, yields->items, yields->count)));
        return;
    }
    bool is_test = op->code == TW_OP_WHILE && region == op->regions[0];
    for (int i = 0; i < op->result_count; i++) {
        int from_end = op->result_count - i;
        if (!is_test)
            loosen(s, op->results[i], s->tolerances[yields->items[i]->id]);
        if (op->code == TW_OP_IF)
            continue;
        loosen(s, op->results[i], s->tolerances[op->operands[op->operand_count - from_end]->id]);
        loosen(s, region->arguments.items[region->arguments.count - from_end],
               s->tolerances[op->results[i]->id]);
    }
}

static bool rounds(const tw_op *op)
{
    return op->operand_count && !tw_op_has(op, TW_READS) && !tw_op_is_view(op) &&
           op->code != TW_OP_BITCAST && op->code != TW_OP_SELECT &&
           !(op->code == TW_OP_CAST && tw_value_constant(op->operands[0], &(uint64_t){0}));
}

static void follow(surveyor *s, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        double inherited = greatest(s, op->operands, op->operand_count);
        if (may_use_tf32(s, op))
            inherited = fmax(inherited, TF32_TOLERANCE);
        for (int i = 0; i < tw_op_region_count(op); i++) {
            follow(s, op->regions[i]);
            follow_region(s, op, op->regions[i], inherited);
        }
        for (int i = 0; !op->regions[0] && i < op->result_count; i++) {
            const tw_value *result = op->results[i];
            loosen(s, result, fmax(inherited, rounds(op) ? tolerance_of(result->type.dtype) : 0));
        }
    }
}

static void note_write(const surveyor *s, const tw_op *op, tw_surveyed_argument *argument)
{
    argument->tolerance = fmax(argument->tolerance, greatest(s, op->operands, op->operand_count));
    const tw_loc *loc = tw_loc_outside_prelude(op->loc);
    for (int i = 0; loc && i < argument->writes.count; i++) {
        const tw_loc *known = argument->writes.items[i];
        if (known->line == loc->line && strcmp(known->file, loc->file) == 0)
            return;
    }
    if (loc)
        TW_PUSH(&s->survey->arena, &argument->writes, loc);
}

static void note_writes(const surveyor *s, const tw_op *op)
{
    for (int i = 0; i < op->operand_count; i++) {
        const tw_value *pointer = op->operands[i];
        if (pointer->type.dtype != TW_POINTER)
            continue;
        for (int slot = 0; slot < s->kernel->parameters.count; slot++) {
            if (tw_aliases_may_come_from(s->aliases, pointer, slot))
                note_write(s, op, &s->survey->arguments[slot]);
        }
    }
}

static void note_effects(const surveyor *s, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (tw_op_has(op, TW_WRITES))
            note_writes(s, op);
        if (op->code == TW_OP_PRINT && op->attributes[0] == TW_PRINT_SITE)
            s->survey->has_breakpoint |= tw_site_kind(op->text) != TW_SITE_PRINT;
        for (int i = 0; i < tw_op_region_count(op); i++)
            note_effects(s, op->regions[i]);
    }
}

static void take(tw_compiler *c, void *data)
{
    surveyor *s = data;
    const char *text = s->variant->compiled.front_ir;
    s->kernel = tw_ir_parse(c, "<ir>", text, strlen(text));
    s->aliases = tw_aliases_find(c, s->kernel);
    s->tolerances = TW_NEW_ARRAY(c, double, s->kernel->value_count);
    do {
        s->has_grown = false;
        follow(s, s->kernel->body);
    } while (s->has_grown);

    int count = s->kernel->parameters.count;
    s->survey->arguments = TW_NEW_ARRAY(c, tw_surveyed_argument, count);
    for (int slot = 0; slot < count; slot++) {
        tw_dtype element = s->kernel->body->arguments.items[slot]->type.pointee;
        s->survey->arguments[slot] = (tw_surveyed_argument){
            .name = s->kernel->parameters.items[slot].name,
            .element = element,
            .tolerance = tolerance_of(element),
        };
    }
    note_effects(s, s->kernel->body);
    s->survey->makes_pointers = tw_region_makes_pointers(s->kernel->body);
}

tw_status tw_survey_take(tw_survey *survey, const tw_variant *variant)
{
    return tw_compiler_run(&survey->arena, take, &(surveyor){.survey = survey, .variant = variant});
}
