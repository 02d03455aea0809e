/* The NVIDIA chips, as rows of named features. Nothing else may compare their numbers. */
#ifndef TW_NVIDIA_CHIPS_H
#define TW_NVIDIA_CHIPS_H

#include <stdbool.h>

/* Every chip has ldmatrix, cp.async and integer redux. */
typedef enum tw_chip_feature {
    TW_CHIP_FP8_CASTS = 1 << 0,       /* cvt to and from e4m3x2 and e5m2x2 */
    TW_CHIP_FP8_MMA = 1 << 1,         /* mma.sync on e4m3 and e5m2 */
    TW_CHIP_BF16_ARITHMETIC = 1 << 2, /* add.bf16 and atom.add.noftz.bf16 */
    TW_CHIP_STMATRIX = 1 << 3,
    TW_CHIP_MMA = 1 << 4,        /* mma.sync on fp16, bf16, tf32 and int8, unless it is withheld */
    TW_CHIP_MMA_SCALED = 1 << 5, /* block-scaled mma.sync */
    TW_CHIP_MBARRIER = 1 << 6,   /* try_wait and expect_tx, with elect and fence.proxy.async */
    TW_CHIP_WGMMA = 1 << 7,
    TW_CHIP_TMA = 1 << 8, /* cp.async.bulk.tensor */
    /* A TMA load may name shared::cluster at no cost. Elsewhere that form calls the driver, and
       shared::cta, which needs PTX 8.6, must be used. */
    TW_CHIP_TMA_CLUSTER_LOADS = 1 << 9,
    TW_CHIP_TENSORMAP_REPLACE = 1 << 10,
    TW_CHIP_TMA_GATHER = 1 << 11,  /* tile::gather4 */
    TW_CHIP_TMA_SCATTER = 1 << 12, /* tile::scatter4 */
    TW_CHIP_TCGEN05 = 1 << 13,     /* with tensor memory */
    TW_CHIP_TCGEN05_INT8 = 1 << 14,
    TW_CHIP_TCGEN05_SCALED = 1 << 15,
    TW_CHIP_SETMAXNREG = 1 << 16,
    TW_CHIP_FP4_CASTS = 1 << 17,  /* cvt to and from e2m1x2 */
    TW_CHIP_PAIRED_FP32 = 1 << 18 /* add, mul and fma on f32x2 */
} tw_chip_feature;

enum {
    TW_CHIP_ANY_SCALED = TW_CHIP_MMA_SCALED | TW_CHIP_TCGEN05_SCALED
};

typedef struct tw_chip {
    const char *name;   /* "sm_90" */
    const char *target; /* as PTX and ptxas spell it: "sm_90a" */
    int ptx_version;    /* the first that knows the target: 80 for 8.0 */
    int shared_bytes;   /* the most that a block may have */
    unsigned features;
} tw_chip;

/* By index; NULL past the last. */
const tw_chip *tw_chip_at(int index);
/* NULL if the table has no such row. */
const tw_chip *tw_chip_named(const char *name);
/* For a chip newer than the table: PTX that every later driver compiles. */
const tw_chip *tw_chip_portable(void);

/* The row as it would be without those features, and without the ones that rest on them. */
tw_chip tw_chip_without(const tw_chip *chip, unsigned withheld);
/* The first PTX that has these features on that chip. */
int tw_chip_ptx_version(const tw_chip *chip, unsigned features);
/* The features that need a later PTX than this, and than the chip itself does. */
unsigned tw_chip_features_after(const tw_chip *chip, int ptx_version);

#endif
