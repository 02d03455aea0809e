/* A temporary folder for one test, as cmocka's set-up and tear-down. It is the working directory
   during the test, and the disk cache lives in its subfolder "cache". */
#ifndef TW_TESTS_SCRATCH_FOLDER_H
#define TW_TESTS_SCRATCH_FOLDER_H

#include <stddef.h>

#define CACHE_ENTRIES "cache/tilewright-kernels"
#define TEST_IN_SCRATCH_FOLDER(test) \
    cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

/* How many paths match a shell pattern. */
size_t count_paths(const char *pattern);
void write_text_file(const char *path, const char *text);

#endif
