#include "nvidia/chips.h"

#include <string.h>

enum {
    SMALL_SHARED = 99 * 1024,
    AMPERE_SHARED = 163 * 1024,
    LARGE_SHARED = 227 * 1024,
    SINCE_HOPPER =
        TW_CHIP_FP8 | TW_CHIP_BF16_MATH | TW_CHIP_VECTOR_ATOMICS | TW_CHIP_STMATRIX | TW_CHIP_TMA,
    TENSOR_MEMORY = TW_CHIP_TCGEN05 | TW_CHIP_TCGEN05_INT8
};

const tw_chip tw_chips[] = {
    {80, "sm_80", "sm_80", 70, AMPERE_SHARED, 0},
    {86, "sm_86", "sm_86", 71, SMALL_SHARED, 0},
    {87, "sm_87", "sm_87", 74, AMPERE_SHARED, 0},
    {88, "sm_88", "sm_88", 73, SMALL_SHARED, 0},
    {89, "sm_89", "sm_89", 78, SMALL_SHARED, TW_CHIP_FP8},
    {90, "sm_90", "sm_90a", 80, LARGE_SHARED, SINCE_HOPPER | TW_CHIP_WGMMA},
    {100, "sm_100", "sm_100a", 86, LARGE_SHARED, SINCE_HOPPER | TENSOR_MEMORY},
    {103, "sm_103", "sm_103a", 88, LARGE_SHARED, SINCE_HOPPER | TW_CHIP_TCGEN05},
    {110, "sm_110", "sm_110a", 90, LARGE_SHARED, SINCE_HOPPER | TENSOR_MEMORY},
    {120, "sm_120", "sm_120a", 87, SMALL_SHARED, SINCE_HOPPER | TW_CHIP_SCALED_MMA},
    {121, "sm_121", "sm_121a", 88, SMALL_SHARED, SINCE_HOPPER | TW_CHIP_SCALED_MMA},
};
const int tw_chip_count = (int)(sizeof tw_chips / sizeof tw_chips[0]);

const tw_chip *tw_chip_find(int capability)
{
    for (int i = 0; i < tw_chip_count; i++) {
        if (tw_chips[i].capability == capability)
            return &tw_chips[i];
    }
    return NULL;
}

const tw_chip *tw_chip_named(const char *name)
{
    for (int i = 0; i < tw_chip_count; i++) {
        if (!strcmp(tw_chips[i].name, name) || !strcmp(tw_chips[i].target, name))
            return &tw_chips[i];
    }
    return NULL;
}

const tw_chip *tw_chip_portable(void)
{
    static const tw_chip portable = {80, "portable", "sm_80", 70, SMALL_SHARED, 0};
    return &portable;
}

bool tw_chip_has(const tw_chip *chip, tw_chip_feature feature)
{
    return chip->features & feature;
}
