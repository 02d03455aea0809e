/* mma.sync on floats of 8 bits and fewer, with a scale for each block of terms. The fragments lie
   as in matrix.c. With lane = 4g + t, register j has the t-th word of half j of the terms; two
   lanes of group g have the scales of rows g and g + 8, and one lane those of column g. */
#include "ops/scales.h"
#include "ops/tables.h"

enum {
    ROWS = 16,
    GROUPS = 8,
    QUAD = 4,
    MAX_DEPTH = 64,
    MAX_SCALES = 4,
    OUTPUTS = 4
};

/* The instruction's inputs. Each register of scales is followed by its byte and its thread. */
enum {
    LEFT = 0,
    RIGHT = 4,
    SUMS = 6,
    LEFT_SCALES = 10,
    RIGHT_SCALES = 13
};

/* A row of the left factor or a column of the right one. */
typedef struct {
    float values[MAX_DEPTH];
    double scales[MAX_SCALES];
    bool is_undefined;
} line;

static uint32_t read_bits(const sim_step *step, int input, unsigned lane, uint32_t mask, line *l)
{
    const sim_operand *operand = &step->instruction->inputs[input];
    l->is_undefined |= (sim_undefined_bits(step->warp, operand, lane) & mask) != 0;
    return sim_input(step, input)->u32[lane];
}

/* A byte holds e2m1 in its middle, unless the elements are packed. */
static void read_values(const sim_step *step, int side, unsigned row, unsigned depth, line *l)
{
    sim_type type = step->spelling->types[1 + side];
    sim_format format = sim_format_of(type);
    unsigned per_word = depth / (2 * QUAD);
    unsigned padding = type == SIM_E2M1 && depth < MAX_DEPTH ? 2 : 0;
    for (unsigned word = 0; word < 2 * QUAD; word++) {
        unsigned half = word / QUAD;
        int input = (int)(side ? RIGHT + half : LEFT + 2 * half + row / GROUPS);
        uint32_t bits = read_bits(step, input, row % GROUPS * QUAD + word % QUAD, UINT32_MAX, l);
        for (unsigned i = 0; i < per_word; i++)
            l->values[word * per_word + i] =
                sim_decode(format, bits >> (32 / per_word * i + padding));
    }
}

static uint32_t selector(const sim_step *step, int input)
{
    sim_require_defined(step, &step->instruction->inputs[input], "the choice of a scale");
    return (uint32_t)sim_input_get(step, input, 0);
}

static void read_scales(const sim_step *step, int side, unsigned row, uint32_t count, line *l)
{
    int input = side ? RIGHT_SCALES : LEFT_SCALES;
    uint32_t byte = selector(step, input + 1);
    uint32_t thread = selector(step, input + 2);
    if (byte >= MAX_SCALES || byte % count || thread >= (side ? QUAD : 2))
        sim_fault(step, 0, SIM_RULE_BAD_OPERAND,
                  "the %s factor's scales cannot be at byte %u of thread %u",
                  side ? "right" : "left", byte, thread);
    unsigned lane = row % GROUPS * QUAD + (side ? thread : 2 * thread + row / GROUPS);
    uint32_t used = (uint32_t)sim_low_bits(8 * (int)count) << 8 * byte;
    uint32_t bits = read_bits(step, input, lane, used, l);
    for (uint32_t i = 0; i < count; i++)
        l->scales[i] = sim_scale_value(bits >> 8 * (byte + i), !step->spelling->has[SIM_UE4M3]);
}

static float multiply_lines(const line *left, const line *right, unsigned depth, unsigned blocks)
{
    double total = 0;
    for (unsigned block = 0, k = 0; block < blocks; block++) {
        float sum = 0;
        for (; k < (block + 1) * depth / blocks; k++)
            sum += left->values[k] * right->values[k];
        total += sum * left->scales[block] * right->scales[block];
    }
    return (float)total;
}

static void multiply_accumulate(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    sim_warp *warp = step->warp;
    if (step->lanes != UINT32_MAX)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                  "this needs all 32 lanes, but has only 0x%08x", step->lanes);
    uint32_t scale_count = sim_scale_count(step->spelling);
    unsigned depth = scale_count > 1 ? MAX_DEPTH : MAX_DEPTH / 2;
    line lines[ROWS + GROUPS];
    for (unsigned i = 0; i < ROWS + GROUPS; i++) {
        lines[i] = (line){.scales = {1}};
        read_values(step, i >= ROWS, i % ROWS, depth, &lines[i]);
        if (scale_count)
            read_scales(step, i >= ROWS, i % ROWS, scale_count, &lines[i]);
    }

    sim_row results[OUTPUTS];
    sim_lanes spoiled[OUTPUTS];
    for (unsigned i = 0; i < OUTPUTS; i++) {
        spoiled[i] = warp->undefined[instruction->inputs[SUMS + i].slot];
        for (unsigned lane = 0; lane < SIM_LANES; lane++) {
            const line *left = &lines[i / 2 * GROUPS + lane / QUAD];
            const line *right = &lines[ROWS + lane % QUAD * 2 + i % 2];
            float sum = sim_input(step, SUMS + (int)i)->f32[lane] +
                        multiply_lines(left, right, depth, scale_count ? scale_count : 1);
            results[i].u32[lane] = isnan(sum) ? SIM_F32_NAN : sim_f32_bits(sum);
            spoiled[i] |= left->is_undefined || right->is_undefined ? sim_lane_bit(lane) : 0;
        }
    }
    int source = sim_undefined_source(step);
    for (int i = 0; i < OUTPUTS; i++) {
        sim_register_write(step, &instruction->outputs[i], &results[i]);
        SIM_EACH_LANE (lane, spoiled[i])
            sim_undefined_mark(warp, &instruction->outputs[i], lane, UINT64_MAX, source);
    }
    warp->launch->counts->matrix_instructions++;
    warp->launch->counts->matrix_multiply_adds += (uint64_t)ROWS * GROUPS * depth;
}

#define NARROW "e4m3|e5m2|e3m2|e2m3|e2m1"
#define SCALES " b32 {2}u16 b32 {2}u16"
/* clang-format off */
#define MMA(words, scales) \
    {"mma sync aligned row col " words, "={4}b32 {4}b32 {2}b32 {4}b32" scales, \
     .execute = multiply_accumulate, .gathering = SIM_WARP, .needs = {87, SIM_SCALED_MMA}}
/* clang-format on */

const sim_form sim_scaled_matrix_forms[] = {
    MMA("m16n8k32 kind::f8f6f4 f32 " NARROW " " NARROW " f32", ""),
    MMA("m16n8k32 kind::mxf8f6f4 block_scale ?scale_vec::1X f32 " NARROW " " NARROW " f32 ue8m0",
        SCALES),
    MMA("m16n8k64 kind::mxf4 block_scale ?scale_vec::2X f32 e2m1 e2m1 f32 ue8m0", SCALES),
    MMA("m16n8k64 kind::mxf4nvf4 block_scale scale_vec::2X f32 e2m1 e2m1 f32 ue8m0", SCALES),
    MMA("m16n8k64 kind::mxf4nvf4 block_scale scale_vec::4X f32 e2m1 e2m1 f32 ue4m3", SCALES),
    {0},
};
