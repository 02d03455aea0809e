/* `tilewright doctor`: the library's findings, then a kernel run from end to end. */
#include "home.h"
#include "subcommand.h"

#include <stdio.h>

enum {
    TRIAL_COUNT = 1000,
    TRIAL_BLOCK = 64
};

static const char trial_source[] = "@triton.jit\n"
                                   "def trial(out, count, BLOCK: tl.constexpr):\n"
                                   "    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                                   "    tl.store(out + i, i * i, i < count)\n";

static void print_help(void)
{
    printf("usage: tilewright doctor\n\n"
           "Reports on the processor, threads, devices, libraries and cache, runs a small kernel,\n"
           "and says what to do about each problem. The exit status is 1 if the kernel failed.\n");
}

static void print_finding(const tw_finding *finding, void *problems)
{
    printf("%-10s %s\n", finding->topic, finding->text);
    if (finding->remedy) {
        printf("%-10s problem: %s\n", "", finding->remedy);
        ++*(int *)problems;
    }
}

static tw_finding examine_runtime(const cli_home *home, cli_runtime_folders *folders)
{
    if (cli_find_runtime(home, folders))
        return (tw_finding){"C runtime", folders->libraries, NULL};
    return (tw_finding){"C runtime", "missing, so compiled objects cannot be linked",
                        CLI_RUNTIME_REMEDY};
}

static tw_status launch_trial(int32_t *squares)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    tw_arg args[] = {tw_arg_array(squares, TW_I32, TRIAL_COUNT), tw_arg_int(TRIAL_COUNT),
                     tw_arg_int(TRIAL_BLOCK)};
    tw_status status = tw_module_create("trial.py", trial_source, sizeof trial_source - 1, &module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, "trial", &kernel);
    if (status == TW_OK)
        status =
            tw_kernel_launch(kernel, TRIAL_COUNT / TRIAL_BLOCK + 1, 1, 1, args, CLI_COUNT_OF(args));
    tw_kernel_release(kernel);
    tw_module_release(module);
    return status;
}

static tw_finding run_trial(void)
{
    int32_t squares[TRIAL_COUNT] = {0};
    if (launch_trial(squares) != TW_OK)
        return (tw_finding){"kernel", "failed", tw_last_error()->message};
    for (int i = 0; i < TRIAL_COUNT; i++) {
        if (squares[i] != i * i)
            return (tw_finding){"kernel", "gave a wrong answer",
                                "Tilewright has a bug; please report it with this output"};
    }
    return (tw_finding){"kernel", "ran and gave the right answer", NULL};
}

static int run(const cli_home *home, const char *const *arguments)
{
    if (!cli_read_options(&cli_doctor, arguments, NULL, 0, NULL))
        return CLI_MISUSE;
    int problems = 0;
    print_finding(&(tw_finding){"version", tw_version(), NULL}, &problems);
    if (tw_diagnose(print_finding, &problems) != TW_OK) {
        cli_complain("%s", tw_last_error()->message);
        return CLI_FAILURE;
    }
    cli_runtime_folders folders;
    tw_finding runtime = examine_runtime(home, &folders);
    print_finding(&runtime, &problems);
    /* So that the report survives a crash. */
    (void)fflush(stdout);
    tw_finding trial = run_trial();
    print_finding(&trial, &problems);
    if (problems)
        printf("\n%d problem%s found.\n", problems, problems == 1 ? "" : "s");
    else
        printf("\nNo problems found.\n");
    return trial.remedy ? CLI_FAILURE : CLI_SUCCESS;
}

const cli_command cli_doctor = {
    "doctor",
    "check this machine and installation, and say how to mend what is wrong",
    print_help,
    run,
};
