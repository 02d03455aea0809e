/* The arithmetic of wgmma. With lane = 4g + t, elements 4j and 4j + 1 of D are columns 8j + 2t and
   the next of the warp's row g, and elements 4j + 2 and 4j + 3 the same of row g + 8. */
#include "ops/formats.h"
#include "ops/warpgroup.h"

#include <math.h>

enum {
    QUAD = 4,
    BAND_ROWS = 8,
    TILE_COLUMNS = 8,
    /* Hopper is reported to keep about 14 bits of a sum of fp8 products. */
    FP8_SUM_DROPPED = (1 << 10) - 1
};

typedef float eight_floats __attribute__((vector_size(32)));

/* Returns how many there are. Integers, and sums of a row of their products, are exact in float. */
SIM_INLINE int decode_row(const sim_factor *factor, int row, float *restrict values)
{
    union {
        uint8_t u8[SIM_DEPTH_BYTES];
        uint16_t u16[SIM_DEPTH_BYTES / 2];
        uint32_t u32[SIM_DEPTH_BYTES / 4];
    } held;
    memcpy(&held, factor->bytes[row], sizeof held);
    sim_type type = factor->type;
    if (type == SIM_TF32) {
        for (int k = 0; k < TW_COUNT_OF(held.u32); k++)
            values[k] = sim_f32_value(held.u32[k] & 0xFFFFE000);
    } else if (type == SIM_BF16) {
        for (int k = 0; k < TW_COUNT_OF(held.u16); k++)
            values[k] = sim_f32_value((uint32_t)held.u16[k] << 16);
    } else if (type == SIM_F16) {
        sim_format f = sim_format_of(type);
        for (int k = 0; k < TW_COUNT_OF(held.u16); k++)
            values[k] = sim_decode(f, held.u16[k]);
    } else if (sim_types[type].kind == SIM_FLOAT) {
        sim_format f = sim_format_of(type);
        for (int k = 0; k < TW_COUNT_OF(held.u8); k++)
            values[k] = sim_decode(f, held.u8[k]);
    } else {
        int32_t sign = type == SIM_S8 ? 0x80 : 0;
        for (int k = 0; k < TW_COUNT_OF(held.u8); k++)
            values[k] = (float)((held.u8[k] ^ sign) - sign);
    }
    return 8 * SIM_DEPTH_BYTES / sim_types[type].bits;
}

/* Gives the products of eight columns, as four elements of D in every lane. */
SIM_INLINE void multiply_tile(float (*left)[SIM_DEPTH_BYTES], const sim_factor *b, int first_column,
                              float (*products)[SIM_LANES])
{
    eight_floats right[SIM_DEPTH_BYTES];
    int depth = 0;
    for (int column = 0; column < TILE_COLUMNS; column++) {
        float values[SIM_DEPTH_BYTES];
        depth = decode_row(b, first_column + column, values);
        for (int k = 0; k < depth; k++)
            right[k][column] = values[k];
    }
    for (int band = 0; band < 2; band++, left += BAND_ROWS, products += 2) {
        eight_floats sums[BAND_ROWS] = {0};
        for (int k = 0; k < depth; k++) {
#pragma GCC unroll 8
            for (int row = 0; row < BAND_ROWS; row++)
                sums[row] += left[row][k] * right[k];
        }
#pragma GCC unroll 32
        for (int lane = 0; lane < SIM_LANES; lane++) {
            int column = 2 * (lane % QUAD);
            products[0][lane] = sums[lane / QUAD][column];
            products[1][lane] = sums[lane / QUAD][column + 1];
        }
    }
}

SIM_INLINE void add_floats(sim_row *d, const float *products, uint32_t kept_bits)
{
    SIM_ALL_LANES (l) {
        float sum = d->f32[l] + products[l];
        d->u32[l] = isnan(sum) ? SIM_F32_NAN : sim_f32_bits(sum) & kept_bits;
    }
}

static void add_halves(sim_row *d, float (*products)[SIM_LANES])
{
    sim_format f = sim_format_of(SIM_F16);
    for (unsigned l = 0; l < SIM_LANES; l++) {
        uint32_t low = sim_encode(f, sim_decode(f, d->u32[l]) + products[0][l], SIM_RN, false);
        uint32_t high =
            sim_encode(f, sim_decode(f, d->u32[l] >> 16) + products[1][l], SIM_RN, false);
        d->u32[l] = high << 16 | low;
    }
}

static void add_integers(sim_row *d, const float *products, bool saturates)
{
    for (unsigned l = 0; l < SIM_LANES; l++) {
        int64_t sum = (int64_t)d->s32[l] + (int32_t)products[l];
        if (saturates)
            sum = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
        d->u32[l] = (uint32_t)sum;
    }
}

/* An undefined element of a row or a column spoils all of its sums. */
static void spoil(const sim_step *step, const sim_factor *a, const sim_factor *b, int per_register)
{
    const sim_instruction *instruction = step->instruction;
    if (!memchr(a->is_undefined, true, SIM_WARP_ROWS) &&
        !memchr(b->is_undefined, true, (size_t)step->spelling->number))
        return;
    for (int i = 0; i < instruction->output_count * per_register; i++) {
        for (int lane = 0; lane < SIM_LANES; lane++) {
            if (a->is_undefined[i / 2 % 2 * BAND_ROWS + lane / QUAD] ||
                b->is_undefined[i / 4 * TILE_COLUMNS + lane % QUAD * 2 + i % 2])
                sim_undefined_mark(step->warp, &instruction->outputs[i / per_register],
                                   (unsigned)lane, UINT64_MAX, instruction->line);
        }
    }
}

SIM_VECTORISED static void accumulate(const sim_step *step, const sim_factor *a,
                                      const sim_factor *b, int per_register)
{
    float left[SIM_WARP_ROWS][SIM_DEPTH_BYTES];
    for (int row = 0; row < SIM_WARP_ROWS; row++) {
        int depth = decode_row(a, row, left[row]);
        for (int k = 0; a->is_negated != b->is_negated && k < depth; k++)
            left[row][k] = -left[row][k];
    }
    sim_type type = step->spelling->types[0];
    bool is_cut = step->warp->launch->request->settings.seed && sim_types[a->type].bits == 8;
    const sim_operand *output = step->instruction->outputs;
    for (int column = 0; column < step->spelling->number; column += TILE_COLUMNS) {
        float products[4][SIM_LANES];
        multiply_tile(left, b, column, products);
        for (int i = 0; i < 4; i += per_register) {
            sim_row *d = sim_register(step->warp, output++);
            if (type == SIM_F32)
                add_floats(d, products[i], is_cut ? ~(uint32_t)FP8_SUM_DROPPED : UINT32_MAX);
            else if (type == SIM_F16)
                add_halves(d, products + i);
            else
                add_integers(d, products[i], step->spelling->has[SIM_SATFINITE]);
        }
    }
}

void sim_warpgroup_multiply(const sim_step *step, const sim_factor *a, const sim_factor *b,
                            bool adds)
{
    const sim_instruction *instruction = step->instruction;
    for (int i = 0; !adds && i < instruction->output_count; i++)
        sim_register_fill(step, &instruction->outputs[i], 0);
    int per_register = step->spelling->types[0] == SIM_F16 ? 2 : 1;
    accumulate(step, a, b, per_register);
    spoil(step, a, b, per_register);
}
