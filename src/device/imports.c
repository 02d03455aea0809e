/* All that generated code may call: the routines of cpu_abi.h, and the library functions that
   LLVM uses where a processor lacks an instruction. */
#include "base/compiler.h"
#include "device/loader.h"

#include <math.h>
#include <string.h>

typedef void any_function(void);

#define IMPORT_AS(name, function)         \
    {                                     \
#name, (any_function *)(function) \
    }
#define IMPORT(name) IMPORT_AS(name, name)
#define IMPORT_MATH(name) IMPORT(name), IMPORT(name##f)

#if defined(__aarch64__)
#define EACH_SIZE(X, name) X(name##1) X(name##2) X(name##4) X(name##8)
#define EACH_ATOMIC(X) \
    EACH_SIZE(X, cas)  \
    EACH_SIZE(X, swp)  \
    EACH_SIZE(X, ldadd) EACH_SIZE(X, ldclr) EACH_SIZE(X, ldset) EACH_SIZE(X, ldeor)
#else
#define EACH_ATOMIC(X)
#endif

#define ATOMIC_NAME(name) "__aarch64_" #name "_acq_rel"
#define DECLARE_ATOMIC(name) any_function atomic_##name __asm__(ATOMIC_NAME(name));
#define IMPORT_ATOMIC(name) {ATOMIC_NAME(name), atomic_##name},

EACH_ATOMIC(DECLARE_ATOMIC)

static const struct {
    const char *name;
    any_function *function;
} imports[] = {
    EACH_ATOMIC(IMPORT_ATOMIC) /* AArch64 alone has these */
    IMPORT(tw_cpu_dot),
    IMPORT(tw_cpu_dot_accumulate),
    IMPORT(tw_cpu_dot_finish),
    IMPORT(tw_cpu_transpose),
    IMPORT(tw_cpu_copy),
    IMPORT(tw_cpu_atomic_add_f32),
    IMPORT(tw_cpu_pending_sum),
    IMPORT(tw_cpu_spin),
    IMPORT(tw_cpu_fault),
    IMPORT(tw_cpu_checked_fault),
    IMPORT(tw_cpu_watch),
    IMPORT(tw_cpu_print),
    IMPORT(tw_cpu_show),
    IMPORT(memcpy),
    IMPORT(memmove),
    IMPORT(memset),
    IMPORT_MATH(fma),
    IMPORT_MATH(floor),
    IMPORT_MATH(ceil),
    IMPORT_MATH(trunc),
    IMPORT_MATH(rint),
    IMPORT_MATH(nearbyint),
    IMPORT_MATH(round),
    IMPORT_MATH(sqrt),
    IMPORT_MATH(fmod),
    IMPORT_MATH(fmin),
    IMPORT_MATH(fmax),
    /* Not every C library has these two, and kernels always round to nearest even. */
    IMPORT_AS(roundeven, rint),
    IMPORT_AS(roundevenf, rintf),
};

uintptr_t tw_import_find(const char *name)
{
    for (int i = 0; i < TW_COUNT_OF(imports); i++) {
        if (strcmp(imports[i].name, name) == 0)
            return (uintptr_t)imports[i].function;
    }
    return 0;
}
