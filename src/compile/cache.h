/* The disk cache: blobs under keys of hexadecimal digits. It is disposable, so nothing here reports
   a failure; whatever goes wrong is a miss. Processes and threads may share it. */
#ifndef TW_COMPILE_CACHE_H
#define TW_COMPILE_CACHE_H

#include "base/sha256.h"

/* NULL on a miss. The caller frees the result. */
void *tw_cache_get(const char key[TW_SHA256_DIGITS + 1], size_t *size);
void tw_cache_put(const char key[TW_SHA256_DIGITS + 1], const void *blob, size_t size);

#endif
