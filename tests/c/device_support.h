/* What the tests of the CPU device share. */
#ifndef TW_TESTS_DEVICE_SUPPORT_H
#define TW_TESTS_DEVICE_SUPPORT_H

#include "base/compiler.h"
#include "device/cpu_abi.h"
#include "device/device.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Memory with an unreadable page straight after it, or straight before it. */
typedef struct guarded {
    char *data;
    char *pages;
    size_t mapped;
} guarded;

guarded guarded_create(size_t size, bool guard_before);
void guarded_free(guarded *memory);

/* A fixed sequence of numbers from 0 up to `bound`. */
int64_t random_below(int64_t bound);

/* LLVM text to an object for this machine, or for the named row. Skips the test in a build without
   LLVM. The caller frees the object. */
void *object_from_text(const char *row, const char *text, size_t *size);

#define ENTRY_SIGNATURE                                                                       \
    "define void @tw_entry(ptr %arguments, ptr %context, ptr %scratch, i64 %begin, i64 %end," \
    " i64 %y, i64 %z) nounwind "

/* A program whose entry calls the tw_cpu_entry in its first argument slot, so that tests can write
   their kernels in C. */
tw_program *forwarding_program(tw_image description);
/* The kernel finds `data` with kernel_data. */
tw_status launch_kernel(tw_program *program, tw_cpu_entry *kernel, void *data, int32_t x, int32_t y,
                        int32_t z);
void *kernel_data(const uint64_t *arguments);

/* Whether `check` returns true in a forked child. */
bool holds_in_child(bool (*check)(void));

#endif
