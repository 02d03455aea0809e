/* Conversions. Each reads its source into 64-bit integers or doubles, and writes from those. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <math.h>

SIM_INLINE void read_integers(const sim_values *v, sim_row *restrict values)
{
    const sim_type_facts *from = &sim_types[v->spelling->types[1]];
    const sim_row *in = v->in[0];
    int bits = from->bits;
    bool is_signed = from->kind == SIM_SIGNED;
    if (v->instruction->inputs[0].is_wide) {
        SIM_ALL_LANES (l)
            values->u64[l] = sim_extend(in->u64[l], bits, is_signed);
    } else {
        SIM_ALL_LANES (l)
            values->u64[l] = sim_extend(in->u32[l], bits, is_signed);
    }
}

/* A register that is wider than the type takes the value extended. */
SIM_INLINE void write_result(const sim_values *v, const sim_row *restrict values)
{
    sim_row *out = v->out[0];
    int bits = v->spelling->bits;
    bool is_signed = v->spelling->is_signed;
    if (v->instruction->outputs[0].is_wide) {
        SIM_ALL_LANES (l)
            out->u64[l] = sim_extend(values->u64[l], bits, is_signed);
    } else {
        SIM_ALL_LANES (l)
            out->u32[l] = (uint32_t)sim_extend(values->u64[l], bits, is_signed);
    }
}

/* Of one input, the element that starts `shift` bits up. */
SIM_VECTORISED static void read_floats(const sim_values *v, int input, int shift,
                                       sim_row *restrict values)
{
    sim_type type = sim_types[v->spelling->types[1]].element;
    const sim_row *in = v->in[input];
    sim_row narrowed;
    if (type == SIM_F64) {
        *values = *in;
        return;
    }
    if (v->instruction->inputs[input].is_wide) {
        SIM_ALL_LANES (l)
            narrowed.u32[l] = (uint32_t)in->u64[l];
        in = &narrowed;
    }
    sim_format f = sim_format_of(type);
    if (type != SIM_F32) {
        SIM_ALL_LANES (l)
            values->f64[l] = sim_decode(f, in->u32[l] >> shift);
    } else if (v->spelling->has[SIM_FTZ]) {
        SIM_ALL_LANES (l)
            values->f64[l] = sim_f32_value(sim_flush(f, in->u32[l]));
    } else {
        SIM_ALL_LANES (l)
            values->f64[l] = in->f32[l];
    }
}

/* Turns doubles into the bits of the result's elements. */
SIM_VECTORISED static void encode_floats(const sim_spelling *s, sim_row *values)
{
    sim_type type = sim_types[s->types[0]].element;
    for (unsigned l = 0; (s->has[SIM_SAT] || s->has[SIM_RELU]) && l < SIM_LANES; l++)
        values->f64[l] = sim_clamp(s, values->f64[l]);
    if (type == SIM_F64)
        return;
    bool is_directed = s->rounding == SIM_RZ || s->rounding == SIM_RM || s->rounding == SIM_RP;
    if (type == SIM_F32 && !is_directed && !s->has[SIM_FTZ]) {
        SIM_ALL_LANES (l) {
            float value = (float)values->f64[l];
            values->u64[l] = isnan(value) ? SIM_F32_NAN : sim_f32_bits(value);
        }
        return;
    }
    sim_format f = sim_format_of(type);
    sim_word rounding = is_directed || s->rounding == SIM_RNA ? s->rounding : SIM_RN;
    if (rounding == SIM_RN && sim_types[type].bits < 32) {
        bool stays_finite = s->has[SIM_SATFINITE];
        SIM_ALL_LANES (l)
            values->u64[l] = sim_encode_inline(f, values->f64[l], SIM_RN, stays_finite);
        return;
    }
    for (unsigned l = 0; l < SIM_LANES; l++) {
        uint32_t bits = sim_encode(f, values->f64[l], rounding, s->has[SIM_SATFINITE]);
        bits = type == SIM_F32 && s->has[SIM_FTZ] ? sim_flush(f, bits) : bits;
        values->u64[l] = type == SIM_TF32 ? bits << 13 : bits;
    }
}

SIM_VECTORISED static void round_to_integers(sim_word rounding, sim_row *values)
{
    if (rounding == SIM_RNI) {
        SIM_ALL_LANES (l)
            values->f64[l] = nearbyint(values->f64[l]);
    } else if (rounding == SIM_RZI) {
        SIM_ALL_LANES (l)
            values->f64[l] = trunc(values->f64[l]);
    } else if (rounding == SIM_RMI) {
        SIM_ALL_LANES (l)
            values->f64[l] = floor(values->f64[l]);
    } else if (rounding == SIM_RPI) {
        SIM_ALL_LANES (l)
            values->f64[l] = ceil(values->f64[l]);
    }
}

SIM_VECTORISED static void resize_integer(const sim_values *v)
{
    sim_row values;
    read_integers(v, &values);
    write_result(v, &values);
}

static void saturate_integer(const sim_values *v)
{
    const sim_spelling *s = v->spelling;
    uint64_t highest = sim_low_bits(s->bits - s->is_signed);
    int64_t lowest = s->is_signed ? -(int64_t)highest - 1 : 0;
    sim_row values;
    read_integers(v, &values);
    for (unsigned l = 0; l < SIM_LANES; l++) {
        if (sim_types[s->types[1]].kind == SIM_SIGNED && values.s64[l] < 0)
            values.s64[l] = values.s64[l] < lowest ? lowest : values.s64[l];
        else if (values.u64[l] > highest)
            values.u64[l] = highest;
    }
    write_result(v, &values);
}

/* A 64-bit integer, rounded to double as the instruction asks if that is its result's type, and
   otherwise so that rounding again gives what rounding once would. */
static double long_to_double(const sim_spelling *s, uint64_t bits)
{
    bool is_negative = s->types[1] == SIM_S64 && bits >> 63;
    uint64_t magnitude = is_negative ? 0 - bits : bits;
    int dropped = magnitude >> 53 ? 11 - __builtin_clzll(magnitude) : 0;
    uint64_t kept = magnitude >> dropped;
    uint64_t rest = magnitude & sim_low_bits(dropped);
    uint64_t unit = (uint64_t)1 << dropped;
    if (s->types[0] != SIM_F64)
        kept |= rest != 0;
    else if (s->rounding == SIM_RN)
        kept += 2 * rest + (kept & 1) > unit;
    else
        kept += rest && s->rounding == (is_negative ? SIM_RM : SIM_RP);
    double value = (double)(int64_t)kept * (double)(int64_t)unit;
    return is_negative ? -value : value;
}

static void integer_to_float(const sim_values *v)
{
    bool is_long = sim_types[v->spelling->types[1]].bits == 64;
    sim_row values;
    read_integers(v, &values);
    for (unsigned l = 0; l < SIM_LANES; l++)
        values.f64[l] =
            is_long ? long_to_double(v->spelling, values.u64[l]) : (double)values.s64[l];
    encode_floats(v->spelling, &values);
    write_result(v, &values);
}

static void float_to_integer(const sim_values *v)
{
    const sim_spelling *s = v->spelling;
    uint64_t highest = sim_low_bits(s->bits - s->is_signed);
    double beyond = ldexp(1, s->bits - s->is_signed);
    double lowest = s->is_signed ? -beyond : 0;
    uint64_t for_nan = s->types[1] == SIM_F64 || s->bits == 64 ? (uint64_t)1 << (s->bits - 1) : 0;
    sim_row values;
    read_floats(v, 0, 0, &values);
    round_to_integers(s->rounding, &values);
    for (unsigned l = 0; l < SIM_LANES; l++) {
        double value = values.f64[l] < lowest ? lowest : values.f64[l];
        if (isnan(value))
            values.u64[l] = for_nan;
        else if (value >= beyond)
            values.u64[l] = highest;
        else
            values.u64[l] = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    }
    write_result(v, &values);
}

SIM_VECTORISED static void float_to_float(const sim_values *v)
{
    sim_row values;
    read_floats(v, 0, 0, &values);
    round_to_integers(v->spelling->rounding, &values);
    encode_floats(v->spelling, &values);
    write_result(v, &values);
}

/* Of two sources, the first becomes the upper element. */
SIM_VECTORISED static void pair_to_pair(const sim_values *v)
{
    const sim_spelling *s = v->spelling;
    bool has_two = v->instruction->input_count == 2;
    sim_row low;
    sim_row high;
    read_floats(v, has_two ? 1 : 0, 0, &low);
    read_floats(v, 0, has_two ? 0 : sim_types[s->types[1]].bits / 2, &high);
    encode_floats(s, &low);
    encode_floats(s, &high);
    int shift = s->bits / 2;
    SIM_ALL_LANES (l)
        low.u64[l] |= high.u64[l] << shift;
    write_result(v, &low);
}

#define INTEGERS "u8|s8|" SIM_INTEGERS
#define TO_INTEGER "rni|rzi|rmi|rpi"
#define FP8 "e4m3x2|e5m2x2"
#define MICRO "e2m1x2|e2m3x2|e3m2x2"
#define ONE "=~0 ~1"
#define TWO "=~0 1 1"
#define WITH_BF16 .needs = {78, SIM_BF16_ARITHMETIC}
#define WITH_FP8 .needs = {78, SIM_FP8}
#define WITH_MICRO .needs = {86, SIM_MICROSCALING_FORMATS}

const sim_form sim_conversion_forms[] = {
    {"cvt " INTEGERS " " INTEGERS, "=~0 ~&1", .compute = resize_integer,
     .spreading = SIM_MOVES_ONE},
    /* Only where some value would not fit. */
    {"cvt sat u8 s8|u16|s16|u32|s32|u64|s64", ONE, .compute = saturate_integer},
    {"cvt sat s8 u8|u16|s16|u32|s32|u64|s64", ONE, .compute = saturate_integer},
    {"cvt sat u16 s8|s16|u32|s32|u64|s64", ONE, .compute = saturate_integer},
    {"cvt sat s16 u16|u32|s32|u64|s64", ONE, .compute = saturate_integer},
    {"cvt sat u32 s8|s16|s32|u64|s64", ONE, .compute = saturate_integer},
    {"cvt sat s32 u32|u64|s64", ONE, .compute = saturate_integer},
    {"cvt sat u64 s8|s16|s32|s64", ONE, .compute = saturate_integer},
    {"cvt sat s64 u64", ONE, .compute = saturate_integer},

    {"cvt " SIM_ROUNDINGS " ?ftz ?sat f32 " INTEGERS, ONE, .compute = integer_to_float},
    {"cvt " SIM_ROUNDINGS " ?sat f16|f64 " INTEGERS, ONE, .compute = integer_to_float},
    {"cvt " SIM_ROUNDINGS " bf16 " INTEGERS, ONE, .compute = integer_to_float, WITH_BF16},
    {"cvt " TO_INTEGER " ?ftz ?sat " INTEGERS " f32", ONE, .compute = float_to_integer},
    {"cvt " TO_INTEGER " ?sat " INTEGERS " f16|f64", ONE, .compute = float_to_integer},
    {"cvt " TO_INTEGER " " INTEGERS " bf16", ONE, .compute = float_to_integer, WITH_BF16},

    {"cvt ?" TO_INTEGER " ?sat f16 f16", ONE, .compute = float_to_float},
    {"cvt ?" TO_INTEGER " ?ftz ?sat f32 f32", ONE, .compute = float_to_float},
    {"cvt ?" TO_INTEGER " ?sat f64 f64", ONE, .compute = float_to_float},
    {"cvt ?" TO_INTEGER " bf16 bf16", ONE, .compute = float_to_float, WITH_BF16},

    {"cvt ?ftz ?sat f32 f16", ONE, .compute = float_to_float},
    {"cvt ?sat f64 f16", ONE, .compute = float_to_float},
    {"cvt ?ftz ?sat f64 f32", ONE, .compute = float_to_float},
    {"cvt ?" SIM_ROUNDINGS " f32 bf16", ONE, .compute = float_to_float, .needs = {71}},
    {"cvt ftz f32 bf16", ONE, .compute = float_to_float, WITH_BF16},
    {"cvt f64 bf16", ONE, .compute = float_to_float, WITH_BF16},
    {"cvt ?" SIM_ROUNDINGS " f16 bf16", ONE, .compute = float_to_float, WITH_BF16},
    {"cvt ?" SIM_ROUNDINGS " bf16 f16", ONE, .compute = float_to_float, WITH_BF16},

    {"cvt " SIM_ROUNDINGS " ?ftz ?sat f32 f64", ONE, .compute = float_to_float},
    {"cvt " SIM_ROUNDINGS " ?ftz ?sat f16 f32", ONE, .compute = float_to_float},
    {"cvt " SIM_ROUNDINGS " ?sat f16 f64", ONE, .compute = float_to_float},
    {"cvt rn|rz ?relu f16|bf16 f32", ONE, .compute = float_to_float},
    {"cvt rn|rz ?relu satfinite f16|bf16 f32", ONE, .compute = float_to_float, .needs = {81}},
    {"cvt " SIM_ROUNDINGS " ?ftz bf16 f32", ONE, .compute = float_to_float},
    {"cvt " SIM_ROUNDINGS " bf16 f64", ONE, .compute = float_to_float, WITH_BF16},

    {"cvt rna tf32 f32", ONE, .compute = float_to_float},
    {"cvt rna satfinite tf32 f32", ONE, .compute = float_to_float, .needs = {81}},
    {"cvt rn|rz ?relu tf32 f32", ONE, .compute = float_to_float, .needs = {78, SIM_TF32_ROUNDING}},
    {"cvt rn|rz ?relu satfinite tf32 f32", ONE, .compute = float_to_float,
     .needs = {86, SIM_TF32_SATURATION}},

    {"cvt rn|rz ?relu f16x2|bf16x2 f32", TWO, .compute = pair_to_pair},
    {"cvt rn|rz ?relu satfinite f16x2|bf16x2 f32", TWO, .compute = pair_to_pair, .needs = {81}},
    {"cvt rn satfinite ?relu " FP8 " f32", TWO, .compute = pair_to_pair, WITH_FP8},
    {"cvt rn satfinite ?relu " FP8 " f16x2", ONE, .compute = pair_to_pair, WITH_FP8},
    {"cvt rn ?relu f16x2 " FP8, ONE, .compute = pair_to_pair, WITH_FP8},
    {"cvt rn satfinite ?relu " MICRO " f32", TWO, .compute = pair_to_pair, WITH_MICRO},
    {"cvt rn ?relu f16x2 " MICRO, ONE, .compute = pair_to_pair, WITH_MICRO},
    {0},
};
