/* One pass packs a mask and counts each block of it. After a scan of the counts, each block knows
   where its true elements go. */
#include "array/mask.h"

#include "array/pairing.h"
#include "array/tape/tape.h"
#include "array/walk.h"
#include "base/compiler.h"

enum {
    WORD_BITS = 64,
    DIVISION_BLOCK = 1024
};

static int64_t words_per_block(int device)
{
    return tw_library_runs_on_gpu(device) ? 16 : 128;
}

static tw_status count_blocks(const tw_array *truths, tw_mask *mask)
{
    static tw_library_function pack = {"masks", "pack", NULL};
    int64_t size = tw_array_size(truths);
    int64_t each = words_per_block(mask->device);
    int64_t blocks = tw_tiles_in(size, each * WORD_BITS);
    int64_t words = blocks * each;
    tw_status status = tw_array_empty(mask->device, TW_U64, 1, &words, &mask->words);
    if (status == TW_OK)
        status = tw_array_empty(mask->device, TW_I64, 1, &blocks, &mask->ends);
    if (status != TW_OK)
        return status;
    tw_arg args[] = {tw_arg_of_array(truths), tw_arg_of_array(mask->words),
                     tw_arg_of_array(mask->ends), tw_arg_int(size), tw_arg_int(each)};
    return tw_library_launch(&pack, blocks, args, TW_COUNT_OF(args));
}

static tw_status add_up_counts(tw_mask *mask)
{
    int64_t blocks = mask->ends->shape[0];
    if (blocks > 1) {
        tw_array *counts = mask->ends;
        tw_status status = tw_array_cumulative_sum(tw_of(counts), NULL, &mask->ends);
        tw_array_release(counts);
        if (status != TW_OK)
            return status;
    }
    tw_array last = *mask->ends;
    tw_view_select(&last, 0, blocks - 1);
    return tw_array_to_host(&last, &mask->count, sizeof mask->count);
}

tw_status tw_mask_pack(const tw_array *truths, tw_mask *mask)
{
    *mask = (tw_mask){.device = truths->device};
    if (tw_array_size(truths) == 0)
        return TW_OK;
    tw_array *packed = NULL;
    tw_status status = tw_array_contiguous(truths, &packed);
    if (status == TW_OK)
        status = count_blocks(packed, mask);
    tw_array_release(packed);
    return status == TW_OK ? add_up_counts(mask) : status;
}

void tw_mask_free(tw_mask *mask)
{
    tw_array_release(mask->words);
    tw_array_release(mask->ends);
}

static tw_status visit(const tw_mask *mask, tw_library_function *action, const tw_array *line,
                       const tw_array *dense)
{
    static tw_library_function in_turn = {"masks", "visit_in_turn", NULL};
    static tw_library_function at_once = {"masks", "visit_at_once", NULL};
    if (mask->count == 0)
        return TW_OK;
    tw_arg function;
    tw_status status = tw_library_constant(action, &function);
    if (status != TW_OK)
        return status;
    int64_t word = (int64_t)tw_dtype_size(dense->dtype);
    tw_arg args[] = {
        tw_arg_of_array(mask->words),
        tw_arg_of_array(mask->ends),
        tw_arg_of_words(line, word),
        tw_arg_of_words(dense, word),
        tw_arg_int(line ? line->strides[0] : 1),
        tw_arg_int(dense->strides[0]),
        function,
        tw_arg_int(words_per_block(mask->device)),
    };
    return tw_library_launch(tw_library_runs_on_gpu(mask->device) ? &at_once : &in_turn,
                             mask->ends->shape[0], args, TW_COUNT_OF(args));
}

static tw_status split_off_axis(const tw_array *flat, int64_t length, const tw_array *on_axis)
{
    static tw_library_function divide = {"masks", "divide", NULL};
    int64_t count = flat->shape[0];
    tw_arg args[] = {tw_arg_of_array(flat), tw_arg_of_array(on_axis), tw_arg_int(count),
                     tw_arg_int(length), tw_arg_int(DIVISION_BLOCK)};
    return tw_library_launch(&divide, tw_tiles_in(count, DIVISION_BLOCK), args, TW_COUNT_OF(args));
}

tw_status tw_mask_find(const tw_mask *mask, int rank, const int64_t *shape, tw_array **positions)
{
    static tw_library_function note = {"masks", "note", NULL};
    tw_status status = TW_OK;
    for (int axis = 0; axis < rank; axis++) {
        positions[axis] = NULL;
        if (status == TW_OK)
            status = tw_array_empty(mask->device, TW_I64, 1, &mask->count, &positions[axis]);
    }
    if (status == TW_OK)
        status = visit(mask, &note, NULL, positions[0]);
    for (int axis = rank - 1; status == TW_OK && axis > 0; axis--)
        status = split_off_axis(positions[0], shape[axis], positions[axis]);
    for (int axis = 0; status != TW_OK && axis < rank; axis++) {
        tw_array_release(positions[axis]);
        positions[axis] = NULL;
    }
    return status;
}

bool tw_mask_can_move(const tw_array *vector)
{
    if (tw_tape_keeps_floats(vector))
        return false;
    size_t size = tw_dtype_size(vector->dtype);
    return size <= sizeof(uint64_t) && (uintptr_t)tw_array_data(vector) % size == 0;
}

tw_status tw_mask_gather(const tw_mask *mask, const tw_array *line, const tw_array *dense)
{
    static tw_library_function gather = {"indexing", "gather", NULL};
    return visit(mask, &gather, line, dense);
}

tw_status tw_mask_scatter(const tw_mask *mask, const tw_array *line, const tw_array *dense)
{
    static tw_library_function scatter = {"indexing", "scatter", NULL};
    return visit(mask, &scatter, line, dense);
}
