#include "base/compiler.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* AddressSanitizer sees an overrun inside a block only if it is told where allocations end. */
#ifdef TW_SANITIZE_ADDRESS
#include <sanitizer/asan_interface.h>
#define RED_ZONE 16
#else
#define ASAN_POISON_MEMORY_REGION(begin, size) ((void)0)
#define RED_ZONE 0
#endif

enum {
    ALIGNMENT = 16,
    BLOCK_SIZE = 64 * 1024
};

struct tw_arena_block {
    _Alignas(ALIGNMENT) struct tw_arena_block *previous;
};

tw_status tw_compiler_run(tw_compiler *c, void (*work)(tw_compiler *c, void *data), void *data)
{
    jmp_buf guard;
    jmp_buf *outer = c->guard;
    c->guard = &guard;
    if (setjmp(guard) == 0) {
        work(c, data);
        c->status = TW_OK;
    }
    c->guard = outer;
    return c->status;
}

void tw_compiler_free(tw_compiler *c)
{
    while (c->blocks) {
        struct tw_arena_block *block = c->blocks;
        c->blocks = block->previous;
        free(block);
    }
    *c = (tw_compiler){0};
}

void tw_status_rethrow(tw_compiler *c, tw_status status)
{
    c->status = status;
    longjmp(*c->guard, 1);
}

void tw_error_raise(tw_compiler *c, const tw_loc *loc, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tw_fail_at(TW_ERROR_COMPILE, loc, format, args);
    va_end(args);
    tw_status_rethrow(c, TW_ERROR_COMPILE);
}

void tw_status_raise(tw_compiler *c, tw_status status, const tw_loc *loc, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tw_fail_at(status, loc, format, args);
    va_end(args);
    tw_status_rethrow(c, status);
}

void tw_bug_raise(tw_compiler *c, const char *file, int line, const char *what)
{
    tw_status_raise(c, TW_ERROR_INTERNAL, NULL,
                    "Tilewright has a bug (%s:%d: %s); please report it with the kernel", file,
                    line, what);
}

_Noreturn static void raise_too_large(tw_compiler *c)
{
    tw_status_raise(c, TW_ERROR_LIMIT, NULL,
                    "compiling this kernel needs more than %zu MiB; unroll less or split it",
                    TW_MAX_COMPILER_BYTES >> 20);
}

static char *add_block(tw_compiler *c, size_t size)
{
    if (c->total_size + size > TW_MAX_COMPILER_BYTES)
        raise_too_large(c);
    struct tw_arena_block *block = calloc(1, sizeof *block + size);
    if (!block)
        tw_status_rethrow(c, tw_fail_memory());
    block->previous = c->blocks;
    c->blocks = block;
    c->total_size += size;
    return (char *)(block + 1);
}

void *tw_arena_alloc(tw_compiler *c, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > TW_MAX_COMPILER_BYTES)
        raise_too_large(c);
    if (bytes > BLOCK_SIZE / 4)
        return add_block(c, bytes);
    bytes = bytes ? (bytes + RED_ZONE + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT;
    if (bytes > c->free_size) {
        c->free_begin = add_block(c, BLOCK_SIZE);
        c->free_size = BLOCK_SIZE;
    }
    char *memory = c->free_begin;
    c->free_begin += bytes;
    c->free_size -= bytes;
    ASAN_POISON_MEMORY_REGION(memory + count * size, bytes - count * size);
    return memory;
}

void *tw_arena_copy(tw_compiler *c, const void *items, size_t count, size_t size)
{
    void *copy = tw_arena_alloc(c, count, size);
    if (count)
        memcpy(copy, items, count * size);
    return copy;
}

char *tw_arena_string(tw_compiler *c, const char *text, size_t size)
{
    char *copy = tw_arena_alloc(c, size + 1, 1);
    if (size)
        memcpy(copy, text, size);
    return copy;
}

void *tw_list_reserve(tw_compiler *c, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        raise_too_large(c);
    *capacity = count ? 2 * count : 4;
    void *grown = tw_arena_alloc(c, (size_t)*capacity, size);
    if (count)
        memcpy(grown, items, (size_t)count * size);
    return grown;
}
