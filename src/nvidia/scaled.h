/* Block-scaled products: which of them the tensor cores can make, and by what kind of instruction.
   ir/ops.h describes their operands. */
#ifndef TW_NVIDIA_SCALED_H
#define TW_NVIDIA_SCALED_H

#include "nvidia/nvidia.h"

enum {
    TW_SCALES_PER_WORD = 4
};

/* e4m3 scales have a sign, which the tensor cores do not take. */
#define TW_SCALE_SIGNS 0x80808080U

/* Whether a dot is an encoded one that the chip can make from its codes and scales. */
bool tw_scaled_suits(const tw_op *dot, const tw_nvidia_request *request);
/* 0 for a dot's operand that belongs to its left factor, and 1 for its right. */
int tw_dot_side(int position);
bool tw_dot_is_scaled(const tw_op *op);

/* Whether that side has pairs of e2m1 and the other has fp8. The tensor cores then give each of
   its terms the room of a byte. */
bool tw_scaled_is_spread(const tw_op *dot, int side);
/* Of each row or column, in one instruction: 1, 2 or 4. */
int tw_scaled_count(const tw_op *dot);
bool tw_scaled_has_signs(const tw_op *dot);
/* As PTX spells it: "mxf4". */
const char *tw_scaled_kind(const tw_op *dot);

#endif
