#include "compile/export.h"

#include "base/text.h"
#include "compile/stages.h"
#include "device/precompiled.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tw_status run_with_host(tw_job *job, const tw_front_request *request, tw_compile_stage stage)
{
    tw_front_request with_state = *request;
    const tw_host *host = request->host;
    tw_status status = host->begin(host->data, &with_state.host_state);
    if (status != TW_OK)
        return status;
    job->request = &with_state;
    status = tw_job_run_as_far_as(job, stage);
    job->request = NULL;
    host->end(with_state.host_state);
    return status;
}

tw_status tw_compile_to_text(const tw_front_request *request, const tw_compile_options *options,
                             tw_compile_stage stage, char **text)
{
    tw_job job = {.options = *options, .keep_stages = true};
    tw_status status = run_with_host(&job, request, stage);
    if (status == TW_OK)
        status = tw_job_copy_text(&job, stage, text);
    tw_job_free(&job);
    return status;
}

typedef struct {
    const tw_job *job;
    const tw_package *package;
    void *image;
    size_t image_size;
    tw_text llvm;
} wrapping;

static void add_bytes(tw_text *llvm, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        tw_text_printf(llvm, "\\%02X", ((const uint8_t *)bytes)[i]);
}

/* As LLVM text, so that the object suits whichever linker the target has. */
static void wrap(tw_compiler *c, void *data)
{
    wrapping *w = data;
    const tw_image *image = &w->job->output.image;
    size_t count = (size_t)w->package->argument_count;
    TW_INVARIANT(c, image->parameter_count == w->package->argument_count);
    for (size_t i = 0; i < count; i++)
        w->package->uses[i] = image->parameters[i];

    tw_precompiled *head = TW_NEW(c, tw_precompiled);
    head->image_size = w->image_size;
    (void)snprintf(head->target, sizeof head->target, "%s", w->job->options.features->name);
    w->llvm = (tw_text){.c = c};
    tw_text_printf(&w->llvm, "@%s = global [%zu x i8] c\"", w->package->symbol,
                   offsetof(tw_precompiled, bytes) + w->image_size + count);
    add_bytes(&w->llvm, head, offsetof(tw_precompiled, bytes));
    add_bytes(&w->llvm, w->image, w->image_size);
    add_bytes(&w->llvm, w->package->dtypes, count);
    tw_text_printf(&w->llvm, "\", align %zu\n", _Alignof(tw_precompiled));
}

tw_status tw_compile_to_object(const tw_front_request *request, const tw_compile_options *options,
                               const tw_package *package, void **object, size_t *size)
{
    tw_job job = {.options = *options};
    wrapping w = {.job = &job, .package = package};
    tw_status status = run_with_host(&job, request, TW_COMPILE_LLVM);
    if (status == TW_OK)
        status = tw_job_emit_object(&job);
    if (status == TW_OK)
        status = tw_image_serialise(&job.output.image, &w.image, &w.image_size);
    if (status == TW_OK)
        status = tw_compiler_run(&job.compiler, wrap, &w);
    if (status == TW_OK)
        status = tw_job_emit(&job, w.llvm.data, w.llvm.size, false, object, size);
    free(w.image);
    tw_job_free(&job);
    return status;
}
