#include "interrupts.h"

#include "tool.h"

#include <string.h>
#include <unistd.h>

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

/* A handler is given no context. */
static const char *volatile current_advice;

static void say(const char *text)
{
    /* There is nowhere to report a failure, but a cast to void would not satisfy glibc. */
    ssize_t written = write(STDERR_FILENO, text, strlen(text));
    (void)written;
}

/* Dying of the signal tells a calling script to stop too. */
static void explain_and_die(int number)
{
    say("\ntilewright: interrupted; ");
    say(current_advice);
    say("\n");
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static sigset_t all_interrupts(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < TW_COUNT_OF(signals); i++)
        sigaddset(&set, signals[i]);
    return set;
}

void rel_interrupts_explain(const char *advice)
{
    current_advice = advice;
    struct sigaction action = {.sa_handler = explain_and_die, .sa_mask = all_interrupts()};
    for (int i = 0; i < TW_COUNT_OF(signals); i++) {
        struct sigaction before;
        /* One that the caller ignores, as nohup does, stays ignored. */
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

sigset_t rel_interrupts_hold(void)
{
    sigset_t set = all_interrupts();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &set, &before);
    return before;
}

void rel_interrupts_release(const sigset_t *held)
{
    sigprocmask(SIG_SETMASK, held, NULL);
}
