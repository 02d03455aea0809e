/* The profiler from C: on streams, in graphs, among threads and across a fork. */
#include "stream_support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LENGTH = 300,
    THREADS = 3,
    LAUNCHES = 40
};

static tw_profile *start(void)
{
    tw_profile *profile = NULL;
    assert_ok(tw_profile_start(NULL, &profile));
    return profile;
}

static const tw_profile_row *row_named(const tw_profile *profile, const char *name)
{
    const tw_profile_row *row = NULL;
    for (size_t i = 0; (row = tw_profile_row_at(profile, i)) != NULL; i++) {
        if (strcmp(row->name, name) == 0)
            return row;
    }
    fail_msg("there is no row '%s'", name);
    abort();
}

static void assert_text_has(const tw_profile *profile, tw_profile_format format, const char *part)
{
    char *text = NULL;
    assert_ok(tw_profile_text(profile, format, &text));
    if (!strstr(text, part))
        fail_msg("'%s' is not in:\n%s", part, text);
    free(text);
}

static void queued_launches_and_copies_are_counted(void **state)
{
    (void)state;
    tw_memory *source = filled_block(LENGTH, 1);
    tw_memory *target = filled_block(LENGTH, 0);
    tw_stream *stream = enter_new_stream();
    tw_profile *profile = start();
    for (int i = 0; i < 3; i++)
        assert_ok(add(target, source, i));
    assert_ok(tw_memory_copy(source, 0, target, 0, LENGTH));
    assert_null(tw_profile_row_at(profile, 0));
    assert_ok(tw_profile_stop(profile));
    assert_ok(tw_profile_stop(profile));
    const tw_profile_row *row = row_named(profile, "add");
    assert_int_equal(row->calls, 3);
    assert_int_equal(row->device, device);
    assert_int_equal(row->bytes, sizeof(int32_t) * 2 * 3 * LENGTH);
    assert_true(row->flops == 0 && row->seconds > 0 && row->peak_bytes_per_second > 0);
    assert_int_equal(row_named(profile, "copy")->bytes, LENGTH);
    assert_null(tw_profile_warning_at(profile, 0));
    assert_text_has(profile, TW_PROFILE_REPORT, "blocks.py:8: load of i32[256]");
    tw_profile_free(profile);
    tw_stream_release(stream);
    tw_memory_release(source);
    tw_memory_release(target);
}

static void a_graph_may_outlive_its_kernel_whose_name_stays_text(void **state)
{
    (void)state;
    static const char source[] = "@triton.jit\n"
                                 "def brief(x):\n"
                                 "    tl.store(x, tl.load(x).to(tl.float32) * 3)\n";
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    tw_graph *graph = NULL;
    tw_profile_range *range = NULL;
    tw_memory *block = filled_block(1, 1);
    tw_stream *stream = enter_new_stream();
    assert_ok(tw_module_create("brief.py", source, sizeof source - 1, &module));
    assert_ok(tw_kernel_from_module(module, "brief", &kernel));
    assert_ok(tw_stream_begin_capture(stream));
    assert_ok(tw_kernel_launch(kernel, 1, 1, 1, (tw_arg[]){whole_block(block)}, 1));
    assert_ok(tw_stream_end_capture(stream, &graph));
    tw_kernel_release(kernel);
    tw_module_release(module);

    tw_profile *profile = start();
    assert_ok(tw_profile_range_begin("\"\xff\xed\xa0\x80\xc0\xaf\xc3\xa9\t\xe2\x82", &range));
    assert_ok(tw_graph_launch(graph));
    tw_profile_range_end(range);
    tw_graph_release(graph);
    assert_ok(tw_profile_stop(profile));
    assert_int_equal(row_named(profile, "brief")->bytes, 2 * sizeof(int32_t));
    assert_text_has(profile, TW_PROFILE_ROOFLINE, ">brief<");
#define LOST "\xEF\xBF\xBD"
    assert_text_has(profile, TW_PROFILE_TRACE,
                    "\"\\u0022" LOST LOST LOST LOST LOST LOST "\xc3\xa9\\u0009" LOST LOST "\"");
    tw_profile_free(profile);
    tw_stream_release(stream);
    tw_memory_release(block);
}

static atomic_bool keeps_going;
static atomic_int failures;

static void *launch_many(void *block)
{
    tw_stream *stream = NULL;
    failures += tw_stream_create(device, 0, &stream) != TW_OK || tw_stream_select(stream) != TW_OK;
    for (int i = 0; i < LAUNCHES || keeps_going; i++) {
        tw_profile_range *range = NULL;
        failures += tw_profile_range_begin("step", &range) != TW_OK;
        failures += fill(block, i) != TW_OK;
        tw_profile_range_end(range);
        failures += tw_stream_wait(stream) != TW_OK;
    }
    tw_stream_release(stream);
    return NULL;
}

static void among_threads(void (*meanwhile)(void))
{
    pthread_t threads[THREADS];
    tw_memory *blocks[THREADS];
    for (int i = 0; i < THREADS; i++) {
        blocks[i] = filled_block(LENGTH, 0);
        assert_int_equal(pthread_create(&threads[i], NULL, launch_many, blocks[i]), 0);
    }
    if (meanwhile)
        meanwhile();
    keeps_going = false;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        tw_memory_release(blocks[i]);
    }
    assert_int_equal(failures, 0);
}

static void no_thread_loses_a_call(void **state)
{
    (void)state;
    tw_profile *profile = start();
    among_threads(NULL);
    assert_ok(tw_profile_stop(profile));
    assert_int_equal(row_named(profile, "fill")->calls, THREADS * (LAUNCHES + 1));
    assert_int_equal(row_named(profile, "step")->calls, THREADS * LAUNCHES);
    tw_profile_free(profile);
}

static void start_and_stop_often(void)
{
    for (int i = 0; i < LAUNCHES; i++) {
        tw_profile *profile = start();
        usleep(300);
        if (i % 10 == 0)
            assert_ok(tw_profile_stop(profile));
        tw_profile_free(profile);
    }
}

static void profiles_come_and_go_while_threads_launch(void **state)
{
    (void)state;
    keeps_going = true;
    among_threads(start_and_stop_often);
}

static void more_launches_than_a_gpu_keeps_events_for(void **state)
{
    (void)state;
    enum {
        MANY = 4200
    };
    tw_memory *block = filled_block(1, 0);
    tw_profile *profile = start();
    for (int i = 0; i < MANY; i++)
        assert_ok(fill(block, i));
    assert_ok(tw_profile_stop(profile));
    assert_int_equal(row_named(profile, "fill")->calls, MANY);
    assert_string_equal(row_named(profile, "fill")->timer, "cupti");
    tw_profile_free(profile);
    tw_memory_release(block);
}

static void the_child_of_a_fork_may_start_its_own(void **state)
{
    (void)state;
    tw_profile *profile = start();
    pid_t child = fork();
    if (child == 0) {
        tw_profile *own = NULL;
        _exit(tw_profile_start(NULL, &own) != TW_OK || tw_profile_stop(profile) != TW_OK);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    tw_profile_free(profile);
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    tw_profile *second = NULL;
    tw_profile_range *range = NULL;
    char *text = NULL;
    assert_ok(tw_profile_range_begin("unheard", &range));
    assert_null(range);
    assert_fails(tw_profile_range_begin(NULL, &range), TW_ERROR_VALUE, "NULL");
    assert_fails(tw_profile_start(&(tw_profile_options){0}, &second), TW_ERROR_VALUE, "size");
    tw_profile *profile = start();
    assert_fails(tw_profile_start(NULL, &second), TW_ERROR_VALUE, "already running");
    assert_fails(tw_profile_text(profile, TW_PROFILE_TABLE, &text), TW_ERROR_VALUE, "stop it");
    assert_ok(tw_profile_stop(profile));
    assert_fails(tw_profile_text(profile, (tw_profile_format)9, &text), TW_ERROR_VALUE, "format");
    assert_text_has(profile, TW_PROFILE_TABLE, "did nothing");
    assert_text_has(profile, TW_PROFILE_ROOFLINE, "</svg>");
    tw_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_CPU(the_child_of_a_fork_may_start_its_own),
        ON_CPU(mistakes_are_refused),
        ON_BOTH(queued_launches_and_copies_are_counted),
        ON_CPU(a_graph_may_outlive_its_kernel_whose_name_stays_text),
        ON_BOTH(no_thread_loses_a_call),
        ON_BOTH(profiles_come_and_go_while_threads_launch),
        ON_GPU(more_launches_than_a_gpu_keeps_events_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
