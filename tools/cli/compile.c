/* `tilewright compile`: one kernel of a file, to text or to an object and its header. */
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

static void print_names(const char *(*name_at)(size_t index))
{
    for (size_t i = 0; name_at(i); i++)
        printf("%s%s", i ? ", " : "", name_at(i));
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
    print_names(tw_target_name);
    printf(" (default: this processor)\n"
           "  -e, --emit KIND       object (the default), ir, or the text after one stage:\n"
           "                        ");
    print_names(tw_stage_name);
    printf("\n  -o, --output FILE     (default: NAME.o, or standard output for text)\n"
           "      --header FILE     the object's C header (default: the output, ending in .h)\n"
           "      --launcher NAME   the header's function (default: launch_NAME)\n"
           "      --no-overlap      promise that no argument overlaps one that is stored to,\n"
           "                        which can make the kernel faster\n\n"
           "example:\n"
           "  tilewright compile add.py -k add -s '*fp32, *fp32, *fp32, i32, BLOCK=1024'\n"
           "  cc main.c add.o $(tilewright flags)\n");
}

static bool choose_stage(compilation *job)
{
    if (!job->emit || strcmp(job->emit, "object") == 0)
        return true;
    job->options.stage = strcmp(job->emit, "ir") == 0 ? "optimised" : job->emit;
    for (size_t i = 0; tw_stage_name(i); i++) {
        if (strcmp(job->options.stage, tw_stage_name(i)) == 0)
            return (!job->header && !job->options.launcher) ||
                   cli_complain("--header and --launcher go only with --emit object");
    }
    return cli_complain("cannot emit '%s'; use ir, llvm, asm or object", job->emit);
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

static bool choose_object_paths(compilation *job)
{
    if (!job->output)
        job->output = job->default_output =
            with_ending(job->kernel_name, strlen(job->kernel_name), ".o");
    if (!job->output)
        return out_of_memory();
    size_t size = strlen(job->output);
    if (!job->header && (size < 2 || strcmp(job->output + size - 2, ".o") != 0))
        return cli_complain("'%s' does not end in .o, so name the header with --header",
                            job->output);
    if (!job->header)
        job->header = job->default_header = with_ending(job->output, size - 2, ".h");
    if (!job->header)
        return out_of_memory();
    if (strcmp(job->output, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_complain("an object is not for a terminal; name a file with --output");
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
    if (!choose_stage(job) || (!job->options.stage && !choose_object_paths(job)) ||
        !spares_source(job, job->output) || !spares_source(job, job->header))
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
