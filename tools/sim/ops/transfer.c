/* Loads and stores. */
#include "ops/transfer.h"

#include "ops/lanes.h"

void sim_access_take_inputs(sim_access *access, int first, int count, int size)
{
    const sim_step *step = access->step;
    const sim_operand *inputs = step->instruction->inputs + first;
    sim_lanes doubtful = 0;
    for (int i = 0; i < count; i++) {
        const sim_row *row = sim_register(step->warp, &inputs[i]);
        int at = i * size;
        if (size == 4 && !inputs[i].is_wide) {
            SIM_ALL_LANES (l)
                memcpy(&access->data[l][at], &row->u32[l], 4);
        } else {
            SIM_EACH_LANE (lane, step->lanes) {
                uint64_t value = inputs[i].is_wide ? row->u64[lane] : row->u32[lane];
                sim_copy_element(&access->data[lane][at], &value, size);
            }
        }
        doubtful |= step->warp->undefined[inputs[i].slot];
    }
    access->doubtful = doubtful & step->lanes;
    SIM_EACH_LANE (lane, access->doubtful) {
        for (int i = 0, at = 0; i < count; i++, at += size) {
            uint64_t bits = sim_undefined_bits(step->warp, &inputs[i], lane);
            sim_copy_element(&access->undefined[lane][at], &bits, size);
        }
    }
}

SIM_INLINE uint64_t element(const uint8_t *bytes, int size, bool is_signed)
{
    uint64_t value = 0;
    sim_copy_element(&value, bytes, size);
    return sim_extend(value, 8 * size, is_signed);
}

void sim_access_give_outputs(const sim_access *access, int size)
{
    const sim_step *step = access->step;
    sim_warp *warp = step->warp;
    bool is_signed = step->spelling->is_signed;
    for (int i = 0; i < step->instruction->output_count; i++) {
        const sim_operand *output = &step->instruction->outputs[i];
        sim_row *row = sim_register(warp, output);
        int at = i * size;
        if (size == 4 && !output->is_wide && step->lanes == UINT32_MAX) {
            SIM_ALL_LANES (l)
                memcpy(&row->u32[l], &access->data[l][at], 4);
        } else if (size == 8 && step->lanes == UINT32_MAX) {
            SIM_ALL_LANES (l)
                memcpy(&row->u64[l], &access->data[l][at], 8);
        } else {
            SIM_EACH_LANE (lane, step->lanes)
                sim_row_set(row, output, lane, element(&access->data[lane][at], size, is_signed));
        }
        warp->undefined[output->slot] &= ~step->lanes;
        SIM_EACH_LANE (lane, access->doubtful)
            sim_undefined_mark(warp, output, lane,
                               element(&access->undefined[lane][at], size, is_signed),
                               step->instruction->line);
    }
}

static void load(const sim_step *step)
{
    int size = step->spelling->bits / 8;
    sim_access access;
    sim_access_begin(&access, step, 0, step->instruction->space, SIM_LOAD,
                     size * step->spelling->vector);
    sim_access_perform(&access);
    sim_access_give_outputs(&access, size);
}

static void store(const sim_step *step)
{
    int size = step->spelling->bits / 8;
    sim_access access;
    sim_access_begin(&access, step, 0, step->instruction->space, SIM_STORE,
                     size * step->spelling->vector);
    sim_access_take_inputs(&access, 1, step->spelling->vector, size);
    sim_access_perform(&access);
}

#define SHORT "b8|b16|b32|u8|u16|u32|s8|s16|s32|f32"
#define LONG "b64|u64|s64|f64"
#define EVICTION \
    "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"
#define WIDE_EVICTION "?L2::evict_normal|L2::evict_first|L2::evict_last"
#define WIDE .needs = {88, SIM_256_BIT_ACCESS}

/* clang-format off */
#define TRANSFER(words, operands, function) \
    {words " ?v2|v4 " SHORT, operands, .execute = (function)}, \
    {words " ?v2 " LONG, operands, .execute = (function)}
#define LOAD(words) TRANSFER("ld " words, "=~{v}0 [] policy", load)
#define STORE(words) TRANSFER("st " words, "[] ~{v}0 policy", store)
#define WIDE_TRANSFER(words, operands, function) \
    {words " " WIDE_EVICTION " ?L2::cache_hint v8 b32|u32|s32|f32", operands, \
     .execute = (function), WIDE}, \
    {words " " WIDE_EVICTION " ?L2::cache_hint v4 " LONG, operands, .execute = (function), WIDE}
/* clang-format on */

const sim_form sim_transfer_forms[] = {
    LOAD("?weak const|local|param|param::entry|param::func|" SIM_SHARED_SPACES " ?ca|cg|cs|lu|cv"),
    LOAD("?weak ?global ?ca|cg|cs|lu|cv|" EVICTION " ?L2::cache_hint " SIM_PREFETCH),
    LOAD("global nc ?ca|cg|cs|" EVICTION " ?L2::cache_hint " SIM_PREFETCH),
    LOAD("volatile " SIM_SHARED_SPACES),
    LOAD("volatile ?global " SIM_PREFETCH),
    LOAD("relaxed|acquire " SIM_SCOPES " " SIM_SHARED_SPACES),
    LOAD("relaxed|acquire " SIM_SCOPES " ?global ?" EVICTION " ?L2::cache_hint " SIM_PREFETCH),
    TRANSFER("ldu ?global", "=~{v}0 []", load),
    STORE("?weak local|param|param::func|" SIM_SHARED_SPACES " ?wb|cg|cs|wt"),
    STORE("?weak ?global ?wb|cg|cs|wt|" EVICTION " ?L2::cache_hint"),
    STORE("volatile ?global|" SIM_SHARED_SPACES),
    STORE("relaxed|release " SIM_SCOPES " " SIM_SHARED_SPACES),
    STORE("relaxed|release " SIM_SCOPES " ?global ?" EVICTION " ?L2::cache_hint"),
    WIDE_TRANSFER("ld ?global ?ca|cg|cs|" EVICTION, "={v}0 [] policy", load),
    WIDE_TRANSFER("ld global nc ?ca|cg|cs|" EVICTION, "={v}0 [] policy", load),
    WIDE_TRANSFER("st ?global ?wb|cg|cs|wt|" EVICTION, "[] {v}0 policy", store),
    {"prefetch ?global|local L1|L2", "[]", .execute = sim_do_nothing},
    {"prefetch global L2::evict_last|L2::evict_normal", "[]", .execute = sim_do_nothing},
    {0},
};
