/* The `tilewright` command, over the public API alone. The executable and the Python extension both
   hold it, so it returns its exit status and never exits. */
#ifndef TW_CLI_COMMAND_H
#define TW_CLI_COMMAND_H

#include <stddef.h>

/* Where the headers and the static runtime are, relative to the file that holds this code. */
typedef struct cli_home {
    const char *file;
    const char *to_headers;
    const char *to_libraries;
} cli_home;

/* `arguments` has no program name, and ends with NULL. */
int cli_run(const cli_home *home, const char *const *arguments);

/* The subcommands, by index; NULL past the last. */
const char *cli_command_name(size_t index);
const char *cli_command_summary(size_t index);

#endif
