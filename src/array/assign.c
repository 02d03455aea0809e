/* Assigning through a key. A key with arrays takes its value from an array of the target's dtype
   that does not overlap it, so that the kernels only move words. */
#include "array/elementwise.h"
#include "array/key.h"
#include "array/mask.h"
#include "array/tape/tape.h"

#include <string.h>

/* As in NumPy, a value may have leading axes of length 1 that its target lacks. */
static void drop_leading_axes(tw_array *value, int rank)
{
    while (value->rank > rank && value->shape[0] == 1)
        tw_view_select(value, 0, 0);
}

static tw_status assign_view(tw_array *view, tw_expression value)
{
    if (value.kind == TW_EXPRESSION_ARRAY && value.as.array) {
        tw_array trimmed = *value.as.array;
        drop_leading_axes(&trimmed, view->rank);
        return tw_array_evaluate_into(tw_of(&trimmed), view);
    }
    if (value.kind == TW_EXPRESSION_APPLY || value.kind == TW_EXPRESSION_CAST) {
        tw_expression_info info;
        tw_status status = tw_expression_describe(value, &info);
        if (status != TW_OK)
            return status;
        for (int axis = 0; view->rank < info.rank && info.shape[axis] == 1; axis++)
            tw_view_insert_axis(view, 0, 1, 0);
    }
    return tw_array_evaluate_into(value, view);
}

static tw_status stage_value(const tw_array *array, tw_expression value, tw_array **staged)
{
    const tw_array *given = value.kind == TW_EXPRESSION_ARRAY ? value.as.array : NULL;
    if (given && given->dtype == array->dtype && given->device == array->device &&
        !tw_views_overlap(given, array))
        return tw_view_keep(given, staged);
    tw_expression_info info = {.rank = 0};
    tw_status status =
        tw_expression_is_number(&value) ? TW_OK : tw_expression_describe(value, &info);
    if (status == TW_OK)
        status = tw_array_empty(array->device, array->dtype, info.rank, info.shape, staged);
    return status == TW_OK ? tw_array_evaluate_into(value, *staged) : status;
}

/* Whether the key has one mask and the value is the same for each true element. If so, the three
   views broadcast to the first, which has the mask's own axes in place of their one. */
static bool is_masked_fill(const tw_key *key, tw_array *target, tw_array *mask, tw_array *value)
{
    const tw_picker *picker = &key->pickers[0];
    int rank = picker->by->rank;
    int trailing = key->rest.rank - key->place;
    if (!tw_key_is_one_mask(key) || key->rest.rank + (rank ? rank : 1) > TW_MAX_RANK)
        return false;
    tw_array one = key->rest;
    tw_view_insert_axis(&one, key->place, 1, 0);
    drop_leading_axes(value, one.rank);
    for (int back = 1; back <= value->rank; back++) {
        int64_t length = value->shape[value->rank - back];
        if (back > one.rank || (length != 1 && length != one.shape[one.rank - back]))
            return false;
    }
    *target = key->rest;
    *mask = *picker->by;
    for (int i = 0; i < rank; i++)
        tw_view_insert_axis(target, key->place + i, mask->shape[i],
                            key->array->strides[picker->axis + i]);
    for (int i = 0; i < trailing; i++)
        tw_view_insert_axis(mask, mask->rank, 1, 0);
    if (value->rank > trailing) {
        int place = value->rank - trailing - 1;
        tw_view_select(value, place, 0);
        for (int i = 0; i < rank; i++)
            tw_view_insert_axis(value, place, 1, 0);
    }
    return true;
}

static tw_status fill_masked(const tw_array *target, const tw_array *mask, tw_expression value)
{
    tw_array offsets = tw_view_ramp(target->device, target->rank, target->shape);
    memcpy(offsets.strides, target->strides, (size_t)target->rank * sizeof *offsets.strides);
    tw_array *copy = NULL;
    tw_status status = TW_OK;
    if (tw_views_overlap(target, mask))
        status = tw_array_copy(mask, mask->device, &copy);
    if (status == TW_OK)
        status = tw_array_scatter(target, tw_of(&offsets), value, tw_of(copy ? copy : mask));
    tw_array_release(copy);
    return status;
}

static tw_status write_masked(const tw_key *key, const tw_array *line, tw_array *value)
{
    tw_mask mask;
    tw_status status = tw_mask_pack(key->pickers[0].by, &mask);
    drop_leading_axes(value, 1);
    if (status == TW_OK)
        status = tw_view_broadcast(value, 1, &mask.count);
    if (status == TW_OK)
        status = tw_mask_scatter(&mask, line, value);
    tw_mask_free(&mask);
    return status;
}

static tw_status write_through(const tw_key *key, tw_array value)
{
    tw_array target;
    tw_array mask;
    if (is_masked_fill(key, &target, &mask, &value))
        return fill_masked(&target, &mask, tw_of(&value));
    if (tw_key_masks_a_line(key, &target) && tw_mask_can_move(&value))
        return write_masked(key, &target, &value);
    tw_selection selection;
    tw_status status = tw_key_select(key, &selection);
    if (status == TW_OK) {
        drop_leading_axes(&value, selection.spread.rank);
        status = tw_selection_write(&selection, &value);
    }
    tw_selection_free(&selection);
    return status;
}

tw_status tw_array_assign(const tw_array *array, int count, const tw_subscript *key,
                          tw_expression value)
{
    tw_key applied;
    tw_status status = tw_array_check(__func__, array);
    if (status == TW_OK)
        status = tw_key_apply(array, count, key, &applied);
    if (status != TW_OK)
        return status;
    if (applied.count == 0)
        return assign_view(&applied.rest, value);
    status = tw_output_check_value(array, array->dtype, array->device);
    if (status != TW_OK)
        return status;
    tw_array target;
    tw_array mask;
    if (tw_expression_is_number(&value) &&
        is_masked_fill(&applied, &target, &mask, &(tw_array){.rank = 0}))
        return fill_masked(&target, &mask, value);
    tw_array *staged = NULL;
    status = stage_value(array, value, &staged);
    const tw_tape *tape = tw_tape_waiting();
    if (status == TW_OK && tape)
        status = tw_tape_admit_assignment(tape, array, count, key, staged);
    if (status == TW_OK)
        status = write_through(&applied, *staged);
    tw_array_release(staged);
    return status;
}
