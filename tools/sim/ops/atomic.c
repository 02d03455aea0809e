/* Atomic operations, one lane after another. Every access takes effect at once, so their orderings
   and scopes are all met. */
#include "ops/formats.h"
#include "ops/lanes.h"
#include "ops/transfer.h"

#include <math.h>

static uint64_t update_integer(const sim_spelling *s, uint64_t old, uint64_t b, uint64_t c)
{
    uint64_t sign = (uint64_t)s->is_signed << (s->bits - 1);
    switch (s->mode) {
    case SIM_AND:
        return old & b;
    case SIM_OR:
        return old | b;
    case SIM_XOR:
        return old ^ b;
    case SIM_CAS:
        return old == b ? c : old;
    case SIM_EXCH:
        return b;
    case SIM_INC:
        return old >= b ? 0 : old + 1;
    case SIM_DEC:
        return old == 0 || old > b ? b : old - 1;
    case SIM_MIN:
        return (old ^ sign) < (b ^ sign) ? old : b;
    case SIM_MAX:
        return (old ^ sign) > (b ^ sign) ? old : b;
    default:
        return old + b;
    }
}

static uint64_t update_float(const sim_spelling *s, uint64_t old, uint64_t b, bool is_global)
{
    sim_type type = sim_types[s->types[0]].element;
    if (type == SIM_F64)
        return sim_f64_bits(sim_f64_value(old) + sim_f64_value(b));
    sim_format f = sim_format_of(type);
    bool flushes = type == SIM_F32 && is_global;
    uint64_t result = 0;
    for (int shift = 0; shift < s->bits; shift += sim_types[type].bits) {
        double x = sim_decode(f, (uint32_t)(flushes ? sim_flush(f, (uint32_t)old) : old >> shift));
        double y = sim_decode(f, (uint32_t)(flushes ? sim_flush(f, (uint32_t)b) : b >> shift));
        double value = s->mode == SIM_ADD   ? sim_add_to_odd(x, y)
                       : s->mode == SIM_MIN ? fmin(x, y)
                                            : fmax(x, y);
        uint32_t bits = sim_encode(f, value, SIM_RN, false);
        result |= (uint64_t)(flushes ? sim_flush(f, bits) : bits) << shift;
    }
    return result;
}

uint64_t sim_atomic_result(const sim_spelling *s, uint64_t old, uint64_t b, uint64_t c,
                           bool is_global)
{
    return sim_types[s->types[0]].kind == SIM_FLOAT ? update_float(s, old, b, is_global)
                                                    : update_integer(s, old, b, c);
}

static void update_lane(sim_access *access, unsigned lane)
{
    const sim_step *step = access->step;
    const sim_spelling *s = step->spelling;
    bool is_global = access->in_global & sim_lane_bit(lane);
    int size = s->bits / 8;
    memcpy(access->data[lane], access->places[lane], (size_t)access->size);
    for (int i = 0, at = 0; i < s->vector; i++, at += size) {
        uint64_t old = 0;
        sim_copy_element(&old, access->data[lane] + at, size);
        uint64_t b = sim_input_get(step, 1 + i, lane);
        uint64_t c = s->mode == SIM_CAS ? sim_input_get(step, 2, lane) : 0;
        uint64_t next = sim_atomic_result(s, old, b, c, is_global);
        sim_copy_element(access->places[lane] + at, &next, size);
        step->warp->launch->progress += is_global && (next ^ old) & sim_low_bits(s->bits);
    }
}

static void update(const sim_step *step)
{
    int size = step->spelling->bits / 8;
    for (int i = 1; i < step->instruction->input_count; i++)
        sim_require_defined(step, &step->instruction->inputs[i], "data for an atomic operation");
    sim_access access;
    sim_access_begin(&access, step, 0, step->instruction->space, SIM_UPDATE,
                     size * step->spelling->vector);
    sim_access_perform(&access);
    SIM_EACH_LANE (lane, access.lanes)
        update_lane(&access, lane);
    sim_access_give_outputs(&access, size);
}

#define ATOM "atom ?relaxed|acquire|release|acq_rel ?" SIM_SCOPES
#define RED "red ?relaxed|release ?" SIM_SCOPES
#define IN_GLOBAL " ?global ?L2::cache_hint "
#define IN_SHARED " " SIM_SHARED_SPACES " "

/* clang-format off */
#define UPDATE_IN(place, words, ...) \
    {ATOM place words, "={v}0 [] {v}0 policy", .execute = update, .needs = {__VA_ARGS__}}, \
    {RED place words, "[] {v}0 policy", .execute = update, .needs = {__VA_ARGS__}}
#define UPDATE(...) UPDATE_IN(IN_GLOBAL, __VA_ARGS__), UPDATE_IN(IN_SHARED, __VA_ARGS__)
/* clang-format on */

const sim_form sim_atomic_forms[] = {
    UPDATE("and|or|xor b32|b64", 70),
    UPDATE("add u32|s32|u64|f32|f64", 70),
    UPDATE("inc|dec u32", 70),
    UPDATE("min|max u32|s32|u64|s64", 70),
    UPDATE("add noftz f16|f16x2", 70),
    UPDATE("add noftz bf16|bf16x2", 78, SIM_BF16_ARITHMETIC),
    UPDATE_IN(IN_GLOBAL, "add v2|v4 f32", 81, SIM_VECTOR_ATOMICS),
    UPDATE_IN(IN_GLOBAL, "add|min|max noftz v2|v4|v8 f16|bf16", 81, SIM_VECTOR_ATOMICS),
    UPDATE_IN(IN_GLOBAL, "add|min|max noftz v2|v4 f16x2|bf16x2", 81, SIM_VECTOR_ATOMICS),
    {ATOM IN_GLOBAL "exch b32|b64", "=0 [] 0 policy", .execute = update},
    {ATOM IN_SHARED "exch b32|b64", "=0 [] 0", .execute = update},
    {ATOM " ?global|" SIM_SHARED_SPACES " cas b16|b32|b64", "=0 [] 0 0", .execute = update},
    {0},
};
