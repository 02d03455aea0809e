/* Takes a kernel through the pipeline, or as much of it as the disk cache leaves to do. */
#include "compile/compile.h"

#include "base/environment.h"
#include "compile/cache.h"
#include "compile/pipeline.h"
#include "compile/stages.h"
#include "device/device.h"

#include <stdlib.h>
#include <string.h>

/* Written by the build: a hash of our sources, and LLVM's version. */
extern const char tw_build_identity[];

_Static_assert((int)TW_HASH_DIGITS == (int)TW_SHA256_DIGITS, "the hash is the cache key");

typedef struct {
    tw_job job;
    char *dump_path;
    tw_compiled *result;
} compilation;

static void add_processor(tw_sha256 *hash, const tw_cpu_features *features)
{
    tw_sha256_add_string(hash, features->name);
    tw_sha256_add_string(hash, features->llvm_triple);
    tw_sha256_add_string(hash, features->llvm_processor);
    tw_sha256_add_string(hash, features->llvm_features);
}

/* The entry holds PTX. Its cubins have keys of their own, which name the assembler. */
static void add_gpu(tw_sha256 *hash, const tw_compile_options *options)
{
    const tw_gpu_options *gpu = &options->gpu;
    const int numbers[] = {
        gpu->capability,    gpu->shared_limit,   gpu->warps,          gpu->stages,
        gpu->max_registers, (int)gpu->precision, gpu->is_cooperative, options->without_line_table,
    };
    tw_sha256_add_string(hash, tw_cuda_device()->name);
    tw_sha256_add(hash, numbers, sizeof numbers);
    tw_sha256_add(hash, &gpu->withheld, sizeof gpu->withheld);
}

static void compute_key(const tw_job *job, char key[TW_HASH_DIGITS + 1])
{
    tw_sha256 hash = tw_sha256_start();
    tw_sha256_add_string(&hash, tw_build_identity);
    if (tw_job_is_for_gpu(job))
        add_gpu(&hash, &job->options);
    else
        add_processor(&hash, job->options.features);
    tw_sha256_add_string(&hash, job->options.form_fma ? "fma" : "no fma");
    tw_sha256_add_string(&hash, job->options.wide_addresses ? "wide" : "narrow");
    tw_sha256_add(&hash, &job->options.checks, sizeof job->options.checks);
    tw_sha256_add_string(&hash, job->texts[TW_COMPILE_FRONT_IR]);
    tw_sha256_finish(&hash, key);
}

static tw_status load(tw_compiled *result, const tw_image *image)
{
    const tw_device *device = result->options.gpu.capability ? tw_cuda_device() : tw_cpu_device();
    return tw_program_load(device, image, &result->program);
}

static bool load_from_cache(tw_compiled *result)
{
    size_t size = 0;
    void *blob = tw_cache_get(result->hash, &size);
    tw_image image;
    bool loaded =
        blob && tw_image_deserialise(blob, size, &image) == TW_OK && load(result, &image) == TW_OK;
    free(blob);
    return loaded;
}

static void save_to_cache(const char *key, const tw_image *image)
{
    void *blob = NULL;
    size_t size = 0;
    if (tw_image_serialise(image, &blob, &size) != TW_OK)
        return;
    tw_cache_put(key, blob, size);
    free(blob);
}

/* Dumps after each step, so that a crash in the next leaves its input behind. */
static tw_status run_step(compilation *work, tw_status (*step)(tw_job *job))
{
    tw_status status = step(&work->job);
    if (status == TW_OK && work->dump_path)
        status = tw_job_dump(&work->job, work->dump_path, work->result->hash);
    return status;
}

static tw_status identify(compilation *work)
{
    tw_compiled *result = work->result;
    compute_key(&work->job, result->hash);
    result->options = work->job.options;
    result->front_ir = strdup(work->job.texts[TW_COMPILE_FRONT_IR]);
    if (!result->front_ir)
        return tw_fail_memory();
    return work->dump_path ? tw_job_dump(&work->job, work->dump_path, result->hash) : TW_OK;
}

/* The steps that may read the host's strings, to which source positions point. */
static tw_status translate(compilation *work)
{
    tw_status status = tw_job_read(&work->job);
    if (status == TW_OK)
        status = identify(work);
    if (status != TW_OK)
        return status;

    bool must_compile = work->dump_path || tw_environment_flag("TRITON_ALWAYS_COMPILE");
    work->result->from_cache = !must_compile && load_from_cache(work->result);
    if (work->result->from_cache)
        return TW_OK;

    status = run_step(work, tw_job_optimise);
    if (status == TW_OK)
        status =
            run_step(work, tw_job_is_for_gpu(&work->job) ? tw_job_lower_for_gpu : tw_job_lower);
    return status;
}

static tw_status translate_with_host(compilation *work, tw_front_request *request)
{
    const tw_host *host = request->host;
    request->host_state = NULL;
    tw_status status = host->begin(host->data, &request->host_state);
    if (status != TW_OK)
        return status;
    status = translate(work);
    host->end(request->host_state);
    return status;
}

static tw_status emit_object(tw_job *job)
{
    const tw_host *host = job->request ? job->request->host : NULL;
    if (!host || !host->suspend)
        return tw_job_emit_object(job);
    host->suspend(host->data);
    tw_status status = tw_job_emit_object(job);
    host->resume(host->data);
    return status;
}

static tw_status make_program(compilation *work)
{
    const tw_image *image = &work->job.output.image;
    bool for_gpu = tw_job_is_for_gpu(&work->job);
    tw_status status = for_gpu ? tw_job_pack_for_gpu(&work->job) : emit_object(&work->job);
    if (status == TW_OK && work->dump_path && !for_gpu)
        status = run_step(work, tw_job_emit_assembly);
    if (status == TW_OK)
        status = load(work->result, image);
    if (status == TW_OK)
        save_to_cache(work->result->hash, image);
    return status;
}

static tw_status compile(tw_front_request *request, const char *ir_text,
                         const tw_compile_options *options, tw_compiled *compiled)
{
    *compiled = (tw_compiled){0};
    const char *dump_path = tw_environment_text("TILEWRIGHT_DUMP");
    compilation work = {
        .job = {.request = request, .ir_text = ir_text, .options = *options},
        .dump_path = dump_path ? strdup(dump_path) : NULL, /* the host may change the environment */
        .result = compiled,
    };
    work.job.keep_stages = dump_path != NULL;

    tw_status status = dump_path && !work.dump_path ? tw_fail_memory() : TW_OK;
    if (status == TW_OK && !options->features && !options->gpu.capability)
        status = tw_cpu_features_of_host(&work.job.options.features);
    if (status == TW_OK)
        status = request ? translate_with_host(&work, request) : translate(&work);
    if (status == TW_OK && !compiled->from_cache)
        status = make_program(&work);

    tw_job_free(&work.job);
    free(work.dump_path);
    if (status != TW_OK)
        tw_compiled_free(compiled);
    return status;
}

tw_status tw_compile(const tw_front_request *request, const tw_compile_options *options,
                     tw_compiled *compiled)
{
    tw_front_request with_state = *request;
    return compile(&with_state, NULL, options, compiled);
}

tw_status tw_compile_ir(const char *text, const tw_compile_options *options, tw_compiled *compiled)
{
    return compile(NULL, text, options, compiled);
}

void tw_compiled_free(tw_compiled *compiled)
{
    tw_program_release(compiled->program);
    free(compiled->front_ir);
    *compiled = (tw_compiled){0};
}
