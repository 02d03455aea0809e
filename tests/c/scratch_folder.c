#include "scratch_folder.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static char folder[PATH_MAX];

int enter_scratch_folder(void **state)
{
    (void)state;
    static const char *const settings[] = {"TRITON_CACHE_DIR",    "TRITON_ALWAYS_COMPILE",
                                           "XDG_CACHE_HOME",      "HOME",
                                           "TILEWRIGHT_CACHE_MB", "TILEWRIGHT_DUMP"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        unsetenv(settings[i]);
    setenv("TILEWRIGHT_CACHE_DIR", "cache", 1);

    const char *parent = getenv("TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/tilewright-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_path(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int leave_scratch_folder(void **state)
{
    (void)state;
    return chdir("/") == 0 ? nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS) : -1;
}

size_t count_paths(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

void write_text_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}
