/* Where a matrix lies in tensor memory, and which threads can move its elements there.

   Tensor memory has 128 lanes of 512 columns of words. A row of the matrix takes a lane; 64 rows
   take 16 lanes of every 32, and each further 128 rows take more columns. A warp reaches only the
   32 lanes that the two low bits of its number give. */
#ifndef TW_NVIDIA_TENSOR_LAYOUT_H
#define TW_NVIDIA_TENSOR_LAYOUT_H

#include "nvidia/layout.h"
#include "nvidia/nvidia.h"

enum {
    TW_TENSOR_LANES = 128,
    TW_TENSOR_COLUMNS = 512,
    TW_TENSOR_LANE_STEP = 1 << 16, /* in an address, whose low half is the column */
    TW_TENSOR_MOST_SUMS = 256      /* the columns of one instruction's result */
};

/* Whether tcgen05.mma can make a product that tensor cores can. */
bool tw_tensor_suits(const tw_op *dot, const tw_nvidia_request *request);
int tw_tensor_columns(tw_type type);
/* The address of the word that holds an element, from the first element's. */
uint32_t tw_tensor_address(tw_type type, uint32_t index);
/* With `by_rows`, as many as eight warps each have whole rows. False if the matrix has too few
   words to give every thread its own. */
bool tw_tensor_layout(tw_type type, int thread_bits, bool by_rows, tw_layout *layout);

#endif
