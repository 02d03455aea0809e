/* Runs the cases in tests/ir. Each is titled "step: what the case shows", and expects the IR after
   the step, or the error, or "unchanged". */
#include "case_files.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "pass/pass.h"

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

static void every_case_gives_what_is_expected(void **state)
{
    (void)state;
    run_case_files(TW_TESTS_DIR "/ir/*.ir", outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_case_gives_what_is_expected)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
