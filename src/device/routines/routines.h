/* The vector code behind cpu_abi.h's routines, with one table for each instruction set. Strides
   here are in bytes.

   A product is computed on words. A word is the size of one result, and holds one element of an
   operand, or two or four that are neighbours along the depth. One word of depth is a step. */
#ifndef TW_DEVICE_ROUTINES_ROUTINES_H
#define TW_DEVICE_ROUTINES_ROUTINES_H

#include <tilewright/types.h>

/* A product is cut into blocks no larger than this. */
enum {
    TW_BLOCK_ROWS = 256,
    TW_BLOCK_ROW_BYTES = 1024 /* of results, and of the left operand's words */
};

/* result = left * right + addend, each result as one chain of operations in order of depth. */
typedef struct tw_block {
    const char *left;
    int64_t left_row_stride;
    int64_t left_step_stride;
    const char *right; /* panels of adjacent columns, readable to a whole number of vectors */
    int64_t right_step_stride;
    int64_t right_panel_stride;
    const char *addend; /* NULL for zero */
    char *result;
    int64_t result_stride; /* the addend's too */
    int64_t rows;
    int64_t columns;
    int64_t steps;
} tw_block;

/* Moves `lines` lines of `count` adjacent elements. */
typedef struct tw_move {
    char *to;
    int64_t to_stride;
    const char *from;
    int64_t from_stride;
    int64_t lines;
    int64_t count;
} tw_move;

typedef void tw_multiplier(const tw_block *block);
typedef void tw_mover(const tw_move *move);

typedef struct tw_routines {
    const char *row; /* of cpu_features.h */
    unsigned needs;  /* abilities of processor.h */
    int vector_bytes;
    int panel_bytes;

    tw_multiplier *multiply_f32;
    tw_multiplier *multiply_f64;
    tw_multiplier *multiply_i16_pairs;
    /* These are NULL without an instruction for them. */
    tw_multiplier *multiply_bf16_pairs;
    tw_multiplier *multiply_i8_quads;
    tw_multiplier *multiply_u8_quads;

    tw_mover *copy_8;
    tw_mover *copy_16;
    tw_mover *copy_32;
    tw_mover *copy_64;
    tw_mover *f16_to_f32;
    tw_mover *bf16_to_f32;
    tw_mover *i8_to_i16;
    tw_mover *u8_to_i16;
    /* These make one line of words from every two of 16-bit elements, or from every four of bytes.
       Lines past the last count as zeros. The second is there only beside its multipliers. */
    tw_mover *pair_lines;
    tw_mover *quad_lines;
    /* Makes `count` lines of `lines` elements. */
    void (*transpose)(const tw_move *move, int64_t size);

    /* Adds to a group of `atomic_bytes`, aligned to its size, in one atomic step. */
    void (*add_atomically)(float *to, const float *values);
    int atomic_bytes;
} tw_routines;

extern const tw_routines tw_routines_baseline;
#if defined(__x86_64__)
extern const tw_routines tw_routines_avx2;
extern const tw_routines tw_routines_avx512;
extern const tw_routines tw_routines_avx512_vnni;
extern const tw_routines tw_routines_avx512_bf16;
#endif

/* The tables that this processor can run, from worst to best, and NULL after the last. */
const tw_routines *tw_routines_runnable(int index);
/* The best table of the host's row, unless another has been chosen. */
const tw_routines *tw_routines_current(void);
/* Not while a launch is running. NULL goes back to the host's row. */
void tw_routines_choose(const tw_routines *routines);

static inline int64_t tw_least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

#endif
