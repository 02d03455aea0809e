/* The rules that a kernel can break, and the driver's error for each. */
#ifndef TW_SIM_RULES_H
#define TW_SIM_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_RULES(X) /* id, name, error, can be waived */           \
    X(OUT_OF_BOUNDS, "out-of-bounds", ILLEGAL_ADDRESS, true)        \
    X(READ_ONLY, "read-only", ILLEGAL_ADDRESS, true)                \
    X(MISALIGNED, "misaligned", MISALIGNED_ADDRESS, true)           \
    X(UNDEFINED_VALUE, "undefined-value", LAUNCH_FAILED, true)      \
    X(SHARED_RACE, "shared-race", LAUNCH_FAILED, true)              \
    X(GLOBAL_RACE, "global-race", LAUNCH_FAILED, true)              \
    X(GLOBAL_COLLISION, "global-collision", LAUNCH_FAILED, true)    \
    X(WARP_RACE, "warp-race", LAUNCH_FAILED, true)                  \
    X(ASYNC_COPY, "async-copy", LAUNCH_FAILED, true)                \
    X(PROXY_FENCE, "proxy-fence", LAUNCH_FAILED, true)              \
    X(MBARRIER, "mbarrier", LAUNCH_FAILED, true)                    \
    X(TENSOR_MAP, "tensor-map", LAUNCH_FAILED, true)                \
    X(ASYNC_REGISTER, "async-register", LAUNCH_FAILED, true)        \
    X(WGMMA_FENCE, "wgmma-fence", LAUNCH_FAILED, true)              \
    X(TENSOR_ALLOCATION, "tensor-allocation", LAUNCH_FAILED, false) \
    X(TENSOR_LANES, "tensor-lanes", ILLEGAL_INSTRUCTION, false)     \
    X(TENSOR_VERSION, "tensor-version", ILLEGAL_INSTRUCTION, true)  \
    X(TENSOR_RACE, "tensor-race", LAUNCH_FAILED, true)              \
    X(TENSOR_FENCE, "tensor-fence", LAUNCH_FAILED, true)            \
    X(TENSOR_PIPELINE, "tensor-pipeline", LAUNCH_FAILED, true)      \
    X(PENDING_AT_EXIT, "pending-at-exit", LAUNCH_FAILED, true)      \
    X(DIVERGENCE, "divergence", ILLEGAL_INSTRUCTION, true)          \
    X(BAD_OPERAND, "bad-operand", ILLEGAL_INSTRUCTION, false)       \
    X(DEADLOCK, "deadlock", LAUNCH_TIMEOUT, false)                  \
    X(TRAP, "trap", LAUNCH_FAILED, false)                           \
    X(ASSERTION, "assertion", ASSERT, false)

#define SIM_RULE_ENUM(id, name, error, can_be_waived) SIM_RULE_##id,
typedef enum {
    SIM_RULES(SIM_RULE_ENUM) SIM_RULE_COUNT
} sim_rule;

/* Gives a bit for each rule in a list with commas. Returns where the first name starts that is no
   rule that can be waived, or NULL. */
const char *sim_rules_parse(const char *list, uint32_t *rules);

#endif
