/* Binds a call as a launch would, and compiles it for a target without loading the result. */
#include "runtime/destination.h"
#include "runtime/launcher.h"
#include "runtime/specialise.h"
#include "runtime/variant.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/export.h>

typedef struct {
    const tw_export_options *options;
    tw_family *family;
    tw_exported *result;
} export_job;

const char *tw_target_name(size_t index)
{
    size_t processors = 0;
    while (tw_cpu_features_at(processors))
        processors++;
    if (index < processors)
        return tw_cpu_features_at(index)->name;
    const tw_chip *chip = index <= INT_MAX ? tw_chip_at((int)(index - processors)) : NULL;
    return chip ? chip->name : NULL;
}

static void check(tw_compiler *c, tw_status status)
{
    if (status != TW_OK)
        tw_status_rethrow(c, status);
}

static size_t choose(tw_compiler *c, const char *what, const char *name,
                     const char *(*name_at)(size_t index))
{
    tw_text known = {.c = c};
    for (size_t i = 0; name_at(i); i++) {
        if (strcmp(name_at(i), name) == 0)
            return i;
        tw_text_printf(&known, "%s%s", i == 0 ? "" : name_at(i + 1) ? ", " : " or ", name_at(i));
    }
    tw_status_raise(c, TW_ERROR_VALUE, NULL, "there is no %s '%s'; use %s", what, name,
                    tw_text_string(&known));
}

/* After the texts comes the cubin. */
static const char *gpu_stage_name(size_t index)
{
    tw_compile_stage stage;
    if (tw_compile_stage_at(true, index, &stage))
        return tw_compile_stage_name(stage);
    return tw_compile_stage_at(true, index - 1, &stage) ? "cubin" : NULL;
}

static const tw_cpu_features *choose_target(tw_compiler *c, const char *name)
{
    if (name)
        return tw_cpu_features_at(choose(c, "target", name, tw_target_name));
    const tw_cpu_features *host = NULL;
    check(c, tw_cpu_features_of_host(&host));
    return host;
}

static void export_object(tw_compiler *c, const export_job *job, const tw_front_request *request,
                          const tw_compile_options *options)
{
    tw_exported *result = job->result;
    tw_launcher launcher = {
        .kernel = job->family->kernel,
        .bindings = request->bindings,
        .target = options->features ? options->features->name : job->options->target,
        .name = job->options->launcher,
        .no_overlap = job->options->no_overlap,
    };
    tw_launcher_plan(c, &launcher);
    check(c, tw_compile_to_object(request, options, &launcher.package, &result->code,
                                  &result->code_size));
    result->header = strdup(tw_launcher_header(c, &launcher));
    if (!result->header)
        check(c, tw_fail_memory());
}

/* The compilations have guards of their own, and return before this one is jumped to. */
static void export_family(tw_compiler *c, void *data)
{
    const export_job *job = data;
    /* A launcher is told no extents, so its pointers share one alias group. */
    uint16_t *groups = TW_NEW_ARRAY(c, uint16_t, TW_MAX_ARGUMENTS);
    for (int i = 0; job->options->no_overlap && i < TW_MAX_ARGUMENTS; i++)
        groups[i] = (uint16_t)i;
    tw_front_request request =
        tw_family_request(job->family, tw_key_bindings(c, job->family, groups));
    tw_compile_options options = tw_family_options(job->family);
    bool for_gpu = options.gpu.capability;
    options.features = for_gpu ? NULL : choose_target(c, job->options->target);
    if (!job->options->stage) {
        export_object(c, job, &request, &options);
        return;
    }
    size_t index =
        choose(c, "stage", job->options->stage, for_gpu ? gpu_stage_name : tw_stage_name);
    tw_compile_stage stage;
    if (!tw_compile_stage_at(for_gpu, index, &stage)) {
        check(c,
              tw_compile_to_cubin(&request, &options, &job->result->code, &job->result->code_size));
        return;
    }
    char *text = NULL;
    check(c, tw_compile_to_text(&request, &options, stage, &text));
    *job->result = (tw_exported){.code = text, .code_size = strlen(text)};
}

static tw_status specialise(const tw_kernel *kernel, const tw_call *call, const char *target,
                            tw_key *key)
{
    tw_matched matched;
    tw_frame frame;
    tw_destination destination = {0};
    tw_gpu_options gpu;
    bool for_gpu = tw_target_is_chip(target);
    tw_status status = tw_match_arguments(kernel, call, &matched);
    if (status == TW_OK && matched.checks && !kernel->checks)
        return tw_fail(TW_ERROR_VALUE,
                       "%s() cannot be checked ahead of time, since a launcher is told no "
                       "extents; leave out the option 'check'",
                       kernel->name);
    matched.interpret = false;
    matched.checks = 0;
    matched.values_will_change = true;
    if (status == TW_OK && for_gpu)
        status = tw_capability_read(target, &destination.capability);
    if (status == TW_OK && for_gpu)
        status = tw_destination_options(&destination, &matched, &gpu);
    return status != TW_OK
               ? status
               : tw_specialise(kernel, &matched, true, for_gpu ? &gpu : NULL, key, &frame);
}

tw_status tw_kernel_export(tw_kernel *kernel, const tw_call *call, const tw_export_options *options,
                           tw_exported *exported)
{
    if (exported)
        *exported = (tw_exported){0};
    if (!kernel || !options || !exported)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_export: an argument is NULL");
    if (options->size != sizeof *options)
        return tw_fail(TW_ERROR_VALUE, "export options need sizeof(tw_export_options) as size");
    tw_compiler arena = {0};
    tw_key key;
    export_job job = {.options = options, .result = exported};
    tw_status status = tw_call_check(call);
    if (status == TW_OK)
        status = specialise(kernel, call, options->target, &key);
    if (status == TW_OK)
        status = tw_family_get(kernel, &key, &job.family);
    if (status == TW_OK)
        status = tw_compiler_run(&arena, export_family, &job);
    tw_compiler_free(&arena);
    if (status != TW_OK) {
        free(exported->code);
        *exported = (tw_exported){0};
    }
    return status;
}
