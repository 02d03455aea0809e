#include "compile/gpu_paths.h"

#include "base/environment.h"
#include "base/status.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    PRODUCTS = TW_CHIP_MMA | TW_CHIP_WGMMA | TW_CHIP_TCGEN05 | TW_CHIP_TCGEN05_INT8,
    COPIES = TW_CHIP_TMA | TW_CHIP_TENSORMAP_REPLACE,
    NAMES_SIZE = 128
};

const tw_path tw_paths[TW_PATH_COUNT] = {
    [TW_PATH_MMA] = {"mma", TW_CHIP_MMA, 0},
    [TW_PATH_MMA_FP8] = {"mma-fp8", TW_CHIP_FP8_MMA, TW_CHIP_MMA},
    [TW_PATH_WGMMA] = {"wgmma", TW_CHIP_WGMMA, TW_CHIP_MMA},
    [TW_PATH_TCGEN05] = {"tcgen05", TW_CHIP_TCGEN05 | TW_CHIP_TCGEN05_INT8, TW_CHIP_MMA},
    [TW_PATH_TMA] = {"tma", COPIES, PRODUCTS},
    [TW_PATH_SCALED] = {"block-scaling", TW_CHIP_ANY_SCALED, PRODUCTS | COPIES},
    /* It stores sums from registers, which tcgen05's are not in the form for. */
    [TW_PATH_STMATRIX] = {"stmatrix", TW_CHIP_STMATRIX, TW_CHIP_MMA | TW_CHIP_WGMMA | COPIES},
    [TW_PATH_GATHER] = {"tma-gather", TW_CHIP_TMA_GATHER | TW_CHIP_TMA_SCATTER, PRODUCTS | COPIES},
    [TW_PATH_SPECIALISE] = {"warp-specialisation", TW_CHIP_SETMAXNREG, PRODUCTS | COPIES},
};

unsigned tw_paths_features(void)
{
    unsigned features = 0;
    for (int i = 0; i < TW_PATH_COUNT; i++)
        features |= tw_paths[i].features;
    return features;
}

static bool is_spelt(const char *text, size_t size, const char *word)
{
    return strlen(word) == size && strncasecmp(text, word, size) == 0;
}

static tw_status add_named(const char *name, size_t size, unsigned *withheld)
{
    static const char *const refusals[] = {"", "0", "false", "off", "no"};
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        if (is_spelt(name, size, refusals[i]))
            return TW_OK;
    }
    char names[NAMES_SIZE] = "";
    for (int i = 0; i < TW_PATH_COUNT; i++) {
        if (is_spelt(name, size, tw_paths[i].name)) {
            *withheld |= tw_paths[i].features;
            return TW_OK;
        }
        size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s%s", i ? "," : "", tw_paths[i].name);
    }
    return tw_fail(TW_ERROR_VALUE,
                   TW_PORTABLE_VARIABLE " names '%.*s', but must be 1 or some of %s",
                   (int)(size < NAMES_SIZE ? size : NAMES_SIZE), name, names);
}

tw_status tw_paths_read_withheld(unsigned *withheld)
{
    const char *text = tw_environment_text(TW_PORTABLE_VARIABLE);
    *withheld = 0;
    if (text && tw_environment_flag(TW_PORTABLE_VARIABLE)) {
        *withheld = ~tw_chip_portable()->features;
        return TW_OK;
    }
    tw_status status = TW_OK;
    while (status == TW_OK && text && *text) {
        size_t size = strcspn(text, ", ");
        status = add_named(text, size, withheld);
        text += size + (text[size] != '\0');
    }
    return status;
}
