/* The launch of a derivative. In reverse, a survey decides how the workers add to each shadow: a
   CPU's atomics are slow, so they are the last resort there. */
#include "runtime/derive/derivation.h"
#include "runtime/launch.h"

#include <stdlib.h>
#include <tilewright/args.h>

enum {
    /* An atomic sum on a CPU takes about as long as clearing and adding so many elements. */
    ATOMIC_COST = 8,
    WORKERS_PER_THREAD = 4,
    GPU_WORKERS = 1024
};

#define MAX_WORKSPACE_BYTES (INT64_C(1) << 30)

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool should_have_copies(const tw_derivation *job, const tw_shadow_region *region)
{
    const tw_region_use *use = &region->use;
    int64_t elements = (use->end - use->first) * job->workers;
    return use->is_marked && use->has_clash && !region->is_of_written &&
           elements / ATOMIC_COST <= use->accesses &&
           elements * (int64_t)tw_dtype_size(region->dtype) <= MAX_WORKSPACE_BYTES;
}

static void give_copies(tw_derivation *job, tw_shadow_region *region)
{
    int64_t line = TW_TAPE_ALIGNMENT;
    region->spacing = (region->use.end - region->use.first + line - 1) / line * line;
    int64_t count = region->spacing * job->workers;
    tw_arg copies = tw_derivation_allocate(job, &region->stand_in, region->dtype, count);
    tw_derivation_chore(job, TW_CHORE_CLEAR, &copies, 1, count);
}

static void add_copies(tw_derivation *job, const tw_shadow_region *region)
{
    tw_arg args[] = {tw_arg_moved(region->whole, region->use.first),
                     tw_arg_of_block(region->stand_in, region->dtype), tw_arg_int(region->spacing),
                     tw_arg_int(job->workers)};
    tw_derivation_chore(job, TW_CHORE_ADD_COPIES, args, TW_COUNT_OF(args),
                        region->use.end - region->use.first);
}

static tw_shadow_access access_to(const tw_shadow_region *region)
{
    const tw_region_use *use = &region->use;
    if (region->spacing)
        return TW_SHADOW_OWNED;
    if (!use->is_marked || use->has_clash || use->repeats_store)
        return TW_SHADOW_SHARED;
    return region->is_read_only && use->accesses == use->stores ? TW_SHADOW_KEPT : TW_SHADOW_OWNED;
}

/* Returns whether the choice rests on which worker has which programs. */
static bool choose_accesses(tw_derivation *job)
{
    bool depends = false;
    for (tw_shadow_region *at = job->regions; at < job->regions + job->region_count; at++) {
        if (should_have_copies(job, at))
            give_copies(job, at);
        depends |= access_to(at) != TW_SHADOW_SHARED && at->use.repeats_access;
    }
    for (int slot = 0; slot < job->leaves.count; slot++) {
        int region = job->shadows[slot].region;
        if (region >= 0)
            job->plan.parameters[slot].access = access_to(&job->regions[region]);
    }
    return depends;
}

/* More workers than threads even out the load, but each needs a tape. */
static int64_t count_workers(const tw_derivation *job)
{
    if (!job->tape_bytes)
        return least(job->programs, INT32_MAX);
    int64_t wanted = job->is_on_cpu ? (int64_t)WORKERS_PER_THREAD * tw_thread_count() : GPU_WORKERS;
    int64_t affordable = MAX_WORKSPACE_BYTES / job->tape_bytes;
    return least(job->programs, least(wanted, affordable ? affordable : 1));
}

/* Returns whether any was needed. */
static bool copy_read_only(tw_derivation *job)
{
    bool has_copied = false;
    for (int slot = 0; slot < job->leaves.count; slot++) {
        if (job->shadows[slot].region < 0)
            continue;
        tw_shadow_region *region = &job->regions[job->shadows[slot].region];
        if (!region->is_read_only || region->stand_in ||
            !tw_derivation_writes_parameter(job, job->plan.parameters[slot].shadow))
            continue;
        int64_t length = tw_region_length(region);
        tw_arg args[] = {tw_derivation_allocate(job, &region->stand_in, region->dtype, length),
                         region->whole};
        tw_derivation_chore(job, TW_CHORE_COPY, args, TW_COUNT_OF(args), length);
        has_copied = true;
    }
    return has_copied;
}

static void run_reverse(tw_derivation *job, const uint64_t *slots)
{
    /* Checked code keeps to atomics, which it can follow. */
    bool marks = job->is_on_cpu && !job->has_unknown_extent && !job->matched.checks;
    job->workers = job->programs;
    if (marks)
        job->workers = least(job->programs, least(tw_thread_count(), TW_MAX_WORKERS_MARKED));
    tw_derivation_survey(job, slots, marks);
    if (!choose_accesses(job))
        job->workers = count_workers(job);
    int64_t bytes = 0;
    if (__builtin_mul_overflow(job->tape_bytes, job->workers, &bytes) || bytes < 0)
        tw_derivation_require(job, tw_fail_memory());
    if (bytes)
        tw_derivation_allocate(job, &job->workspace, TW_U8, bytes);
    tw_derivation_prepare(job, TW_DERIVE_REVERSE);
    if (copy_read_only(job))
        tw_derivation_prepare(job, TW_DERIVE_REVERSE);
    tw_derivation_launch(job, (int32_t[]){(int32_t)job->workers, 1, 1});
    for (int i = 0; i < job->region_count; i++) {
        if (job->regions[i].spacing)
            add_copies(job, &job->regions[i]);
    }
}

/* Returns the original's run-time values. */
static const uint64_t *bind_original(tw_derivation *job)
{
    static const tw_arg none = {.kind = TW_ARG_NONE};
    tw_kernel *original = job->kernel->derivative->original;
    const tw_arg **shadows = job->matched.values + original->parameter_count;
    tw_variant *variant = NULL;
    tw_derivation_require(job, tw_match_arguments(job->kernel, job->call, &job->matched));
    job->matched.interpret = false; /* a derivative has no lines of its own to stop at */
    tw_derivation_require(job, tw_launch_find(original, job->call, &job->matched, &job->frame,
                                              &job->destination, &variant));
    tw_derivation_require(job, tw_leaves_find(variant, job->matched.values, shadows, &job->leaves));
    for (int i = 0; i < original->parameter_count; i++)
        shadows[i] = &none;
    job->original = variant;
    job->is_on_cpu = job->destination.route == TW_ROUTE_CPU;
    job->device = job->destination.route == TW_ROUTE_GPU ? job->destination.device : TW_CPU;
    for (int slot = 0; slot < job->leaves.count; slot++)
        job->plan.parameters[slot].access = TW_SHADOW_SHARED;
    return TW_COPY_ARRAY(&job->arena, uint64_t, job->frame.slots, job->leaves.count);
}

static void run(tw_compiler *c, void *data)
{
    tw_derivation *job = data;
    const uint64_t *slots = bind_original(job);
    tw_derivation_find_regions(job);
    if (job->kernel->derivative->mode == TW_FORWARD_MODE) {
        tw_derivation_prepare(job, TW_DERIVE_FORWARD);
        tw_derivation_launch(job, job->grid);
        return;
    }
    if (__builtin_mul_overflow((int64_t)job->grid[0] * job->grid[1], job->grid[2], &job->programs))
        tw_status_raise(c, TW_ERROR_LIMIT, NULL, "reverse mode takes under 2^63 programs");
    if (job->programs > 0)
        run_reverse(job, slots);
}

tw_status tw_derivative_call(tw_kernel *kernel, const tw_call *call, const int32_t grid[3],
                             tw_variant **variant)
{
    tw_derivation *job = malloc(sizeof *job);
    if (!job)
        return tw_fail_memory();
    memset(job, 0, offsetof(tw_derivation, plan));
    job->kernel = kernel;
    job->call = call;
    job->grid = grid;
    tw_status status = tw_compiler_run(&job->arena, run, job);
    *variant = job->variant;
    tw_derivation_release_memory(job);
    tw_compiler_free(&job->arena);
    free(job);
    return status;
}
