#include "compile/pipeline.h"

#include "base/environment.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "pass/pass.h"

#include <stdlib.h>
#include <string.h>

static const char *print_kernel(tw_compiler *c, const tw_function *kernel, bool with_positions)
{
    tw_text text = {.c = c};
    tw_ir_print(&text, kernel, with_positions);
    return tw_text_string(&text);
}

/* Checks and transformations must see the whole computation, so they get the plain product. */
static bool uses_encodings(const tw_job *job)
{
    const tw_gpu_options *gpu = &job->options.gpu;
    if (!gpu->capability || job->options.checks || (job->request && job->request->transform))
        return false;
    return tw_chip_without(tw_capability_chip(gpu->capability), gpu->withheld).features &
           TW_CHIP_ANY_SCALED;
}

static void read_kernel(tw_compiler *c, void *data)
{
    tw_job *job = data;
    job->kernel = job->request ? tw_front_compile(c, job->request)
                               : tw_ir_parse(c, "<ir>", job->ir_text, strlen(job->ir_text));
    /* Always, because this IR follows from users' input and every later stage trusts it. */
    tw_ir_verify(c, job->kernel, "the front end", false);
    if (!uses_encodings(job))
        tw_region_drop_encodings(job->kernel->body);
    if (job->request && job->request->transform) {
        job->kernel = job->request->transform(c, job->kernel, job->request);
        tw_ir_verify(c, job->kernel, "the transformation", false);
    }
    job->name = tw_format(c, "%s", job->kernel->name);
    job->texts[TW_COMPILE_FRONT_IR] = print_kernel(c, job->kernel, true);
}

tw_status tw_job_read(tw_job *job)
{
    return tw_compiler_run(&job->compiler, read_kernel, job);
}

static void optimise_kernel(tw_compiler *c, void *data)
{
    tw_job *job = data;
    tw_pass_options options = {
        .form_fma = job->options.form_fma,
        .wide_addresses = job->options.wide_addresses,
        .checks = job->options.checks,
        .verify = tw_environment_wants_verification(),
    };
    job->kernel = tw_pass_optimise(c, job->kernel, &options);
    if (job->keep_stages)
        job->texts[TW_COMPILE_OPTIMISED_IR] = print_kernel(c, job->kernel, false);
}

tw_status tw_job_optimise(tw_job *job)
{
    return tw_compiler_run(&job->compiler, optimise_kernel, job);
}

#ifdef TW_HAS_CPU_BACK_END

static void lower_kernel(tw_compiler *c, void *data)
{
    tw_job *job = data;
    tw_cpu_request request = {
        .features = job->options.features,
        .scalar_body = tw_front_scalar_body,
        .checks_races = job->options.checks & TW_CHECK_RACES,
        .verify = tw_environment_wants_verification(),
        .keep_stages = job->keep_stages,
    };
    job->must_verify = request.verify;
    job->output = tw_cpu_generate(c, job->kernel, &request);
    job->output.image.name = job->name;
    job->texts[TW_COMPILE_PLAN] = job->output.plan_text;
    job->texts[TW_COMPILE_LOOPS] = job->output.loops_text;
    job->texts[TW_COMPILE_LLVM] = job->output.llvm_text;
}

tw_status tw_job_lower(tw_job *job)
{
    return tw_compiler_run(&job->compiler, lower_kernel, job);
}

tw_status tw_job_emit(const tw_job *job, const char *llvm, size_t llvm_size, bool assembly,
                      void **code, size_t *size)
{
    return tw_llvm_emit(job->options.features, llvm, llvm_size, assembly, job->must_verify, code,
                        size);
}

const char *tw_code_generator_description(void)
{
    return tw_llvm_description();
}

#else

tw_status tw_job_lower(tw_job *job)
{
    return tw_fail(TW_ERROR_DEVICE,
                   "cannot compile '%s': this build of Tilewright has no CPU back end; "
                   "build it with -DTILEWRIGHT_CPU=ON",
                   job->name);
}

tw_status tw_job_emit(const tw_job *job, const char *llvm, size_t llvm_size, bool assembly,
                      void **code, size_t *size)
{
    (void)llvm;
    (void)llvm_size;
    (void)assembly;
    *code = NULL;
    *size = 0;
    return tw_fail(TW_ERROR_INTERNAL, "'%s' was never lowered", job->name);
}

const char *tw_code_generator_description(void)
{
    return NULL;
}

#endif

static tw_status emit(const tw_job *job, bool assembly, void **code, size_t *size)
{
    return tw_job_emit(job, job->output.llvm_text, job->output.llvm_size, assembly, code, size);
}

tw_status tw_job_emit_object(tw_job *job)
{
    tw_status status = emit(job, false, &job->object, &job->output.image.code_size);
    job->output.image.code = job->object;
    return status;
}

tw_status tw_job_emit_assembly(tw_job *job)
{
    size_t size = 0;
    tw_status status = emit(job, true, &job->assembly, &size);
    job->texts[TW_COMPILE_ASSEMBLY] = job->assembly;
    return status;
}

void tw_job_free(tw_job *job)
{
    free(job->object);
    free(job->assembly);
    tw_compiler_free(&job->compiler);
}
