/* The C header of a kernel that is compiled ahead of time. Names and strings from the kernel reach
   it only escaped, so that none can end a comment or meet a keyword or a macro. */
#ifndef TW_RUNTIME_LAUNCHER_H
#define TW_RUNTIME_LAUNCHER_H

#include "base/text.h"
#include "compile/export.h"
#include "runtime/kernel.h"

typedef struct tw_launcher_argument {
    const char *name; /* a C identifier */
    const tw_binding *binding;
} tw_launcher_argument;

/* Lives in an arena. The caller sets the first five fields and zeroes the rest. */
typedef struct tw_launcher {
    const tw_kernel *kernel;
    const tw_binding *bindings;
    const char *target;
    const char *name; /* NULL for the default */
    bool no_overlap;

    TW_LIST(tw_launcher_argument) arguments;
    tw_text description;
    tw_package package;
} tw_launcher;

/* Checks the name, and fills in the rest. */
void tw_launcher_plan(tw_compiler *c, tw_launcher *launcher);
/* Once the package's `uses` are known. */
const char *tw_launcher_header(tw_compiler *c, const tw_launcher *launcher);

#endif
