/* The inside of a tw_module: its files' syntax trees, and each statement that binds a global name.
 */
#ifndef TW_FRONT_MODULE_NAMES_H
#define TW_FRONT_MODULE_NAMES_H

#include "front/evaluator.h"

#include <stdatomic.h>
#include <tilewright/module.h>

/* A top-level `if` or loop around a statement. */
typedef struct tw_module_condition {
    const tw_node *test; /* NULL if only running the file could tell */
    bool expected;
    const struct tw_global *scope;
    const struct tw_module_condition *outer;
} tw_module_condition;

typedef struct tw_module_file {
    const tw_tree *tree;
    tw_map latest;       /* from a name to its last tw_global */
    bool uses_jit;       /* if not, every undecorated function is a kernel */
    const char *folder;  /* of a file on disk */
    const char *failure; /* why an imported file has no tree */
} tw_module_file;

/* These are also the host's handles, for functions and for objects that need Python. */
typedef struct tw_global {
    const char *name;
    const tw_module_file *file;
    const tw_node *node; /* a `def`, a `class`, an alias, an assignment or a loop */
    int slot;            /* of the name, in an assignment */
    int order;
    const tw_module_condition *condition;
    const struct tw_global *previous; /* of the same name */
    /* For an alias, the files that its whole path and all but its last name lead to, if any. */
    const tw_module_file *imported;
    const tw_module_file *imported_from;
} tw_global;

struct tw_module {
    atomic_int references;
    tw_compiler arena;
    tw_host host;
    tw_module_file first;
    TW_LIST(tw_global *) globals; /* of every file */
};

/* What one compilation has learnt about the module. */
typedef struct tw_module_reader {
    const tw_module *module;
    tw_front front;
    tw_ref *values; /* by order */
} tw_module_reader;

/* NULL if there is no memory, which tw_module_fill reports. */
tw_module *tw_module_new(void);
/* Runs `work` under the module's guard, then hands the module over or frees it. */
tw_status tw_module_fill(tw_module *module, void (*work)(tw_compiler *c, void *data), void *data,
                         tw_module **result);
void tw_module_parse(tw_module *module, tw_module_file *file, const tw_source *source);

/* The `triton.jit` or `triton.jit(...)` on a function, else NULL. */
const tw_node *tw_module_jit_decorator(const tw_global *function);
bool tw_module_is_kernel(const tw_global *global);

void tw_module_host_init(tw_module *module);
void tw_module_reader_init(tw_module_reader *reader, tw_compiler *c, const tw_module *module);
/* The binding of `name` that the code of `scope` sees, or that the file leaves if that is NULL. An
   import from another of the module's files gives the binding there. */
const tw_global *tw_module_resolve(tw_module_reader *reader, const tw_module_file *file,
                                   const tw_global *scope, const char *name);
/* Evaluates an expression in the header of the function `scope`, as Python does on reaching it. */
tw_ref tw_module_evaluate(tw_module_reader *reader, const tw_global *scope, const tw_node *node);

#endif
