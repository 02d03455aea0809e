/* Runs the cases in tests/ir. A file holds any number of them:

       === step: what the case shows
       the input
       ---
       the IR after the step, or the error, or "unchanged"

   With UPDATE_EXPECTED=1 in the environment, the files are rewritten with what was found. */
#include "ir/text.h"
#include "ir/verify.h"
#include "pass/pass.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    const char *name;
    tw_function *(*run)(tw_compiler *c, tw_function *input); /* NULL to change nothing */
    bool lowered;
} step;

static tw_function *optimise(tw_compiler *c, tw_function *input)
{
    return tw_pass_optimise(c, input, &(tw_pass_options){.form_fma = true, .verify = true});
}

static const step steps[] = {
    {"optimise", optimise, false},
    {"verify", NULL, false},
    {"verify_lowered", NULL, true},
};

typedef struct {
    const step *step;
    const char *input;
    const char *output;
} trial;

static const char *printed(tw_compiler *c, const tw_function *function)
{
    tw_text text = {.c = c};
    tw_ir_print(&text, function, true);
    return tw_text_string(&text);
}

static void transform(tw_compiler *c, void *data)
{
    trial *t = data;
    tw_function *function = tw_ir_parse(c, "input", t->input, strlen(t->input));
    tw_ir_verify(c, function, "parsing", t->step->lowered && !t->step->run);
    if (t->step->run) {
        function = t->step->run(c, function);
        tw_ir_verify(c, function, t->step->name, t->step->lowered);
    }
    t->output = printed(c, function);
    assert_string_equal(printed(c, tw_ir_parse(c, "output", t->output, strlen(t->output))),
                        t->output);
}

static const char *outcome(tw_compiler *c, const char *title, const char *input)
{
    trial t = {.input = input};
    for (int i = 0; i < TW_COUNT_OF(steps); i++) {
        if (strstr(title, tw_format(c, "=== %s:", steps[i].name)) == title)
            t.step = &steps[i];
    }
    TW_INVARIANT(c, t.step != NULL);
    if (tw_compiler_run(c, transform, &t) != TW_OK)
        return tw_format(c, "%s\n", tw_last_error()->message);
    return strcmp(t.output, input) == 0 ? "unchanged\n" : t.output;
}

/* Takes the lines before the first that starts with `mark`. */
static const char *take_until(tw_compiler *c, const char **at, const char *mark)
{
    const char *found = strstr(*at, tw_format(c, "\n%s", mark));
    size_t size = found ? (size_t)(found + 1 - *at) : strlen(*at);
    *at += size;
    return tw_arena_string(c, *at - size, size);
}

static const char *read_file(tw_compiler *c, const char *path)
{
    tw_text text = {.c = c};
    char block[BUFSIZ];
    FILE *file = fopen(path, "r");
    TW_INVARIANT(c, file != NULL);
    for (size_t size = 0; (size = fread(block, 1, sizeof block, file)) > 0;)
        tw_text_append(&text, block, size);
    assert_int_equal(fclose(file), 0);
    return tw_text_string(&text);
}

static void run_file(tw_compiler *c, void *path)
{
    const char *original = read_file(c, path);
    tw_text found = {.c = c};
    for (const char *at = original; *at;) {
        const char *title = take_until(c, &at, "");
        const char *input = take_until(c, &at, "---");
        const char *expected = take_until(c, &at, "=== ");
        const char *ending = tw_format(c, "---\n%s%s", outcome(c, title, input), *at ? "\n" : "");
        tw_text_printf(&found, "%s%s%s", title, input, ending);
        if (strcmp(ending, expected) != 0)
            (void)fprintf(stderr, "%s\n%sexpected %sfound %s", (char *)path, title, expected,
                          ending);
    }
    if (!getenv("UPDATE_EXPECTED")) {
        assert_true(strcmp(tw_text_string(&found), original) == 0);
        return;
    }
    FILE *file = fopen(path, "w");
    TW_INVARIANT(c, file != NULL);
    assert_true(fputs(tw_text_string(&found), file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void run_files(tw_compiler *c, void *paths)
{
    glob_t *files = paths;
    assert_int_equal(glob(TW_TESTS_DIR "/ir/*.ir", 0, NULL, files), 0);
    for (size_t i = 0; i < files->gl_pathc; i++)
        run_file(c, files->gl_pathv[i]);
}

static void every_case_gives_what_is_expected(void **state)
{
    (void)state;
    tw_compiler c = {0};
    glob_t files = {0};
    if (tw_compiler_run(&c, run_files, &files) != TW_OK)
        fail_msg("%s", tw_last_error()->message);
    globfree(&files);
    tw_compiler_free(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_case_gives_what_is_expected)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
