/* The stages that only a compilation for an NVIDIA chip has. */
#include "base/environment.h"
#include "compile/pipeline.h"
#include "nvidia/nvidia.h"

#include <stdlib.h>

static void lower_kernel(tw_compiler *c, void *data)
{
    tw_job *job = data;
    const tw_gpu_options *options = &job->options.gpu;
    tw_chip chip = tw_chip_without(tw_capability_chip(options->capability), options->withheld);
    tw_nvidia_request request = {
        .chip = &chip,
        .shared_limit = options->shared_limit,
        .warps = options->warps,
        .stages = options->stages,
        .max_registers = options->max_registers,
        .precision = options->precision,
        .line_table = !job->options.without_line_table,
        .scalar_body = tw_front_scalar_body,
        .verify = tw_environment_wants_verification(),
        .keep_stages = job->keep_stages,
    };
    bool has_made_pointers = tw_region_makes_pointers(job->kernel->body);
    tw_nvidia_output output = tw_nvidia_generate(c, job->kernel, &request);
    job->output.image = output.image;
    job->output.remarks = output.remarks;
    job->output.image.name = job->name;
    job->gpu_code = (tw_cuda_code){
        .entry = output.entry,
        .ptx = tw_arena_string(c, output.ptx, output.ptx_size),
        .capability = options->capability,
        .warps = output.warps,
        .stages = output.stages,
        .shared_bytes = output.shared_bytes,
        .features = output.features_used,
        .maps = output.maps,
        .map_count = output.map_count,
        .builds_maps = output.builds_maps,
        .asserts = output.asserts,
        .makes_pointers = has_made_pointers,
        .is_cooperative = options->is_cooperative,
    };
    job->texts[TW_COMPILE_LAYOUTS] = output.layouts_text;
    job->texts[TW_COMPILE_PTX] = job->gpu_code.ptx;
}

tw_status tw_job_lower_for_gpu(tw_job *job)
{
    return tw_compiler_run(&job->compiler, lower_kernel, job);
}

tw_status tw_job_pack_for_gpu(tw_job *job)
{
    tw_status status =
        tw_cuda_code_pack(&job->gpu_code, &job->object, &job->output.image.code_size);
    job->output.image.code = job->object;
    return status;
}
