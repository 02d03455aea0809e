/* Comparisons and tests of floats' classes. */
#include "ops/formats.h"
#include "ops/lanes.h"

#include <math.h>

/* Lanes in none of the three are unordered. */
typedef struct {
    sim_lanes less;
    sim_lanes equal;
    sim_lanes greater;
} ordering;

#define ORDER_LANES(value_of_a, value_of_b)                                 \
    SIM_ALL_LANES (l) {                                                     \
        less |= sim_lane_bits[l] & (0U - ((value_of_a) < (value_of_b)));    \
        equal |= sim_lane_bits[l] & (0U - ((value_of_a) == (value_of_b)));  \
        greater |= sim_lane_bits[l] & (0U - ((value_of_a) > (value_of_b))); \
    }

SIM_INLINE float narrow_value(sim_format f, uint32_t bits, bool flushes)
{
    return sim_decode(f, flushes ? sim_flush(f, bits) : bits);
}

/* Compares the elements that start `shift` bits up. */
SIM_VECTORISED static ordering order(const sim_values *v, sim_type type, int shift)
{
    const sim_type_facts *facts = &sim_types[type];
    const sim_row *a = v->in[0];
    const sim_row *b = v->in[1];
    bool flushes = v->spelling->has[SIM_FTZ];
    uint64_t sign = (uint64_t)(facts->kind == SIM_SIGNED) << (facts->bits - 1);
    sim_lanes less = 0;
    sim_lanes equal = 0;
    sim_lanes greater = 0;
    if (type == SIM_F64) {
        ORDER_LANES(a->f64[l], b->f64[l])
    } else if (type == SIM_F32 && !flushes) {
        ORDER_LANES(a->f32[l], b->f32[l])
    } else if (facts->kind == SIM_FLOAT) {
        sim_format f = sim_format_of(facts->element);
        ORDER_LANES(narrow_value(f, a->u32[l] >> shift, flushes),
                    narrow_value(f, b->u32[l] >> shift, flushes))
    } else if (facts->bits == 64) {
        ORDER_LANES(a->u64[l] ^ sign, b->u64[l] ^ sign)
    } else {
        uint32_t mask = (uint32_t)sim_low_bits(facts->bits);
        ORDER_LANES((a->u32[l] & mask) ^ (uint32_t)sign, (b->u32[l] & mask) ^ (uint32_t)sign)
    }
    return (ordering){less, equal, greater};
}

static sim_lanes compare(const sim_values *v, sim_type type, int shift)
{
    enum {
        LESS = 1,
        EQUAL = 2,
        GREATER = 4,
        UNORDERED = 8
    };
    static const uint8_t accepted[SIM_WORD_COUNT] = {
        [SIM_EQ] = EQUAL,
        [SIM_NE] = LESS | GREATER,
        [SIM_LT] = LESS,
        [SIM_LO] = LESS,
        [SIM_LE] = LESS | EQUAL,
        [SIM_LS] = LESS | EQUAL,
        [SIM_GT] = GREATER,
        [SIM_HI] = GREATER,
        [SIM_GE] = GREATER | EQUAL,
        [SIM_HS] = GREATER | EQUAL,
        [SIM_EQU] = EQUAL | UNORDERED,
        [SIM_NEU] = LESS | GREATER | UNORDERED,
        [SIM_LTU] = LESS | UNORDERED,
        [SIM_LEU] = LESS | EQUAL | UNORDERED,
        [SIM_GTU] = GREATER | UNORDERED,
        [SIM_GEU] = GREATER | EQUAL | UNORDERED,
        [SIM_NUM] = LESS | EQUAL | GREATER,
        [SIM_EITHER_NAN] = UNORDERED,
    };
    ordering o = order(v, type, shift);
    unsigned wanted = accepted[v->spelling->mode];
    return (wanted & LESS ? o.less : 0) | (wanted & EQUAL ? o.equal : 0) |
           (wanted & GREATER ? o.greater : 0) |
           (wanted & UNORDERED ? ~(o.less | o.equal | o.greater) : 0);
}

static sim_lanes combine(const sim_values *v, sim_lanes result)
{
    if (v->instruction->input_count < 3)
        return result;
    sim_lanes other = sim_truth(v->in[2], &v->instruction->inputs[2]);
    if (v->spelling->has[SIM_AND])
        return result & other;
    return v->spelling->has[SIM_OR] ? result | other : result ^ other;
}

static void set_predicates(const sim_values *v)
{
    sim_type type = v->spelling->types[0];
    sim_lanes result = compare(v, type, 0);
    if (v->instruction->output_count == 2)
        v->out[1]->truth =
            combine(v, sim_types[type].elements == 2 ? compare(v, type, 16) : ~result);
    v->out[0]->truth = combine(v, result);
}

static void set_value(const sim_values *v)
{
    const sim_type_facts *to = &sim_types[v->spelling->types[0]];
    sim_type from = v->spelling->types[1];
    bool is_pair = sim_types[from].elements == 2;
    uint32_t yes = is_pair ? UINT16_MAX : UINT32_MAX;
    if (to->kind == SIM_FLOAT)
        yes = sim_encode(sim_format_of(to->element), 1, SIM_RN, false);
    sim_lanes low = combine(v, compare(v, from, 0));
    sim_lanes high = is_pair ? combine(v, compare(v, from, 16)) : 0;
    SIM_ALL_LANES (l)
        v->out[0]->u32[l] =
            (low & sim_lane_bits[l] ? yes : 0) | (high & sim_lane_bits[l] ? yes << 16 : 0);
}

SIM_SCALAR_OP(test_class)
{
    int class =
        s->bits == 64 ? fpclassify(sim_f64_value(in.a)) : fpclassify(sim_f32_value((uint32_t)in.a));
    if (s->mode == SIM_FINITE)
        return class != FP_NAN && class != FP_INFINITE;
    if (s->mode == SIM_INFINITE)
        return class == FP_INFINITE;
    if (s->mode == SIM_SUBNORMAL)
        return class == FP_SUBNORMAL;
    if (s->mode == SIM_NORMAL)
        return class == FP_NORMAL || class == FP_ZERO;
    return (class == FP_NAN) == (s->mode == SIM_NOT_A_NUMBER);
}

#define OF_SIGNED "eq|ne|lt|le|gt|ge"
#define OF_UNSIGNED OF_SIGNED "|lo|ls|hi|hs"
#define OF_FLOATS OF_SIGNED "|equ|neu|ltu|leu|gtu|geu|num|nan"
#define ANY_TARGET .needs = {0}
#define WITH_BF16 .needs = {78, SIM_BF16_ARITHMETIC}

/* clang-format off */
#define SETP(words, types, target) \
    {"setp " words " " types, "=pred|pred 0 0", .compute = set_predicates, target}, \
    {"setp " words " and|or|xor " types, "=pred|pred 0 0 !pred", .compute = set_predicates, target}
#define SET(words, types, target) \
    {"set " words " " types, "=0 1 1", .compute = set_value, target}, \
    {"set " words " and|or|xor " types, "=0 1 1 !pred", .compute = set_value, target}

const sim_form sim_comparison_forms[] = {
    SETP("eq|ne", SIM_BITS, ANY_TARGET),
    SETP(OF_SIGNED, "s16|s32|s64", ANY_TARGET),
    SETP(OF_UNSIGNED, "u16|u32|u64", ANY_TARGET),
    SETP(OF_FLOATS " ?ftz", "f32|f16|f16x2", ANY_TARGET),
    SETP(OF_FLOATS, "f64", ANY_TARGET),
    {"setp " OF_FLOATS " bf16|bf16x2", "=pred|pred 0 0", .compute = set_predicates, WITH_BF16},
    {"setp " OF_FLOATS " and|or|xor bf16|bf16x2", "=pred|pred 0 0 !pred",
     .compute = set_predicates, WITH_BF16},
    SET("eq|ne", "u32|s32|f32 " SIM_BITS, ANY_TARGET),
    SET(OF_SIGNED, "u32|s32|f32 s16|s32|s64", ANY_TARGET),
    SET(OF_UNSIGNED, "u32|s32|f32 u16|u32|u64", ANY_TARGET),
    SET(OF_FLOATS " ?ftz", "u32|s32|f32|f16 f32", ANY_TARGET),
    SET(OF_FLOATS, "u32|s32|f32|f16 f64", ANY_TARGET),
    SET(OF_FLOATS " ?ftz", "u16|s16|u32|s32|f16 f16", ANY_TARGET),
    SET(OF_FLOATS " ?ftz", "u32|s32|f16x2 f16x2", ANY_TARGET),
    {"set " OF_FLOATS " u16|s16|u32|s32|bf16 bf16", "=0 1 1", .compute = set_value, WITH_BF16},
    {"set " OF_FLOATS " u32|s32|bf16x2 bf16x2", "=0 1 1", .compute = set_value, WITH_BF16},
    {"testp finite|infinite|number|notanumber|normal|subnormal f32|f64", "=pred 0",
     .compute = test_class},
    {0},
};
/* clang-format on */
