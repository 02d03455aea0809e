/* Chooses the subcommand, and reads options. */
#include "subcommand.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const cli_command *const commands[] = {&cli_compile, &cli_flags, &cli_doctor, &cli_release};

const char *cli_command_name(size_t index)
{
    return index < CLI_COUNT_OF(commands) ? commands[index]->name : NULL;
}

const char *cli_command_summary(size_t index)
{
    return index < CLI_COUNT_OF(commands) ? commands[index]->summary : NULL;
}

bool cli_complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)fputs("tilewright: ", stderr);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
    va_end(args);
    return false;
}

static bool is_spelt(const char *text, size_t size, const char *name)
{
    return name && strlen(name) == size && memcmp(text, name, size) == 0;
}

/* Moves `*at` past a value that is an argument of its own. */
static bool read_option(const cli_command *command, const char *const **at,
                        const cli_option *options, size_t count)
{
    const char *text = **at;
    size_t size = strcspn(text, "=");
    for (size_t i = 0; i < count; i++) {
        const cli_option *option = &options[i];
        if (!is_spelt(text, size, option->name) && !is_spelt(text, size, option->short_name))
            continue;
        if (option->is_set) {
            *option->is_set = true;
            return !text[size] || cli_complain("%s takes no value", option->name);
        }
        if (*option->value)
            return cli_complain("%s is given twice", option->name);
        *option->value = text[size] ? text + size + 1 : *++*at;
        return *option->value || cli_complain("%s needs a value", option->name);
    }
    return cli_complain("unknown option %s; see `tilewright %s --help`", text, command->name);
}

bool cli_read_options(const cli_command *command, const char *const *arguments,
                      const cli_option *options, size_t count, const char **file)
{
    bool only_operands = false;
    for (const char *const *at = arguments; *at; at++) {
        if (!only_operands && strcmp(*at, "--") == 0) {
            only_operands = true;
        } else if (!only_operands && (*at)[0] == '-' && (*at)[1]) {
            if (!read_option(command, &at, options, count))
                return false;
        } else if (file && !*file) {
            *file = *at;
        } else {
            return cli_complain("unexpected argument '%s'; see `tilewright %s --help`", *at,
                                command->name);
        }
    }
    return true;
}

static void print_help(FILE *stream)
{
    (void)fputs("usage: tilewright COMMAND [OPTION ...]\n"
                "       tilewright --help | --version\n\n"
                "commands, each with its own --help:\n",
                stream);
    for (size_t i = 0; i < CLI_COUNT_OF(commands); i++)
        (void)fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int run_command(const cli_command *command, const cli_home *home,
                       const char *const *arguments)
{
    for (const char *const *at = arguments; *at && strcmp(*at, "--") != 0; at++) {
        if (command->print_help && asks_for_help(*at)) {
            command->print_help();
            return CLI_SUCCESS;
        }
    }
    return command->run(home, arguments);
}

static int dispatch(const cli_home *home, const char *const *arguments)
{
    const char *first = arguments[0];
    if (!first || asks_for_help(first)) {
        print_help(first ? stdout : stderr);
        return first ? CLI_SUCCESS : CLI_MISUSE;
    }
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        printf("Tilewright %s\n", tw_version());
        return CLI_SUCCESS;
    }
    for (size_t i = 0; i < CLI_COUNT_OF(commands); i++) {
        if (strcmp(first, commands[i]->name) == 0)
            return run_command(commands[i], home, arguments + 1);
    }
    cli_complain("there is no command '%s'; `tilewright --help` lists them, and Python programs "
                 "run with `python -m tilewright`",
                 first);
    return CLI_MISUSE;
}

int cli_run(const cli_home *home, const char *const *arguments)
{
    int status = dispatch(home, arguments);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    cli_complain("cannot write to standard output: %s", strerror(errno));
    return CLI_FAILURE;
}
