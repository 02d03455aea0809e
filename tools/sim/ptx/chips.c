#include "ptx/chips.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

enum {
    AMPERE = SIM_XORSIGN,
    ADA = AMPERE | SIM_FP8,
    HOPPER = ADA | SIM_BF16_ARITHMETIC | SIM_PACKED_INTEGERS | SIM_STMATRIX | SIM_VECTOR_ATOMICS |
             SIM_LARGE_F64_MMA | SIM_TF32_ROUNDING | SIM_ELECT | SIM_CLUSTERS |
             SIM_GRID_DEPENDENCIES | SIM_ONE_WAY_FENCES | SIM_ASYNC_PROXY | SIM_TMA,
    BLACKWELL = HOPPER | SIM_F32_PAIRS | SIM_THREE_WAY_MINIMUM | SIM_256_BIT_ACCESS |
                SIM_TF32_SATURATION | SIM_GATHER4,
    /* Only in `a` and `f` targets. */
    HOPPER_EXTRAS = SIM_TENSOR_MAP_EDITS | SIM_REGISTER_POOL,
    BLACKWELL_EXTRAS = HOPPER_EXTRAS | SIM_MICROSCALING_FORMATS,
    LARGE_EXTRAS = BLACKWELL_EXTRAS | SIM_SCATTER4 | SIM_TENSOR_MEMORY
};

static const sim_chip chips[] = {
    {80, 70, 0, 0, 0, 0, 166912, 2048, 32},
    {86, 71, 0, 0, AMPERE, 0, 101376, 1536, 16},
    {87, 74, 0, 0, AMPERE, 0, 166912, 1536, 16},
    {88, 73, 0, 0, AMPERE, 0, 101376, 1536, 16},
    {89, 78, 0, 0, ADA, 0, 101376, 1536, 24},
    {90, 78, 80, 0, HOPPER, HOPPER_EXTRAS, 232448, 2048, 32, SIM_WGMMA},
    {100, 86, 86, 88, BLACKWELL, LARGE_EXTRAS | SIM_F32_REDUX, 232448, 2048, 32,
     SIM_TENSOR_INT8 | SIM_TENSOR_SCALE_COUNTS},
    {103, 88, 88, 88, BLACKWELL, LARGE_EXTRAS | SIM_F32_REDUX, 232448, 2048, 32,
     SIM_TENSOR_SCALE_COUNTS},
    {110, 90, 90, 90, BLACKWELL, LARGE_EXTRAS, 232448, 1536, 24,
     SIM_TENSOR_INT8 | SIM_TENSOR_SCALE_COUNTS},
    {120, 87, 87, 88, BLACKWELL, BLACKWELL_EXTRAS | SIM_SCALED_MMA, 101376, 1536, 24},
    {121, 88, 88, 88, BLACKWELL, BLACKWELL_EXTRAS | SIM_SCALED_MMA, 101376, 1536, 24},
    /* Invented. No PTX names it and its limits match no other's, so code has to ask the driver. */
    {130, 0, 0, 0, BLACKWELL, 0, 130048, 1536, 24},
};

sim_target sim_target_find(const char *name, size_t size)
{
    for (int i = 0; i < TW_COUNT_OF(chips); i++) {
        char plain[16];
        size_t length = (size_t)snprintf(plain, sizeof plain, "sm_%d", chips[i].number);
        if (size < length || memcmp(name, plain, length) != 0)
            continue;
        if (size == length)
            return (sim_target){&chips[i], 0};
        if (size == length + 1 && (name[length] == 'a' || name[length] == 'f'))
            return (sim_target){&chips[i], name[length]};
    }
    return (sim_target){0};
}

int sim_target_version(sim_target target)
{
    if (!target.suffix)
        return target.chip->ptx_version;
    return target.suffix == 'a' ? target.chip->specific_version : target.chip->family_version;
}

uint32_t sim_target_features(sim_target target)
{
    return target.chip->features | (target.suffix ? target.chip->family_extras : 0) |
           (target.suffix == 'a' ? target.chip->specific_extras : 0);
}

bool sim_chip_runs(const sim_chip *chip, sim_target target)
{
    if (target.suffix == 'a')
        return chip == target.chip;
    if (target.suffix == 'f' && chip->number / 10 != target.chip->number / 10)
        return false;
    return chip->number >= target.chip->number;
}

static int lesser(int a, int b)
{
    return a < b ? a : b;
}

int sim_chip_occupancy(const sim_chip *chip, int threads, int registers, size_t shared_bytes)
{
    if (shared_bytes > (size_t)chip->shared_bytes)
        return 0;
    int warps = (threads + SIM_LANES - 1) / SIM_LANES;
    int shared = ((int)shared_bytes + SIM_RESERVED_SHARED + 127) / 128 * 128;
    int blocks = lesser(chip->resident_blocks, chip->resident_threads / SIM_LANES / warps);
    blocks = lesser(blocks, (chip->shared_bytes + SIM_RESERVED_SHARED) / shared);
    if (registers) {
        /* Each quarter of a multiprocessor gives registers to its warps in units of 256. */
        int of_warp = (registers * SIM_LANES + 255) / 256 * 256;
        blocks = lesser(blocks, SIM_REGISTERS_PER_BLOCK / 4 / of_warp * 4 / warps);
    }
    return blocks;
}
