#include "run/faulty.h"

#include "run/registers.h"

#include <string.h>

enum {
    SPOILED = 0x42F60000 /* 123 as fp32 */
};

bool sim_begins_with(const sim_instruction *instruction, const char *start)
{
    const char *text = instruction->text;
    if (*text == '@') {
        text += strcspn(text, " \t");
        text += strspn(text, " \t");
    }
    return strncmp(text, start, strlen(start)) == 0;
}

void sim_spoil_outputs(const sim_step *step)
{
    const sim_operand *output = step->instruction->outputs;
    if (step->instruction->output_count)
        sim_row_set(sim_register(step->warp, output), output, sim_first_lane(step->lanes), SPOILED);
}
