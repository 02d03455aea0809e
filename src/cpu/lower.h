/* From a plan to vector loops: the same IR, holding only scalars, vectors of a few registers, and
   the TW_LOWERED ops. There each op means one LLVM instruction, so the lowering itself guards
   divisions, shifts and float-to-integer casts; a `for` has a positive step and does not overflow;
   and only vector accesses have masks. The function takes the parameters of tw_cpu_entry. */
#ifndef TW_CPU_LOWER_H
#define TW_CPU_LOWER_H

#include "cpu/plan.h"
#include "device/cpu_features.h"
#include "device/image.h"
#include "ir/builder.h"

/* Also sets the image's scratch size, its estimate of work, and whether it waits. */
tw_function *tw_cpu_lower(const tw_plan *plan, const tw_cpu_features *features, bool sums_wait,
                          tw_image *image);

/* The rest is shared by the files that lower. */

typedef struct tw_lowering {
    tw_builder *b;
    const tw_plan *plan;
    const tw_cpu_features *features;
    tw_value **scalars;  /* what stands for each scalar of the kernel, by id */
    tw_value **row_ends; /* by id: the address past the live part of a loaded row */
    tw_value *context;
    tw_value *scratch;
    tw_value *program[3];
    tw_value *grid[3];
    tw_value *streaming_bytes;
    tw_value *runs; /* fp32: about how often the code being built runs in the whole launch */
    tw_image *image;
    bool sums_wait;
    double trips;   /* how often the code being built runs in one program, as far as is known */
    int lane_depth; /* how many scalar regions of maps and combiners enclose it */
} tw_lowering;

/* lower.c */
/* Returns what stands for the region's yields; NULL for a tile. */
tw_value **tw_lower_block(tw_lowering *l, const tw_block *block);
void tw_lower_count_work(tw_lowering *l, double instructions);

/* routines.c */
void tw_lower_transpose(tw_lowering *l, const tw_op *op);
void tw_lower_histogram(tw_lowering *l, const tw_op *op);
void tw_lower_print(tw_lowering *l, const tw_op *op);
void tw_lower_fault(tw_lowering *l, const tw_op *assertion);
void tw_lower_watch(tw_lowering *l, const tw_op *watch);
void tw_lower_spin(tw_lowering *l);
void tw_lower_copy(tw_lowering *l, tw_area *to, tw_area *from);

/* product.c */
void tw_lower_dot(tw_lowering *l, const tw_step *step);
/* Completes the products that a loop's body put off. */
void tw_lower_finish_dots(tw_lowering *l, const tw_block *body);

/* nest.c */
void tw_lower_nest(tw_lowering *l, const tw_step *step);

/* arithmetic.c: an element-wise op on scalars and vectors, which may be mixed. */
tw_value *tw_lower_elementwise(tw_lowering *l, const tw_op *op, tw_value **operands);
/* `min` or `max` of floats, which may give either zero when they differ only in sign. */
tw_value *tw_lower_float_extreme(tw_builder *b, bool greatest, tw_value *x, tw_value *y);

/* sums.c */
bool tw_is_blind_sum(const int *use_counts, const tw_op *op);
/* For a kernel that still has its barriers and its atomics' scopes. */
bool tw_sums_can_wait(tw_compiler *c, const tw_function *kernel);
/* For a scalar, or a vector of consecutive elements. */
void tw_lower_sum(tw_lowering *l, tw_value *first, tw_value *mask, tw_value *addends);

/* masked.c: a `read`, a `load` or a `write` of a vector. The last gives NULL. */
tw_value *tw_emit_access(tw_lowering *l, tw_opcode code, tw_value *address, tw_value *mask,
                         tw_value *vector);

/* gather.c: a `load` of a vector of pointers. */
tw_value *tw_emit_gather(tw_lowering *l, tw_value *pointers, tw_value *mask, tw_value *other);

/* emit.c: small builders. Positions and counts are i64. */
tw_value *tw_emit_index(tw_lowering *l, int64_t value);
tw_value *tw_emit_truth(tw_lowering *l, bool value);
tw_value *tw_emit_with(tw_lowering *l, tw_opcode code, tw_value *x, int64_t constant);
tw_value *tw_emit_splat(tw_lowering *l, tw_value *value, int lanes);
tw_value *tw_emit_op(tw_lowering *l, tw_opcode code, tw_type type, tw_value *const *operands);
/* Lane i of the result is lane `picks[i]` of the two vectors laid end to end. */
tw_value *tw_emit_pick(tw_lowering *l, tw_value *x, tw_value *y, const int64_t *picks, int lanes);
/* Lane i of the result is lane `first + i * step` of the two vectors laid end to end. */
tw_value *tw_emit_shuffle(tw_lowering *l, tw_value *x, tw_value *y, int first, int step, int lanes);
tw_value *tw_emit_extract(tw_lowering *l, tw_value *vector, int lane);

tw_value *tw_emit_scratch(tw_lowering *l, int64_t offset, tw_dtype dtype);
tw_value *tw_emit_area(tw_lowering *l, tw_area *area, tw_dtype dtype);
tw_value *tw_emit_tile(tw_lowering *l, const tw_value *kept);
/* Unmasked, for one scalar or one vector of consecutive elements. */
tw_value *tw_emit_read(tw_lowering *l, tw_value *pointer, tw_type type);
void tw_emit_write(tw_lowering *l, tw_value *pointer, tw_value *value);
void tw_emit_masked_write(tw_lowering *l, tw_value *pointer, tw_value *mask, tw_value *vector);
/* A scalar access of any kind, as a branch around an unmasked one. NULL for a store. */
tw_value *tw_emit_guarded(tw_lowering *l, const tw_op *access, tw_value *const *operands);

/* Stores each value in eight bytes of the record area, and returns its address. */
tw_value *tw_emit_record(tw_lowering *l, tw_value *const *fields, int count);
/* Returns the routine's i64 result if it has one. */
tw_value *tw_emit_call(tw_lowering *l, const char *routine, tw_value *const *arguments, int count,
                       bool has_result);

typedef struct tw_loop {
    tw_values operands;
    tw_region *body;
    tw_value *counter;
    tw_value **carried;
} tw_loop;

tw_loop tw_emit_loop(tw_lowering *l, tw_value *start, tw_value *stop, int64_t step,
                     tw_value *const *initial, int count);
tw_value **tw_emit_loop_end(tw_lowering *l, const tw_loop *loop, tw_value *const *next);
/* Closes the open region as the arm for a true condition; the other arm yields `otherwise`. */
tw_value **tw_emit_branch_end(tw_lowering *l, tw_value *condition, bool rare,
                              tw_value *const *yields, tw_value *const *otherwise, int count);

#endif
