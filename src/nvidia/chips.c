#include "nvidia/chips.h"

#include "base/compiler.h"

#include <string.h>

enum {
    AMPERE = 0,
    ADA = TW_CHIP_FP8_CASTS | TW_CHIP_FP8_MMA,
    HOPPER = ADA | TW_CHIP_BF16_ARITHMETIC | TW_CHIP_STMATRIX,
    BLACKWELL = HOPPER,
    KIB = 1024
};

/* clang-format off */
static const tw_chip chips[] = {
    {"sm_80",  "sm_80",   70, 163 * KIB, AMPERE},
    {"sm_86",  "sm_86",   71,  99 * KIB, AMPERE},
    {"sm_87",  "sm_87",   74, 163 * KIB, AMPERE},
    {"sm_88",  "sm_88",   73,  99 * KIB, AMPERE},
    {"sm_89",  "sm_89",   78,  99 * KIB, ADA},
    {"sm_90",  "sm_90a",  80, 227 * KIB, HOPPER},
    {"sm_100", "sm_100a", 86, 227 * KIB, BLACKWELL},
    {"sm_103", "sm_103a", 88, 227 * KIB, BLACKWELL},
    {"sm_110", "sm_110a", 90, 227 * KIB, BLACKWELL},
    {"sm_120", "sm_120a", 87,  99 * KIB, BLACKWELL},
    {"sm_121", "sm_121a", 88,  99 * KIB, BLACKWELL},
};
/* clang-format on */

const tw_chip *tw_chip_at(int index)
{
    return index >= 0 && index < TW_COUNT_OF(chips) ? &chips[index] : NULL;
}

const tw_chip *tw_chip_named(const char *name)
{
    for (int i = 0; i < TW_COUNT_OF(chips); i++)
        if (strcmp(chips[i].name, name) == 0)
            return &chips[i];
    return NULL;
}

const tw_chip *tw_chip_portable(void)
{
    static const tw_chip portable = {"portable", "sm_80", 70, 99 * KIB, AMPERE};
    return &portable;
}
