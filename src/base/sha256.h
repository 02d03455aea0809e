/* SHA-256, as in FIPS 180-4. */
#ifndef TW_BASE_SHA256_H
#define TW_BASE_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum {
    TW_SHA256_BLOCK_SIZE = 64,
    TW_SHA256_DIGITS = 64
};

typedef struct tw_sha256 {
    uint32_t state[8];
    uint64_t size;
    uint8_t block[TW_SHA256_BLOCK_SIZE];
} tw_sha256;

tw_sha256 tw_sha256_start(void);
void tw_sha256_add(tw_sha256 *hash, const void *bytes, size_t size);
/* Adds the string with its NUL, so that neighbouring strings cannot run together. */
void tw_sha256_add_string(tw_sha256 *hash, const char *string);
/* Writes lower-case hexadecimal and a NUL. The hash takes no more input. */
void tw_sha256_finish(tw_sha256 *hash, char digits[TW_SHA256_DIGITS + 1]);

#endif
