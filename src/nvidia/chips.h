/* The NVIDIA chips, as rows of named features. Nothing else may compare their numbers. */
#ifndef TW_NVIDIA_CHIPS_H
#define TW_NVIDIA_CHIPS_H

#include <stdbool.h>

/* Every chip has mma.sync for fp16, bf16, tf32 and int8, ldmatrix, cp.async and integer redux. */
typedef enum tw_chip_feature {
    TW_CHIP_FP8_CASTS = 1 << 0,       /* cvt to and from e4m3x2 and e5m2x2 */
    TW_CHIP_FP8_MMA = 1 << 1,         /* mma.sync on e4m3 and e5m2 */
    TW_CHIP_BF16_ARITHMETIC = 1 << 2, /* add.bf16 and atom.add.noftz.bf16 */
    TW_CHIP_STMATRIX = 1 << 3
} tw_chip_feature;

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

#endif
