/* Gives up the GIL while LLVM generates code. Two things that the GIL kept away from LLVM must then
   wait for it: a fork, whose child would inherit its held locks, and the end of the process, which
   destroys its globals. */
#include "native.h"

#include <pthread.h>

/* Held for reading by each thread that is inside LLVM. Such a thread leaves without the GIL. */
static pthread_rwlock_t generating = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local PyThreadState *saved;
static bool is_safe;

static void shut_out(void)
{
    pthread_rwlock_wrlock(&generating);
}

static void let_in(void)
{
    pthread_rwlock_unlock(&generating);
}

static void renew(void)
{
    pthread_rwlock_init(&generating, NULL);
}

static void wait_for_all(void)
{
    shut_out();
    let_in();
}

void twp_gil_prepare(void)
{
    is_safe = Py_AtExit(wait_for_all) == 0 && pthread_atfork(shut_out, let_in, renew) == 0;
}

void twp_gil_suspend(void *Py_UNUSED(data))
{
    if (is_safe && pthread_rwlock_rdlock(&generating) == 0)
        saved = PyEval_SaveThread();
}

void twp_gil_resume(void *Py_UNUSED(data))
{
    PyThreadState *state = saved;
    saved = NULL;
    if (state) {
        let_in();
        PyEval_RestoreThread(state);
    }
}
