/* Chooses the command, and runs it under a guard. */
#include "release.h"

#include "command.h"
#include "interrupts.h"
#include "json_text.h"
#include "words.h"

#include <stdio.h>

static const rel_command *const commands[] = {
    &rel_cut_command,     &rel_start_command,    &rel_pick_command,    &rel_requests_command,
    &rel_check_command,   &rel_contains_command, &rel_bump_command,    &rel_version_command,
    &rel_tag_command,     &rel_notes_command,    &rel_package_command, &rel_publishing_command,
    &rel_publish_command,
};

typedef struct {
    rel_tool tool;
    const char *const *arguments;
} invocation;

static void print_help(FILE *stream)
{
    (void)fputs("usage: tilewright release COMMAND [OPTION ...]\n\n"
                "Makes releases of the git repository that it is run in, by Triton's process: a\n"
                "branch, a tracker issue, picks from trunk, candidates and a tag. The settings\n"
                "are in release.json, at the top of the repository.\n\n"
                "commands, each with its own --help:\n",
                stream);
    for (int i = 0; i < TW_COUNT_OF(commands); i++)
        (void)fprintf(stream, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
}

static bool asks_for_help(const char *argument)
{
    return rel_same(argument, "--help") || rel_same(argument, "-h");
}

static const rel_command *find_command(rel_tool *r, const char *name)
{
    for (int i = 0; i < TW_COUNT_OF(commands); i++) {
        if (rel_same(commands[i]->name, name))
            return commands[i];
    }
    rel_misuse(r, "release has no command '%s'; `tilewright release --help` lists them", name);
}

static void dispatch(tw_compiler *c, void *data)
{
    invocation *call = data;
    rel_tool *r = &call->tool;
    r->c = c;
    r->command = find_command(r, call->arguments[0]);
    for (const char *const *at = call->arguments; *at && !rel_same(*at, "--"); at++) {
        if (asks_for_help(*at)) {
            rel_command_print_help(r);
            return;
        }
    }
    rel_command_read(r, call->arguments + 1);
    const char *advice = r->command->if_interrupted;
    rel_interrupts_explain(advice ? advice : "nothing is left half done");
    r->command->run(r);
}

int rel_main(const char *const *arguments)
{
    if (!arguments[0] || asks_for_help(arguments[0])) {
        print_help(arguments[0] ? stdout : stderr);
        return arguments[0] ? REL_SUCCESS : REL_MISUSE;
    }
    tw_compiler arena = {0};
    invocation call = {.arguments = arguments};
    tw_status status = tw_compiler_run(&arena, dispatch, &call);
    if (status != TW_OK && !call.tool.has_complained) {
        /* The arena's own words speak of kernels. */
        rel_note("tilewright: %s", status == TW_ERROR_INTERNAL
                                       ? "this is a bug; please report it with the command"
                                       : "memory ran out, or passed this command's limit of 2 GiB");
        call.tool.exit_status = REL_FAILURE;
    }
    rel_json_free_all(&call.tool);
    tw_compiler_free(&arena);
    return call.tool.exit_status;
}
