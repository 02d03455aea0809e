/* What reductions and scans share. A group is one element of each of the op's operands. */
#ifndef TW_NVIDIA_COMBINE_H
#define TW_NVIDIA_COMBINE_H

#include "nvidia/emit.h"

typedef tw_reg **tw_group;

tw_group tw_group_at(tw_generator *g, const tw_op *op, const tw_tile *tiles, uint32_t index);
void tw_group_put(const tw_op *op, const tw_tile *tiles, uint32_t index, tw_group group);
tw_group tw_group_combine(tw_generator *g, const tw_op *op, tw_group earlier, tw_group later);
tw_group tw_group_select(tw_generator *g, const tw_op *op, tw_reg *condition, tw_group yes,
                         tw_group no);
/* Combines two lanes' groups so that both get the same bits. */
tw_group tw_group_join(tw_generator *g, const tw_op *op, tw_group own, tw_group other,
                       tw_reg *is_later);
/* The group of the lane whose number differs in this bit. */
tw_group tw_group_across(tw_generator *g, const tw_op *op, tw_group group, int lane_bit);

/* A tile for each operand. */
tw_tile *tw_groups_new(tw_generator *g, const tw_op *op, const tw_layout *layout);
/* The layout in which each warp has what all the warps along `axis` found: spread over its idle
   lanes if there are few rows, as each then takes shuffles, and else in registers. */
tw_layout tw_groups_gathered(const tw_layout *partial, uint32_t axis);
/* Moves them all with one barrier. */
tw_tile *tw_groups_convert(tw_generator *g, const tw_op *op, const tw_tile *tiles,
                           const tw_layout *to);

#endif
