/* ldmatrix, stmatrix and movmatrix. An 8x8 matrix of 16-bit elements has its rows in memory at the
   addresses of eight lanes. In a register, lane 4r + t has elements 2t and 2t + 1 of row r. */
#include "ops/tables.h"
#include "run/memory.h"

enum {
    ROWS = 8,
    ROW_BYTES = 16
};

typedef uint8_t lane_bytes[SIM_MAX_ACCESS];
typedef struct {
    uint16_t elements[ROWS][ROWS];
} matrix;

static matrix transposed(const matrix *m)
{
    matrix result;
    for (int row = 0; row < ROWS; row++) {
#pragma GCC unroll 8
        for (int column = 0; column < ROWS; column++)
            result.elements[row][column] = m->elements[column][row];
    }
    return result;
}

static void rows_to_register(const sim_step *step, lane_bytes *rows, sim_row *row)
{
    matrix m;
    for (int i = 0; i < ROWS; i++)
        memcpy(m.elements[i], rows[i], ROW_BYTES);
    if (step->spelling->has[SIM_TRANS])
        m = transposed(&m);
    memcpy(row->u32, &m, sizeof m);
}

static void register_to_rows(const sim_step *step, const sim_row *row, lane_bytes *rows)
{
    matrix m;
    memcpy(&m, row->u32, sizeof m);
    if (step->spelling->has[SIM_TRANS])
        m = transposed(&m);
    for (int i = 0; i < ROWS; i++)
        memcpy(rows[i], m.elements[i], ROW_BYTES);
}

/* Returns the step for the lanes that give addresses. */
static sim_step addressing_step(const sim_step *step)
{
    if (step->lanes != UINT32_MAX)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                  "this needs all 32 lanes, but has only 0x%08x", step->lanes);
    sim_step addressing = *step;
    addressing.lanes = (sim_lanes)sim_low_bits(ROWS * step->spelling->vector);
    return addressing;
}

static void begin(sim_access *access, const sim_step *addressing, sim_access_kind kind)
{
    sim_access_begin(access, addressing, 0, SIM_SHARED, kind, ROW_BYTES);
    for (unsigned l = 0; addressing->instruction->space == SIM_GENERIC && l < SIM_LANES; l++)
        access->addresses[l] -= SIM_SHARED_WINDOW;
}

static void mark_undefined(const sim_step *step, const sim_operand *output, lane_bytes *rows)
{
    sim_row undefined;
    rows_to_register(step, rows, &undefined);
    for (unsigned lane = 0; lane < SIM_LANES; lane++)
        sim_undefined_mark(step->warp, output, lane, undefined.u32[lane], step->instruction->line);
}

/* Returns whether any bits are undefined. */
static bool read_undefined(const sim_step *step, const sim_operand *input, lane_bytes *rows)
{
    sim_row undefined = {0};
    SIM_EACH_LANE (lane, step->warp->undefined[input->slot])
        undefined.u32[lane] = (uint32_t)sim_undefined_bits(step->warp, input, lane);
    register_to_rows(step, &undefined, rows);
    return step->warp->undefined[input->slot] != 0;
}

static void load_matrices(const sim_step *step)
{
    sim_step addressing = addressing_step(step);
    sim_access access;
    begin(&access, &addressing, SIM_LOAD);
    sim_access_perform(&access);
    SIM_EACH_LANE (lane, access.doubtful ? ~access.doubtful : 0)
        memset(access.undefined[lane], 0, ROW_BYTES);
    for (int i = 0, first = 0; i < step->spelling->vector; i++, first += ROWS) {
        const sim_operand *output = &step->instruction->outputs[i];
        rows_to_register(step, access.data + first, sim_register(step->warp, output));
        step->warp->undefined[output->slot] = 0;
        if (access.doubtful)
            mark_undefined(step, output, access.undefined + first);
    }
}

static void store_matrices(const sim_step *step)
{
    sim_step addressing = addressing_step(step);
    sim_access access;
    begin(&access, &addressing, SIM_STORE);
    for (int i = 0, first = 0; i < step->spelling->vector; i++, first += ROWS) {
        register_to_rows(step, sim_input(step, 1 + i), access.data + first);
        if (read_undefined(step, &step->instruction->inputs[1 + i], access.undefined + first))
            access.doubtful |= (sim_lanes)UINT8_MAX << first;
    }
    sim_access_perform(&access);
}

static void transpose_matrix(const sim_step *step)
{
    addressing_step(step);
    sim_spelling plain = {0};
    sim_step as_it_is = {step->warp, step->instruction, &plain, step->lanes};
    const sim_operand *output = step->instruction->outputs;
    lane_bytes rows[ROWS];
    lane_bytes undefined[ROWS];
    register_to_rows(step, sim_input(step, 0), rows);
    read_undefined(step, step->instruction->inputs, undefined);
    rows_to_register(&as_it_is, rows, sim_register(step->warp, output));
    step->warp->undefined[output->slot] = 0;
    mark_undefined(&as_it_is, output, undefined);
}

#define SHAPE " sync aligned m8n8 x1|x2|x4 ?trans ?" SIM_SHARED_SPACES " b16"

const sim_form sim_matrix_move_forms[] = {
    {"ldmatrix" SHAPE, "={v}b32 []", .execute = load_matrices, .gathering = SIM_WARP},
    {"stmatrix" SHAPE, "[] {v}b32", .execute = store_matrices, .gathering = SIM_WARP,
     .needs = {78, SIM_STMATRIX}},
    {"movmatrix sync aligned m8n8 trans b16", "=b32 b32", .execute = transpose_matrix,
     .gathering = SIM_WARP, .needs = {78}},
    {0},
};
