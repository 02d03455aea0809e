/* Chooses layouts, so that accesses coalesce and few tiles move between threads.

   A tile that is a formula of indices, scalars and broadcasts has no layout: each user computes
   the elements that it needs. Nor has a view. Every other tile is held: computed once, where its op
   stands. Held tiles that meet element by element form a group, which has one layout. */
#ifndef TW_NVIDIA_ASSIGN_H
#define TW_NVIDIA_ASSIGN_H

#include "nvidia/facts.h"
#include "nvidia/mma.h"

typedef struct tw_layouts tw_layouts;

tw_layouts *tw_layouts_assign(tw_compiler *c, const tw_function *kernel, const tw_facts *facts,
                              const tw_nvidia_request *request);

/* Every scalar is held. */
bool tw_layouts_holds(const tw_layouts *layouts, const tw_value *value);
/* A held tile's layout, or one in which any other is cheap to get. */
tw_layout tw_layout_of(tw_layouts *layouts, const tw_value *value);
/* In which a load, store or atomic touches memory. */
tw_layout tw_layout_of_access(tw_layouts *layouts, const tw_op *access);
/* In which a reduction takes its operands. */
tw_layout tw_layout_of_operands(tw_layouts *layouts, const tw_op *op);
tw_dot_engine tw_layouts_engine(const tw_layouts *layouts, const tw_op *dot);
tw_dot_plan tw_layout_of_dot(tw_layouts *layouts, const tw_op *dot);
/* Whether the left operand is held as another product's sums, with each row in the right warp. */
bool tw_layouts_has_fragments(tw_layouts *layouts, const tw_op *dot);

void tw_layouts_print(tw_text *out, tw_layouts *layouts, const tw_function *kernel);

#endif
