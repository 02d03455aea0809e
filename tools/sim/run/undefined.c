/* Follows undefined bits through computations. Copying or computing with them is harmless; the
   fault comes when one decides an address, a branch or what global memory holds. */
#include "run/registers.h"

static sim_row *shadow_of(const sim_warp *warp, const sim_operand *operand)
{
    return (sim_row *)(warp->shadow_registers + (size_t)operand->slot * SIM_SLOT_BYTES);
}

uint64_t sim_undefined_bits(const sim_warp *warp, const sim_operand *operand, unsigned lane)
{
    if (!(warp->undefined[operand->slot] & sim_lane_bit(lane)))
        return 0;
    if (warp->doubts[operand->slot].partly & sim_lane_bit(lane))
        return sim_row_get(shadow_of(warp, operand), operand, lane);
    return sim_low_bits(operand->bits);
}

void sim_undefined_mark(sim_warp *warp, const sim_operand *operand, unsigned lane, uint64_t bits,
                        int line)
{
    bits &= sim_low_bits(operand->bits);
    if (!bits)
        return;
    sim_doubt *doubt = &warp->doubts[operand->slot];
    warp->undefined[operand->slot] |= sim_lane_bit(lane);
    doubt->line = line;
    doubt->partly &= ~sim_lane_bit(lane);
    if (bits != sim_low_bits(operand->bits)) {
        size_t slots = warp->launch->request->kernel->slot_count;
        if (!warp->shadow_registers)
            warp->shadow_registers = tw_arena_alloc(&warp->launch->arena, slots, SIM_SLOT_BYTES);
        doubt->partly |= sim_lane_bit(lane);
        sim_row_set(shadow_of(warp, operand), operand, lane, bits);
    }
}

int sim_undefined_source(const sim_step *step)
{
    for (int i = 0; i < step->instruction->input_count; i++) {
        uint32_t slot = step->instruction->inputs[i].slot;
        if (step->warp->undefined[slot] & step->lanes && step->warp->doubts[slot].line)
            return step->warp->doubts[slot].line;
    }
    return step->instruction->line;
}

void sim_undefined_object(const sim_step *step, const sim_operand *operand, const char *use)
{
    int line = step->warp->doubts[operand->slot].line;
    SIM_EACH_LANE (lane, step->lanes) {
        if (sim_undefined_bits(step->warp, operand, lane))
            sim_object(step, lane, SIM_RULE_UNDEFINED_VALUE,
                       "an undefined value is used as %s; it stems from PTX line %d, which read a "
                       "register or memory that held nothing yet",
                       use, line ? line : step->instruction->line);
    }
}

/* The undefined bits of each input or output in each lane. */
typedef uint64_t unknown_bits[SIM_MAX_COMPUTED][SIM_LANES];

static uint64_t spread(const sim_instruction *instruction, unknown_bits in, unsigned lane)
{
    const sim_spelling *s = instruction->spelling;
    bool is_packed = sim_types[s->types[0]].elements == 2 && instruction->outputs[0].bits > 1;
    uint64_t low = is_packed ? sim_low_bits(s->bits / 2) : UINT64_MAX;
    uint64_t high = is_packed ? ~low : UINT64_MAX;
    uint64_t out = 0;
    for (int i = 0; i < instruction->input_count; i++) {
        int half = instruction->inputs[i].bits / 2;
        if (s->types[1] == SIM_F32 && in[i][lane])
            out |= i == 0 ? high : low;
        else
            out |= (in[i][lane] & sim_low_bits(half) ? low : 0) | (in[i][lane] >> half ? high : 0);
    }
    return out;
}

static uint64_t decide(const sim_step *step, unknown_bits in, unsigned lane, uint64_t flip)
{
    uint64_t a = sim_input_get(step, 0, lane) ^ flip;
    uint64_t b = sim_input_get(step, 1, lane) ^ flip;
    return (in[0][lane] | in[1][lane]) & (a | in[0][lane]) & (b | in[1][lane]);
}

/* Moves the undefined bits by running the instruction on them. */
static void move(const sim_step *step, sim_values v, int moved, unknown_bits in, unknown_bits out)
{
    const sim_instruction *instruction = step->instruction;
    sim_row inputs[SIM_MAX_COMPUTED] = {0};
    sim_row outputs[SIM_MAX_COMPUTED];
    for (int i = 0; i < moved; i++) {
        SIM_EACH_LANE (lane, step->lanes)
            sim_row_set(&inputs[i], &instruction->inputs[i], lane, in[i][lane]);
        v.in[i] = &inputs[i];
    }
    for (int i = 0; i < instruction->output_count; i++)
        v.out[i] = &outputs[i];
    instruction->compute(&v);
    SIM_EACH_LANE (lane, step->lanes) {
        uint64_t direction = 0;
        for (int i = moved; i < instruction->input_count; i++)
            direction |= in[i][lane];
        for (int i = 0; i < instruction->output_count; i++)
            out[i][lane] =
                direction ? UINT64_MAX : sim_row_get(&outputs[i], &instruction->outputs[i], lane);
    }
}

static void follow(const sim_step *step, const sim_values *v, unknown_bits in, unknown_bits out)
{
    const sim_instruction *instruction = step->instruction;
    sim_spreading spreading = step->spelling->form->spreading;
    switch (spreading) {
    case SIM_SPREADS:
        SIM_EACH_LANE (lane, step->lanes) {
            for (int i = 0; i < instruction->output_count; i++)
                out[i][lane] = spread(instruction, in, lane);
        }
        break;
    case SIM_MOVES_ONE:
    case SIM_MOVES_TWO:
        move(step, *v, spreading == SIM_MOVES_ONE ? 1 : 2, in, out);
        break;
    case SIM_MOVES_ALL:
        move(step, *v, instruction->input_count, in, out);
        break;
    case SIM_BITWISE:
        SIM_EACH_LANE (lane, step->lanes)
            out[0][lane] = in[0][lane] | in[1][lane] | in[2][lane];
        break;
    case SIM_ZEROS_DECIDE:
    case SIM_ONES_DECIDE:
        SIM_EACH_LANE (lane, step->lanes)
            out[0][lane] = decide(step, in, lane, spreading == SIM_ONES_DECIDE ? UINT64_MAX : 0);
        break;
    }
}

void sim_compute_with_undefined(const sim_step *step, sim_values *v)
{
    const sim_instruction *instruction = step->instruction;
    unknown_bits in = {0};
    unknown_bits out = {0};
    for (int i = 0; i < instruction->input_count; i++) {
        SIM_EACH_LANE (lane, step->warp->undefined[instruction->inputs[i].slot] & step->lanes)
            in[i][lane] = sim_undefined_bits(step->warp, &instruction->inputs[i], lane);
    }
    follow(step, v, in, out);
    int line = sim_undefined_source(step);
    instruction->compute(v);
    for (int i = 0; i < instruction->output_count; i++) {
        sim_register_write(step, &instruction->outputs[i], v->out[i]);
        SIM_EACH_LANE (lane, step->lanes)
            sim_undefined_mark(step->warp, &instruction->outputs[i], lane, out[i][lane], line);
    }
}
