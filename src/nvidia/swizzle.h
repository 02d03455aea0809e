/* Where a tile's elements lie in shared memory, and the instructions that reach them. */
#ifndef TW_NVIDIA_SWIZZLE_H
#define TW_NVIDIA_SWIZZLE_H

#include "nvidia/layout.h"

enum {
    TW_PASS_BYTES = 128 /* the banks serve so many at once */
};

/* An element's byte offset is the XOR of the columns of its index bits. */
typedef struct tw_arrangement {
    uint32_t columns[TW_INDEX_BITS];
    tw_bit_list run; /* the bits of at most 16 consecutive bytes, which no other bit disturbs */
    int element_bytes;
    int size;
    int alignment; /* that the hardware needs of it; 0 if a vector's will do */
} tw_arrangement;

typedef enum tw_transfer_kind {
    TW_TRANSFER_PLAIN,
    TW_TRANSFER_MATRIX, /* ldmatrix or stmatrix */
    TW_TRANSFER_TRANSPOSED
} tw_transfer_kind;

typedef struct tw_transfer {
    tw_transfer_kind kind;
    tw_bit_list elements; /* that one instruction moves, in the order of its registers */
    /* The index bits that each bit of a thread's number adds to the address that it gives. */
    uint32_t thread[TW_THREAD_BITS];
    int phase_bits; /* of the lane: so many addresses are served together, if their banks differ */
} tw_transfer;

uint32_t tw_arrangement_offset(const tw_arrangement *arrangement, uint32_t index);
/* The first `run_bits` of `order` make the run, as far as it can take them. */
tw_arrangement tw_arrangement_in_order(const tw_bit_list *order, int run_bits, int element_bytes);
/* The bits of `mask` in row-major order. */
tw_arrangement tw_arrangement_plain(uint32_t mask, int element_bytes);
/* Lays out what `writer` holds so that both sides take the fewest passes and instructions. The
   run starts with `kept`, which may be NULL. `by_matrices` lets the writer use stmatrix. */
tw_arrangement tw_arrangement_choose(const tw_layout *writer, const tw_layout *reader,
                                     int element_bytes, const tw_bit_list *kept, bool by_matrices);
tw_transfer tw_transfer_plan(const tw_arrangement *arrangement, const tw_layout *layout,
                             bool by_matrices);
/* A warp's passes and instructions. */
int64_t tw_transfer_cost(const tw_arrangement *arrangement, const tw_layout *layout,
                         bool by_matrices);

#endif
