#include "runtime/debug/debugged.h"

#include "base/environment.h"
#include "runtime/debug/compare.h"
#include "runtime/launch.h"
#include "runtime/specialise.h"
#include "runtime/variant.h"

#include <stdlib.h>

tw_status tw_kernel_read_debugging(tw_kernel *kernel)
{
    /* Whoever asks for a GPU's code sets TRITON_INTERPRET only to make libraries take host arrays.
     */
    kernel->interprets = tw_environment_flag("TRITON_INTERPRET") && !kernel->simulated_capability &&
                         !kernel->staging_device;
    const char *chip = tw_environment_text("TILEWRIGHT_COMPARE");
    bool names_chip = chip && strncmp(chip, "sm", 2) == 0;
    kernel->compares = names_chip || tw_environment_flag("TILEWRIGHT_COMPARE");
    if (names_chip && tw_capability_read(chip, &kernel->compared_capability) != TW_OK)
        return tw_fail(TW_ERROR_VALUE, "TILEWRIGHT_COMPARE is wrong: %s", tw_last_error()->reason);
    return TW_OK;
}

static tw_debugged *begin(tw_kernel *kernel, const tw_call *call, const int32_t grid[3])
{
    tw_debugged *w = calloc(1, sizeof *w);
    if (!w)
        return NULL;
    w->kernel = kernel;
    w->call = call;
    w->quiet = (tw_call){.size = sizeof w->quiet, .device = call->device, .stream = call->stream};
    memcpy(w->grid, grid, sizeof w->grid);
    return w;
}

static void end(tw_debugged *w)
{
    tw_mirror_free(&w->before);
    tw_mirror_free(&w->copy);
    tw_mirror_free(&w->after);
    tw_compiler_free(&w->survey.arena);
    free(w);
}

static tw_status interpret_in_place(tw_debugged *w)
{
    return tw_side_run(w, &w->cpu, &w->cpu.frame);
}

/* A launch that ends early leaves the GPU's memory as it was. */
static tw_status interpret_on_copies(tw_debugged *w)
{
    tw_status status = tw_mirror_take(&w->copy, &w->cpu.frame);
    if (status == TW_OK)
        status = tw_side_run(w, &w->cpu, &w->copy.frame);
    return status != TW_OK ? status
                           : tw_mirror_give_back(&w->copy, &w->cpu.frame,
                                                 &w->cpu.variant->compiled.program->image);
}

/* Runs the CPU's variant, or else says what is in the way. */
static tw_status try_to_interpret(tw_debugged *w, const char **obstacle)
{
    bool is_on_host = w->home.route == TW_ROUTE_CPU;
    *obstacle = tw_debugged_why_no_wait(w);
    if (is_on_host && !*obstacle)
        return tw_debugged_wait_for(w, interpret_in_place);
    tw_status status = tw_survey_take(&w->survey, w->cpu.variant);
    if (status != TW_OK)
        return status;
    *obstacle = *obstacle ? *obstacle : tw_debugged_why_no_copy(w);
    return *obstacle ? TW_OK : tw_debugged_wait_for(w, interpret_on_copies);
}

static tw_status refuse(const tw_debugged *w, const char *obstacle)
{
    return tw_fail(TW_ERROR_VALUE, "%s() cannot run under TRITON_INTERPRET, since %s",
                   w->kernel->name, obstacle);
}

static tw_status run_plainly(tw_debugged *w, tw_variant **variant)
{
    tw_side *side = &w->gpu;
    side->destination = w->home;
    w->matched.interpret = false;
    tw_status status = tw_side_compile(w, side);
    *variant = side->variant;
    return status != TW_OK
               ? status
               : tw_launch_run(side->variant, w->call, w->grid, &side->frame, &side->destination);
}

/* What the CPU cannot take over runs as it would without the variable, unless it was to stop. */
static tw_status interpret(tw_debugged *w, tw_variant **variant)
{
    const char *obstacle = NULL;
    tw_status status = tw_side_compile(w, &w->cpu);
    if ((status == TW_ERROR_COMPILE || status == TW_ERROR_DEVICE) && w->home.route == TW_ROUTE_GPU)
        return run_plainly(w, variant);
    *variant = w->cpu.variant;
    if (status == TW_OK)
        status = try_to_interpret(w, &obstacle);
    if (status != TW_OK || !obstacle)
        return status;
    return w->survey.has_breakpoint ? refuse(w, obstacle) : run_plainly(w, variant);
}

static tw_status route(tw_debugged *w, tw_variant **variant)
{
    bool compares = false;
    tw_status status = tw_match_arguments(w->kernel, w->call, &w->matched);
    if (status == TW_OK)
        status = tw_compare_is_wanted(w, &compares);
    if (status == TW_OK)
        status = tw_specialise(w->kernel, &w->matched, false, NULL, &w->key, &w->cpu.frame);
    if (status == TW_OK)
        status = tw_destination_find(&w->cpu.frame, w->call, NULL, &w->home);
    if (status != TW_OK)
        return status;
    if (!compares)
        return w->matched.interpret ? interpret(w, variant) : run_plainly(w, variant);
    status = tw_compare_launch(w);
    *variant = w->home.route == TW_ROUTE_CPU ? w->cpu.variant : w->gpu.variant;
    return status;
}

tw_status tw_debugged_call(tw_kernel *kernel, const tw_call *call, const int32_t grid[3],
                           tw_variant **variant)
{
    tw_debugged *w = begin(kernel, call, grid);
    if (!w)
        return tw_fail_memory();
    tw_status status = route(w, variant);
    end(w);
    return status;
}

tw_status tw_debugged_variant_call(tw_variant *variant, const tw_call *call, const int32_t grid[3],
                                   const tw_frame *frame)
{
    tw_debugged *w = begin(variant->family->kernel, call, grid);
    if (!w)
        return tw_fail_memory();
    const char *obstacle = NULL;
    w->cpu.frame = *frame;
    tw_status status = frame->devices ? tw_destination_find(frame, call, NULL, &w->home) : TW_OK;
    if (status == TW_OK)
        status = tw_variant_get(variant->family, frame, &w->cpu.variant);
    if (status == TW_OK)
        status = try_to_interpret(w, &obstacle);
    if (status == TW_OK && obstacle)
        status = frame->devices || w->survey.has_breakpoint
                     ? refuse(w, obstacle)
                     : tw_launch_run(w->cpu.variant, call, grid, &w->cpu.frame, &w->home);
    end(w);
    return status;
}
