/* The table of instruction sets, and which of them this processor runs. */
#include "device/cpu_features.h"

#include "base/compiler.h"
#include "base/environment.h"
#include "device/processor.h"

#include <stdatomic.h>
#include <string.h>

#define X86_TRIPLE "x86_64-unknown-linux-gnu"

/* From worst to best. The processors are the architecture's levels rather than real chips, so that
   code is the same on every machine of a row. */
static const struct {
    tw_cpu_features features;
    unsigned needs;
} rows[] = {
    {{"x86-64", X86_TRIPLE, "x86-64", "", .vector_bytes = 16, .multiplies_even_lanes = true},
     TW_HAS_X86_64},
    {{"avx2", X86_TRIPLE, "x86-64-v3", "+fast-gather", .vector_bytes = 32, .least_masked_bytes = 4,
      .converts_fp16 = true, .multiplies_even_lanes = true, .blends_by_sign = true,
      .needs_more_chains = true},
     TW_HAS_AVX2},
    {{"avx512", X86_TRIPLE, "x86-64-v4", "+fast-gather,-prefer-256-bit", .vector_bytes = 64,
      .least_masked_bytes = 1, .converts_fp16 = true, .scales = true, .looks_up = true,
      .multiplies_even_lanes = true},
     TW_HAS_AVX512},
    /* Atomics call libgcc, which uses the instructions of Armv8.1 where the processor has them. */
    {{"neon", "aarch64-unknown-linux-gnu", "generic", "+neon,+outline-atomics", .vector_bytes = 16,
      .converts_fp16 = true},
     TW_HAS_NEON},
};

#if defined(__x86_64__)
#include <cpuid.h>

enum {
    SAVES_YMM = 0x06,
    SAVES_ZMM = 0xE6
};

typedef struct {
    unsigned eax, ebx, ecx, edx;
} cpuid_leaf;

static cpuid_leaf read_leaf(unsigned leaf, unsigned subleaf)
{
    cpuid_leaf read = {0};
    __get_cpuid_count(leaf, subleaf, &read.eax, &read.ebx, &read.ecx, &read.edx);
    return read;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

static unsigned saved_registers(void)
{
    unsigned low;
    unsigned high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static unsigned detect_abilities(void)
{
    unsigned found = TW_HAS_X86_64;
    cpuid_leaf extended = read_leaf(7, 0);
    if (!has_all(read_leaf(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE |
                                          bit_POPCNT | bit_SSE4_2 | bit_CMPXCHG16B) ||
        !has_all(extended.ebx, bit_AVX2 | bit_BMI | bit_BMI2) ||
        !has_all(read_leaf(0x80000001, 0).ecx, bit_LZCNT) || !has_all(saved_registers(), SAVES_YMM))
        return found;
    found |= TW_HAS_AVX2;
    if (!has_all(extended.ebx,
                 bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) ||
        !has_all(saved_registers(), SAVES_ZMM))
        return found;
    found |= TW_HAS_AVX512;
    if (has_all(extended.ecx, bit_AVX512VNNI))
        found |= TW_HAS_AVX512_VNNI;
    if (extended.eax >= 1 && has_all(read_leaf(7, 1).eax, bit_AVX512BF16))
        found |= TW_HAS_AVX512_BF16;
    return found;
}

#else

static unsigned detect_abilities(void)
{
    return TW_HAS_NEON;
}

#endif

unsigned tw_processor_abilities(void)
{
    /* Remembered because each question traps to the hypervisor in a virtual machine. */
    static atomic_uint known;
    if (!atomic_load(&known))
        atomic_store(&known, detect_abilities());
    return atomic_load(&known);
}

const tw_cpu_features *tw_cpu_features_named(const char *name)
{
    for (int i = 0; i < TW_COUNT_OF(rows); i++) {
        if (strcmp(rows[i].features.name, name) == 0)
            return &rows[i].features;
    }
    return NULL;
}

const tw_cpu_features *tw_cpu_features_at(size_t index)
{
    return index < TW_COUNT_OF(rows) ? &rows[index].features : NULL;
}

bool tw_cpu_features_include(const tw_cpu_features *row, const tw_cpu_features *other)
{
    return other <= row && strcmp(other->llvm_triple, row->llvm_triple) == 0;
}

tw_status tw_cpu_features_of_host(const tw_cpu_features **features)
{
    const char *name = tw_environment_text("TILEWRIGHT_CPU");
    const tw_cpu_features *named = name ? tw_cpu_features_named(name) : NULL;
    if (name && !named)
        return tw_fail(TW_ERROR_VALUE,
                       "TILEWRIGHT_CPU is '%.40s'; use x86-64, avx2, avx512 or neon, or unset it",
                       name);
    for (int i = 0; i < TW_COUNT_OF(rows); i++) {
        if (!(tw_processor_abilities() & rows[i].needs))
            continue;
        *features = &rows[i].features;
        if (*features == named)
            break;
    }
    return TW_OK;
}
