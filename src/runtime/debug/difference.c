#include "runtime/debug/difference.h"

#include "base/text.h"
#include "runtime/debug/plain.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_LINES_NAMED = 8
};

/* One argument, whose elements are counted from its pointer. */
typedef struct {
    const tw_comparison *comparison;
    const tw_reach *reach; /* in the frame `before` */
    const tw_surveyed_argument *argument;
    int64_t size;
    int64_t begin;
    int64_t end;
    double relative;
    double absolute;
    int64_t first_differing;
    int64_t differing_count;
} output;

static const void *element_at(const output *o, const tw_frame *frame, int64_t index)
{
    return (const void *)(frame->slots[o->reach->slot] + (uint64_t)(index * o->size));
}

static uint64_t bits_at(const output *o, const tw_frame *frame, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, element_at(o, frame, index), (size_t)o->size);
    return bits;
}

/* Views of one storage all reach it, but each element is judged once, by its owner's dtype. */
static bool owns(const output *o, int64_t index)
{
    const tw_frame *frame = o->comparison->before;
    uintptr_t address = (uintptr_t)element_at(o, frame, index);
    return tw_frame_find_owner(frame, address, o->comparison->image) == o->reach;
}

/* The geometric mean of what the launch wrote, which a few huge values hardly move. A sum that
   cancels errs in proportion to its neighbours, not to itself. */
static double typical_magnitude(const output *o)
{
    double logarithms = 0;
    int64_t count = 0;
    for (int64_t i = o->begin; i < o->end; i++) {
        uint64_t bits = bits_at(o, o->comparison->on_cpu, i);
        double value = tw_float_decode(o->argument->element, bits);
        if (bits != bits_at(o, o->comparison->before, i) && isnormal(value) && owns(o, i)) {
            logarithms += log(fabs(value));
            count++;
        }
    }
    return count ? exp(logarithms / (double)count) : 0;
}

static double rounding_floor(tw_dtype dtype)
{
    /* A GPU may flush fp32's subnormal numbers. */
    return dtype == TW_F32 ? 0x1p-126 : tw_float_decode(dtype, 1);
}

static void choose_tolerances(output *o)
{
    tw_dtype dtype = o->argument->element;
    bool is_float = tw_dtype_is_float(dtype);
    o->relative = o->comparison->relative;
    o->absolute = o->comparison->absolute;
    if (o->relative < 0 || !is_float)
        o->relative = is_float ? o->argument->tolerance : 0;
    if (o->absolute < 0 && is_float && o->relative > 0)
        o->absolute = fmax(o->relative * typical_magnitude(o), rounding_floor(dtype));
    o->absolute = fmax(o->absolute, 0);
}

static bool are_close(const output *o, uint64_t first, uint64_t second)
{
    tw_dtype dtype = o->argument->element;
    if (!tw_dtype_is_float(dtype)) {
        first = dtype == TW_BOOL ? first != 0 : tw_integer_wrap(dtype, first);
        second = dtype == TW_BOOL ? second != 0 : tw_integer_wrap(dtype, second);
        bool is_less =
            tw_dtype_is_signed(dtype) ? (int64_t)first < (int64_t)second : first < second;
        return (double)(is_less ? second - first : first - second) <= o->absolute;
    }
    double a = tw_float_decode(dtype, first);
    double b = tw_float_decode(dtype, second);
    if (!isfinite(a) || !isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= o->absolute + o->relative * fmax(fabs(a), fabs(b));
}

static void find_differences(output *o)
{
    bool has_tolerances = false;
    for (int64_t i = o->begin; i < o->end; i++) {
        uint64_t on_cpu = bits_at(o, o->comparison->on_cpu, i);
        uint64_t on_gpu = bits_at(o, o->comparison->on_gpu, i);
        if (on_cpu == on_gpu || !owns(o, i))
            continue;
        if (!has_tolerances)
            choose_tolerances(o);
        has_tolerances = true;
        if (!are_close(o, on_cpu, on_gpu) && o->differing_count++ == 0)
            o->first_differing = i;
    }
}

static void raise_difference(tw_compiler *c, void *data)
{
    const output *o = data;
    const tw_comparison *comparison = o->comparison;
    const tw_surveyed_argument *argument = o->argument;
    char on_cpu[TW_ELEMENT_TEXT_SIZE];
    char on_gpu[TW_ELEMENT_TEXT_SIZE];
    tw_element_spell(argument->element, element_at(o, comparison->on_cpu, o->first_differing),
                     on_cpu);
    tw_element_spell(argument->element, element_at(o, comparison->on_gpu, o->first_differing),
                     on_gpu);
    tw_text text = {.c = c};
    tw_text_printf(&text, "%s: '%s' differs at element %" PRId64 ": %s on the CPU, %s on %s",
                   comparison->before->kernel->name, argument->name, o->first_differing, on_cpu,
                   on_gpu, comparison->gpu_name);
    tw_text_printf(&text, " (%" PRId64 " of its elements %s beyond rtol %.3g and atol %.3g)",
                   o->differing_count, o->differing_count == 1 ? "is" : "are", o->relative,
                   o->absolute);
    for (int i = 0; i < argument->writes.count && i < MOST_LINES_NAMED; i++)
        tw_text_printf(&text, "%s %s:%d", i ? "," : "; it is written at",
                       argument->writes.items[i]->file, argument->writes.items[i]->line);
    if (argument->writes.count > MOST_LINES_NAMED)
        tw_text_add(&text, " and more lines");
    tw_status_raise(c, TW_ERROR_FAULT, NULL, "%s", tw_text_string(&text));
}

tw_status tw_comparison_report(const tw_comparison *comparison)
{
    const tw_frame *frame = comparison->before;
    for (int i = 0; i < frame->pointer_count; i++) {
        const tw_reach *reach = &frame->pointers[i];
        if (!comparison->image->parameters[reach->slot].may_write || reach->begin == reach->end)
            continue;
        output o = {comparison, reach, .argument = &comparison->survey->arguments[reach->slot]};
        o.size = (int64_t)tw_dtype_size(o.argument->element);
        o.begin = (int64_t)(reach->begin - frame->slots[reach->slot]) / o.size;
        o.end = (int64_t)(reach->end - frame->slots[reach->slot]) / o.size;
        find_differences(&o);
        if (o.differing_count)
            return tw_compiler_run(&comparison->survey->arena, raise_difference, &o);
    }
    return TW_OK;
}
