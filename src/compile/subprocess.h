/* Runs another program, with no shell, on files that are only in memory. */
#ifndef TW_COMPILE_SUBPROCESS_H
#define TW_COMPILE_SUBPROCESS_H

#include <tilewright/host.h>

/* Paths to name among the program's arguments. */
#define TW_SUBPROCESS_INPUT "/proc/self/fd/0"
#define TW_SUBPROCESS_OUTPUT "/proc/self/fd/3"

/* The caller frees both pointers, which end in a NUL that the size leaves out. */
typedef struct tw_subprocess_result {
    bool succeeded;
    char *printed; /* on either stream */
    char *output;
    size_t output_size;
} tw_subprocess_result;

/* Fails only if the program cannot be started. `host`, which may be NULL, is suspended meanwhile.
 */
tw_status tw_subprocess_run(const char *const *arguments, const char *input, const tw_host *host,
                            tw_subprocess_result *result);

#endif
