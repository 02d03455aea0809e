/* Runs the cases in tests/front. Each is a module, and expects its kernel's IR or its error. A case
   whose title starts with "accepts" checks itself with tl.static_assert, and expects "compiles". */
#include "case_files.h"
#include "front_support.h"

#include <string.h>

#include <cmocka.h>

static const char *outcome(tw_compiler *c, const char *title, const char *input)
{
    tw_text ir = {.c = c};
    if (compile_kernel_text(input, strlen(input), &ir) != TW_OK)
        return tw_format(c, "%s\n", tw_last_error()->message);
    return strstr(title, "=== accepts") == title ? "compiles\n" : tw_text_string(&ir);
}

static void every_case_gives_what_is_expected(void **state)
{
    (void)state;
    run_case_files(TW_TESTS_DIR "/front/*.txt", outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_case_gives_what_is_expected)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
