/* A GPU that gets one family of instructions wrong, as TILEWRIGHT_SIM_FAULTY asks. */
#ifndef TW_SIM_FAULTY_H
#define TW_SIM_FAULTY_H

#include "run/state.h"

bool sim_begins_with(const sim_instruction *instruction, const char *start);

static inline bool sim_is_faulty(const sim_step *step)
{
    const char *faulty = step->warp->launch->request->settings.faulty;
    return *faulty && sim_begins_with(step->instruction, faulty);
}

/* Changes one lane of the first result of an instruction that has just run, if it has any. */
void sim_spoil_outputs(const sim_step *step);

#endif
