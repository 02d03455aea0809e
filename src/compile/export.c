#include "compile/export.h"

#include "base/text.h"
#include "compile/assemble.h"
#include "compile/stages.h"
#include "device/precompiled.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS_PER_LINE = 4
};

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

tw_status tw_compile_to_cubin(const tw_front_request *request, const tw_compile_options *options,
                              void **cubin, size_t *size)
{
    tw_job job = {.options = *options};
    tw_status status = run_with_host(&job, request, TW_COMPILE_PTX);
    if (status == TW_OK)
        status = tw_assemble(&(tw_assembly){&job.gpu_code, .without_cache = true}, cubin, size);
    tw_job_free(&job);
    return status;
}

typedef struct {
    const tw_job *job;
    const tw_package *package;
    void *image;
    size_t image_size;
    tw_text text;
} wrapping;

/* The bytes of the tw_precompiled, in whole words. */
static const uint64_t *lay_out(tw_compiler *c, const wrapping *w, size_t *word_count)
{
    const tw_compile_options *options = &w->job->options;
    const tw_image *image = &w->job->output.image;
    size_t count = (size_t)w->package->argument_count;
    TW_INVARIANT(c, image->parameter_count == w->package->argument_count);
    for (size_t i = 0; i < count; i++)
        w->package->uses[i] = image->parameters[i];

    size_t size = offsetof(tw_precompiled, bytes) + w->image_size + count;
    *word_count = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    tw_precompiled *kernel = tw_arena_alloc(c, *word_count, sizeof(uint64_t));
    kernel->image_size = w->image_size;
    if (tw_job_is_for_gpu(w->job))
        tw_capability_name(options->gpu.capability, kernel->target);
    else
        (void)snprintf(kernel->target, sizeof kernel->target, "%s", options->features->name);
    memcpy(kernel->bytes, w->image, w->image_size);
    memcpy(kernel->bytes + w->image_size, w->package->dtypes, count);
    return (const void *)kernel;
}

/* As LLVM text, so that the object suits whichever linker the target has. */
static void wrap_in_llvm(tw_compiler *c, void *data)
{
    wrapping *w = data;
    size_t word_count = 0;
    const uint8_t *bytes = (const uint8_t *)lay_out(c, w, &word_count);
    size_t size = word_count * sizeof(uint64_t);
    w->text = (tw_text){.c = c};
    tw_text_printf(&w->text, "@%s = global [%zu x i8] c\"", w->package->symbol, size);
    for (size_t i = 0; i < size; i++)
        tw_text_printf(&w->text, "\\%02X", bytes[i]);
    tw_text_printf(&w->text, "\", align %zu\n", _Alignof(tw_precompiled));
}

static void wrap_in_c(tw_compiler *c, void *data)
{
    wrapping *w = data;
    size_t count = 0;
    const uint64_t *words = lay_out(c, w, &count);
    const tw_cuda_code *code = &w->job->gpu_code;
    w->text = (tw_text){.c = c};
    tw_text_printf(&w->text,
                   "/* Written by Tilewright: a kernel for sm_%d, as %s. */\n"
                   "#include <stdint.h>\n\n"
                   "struct tw_precompiled {\n    uint64_t words[%zu];\n} %s = {{",
                   code->capability, code->cubin ? "PTX and as a cubin" : "PTX alone", count,
                   w->package->symbol);
    for (size_t i = 0; i < count; i++)
        tw_text_printf(&w->text, "%s0x%016" PRIx64 ",", i % WORDS_PER_LINE ? " " : "\n    ",
                       words[i]);
    tw_text_add(&w->text, "\n}};\n");
}

static tw_status finish_for_cpu(tw_job *job, wrapping *w, void **object, size_t *size)
{
    tw_status status = tw_job_emit_object(job);
    if (status == TW_OK)
        status = tw_image_serialise(&job->output.image, &w->image, &w->image_size);
    if (status == TW_OK)
        status = tw_compiler_run(&job->compiler, wrap_in_llvm, w);
    return status != TW_OK ? status
                           : tw_job_emit(job, w->text.data, w->text.size, false, object, size);
}

static tw_status finish_for_gpu(tw_job *job, wrapping *w, void **source, size_t *size)
{
    tw_assembly assembly = {&job->gpu_code, .is_optional = true, .without_cache = true};
    void *cubin = NULL;
    tw_status status = tw_assemble(&assembly, &cubin, &job->gpu_code.cubin_size);
    job->gpu_code.cubin = cubin;
    if (status == TW_OK)
        status = tw_job_pack_for_gpu(job);
    if (status == TW_OK)
        status = tw_image_serialise(&job->output.image, &w->image, &w->image_size);
    if (status == TW_OK)
        status = tw_compiler_run(&job->compiler, wrap_in_c, w);
    free(cubin);
    if (status != TW_OK)
        return status;
    *source = strdup(w->text.data);
    *size = w->text.size;
    return *source ? TW_OK : tw_fail_memory();
}

tw_status tw_compile_to_object(const tw_front_request *request, const tw_compile_options *options,
                               const tw_package *package, void **object, size_t *size)
{
    tw_job job = {.options = *options};
    wrapping w = {.job = &job, .package = package};
    bool for_gpu = tw_job_is_for_gpu(&job);
    tw_status status = run_with_host(&job, request, for_gpu ? TW_COMPILE_PTX : TW_COMPILE_LLVM);
    if (status == TW_OK)
        status = (for_gpu ? finish_for_gpu : finish_for_cpu)(&job, &w, object, size);
    free(w.image);
    tw_job_free(&job);
    return status;
}
