#include "case_files.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    glob_t paths;
    case_outcome *outcome;
} case_run;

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

static void run_file(tw_compiler *c, const char *path, case_outcome *outcome)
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
            (void)fprintf(stderr, "%s\n%sexpected %sfound %s", path, title, expected, ending);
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

static void run_files(tw_compiler *c, void *data)
{
    const case_run *run = data;
    for (size_t i = 0; i < run->paths.gl_pathc; i++)
        run_file(c, run->paths.gl_pathv[i], run->outcome);
}

void run_case_files(const char *pattern, case_outcome *outcome)
{
    tw_compiler c = {0};
    case_run run = {.outcome = outcome};
    assert_int_equal(glob(pattern, 0, NULL, &run.paths), 0);
    if (tw_compiler_run(&c, run_files, &run) != TW_OK)
        fail_msg("%s", tw_last_error()->message);
    globfree(&run.paths);
    tw_compiler_free(&c);
}
