/* mma.sync. In every shape, with lane = 4g + t:
     - register `bands * j + band` of A has part of row `8 * band + g`;
     - register j of B has the same stretch of k, of column g;
     - elements `2 * band` and `2 * band + 1` of C and D are that row's columns 2t and 2t + 1.
   The stretch depends only on j and t, and a sum does not need to know where it lies. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <math.h>

enum {
    GROUPS = 8,
    QUAD = 4,
    MAX_BANDS = 2,
    MAX_PLANES = 8 /* elements of B in one lane */
};

typedef struct {
    int bands; /* of eight rows */
    int b_registers;
    int per_register; /* elements of A or B */
    int planes;
    int first_b; /* among the inputs */
    int first_c;
    int c_per_register;
} shape;

static shape shape_of(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    int bits = sim_types[step->spelling->types[1]].bits;
    shape s = {.per_register = bits < 32 ? 32 / bits : 1};
    s.c_per_register = step->spelling->types[0] == SIM_F16 ? 2 : 1;
    s.bands = instruction->output_count * s.c_per_register / 2;
    s.first_c = instruction->input_count - instruction->output_count;
    s.b_registers = s.first_c / (s.bands + 1);
    s.first_b = s.first_c - s.b_registers;
    s.planes = s.b_registers * s.per_register;
    return s;
}

/* Element `index` of a register in every lane. Integers of 8 bits, and sums of a row of their
   products, are exact in float. */
SIM_INLINE void decode(sim_type type, const sim_row *row, int index, float *restrict values)
{
    int shift = index * sim_types[type].bits;
    if (type == SIM_TF32) {
        SIM_ALL_LANES (l)
            values[l] = sim_f32_value(row->u32[l] & 0xFFFFE000);
    } else if (type == SIM_BF16) {
        SIM_ALL_LANES (l)
            values[l] = sim_f32_value(row->u32[l] >> shift << 16);
    } else if (sim_types[type].kind == SIM_FLOAT) {
        sim_format f = sim_format_of(type);
        SIM_ALL_LANES (l)
            values[l] = sim_decode(f, row->u32[l] >> shift);
    } else {
        int32_t sign = type == SIM_S8 ? 0x80 : 0;
        SIM_ALL_LANES (l)
            values[l] = (float)(((int32_t)(row->u32[l] >> shift & 0xFF) ^ sign) - sign);
    }
}

typedef float eight_floats __attribute__((vector_size(32)));

/* Gives A times B, laid out as D is. The products are exact, so fusing would change nothing. */
SIM_VECTORISED static void multiply(const sim_step *step, const shape *s,
                                    float (*products)[SIM_LANES])
{
    float a[MAX_BANDS][MAX_PLANES][SIM_LANES];
    /* For each k, the even columns and then the odd ones. */
    eight_floats b[MAX_PLANES][QUAD];
    int index_bits = __builtin_ctz((unsigned)s->per_register);
    for (int plane = 0; plane < s->planes; plane++) {
        int j = plane >> index_bits;
        int index = plane & (s->per_register - 1);
        for (int band = 0; band < s->bands; band++)
            decode(step->spelling->types[1], sim_input(step, s->bands * j + band), index,
                   a[band][plane]);
        float held[SIM_LANES];
        decode(step->spelling->types[2], sim_input(step, s->first_b + j), index, held);
#pragma GCC unroll 4
        for (int t = 0; t < QUAD; t++)
            b[plane][t] = (eight_floats){held[t],     held[8 + t],  held[16 + t], held[24 + t],
                                         held[4 + t], held[12 + t], held[20 + t], held[28 + t]};
    }
    for (int band = 0; band < s->bands; band++, products += 2) {
        eight_floats sums[GROUPS] = {0};
        for (int plane = 0; plane < s->planes; plane++) {
#pragma GCC unroll 32
            for (int lane = 0; lane < SIM_LANES; lane++)
                sums[lane / QUAD] += a[band][plane][lane] * b[plane][lane % QUAD];
        }
#pragma GCC unroll 32
        for (int lane = 0; lane < SIM_LANES; lane++) {
            products[0][lane] = sums[lane / QUAD][lane % QUAD];
            products[1][lane] = sums[lane / QUAD][QUAD + lane % QUAD];
        }
    }
}

static void add_halves(const sim_row *c, float (*products)[SIM_LANES], sim_row *d)
{
    sim_format f = sim_format_of(SIM_F16);
    for (unsigned l = 0; l < SIM_LANES; l++) {
        uint32_t low = sim_encode(f, sim_decode(f, c->u32[l]) + products[0][l], SIM_RN, false);
        uint32_t high =
            sim_encode(f, sim_decode(f, c->u32[l] >> 16) + products[1][l], SIM_RN, false);
        d->u32[l] = high << 16 | low;
    }
}

static void add_integers(const sim_row *c, const float *products, bool saturates, sim_row *d)
{
    for (unsigned l = 0; l < SIM_LANES; l++) {
        int64_t sum = (int64_t)c->s32[l] + (int32_t)products[l];
        if (saturates)
            sum = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
        d->u32[l] = (uint32_t)sum;
    }
}

SIM_VECTORISED static void add_floats(const sim_row *c, const float *products, sim_row *d)
{
    SIM_ALL_LANES (l) {
        float sum = c->f32[l] + products[l];
        d->u32[l] = isnan(sum) ? SIM_F32_NAN : sim_f32_bits(sum);
    }
}

static void accumulate(const sim_step *step, const shape *s, sim_row *results)
{
    float products[2 * MAX_BANDS][SIM_LANES] = {0};
    multiply(step, s, products);
    for (int i = 0, first = 0; i < step->instruction->output_count;
         i++, first += s->c_per_register) {
        const sim_row *c = sim_input(step, s->first_c + i);
        if (step->spelling->types[0] == SIM_F32)
            add_floats(c, products[first], &results[i]);
        else if (step->spelling->types[0] == SIM_F16)
            add_halves(c, products + first, &results[i]);
        else
            add_integers(c, products[first], step->spelling->has[SIM_SATFINITE], &results[i]);
    }
}

static void accumulate_doubles(const sim_step *step, const shape *s, sim_row *results)
{
    for (int i = 0; i < 2 * s->bands; i++) {
        for (int lane = 0; lane < SIM_LANES; lane++) {
            int row = lane / QUAD;
            int column = 2 * (lane % QUAD) + i % 2;
            double sum = sim_input(step, s->first_c + i)->f64[lane];
            for (int k = 0; k < QUAD * s->b_registers; k++)
                sum =
                    fma(sim_input(step, s->bands * (k / QUAD) + i / 2)->f64[QUAD * row + k % QUAD],
                        sim_input(step, s->first_b + k / QUAD)->f64[QUAD * column + k % QUAD], sum);
            results[i].f64[lane] = sum;
        }
    }
}

/* The lanes of one register of D that an undefined element of their row or column spoils. */
static sim_lanes spoiled_lanes(const sim_step *step, const shape *s, int output)
{
    const sim_operand *inputs = step->instruction->inputs;
    const sim_lanes *undefined = step->warp->undefined;
    int element = output * s->c_per_register;
    sim_lanes in_a = 0;
    sim_lanes in_b = 0;
    for (int j = 0; j < s->b_registers; j++) {
        in_a |= undefined[inputs[s->bands * j + element / 2].slot];
        in_b |= undefined[inputs[s->first_b + j].slot];
    }
    sim_lanes spoiled = undefined[inputs[s->first_c + output].slot];
    sim_lanes columns = (sim_lanes)sim_low_bits(QUAD * s->c_per_register) << QUAD * (element % 2);
    for (unsigned lane = 0; (in_a | in_b) && lane < SIM_LANES; lane++) {
        if (in_a >> (lane - lane % QUAD) & 0xF || in_b >> (2 * QUAD * (lane % QUAD)) & columns)
            spoiled |= sim_lane_bit(lane);
    }
    return spoiled;
}

static void multiply_accumulate(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    sim_warp *warp = step->warp;
    if (step->lanes != UINT32_MAX)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                  "this needs all 32 lanes, but has only 0x%08x", step->lanes);
    shape s = shape_of(step);
    sim_row results[2 * MAX_BANDS];
    if (step->spelling->types[0] == SIM_F64)
        accumulate_doubles(step, &s, results);
    else
        accumulate(step, &s, results);

    sim_lanes spoiled[2 * MAX_BANDS] = {0};
    int line = 0;
    for (int i = 0; i < instruction->output_count; i++) {
        spoiled[i] = spoiled_lanes(step, &s, i);
        line = spoiled[i] ? sim_undefined_source(step) : line;
    }
    for (int i = 0; i < instruction->output_count; i++) {
        sim_register_write(step, &instruction->outputs[i], &results[i]);
        SIM_EACH_LANE (lane, spoiled[i])
            sim_undefined_mark(warp, &instruction->outputs[i], lane, UINT64_MAX, line);
    }
    warp->launch->counts->matrix_instructions++;
    warp->launch->counts->matrix_multiply_adds +=
        (uint64_t)s.bands * GROUPS * GROUPS * QUAD * (uint64_t)s.planes;
}

/* clang-format off */
/* `c`, `a` and `b` are how many registers each takes. */
#define MMA(words, c, a, b, ...) \
    {"mma sync aligned row col " words, "={" #c "}b32 {" #a "}b32 {" #b "}b32 {" #c "}b32", \
     .execute = multiply_accumulate, .gathering = SIM_WARP, .needs = {__VA_ARGS__}}
#define MMA_F64(words, c, a, b, ...) \
    {"mma sync aligned row col " words " f64 f64 f64 f64 ?rn", \
     "={" #c "}0 {" #a "}0 {" #b "}0 {" #c "}0", \
     .execute = multiply_accumulate, .gathering = SIM_WARP, .needs = {__VA_ARGS__}}
/* clang-format on */

const sim_form sim_matrix_forms[] = {
    MMA("m16n8k8 f32 f16 f16 f32", 4, 2, 1, 70),
    MMA("m16n8k8 f16 f16 f16 f16", 2, 2, 1, 70),
    MMA("m16n8k16 f32 f16 f16 f32", 4, 4, 2, 70),
    MMA("m16n8k16 f16 f16 f16 f16", 2, 4, 2, 70),
    MMA("m16n8k8 f32 bf16 bf16 f32", 4, 2, 1, 70),
    MMA("m16n8k16 f32 bf16 bf16 f32", 4, 4, 2, 70),
    MMA("m16n8k4 f32 tf32 tf32 f32", 4, 2, 1, 70),
    MMA("m16n8k8 f32 tf32 tf32 f32", 4, 4, 2, 70),
    MMA("m8n8k16 ?satfinite s32 u8|s8 u8|s8 s32", 2, 1, 1, 70),
    MMA("m16n8k16 ?satfinite s32 u8|s8 u8|s8 s32", 4, 2, 1, 70),
    MMA("m16n8k32 ?satfinite s32 u8|s8 u8|s8 s32", 4, 4, 2, 70),
    MMA("m16n8k32 f32 e4m3|e5m2 e4m3|e5m2 f32", 4, 4, 2, 84, SIM_FP8),
    MMA("m16n8k32 f16 e4m3|e5m2 e4m3|e5m2 f16", 2, 4, 2, 87, SIM_FP8),
    MMA("m16n8k16 f32 e4m3|e5m2 e4m3|e5m2 f32", 4, 2, 1, 87, SIM_FP8),
    MMA("m16n8k16 f16 e4m3|e5m2 e4m3|e5m2 f16", 2, 2, 1, 87, SIM_FP8),
    MMA_F64("m8n8k4", 2, 1, 1, 70),
    MMA_F64("m16n8k4", 4, 2, 1, 78, SIM_LARGE_F64_MMA),
    MMA_F64("m16n8k8", 4, 4, 2, 78, SIM_LARGE_F64_MMA),
    MMA_F64("m16n8k16", 4, 8, 4, 78, SIM_LARGE_F64_MMA),
    {0},
};
