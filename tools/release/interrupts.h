/* What an interrupt, a hang-up or a request to terminate does to the tool. */
#ifndef TW_RELEASE_INTERRUPTS_H
#define TW_RELEASE_INTERRUPTS_H

#include <signal.h>

/* From now on, one prints this advice before it ends the process. The text must outlast it. */
void rel_interrupts_explain(const char *advice);

/* Puts them off, for programs started meanwhile too. Returns what the release needs. */
sigset_t rel_interrupts_hold(void);
void rel_interrupts_release(const sigset_t *held);

#endif
