/* The chips, what their instruction sets hold and what they can launch. */
#ifndef TW_SIM_CHIPS_H
#define TW_SIM_CHIPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What sm_80 lacks. */
typedef enum {
    SIM_XORSIGN = 1 << 0,
    SIM_FP8 = 1 << 1,
    SIM_BF16_ARITHMETIC = 1 << 2,
    SIM_PACKED_INTEGERS = 1 << 3,
    SIM_STMATRIX = 1 << 4,
    SIM_VECTOR_ATOMICS = 1 << 5,
    SIM_LARGE_F64_MMA = 1 << 6,
    SIM_TF32_ROUNDING = 1 << 7,
    SIM_ELECT = 1 << 8,
    SIM_CLUSTERS = 1 << 9,
    SIM_GRID_DEPENDENCIES = 1 << 10,
    SIM_ONE_WAY_FENCES = 1 << 11,
    SIM_F32_PAIRS = 1 << 12,
    SIM_ASYNC_PROXY = 1 << 13,
    SIM_THREE_WAY_MINIMUM = 1 << 14,
    SIM_256_BIT_ACCESS = 1 << 15,
    SIM_TF32_SATURATION = 1 << 16,
    SIM_MICROSCALING_FORMATS = 1 << 17,
    SIM_F32_REDUX = 1 << 18,
    SIM_WGMMA = 1 << 19,
    SIM_TENSOR_MEMORY = 1 << 20,
    SIM_TENSOR_INT8 = 1 << 21,
    SIM_TENSOR_SCALE_COUNTS = 1 << 22, /* .scale_vec, where a family has only .block16 and 32 */
    SIM_SCALED_MMA = 1 << 23,
    SIM_TMA = 1 << 26, /* with the forms of mbarrier that came with it */
    SIM_TENSOR_MAP_EDITS = 1 << 27,
    SIM_REGISTER_POOL = 1 << 28,
    SIM_GATHER4 = 1 << 29,
    SIM_SCATTER4 = 1 << 30
} sim_feature;

enum {
    SIM_NEWEST_PTX = 90,
    SIM_LANES = 32,
    SIM_MAX_THREADS = 1024,
    SIM_MAX_BLOCK_DEPTH = 64,
    SIM_MAX_GRID_HEIGHT = 65535,
    SIM_REGISTERS_PER_BLOCK = 65536,
    SIM_SHARED_WITHOUT_OPT_IN = 48 * 1024,
    SIM_RESERVED_SHARED = 1024,
    SIM_MAX_LOCAL_BYTES = 512 * 1024,
    SIM_MAX_CONSTANT_BYTES = 64 * 1024
};

typedef struct sim_chip {
    int number;
    int ptx_version;        /* the first that names it; 0 if none does */
    int specific_version;   /* the same for its `a` target */
    int family_version;     /* and for its `f` target */
    uint32_t features;      /* of the plain target */
    uint32_t family_extras; /* what `a` and `f` add */
    int shared_bytes;       /* for one block, after opting in */
    int resident_threads;   /* on one multiprocessor */
    int resident_blocks;
    uint32_t specific_extras; /* what only `a` adds */
} sim_chip;

typedef struct sim_target {
    const sim_chip *chip;
    char suffix; /* 'a', 'f' or 0 */
} sim_target;

/* Reads "sm_90" or "sm_90a". The chip is NULL for a name that is not in the table. */
sim_target sim_target_find(const char *name, size_t size);
/* The first PTX version with this target, or 0. */
int sim_target_version(sim_target target);
uint32_t sim_target_features(sim_target target);
/* Whether the driver compiles PTX that is written for `target` for the chip. */
bool sim_chip_runs(const sim_chip *chip, sim_target target);
/* How many blocks one multiprocessor holds. `registers` is 0 if unknown. */
int sim_chip_occupancy(const sim_chip *chip, int threads, int registers, size_t shared_bytes);

#endif
