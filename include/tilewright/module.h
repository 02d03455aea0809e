/* A file of kernel source, for programs that have no Python. */
#ifndef TILEWRIGHT_MODULE_H
#define TILEWRIGHT_MODULE_H

#include <tilewright/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reference counted and immutable, so threads may share it. */
typedef struct tw_module tw_module;

/* Parses a whole Python file, and runs none of it. Kernels see its imports of Triton, its constant
   globals and its other functions; `tl` and `triton` need no import. `file` names the text in
   error messages. Both strings are copied. The caller owns the one reference in `*module`, which
   is NULL after a failure. */
TW_API tw_status tw_module_create(const char *file, const char *text, size_t size,
                                  tw_module **module);

/* The same for a file on disk. Kernels also see what it imports from the package that it is in or,
   if it is in none, from the files beside it. */
TW_API tw_status tw_module_open(const char *path, tw_module **module);

/* Both accept NULL. */
TW_API void tw_module_retain(tw_module *module);
TW_API void tw_module_release(tw_module *module);

#ifdef __cplusplus
}
#endif
#endif
