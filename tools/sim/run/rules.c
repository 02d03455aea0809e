/* Turns a broken rule into a report that says where, and ends the launch. */
#include "base/text.h"
#include "run/state.h"

#include <stdio.h>
#include <string.h>

#define RULE_FACTS(id, name, error, can_be_waived) {name, CUDA_ERROR_##error, can_be_waived},
static const struct {
    const char *name;
    CUresult error;
    bool can_be_waived;
} facts[SIM_RULE_COUNT] = {SIM_RULES(RULE_FACTS)};

static int find_waivable(const char *name, size_t size)
{
    for (int rule = 0; rule < SIM_RULE_COUNT; rule++) {
        if (facts[rule].can_be_waived && strlen(facts[rule].name) == size &&
            memcmp(facts[rule].name, name, size) == 0)
            return rule;
    }
    return -1;
}

const char *sim_rules_parse(const char *list, uint32_t *rules)
{
    *rules = 0;
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        size_t size = strcspn(list, ", ");
        int rule = find_waivable(list, size);
        if (rule < 0)
            return list;
        *rules |= 1U << rule;
        list += size;
    }
    return NULL;
}

static void add_statement(tw_text *text, const char *statement)
{
    for (const char *at = statement; *at && *at != ';'; at++) {
        if (*at > ' ')
            tw_text_append(text, at, 1);
        else if (at[1] > ' ')
            tw_text_add(text, " ");
    }
}

static const char *file_name(const sim_module *module, int number)
{
    for (int i = 0; i < module->files.count; i++) {
        if (module->files.items[i].number == number)
            return module->files.items[i].name;
    }
    return "the source";
}

TW_PRINTF(4, 0)
static void write_report(const sim_step *step, unsigned lane, sim_rule rule, const char *format,
                         va_list args)
{
    sim_launch *launch = step->warp->launch;
    const sim_request *request = launch->request;
    const sim_instruction *instruction = step->instruction;
    tw_sim_report *report = launch->report;
    uint32_t thread = (uint32_t)step->warp->index * SIM_LANES + lane;
    *report =
        (tw_sim_report){.ptx_line = instruction->line, .source_line = instruction->source.line};
    for (int axis = 0; axis < 3; axis++) {
        report->block[axis] = step->warp->block->id[axis];
        report->thread[axis] = thread % request->block[axis];
        thread /= request->block[axis];
    }

    tw_text text = {.c = &launch->arena};
    tw_text_printf(&text, "%s: ", facts[rule].name);
    tw_text_vprintf(&text, format, args);
    tw_text_printf(&text, "\n  in %.200s, block (%u, %u, %u), thread (%u, %u, %u)",
                   request->kernel->name, report->block[0], report->block[1], report->block[2],
                   report->thread[0], report->thread[1], report->thread[2]);
    if (report->source_line)
        tw_text_printf(&text, "\n  at %s:%d",
                       file_name(request->kernel->module, instruction->source.file),
                       report->source_line);
    tw_text_printf(&text, "\n  at PTX line %d: ", report->ptx_line);
    add_statement(&text, instruction->text);
    (void)snprintf(report->rule, sizeof report->rule, "%s", facts[rule].name);
    (void)snprintf(report->message, sizeof report->message, "%s", tw_text_string(&text));
    launch->error = facts[rule].error;
}

void sim_fault(const sim_step *step, unsigned lane, sim_rule rule, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_report(step, lane, rule, format, args);
    va_end(args);
    tw_status_rethrow(&step->warp->launch->arena, TW_ERROR_VALUE);
}

void sim_object(const sim_step *step, unsigned lane, sim_rule rule, const char *format, ...)
{
    if (!sim_enforces(step->warp->launch, rule))
        return;
    va_list args;
    va_start(args, format);
    write_report(step, lane, rule, format, args);
    va_end(args);
    tw_status_rethrow(&step->warp->launch->arena, TW_ERROR_VALUE);
}
