/* Brings one block of an operand into a form that a tw_multiplier reads. */
#ifndef TW_DEVICE_ROUTINES_PACK_H
#define TW_DEVICE_ROUTINES_PACK_H

#include "device/processor.h"
#include "device/routines/routines.h"

enum {
    TW_FEW_ROWS = 12, /* too few to repay a copy of the right operand */
    TW_PACKED_SIZE = (TW_BLOCK_ROWS + TW_CACHE_LINE) * TW_BLOCK_ROW_BYTES
};

/* How one dtype is multiplied. */
typedef struct tw_recipe {
    const tw_routines *routines;
    tw_multiplier *multiply;
    tw_mover *convert;
    int element_size; /* in memory */
    int word_size;
    int packing; /* a word holds 1 << packing elements */
    bool native; /* `convert` only copies */
} tw_recipe;

/* A block of an operand. Its lines are the left operand's rows or the right one's columns. Strides
   are in bytes, and there is no padding, so that slices compare as memory. */
typedef struct tw_slice {
    const char *data; /* NULL if nothing is live */
    int64_t line_stride;
    int64_t depth_stride;
    int32_t live_lines;
    int32_t live_depth;
    int32_t lines;
    int32_t steps;
    int32_t dtype;
    int32_t is_right;
} tw_slice;

typedef struct tw_pack_buffers {
    char gathered[TW_PACKED_SIZE];
    char staged[TW_PACKED_SIZE];
} tw_pack_buffers;

tw_recipe tw_recipe_for(const tw_routines *routines, tw_dtype dtype);
/* The words that this many elements of depth take. */
int64_t tw_recipe_steps(const tw_recipe *recipe, int64_t depth);

/* Points the block's operand at the slice itself, if that is possible and no slower. */
bool tw_slice_use_in_place(const tw_recipe *recipe, const tw_slice *slice, tw_block *block);
/* A multiple of TW_CACHE_LINE, and at most TW_PACKED_SIZE. */
int64_t tw_slice_packed_size(const tw_recipe *recipe, const tw_slice *slice);
void tw_slice_pack(const tw_recipe *recipe, const tw_slice *slice, tw_pack_buffers *buffers,
                   char *packed);
void tw_slice_use_packed(const tw_recipe *recipe, const tw_slice *slice, const char *packed,
                         tw_block *block);

#endif
