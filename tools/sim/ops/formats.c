#include "ops/formats.h"

#include <fenv.h>
#include <math.h>

sim_format sim_format_of(sim_type type)
{
    static const sim_format formats[SIM_TYPE_COUNT] = {
        [SIM_F32] = {8, 23, 0x7F7FFFFF, 0x7F800000, SIM_F32_NAN},
        [SIM_TF32] = {8, 10, 0x3FBFF, 0x3FC00, 0x3FFFF},
        [SIM_BF16] = {8, 7, 0x7F7F, 0x7F80, 0x7FFF},
        [SIM_F16] = {5, 10, 0x7BFF, 0x7C00, 0x7FFF},
        [SIM_E5M2] = {5, 2, 0x7B, 0x7C, 0x7F},
        [SIM_E4M3] = {4, 3, 0x7E, 0x7E, 0x7F},
        [SIM_E3M2] = {3, 2, 0x1F, 0x1F, 0x1F},
        [SIM_E2M3] = {2, 3, 0x1F, 0x1F, 0x1F},
        [SIM_E2M1] = {2, 1, 0x7, 0x7, 0x7},
    };
    return formats[type];
}

uint32_t sim_encode(sim_format f, double value, sim_word rounding, bool stays_finite)
{
    return sim_encode_inline(f, value, rounding, stays_finite);
}

uint32_t sim_flush(sim_format f, uint32_t bits)
{
    uint32_t exponent = bits >> f.mantissa_bits & ((1U << f.exponent_bits) - 1);
    return exponent ? bits : bits >> f.mantissa_bits << f.mantissa_bits;
}

double sim_add_to_odd(double a, double b)
{
    double sum = a + b;
    double part_of_b = sum - a;
    double error = (a - (sum - part_of_b)) + (b - part_of_b);
    if (!isfinite(sum) || error == 0 || sim_f64_bits(sum) & 1)
        return sum;
    return nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

double sim_clamp(const sim_spelling *s, double value)
{
    if (s->has[SIM_SAT])
        return value > 1 ? 1 : value > 0 ? value : 0;
    return s->has[SIM_RELU] && value <= 0 ? 0 : value;
}

void sim_set_rounding(sim_word rounding)
{
    (void)fesetround(rounding == SIM_RZ   ? FE_TOWARDZERO
                     : rounding == SIM_RM ? FE_DOWNWARD
                     : rounding == SIM_RP ? FE_UPWARD
                                          : FE_TONEAREST);
}
