/* The approximate instructions. Without a seed they round correctly. With one, an inexact result
   errs by an amount that the seed and the inputs fix, within the bounds in NVIDIA's manual. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <math.h>

/* Before the final rounding, which may add half a unit in the last place. */
typedef struct {
    double relative;
    double absolute;
} error_bound;

/* From -1 to 1. */
static double wobble(uint64_t seed, uint32_t a, uint32_t b)
{
    uint64_t mixed = (seed * 0xD6E8FEB86659FD93U ^ a ^ (uint64_t)b << 32) * 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93U;
    return (double)(mixed >> 40) * 0x1p-23 - 1;
}

static double input(const sim_values *v, int index, unsigned lane)
{
    uint32_t bits = index < v->instruction->input_count ? v->in[index]->u32[lane] : 0;
    return sim_f32_value(v->spelling->has[SIM_FTZ] && !(bits & 0x7F800000) ? bits & 0x80000000
                                                                           : bits);
}

SIM_INLINE void approximate(const sim_values *v, double (*exact)(double a, double b),
                            error_bound bound, double limit)
{
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
        double a = input(v, 0, lane);
        double b = input(v, 1, lane);
        double value = exact(a, b);
        if (v->seed && isfinite(value) && (float)value != value) {
            value += wobble(v->seed, sim_f32_bits((float)a), sim_f32_bits((float)b)) *
                     fmax(fabs(value) * bound.relative, bound.absolute);
            value = fmax(-limit, fmin(value, limit));
        }
        uint32_t bits = isnan(value) ? SIM_F32_NAN : sim_f32_bits((float)value);
        v->out[0]->u32[lane] =
            v->spelling->has[SIM_FTZ] && !(bits & 0x7F800000) ? bits & 0x80000000 : bits;
    }
}

#define APPROXIMATE_OP(name, expression, relative, absolute, limit)               \
    static double name##_exactly(double a, SIM_MAYBE_UNUSED double b)             \
    {                                                                             \
        return (expression);                                                      \
    }                                                                             \
    static void name(const sim_values *v)                                         \
    {                                                                             \
        approximate(v, name##_exactly, (error_bound){relative, absolute}, limit); \
    }

APPROXIMATE_OP(reciprocal, 1 / a, 0x1p-25, 0, INFINITY)
APPROXIMATE_OP(divide_fully, a / b, 0x1.8p-24, 0, INFINITY)
/* This multiplies by a reciprocal that cannot be subnormal. */
APPROXIMATE_OP(divide, fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b, 0x1.8p-24, 0, INFINITY)
APPROXIMATE_OP(square_root, sqrt(a), 0x1p-24, 0, INFINITY)
APPROXIMATE_OP(reciprocal_root, 1 / sqrt(a), 0x1p-24, 0, INFINITY)
APPROXIMATE_OP(power_of_two, exp2(a), 0x1.8p-24, 0, INFINITY)
APPROXIMATE_OP(logarithm, log2(a), 0x1p-23, 0x1p-23, INFINITY)
APPROXIMATE_OP(sine, sin(a), 0, 0x1p-21, 1)
APPROXIMATE_OP(cosine, cos(a), 0, 0x1p-21, 1)
APPROXIMATE_OP(hyperbolic_tangent, tanh(a), 0x1.fp-12, 0, 1)

/* The .ftz forms of f64 read and write only the upper word. */
static uint64_t upper_word(uint64_t bits)
{
    if (isnan(sim_f64_value(bits)))
        return (uint64_t)INT32_MAX << 32;
    return bits >> 52 & 0x7FF ? bits >> 32 << 32 : bits >> 63 << 63;
}

SIM_SCALAR_OP(reciprocal_f64)
{
    return upper_word(sim_f64_bits(1 / sim_f64_value(upper_word(in.a))));
}

SIM_SCALAR_OP(reciprocal_root_f64)
{
    if (s->has[SIM_FTZ])
        return upper_word(sim_f64_bits(1 / sqrt(sim_f64_value(upper_word(in.a)))));
    return sim_f64_bits(1 / sqrt(sim_f64_value(in.a)));
}

const sim_form sim_approximate_forms[] = {
    {"rcp approx ?ftz f32", "=0 0", .compute = reciprocal},
    {"rcp approx ftz f64", "=0 0", .compute = reciprocal_f64},
    {"div approx ?ftz f32", "=0 0 0", .compute = divide},
    {"div full ?ftz f32", "=0 0 0", .compute = divide_fully},
    {"sqrt approx ?ftz f32", "=0 0", .compute = square_root},
    {"rsqrt approx ?ftz f32", "=0 0", .compute = reciprocal_root},
    {"rsqrt approx ?ftz f64", "=0 0", .compute = reciprocal_root_f64},
    {"ex2 approx ?ftz f32", "=0 0", .compute = power_of_two},
    {"lg2 approx ?ftz f32", "=0 0", .compute = logarithm},
    {"sin approx ?ftz f32", "=0 0", .compute = sine},
    {"cos approx ?ftz f32", "=0 0", .compute = cosine},
    {"tanh approx f32", "=0 0", .compute = hyperbolic_tangent},
    {0},
};
