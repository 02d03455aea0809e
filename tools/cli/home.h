/* Finds the files that a program built ahead of time needs, wherever they have been moved with the
   command. */
#ifndef TW_CLI_HOME_H
#define TW_CLI_HOME_H

#include "command.h"

#include <limits.h>
#include <stdbool.h>

#define CLI_RUNTIME_REMEDY \
    "install the whole of Tilewright, with `pip install` or `cmake --install`"

typedef struct cli_runtime_folders {
    char headers[PATH_MAX];
    char libraries[PATH_MAX];
} cli_runtime_folders;

bool cli_find_runtime(const cli_home *home, cli_runtime_folders *folders);

#endif
