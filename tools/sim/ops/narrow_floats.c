/* Arithmetic in f16 and bf16, single or in pairs: exact in double, then rounded once. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <math.h>

typedef double operation(const sim_spelling *s, double a, double b, double c);

static uint64_t apply(const sim_spelling *s, sim_scalars in, operation *function)
{
    sim_format f = sim_format_of(sim_types[s->types[0]].element);
    uint64_t result = 0;
    for (int shift = 0; shift < s->bits; shift += 16) {
        uint64_t inputs[3] = {in.a, in.b, in.c};
        double values[3];
        for (int i = 0; i < 3; i++) {
            uint32_t bits = (uint16_t)(inputs[i] >> shift);
            values[i] = sim_decode(f, s->has[SIM_FTZ] ? sim_flush(f, bits) : bits);
        }
        double value = sim_clamp(s, function(s, values[0], values[1], values[2]));
        uint32_t bits = sim_encode(f, value, SIM_RN, false);
        result |= (uint64_t)(s->has[SIM_FTZ] ? sim_flush(f, bits) : bits) << shift;
    }
    return result;
}

#define NARROW_OP(name, expression)                                                    \
    static double name##_exactly(SIM_MAYBE_UNUSED const sim_spelling *s, double a,     \
                                 SIM_MAYBE_UNUSED double b, SIM_MAYBE_UNUSED double c) \
    {                                                                                  \
        return (expression);                                                           \
    }                                                                                  \
    SIM_SCALAR_OP(name)                                                                \
    {                                                                                  \
        return apply(s, in, name##_exactly);                                           \
    }

static double choose(const sim_spelling *s, double a, double b, bool wants_greater)
{
    if (s->has[SIM_KEEP_NAN] && (isnan(a) || isnan(b)))
        return NAN;
    bool flips = s->has[SIM_XOR_SIGNS] && !signbit(a) != !signbit(b);
    if (s->has[SIM_ABS]) {
        a = fabs(a);
        b = fabs(b);
    }
    bool is_greater = a == b ? !signbit(a) : a > b;
    double chosen = isnan(b) || (!isnan(a) && is_greater == wants_greater) ? a : b;
    return flips ? -chosen : chosen;
}

NARROW_OP(add, sim_add_to_odd(a, b))
NARROW_OP(subtract, sim_add_to_odd(a, -b))
NARROW_OP(multiply, (a * b))
NARROW_OP(multiply_add, sim_add_to_odd((a * b), c))
NARROW_OP(negate, -a)
NARROW_OP(absolute, fabs(a))
NARROW_OP(minimum, choose(s, a, b, false))
NARROW_OP(maximum, choose(s, a, b, true))
NARROW_OP(power_of_two, exp2(a))
NARROW_OP(hyperbolic_tangent, tanh(a))

#define HALF " f16|f16x2"
#define BRAIN " bf16|bf16x2"
#define NEWER .needs = {78, SIM_BF16_ARITHMETIC}

const sim_form sim_narrow_float_forms[] = {
    {"add ?rn ?ftz ?sat" HALF, "=0 0 0", .compute = add},
    {"add ?rn" BRAIN, "=0 0 0", .compute = add, NEWER},
    {"sub ?rn ?ftz ?sat" HALF, "=0 0 0", .compute = subtract},
    {"sub ?rn" BRAIN, "=0 0 0", .compute = subtract, NEWER},
    {"mul ?rn ?ftz ?sat" HALF, "=0 0 0", .compute = multiply},
    {"mul ?rn" BRAIN, "=0 0 0", .compute = multiply, NEWER},
    {"fma rn ?ftz ?sat|relu" HALF, "=0 0 0 0", .compute = multiply_add},
    {"fma rn ?relu" BRAIN, "=0 0 0 0", .compute = multiply_add},
    {"neg ?ftz" HALF, "=0 0", .compute = negate},
    {"neg" BRAIN, "=0 0", .compute = negate},
    {"abs ?ftz" HALF, "=0 0", .compute = absolute},
    {"abs" BRAIN, "=0 0", .compute = absolute},
    {"min ?ftz ?NaN" HALF, "=0 0 0", .compute = minimum},
    {"min ?ftz ?NaN xorsign abs" HALF, "=0 0 0", .compute = minimum},
    {"min ?NaN" BRAIN, "=0 0 0", .compute = minimum},
    {"min ?NaN xorsign abs" BRAIN, "=0 0 0", .compute = minimum},
    {"max ?ftz ?NaN" HALF, "=0 0 0", .compute = maximum},
    {"max ?ftz ?NaN xorsign abs" HALF, "=0 0 0", .compute = maximum},
    {"max ?NaN" BRAIN, "=0 0 0", .compute = maximum},
    {"max ?NaN xorsign abs" BRAIN, "=0 0 0", .compute = maximum},
    {"ex2 approx" HALF, "=0 0", .compute = power_of_two},
    {"ex2 approx ftz" BRAIN, "=0 0", .compute = power_of_two, NEWER},
    {"tanh approx" HALF, "=0 0", .compute = hyperbolic_tangent},
    {"tanh approx" BRAIN, "=0 0", .compute = hyperbolic_tangent, NEWER},
    {0},
};
