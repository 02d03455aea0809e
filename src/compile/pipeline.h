/* The stages of one compilation, in order. Each function takes a job whose earlier stages ran. */
#ifndef TW_COMPILE_PIPELINE_H
#define TW_COMPILE_PIPELINE_H

#include "compile/compile.h"
#include "cpu/cpu.h"
#include "device/cuda/code.h"

enum {
    TW_COMPILE_STAGE_COUNT = TW_COMPILE_PTX + 1
};

/* Starts zeroed but for its inputs. Free with tw_job_free. */
typedef struct tw_job {
    const tw_front_request *request; /* or NULL, to read `ir_text` */
    const char *ir_text;
    tw_compile_options options;
    bool keep_stages;

    tw_compiler compiler;
    tw_function *kernel;
    const char *name;     /* a copy that outlives the host's strings */
    tw_cpu_output output; /* for a GPU, only its image and remarks */
    tw_cuda_code gpu_code;
    bool must_verify; /* read early: a suspended host's other threads may set variables */
    void *object;
    void *assembly;
    /* NULL until its stage has run. Only the first is made unless `keep_stages` is set. */
    const char *texts[TW_COMPILE_STAGE_COUNT];
} tw_job;

static inline bool tw_job_is_for_gpu(const tw_job *job)
{
    return job->options.gpu.capability != 0;
}

tw_status tw_job_read(tw_job *job);
tw_status tw_job_optimise(tw_job *job);
tw_status tw_job_lower(tw_job *job);
/* These two no longer need the host. The first completes `output.image`. */
tw_status tw_job_emit_object(tw_job *job);
tw_status tw_job_emit_assembly(tw_job *job);
/* Compiles any LLVM text for the job's target. The caller frees `*code`. */
tw_status tw_job_emit(const tw_job *job, const char *llvm, size_t llvm_size, bool assembly,
                      void **code, size_t *size);

/* For a GPU, these follow tw_job_optimise. The second completes `output.image`. */
tw_status tw_job_lower_for_gpu(tw_job *job);
tw_status tw_job_pack_for_gpu(tw_job *job);

void tw_job_free(tw_job *job);

/* NULL in a build without the CPU back end. */
const char *tw_code_generator_description(void);

#endif
