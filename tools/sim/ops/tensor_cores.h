/* What the tcgen05 instructions that one thread issues have in common. */
#ifndef TW_SIM_TENSOR_CORES_H
#define TW_SIM_TENSOR_CORES_H

#include "ops/canonical.h"
#include "run/tensor_memory.h"

/* An instruction as one lane issues it. */
typedef struct sim_issue {
    const sim_step *step;
    unsigned lane;
    sim_ticket ticket;
    sim_tensor_memory *memory;
} sim_issue;

sim_issue sim_issue_begin(const sim_step *step, unsigned lane);
/* These read one of its inputs. */
sim_tensor_address sim_issue_address(const sim_issue *issue, int input);
sim_canonical sim_issue_matrix(const sim_issue *issue, int input, bool is_k_major);
/* Faults with this reason unless the condition holds. */
void sim_issue_require(const sim_issue *issue, bool condition, const char *reason);

#endif
