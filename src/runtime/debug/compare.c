#include "runtime/debug/compare.h"

#include "base/environment.h"
#include "runtime/debug/difference.h"
#include "runtime/gpu_launch.h"
#include "runtime/stream/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <tilewright/device.h>

#define DEFAULT_CHIP "sm_80"

enum {
    GPU_NAME_SIZE = 64
};

static bool is_given(const tw_arg *option)
{
    return option && option->kind != TW_ARG_NONE;
}

tw_status tw_compare_is_wanted(const tw_debugged *w, bool *is_wanted)
{
    const tw_arg *option = w->matched.compare[TW_COMPARE_DEVICE];
    *is_wanted = w->kernel->compares;
    if (is_given(option) && option->kind == TW_ARG_STRING)
        *is_wanted = true;
    else if (option)
        return tw_switch_read("compare", option, is_wanted);
    return TW_OK;
}

static tw_status read_tolerance(const tw_arg *option, const char *name, const char *variable,
                                double *tolerance)
{
    const char *text = tw_environment_text(variable);
    *tolerance = -1;
    if (is_given(option)) {
        if (option->kind == TW_ARG_FLOAT)
            *tolerance = option->as.real;
        else if (option->kind == TW_ARG_INT && !option->as.integer.high)
            *tolerance = (double)option->as.integer.low;
    } else if (text) {
        char *end = NULL;
        double number = strtod(text, &end);
        *tolerance = *end ? -1 : number;
        name = variable;
    } else {
        return TW_OK;
    }
    return *tolerance >= 0 ? TW_OK
                           : tw_fail(TW_ERROR_VALUE, "%s must be a number of at least 0", name);
}

static tw_status read_tolerances(const tw_debugged *w, tw_comparison *comparison)
{
    tw_status status = read_tolerance(w->matched.compare[TW_COMPARE_RELATIVE], "compare_rtol",
                                      "TILEWRIGHT_COMPARE_RTOL", &comparison->relative);
    return status != TW_OK ? status
                           : read_tolerance(w->matched.compare[TW_COMPARE_ABSOLUTE], "compare_atol",
                                            "TILEWRIGHT_COMPARE_ATOL", &comparison->absolute);
}

/* Leaves 0 if no chip is named. */
static tw_status read_chip(const tw_debugged *w, int *capability)
{
    const tw_arg *option = w->matched.compare[TW_COMPARE_DEVICE];
    *capability = w->kernel->compared_capability;
    if (!option || option->kind != TW_ARG_STRING)
        return TW_OK;
    char chip[GPU_NAME_SIZE];
    size_t size = option->as.string.text ? option->as.string.size : 0;
    (void)snprintf(chip, sizeof chip, "%.*s", (int)(size < sizeof chip ? size : sizeof chip),
                   size ? option->as.string.text : "");
    return tw_capability_read(chip, capability);
}

static tw_status choose_gpu(tw_debugged *w)
{
    tw_destination *chosen = &w->gpu.destination;
    int capability = 0;
    tw_status status = read_chip(w, &capability);
    if (status != TW_OK)
        return status;
    if (w->home.route != TW_ROUTE_CPU) {
        *chosen = w->home;
    } else if (!capability && tw_device_count() > TW_CUDA(0)) {
        *chosen = (tw_destination){.route = TW_ROUTE_STAGED, .device = TW_CUDA(0)};
    } else {
        *chosen = (tw_destination){.route = TW_ROUTE_SIMULATOR, .capability = capability};
        if (!capability)
            status = tw_capability_read(DEFAULT_CHIP, &chosen->capability);
    }
    return status != TW_OK ? status : tw_destination_open(chosen);
}

/* The copy goes first, so that a fault there leaves the caller's memory as it was. */
static tw_status run_both(tw_debugged *w)
{
    bool is_at_home_on_cpu = w->home.route == TW_ROUTE_CPU;
    const tw_side *home = is_at_home_on_cpu ? &w->cpu : &w->gpu;
    const tw_side *away = is_at_home_on_cpu ? &w->gpu : &w->cpu;
    tw_status status = tw_mirror_take(&w->before, &away->frame);
    if (status == TW_OK)
        status = tw_mirror_take(&w->copy, &w->before.frame);
    if (status == TW_OK)
        status = tw_side_run(w, away, &w->copy.frame);
    if (status == TW_OK)
        status = tw_side_run(w, home, &home->frame);
    if (status == TW_OK)
        status = tw_debugged_settle(w);
    return status != TW_OK ? status : tw_mirror_take(&w->after, &home->frame);
}

/* Assembling needs the host's lock, so it is done ahead of the run. That may change a frame. */
static tw_status load_gpu_code(tw_debugged *w)
{
    w->after.frame = w->gpu.frame;
    return tw_gpu_prepare(w->gpu.variant, &w->after.frame, &w->gpu.destination);
}

static tw_status prepare(tw_debugged *w)
{
    tw_status status = choose_gpu(w);
    if (status == TW_OK)
        status = tw_side_compile(w, &w->cpu);
    if (status == TW_OK)
        status = tw_side_compile(w, &w->gpu);
    if (status == TW_OK)
        status = tw_survey_take(&w->survey, w->gpu.variant);
    if (status != TW_OK)
        return status;
    const char *obstacle = tw_debugged_why_no_wait(w);
    obstacle = obstacle ? obstacle : tw_debugged_why_no_copy(w);
    if (obstacle)
        return tw_fail(TW_ERROR_VALUE,
                       "%s() cannot be compared, since %s; launch it with compare=False",
                       w->kernel->name, obstacle);
    return load_gpu_code(w);
}

tw_status tw_compare_launch(tw_debugged *w)
{
    char gpu_name[GPU_NAME_SIZE];
    bool is_at_home_on_cpu = w->home.route == TW_ROUTE_CPU;
    tw_comparison comparison = {
        .before = &w->before.frame,
        .on_cpu = is_at_home_on_cpu ? &w->after.frame : &w->copy.frame,
        .on_gpu = is_at_home_on_cpu ? &w->copy.frame : &w->after.frame,
        .survey = &w->survey,
        .gpu_name = gpu_name,
    };
    tw_status status = read_tolerances(w, &comparison);
    if (status == TW_OK)
        status = prepare(w);
    if (status == TW_OK)
        status = tw_debugged_wait_for(w, run_both);
    if (status != TW_OK)
        return status;
    if (w->gpu.destination.route == TW_ROUTE_SIMULATOR)
        (void)snprintf(gpu_name, sizeof gpu_name, "simulated %s", w->gpu.variant->target);
    else
        (void)snprintf(gpu_name, sizeof gpu_name, "%s",
                       TW_NAME_OF_DEVICE(w->gpu.destination.device));
    comparison.image = &w->gpu.variant->compiled.program->image;
    return tw_comparison_report(&comparison);
}
