/* `tilewright compile`: one kernel of a file, to one stage or to code and its header. */
#include "files.h"
#include "signature.h"
#include "subcommand.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *file;
    const char *kernel_name;
    const char *signature_text;
    const char *emit;
    const char *output;
    const char *header;
    tw_export_options options;

    char *default_output;
    char *default_header;
    char *signature_copy;
    cli_signature signature;
    char *source;
    tw_module *module;
    tw_kernel *kernel;
    tw_exported exported;
} compilation;

static bool is_gpu(const char *target)
{
    return target && strncmp(target, "sm_", strlen("sm_")) == 0;
}

static void print_targets(bool gpus)
{
    for (size_t i = 0, count = 0; tw_target_name(i); i++) {
        if (is_gpu(tw_target_name(i)) == gpus)
            printf("%s%s", count++ ? ", " : "", tw_target_name(i));
    }
}

static void print_stages(const char *target)
{
    for (size_t i = 0; tw_target_stage_name(target, i); i++)
        printf("%s%s", i ? ", " : "", tw_target_stage_name(target, i));
}

static void print_help(void)
{
    printf("usage: tilewright compile FILE --kernel NAME --signature LIST [OPTION ...]\n\n"
           "Compiles one kernel of a Python file, and runs none of the file. FILE may be - for\n"
           "standard input.\n\n"
           "options:\n"
           "  -k, --kernel NAME     the @triton.jit function\n"
           "  -s, --signature LIST  for each parameter, in order or as NAME=ITEM, either a type\n"
           "                        or a constant to compile in: '*fp32, i32, BLOCK=1024'\n"
           "  -t, --target NAME     ");
    print_targets(false);
    printf(" (default: this processor), or a GPU:\n"
           "                        ");
    print_targets(true);
    printf("\n  -e, --emit KIND       object (the default), ir, or the text after one stage:\n"
           "                        ");
    print_stages(NULL);
    printf("\n                        for a GPU: c (the default), cubin, ir, ");
    print_stages("sm_80");
    printf("\n  -o, --output FILE     (default: NAME.o, NAME.c, NAME.cubin, or standard output)\n"
           "      --header FILE     the code's C header (default: the output, ending in .h)\n"
           "      --launcher NAME   the header's function (default: launch_NAME)\n"
           "      --no-overlap      promise that no argument overlaps one that is stored to,\n"
           "                        which can make the kernel faster\n\n"
           "example:\n"
           "  tilewright compile add.py -k add -s '*fp32, *fp32, *fp32, i32, BLOCK=1024'\n"
           "  cc main.c add.o $(tilewright flags)\n");
}

static bool choose_stage(compilation *job)
{
    const char *target = job->options.target;
    const char *code = is_gpu(target) ? "c" : "object";
    if (!job->emit || strcmp(job->emit, code) == 0)
        return true;
    job->options.stage = strcmp(job->emit, "ir") == 0 ? "optimised" : job->emit;
    bool is_known = is_gpu(target) && strcmp(job->emit, "cubin") == 0;
    for (size_t i = 0; tw_target_stage_name(target, i); i++)
        is_known |= strcmp(job->options.stage, tw_target_stage_name(target, i)) == 0;
    if (is_known)
        return (!job->header && !job->options.launcher) ||
               cli_complain("--header and --launcher go only with --emit %s", code);
    if (is_gpu(target))
        return cli_complain("cannot emit '%s' for a GPU; use ir, ptx, cubin or c", job->emit);
    return cli_complain("cannot emit '%s' for a processor; use ir, llvm, asm or object, or name a "
                        "GPU with --target",
                        job->emit);
}

static bool out_of_memory(void)
{
    return cli_complain("out of memory");
}

static char *with_ending(const char *stem, size_t size, const char *ending)
{
    char *path = NULL;
    return asprintf(&path, "%.*s%s", (int)size, stem, ending) < 0 ? NULL : path;
}

static bool choose_output(compilation *job, const char *ending)
{
    if (!job->output)
        job->output = job->default_output =
            with_ending(job->kernel_name, strlen(job->kernel_name), ending);
    if (!job->output) {
        out_of_memory();
        return false;
    }
    return strcmp(job->output, "-") != 0 || !isatty(STDOUT_FILENO) ||
           cli_complain("compiled code is not for a terminal; name a file with --output");
}

static bool choose_paths(compilation *job)
{
    if (job->options.stage)
        return strcmp(job->options.stage, "cubin") != 0 || choose_output(job, ".cubin");
    const char *ending = is_gpu(job->options.target) ? ".c" : ".o";
    if (!choose_output(job, ending))
        return false;
    size_t size = strlen(job->output);
    if (!job->header && (size < 2 || strcmp(job->output + size - 2, ending) != 0))
        return cli_complain("'%s' does not end in %s, so name the header with --header",
                            job->output, ending);
    if (!job->header)
        job->header = job->default_header = with_ending(job->output, size - 2, ".h");
    if (!job->header)
        return out_of_memory();
    return !cli_is_same_file(job->output, job->header) ||
           cli_complain("'%s' cannot be both the object and its header", job->output);
}

static bool spares_source(const compilation *job, const char *path)
{
    return !path || strcmp(path, "-") == 0 || !cli_is_same_file(path, job->file) ||
           cli_complain("writing '%s' would replace the source; name another file", path);
}

static bool read_arguments(compilation *job, const char *const *arguments)
{
    const cli_option options[] = {
        {"--kernel", "-k", .value = &job->kernel_name},
        {"--signature", "-s", .value = &job->signature_text},
        {"--target", "-t", .value = &job->options.target},
        {"--emit", "-e", .value = &job->emit},
        {"--output", "-o", .value = &job->output},
        {"--header", .value = &job->header},
        {"--launcher", .value = &job->options.launcher},
        {"--no-overlap", .is_set = &job->options.no_overlap},
    };
    if (!cli_read_options(&cli_compile, arguments, options, CLI_COUNT_OF(options), &job->file))
        return false;
    if (!job->file || !job->kernel_name) {
        cli_complain("name %s; see `tilewright compile --help`",
                     job->file ? "a kernel with --kernel" : "a file to compile");
        return false;
    }
    if (!choose_stage(job) || !choose_paths(job) || !spares_source(job, job->output) ||
        !spares_source(job, job->header))
        return false;
    job->signature_copy = strdup(job->signature_text ? job->signature_text : "");
    return job->signature_copy ? cli_signature_read(&job->signature, job->signature_copy)
                               : out_of_memory();
}

static bool succeeds(tw_status status)
{
    if (status == TW_OK)
        return true;
    const tw_error *error = tw_last_error();
    /* Editors look for the position at the start of the line. */
    (void)fprintf(stderr, "%s%s\n", error->line ? "" : "tilewright: ", error->message);
    return false;
}

static bool signature_fits(const compilation *job)
{
    int parameters[TW_MAX_ARGUMENTS];
    return succeeds(tw_kernel_match(job->kernel, &job->signature.call, parameters)) ||
           cli_complain("--signature needs one item for each parameter that has no default, "
                        "even those that @triton.autotune or @triton.heuristics would set");
}

static bool read_module(compilation *job)
{
    if (strcmp(job->file, "-") != 0)
        return succeeds(tw_module_open(job->file, &job->module));
    size_t size = 0;
    job->source = cli_read_input(&size);
    return job->source && succeeds(tw_module_create("<stdin>", job->source, size, &job->module));
}

static bool compile(compilation *job)
{
    if (!read_module(job) ||
        !succeeds(tw_kernel_from_module(job->module, job->kernel_name, &job->kernel)) ||
        !signature_fits(job) ||
        !succeeds(
            tw_kernel_export(job->kernel, &job->signature.call, &job->options, &job->exported)))
        return false;
    const char *header = job->exported.header;
    cli_output outputs[CLI_MAX_OUTPUTS] = {
        {job->output ? job->output : "-", job->exported.code, job->exported.code_size},
        {job->header, header, header ? strlen(header) : 0},
    };
    return cli_write_files(outputs, header ? 2 : 1);
}

static int run(const cli_home *home, const char *const *arguments)
{
    (void)home;
    compilation job = {.options.size = sizeof job.options};
    int status = CLI_MISUSE;
    if (read_arguments(&job, arguments))
        status = compile(&job) ? CLI_SUCCESS : CLI_FAILURE;
    free(job.exported.code);
    free(job.exported.header);
    tw_kernel_release(job.kernel);
    tw_module_release(job.module);
    free(job.source);
    free(job.signature_copy);
    free(job.default_output);
    free(job.default_header);
    return status;
}

const cli_command cli_compile = {
    "compile",
    "compile a kernel ahead of time, to an object for a C program or to text",
    print_help,
    run,
};
