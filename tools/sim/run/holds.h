/* Registers that an asynchronous instruction goes on using: those marked + in its form. From its
   issue to the wait for it, no other instruction may read or write them. */
#ifndef TW_SIM_HOLDS_H
#define TW_SIM_HOLDS_H

#include "run/state.h"

typedef struct sim_hold {
    const sim_instruction *holder; /* the latest in flight, or NULL */
    uint32_t count;                /* of those in flight */
    bool is_result;
    const sim_instruction *last_user; /* of those that did not linger */
    uint64_t last_use;                /* at this count of the launch's instructions */
} sim_hold;

sim_hold *sim_hold_of(sim_warp *warp, const sim_operand *operand);
/* Take and release all of the instruction's lingering registers. */
void sim_holds_take(sim_warp *warp, const sim_instruction *instruction);
void sim_holds_release(sim_warp *warp, const sim_instruction *instruction);
/* Objects if the step uses a held register, other than by lingering on it itself. */
void sim_holds_watch(const sim_step *step);
void sim_holds_object(const sim_step *step, const sim_hold *hold, const char *verb);
void sim_holds_forget(sim_warp *warp);

#endif
