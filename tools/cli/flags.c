/* `tilewright flags`: for where there is no pkg-config file, as in a wheel. */
#include "home.h"
#include "subcommand.h"

#include <stdio.h>

static void print_help(void)
{
    printf("usage: tilewright flags [--cflags] [--libs]\n\n"
           "Prints the C compiler's options for a program that launches kernels from\n"
           "`tilewright compile`. Put them after the program's own files:\n\n"
           "  cc main.c add.o $(tilewright flags)\n\n"
           "options:\n"
           "  --cflags  only those for compiling\n"
           "  --libs    only those for linking\n");
}

/* Escaped for a shell, as by pkg-config. */
static void print_folder(const char *option, const char *path)
{
    printf("%s", option);
    for (; *path; path++)
        printf("%s%c", strchr(" \t\n!\"#$&'()*;<>?[\\]`{|}", *path) ? "\\" : "", *path);
}

static int run(const cli_home *home, const char *const *arguments)
{
    bool compiling = false;
    bool linking = false;
    const cli_option options[] = {{"--cflags", .is_set = &compiling},
                                  {"--libs", .is_set = &linking}};
    if (!cli_read_options(&cli_flags, arguments, options, CLI_COUNT_OF(options), NULL))
        return CLI_MISUSE;
    cli_runtime_folders folders;
    if (!cli_find_runtime(home, &folders)) {
        cli_complain("the headers or the static runtime are missing; " CLI_RUNTIME_REMEDY);
        return CLI_FAILURE;
    }
    if (!compiling && !linking)
        compiling = linking = true;
    if (compiling)
        print_folder("-I", folders.headers);
    if (linking) {
        print_folder(compiling ? " -L" : "-L", folders.libraries);
        printf(" -ltilewright_runtime -lm -ldl -pthread");
    }
    printf("\n");
    return CLI_SUCCESS;
}

const cli_command cli_flags = {
    "flags",
    "print the C compiler's options for a program that uses such objects",
    print_help,
    run,
};
