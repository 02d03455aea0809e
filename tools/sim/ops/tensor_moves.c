/* tcgen05.ld and tcgen05.st: between a warp's registers and its own 32 lanes of tensor memory. */
#include "ops/tables.h"
#include "run/holds.h"
#include "run/tensor_memory.h"

enum {
    HALF_MASK = 0xFFFF
};

/* Where a register's word lies, from the instruction's address. */
typedef struct {
    uint32_t lane;
    uint32_t column;
} place;

typedef struct {
    sim_tensor_memory *memory;
    sim_word shape;
    place start;
    uint32_t spread;      /* 2 if each half of a word has a column of its own */
    uint32_t second_half; /* of 16x32bx2, in columns */
} move;

static int registers_for(const sim_spelling *s)
{
    return s->number * (s->mode == SIM_16X256B ? 4 : s->mode == SIM_16X128B ? 2 : 1);
}

static place place_of(const move *m, uint32_t index, uint32_t lane)
{
    place p = {lane, index};
    if (m->shape == SIM_16X32BX2)
        p = (place){lane % 16, index};
    else if (m->shape == SIM_16X64B)
        p = (place){lane / 4 + lane % 2 * 8, 2 * index + lane / 2 % 2};
    else if (m->shape == SIM_16X128B)
        p = (place){lane / 4 + index % 2 * 8, index / 2 * 4 + lane % 4};
    else if (m->shape == SIM_16X256B)
        p = (place){lane / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane % 4 * 2 + index % 2};
    return (place){m->start.lane + p.lane,
                   m->start.column + p.column * m->spread + lane / 16 * m->second_half};
}

/* The address is the first input, and the distance between the halves the second. */
static move begin(const sim_step *step, sim_tensor_use use)
{
    const sim_spelling *s = step->spelling;
    sim_warp *warp = step->warp;
    if (step->lanes != UINT32_MAX)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                  "this needs all 32 lanes, but has only 0x%08x", step->lanes);
    sim_tensor_address address = sim_input_uniform(step, 0, "an address in tensor memory") +
                                 (uint32_t)step->instruction->inputs[0].offset;
    move m = {sim_tensor_memory_of(warp), s->mode,
              .start = {sim_tensor_lane(address), sim_tensor_column(address)},
              .spread = s->has[SIM_PACK_HALVES] || s->has[SIM_UNPACK_HALVES] ? 2 : 1};
    uint32_t lanes = m.shape == SIM_32X32B ? SIM_LANES : SIM_TENSOR_BAND;
    uint32_t own = (uint32_t)warp->index * SIM_LANES % SIM_TENSOR_LANES;
    if (m.start.lane % lanes || m.start.lane - own >= SIM_LANES)
        sim_fault(step, 0, SIM_RULE_TENSOR_LANES,
                  "warp %d has lanes %u to %u of tensor memory, and cannot take %u from lane %u",
                  warp->index, own, own + SIM_LANES - 1, lanes, m.start.lane);

    uint32_t words = (uint32_t)registers_for(s) * (m.shape == SIM_16X32BX2 ? 1 : SIM_LANES / lanes);
    uint32_t bands = (m.shape == SIM_32X32B ? 3U : 1U) << m.start.lane / SIM_TENSOR_BAND;
    sim_tensor_area area = {bands, m.start.column, words * m.spread};
    sim_tensor_access(step, 0, use, area, (sim_ticket){0});
    if (m.shape == SIM_16X32BX2) {
        m.second_half = sim_input(step, 1)->u32[0] & HALF_MASK;
        area.first += m.second_half;
        sim_tensor_access(step, 0, use, area, (sim_ticket){0});
    }
    return m;
}

static uint32_t read_word(const move *m, const uint32_t *cells)
{
    return m->spread == 1 ? cells[0] : (cells[0] & HALF_MASK) | cells[1] << 16;
}

static void load(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    sim_warp *warp = step->warp;
    move m = begin(step, SIM_TENSOR_LOAD);
    for (int i = 0; i < instruction->output_count; i++) {
        const sim_operand *output = &instruction->outputs[i];
        const sim_hold *hold = sim_hold_of(warp, output);
        if (hold->holder)
            sim_holds_object(step, hold, "writes");
        warp->undefined[output->slot] = 0;
        for (unsigned lane = 0; lane < SIM_LANES; lane++) {
            place p = place_of(&m, (uint32_t)i, lane);
            sim_register(warp, output)->u32[lane] =
                read_word(&m, &m.memory->cells[p.lane][p.column]);
            uint32_t undefined = read_word(&m, &m.memory->undefined[p.lane][p.column]);
            if (undefined)
                sim_undefined_mark(warp, output, lane, undefined, instruction->line);
        }
    }
    sim_holds_take(warp, instruction);
    TW_PUSH(&warp->launch->arena, &m.memory->warps[warp->index].loads, instruction);
}

/* `filler` goes above each half that is unpacked. */
static void write_word(const move *m, uint32_t *cells, uint32_t word, uint32_t filler)
{
    if (m->spread == 1) {
        cells[0] = word;
        return;
    }
    cells[0] = (word & HALF_MASK) | filler << 16;
    cells[1] = word >> 16 | filler << 16;
}

static int first_stored(const sim_spelling *s)
{
    return s->mode == SIM_16X32BX2 ? 2 : 1;
}

static void store(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    move m = begin(step, SIM_TENSOR_STORE);
    int first = first_stored(step->spelling);
    for (int i = first; i < instruction->input_count; i++) {
        const sim_operand *input = &instruction->inputs[i];
        bool is_doubtful = step->warp->undefined[input->slot];
        for (unsigned lane = 0; lane < SIM_LANES; lane++) {
            place p = place_of(&m, (uint32_t)(i - first), lane);
            uint64_t undefined = is_doubtful ? sim_undefined_bits(step->warp, input, lane) : 0;
            write_word(&m, &m.memory->cells[p.lane][p.column], sim_input(step, i)->u32[lane], 0);
            write_word(&m, &m.memory->undefined[p.lane][p.column], (uint32_t)undefined, HALF_MASK);
        }
    }
}

static void wait_for_loads(const sim_step *step)
{
    sim_tensor_warp *own = &sim_tensor_memory_of(step->warp)->warps[step->warp->index];
    while (own->loads.count)
        sim_holds_release(step->warp, own->loads.items[--own->loads.count]);
    sim_tensor_wait(step->warp, SIM_TENSOR_LOAD);
}

static void wait_for_stores(const sim_step *step)
{
    sim_tensor_wait(step->warp, SIM_TENSOR_STORE);
}

static const char *check_registers(const sim_instruction *instruction)
{
    const sim_spelling *s = instruction->spelling;
    int count = instruction->output_count ? instruction->output_count
                                          : instruction->input_count - first_stored(s);
    if (s->number & (s->number - 1))
        return "the count after .x is a power of two";
    return count == registers_for(s) ? NULL : "the registers do not match the shape and its count";
}

#define NEEDS .gathering = SIM_WARP, .needs = {86, SIM_TENSOR_MEMORY}
#define SHAPES "32x32b|16x64b|16x128b|16x256b"
#define LOAD(shapes, operands)                                            \
    {                                                                     \
        "tcgen05 ld sync aligned " shapes " x* ?pack::16b b32", operands, \
            .execute = load, NEEDS, .refuse = check_registers             \
    }
#define STORE(shapes, operands)                                             \
    {                                                                       \
        "tcgen05 st sync aligned " shapes " x* ?unpack::16b b32", operands, \
            .execute = store, NEEDS, .refuse = check_registers              \
    }

const sim_form sim_tensor_move_forms[] = {
    LOAD(SHAPES, "=+{n}0 [t]"),
    LOAD("16x32bx2", "=+{n}0 [t] #u32"),
    STORE(SHAPES, "[t] {n}0"),
    STORE("16x32bx2", "[t] #u32 {n}0"),
    {"tcgen05 wait::ld sync aligned", "", .execute = wait_for_loads, NEEDS},
    {"tcgen05 wait::st sync aligned", "", .execute = wait_for_stores, NEEDS},
    {0},
};
