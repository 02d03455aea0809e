/* wgmma. Four warps make 64 rows together, and each has 16 of them. The results are written at
   issue, but until the warp has waited, its registers are held and its shared operands locked. */
#ifndef TW_SIM_WARPGROUP_H
#define TW_SIM_WARPGROUP_H

#include "ops/canonical.h"
#include "run/state.h"

enum {
    SIM_GROUP_WARPS = 4,
    SIM_WARP_ROWS = 16,
    SIM_DEPTH_BYTES = 32,
    SIM_MAX_COLUMNS = 256,
    SIM_FRAGMENT_REGISTERS = 4
};

/* What a warp reads of one operand, as the bytes of each row along K. */
typedef struct sim_factor {
    sim_type type;
    bool is_negated;
    uint8_t bytes[SIM_MAX_COLUMNS][SIM_DEPTH_BYTES];
    bool is_undefined[SIM_MAX_COLUMNS];
} sim_factor;

/* warpgroup_sums.c. Leaves the product in the step's outputs, or with `adds` adds it to them. */
void sim_warpgroup_multiply(const sim_step *step, const sim_factor *a, const sim_factor *b,
                            bool adds);

/* warpgroup.c. For a warp some of whose threads end. */
void sim_warpgroup_leave(const sim_step *step);
/* For the step that ends a block. */
void sim_warpgroups_check_at_exit(const sim_step *step);

#endif
