#include "cpu/cpu.h"

#include "cpu/llvm_text.h"
#include "cpu/lower.h"
#include "cpu/prepare.h"
#include "ir/text.h"
#include "ir/verify.h"

static tw_image describe(const tw_plan *plan)
{
    int count = plan->kernel->parameters.count;
    tw_image_parameter *parameters = TW_NEW_ARRAY(plan->c, tw_image_parameter, count);
    for (int i = 0; i < count; i++) {
        unsigned effects = tw_aliases_parameter_effects(plan->aliases, i);
        parameters[i] =
            (tw_image_parameter){.may_read = effects & TW_READS, .may_write = effects & TW_WRITES};
    }
    return (tw_image){
        .name = plan->kernel->name,
        .parameters = parameters,
        .parameter_count = count,
        .scratch_size = (uint64_t)plan->scratch_size,
    };
}

tw_cpu_output tw_cpu_generate(tw_compiler *c, tw_function *kernel, const tw_cpu_request *request)
{
    tw_expand_options expansion = {request->scalar_body, request->features->converts_fp16};
    kernel = tw_pass_checked(c, tw_cpu_prepare(c, kernel), "prepare", request->verify);
    kernel = tw_pass_checked(c, tw_pass_expand(c, kernel, &expansion), "expand", request->verify);
    const tw_plan *plan = tw_plan_make(c, kernel);
    tw_cpu_output output = {.image = describe(plan)};
    const tw_function *loops = tw_cpu_lower(plan, request->features, &output.image);
    if (request->verify)
        tw_ir_verify(c, loops, "lower", true);
    tw_text llvm = tw_llvm_print(c, loops);
    output.llvm_text = llvm.data;
    output.llvm_size = llvm.size;

    if (request->keep_stages) {
        tw_text plan_text = {.c = c};
        tw_text loops_text = {.c = c};
        tw_plan_print(&plan_text, plan);
        tw_ir_print(&loops_text, loops, false);
        output.plan_text = plan_text.data;
        output.loops_text = loops_text.data;
    }
    return output;
}
