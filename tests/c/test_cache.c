#include "compile/cache.h"
#include "scratch_folder.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    BLOB_SIZE = 20000,
    ENTRIES_IN_ONE_MIB = 51,
    THREADS = 4
};

typedef struct {
    char key[TW_SHA256_DIGITS + 1];
    char path[PATH_MAX];
    char blob[BLOB_SIZE];
} entry;

static entry numbered(int number)
{
    entry made;
    (void)snprintf(made.key, sizeof made.key, "%064x", number);
    (void)snprintf(made.path, sizeof made.path, CACHE_ENTRIES "/%064x.twk", number);
    memset(made.blob, number, BLOB_SIZE);
    return made;
}

static entry put(int number)
{
    entry made = numbered(number);
    tw_cache_put(made.key, made.blob, BLOB_SIZE);
    return made;
}

static bool hits(int number)
{
    entry wanted = numbered(number);
    size_t size = 0;
    char *blob = tw_cache_get(wanted.key, &size);
    if (!blob)
        return false;
    assert_int_equal(size, BLOB_SIZE);
    assert_memory_equal(blob, wanted.blob, BLOB_SIZE);
    free(blob);
    return true;
}

static unsigned permissions(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & 0777;
}

static void gives_back_what_was_put_and_keeps_it_private(void **state)
{
    (void)state;
    mode_t mask = umask(0);
    assert_false(hits(1));
    entry first = put(1);
    umask(mask);
    assert_true(hits(1));
    assert_false(hits(2));
    assert_int_equal(permissions("cache"), 0700);
    assert_int_equal(permissions(CACHE_ENTRIES), 0700);
    assert_int_equal(permissions(first.path), 0600);
}

static void chooses_its_folder_in_order(void **state)
{
    (void)state;
    char *here = getcwd(NULL, 0);
    assert_non_null(here);
    setenv("HOME", here, 1);
    setenv("XDG_CACHE_HOME", here, 1);
    setenv("TRITON_CACHE_DIR", "made/for/triton", 1);
    free(here);
    static const char *const steps[][2] = {
        {CACHE_ENTRIES "/*.twk", "TILEWRIGHT_CACHE_DIR"},
        {"made/for/triton/tilewright-kernels/*.twk", "TRITON_CACHE_DIR"},
        {"tilewright/tilewright-kernels/*.twk", "XDG_CACHE_HOME"},
        {".cache/tilewright/tilewright-kernels/*.twk", "HOME"},
    };
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        assert_int_equal(count_paths(steps[i][0]), 0);
        put(1);
        assert_int_equal(count_paths(steps[i][0]), 1);
        setenv(steps[i][1], "", 1);
    }
    put(1);
    assert_false(hits(1));
}

static void misses_on_a_damaged_entry_and_replaces_it(void **state)
{
    (void)state;
    static const off_t places[] = {0, 10, BLOB_SIZE - 1, BLOB_SIZE, BLOB_SIZE + 63};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        entry victim = put(1);
        assert_true(hits(1));
        int file = open(victim.path, O_WRONLY);
        assert_int_equal(pwrite(file, "?", 1, places[i]), 1);
        close(file);
        assert_false(hits(1));

        put(1);
        assert_int_equal(truncate(victim.path, places[i]), 0);
        assert_false(hits(1));
    }
}

static void misses_on_anything_else_in_an_entrys_place(void **state)
{
    (void)state;
    entry first = put(1);
    entry second = numbered(2);
    assert_int_equal(rename(first.path, second.path), 0);
    assert_false(hits(2));

    assert_int_equal(mkfifo(first.path, 0600), 0);
    assert_false(hits(1));
    assert_int_equal(unlink(first.path), 0);

    assert_int_equal(mkdir(first.path, 0700), 0);
    put(1);
    assert_false(hits(1));
    assert_int_equal(count_paths(CACHE_ENTRIES "/*unfinished*"), 0);
}

static void distrusts_what_others_could_write(void **state)
{
    (void)state;
    entry first = put(1);
    assert_int_equal(chmod(first.path, 0602), 0);
    assert_false(hits(1));

    put(1);
    assert_int_equal(chmod(CACHE_ENTRIES, 0770), 0);
    assert_false(hits(1));
    put(2);
    assert_int_equal(count_paths(CACHE_ENTRIES "/*.twk"), 1);

    assert_int_equal(chmod(CACHE_ENTRIES, 0700), 0);
    assert_true(hits(1));
    /* Only root can give a folder away. */
    if (chown(CACHE_ENTRIES, geteuid() + 1, (gid_t)-1) == 0)
        assert_false(hits(1));
}

static void does_without_a_folder(void **state)
{
    (void)state;
    setenv("TILEWRIGHT_CACHE_MB", "0", 1);
    put(1);
    assert_int_equal(count_paths("cache"), 0);

    unsetenv("TILEWRIGHT_CACHE_MB");
    write_text_file("cache", "a file where the folder should be");
    put(1);
    assert_false(hits(1));
}

static void make_oldest(const char *path)
{
    const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    assert_int_equal(utimensat(AT_FDCWD, path, long_ago, 0), 0);
}

static void stays_within_its_size_and_removes_only_its_own_files(void **state)
{
    (void)state;
    setenv("TILEWRIGHT_CACHE_MB", "1", 1);
    entry first = put(0);
    char unfinished[PATH_MAX + 20];
    char backup[PATH_MAX + 20];
    (void)snprintf(unfinished, sizeof unfinished, "%s.unfinished-1", first.path);
    (void)snprintf(backup, sizeof backup, "%s.backup", first.path);
    const char *planted[] = {unfinished, backup, CACHE_ENTRIES "/notes.twk", "cache/notes"};
    for (size_t i = 0; i < sizeof planted / sizeof *planted; i++) {
        write_text_file(planted[i], "old");
        make_oldest(planted[i]);
    }

    for (int number = 1; number < 200; number++) {
        put(number);
        assert_in_range(count_paths(CACHE_ENTRIES "/0*.twk"), 1, ENTRIES_IN_ONE_MIB);
    }
    assert_true(count_paths(CACHE_ENTRIES "/0*.twk") > ENTRIES_IN_ONE_MIB * 3 / 4);
    assert_int_equal(count_paths(unfinished), 0);
    for (size_t i = 1; i < sizeof planted / sizeof *planted; i++)
        assert_int_equal(count_paths(planted[i]), 1);
}

static void removes_the_entries_used_longest_ago(void **state)
{
    (void)state;
    setenv("TILEWRIGHT_CACHE_MB", "1", 1);
    for (int number = 0; number < 30; number++) {
        entry old = put(number);
        make_oldest(old.path);
    }
    assert_true(hits(7));
    for (int number = 30; number < 70; number++)
        put(number);
    assert_true(count_paths(CACHE_ENTRIES "/*.twk") <= ENTRIES_IN_ONE_MIB);
    assert_true(hits(7));
    for (int number = 30; number < 70; number++)
        assert_true(hits(number));
}

static void *rewrite_and_read(void *misses)
{
    for (int i = 0; i < 50; i++) {
        entry shared = put(1);
        size_t size = 0;
        void *blob = tw_cache_get(shared.key, &size);
        *(int *)misses += !blob;
        free(blob);
    }
    return NULL;
}

static void never_shows_half_an_entry(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    int misses[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, rewrite_and_read, &misses[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(misses[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_SCRATCH_FOLDER(gives_back_what_was_put_and_keeps_it_private),
        TEST_IN_SCRATCH_FOLDER(chooses_its_folder_in_order),
        TEST_IN_SCRATCH_FOLDER(misses_on_a_damaged_entry_and_replaces_it),
        TEST_IN_SCRATCH_FOLDER(misses_on_anything_else_in_an_entrys_place),
        TEST_IN_SCRATCH_FOLDER(distrusts_what_others_could_write),
        TEST_IN_SCRATCH_FOLDER(does_without_a_folder),
        TEST_IN_SCRATCH_FOLDER(stays_within_its_size_and_removes_only_its_own_files),
        TEST_IN_SCRATCH_FOLDER(removes_the_entries_used_longest_ago),
        TEST_IN_SCRATCH_FOLDER(never_shows_half_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
