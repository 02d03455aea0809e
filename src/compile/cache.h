/* The disk cache: blobs under keys of hexadecimal digits. It is disposable, so nothing here reports
   a failure; whatever goes wrong is a miss. Processes and threads may share it. */
#ifndef TW_COMPILE_CACHE_H
#define TW_COMPILE_CACHE_H

#include "base/sha256.h"

#include <limits.h>

/* NULL on a miss. The caller frees the result. */
void *tw_cache_get(const char key[TW_SHA256_DIGITS + 1], size_t *size);
void tw_cache_put(const char key[TW_SHA256_DIGITS + 1], const void *blob, size_t size);

typedef enum tw_cache_state {
    TW_CACHE_WORKS,
    TW_CACHE_OFF,
    TW_CACHE_HOMELESS,
    TW_CACHE_UNWRITABLE,
    TW_CACHE_SHARED
} tw_cache_state;

typedef struct tw_cache_report {
    tw_cache_state state;
    char path[PATH_MAX];
    int error; /* the errno of an unwritable one */
    size_t entries;
    double used_mib;
    uint64_t limit_mib;
} tw_cache_report;

/* Says why the cache is not in use, or how full it is. */
void tw_cache_examine(tw_cache_report *report);

#endif
