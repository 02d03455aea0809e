/* The CPU device. It decides which launches are worth other threads, from the compiler's count of
   a program's work at first and from measurements after that. */
#include "base/status.h"
#include "device/device.h"
#include "device/launch.h"
#include "device/loader.h"
#include "device/perf_map.h"
#include "device/races/races.h"
#include "device/site.h"
#include "device/system.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    UNTIMED_WORK = 4000, /* vector instructions in a launch too short to be worth timing */
    /* The rest are nanoseconds for a whole launch on one thread. */
    WORTH_SHARING = 6000,
    WORTH_A_THREAD = WORTH_SHARING / 2,
    BRIEF = 100000,
    PROBED_FRACTION = 16
};

#define NANOSECONDS_PER_INSTRUCTION 0.5F
#define MAX_SLAB_PROGRAMS (UINT64_C(1) << 62)

typedef struct {
    tw_loaded_code code;
    bool is_in_perf_map;
    uint64_t untimed_programs; /* grids up to this size are known to be tiny */
    _Atomic float nanoseconds; /* per program; 0 until measured */
} cpu_program;

static tw_status cpu_load(tw_program *program, const void *code, size_t code_size)
{
    cpu_program *state = calloc(1, sizeof *state);
    if (!state)
        return tw_fail_memory();
    tw_status status = tw_code_load(code, code_size, &state->code);
    if (status != TW_OK) {
        free(state);
        return status;
    }
    const tw_image *image = &program->image;
    state->is_in_perf_map = tw_perf_map_add(&state->code, image->name);
    if (!image->work_varies && !image->waits)
        state->untimed_programs = UNTIMED_WORK / (image->work ? image->work : 1);
    program->state = state;
    return TW_OK;
}

static void cpu_unload(tw_program *program)
{
    cpu_program *state = program->state;
    if (!state->is_in_perf_map)
        tw_code_unload(&state->code);
    free(state);
}

/* Nanoseconds per program. Loops of unknown length count as long until they have been timed. */
static float expected_time(const tw_program *program)
{
    const cpu_program *state = program->state;
    float measured = atomic_load_explicit(&state->nanoseconds, memory_order_relaxed);
    if (measured > 0)
        return measured;
    if (program->image.work_varies)
        return 2 * BRIEF;
    return (float)program->image.work * NANOSECONDS_PER_INSTRUCTION;
}

/* Falls by halves: sharing a short launch wastes less than keeping a long one. For fixed work it
   only rises by doubling too, or each interrupt would wake the other threads for nothing. */
static void record_time(const tw_program *program, float measured)
{
    cpu_program *state = program->state;
    if (measured <= 0)
        return;
    float last = atomic_load_explicit(&state->nanoseconds, memory_order_relaxed);
    if (measured < last / 2)
        measured = last / 2;
    else if (last > 0 && measured > 2 * last && !program->image.work_varies)
        measured = 2 * last;
    atomic_store_explicit(&state->nanoseconds, measured, memory_order_relaxed);
}

static bool cpu_is_brief(const tw_program *program, const int32_t grid[3])
{
    float programs = (float)grid[0] * (float)grid[1] * (float)grid[2];
    return !program->image.waits && !program->image.watches &&
           programs * expected_time(program) < BRIEF;
}

static int threads_for(uint64_t programs, float each)
{
    float total = (float)programs * each;
    if (programs == 1 || total < WORTH_SHARING)
        return 1;
    int threads = tw_cpu_thread_count();
    if (total < (float)threads * WORTH_A_THREAD)
        threads = (int)(total / WORTH_A_THREAD);
    return programs < (uint64_t)threads ? (int)programs : threads;
}

/* Returns nanoseconds per program. */
static float run_alone(tw_visit *visit, uint64_t begin, uint64_t end)
{
    int64_t start = tw_clock_rough();
    tw_visit_run(visit, begin, end);
    return (float)(tw_clock_rough() - start) / (float)(end - begin);
}

static float run_independent(const tw_program *program, tw_visit *visit, uint64_t count)
{
    float each = expected_time(program);
    int threads = threads_for(count, each);
    uint64_t begin = 0;
    if (threads == 1 && count > 2 && program->image.work_varies) {
        /* These arguments may make the loops far longer than the last ones did. */
        begin = count / PROBED_FRACTION + 1;
        each = run_alone(visit, 0, begin);
        if ((float)count * each > BRIEF)
            threads = threads_for(count - begin, each);
    }
    if (threads == 1)
        return run_alone(visit, begin, count);
    return tw_chunks_run(visit, begin, count, threads, each);
}

static void run_slab(const tw_program *program, tw_visit *visit, uint64_t count)
{
    const cpu_program *state = program->state;
    bool is_in_order = program->image.watches || visit->context.worker->launch->viewer;
    if (is_in_order && program->image.waits)
        tw_queue_run(visit, count, 1);
    else if (count <= state->untimed_programs || is_in_order)
        tw_visit_run(visit, 0, count);
    else if (program->image.waits)
        record_time(program,
                    tw_queue_run(visit, count, threads_for(count, expected_time(program))));
    else
        record_time(program, run_independent(program, visit, count));
}

static void run_grid(const tw_program *program, tw_launch *launch, tw_visit *visit)
{
    uint64_t plane = (uint64_t)launch->grid[0] * (uint64_t)launch->grid[1];
    int64_t depth = launch->grid[2];
    int64_t slab_depth = plane <= INT32_MAX ? depth : (int64_t)(MAX_SLAB_PROGRAMS / plane);
    for (; launch->first_z < depth && !tw_launch_has_failed(launch);
         launch->first_z += slab_depth) {
        int64_t left = depth - launch->first_z;
        run_slab(program, visit, plane * (uint64_t)(left < slab_depth ? left : slab_depth));
    }
}

static tw_status report_fault(const char *name, const tw_launch_fault *fault)
{
    tw_status status = (tw_status)atomic_load(&fault->status);
    const int64_t *program = fault->numbers->program;
    if (fault->has_details)
        return tw_fault_report(fault->message, program, fault->numbers->details);
    if (!fault->has_program)
        return tw_fail(status, "%s: %s", name, fault->message);
    return tw_fail(status, "%s (in program (%" PRId64 ", %" PRId64 ", %" PRId64 ") of %s)",
                   fault->message, program[0], program[1], program[2], name);
}

static tw_status run_watched(const tw_program *program, tw_launch *launch, tw_visit *visit)
{
    tw_status status = tw_races_begin(launch, program->image.name);
    if (status != TW_OK)
        return status;
    run_grid(program, launch, visit);
    return tw_races_end(launch);
}

static inline tw_status launch_with(tw_program *program, const int32_t grid[3],
                                    const uint64_t *arguments, tw_viewer *viewer)
{
    const cpu_program *state = program->state;
    tw_fault_numbers numbers;
    tw_launch launch = {
        .entry = state->code.entry,
        .arguments = arguments,
        .grid = grid,
        .scratch_size = program->image.scratch_size,
        .viewer = viewer,
        .fault.numbers = &numbers,
    };
    tw_visit visit;
    if (!tw_visit_begin(&visit, &launch))
        return tw_fail(TW_ERROR_MEMORY,
                       "%s: out of memory for %" PRIu64 " bytes of scratch; use smaller tiles",
                       program->image.name, launch.scratch_size);
    tw_status status = TW_OK;
    if (program->image.watches)
        status = run_watched(program, &launch, &visit);
    else
        run_grid(program, &launch, &visit);
    tw_visit_end(&visit);
    if (status != TW_OK)
        return status;
    return tw_launch_has_failed(&launch) ? report_fault(program->image.name, &launch.fault) : TW_OK;
}

static tw_status cpu_launch(tw_program *program, const int32_t grid[3], const uint64_t *arguments,
                            const tw_placement *place)
{
    (void)place;
    return launch_with(program, grid, arguments, NULL);
}

tw_status tw_cpu_launch_viewed(tw_program *program, const int32_t grid[3],
                               const uint64_t *arguments, tw_viewer *viewer)
{
    return grid[0] && grid[1] && grid[2] ? launch_with(program, grid, arguments, viewer) : TW_OK;
}

const tw_device *tw_cpu_device(void)
{
    static const tw_device device = {
        .name = "cpu",
        .load = cpu_load,
        .unload = cpu_unload,
        .is_brief = cpu_is_brief,
        .launch = cpu_launch,
    };
    return &device;
}
