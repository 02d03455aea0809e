/* A new key is compared with the compiled one that is nearest to it, so that the line names the
   fewest changes that account for the compilation. */
#include "runtime/explain.h"

#include "base/environment.h"
#include "base/text.h"
#include "device/device.h"
#include "runtime/alias.h"
#include "runtime/variant.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_STRING = 60
};

static const struct {
    uint64_t bit;
    const char *name;
} options[] = {
    {TW_KEY_DEBUG, "debug"},
    {TW_KEY_FORM_FMA, "enable_fp_fusion"},
    {TW_KEY_WIDE_ADDRESSES, "wide_addresses"},
    {TW_KEY_INTERPRET, "TRITON_INTERPRET"},
};

static void add_checks(tw_text *line, const char *separator, unsigned checks)
{
    char names[TW_CHECKS_TEXT_SIZE];
    tw_checks_spell(checks, names);
    tw_text_printf(line, "%soption 'check' changed to ", separator);
    if (checks && checks != TW_USUAL_CHECKS)
        tw_text_printf(line, "'%s'", names);
    else
        tw_text_add(line, checks ? "True" : "False");
}

/* Moves both past one parameter's value. */
static bool next_differs(const uint64_t **a, const uint64_t **b)
{
    const uint64_t *start_a = *a;
    const uint64_t *start_b = *b;
    tw_key_skip_value(a);
    tw_key_skip_value(b);
    return *a - start_a != *b - start_b ||
           memcmp(start_a, start_b, (size_t)(*a - start_a) * sizeof **a) != 0;
}

static int count_differences(const tw_family *a, const tw_family *b)
{
    uint64_t changed = a->words[0] ^ b->words[0];
    uint64_t switches = TW_KEY_DEBUG | TW_KEY_FORM_FMA | TW_KEY_WIDE_ADDRESSES;
    int count = __builtin_popcountll(changed & switches) + ((changed & TW_KEY_CHECKS) != 0) +
                ((changed & ~(switches | TW_KEY_CHECKS)) != 0);
    const uint64_t *at_a = a->words + 1;
    const uint64_t *at_b = b->words + 1;
    for (int i = 0; i < a->kernel->parameter_count; i++)
        count += next_differs(&at_a, &at_b);
    return count;
}

typedef struct search {
    const tw_family *wanted;
    const tw_family *nearest;
    int distance;
} search;

static void find_nearest(search *s, const tw_family *family)
{
    if (!family)
        return;
    int distance = atomic_load(&family->variants) ? count_differences(s->wanted, family) : INT_MAX;
    if (distance < s->distance) {
        s->nearest = family;
        s->distance = distance;
    }
    for (int i = 0; i < TW_TRIE_WIDTH; i++)
        find_nearest(s, atomic_load(&family->children[i]));
}

static void add_integer(tw_text *line, uint64_t low, int64_t high)
{
    if (high == 0)
        tw_text_printf(line, "%" PRIu64, low);
    else if (high == -1 && (int64_t)low < 0)
        tw_text_printf(line, "%" PRId64, (int64_t)low);
    else
        tw_text_printf(line, "%" PRId64 " * 2**64 + %" PRIu64, high, low);
}

/* The fewest digits that tell the number from its neighbours, and never the look of an integer. */
static void add_real(tw_text *line, double value)
{
    const char *digits = tw_format(line->c, "%g", value);
    for (int precision = 7; precision <= 17 && strtod(digits, NULL) != value; precision++)
        digits = tw_format(line->c, "%.*g", precision, value);
    tw_text_printf(line, "%s%s", digits, digits[strspn(digits, "-0123456789")] ? "" : ".0");
}

static void add_string(tw_text *line, const char *text, size_t size)
{
    tw_text_add(line, "'");
    for (size_t i = 0; i < size && i < LONGEST_STRING; i++) {
        unsigned char byte = (unsigned char)text[i];
        tw_text_printf(line, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
    }
    tw_text_add(line, size > LONGEST_STRING ? "...'" : "'");
}

static void add_type(tw_text *line, const tw_arg *type)
{
    for (int i = 0; i < type->as.type.pointer_depth; i++)
        tw_text_add(line, "*");
    tw_text_printf(line, "%s%s", type->as.type.is_const ? "const " : "",
                   tw_dtype_name(type->as.type.dtype));
    if (type->as.type.is_multiple_of_16)
        tw_text_add(line, type->as.type.pointer_depth ? " (aligned to 16)" : " (a multiple of 16)");
}

static void add_value(tw_text *line, const tw_arg *value);

static void add_tuple(tw_text *line, const tw_arg *tuple)
{
    tw_text_add(line, "(");
    for (size_t i = 0; i < tuple->as.tuple.count; i++) {
        tw_text_add(line, i ? ", " : "");
        if (tuple->as.tuple.fields)
            tw_text_printf(line, "%s=", tuple->as.tuple.fields[i]);
        add_value(line, &tuple->as.tuple.items[i]);
    }
    tw_text_add(line, ")");
}

static void add_value(tw_text *line, const tw_arg *value)
{
    switch (value->kind) {
    case TW_ARG_NONE:
        tw_text_add(line, "None");
        break;
    case TW_ARG_BOOL:
        tw_text_add(line, value->as.boolean ? "True" : "False");
        break;
    case TW_ARG_INT:
        add_integer(line, value->as.integer.low, value->as.integer.high);
        break;
    case TW_ARG_FLOAT:
        add_real(line, value->as.real);
        break;
    case TW_ARG_STRING:
    case TW_ARG_BUILTIN:
        add_string(line, value->as.string.text, value->as.string.size);
        break;
    case TW_ARG_TYPE:
        add_type(line, value);
        break;
    case TW_ARG_TUPLE:
        add_tuple(line, value);
        break;
    case TW_ARG_FUNCTION:
    case TW_ARG_OBJECT:
        tw_text_printf(line, "the %s at %p", value->kind == TW_ARG_OBJECT ? "object" : "function",
                       value->as.handle);
        break;
    case TW_ARG_BUFFER:
    case TW_ARG_MEMORY:
    case TW_ARG_TOKEN:
        break;
    }
}

static void add_first(tw_text *line, const tw_family *family)
{
    const tw_kernel *kernel = family->kernel;
    const tw_arg *values = tw_key_arguments(line->c, family);
    tw_text_add(line, " its first variant");
    for (int i = 0; i < kernel->parameter_count; i++) {
        tw_text_printf(line, "%s%s = ", i ? ", " : ", for ", kernel->parameters[i].name);
        add_value(line, &values[i]);
    }
}

static bool is_one(const tw_arg *value)
{
    return value->kind == TW_ARG_INT && !value->is_constexpr;
}

static void add_gpu_changes(tw_text *line, const char *separator, const tw_family *old,
                            const tw_family *new)
{
    tw_gpu_options before = tw_key_unpack_gpu(old->words[0]);
    tw_gpu_options after = tw_key_unpack_gpu(new->words[0]);
    if (before.capability != after.capability || before.shared_limit != after.shared_limit) {
        char target[TW_CHIP_NAME_SIZE];
        tw_family_target(new, target);
        tw_text_printf(line, "%sthe target changed to %s", separator, target);
        return;
    }
    const struct {
        const char *name;
        bool differs;
        const char *value;
    } settings[] = {
        {"num_warps", before.warps != after.warps, tw_format(line->c, "%d", after.warps)},
        {"num_stages", before.stages != after.stages, tw_format(line->c, "%d", after.stages)},
        {"maxnreg", before.max_registers != after.max_registers,
         after.max_registers ? tw_format(line->c, "%d", after.max_registers) : "None"},
        {"default_dot_input_precision", before.precision != after.precision,
         tw_precision_name(after.precision)},
        {"launch_cooperative_grid", before.is_cooperative != after.is_cooperative,
         after.is_cooperative ? "True" : "False"},
    };
    for (int i = 0; i < TW_COUNT_OF(settings); i++) {
        if (settings[i].differs) {
            tw_text_printf(line, "%soption '%s' changed to %s", separator, settings[i].name,
                           settings[i].value);
            separator = "; ";
        }
    }
}

static void add_changes(tw_text *line, const tw_family *old, const tw_family *new)
{
    const tw_arg *before = tw_key_arguments(line->c, old);
    const tw_arg *after = tw_key_arguments(line->c, new);
    const uint64_t *at_old = old->words + 1;
    const uint64_t *at_new = new->words + 1;
    const char *separator = " ";
    for (int i = 0; i < new->kernel->parameter_count; i++) {
        if (!next_differs(&at_old, &at_new))
            continue;
        tw_text_printf(line, "%sargument '%s' changed from ", separator,
                       new->kernel->parameters[i].name);
        add_value(line, &before[i]);
        tw_text_add(line, " to ");
        add_value(line, &after[i]);
        if (is_one(&before[i]) || is_one(&after[i]))
            tw_text_add(line, " (1 is compiled in, unless do_not_specialize names the parameter)");
        separator = "; ";
    }
    for (int i = 0; i < TW_COUNT_OF(options); i++) {
        if ((old->words[0] ^ new->words[0]) & options[i].bit) {
            tw_text_printf(line, "%soption '%s' changed to %s", separator, options[i].name,
                           new->words[0] & options[i].bit ? "True" : "False");
            separator = "; ";
        }
    }
    if ((old->words[0] ^ new->words[0]) & TW_KEY_CHECKS) {
        add_checks(line, separator, tw_key_checks(new->words[0]));
        separator = "; ";
    }
    add_gpu_changes(line, separator, old, new);
}

static const char *pointer_name(const tw_frame *frame, int pointer)
{
    return frame->kernel->parameters[frame->pointers[pointer].parameter].name;
}

static void add_overlaps(tw_text *line, const tw_variant *old, const tw_frame *frame)
{
    uint16_t *groups = TW_NEW_ARRAY(line->c, uint16_t, frame->pointer_count);
    tw_alias_groups(frame, old->compiled.program->image.parameters, groups);
    const char *separator = " ";
    for (int i = 0; i < frame->pointer_count; i++) {
        if (groups[i] == old->groups[i])
            continue;
        bool has_joined = old->groups[groups[i]] != old->groups[i];
        tw_text_printf(line, "%sargument '%s' %s '%s'", separator, pointer_name(frame, i),
                       has_joined ? "may now overlap" : "no longer overlaps",
                       pointer_name(frame, has_joined ? groups[i] : old->groups[i]));
        separator = "; ";
    }
}

typedef struct question {
    const tw_family *family;
    const tw_frame *frame;
} question;

static void explain(tw_compiler *c, void *data)
{
    const question *asked = data;
    const tw_family *family = asked->family;
    search s = {.wanted = family, .distance = INT_MAX};
    find_nearest(&s, atomic_load(&family->kernel->families));
    tw_text line = {.c = c};
    tw_text_printf(&line, "tilewright: compiling %s():", family->kernel->name);
    if (!s.nearest)
        add_first(&line, family);
    else if (s.nearest == family)
        add_overlaps(&line, atomic_load(&family->variants), asked->frame);
    else
        add_changes(&line, s.nearest, family);
    (void)fprintf(stderr, "%s\n", tw_text_string(&line));
}

void tw_explain_compilation(const tw_family *family, const tw_frame *frame)
{
    if (!tw_environment_flag("TILEWRIGHT_EXPLAIN"))
        return;
    tw_compiler arena = {0};
    question asked = {family, frame};
    (void)tw_compiler_run(&arena, explain, &asked);
    tw_compiler_free(&arena);
}
