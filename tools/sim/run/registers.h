/* Reading and writing a warp's registers, and keeping track of the bits that are undefined. */
#ifndef TW_SIM_REGISTERS_H
#define TW_SIM_REGISTERS_H

#include "run/state.h"

/* Compiles a function a second time for AVX2, to be chosen when the library is loaded. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define SIM_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define SIM_VECTORISED
#endif
#define SIM_INLINE static inline __attribute__((always_inline))

/* A loop in which no lane depends on another, though its result may replace an input. */
#ifdef __clang__
#define SIM_ALL_LANES(lane) for (unsigned(lane) = 0; (lane) < SIM_LANES; (lane)++)
#else
#define SIM_ALL_LANES(lane) \
    _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (unsigned lane = 0; lane < SIM_LANES; lane++)
#endif

enum {
    SIM_MAX_COMPUTED = 4
};

/* What a form's `compute` works on. */
typedef struct sim_values {
    const sim_row *in[SIM_MAX_COMPUTED];
    sim_row *out[SIM_MAX_COMPUTED];
    const sim_instruction *instruction;
    const sim_spelling *spelling;
    uint64_t seed;
} sim_values;

/* Loops that index this vectorise where loops that shift do not. */
extern const sim_lanes sim_lane_bits[SIM_LANES];

SIM_INLINE sim_row *sim_register(const sim_warp *warp, const sim_operand *operand)
{
    return (sim_row *)(warp->registers + (size_t)operand->slot * SIM_SLOT_BYTES);
}

SIM_INLINE const sim_row *sim_input(const sim_step *step, int index)
{
    return sim_register(step->warp, &step->instruction->inputs[index]);
}

SIM_INLINE sim_lanes sim_truth(const sim_row *row, const sim_operand *operand)
{
    return operand->negated ? ~row->truth : row->truth;
}

/* Without the bits that the operand does not have. */
SIM_INLINE uint64_t sim_row_get(const sim_row *row, const sim_operand *operand, unsigned lane)
{
    if (operand->bits == 1)
        return sim_truth(row, operand) >> lane & 1;
    return (operand->is_wide ? row->u64[lane] : row->u32[lane]) & sim_low_bits(operand->bits);
}

SIM_INLINE void sim_row_set(sim_row *row, const sim_operand *operand, unsigned lane, uint64_t value)
{
    if (operand->bits == 1)
        row->truth = (row->truth & ~sim_lane_bit(lane)) | (sim_lanes)(value & 1) << lane;
    else if (operand->is_wide)
        row->u64[lane] = value;
    else
        row->u32[lane] = (uint32_t)value;
}

SIM_INLINE uint64_t sim_input_get(const sim_step *step, int index, unsigned lane)
{
    return sim_row_get(sim_input(step, index), &step->instruction->inputs[index], lane);
}

/* Gives the step's lanes of a register these values, all defined. */
void sim_register_write(const sim_step *step, const sim_operand *operand, const sim_row *values);
/* The same with one value for all. */
void sim_register_fill(const sim_step *step, const sim_operand *operand, uint64_t value);

uint64_t sim_undefined_bits(const sim_warp *warp, const sim_operand *operand, unsigned lane);
/* For a lane that has just been written. `line` is from sim_undefined_source. */
void sim_undefined_mark(sim_warp *warp, const sim_operand *operand, unsigned lane, uint64_t bits,
                        int line);
/* The line to blame for what is undefined in the step's results. */
int sim_undefined_source(const sim_step *step);
void sim_undefined_object(const sim_step *step, const sim_operand *operand, const char *use);
/* Runs a computation some of whose inputs are not wholly defined. */
void sim_compute_with_undefined(const sim_step *step, sim_values *v);

/* `use` completes "an undefined value is used as". */
SIM_INLINE void sim_require_defined(const sim_step *step, const sim_operand *operand,
                                    const char *use)
{
    if (step->warp->undefined[operand->slot] & step->lanes)
        sim_undefined_object(step, operand, use);
}

/* An input that must be defined, and the same in all of the step's lanes. */
uint32_t sim_input_uniform(const sim_step *step, int index, const char *use);

#endif
