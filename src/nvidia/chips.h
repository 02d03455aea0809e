/* The NVIDIA chips, as rows of named features. A higher number does not imply a feature. */
#ifndef TW_NVIDIA_CHIPS_H
#define TW_NVIDIA_CHIPS_H

#include <stdbool.h>

typedef enum tw_chip_feature {
    TW_CHIP_FP8 = 1 << 0,            /* `mma.sync` and `cvt` for E4M3 and E5M2 */
    TW_CHIP_BF16_MATH = 1 << 1,      /* `add`, `mul` and atomic sums in bf16 */
    TW_CHIP_VECTOR_ATOMICS = 1 << 2, /* atomic sums of several floats at once */
    TW_CHIP_STMATRIX = 1 << 3,
    TW_CHIP_TMA = 1 << 4,
    TW_CHIP_WGMMA = 1 << 5,
    TW_CHIP_TCGEN05 = 1 << 6,
    TW_CHIP_TCGEN05_INT8 = 1 << 7,
    TW_CHIP_SCALED_MMA = 1 << 8 /* block-scaled `mma.sync` */
} tw_chip_feature;

typedef struct tw_chip {
    int capability;     /* 86 for compute capability 8.6 */
    const char *name;   /* "sm_90" */
    const char *target; /* for `.target` and ptxas: "sm_90a" */
    int ptx_version;    /* the lowest that knows the target: 78 for 7.8 */
    int shared_bytes;   /* the most that one block may have */
    unsigned features;
} tw_chip;

extern const tw_chip tw_chips[];
extern const int tw_chip_count;

/* Both give NULL for a chip that is not in the table. A name may end in `a`. */
const tw_chip *tw_chip_find(int capability);
const tw_chip *tw_chip_named(const char *name);
/* For a later chip than the table knows: PTX that every driver can compile for it. Copy the row to
   put in the driver's own `shared_bytes`. */
const tw_chip *tw_chip_portable(void);

bool tw_chip_has(const tw_chip *chip, tw_chip_feature feature);

#endif
