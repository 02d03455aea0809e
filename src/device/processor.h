/* What this processor and its operating system can run. */
#ifndef TW_DEVICE_PROCESSOR_H
#define TW_DEVICE_PROCESSOR_H

#include "device/cpu_abi.h"

enum {
    TW_HAS_X86_64 = 1 << 0,
    TW_HAS_AVX2 = 1 << 1,   /* all of x86-64-v3 */
    TW_HAS_AVX512 = 1 << 2, /* all of x86-64-v4 */
    TW_HAS_AVX512_VNNI = 1 << 3,
    TW_HAS_AVX512_BF16 = 1 << 4,
    TW_HAS_NEON = 1 << 5
};

unsigned tw_processor_abilities(void);

/* The standard mode rounds to nearest, keeps denormals and traps nothing. */
#if defined(__x86_64__)

enum {
    TW_FLOAT_MODE_STANDARD = 0x1F80,
    TW_FLOAT_MODE_STICKY_FLAGS = 0x3F
};

static inline uint64_t tw_float_mode_get(void)
{
    return __builtin_ia32_stmxcsr() & ~(unsigned)TW_FLOAT_MODE_STICKY_FLAGS;
}

static inline void tw_float_mode_set(uint64_t mode)
{
    __builtin_ia32_ldmxcsr((unsigned)mode);
}

static inline void tw_processor_pause(void)
{
    __builtin_ia32_pause();
}

/* Streaming stores are not ordered before a later release, as other stores are. */
static inline void tw_processor_drain_stores(void)
{
    __builtin_ia32_sfence();
}

#elif defined(__aarch64__)

enum {
    TW_FLOAT_MODE_STANDARD = 0
};

static inline uint64_t tw_float_mode_get(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void tw_float_mode_set(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}

static inline void tw_processor_pause(void)
{
    __asm__ volatile("yield");
}

/* Here a release orders streaming stores too. */
static inline void tw_processor_drain_stores(void)
{
}

#else
#error "Tilewright's CPU device needs x86-64 or AArch64"
#endif

#endif
