/* Input and output pass through unnamed files, which cannot fill up and deadlock as pipes can. */
#include "process.h"

#include "interrupts.h"
#include "words.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STREAM_COUNT = 3,
    NOT_STARTED = 127
};

typedef struct {
    rel_tool *r;
    rel_process process;
    rel_strings words;
    FILE *streams[STREAM_COUNT]; /* by descriptor */
    rel_outcome outcome;
} child;

_Noreturn static void fail_to_run(const child *job)
{
    rel_fail(job->r, "cannot run %s: %s", job->words.items[0], strerror(errno));
}

static void open_streams(child *job)
{
    for (int i = 0; i < STREAM_COUNT; i++) {
        job->streams[i] = tmpfile();
        if (!job->streams[i])
            fail_to_run(job);
    }
    FILE *input = job->streams[STDIN_FILENO];
    if (fputs(rel_or_empty(job->process.input), input) < 0 || fseek(input, 0, SEEK_SET) != 0)
        fail_to_run(job);
}

static bool prepare_child(const child *job)
{
    const rel_process *process = &job->process;
    if (process->is_shown && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return false;
    for (int i = 0; !process->is_shown && i < STREAM_COUNT; i++) {
        if (dup2(fileno(job->streams[i]), i) < 0)
            return false;
    }
    if (process->variable && setenv(process->variable, process->value, 1) != 0)
        return false;
    return !job->r->root || chdir(job->r->root) == 0;
}

_Noreturn static void become_program(const child *job)
{
    if (prepare_child(job))
        execvp(job->words.items[0], (char *const *)job->words.items);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", job->words.items[0],
            errno == ENOENT ? "it is not installed, or not on PATH" : strerror(errno));
    _exit(NOT_STARTED);
}

static bool start_and_wait(const child *job, int *status)
{
    (void)fflush(stdout);
    sigset_t held = rel_interrupts_hold();
    if (!job->process.is_unbroken)
        rel_interrupts_release(&held);
    pid_t id = fork();
    if (id == 0)
        become_program(job);
    pid_t ended = -1;
    while (id > 0 && (ended = waitpid(id, status, 0)) < 0 && errno == EINTR)
        continue;
    rel_interrupts_release(&held);
    return ended > 0;
}

static const char *read_stream(const child *job, FILE *stream, size_t *size)
{
    struct stat status;
    if (fstat(fileno(stream), &status) != 0)
        fail_to_run(job);
    *size = (size_t)status.st_size;
    char *bytes = tw_arena_alloc(job->r->c, *size + 1, 1);
    rewind(stream);
    if (fread(bytes, 1, *size, stream) != *size)
        fail_to_run(job);
    return bytes;
}

static void run_child(tw_compiler *c, void *data)
{
    child *job = data;
    open_streams(job);
    int status = 0;
    if (!start_and_wait(job, &status))
        fail_to_run(job);
    rel_outcome *outcome = &job->outcome;
    size_t errors_size = 0;
    outcome->succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    outcome->output = read_stream(job, job->streams[STDOUT_FILENO], &outcome->output_size);
    outcome->errors = rel_trim(job->r, read_stream(job, job->streams[STDERR_FILENO], &errors_size));
    if (WIFSIGNALED(status))
        outcome->errors = tw_format(c, "it was stopped by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) == NOT_STARTED && rel_after(outcome->errors, "cannot run "))
        rel_fail(job->r, "%s", outcome->errors);
}

rel_outcome rel_process_run(rel_tool *r, rel_process process, const char *const *first,
                            const char *const *rest)
{
    child job = {.r = r, .process = process};
    for (; *first; first++)
        TW_PUSH(r->c, &job.words, *first);
    for (; rest && *rest; rest++)
        TW_PUSH(r->c, &job.words, *rest);
    TW_PUSH(r->c, &job.words, NULL);

    tw_status status = tw_compiler_run(r->c, run_child, &job);
    for (int i = 0; i < STREAM_COUNT && job.streams[i]; i++)
        (void)fclose(job.streams[i]);
    if (status != TW_OK)
        tw_status_rethrow(r->c, status);
    return job.outcome;
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++) {
        if (!rel_is_alphanumeric(*at) && !strchr("+,-./:=@_", *at))
            return true;
    }
    return !*word;
}

const char *rel_process_text(rel_tool *r, const char *const *words)
{
    rel_strings quoted = {0};
    for (; *words; words++) {
        const char *word = *words;
        if (needs_quotes(word))
            word = tw_format(r->c, "'%s'", rel_replace(r, word, "'", "'\\''"));
        TW_PUSH(r->c, &quoted, word);
    }
    return rel_join(r, quoted, " ");
}
