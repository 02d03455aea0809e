/* Logic, shifts and bit fields. */
#include "ops/lanes.h"

/* All ones if the value is negative in its type. */
#define FILL(value) ((value)&sign ? ~(word)0 : 0)

SIM_WORD_OP(and_bits, (a & b))
SIM_WORD_OP(or_bits, a | b)
SIM_WORD_OP(xor_bits, a ^ b)
SIM_WORD_OP(not_bits, ~a)
SIM_WORD_OP(is_zero, (a & mask) == 0)
SIM_WORD_OP(shift_left, (a << count % (8 * sizeof a)) & (count < bits ? mask : 0))
SIM_WORD_OP(shift_right,
            ((((a ^ FILL(a)) & mask) >> count % (8 * sizeof a)) & (count < bits ? mask : 0)) ^
                FILL(a))

static sim_lanes truth(const sim_values *v, int index)
{
    return sim_truth(v->in[index], &v->instruction->inputs[index]);
}

static void and_predicates(const sim_values *v)
{
    v->out[0]->truth = truth(v, 0) & truth(v, 1);
}

static void or_predicates(const sim_values *v)
{
    v->out[0]->truth = truth(v, 0) | truth(v, 1);
}

static void xor_predicates(const sim_values *v)
{
    v->out[0]->truth = truth(v, 0) ^ truth(v, 1);
}

static void not_predicate(const sim_values *v)
{
    v->out[0]->truth = ~truth(v, 0);
}

SIM_VECTORISED static void look_up(const sim_values *v)
{
    const sim_values rows = *v;
    uint32_t table = v->in[3]->u32[0];
    uint32_t results[SIM_LANES] = {0};
    for (unsigned row = 0; row < 8; row++) {
        if (!(table >> row & 1))
            continue;
        uint32_t flip_a = row & 4 ? 0 : UINT32_MAX;
        uint32_t flip_b = row & 2 ? 0 : UINT32_MAX;
        uint32_t flip_c = row & 1 ? 0 : UINT32_MAX;
        SIM_ALL_LANES (l)
            results[l] |= (rows.in[0]->u32[l] ^ flip_a) & (rows.in[1]->u32[l] ^ flip_b) &
                          (rows.in[2]->u32[l] ^ flip_c);
    }
    SIM_ALL_LANES (l)
        rows.out[0]->u32[l] = results[l];
}

SIM_SCALAR_OP(funnel_shift)
{
    uint64_t count = s->has[SIM_CLAMP] ? (in.c < 32 ? in.c : 32) : in.c % 32;
    uint64_t both = in.b << 32 | in.a;
    return s->has[SIM_LEFT] ? both << count >> 32 : both >> count;
}

SIM_SCALAR_OP(count_ones)
{
    return (uint64_t)__builtin_popcountll(in.a);
}

static int length_of(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

SIM_SCALAR_OP(count_leading_zeros)
{
    return (uint64_t)(s->bits - length_of(in.a));
}

SIM_SCALAR_OP(find_top_bit)
{
    bool is_negative = s->is_signed && in.a >> (s->bits - 1);
    int length = length_of(is_negative ? ~in.a & sim_low_bits(s->bits) : in.a);
    return (uint64_t)(length && s->has[SIM_SHIFTAMT] ? s->bits - length : length - 1);
}

SIM_SCALAR_OP(reverse)
{
    uint64_t result = 0;
    for (int i = 0; i < s->bits; i++)
        result = result << 1 | (in.a >> i & 1);
    return result;
}

SIM_SCALAR_OP(extract_field)
{
    int start = (int)(in.b & 0xFF);
    int length = (int)(in.c & 0xFF);
    if (!length)
        return 0;
    if (start >= s->bits)
        return s->is_signed ? 0 - (in.a >> (s->bits - 1)) : 0;
    return sim_extend(in.a >> start, start + length > s->bits ? s->bits - start : length,
                      s->is_signed);
}

SIM_SCALAR_OP(insert_field)
{
    int start = (int)(in.c & 0xFF);
    if (start >= s->bits)
        return in.b;
    uint64_t field = sim_low_bits((int)(in.d & 0xFF)) << start;
    return (in.b & ~field) | (in.a << start & field);
}

static int width_given(const sim_spelling *s, uint64_t width)
{
    return s->has[SIM_CLAMP] && width >= 32 ? 32 : (int)(width % 32);
}

SIM_SCALAR_OP(extend_field)
{
    int width = width_given(s, in.b);
    return width ? sim_extend(in.a, width, s->is_signed) : 0;
}

SIM_SCALAR_OP(make_mask)
{
    return sim_low_bits(width_given(s, in.b)) << width_given(s, in.a);
}

SIM_INLINE uint32_t permuted(uint32_t a, uint32_t b, uint32_t selectors)
{
    uint32_t result = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        uint32_t selector = selectors >> (4 * i);
        uint32_t byte = (selector & 4 ? b : a) >> (8 * (selector & 3)) & 0xFF;
        result |= (selector & 8 ? (byte >> 7) * 0xFF : byte) << (8 * i);
    }
    return result;
}

SIM_VECTORISED static void permute(const sim_values *v)
{
    SIM_WORD_LOOP(uint32_t, u32, permuted(a, b, c));
}

SIM_SCALAR_OP(permute_by_mode)
{
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, /* f4e */
        {0x5670, 0x6701, 0x7012, 0x0123}, /* b4e */
        {0x0000, 0x1111, 0x2222, 0x3333}, /* rc8 */
        {0x3210, 0x3211, 0x3222, 0x3333}, /* ecl */
        {0x0000, 0x1110, 0x2210, 0x3210}, /* ecr */
        {0x1010, 0x3232, 0x1010, 0x3232}, /* rc16 */
    };
    return permuted((uint32_t)in.a, (uint32_t)in.b, selectors[s->mode - SIM_F4E][in.c & 3]);
}

const sim_form sim_bit_forms[] = {
    {"and pred", "=0 !0 !0", .compute = and_predicates, .spreading = SIM_ZEROS_DECIDE},
    {"or pred", "=0 !0 !0", .compute = or_predicates, .spreading = SIM_ONES_DECIDE},
    {"xor pred", "=0 !0 !0", .compute = xor_predicates},
    {"not pred", "=0 !0", .compute = not_predicate},
    {"and " SIM_BITS, "=0 0 0", .compute = and_bits, .spreading = SIM_ZEROS_DECIDE},
    {"or " SIM_BITS, "=0 0 0", .compute = or_bits, .spreading = SIM_ONES_DECIDE},
    {"xor " SIM_BITS, "=0 0 0", .compute = xor_bits, .spreading = SIM_BITWISE},
    {"not " SIM_BITS, "=0 0", .compute = not_bits, .spreading = SIM_BITWISE},
    {"cnot " SIM_BITS, "=0 0", .compute = is_zero},
    {"lop3 b32", "=0 0 0 0 #0", .compute = look_up, .spreading = SIM_BITWISE},
    {"shl " SIM_BITS, "=0 0 u32", .compute = shift_left, .spreading = SIM_MOVES_ONE},
    {"shr " SIM_BITS "|" SIM_INTEGERS, "=0 0 u32", .compute = shift_right,
     .spreading = SIM_MOVES_ONE},
    {"shf l|r clamp|wrap b32", "=0 0 0 u32", .compute = funnel_shift, .spreading = SIM_MOVES_TWO},
    {"popc b32|b64", "=u32 0", .compute = count_ones},
    {"clz b32|b64", "=u32 0", .compute = count_leading_zeros},
    {"bfind ?shiftamt u32|u64|s32|s64", "=u32 0", .compute = find_top_bit},
    {"brev b32|b64", "=0 0", .compute = reverse, .spreading = SIM_MOVES_ONE},
    {"bfe u32|u64|s32|s64", "=0 0 u32 u32", .compute = extract_field, .spreading = SIM_MOVES_ONE},
    {"bfi b32|b64", "=0 0 0 u32 u32", .compute = insert_field, .spreading = SIM_MOVES_TWO},
    {"szext clamp|wrap u32|s32", "=0 0 u32", .compute = extend_field, .spreading = SIM_MOVES_ONE,
     .needs = {76}},
    {"bmsk clamp|wrap b32", "=0 0 0", .compute = make_mask, .needs = {76}},
    {"prmt b32", "=0 0 0 0", .compute = permute, .spreading = SIM_MOVES_TWO},
    {"prmt b32 f4e|b4e|rc8|ecl|ecr|rc16", "=0 0 0 0", .compute = permute_by_mode,
     .spreading = SIM_MOVES_TWO},
    {0},
};
