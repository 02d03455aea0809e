#include "run/holds.h"

#include <string.h>

static size_t slot_count(const sim_warp *warp)
{
    return warp->launch->request->kernel->slot_count;
}

sim_hold *sim_hold_of(sim_warp *warp, const sim_operand *operand)
{
    if (!warp->holds)
        warp->holds = TW_NEW_ARRAY(&warp->launch->arena, sim_hold, slot_count(warp));
    return &warp->holds[operand->slot];
}

static const sim_operand *operand_at(const sim_instruction *instruction, int index)
{
    int outputs = instruction->output_count;
    return index < outputs ? &instruction->outputs[index] : &instruction->inputs[index - outputs];
}

void sim_holds_take(sim_warp *warp, const sim_instruction *instruction)
{
    for (int i = 0; i < instruction->output_count + instruction->input_count; i++) {
        if (!operand_at(instruction, i)->lingers)
            continue;
        sim_hold *hold = sim_hold_of(warp, operand_at(instruction, i));
        hold->holder = instruction;
        hold->is_result = i < instruction->output_count;
        hold->count++;
    }
}

void sim_holds_release(sim_warp *warp, const sim_instruction *instruction)
{
    for (int i = 0; i < instruction->output_count + instruction->input_count; i++) {
        if (!operand_at(instruction, i)->lingers)
            continue;
        sim_hold *hold = sim_hold_of(warp, operand_at(instruction, i));
        if (!--hold->count)
            hold->holder = NULL;
    }
}

void sim_holds_object(const sim_step *step, const sim_hold *hold, const char *verb)
{
    sim_object(step, sim_first_lane(step->lanes), SIM_RULE_ASYNC_REGISTER,
               "this %s a register that the instruction on PTX line %d may still be %s", verb,
               hold->holder->line, hold->is_result ? "writing" : "reading");
}

void sim_holds_watch(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    for (int i = 0; i < instruction->output_count + instruction->input_count; i++) {
        if (operand_at(instruction, i)->lingers)
            continue;
        sim_hold *hold = sim_hold_of(step->warp, operand_at(instruction, i));
        if (hold->holder)
            sim_holds_object(step, hold, i < instruction->output_count ? "writes" : "reads");
        hold->last_user = instruction;
        hold->last_use = step->warp->launch->counts->instructions;
    }
}

void sim_holds_forget(sim_warp *warp)
{
    if (warp->holds)
        memset(warp->holds, 0, slot_count(warp) * sizeof *warp->holds);
}
