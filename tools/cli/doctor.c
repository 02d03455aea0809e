/* `tilewright doctor`: the library's findings, and those about the command's own files. */
#include "home.h"
#include "subcommand.h"

#include <stdio.h>

static void print_help(void)
{
    printf("usage: tilewright doctor\n\n"
           "Reports on the processor, threads, devices, libraries and cache, runs a small kernel\n"
           "on each device, and says what to do about each problem. The exit status is 1 if a\n"
           "kernel failed.\n");
}

typedef struct {
    int problems;
    bool kernel_failed;
} tally;

static void print_finding(const tw_finding *finding, void *data)
{
    tally *so_far = data;
    printf("%-10s %s\n", finding->topic, finding->text);
    if (finding->remedy) {
        printf("%-10s problem: %s\n", "", finding->remedy);
        so_far->problems++;
        so_far->kernel_failed |= strcmp(finding->topic, "kernel") == 0;
    }
    /* So that the report survives a crash. */
    (void)fflush(stdout);
}

static tw_finding examine_runtime(const cli_home *home, cli_runtime_folders *folders)
{
    if (cli_find_runtime(home, folders))
        return (tw_finding){"C runtime", folders->libraries, NULL};
    return (tw_finding){"C runtime", "missing, so compiled objects cannot be linked",
                        CLI_RUNTIME_REMEDY};
}

static int run(const cli_home *home, const char *const *arguments)
{
    if (!cli_read_options(&cli_doctor, arguments, NULL, 0, NULL))
        return CLI_MISUSE;
    tally found = {0};
    print_finding(&(tw_finding){"version", tw_version(), NULL}, &found);
    cli_runtime_folders folders;
    tw_finding runtime = examine_runtime(home, &folders);
    print_finding(&runtime, &found);
    if (tw_diagnose(print_finding, &found) != TW_OK) {
        cli_complain("%s", tw_last_error()->message);
        return CLI_FAILURE;
    }
    if (found.problems)
        printf("\n%d problem%s found.\n", found.problems, found.problems == 1 ? "" : "s");
    else
        printf("\nNo problems found.\n");
    return found.kernel_failed ? CLI_FAILURE : CLI_SUCCESS;
}

const cli_command cli_doctor = {
    "doctor",
    "check this machine and installation, and say how to mend what is wrong",
    print_help,
    run,
};
