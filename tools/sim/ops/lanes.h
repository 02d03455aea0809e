/* Ways to write an instruction as an expression of one lane's inputs `a`, `b`, `c` and `d`. */
#ifndef TW_SIM_LANES_H
#define TW_SIM_LANES_H

#include "ops/tables.h"

#define SIM_MAYBE_UNUSED __attribute__((unused))

/* Also in scope: `bits`, `mask` with that many ones, and `sign`, the sign bit or 0 if the type is
   unsigned. `count` is the second input as a 32-bit register. */
#define SIM_WORD_LOOP(type, member, expression)                                        \
    do {                                                                               \
        typedef type word;                                                             \
        SIM_MAYBE_UNUSED const unsigned bits = (unsigned)v->spelling->bits;            \
        SIM_MAYBE_UNUSED const word mask = (word)sim_low_bits((int)bits);              \
        SIM_MAYBE_UNUSED const word sign = (word)v->spelling->is_signed << (bits - 1); \
        const sim_values rows = *v;                                                    \
        SIM_ALL_LANES (l) {                                                            \
            SIM_MAYBE_UNUSED word a = rows.in[0]->member[l];                           \
            SIM_MAYBE_UNUSED word b = rows.in[1]->member[l];                           \
            SIM_MAYBE_UNUSED word c = rows.in[2]->member[l];                           \
            SIM_MAYBE_UNUSED uint32_t count = rows.in[1]->u32[l];                      \
            rows.out[0]->member[l] = (word)(expression);                               \
        }                                                                              \
    } while (0)

/* For a common instruction whose operands are all of one width. */
#define SIM_WORD_OP(name, expression)                    \
    SIM_VECTORISED static void name(const sim_values *v) \
    {                                                    \
        if (v->spelling->bits == 64)                     \
            SIM_WORD_LOOP(uint64_t, u64, expression);    \
        else                                             \
            SIM_WORD_LOOP(uint32_t, u32, expression);    \
    }

/* One lane's inputs, each without the bits that its type does not have. */
typedef struct sim_scalars {
    uint64_t a;
    uint64_t b;
    uint64_t c;
    uint64_t d;
} sim_scalars;

typedef uint64_t sim_scalar_function(const sim_spelling *s, sim_scalars in);

void sim_compute_each_lane(const sim_values *v, sim_scalar_function *function);

/* For the rest. The body follows, with `s` and `in` as its parameters. */
#define SIM_SCALAR_OP(name)                       \
    static sim_scalar_function name##_in_lane;    \
    static void name(const sim_values *v)         \
    {                                             \
        sim_compute_each_lane(v, name##_in_lane); \
    }                                             \
    static uint64_t name##_in_lane(SIM_MAYBE_UNUSED const sim_spelling *s, sim_scalars in)

/* To 64 bits, by the sign if `is_signed`. */
SIM_INLINE uint64_t sim_extend(uint64_t value, int bits, bool is_signed)
{
    uint64_t sign = (uint64_t)is_signed << (bits - 1);
    return ((value & sim_low_bits(bits)) ^ sign) - sign;
}

#endif
