/* A packed right operand is a series of panels, each holding its columns for one step after
   another. A packed left operand keeps the orientation that it has in memory. */
#include "device/routines/pack.h"

#include <string.h>

enum {
    COMPACT_BYTES = 16384 /* an operand that spans no more than this stays in the nearest cache */
};

tw_recipe tw_recipe_for(const tw_routines *routines, tw_dtype dtype)
{
    const tw_routines *r = routines;
    if (dtype == TW_F32)
        return (tw_recipe){r, r->multiply_f32, r->copy_32, 4, 4, 0, true};
    if (dtype == TW_F64)
        return (tw_recipe){r, r->multiply_f64, r->copy_64, 8, 8, 0, true};
    if (dtype == TW_F16)
        return (tw_recipe){r, r->multiply_f32, r->f16_to_f32, 2, 4, 0, false};
    if (dtype == TW_BF16 && r->multiply_bf16_pairs)
        return (tw_recipe){r, r->multiply_bf16_pairs, r->copy_16, 2, 4, 1, true};
    if (dtype == TW_BF16)
        return (tw_recipe){r, r->multiply_f32, r->bf16_to_f32, 2, 4, 0, false};
    tw_multiplier *quads = dtype == TW_I8 ? r->multiply_i8_quads : r->multiply_u8_quads;
    if (quads)
        return (tw_recipe){r, quads, r->copy_8, 1, 4, 2, true};
    tw_mover *widen = dtype == TW_I8 ? r->i8_to_i16 : r->u8_to_i16;
    return (tw_recipe){r, r->multiply_i16_pairs, widen, 1, 4, 1, false};
}

int64_t tw_recipe_steps(const tw_recipe *recipe, int64_t depth)
{
    return (depth + (1 << recipe->packing) - 1) >> recipe->packing;
}

/* `unit` is a power of two. */
static int64_t round_up(int64_t size, int64_t unit)
{
    return (size + unit - 1) & -unit;
}

static int64_t magnitude(int64_t stride)
{
    return stride < 0 ? -stride : stride;
}

static bool has_whole_depth(const tw_recipe *recipe, const tw_slice *slice)
{
    return slice->live_depth == slice->steps << recipe->packing;
}

static bool runs_along_depth(const tw_recipe *recipe, const tw_slice *slice)
{
    return slice->depth_stride == recipe->element_size;
}

static int64_t line_bytes(const tw_recipe *recipe, const tw_slice *slice)
{
    return (int64_t)slice->lines * recipe->word_size;
}

static int64_t depth_bytes(const tw_recipe *recipe, const tw_slice *slice)
{
    return (int64_t)slice->steps * recipe->word_size;
}

/* From one step to the next, where packed lines are adjacent. On the left it is an odd number of
   cache lines, so that the steps fall in different sets of the cache. */
static int64_t packed_step_stride(const tw_recipe *recipe, const tw_slice *slice)
{
    if (!slice->is_right)
        return round_up(line_bytes(recipe, slice), TW_CACHE_LINE) | TW_CACHE_LINE;
    return tw_least(round_up(line_bytes(recipe, slice), recipe->routines->vector_bytes),
                    recipe->routines->panel_bytes);
}

static bool is_compact(const tw_slice *slice)
{
    return magnitude(slice->depth_stride) * slice->live_depth <= COMPACT_BYTES;
}

static bool left_serves_in_place(const tw_recipe *recipe, const tw_slice *slice)
{
    return runs_along_depth(recipe, slice) || (!recipe->packing && is_compact(slice));
}

static bool right_serves_in_place(const tw_recipe *recipe, const tw_slice *slice, int64_t rows)
{
    uintptr_t misalignment = (uintptr_t)recipe->routines->vector_bytes - 1;
    if (recipe->packing || slice->line_stride != recipe->element_size ||
        slice->live_lines < slice->lines || ((uintptr_t)line_bytes(recipe, slice) & misalignment))
        return false;
    bool aligned = !(((uintptr_t)slice->data | (uintptr_t)slice->depth_stride) & misalignment);
    return rows <= TW_FEW_ROWS || (aligned && is_compact(slice));
}

bool tw_slice_use_in_place(const tw_recipe *recipe, const tw_slice *slice, tw_block *block)
{
    if (!recipe->native || !has_whole_depth(recipe, slice))
        return false;
    if (!slice->is_right && left_serves_in_place(recipe, slice)) {
        block->left = slice->data;
        block->left_row_stride = slice->line_stride;
        block->left_step_stride = slice->depth_stride * (1 << recipe->packing);
        return true;
    }
    if (slice->is_right && right_serves_in_place(recipe, slice, block->rows)) {
        block->right = slice->data;
        block->right_step_stride = slice->depth_stride;
        block->right_panel_stride = recipe->routines->panel_bytes;
        return true;
    }
    return false;
}

void tw_slice_use_packed(const tw_recipe *recipe, const tw_slice *slice, const char *packed,
                         tw_block *block)
{
    if (slice->is_right) {
        block->right = packed;
        block->right_step_stride = packed_step_stride(recipe, slice);
        block->right_panel_stride = block->right_step_stride * slice->steps;
    } else if (runs_along_depth(recipe, slice)) {
        block->left = packed;
        block->left_row_stride = depth_bytes(recipe, slice);
        block->left_step_stride = recipe->word_size;
    } else {
        block->left = packed;
        block->left_row_stride = recipe->word_size;
        block->left_step_stride = packed_step_stride(recipe, slice);
    }
}

int64_t tw_slice_packed_size(const tw_recipe *recipe, const tw_slice *slice)
{
    int64_t step_bytes = line_bytes(recipe, slice);
    if (slice->is_right && step_bytes > recipe->routines->panel_bytes)
        step_bytes = round_up(step_bytes, recipe->routines->panel_bytes);
    else if (slice->is_right || !runs_along_depth(recipe, slice))
        step_bytes = packed_step_stride(recipe, slice);
    return round_up(step_bytes * slice->steps, TW_CACHE_LINE);
}

static inline void gather_sized(const tw_slice *slice, char *to, size_t size)
{
    for (int64_t k = 0; k < slice->live_depth; k++) {
        const char *from = slice->data + k * slice->depth_stride;
        for (int64_t line = 0; line < slice->live_lines; line++, to += size)
            memcpy(to, from + line * slice->line_stride, size);
    }
}

/* Copies a slice with no unit stride so that its lines are adjacent. */
static tw_slice gather(const tw_recipe *recipe, const tw_slice *slice, char *buffer)
{
    if (recipe->element_size == 1)
        gather_sized(slice, buffer, 1);
    else if (recipe->element_size == 2)
        gather_sized(slice, buffer, 2);
    else if (recipe->element_size == 4)
        gather_sized(slice, buffer, 4);
    else
        gather_sized(slice, buffer, 8);
    tw_slice gathered = *slice;
    gathered.data = buffer;
    gathered.line_stride = recipe->element_size;
    gathered.depth_stride = (int64_t)slice->live_lines * recipe->element_size;
    return gathered;
}

/* Converts the move's lines into a buffer, and has the move read from there instead. */
static void stage(const tw_recipe *recipe, tw_move *move, char *buffer)
{
    int64_t bytes = move->count * (recipe->word_size >> recipe->packing);
    int64_t stride = round_up(bytes, recipe->word_size);
    recipe->convert(
        &(tw_move){buffer, stride, move->from, move->from_stride, move->lines, move->count});
    for (int64_t line = 0; bytes < stride && line < move->lines; line++)
        memset(buffer + line * stride + bytes, 0, (size_t)(stride - bytes));
    move->from = buffer;
    move->from_stride = stride;
}

/* The move's source has its lines adjacent in memory, one depth after another. */
static void pack_across(const tw_recipe *recipe, tw_move move, char *buffer)
{
    if (!recipe->packing) {
        recipe->convert(&move);
        return;
    }
    if (!recipe->native)
        stage(recipe, &move, buffer);
    (recipe->packing == 1 ? recipe->routines->pair_lines : recipe->routines->quad_lines)(&move);
}

/* The move's source has each line's depth adjacent in memory. */
static void pack_turned(const tw_recipe *recipe, tw_move move, char *buffer)
{
    int64_t steps = tw_recipe_steps(recipe, move.count);
    if (!recipe->native || move.count != steps << recipe->packing)
        stage(recipe, &move, buffer);
    move.count = steps;
    recipe->routines->transpose(&move, recipe->word_size);
}

void tw_slice_pack(const tw_recipe *recipe, const tw_slice *slice, tw_pack_buffers *buffers,
                   char *packed)
{
    /* Lanes past the last column are cleared too: stale denormals there would be slow. */
    if (!has_whole_depth(recipe, slice) || slice->live_lines < slice->lines ||
        (slice->is_right && (line_bytes(recipe, slice) & (recipe->routines->vector_bytes - 1))))
        memset(packed, 0, (size_t)tw_slice_packed_size(recipe, slice));
    if (!slice->data)
        return;
    bool along_depth = runs_along_depth(recipe, slice);
    if (along_depth && !slice->is_right) {
        recipe->convert(&(tw_move){packed, depth_bytes(recipe, slice), slice->data,
                                   slice->line_stride, slice->live_lines, slice->live_depth});
        return;
    }

    tw_slice source = *slice;
    if (!along_depth && slice->line_stride != recipe->element_size)
        source = gather(recipe, slice, buffers->gathered);
    int64_t stride = packed_step_stride(recipe, slice);
    int64_t width = slice->is_right ? stride / recipe->word_size : slice->lines;
    for (int64_t line = 0; line < slice->live_lines; line += width) {
        int64_t lines = tw_least(width, slice->live_lines - line);
        const char *from = source.data + line * source.line_stride;
        char *to = packed + line * depth_bytes(recipe, slice);
        if (along_depth)
            pack_turned(recipe,
                        (tw_move){to, stride, from, source.line_stride, lines, source.live_depth},
                        buffers->staged);
        else
            pack_across(recipe,
                        (tw_move){to, stride, from, source.depth_stride, source.live_depth, lines},
                        buffers->staged);
    }
}
