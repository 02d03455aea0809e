#include "base/sha256.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* Runs of the letter a, with lengths on each side of where the padding spills. */
static const struct {
    size_t size;
    const char *digits;
} runs[] = {
    {0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
    {56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
    {63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34"},
    {64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
    {65, "635361c48bb9eab14198e76ea8ab7f1a41685d6ad62aa9146d301d4f17eb0ae0"},
    {1000000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
};

static void matches_the_standard_example(void **state)
{
    (void)state;
    char digits[TW_SHA256_DIGITS + 1];
    tw_sha256 hash = tw_sha256_start();
    tw_sha256_add(&hash, "abc", 3);
    tw_sha256_finish(&hash, digits);
    assert_string_equal(digits, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void does_not_depend_on_how_the_input_is_cut(void **state)
{
    (void)state;
    char letters[200];
    memset(letters, 'a', sizeof letters);
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        for (size_t piece = 1; piece <= sizeof letters; piece += 63) {
            tw_sha256 hash = tw_sha256_start();
            for (size_t done = 0; done < runs[i].size; done += piece) {
                size_t left = runs[i].size - done;
                tw_sha256_add(&hash, letters, left < piece ? left : piece);
            }
            char digits[TW_SHA256_DIGITS + 1];
            tw_sha256_finish(&hash, digits);
            assert_string_equal(digits, runs[i].digits);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_standard_example),
        cmocka_unit_test(does_not_depend_on_how_the_input_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
