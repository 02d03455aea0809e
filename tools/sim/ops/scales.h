/* The scales that blocks of a factor's elements share, in mma.sync and in tcgen05.mma. */
#ifndef TW_SIM_SCALES_H
#define TW_SIM_SCALES_H

#include "ops/formats.h"

#include <math.h>

/* For each row of one instruction; 0 if its kind has none. */
static inline uint32_t sim_scale_count(const sim_spelling *s)
{
    if (s->mode == SIM_KIND_MXF4 || s->mode == SIM_KIND_MXF4NVF4)
        return s->has[SIM_FOUR_SCALES] || s->has[SIM_BLOCK16] ? 4 : 2;
    return s->mode == SIM_KIND_MXF8F6F4;
}

/* Of the lowest byte, which is ue8m0 if it is a power of two and otherwise ue4m3. */
static inline double sim_scale_value(uint32_t bits, bool is_power)
{
    int byte = (int)(bits & 0xFF);
    if (is_power)
        return byte == 0xFF ? NAN : ldexp(1, byte - 127);
    return sim_decode(sim_format_of(SIM_E4M3), bits & 0x7F);
}

#endif
