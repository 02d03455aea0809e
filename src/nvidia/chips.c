#include "nvidia/chips.h"

#include "base/compiler.h"

#include <string.h>

enum {
    AMPERE = TW_CHIP_MMA,
    ADA = AMPERE | TW_CHIP_FP8_CASTS | TW_CHIP_FP8_MMA,
    SINCE_HOPPER = ADA | TW_CHIP_BF16_ARITHMETIC | TW_CHIP_STMATRIX | TW_CHIP_MBARRIER |
                   TW_CHIP_TMA | TW_CHIP_TENSORMAP_REPLACE | TW_CHIP_SETMAXNREG,
    HOPPER = SINCE_HOPPER | TW_CHIP_WGMMA | TW_CHIP_TMA_CLUSTER_LOADS,
    BLACKWELL = SINCE_HOPPER | TW_CHIP_TMA_GATHER | TW_CHIP_FP4_CASTS | TW_CHIP_PAIRED_FP32,
    LARGE_BLACKWELL = BLACKWELL | TW_CHIP_TMA_CLUSTER_LOADS | TW_CHIP_TMA_SCATTER |
                      TW_CHIP_TCGEN05 | TW_CHIP_TCGEN05_SCALED,
    SMALL_BLACKWELL = BLACKWELL | TW_CHIP_MMA_SCALED,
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
    {"sm_100", "sm_100a", 86, 227 * KIB, LARGE_BLACKWELL | TW_CHIP_TCGEN05_INT8},
    {"sm_103", "sm_103a", 88, 227 * KIB, LARGE_BLACKWELL},
    {"sm_110", "sm_110a", 90, 227 * KIB, LARGE_BLACKWELL | TW_CHIP_TCGEN05_INT8},
    {"sm_120", "sm_120a", 87,  99 * KIB, SMALL_BLACKWELL},
    {"sm_121", "sm_121a", 88,  99 * KIB, SMALL_BLACKWELL},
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

tw_chip tw_chip_without(const tw_chip *chip, unsigned withheld)
{
    /* A row comes before those of the features that rest on it. */
    static const struct {
        unsigned feature;
        unsigned dependents;
    } foundations[] = {
        {TW_CHIP_MMA, TW_CHIP_FP8_MMA | TW_CHIP_MMA_SCALED | TW_CHIP_WGMMA | TW_CHIP_TCGEN05},
        {TW_CHIP_MBARRIER, TW_CHIP_TMA | TW_CHIP_TCGEN05 | TW_CHIP_SETMAXNREG},
        {TW_CHIP_TMA, TW_CHIP_TMA_CLUSTER_LOADS | TW_CHIP_TENSORMAP_REPLACE | TW_CHIP_TMA_GATHER |
                          TW_CHIP_TMA_SCATTER},
        {TW_CHIP_TCGEN05, TW_CHIP_TCGEN05_INT8 | TW_CHIP_TCGEN05_SCALED},
    };
    for (int i = 0; i < TW_COUNT_OF(foundations); i++) {
        if (withheld & foundations[i].feature)
            withheld |= foundations[i].dependents;
    }
    tw_chip reduced = *chip;
    reduced.features &= ~withheld;
    return reduced;
}

int tw_chip_ptx_version(const tw_chip *chip, unsigned features)
{
    /* The features that came later than a target that has them, newest first. */
    static const struct {
        unsigned feature;
        int version;
    } late[] = {
        {TW_CHIP_TCGEN05_SCALED, 88},    /* its older spelling is not on every chip */
        {TW_CHIP_TENSORMAP_REPLACE, 86}, /* earlier assemblers get a stride's unit wrong */
        {TW_CHIP_FP8_MMA, 84},
        {TW_CHIP_FP8_CASTS, 81},
    };
    for (int i = 0; i < TW_COUNT_OF(late); i++) {
        if (features & late[i].feature && late[i].version > chip->ptx_version)
            return late[i].version;
    }
    return chip->ptx_version;
}

unsigned tw_chip_features_after(const tw_chip *chip, int ptx_version)
{
    unsigned features = 0;
    for (unsigned feature = 1; feature; feature <<= 1) {
        int needed = tw_chip_ptx_version(chip, feature);
        if (needed > ptx_version && needed > chip->ptx_version)
            features |= feature;
    }
    return features & chip->features;
}
