/* Correctly rounded arithmetic in f32 and f64, done by the host's own. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <tgmath.h>

SIM_INLINE uint32_t f32_result(float value)
{
    return isnan(value) ? SIM_F32_NAN : sim_f32_bits(value);
}

#define FLOAT_LOOP(type, member, result, finish, expression) \
    SIM_ALL_LANES (l) {                                      \
        type a = rows.in[0]->member[l];                      \
        SIM_MAYBE_UNUSED type b = rows.in[1]->member[l];     \
        SIM_MAYBE_UNUSED type c = rows.in[2]->member[l];     \
        rows.out[0]->result[l] = finish(expression);         \
    }

/* Defines the instruction with no modifier but .rn, and `name_modified` for the rest. */
#define FLOAT_OP(name, expression)                                 \
    SIM_VECTORISED static void name(const sim_values *v)           \
    {                                                              \
        const sim_values rows = *v;                                \
        if (v->spelling->types[0] == SIM_F64) {                    \
            FLOAT_LOOP(double, f64, u64, sim_f64_bits, expression) \
        } else {                                                   \
            FLOAT_LOOP(float, f32, u32, f32_result, expression)    \
        }                                                          \
    }                                                              \
    static void name##_modified(const sim_values *v)               \
    {                                                              \
        run_modified(v, name);                                     \
    }

SIM_INLINE uint32_t flushed(uint32_t bits, bool flushes)
{
    return flushes && !(bits & 0x7F800000) ? bits & 0x80000000 : bits;
}

static void run_rounded(const sim_values *v, sim_compute *plain)
{
    sim_word rounding = v->spelling->rounding;
    bool is_directed = rounding && rounding != SIM_RN;
    if (is_directed)
        sim_set_rounding(rounding);
    plain(v);
    if (is_directed)
        sim_set_rounding(SIM_RN);
}

/* Computes one f32 element of the result, which is the whole of it unless the type is a pair. */
static void run_element(const sim_values *v, sim_compute *plain, int shift, sim_row *result)
{
    const sim_spelling *s = v->spelling;
    bool flushes = s->has[SIM_FTZ];
    sim_row inputs[SIM_MAX_COMPUTED];
    sim_values element = *v;
    for (int i = 0; i < v->instruction->input_count; i++) {
        for (unsigned l = 0; l < SIM_LANES; l++) {
            uint32_t bits =
                s->bits == 64 ? (uint32_t)(v->in[i]->u64[l] >> shift) : v->in[i]->u32[l];
            inputs[i].u32[l] = flushed(bits, flushes);
        }
        element.in[i] = &inputs[i];
    }
    element.out[0] = result;
    run_rounded(&element, plain);
    SIM_ALL_LANES (l)
        result->u32[l] = flushed(result->u32[l], flushes);
    for (unsigned l = 0; s->has[SIM_SAT] && l < SIM_LANES; l++)
        result->f32[l] = (float)sim_clamp(s, result->f32[l]);
}

static void run_modified(const sim_values *v, sim_compute *plain)
{
    if (v->spelling->types[0] == SIM_F64) {
        run_rounded(v, plain);
    } else if (v->spelling->types[0] == SIM_F32) {
        run_element(v, plain, 0, v->out[0]);
    } else {
        sim_row low = {0};
        sim_row high = {0};
        run_element(v, plain, 0, &low);
        run_element(v, plain, 32, &high);
        SIM_ALL_LANES (l)
            v->out[0]->u64[l] = (uint64_t)high.u32[l] << 32 | low.u32[l];
    }
}

FLOAT_OP(add, a + b)
FLOAT_OP(subtract, a - b)
FLOAT_OP(multiply, (a * b))
FLOAT_OP(multiply_add, fma(a, b, c))
FLOAT_OP(divide, a / b)
FLOAT_OP(reciprocal, 1 / a)
FLOAT_OP(square_root, sqrt(a))
FLOAT_OP(negate, -a)
FLOAT_OP(absolute, fabs(a))

SIM_WORD_OP(copy_sign, (a & ~(mask >> 1)) | (b & mask >> 1))

/* A number that compares as the float does, with -0 below +0. */
SIM_INLINE int32_t rank(uint32_t bits)
{
    return (int32_t)(bits ^ (bits >> 31 ? INT32_MAX : 0));
}

SIM_INLINE uint32_t choose_f32(uint32_t a, uint32_t b, bool wants_greater, bool keeps_nan)
{
    bool a_is_nan = (a & INT32_MAX) > 0x7F800000;
    bool b_is_nan = (b & INT32_MAX) > 0x7F800000;
    uint32_t chosen = (wants_greater ? rank(a) > rank(b) : rank(a) < rank(b)) ? a : b;
    uint32_t for_nan_a = (keeps_nan | b_is_nan) ? SIM_F32_NAN : b;
    uint32_t for_nan_b = keeps_nan ? SIM_F32_NAN : a;
    return a_is_nan ? for_nan_a : b_is_nan ? for_nan_b : chosen;
}

SIM_VECTORISED static void minimum_f32(const sim_values *v)
{
    if (v->spelling->has[SIM_KEEP_NAN])
        SIM_WORD_LOOP(uint32_t, u32, choose_f32(a, b, false, true));
    else
        SIM_WORD_LOOP(uint32_t, u32, choose_f32(a, b, false, false));
}

SIM_VECTORISED static void maximum_f32(const sim_values *v)
{
    if (v->spelling->has[SIM_KEEP_NAN])
        SIM_WORD_LOOP(uint32_t, u32, choose_f32(a, b, true, true));
    else
        SIM_WORD_LOOP(uint32_t, u32, choose_f32(a, b, true, false));
}

static void choose_modified(const sim_values *v, bool wants_greater)
{
    const bool *has = v->spelling->has;
    uint32_t kept = has[SIM_ABS] ? INT32_MAX : UINT32_MAX;
    for (unsigned l = 0; l < SIM_LANES; l++) {
        uint32_t result = flushed(v->in[0]->u32[l], has[SIM_FTZ]) & kept;
        for (int i = 1; i < v->instruction->input_count; i++)
            result = choose_f32(result, flushed(v->in[i]->u32[l], has[SIM_FTZ]) & kept,
                                wants_greater, has[SIM_KEEP_NAN]);
        if (has[SIM_XOR_SIGNS] && result != SIM_F32_NAN)
            result |= (v->in[0]->u32[l] ^ v->in[1]->u32[l]) & 0x80000000;
        v->out[0]->u32[l] = result;
    }
}

static void minimum_modified(const sim_values *v)
{
    choose_modified(v, false);
}

static void maximum_modified(const sim_values *v)
{
    choose_modified(v, true);
}

static uint64_t choose_f64(sim_scalars in, bool wants_greater)
{
    double a = sim_f64_value(in.a);
    double b = sim_f64_value(in.b);
    if (isnan(a) || isnan(b))
        return isnan(a) ? in.b : in.a;
    bool is_greater = a == b ? !signbit(a) : a > b;
    return is_greater == wants_greater ? in.a : in.b;
}

SIM_SCALAR_OP(minimum_f64)
{
    return choose_f64(in, false);
}

SIM_SCALAR_OP(maximum_f64)
{
    return choose_f64(in, true);
}

/* clang-format off */
#define ARITHMETIC(name, optional, operands, function) \
    {name " " optional "rn f32|f64", operands, .compute = (function)}, \
    {name " " optional SIM_ROUNDINGS " f64", operands, .compute = function##_modified}, \
    {name " " optional SIM_ROUNDINGS " ?ftz ?sat f32", operands, .compute = function##_modified}
#define PAIRWISE(name, optional, operands, function) \
    {name " " optional SIM_ROUNDINGS " ?ftz f32x2", operands, .compute = function##_modified, \
     .needs = {86, SIM_F32_PAIRS}}
#define ROUNDED(name, operands, function) \
    {name " rn f32|f64", operands, .compute = (function)}, \
    {name " " SIM_ROUNDINGS " f64", operands, .compute = function##_modified}, \
    {name " " SIM_ROUNDINGS " ?ftz f32", operands, .compute = function##_modified}
#define CHOICE(name, function) \
    {name " ?NaN f32", "=0 0 0", .compute = function##_f32}, \
    {name " f64", "=0 0 0", .compute = function##_f64}, \
    {name " ftz ?NaN f32", "=0 0 0", .compute = function##_modified}, \
    {name " ?ftz ?NaN xorsign abs f32", "=0 0 0", .compute = function##_modified}, \
    {name " ?ftz ?NaN ?abs f32", "=0 0 0 0", .compute = function##_modified, \
     .needs = {88, SIM_THREE_WAY_MINIMUM}}
/* clang-format on */

const sim_form sim_float_forms[] = {
    ARITHMETIC("add", "?", "=0 0 0", add),
    ARITHMETIC("sub", "?", "=0 0 0", subtract),
    ARITHMETIC("mul", "?", "=0 0 0", multiply),
    ARITHMETIC("fma", "", "=0 0 0 0", multiply_add),
    ARITHMETIC("mad", "", "=0 0 0 0", multiply_add),
    PAIRWISE("add", "?", "=0 0 0", add),
    PAIRWISE("sub", "?", "=0 0 0", subtract),
    PAIRWISE("mul", "?", "=0 0 0", multiply),
    PAIRWISE("fma", "", "=0 0 0 0", multiply_add),
    ROUNDED("div", "=0 0 0", divide),
    ROUNDED("rcp", "=0 0", reciprocal),
    ROUNDED("sqrt", "=0 0", square_root),
    CHOICE("min", minimum),
    CHOICE("max", maximum),
    {"neg f32|f64", "=0 0", .compute = negate},
    {"neg ftz f32", "=0 0", .compute = negate_modified},
    {"abs f32|f64", "=0 0", .compute = absolute},
    {"abs ftz f32", "=0 0", .compute = absolute_modified},
    {"copysign f32|f64", "=0 0 0", .compute = copy_sign, .spreading = SIM_MOVES_TWO},
    {0},
};
