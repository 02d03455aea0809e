#include "command.h"

#include "words.h"

#include <stdio.h>

void rel_command_print_help(rel_tool *r)
{
    const rel_command *command = r->command;
    printf("usage: tilewright release %s%s%s [OPTION ...]\n\n%s\n\noptions:\n", command->name,
           *command->operands ? " " : "", command->operands, command->details);
    for (const rel_option *option = command->options; option->name; option++) {
        const char *usage = tw_format(r->c, "%s %s", option->name, rel_or_empty(option->value));
        printf("  %-17s %s\n", usage, option->help);
    }
}

static const rel_option *find_option(rel_tool *r, const char *name)
{
    for (const rel_option *option = r->command->options; option->name; option++) {
        if (rel_same(option->name, name))
            return option;
    }
    rel_misuse(r, "unknown option %s", name);
}

/* Returns the last argument that it used. */
static const char *const *read_option(rel_tool *r, const char *const *at)
{
    size_t size = strcspn(*at, "=");
    const rel_option *option = find_option(r, tw_arena_string(r->c, *at, size));
    const char *value = (*at)[size] ? *at + size + 1 : NULL;
    if (value && !option->value)
        rel_misuse(r, "%s takes no value", option->name);
    if (!value && option->value && at[1] && !rel_after(at[1], "--"))
        value = *++at;
    if (option->value && (!value || !*value))
        rel_misuse(r, "%s needs a value", option->name);

    if (rel_option_given(r, option->name))
        rel_misuse(r, "%s is given twice", option->name);
    rel_map_put(r, &r->options, option->name, (void *)rel_or_empty(value));
    return at;
}

void rel_command_read(rel_tool *r, const char *const *arguments)
{
    bool only_operands = false;
    for (const char *const *at = arguments; *at; at++) {
        if (!only_operands && rel_same(*at, "--"))
            only_operands = true;
        else if (!only_operands && (*at)[0] == '-' && (*at)[1])
            at = read_option(r, at);
        else if (r->operands.count < r->command->most_operands)
            TW_PUSH(r->c, &r->operands, *at);
        else
            rel_misuse(r, "unexpected argument '%s'", *at);
    }
    if (r->operands.count < r->command->fewest_operands)
        rel_misuse(r, "%s needs %s", r->command->name, r->command->operands);
}

const char *rel_option_value(const rel_tool *r, const char *name)
{
    return rel_map_get(&r->options, name);
}

bool rel_option_given(const rel_tool *r, const char *name)
{
    return rel_option_value(r, name) != NULL;
}

bool rel_is_dry_run(const rel_tool *r)
{
    return rel_option_given(r, "--dry-run");
}
