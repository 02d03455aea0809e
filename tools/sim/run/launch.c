/* Schedules a grid. One block runs at a time, in order. While blocks wait for each other, more are
   made resident and take turns, up to as many as the device holds. */
#include "run/mbarrier.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    TURN_INSTRUCTIONS = 1 << 18,
    TURN_IDLE_POLLS = 2,
    /* What a turn that was spent waiting takes from the launch's patience, so that a deadlock is
       reported sooner than a long computation is given up. */
    IDLE_TURN_COST = 2000,
    /* After this part of its patience, a block is taken to be waiting even with plain loads. */
    SUSPICIOUS_SHARE = 64,
    SHUFFLED_BLOCKS = 4
};

typedef TW_LIST(sim_block *) block_list;

typedef struct {
    sim_launch *launch;
    uint64_t block_count;
    uint64_t started;
    int capacity;
    block_list resident;
    block_list spare;
    uint64_t last_progress;
    uint64_t effort; /* since then */
} scheduler;

/* Always 0 without a seed. */
static uint32_t random_number(sim_launch *launch)
{
    if (!launch->request->settings.seed)
        return 0;
    launch->random = launch->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(launch->random >> 33);
}

static sim_step where_it_stands(sim_block *block)
{
    sim_warp *warp = &block->warps[sim_first_lane(block->live_warps)];
    const sim_path *path = warp->paths;
    while (!path->lanes)
        path++;
    const sim_instruction *instruction = warp->barrier;
    if (!instruction)
        instruction = &warp->launch->code[path->next];
    return (sim_step){warp, instruction, instruction->spelling, path->lanes};
}

static bool run_each_warp(sim_launch *launch, sim_block *block)
{
    uint32_t order = random_number(launch);
    bool any_ran = false;
    for (int i = 0; i < launch->warp_count; i++) {
        uint32_t place = (uint32_t)(order & 1 ? launch->warp_count - 1 - i : i) + order / 2;
        sim_warp *warp = &block->warps[place % (uint32_t)launch->warp_count];
        if (warp->live && !warp->barrier && !warp->mbarrier) {
            sim_warp_run(warp);
            any_ran = true;
        }
    }
    return any_ran;
}

static void give_turn(scheduler *s, sim_block *block)
{
    sim_launch *launch = s->launch;
    uint64_t start = launch->counts->instructions;
    uint64_t patience = launch->request->settings.patience;
    uint64_t length = patience < TURN_INSTRUCTIONS ? patience : TURN_INSTRUCTIONS;
    block->idle_polls = 0;
    block->has_polled = false;
    while (block->live_warps && block->idle_polls < TURN_IDLE_POLLS &&
           launch->counts->instructions - start < length) {
        if (!run_each_warp(launch, block) && !sim_mbarriers_time_out(launch, block)) {
            sim_step step = where_it_stands(block);
            sim_fault(&step, sim_first_lane(step.lanes), SIM_RULE_DEADLOCK,
                      "every warp of the block waits at a barrier that cannot open");
        }
    }
    s->effort += launch->counts->instructions - start + (block->idle_polls ? IDLE_TURN_COST : 0);
    if (s->last_progress != launch->progress) {
        s->last_progress = launch->progress;
        s->effort = 0;
    }
}

/* A seed reorders only neighbours: kernels may count on blocks starting roughly in order. */
static uint64_t next_block_number(scheduler *s)
{
    uint64_t number = s->started++;
    if (s->capacity < SHUFFLED_BLOCKS || (number | (SHUFFLED_BLOCKS - 1)) >= s->block_count)
        return number;
    return number ^ (s->launch->request->settings.seed % SHUFFLED_BLOCKS);
}

static bool can_admit(const scheduler *s)
{
    return s->started < s->block_count && s->resident.count < s->capacity;
}

static void admit(scheduler *s, int count)
{
    for (int i = 0; i < count && can_admit(s); i++) {
        sim_block *block =
            s->spare.count ? s->spare.items[--s->spare.count] : sim_block_create(s->launch);
        sim_block_start(s->launch, block, next_block_number(s));
        TW_PUSH(&s->launch->arena, &s->resident, block);
    }
}

/* Returns whether it seems that the resident blocks need others to get on. */
static bool run_round(scheduler *s)
{
    bool any_polled = false;
    int kept = 0;
    for (int i = 0; i < s->resident.count; i++) {
        sim_block *block = s->resident.items[i];
        give_turn(s, block);
        any_polled |= block->has_polled;
        if (block->live_warps)
            s->resident.items[kept++] = block;
        else
            TW_PUSH(&s->launch->arena, &s->spare, block);
    }
    bool any_ended = kept < s->resident.count;
    s->resident.count = kept;
    bool is_stuck = s->effort >= s->launch->request->settings.patience / SUSPICIOUS_SHARE;
    return (any_polled || is_stuck) && !any_ended;
}

static void report_stall(const scheduler *s)
{
    sim_step step = where_it_stands(s->resident.items[0]);
    sim_fault(&step, sim_first_lane(step.lanes), SIM_RULE_DEADLOCK,
              "for too long no thread has ended or changed global memory; of %" PRIu64
              " blocks, %d are running and %" PRIu64 " have not started, and the device holds %d",
              s->block_count, s->resident.count, s->block_count - s->started, s->capacity);
}

static void run_grid(tw_compiler *arena, void *data)
{
    (void)arena;
    sim_launch *launch = data;
    const sim_request *request = launch->request;
    size_t shared = request->kernel->static_shared_bytes + request->dynamic_shared_bytes;
    scheduler s = {.launch = launch};
    s.block_count = (uint64_t)request->grid[0] * request->grid[1] * request->grid[2];
    s.capacity = request->multiprocessors *
                 sim_chip_occupancy(request->chip, launch->warp_count * SIM_LANES, 0, shared);
    for (admit(&s, 1); s.resident.count;) {
        if (run_round(&s) || !s.resident.count)
            admit(&s, 1 + s.resident.count / 4);
        if (s.resident.count && s.effort >= request->settings.patience)
            report_stall(&s);
    }
}

CUresult sim_request_run(const sim_request *request, tw_sim_counts *counts, tw_sim_report *report)
{
    const sim_function *kernel = request->kernel;
    uint32_t threads = request->block[0] * request->block[1] * request->block[2];
    sim_launch launch = {
        .request = request,
        .code = kernel->module->code.items,
        .counts = counts,
        .report = report,
        .warp_count = (int)(threads + SIM_LANES - 1) / SIM_LANES,
        .local_bytes = kernel->local_base + kernel->local_bytes,
        .shared_bytes =
            kernel->dynamic_shared_address + request->dynamic_shared_bytes - SIM_RESERVED_SHARED,
        .grain_shift = __builtin_ctz((unsigned)kernel->module->shared_grain),
        .random = request->settings.seed,
    };
    counts->launches++;

    /* The caller may have turned on flushing to zero. */
    fenv_t environment;
    (void)fegetenv(&environment);
    (void)fesetenv(FE_DFL_ENV);
    tw_status status = tw_compiler_run(&launch.arena, run_grid, &launch);
    (void)fesetenv(&environment);
    tw_compiler_free(&launch.arena);
    if (status == TW_OK || launch.error)
        return launch.error;
    *report = (tw_sim_report){.rule = "memory"};
    (void)snprintf(report->message, sizeof report->message,
                   "memory: the host has too little to simulate %.200s; a launch may take %zu MiB",
                   kernel->name, TW_MAX_COMPILER_BYTES >> 20);
    return CUDA_ERROR_OUT_OF_MEMORY;
}
