/* Runs other programs, directly and never through a shell, at the top of the working tree. */
#ifndef TW_RELEASE_PROCESS_H
#define TW_RELEASE_PROCESS_H

#include "tool.h"

typedef struct rel_process {
    const char *input;    /* its standard input; NULL for none */
    const char *variable; /* one more for its environment; may be NULL */
    const char *value;
    bool is_shown;    /* it has our standard input, and prints on our standard error */
    bool is_unbroken; /* an interrupt waits until it has finished */
} rel_process;

typedef struct rel_outcome {
    bool succeeded;
    const char *output; /* followed by a NUL, and may hold others */
    size_t output_size;
    const char *errors;
} rel_outcome;

/* Runs the words of `first` and then those of `rest`, which may be NULL. */
rel_outcome rel_process_run(rel_tool *r, rel_process process, const char *const *first,
                            const char *const *rest);
/* Quoted as a shell would need them, for people to read. */
const char *rel_process_text(rel_tool *r, const char *const *words);

#endif
