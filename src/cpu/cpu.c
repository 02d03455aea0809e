#include "cpu/cpu.h"

#include "cpu/llvm_text.h"
#include "cpu/lower.h"
#include "cpu/prepare.h"
#include "cpu/watch.h"
#include "ir/text.h"
#include "ir/verify.h"

/* LLVM's time grows faster than the code does, and is minutes at these sizes. */
enum {
    MAX_STEPS = 8192,
    MAX_EXPANDED_OPS = 1 << 17
};

typedef struct {
    int ops;
    int steps;
} tally;

static void check_size(tw_compiler *c, const tw_region *region, tally *so_far)
{
    TW_EACH_OP (op, region) {
        so_far->steps +=
            tw_op_region_count(op) > 0 || op->code == TW_OP_DOT || tw_op_has(op, TW_UPDATES);
        if (so_far->steps > MAX_STEPS)
            tw_status_raise(
                c, TW_ERROR_LIMIT, op->loc,
                "after unrolling, the kernel has more than %d memory accesses, reductions, "
                "products, branches and loops; use `range` in place of `tl.static_range`",
                MAX_STEPS);
        if (++so_far->ops > MAX_EXPANDED_OPS)
            tw_status_raise(
                c, TW_ERROR_LIMIT, op->loc,
                "with its math functions inlined, the kernel has more than %d operations; "
                "use `range` in place of `tl.static_range`",
                MAX_EXPANDED_OPS);
        for (int i = 0; i < tw_op_region_count(op); i++)
            check_size(c, op->regions[i], so_far);
    }
}

tw_cpu_output tw_cpu_generate(tw_compiler *c, tw_function *kernel, const tw_cpu_request *request)
{
    tw_expand_options expansion = {
        .scalar_body = request->scalar_body,
        .converted = request->features->converts_fp16 ? 1U << TW_F16 : 0,
        .scales = request->features->scales,
    };
    check_size(c, kernel->body, &(tally){0});
    kernel = tw_pass_checked(c, tw_pass_emulate_ptx(c, kernel), "emulate PTX", request->verify);
    kernel = tw_pass_checked(c, tw_pass_spell_blocks(c, kernel), "spell blocks", request->verify);
    if (request->checks_races)
        kernel = tw_pass_checked(c, tw_cpu_add_watches(c, kernel), "add watches", request->verify);
    bool sums_wait = tw_sums_can_wait(c, kernel);
    kernel = tw_pass_checked(c, tw_cpu_prepare(c, kernel), "prepare", request->verify);
    kernel = tw_pass_checked(c, tw_pass_expand(c, kernel, &expansion), "expand", request->verify);
    check_size(c, kernel->body, &(tally){0});
    tw_plan *plan = tw_plan_make(c, kernel);
    tw_cpu_output output = {.image = tw_aliases_describe(c, plan->aliases, plan->kernel)};
    plan->remarks = request->keep_stages ? TW_NEW(c, tw_remarks) : NULL;
    const tw_function *loops = tw_cpu_lower(plan, request->features, sums_wait, &output.image);
    if (request->verify)
        tw_ir_verify(c, loops, "lower", true);
    tw_text llvm = tw_llvm_print(c, loops, request->features);
    output.llvm_text = llvm.data;
    output.llvm_size = llvm.size;

    if (request->keep_stages) {
        tw_text plan_text = {.c = c};
        tw_text loops_text = {.c = c};
        tw_plan_print(&plan_text, plan);
        tw_ir_print(&loops_text, loops, false);
        tw_plan_remark(plan);
        output.remarks = *plan->remarks;
        output.plan_text = plan_text.data;
        output.loops_text = loops_text.data;
    }
    return output;
}
