/* Launches: who runs which programs, and that waiting ones finish. The kernels are written in C. */
#include "device/pool.h"
#include "device/processor.h"
#include "device/system.h"
#include "device_support.h"

#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define KERNEL(name)                                                                    \
    static void name(const uint64_t *arguments, tw_cpu_context *context, void *scratch, \
                     int64_t begin, int64_t end, int64_t y, int64_t z)

enum {
    THREADS = 4,
    HEAVY = 1000000,
    SCRATCH_SIZE = 100000,
    MILLISECOND = 1000000
};

KERNEL(count_visits)
{
    atomic_int *visits = kernel_data(arguments);
    volatile int64_t *last = (int64_t *)((char *)scratch + SCRATCH_SIZE) - 1;
    for (int64_t x = begin; x < end; x++) {
        *last = x;
        visits[(z * context->grid[1] + y) * context->grid[0] + *last]++;
    }
    if ((uintptr_t)scratch % TW_SCRATCH_ALIGNMENT || begin >= end || end > context->grid[0])
        tw_cpu_fault(context, "bad call", begin, y, z);
}

static bool runs_each_once(tw_program *program, int32_t x, int32_t y, int32_t z)
{
    size_t count = (size_t)x * (size_t)y * (size_t)z;
    atomic_int *visits = calloc(count, sizeof *visits);
    bool right = launch_kernel(program, count_visits, visits, x, y, z) == TW_OK;
    for (size_t i = 0; i < count; i++)
        right = right && visits[i] == 1;
    free(visits);
    return right;
}

static void every_program_runs_once(void **state)
{
    static const int32_t grids[][3] = {{1, 1, 1},  {2, 1, 1},   {3, 1, 1},    {100003, 1, 1},
                                       {1, 77, 1}, {1, 1, 999}, {13, 17, 19}, {1000, 3, 2}};
    for (int kind = 0; kind < 8; kind++) {
        tw_program *program = forwarding_program((tw_image){.scratch_size = SCRATCH_SIZE,
                                                            .work = kind & 1 ? HEAVY : 1,
                                                            .work_varies = kind & 2,
                                                            .waits = kind & 4});
        for (int i = 0; i < 10 * TW_COUNT_OF(grids); i++) {
            const int32_t *grid = grids[random_below(TW_COUNT_OF(grids))];
            assert_true(runs_each_once(program, grid[0], grid[1], grid[2]));
        }
        tw_program_release(program);
    }
}

KERNEL(count_range)
{
    *(_Atomic int64_t *)kernel_data(arguments) += end - begin;
}

KERNEL(fault_at_once)
{
    ++*(atomic_int *)kernel_data(arguments);
    bool inside = begin >= 0 && end <= context->grid[0] && y >= 0 && y < context->grid[1] &&
                  z >= 0 && z < context->grid[2];
    tw_cpu_fault(context, inside ? "x > 0" : "outside the grid", 7, 8, 9);
}

static void the_largest_grids_do_not_overflow(void **state)
{
    tw_program *program = forwarding_program((tw_image){.work = HEAVY});
    atomic_int calls = 0;
    assert_int_equal(launch_kernel(program, fault_at_once, &calls, INT32_MAX, INT32_MAX, INT32_MAX),
                     TW_ERROR_FAULT);
    assert_string_equal(tw_last_error()->message, "x > 0 (in program (7, 8, 9) of forwarder)");
    assert_in_range(calls, 1, THREADS);
    _Atomic int64_t programs = 0;
    assert_int_equal(launch_kernel(program, count_range, &programs, INT32_MAX, 300, 70), TW_OK);
    assert_int_equal(programs, (int64_t)INT32_MAX * 300 * 70);
    tw_program_release(program);
}

static void bad_launches_run_nothing(void **state)
{
    tw_program *program = forwarding_program((tw_image){.scratch_size = UINT64_C(1) << 60});
    assert_int_equal(launch_kernel(program, NULL, NULL, 5, 0, 5), TW_OK);
    assert_int_equal(launch_kernel(program, NULL, NULL, 0, 1, -1), TW_ERROR_VALUE);
    assert_int_equal(launch_kernel(program, NULL, NULL, 5, 1, 1), TW_ERROR_MEMORY);
    tw_program_release(program);
}

KERNEL(nap)
{
    tw_thread_sleep(MILLISECOND);
}

static void only_launches_known_to_be_short_are_brief(void **state)
{
    const int32_t small[] = {2, 1, 1};
    tw_program *fixed = forwarding_program((tw_image){.work = 10000});
    tw_program *varying = forwarding_program((tw_image){.work = 1, .work_varies = true});
    tw_program *waiting = forwarding_program((tw_image){.work = 1, .waits = true});
    assert_true(tw_program_is_brief(fixed, small));
    assert_false(tw_program_is_brief(fixed, (const int32_t[]){INT32_MAX, INT32_MAX, INT32_MAX}));
    assert_false(tw_program_is_brief(varying, small));
    assert_false(tw_program_is_brief(waiting, small));
    assert_int_equal(launch_kernel(fixed, nap, NULL, 2, 1, 1), TW_OK);
    assert_false(tw_program_is_brief(fixed, small));
    tw_program_release(fixed);
    tw_program_release(varying);
    tw_program_release(waiting);
}

/* Returns only when THREADS calls are running, and faults in any but the standard float mode. */
KERNEL(meet)
{
    atomic_int *arrived = kernel_data(arguments);
    ++*arrived;
    while (*arrived < THREADS)
        tw_thread_sleep(MILLISECOND);
    volatile float tiny = FLT_MIN;
    volatile float half = tiny / 2;
    if (half * 2 != tiny || 1 + tiny != 1)
        tw_cpu_fault(context, "wrong float mode", begin, y, z);
}

static tw_program *shared_program;

static bool all_threads_meet(void)
{
    atomic_int arrived = 0;
    return launch_kernel(shared_program, meet, &arrived, THREADS, 1, 1) == TW_OK;
}

static bool meets_in_another_float_mode(void)
{
    fesetround(FE_UPWARD);
#if defined(__x86_64__)
    tw_float_mode_set(tw_float_mode_get() | 0x8040); /* flush denormals */
#else
    tw_float_mode_set(tw_float_mode_get() | 1 << 24);
#endif
    uint64_t mode = tw_float_mode_get();
    return all_threads_meet() && tw_float_mode_get() == mode;
}

static void the_pool_survives_fork_and_any_float_mode(void **state)
{
    shared_program = forwarding_program((tw_image){.work = HEAVY});
    assert_int_equal(tw_cpu_thread_count(), THREADS);
    assert_true(all_threads_meet());
    assert_true(holds_in_child(all_threads_meet));
    assert_true(holds_in_child(meets_in_another_float_mode));
    assert_true(all_threads_meet());
    tw_program_release(shared_program);
}

static bool follows_the_affinity_mask(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    setenv("TILEWRIGHT_NUM_THREADS", "many", 1);
    return sched_setaffinity(0, sizeof one, &one) == 0 && tw_cpu_thread_count() == 1;
}

static void the_affinity_mask_limits_the_threads(void **state)
{
    assert_true(holds_in_child(follows_the_affinity_mask));
}

static void quotas_are_read_from_both_kinds_of_control_group(void **state)
{
#define GROUPS TW_TESTS_DIR "/c/control_groups"
    assert_int_equal(tw_system_processor_quota(GROUPS "/member_v2", GROUPS), 3);
    assert_int_equal(tw_system_processor_quota(GROUPS "/member_v1", GROUPS), 5);
    assert_int_equal(tw_system_processor_quota(GROUPS "/member_v2", GROUPS "/absent"), INT_MAX);
    assert_int_equal(tw_system_processor_quota(GROUPS "/absent", GROUPS), INT_MAX);
}

KERNEL(wait_for_all)
{
    atomic_int *arrived = kernel_data(arguments);
    for (int64_t x = begin; x < end; x++) {
        ++*arrived;
        while (*arrived < context->grid[0] && !tw_cpu_spin(context)) {
        }
    }
}

KERNEL(wait_for_previous)
{
    atomic_int *turn = kernel_data(arguments);
    for (int64_t x = begin; x < end; x++) {
        while (*turn != y * context->grid[0] + x && !tw_cpu_spin(context)) {
        }
        ++*turn;
    }
}

static tw_program *waiting_program;

static bool passes_barrier(int32_t programs)
{
    atomic_int arrived = 0;
    return launch_kernel(waiting_program, wait_for_all, &arrived, programs, 1, 1) == TW_OK &&
           arrived == programs;
}

static void waiting_programs_finish(void **state)
{
    waiting_program = forwarding_program((tw_image){.work = 1, .waits = true});
    for (int32_t programs = 1; programs < 200; programs *= 3)
        assert_true(passes_barrier(programs));
    atomic_int turn = 0;
    assert_int_equal(launch_kernel(waiting_program, wait_for_previous, &turn, 50, 10, 1), TW_OK);
    assert_int_equal(turn, 500);
    tw_program_release(waiting_program);
}

static void a_barrier_past_the_limit_is_an_error(void **state)
{
    waiting_program = forwarding_program((tw_image){.work = 1, .waits = true});
    assert_false(passes_barrier(TW_MAX_THREADS + 1));
    assert_int_equal(tw_last_error()->status, TW_ERROR_LIMIT);
    assert_true(passes_barrier(10));
    tw_program_release(waiting_program);
}

static void *launch_repeatedly(void *right)
{
    for (int i = 0; i < 200; i++) {
        if (!runs_each_once(shared_program, 3000 + i, 3, 1) || (i % 40 == 0 && !passes_barrier(7)))
            *(atomic_bool *)right = false;
    }
    return NULL;
}

static void several_threads_launch_at_once(void **state)
{
    shared_program = forwarding_program((tw_image){.scratch_size = SCRATCH_SIZE, .work = HEAVY});
    waiting_program = forwarding_program((tw_image){.work = 1, .waits = true});
    atomic_bool right = true;
    pthread_t threads[5];
    for (int i = 0; i < TW_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, launch_repeatedly, &right), 0);
    for (int i = 0; i < TW_COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_true(right);
    tw_program_release(shared_program);
    tw_program_release(waiting_program);
}

/* NOLINTEND(misc-unused-parameters) */

int main(void)
{
    setenv("TILEWRIGHT_NUM_THREADS", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pool_survives_fork_and_any_float_mode),
        cmocka_unit_test(the_affinity_mask_limits_the_threads),
        cmocka_unit_test(quotas_are_read_from_both_kinds_of_control_group),
        cmocka_unit_test(every_program_runs_once),
        cmocka_unit_test(the_largest_grids_do_not_overflow),
        cmocka_unit_test(bad_launches_run_nothing),
        cmocka_unit_test(only_launches_known_to_be_short_are_brief),
        cmocka_unit_test(waiting_programs_finish),
        cmocka_unit_test(several_threads_launch_at_once),
        cmocka_unit_test(a_barrier_past_the_limit_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
