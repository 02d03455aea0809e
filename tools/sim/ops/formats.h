/* The floating-point formats, by way of double, which holds each of their values exactly. */
#ifndef TW_SIM_FORMATS_H
#define TW_SIM_FORMATS_H

#include "run/registers.h"

#include <string.h>

#define SIM_F32_NAN 0x7FFFFFFFU

typedef struct sim_format {
    int exponent_bits;
    int mantissa_bits;
    uint32_t largest;  /* the finite magnitude, as bits */
    uint32_t infinity; /* or `largest`, if there is none */
    uint32_t nan;      /* likewise */
} sim_format;

/* For a float type of one element and at most 32 bits. A tf32 here is its top 19 bits. */
sim_format sim_format_of(sim_type type);

SIM_INLINE uint32_t sim_f32_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SIM_INLINE float sim_f32_value(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SIM_INLINE uint64_t sim_f64_bits(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SIM_INLINE double sim_f64_value(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Takes any bits above the format's own. Has no branches, so that loops over it vectorise. */
SIM_INLINE float sim_decode(sim_format f, uint32_t bits)
{
    int width = f.exponent_bits + f.mantissa_bits;
    uint32_t bias = (1U << (f.exponent_bits - 1)) - 1;
    uint32_t magnitude = bits & ((1U << width) - 1);
    uint32_t sign = bits >> width << 31;
    uint32_t normal = (magnitude << (23 - f.mantissa_bits)) + ((127 - bias) << 23);
    float least_normal = sim_f32_value((128 - bias) << 23);
    uint32_t subnormal = sim_f32_bits(sim_f32_value(normal + (1U << 23)) - least_normal);
    uint32_t special = magnitude == f.infinity ? 0x7F800000 : SIM_F32_NAN;
    uint32_t finite = magnitude >> f.mantissa_bits ? normal : subnormal;
    return sim_f32_value((magnitude > f.largest ? special : finite) | sign);
}

/* What to add before `dropped` bits are cut off. */
SIM_INLINE uint64_t sim_rounding_step(sim_word rounding, bool is_negative, uint64_t digits,
                                      uint64_t dropped)
{
    uint64_t below_half = UINT64_MAX >> 1 >> (64 - dropped);
    if (rounding == SIM_RN)
        return below_half + (digits >> dropped & 1);
    if (rounding == SIM_RNA)
        return below_half + 1;
    return rounding == (is_negative ? SIM_RM : SIM_RP) ? 2 * below_half + 1 : 0;
}

/* `rounding` is one of the five for floats. If it is a constant, loops over this vectorise. */
SIM_INLINE uint32_t sim_encode_inline(sim_format f, double value, sim_word rounding,
                                      bool stays_finite)
{
    uint64_t bits = sim_f64_bits(value);
    uint64_t sign = bits >> 63 << (f.exponent_bits + f.mantissa_bits);
    int64_t own_exponent = (int64_t)(bits >> 52 & 0x7FF);
    uint64_t digits = (bits & sim_low_bits(52)) | (own_exponent ? (uint64_t)1 << 52 : 0);
    /* Counted from the format's least normal exponent. */
    int64_t exponent = own_exponent - 1023 + (1 << (f.exponent_bits - 1)) - 2;
    int64_t excess = 52 - f.mantissa_bits - (exponent < 0 ? exponent : 0);
    uint64_t dropped = (uint64_t)(excess < 62 ? excess : 62);
    uint64_t step = sim_rounding_step(rounding, bits >> 63, digits, dropped);
    uint64_t magnitude =
        ((digits + step) >> dropped) + ((uint64_t)(exponent > 0 ? exponent : 0) << f.mantissa_bits);
    uint64_t highest = stays_finite ? f.largest : f.infinity;
    uint64_t overflowed = ((step != 0) | (own_exponent == 0x7FF)) ? highest : f.largest;
    uint64_t result = sign | ((int64_t)magnitude > (int64_t)f.largest ? overflowed : magnitude);
    return (uint32_t)(value != value ? f.nan : result);
}

uint32_t sim_encode(sim_format f, double value, sim_word rounding, bool stays_finite);
/* Makes a subnormal a zero of its sign. */
uint32_t sim_flush(sim_format f, uint32_t bits);
/* The sum, with its last bit set if it is inexact, so that rounding it again is harmless. */
double sim_add_to_odd(double a, double b);
/* What .sat and .relu do to a result. */
double sim_clamp(const sim_spelling *s, double value);

/* Sets the host's rounding. Whoever changes it must put it back with SIM_RN. */
void sim_set_rounding(sim_word rounding);

#endif
