/* Vector types for one instruction set. The includer defines VECTOR_BYTES, and TARGET as the
   attribute that enables the set. */
#include "device/processor.h"
#include "device/routines/routines.h"

#include <stdalign.h>
#include <string.h>

/* Sanitizers take minutes to compile the unrolled tiles, so their tests use guard pages instead. */
#define UNSANITIZED __attribute__((no_sanitize("address", "undefined")))
#define INLINE static inline __attribute__((always_inline)) UNSANITIZED TARGET
#define UNROLLED _Pragma("GCC unroll 16")
#define JOIN_TOKENS(a, b) a##_##b
#define JOIN(a, b) JOIN_TOKENS(a, b)

typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));

enum {
    LANE_BYTES = 16 /* shuffles are cheap within a lane */
};

INLINE words load(const char *from)
{
    words vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void store(char *to, words vector)
{
    memcpy(to, &vector, sizeof vector);
}
