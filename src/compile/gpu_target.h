/* What a compilation for an NVIDIA chip is told, beyond the options that every target has. */
#ifndef TW_COMPILE_GPU_TARGET_H
#define TW_COMPILE_GPU_TARGET_H

#include "ir/ops.h"
#include "nvidia/chips.h"

#include <tilewright/types.h>

enum {
    TW_CHIP_NAME_SIZE = 16,
    TW_MAX_CAPABILITY = 999
};

typedef struct tw_gpu_options {
    int capability;   /* 80 for sm_80; 0 when the target is a CPU */
    int shared_limit; /* in bytes, where the driver's figure is not the table's; else 0 */
    int warps;
    int stages;
    int max_registers; /* 0 for no limit */
    tw_precision precision;
    bool is_cooperative;
    unsigned withheld; /* features of the chip that the code must do without */
} tw_gpu_options;

/* Whether the text has the look of a chip's name, rather than a processor's. */
bool tw_target_is_chip(const char *name);
/* Reads "sm_90", or "sm_90a" as ptxas spells it. A chip may be later than the table's. */
tw_status tw_capability_read(const char *name, int *capability);
void tw_capability_name(int capability, char name[TW_CHIP_NAME_SIZE]);
/* Portable PTX runs on its own target and on all later ones, and nothing runs on earlier ones. */
int tw_capability_oldest(void);
/* The table's row, or else the portable one. */
const tw_chip *tw_capability_chip(int capability);

/* As Triton spells it: "tf32". */
const char *tw_precision_name(tw_precision precision);

#endif
