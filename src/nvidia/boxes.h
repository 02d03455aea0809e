/* Which block ops the copy engine takes, and how it cuts their tiles into boxes. What only a launch
   can tell, such as whether a stride is aligned, is left to a test in the kernel. */
#ifndef TW_NVIDIA_BOXES_H
#define TW_NVIDIA_BOXES_H

#include "device/cuda_abi.h"
#include "nvidia/nvidia.h"
#include "nvidia/swizzle.h"

typedef struct tw_box_plan {
    tw_arrangement arrangement;
    uint32_t cuts;        /* the index bits that tell its boxes apart, but for listed rows */
    tw_map_recipe recipe; /* with no steps unless the host can make the map */
} tw_box_plan;

tw_type tw_block_type(const tw_op *op);
/* `which` is TW_AXIS_LENGTH, _STRIDE or _OFFSET. */
tw_value *tw_block_axis(const tw_op *op, int axis, int which);
/* Whether it is a gather or a scatter. */
bool tw_block_lists_rows(const tw_op *op);
/* For an op that tw_nvidia_keep_boxes has kept. */
tw_box_plan tw_box_plan_make(const tw_op *op);
bool tw_blocks_share_map(const tw_op *a, const tw_op *b);
/* The innermost region that defines any of what the op's map holds. */
const tw_region *tw_block_map_region(const tw_op *op);

/* Spells all the other block ops as ordinary accesses. If the kernel has any block op, the result
   is a new function. */
tw_function *tw_nvidia_keep_boxes(tw_compiler *c, tw_function *kernel, unsigned features);

#endif
