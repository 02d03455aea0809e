/* Integer arithmetic. */
#include "ops/lanes.h"

__extension__ typedef unsigned __int128 double_word;

/* A number that compares, unsigned, as the value does in its type. */
#define RANK(value) (((value)&mask) ^ sign)

SIM_WORD_OP(add, a + b)
SIM_WORD_OP(subtract, a - b)
SIM_WORD_OP(multiply, (a * b))
SIM_WORD_OP(multiply_add, (a * b) + c)
SIM_WORD_OP(negate, 0 - a)
SIM_WORD_OP(absolute, (a & sign) ? 0 - a : a)
SIM_WORD_OP(minimum, RANK(a) < RANK(b) ? a : b)
SIM_WORD_OP(maximum, RANK(a) > RANK(b) ? a : b)

static uint64_t extend(const sim_spelling *s, uint64_t value)
{
    return sim_extend(value, s->bits, s->is_signed);
}

static uint64_t high_half(const sim_spelling *s, uint64_t a, uint64_t b)
{
    if (s->bits < 64)
        return extend(s, a) * extend(s, b) >> s->bits;
    uint64_t high = (uint64_t)((double_word)a * b >> 64);
    return s->is_signed ? high - (a >> 63 ? b : 0) - (b >> 63 ? a : 0) : high;
}

static uint64_t saturate(uint64_t value)
{
    int64_t wide = (int64_t)value;
    return (uint64_t)(wide > INT32_MAX ? INT32_MAX : wide < INT32_MIN ? INT32_MIN : wide);
}

SIM_SCALAR_OP(multiply_high)
{
    uint64_t sum = extend(s, high_half(s, in.a, in.b)) + extend(s, in.c);
    return s->has[SIM_SAT] ? saturate(sum) : sum;
}

SIM_VECTORISED static void multiply_high_u32(const sim_values *v)
{
    const sim_values rows = *v;
    SIM_ALL_LANES (l)
        rows.out[0]->u32[l] = (uint32_t)((uint64_t)rows.in[0]->u32[l] * rows.in[1]->u32[l] >> 32);
}

SIM_SCALAR_OP(multiply_wide_16)
{
    return extend(s, in.a) * extend(s, in.b) + in.c;
}

SIM_VECTORISED static void multiply_wide_32(const sim_values *v)
{
    static const sim_row zeros;
    const sim_values rows = *v;
    const sim_row *addend = v->instruction->input_count == 3 ? v->in[2] : &zeros;
    if (v->spelling->is_signed) {
        SIM_ALL_LANES (l)
            rows.out[0]->u64[l] =
                (uint64_t)((int64_t)rows.in[0]->s32[l] * rows.in[1]->s32[l]) + addend->u64[l];
    } else {
        SIM_ALL_LANES (l)
            rows.out[0]->u64[l] =
                (uint64_t)rows.in[0]->u32[l] * rows.in[1]->u32[l] + addend->u64[l];
    }
}

SIM_SCALAR_OP(multiply_24)
{
    uint64_t product = sim_extend(in.a, 24, s->is_signed) * sim_extend(in.b, 24, s->is_signed);
    return (s->mode == SIM_HI ? product >> 16 : product) + in.c;
}

SIM_SCALAR_OP(add_saturating)
{
    return saturate(extend(s, in.a) + extend(s, in.b));
}

SIM_SCALAR_OP(subtract_saturating)
{
    return saturate(extend(s, in.a) - extend(s, in.b));
}

/* The manual leaves division by zero to the machine. All ones is unlike any value that a compiler
   would mean to give. */
SIM_SCALAR_OP(divide)
{
    if (!in.b)
        return UINT64_MAX;
    if (!s->is_signed)
        return in.a / in.b;
    int64_t divisor = (int64_t)extend(s, in.b);
    return divisor == -1 ? 0 - in.a : (uint64_t)((int64_t)extend(s, in.a) / divisor);
}

SIM_SCALAR_OP(take_remainder)
{
    if (!in.b)
        return UINT64_MAX;
    if (!s->is_signed)
        return in.a % in.b;
    int64_t divisor = (int64_t)extend(s, in.b);
    return divisor == -1 ? 0 : (uint64_t)((int64_t)extend(s, in.a) % divisor);
}

SIM_SCALAR_OP(add_distance)
{
    uint64_t sign = (uint64_t)s->is_signed << (s->bits - 1);
    return in.c + ((in.a ^ sign) < (in.b ^ sign) ? in.b - in.a : in.a - in.b);
}

static uint64_t dot(const sim_spelling *s, sim_scalars in, int terms, uint64_t bytes)
{
    int width = 32 / terms;
    for (int i = 0; i < terms; i++)
        in.c += sim_extend(in.a >> (width * i), width, s->is_signed) *
                sim_extend(bytes >> (8 * i), 8, s->types[1] == SIM_S32);
    return in.c;
}

SIM_SCALAR_OP(dot_four)
{
    return dot(s, in, 4, in.b);
}

SIM_SCALAR_OP(dot_two)
{
    return dot(s, in, 2, s->mode == SIM_HI ? in.b >> 16 : in.b);
}

SIM_SCALAR_OP(add_halves)
{
    return ((in.a + in.b) & 0xFFFF) | ((in.a >> 16) + (in.b >> 16)) << 16;
}

static uint64_t choose_halves(const sim_spelling *s, sim_scalars in, bool wants_greater)
{
    uint64_t result = 0;
    for (int shift = 0; shift < 32; shift += 16) {
        int64_t a = (int64_t)sim_extend(in.a >> shift, 16, s->is_signed);
        int64_t b = (int64_t)sim_extend(in.b >> shift, 16, s->is_signed);
        result |= ((uint64_t)((a > b) == wants_greater ? a : b) & 0xFFFF) << shift;
    }
    return result;
}

SIM_SCALAR_OP(minimum_halves)
{
    return choose_halves(s, in, false);
}

SIM_SCALAR_OP(maximum_halves)
{
    return choose_halves(s, in, true);
}

/* The flag is the last input if the instruction reads it, and the second output if it writes it. */
static void with_carry(const sim_values *v, bool subtracts)
{
    const sim_instruction *instruction = v->instruction;
    const sim_spelling *s = v->spelling;
    int last = instruction->input_count - 1;
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
        uint64_t a = sim_row_get(v->in[0], &instruction->inputs[0], lane);
        uint64_t b = sim_row_get(v->in[1], &instruction->inputs[1], lane);
        uint64_t flag = instruction->inputs[last].bits == 1 ? v->in[last]->truth >> lane & 1 : 0;
        if (s->mode) {
            a = (s->mode == SIM_HI ? high_half(s, a, b) : a * b) & sim_low_bits(s->bits);
            b = sim_row_get(v->in[2], &instruction->inputs[2], lane);
        }
        double_word result = subtracts ? (double_word)a - b - flag : (double_word)a + b + flag;
        sim_row_set(v->out[0], &instruction->outputs[0], lane, (uint64_t)result);
        if (instruction->output_count == 2)
            sim_row_set(v->out[1], &instruction->outputs[1], lane, (uint64_t)(result >> s->bits));
    }
}

static void add_with_carry(const sim_values *v)
{
    with_carry(v, false);
}

static void subtract_with_borrow(const sim_values *v)
{
    with_carry(v, true);
}

#define LONG "u32|s32|u64|s64"
#define PACKED .needs = {80, SIM_PACKED_INTEGERS}

const sim_form sim_integer_forms[] = {
    {"add " SIM_INTEGERS, "=0 0 0", .compute = add},
    {"add sat s32", "=0 0 0", .compute = add_saturating},
    {"add u16x2|s16x2", "=0 0 0", .compute = add_halves, PACKED},
    {"sub " SIM_INTEGERS, "=0 0 0", .compute = subtract},
    {"sub sat s32", "=0 0 0", .compute = subtract_saturating},
    {"mul lo " SIM_INTEGERS, "=0 0 0", .compute = multiply},
    {"mul hi u32", "=0 0 0", .compute = multiply_high_u32},
    {"mul hi " SIM_INTEGERS, "=0 0 0", .compute = multiply_high},
    {"mul wide u16|s16", "=wide 0 0", .compute = multiply_wide_16},
    {"mul wide u32|s32", "=wide 0 0", .compute = multiply_wide_32},
    {"mad lo " SIM_INTEGERS, "=0 0 0 0", .compute = multiply_add},
    {"mad hi " SIM_INTEGERS, "=0 0 0 0", .compute = multiply_high},
    {"mad hi sat s32", "=0 0 0 0", .compute = multiply_high},
    {"mad wide u16|s16", "=wide 0 0 wide", .compute = multiply_wide_16},
    {"mad wide u32|s32", "=wide 0 0 wide", .compute = multiply_wide_32},
    {"mul24 lo|hi u32|s32", "=0 0 0", .compute = multiply_24},
    {"mad24 lo|hi u32|s32", "=0 0 0 0", .compute = multiply_24},
    {"sad " SIM_INTEGERS, "=0 0 0 0", .compute = add_distance},
    {"div " SIM_INTEGERS, "=0 0 0", .compute = divide},
    {"rem " SIM_INTEGERS, "=0 0 0", .compute = take_remainder},
    {"abs s16|s32|s64", "=0 0", .compute = absolute},
    {"neg s16|s32|s64", "=0 0", .compute = negate},
    {"min " SIM_INTEGERS, "=0 0 0", .compute = minimum},
    {"max " SIM_INTEGERS, "=0 0 0", .compute = maximum},
    {"min u16x2|s16x2", "=0 0 0", .compute = minimum_halves, PACKED},
    {"max u16x2|s16x2", "=0 0 0", .compute = maximum_halves, PACKED},
    {"dp4a u32|s32 u32|s32", "=b32 b32 b32 b32", .compute = dot_four},
    {"dp2a lo|hi u32|s32 u32|s32", "=b32 b32 b32 b32", .compute = dot_two},
    {"add cc " LONG, "=0 0 0 =carry", .compute = add_with_carry},
    {"addc " LONG, "=0 0 0 carry", .compute = add_with_carry},
    {"addc cc " LONG, "=0 0 0 carry =carry", .compute = add_with_carry},
    {"sub cc " LONG, "=0 0 0 =carry", .compute = subtract_with_borrow},
    {"subc " LONG, "=0 0 0 carry", .compute = subtract_with_borrow},
    {"subc cc " LONG, "=0 0 0 carry =carry", .compute = subtract_with_borrow},
    {"mad lo|hi cc " LONG, "=0 0 0 0 =carry", .compute = add_with_carry},
    {"madc lo|hi " LONG, "=0 0 0 0 carry", .compute = add_with_carry},
    {"madc lo|hi cc " LONG, "=0 0 0 0 carry =carry", .compute = add_with_carry},
    {0},
};
