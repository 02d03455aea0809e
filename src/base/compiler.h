/* What every stage of one compilation shares: an arena that is freed whole, and a guard that any
   failure jumps to. Code under the guard holds only arena memory. */
#ifndef TW_BASE_COMPILER_H
#define TW_BASE_COMPILER_H

#include "base/status.h"

#include <setjmp.h>

#define TW_MAX_COMPILER_BYTES ((size_t)2 << 30)

/* Starts zeroed. */
typedef struct tw_compiler {
    struct tw_arena_block *blocks;
    char *free_begin;
    size_t free_size;
    size_t total_size;
    jmp_buf *guard;
    tw_status status;
} tw_compiler;

/* Runs `work` under a guard. Guards nest. The arena survives until tw_compiler_free. */
tw_status tw_compiler_run(tw_compiler *c, void (*work)(tw_compiler *c, void *data), void *data);
void tw_compiler_free(tw_compiler *c);

/* A mistake in the kernel: say what was found and what would work. */
_Noreturn void tw_error_raise(tw_compiler *c, const tw_loc *loc, const char *format, ...)
    TW_PRINTF(3, 4);
_Noreturn void tw_status_raise(tw_compiler *c, tw_status status, const tw_loc *loc,
                               const char *format, ...) TW_PRINTF(4, 5);
/* Jumps to the guard with a failure that is already recorded. */
_Noreturn void tw_status_rethrow(tw_compiler *c, tw_status status);
_Noreturn void tw_bug_raise(tw_compiler *c, const char *file, int line, const char *what);

#define TW_BUG(c, what) tw_bug_raise(c, __FILE__, __LINE__, what)
#define TW_INVARIANT(c, condition) ((condition) ? (void)0 : TW_BUG(c, #condition))

/* Zeroed and aligned to 16 bytes. Never NULL, even for no elements. */
void *tw_arena_alloc(tw_compiler *c, size_t count, size_t size) __attribute__((returns_nonnull));
void *tw_arena_copy(tw_compiler *c, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *tw_arena_string(tw_compiler *c, const char *text, size_t size);

#define TW_NEW(c, type) ((type *)tw_arena_alloc(c, 1, sizeof(type)))
#define TW_NEW_ARRAY(c, type, count) ((type *)tw_arena_alloc(c, (size_t)(count), sizeof(type)))
#define TW_COPY_ARRAY(c, type, items, count) \
    ((type *)tw_arena_copy(c, items, (size_t)(count), sizeof(type)))
#define TW_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A growing array in the arena. Starts zeroed. */
#define TW_LIST(type) \
    struct {          \
        type *items;  \
        int count;    \
        int capacity; \
    }

void *tw_list_reserve(tw_compiler *c, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

/* The item is evaluated first, so computing it may itself push to the list. */
#define TW_PUSH(c, list, ...)                                                               \
    do {                                                                                    \
        __typeof__(*(list)->items) pushed_item = (__VA_ARGS__);                             \
        (list)->items = tw_list_reserve(c, (list)->items, (list)->count, &(list)->capacity, \
                                        sizeof(__typeof__(pushed_item)));                   \
        (list)->items[(list)->count++] = pushed_item;                                       \
    } while (0)

#endif
