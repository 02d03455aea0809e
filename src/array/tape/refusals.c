/* Work whose kernel has a derivative, but not the operation's. */
#include "array/tape/tape.h"

#include "array/recipe.h"

#include <tilewright/creation.h>
#include <tilewright/indexing.h>

tw_status tw_tape_refuse_complex(void)
{
    return tw_fail(TW_ERROR_VALUE, "an array is being differentiated, and no derivative can follow "
                                   "it into complex numbers; work with the two parts");
}

/* The complex functions choose exact results at special points, where those have no slope. */
tw_status tw_tape_admit_recipe(const tw_tape *tape, const tw_recipe *recipe)
{
    bool is_traced = false;
    bool is_complex = false;
    int array_count = recipe->counts[TW_FROM_ARRAY];
    for (int i = 0; i < array_count + recipe->counts[TW_FROM_EXTRA]; i++) {
        const tw_array *array =
            i < array_count ? recipe->arrays[i] : recipe->extras[i - array_count];
        is_traced |= tw_tape_traces(tape, array);
        is_complex |= array && tw_dtype_kind_of(array->dtype) == TW_KIND_COMPLEX;
    }
    for (int i = 0; i < recipe->counts[TW_FROM_STEP]; i++)
        is_complex |= tw_dtype_kind_of(recipe->steps[i].dtype) == TW_KIND_COMPLEX;
    return is_traced && is_complex ? tw_tape_refuse_complex() : TW_OK;
}

/* An element that is named twice gets either value, and both would get its gradient. */
tw_status tw_tape_admit_assignment(const tw_tape *tape, const tw_array *array, int count,
                                   const tw_subscript *key, const tw_array *value)
{
    if (!tw_tape_traces(tape, value))
        return TW_OK;
    tw_array *marks = NULL;
    tw_array *named = NULL;
    tw_array *total = NULL;
    int64_t distinct = 0;
    tw_status status = tw_array_zeros(array->device, TW_BOOL, array->rank, array->shape, &marks);
    if (status == TW_OK)
        status = tw_array_assign(marks, count, key, tw_of_bool(true));
    if (status == TW_OK)
        status = tw_array_index(marks, count, key, &named);
    if (status == TW_OK)
        status = tw_array_count_nonzero(tw_of(marks), NULL, &total);
    if (status == TW_OK)
        status = tw_array_to_host(total, &distinct, sizeof distinct);
    if (status == TW_OK && distinct != tw_array_size(named))
        status = tw_fail(TW_ERROR_VALUE, "cannot differentiate an assignment that names an element "
                                         "twice, since either value may be the one stored");
    tw_array_release(marks);
    tw_array_release(named);
    tw_array_release(total);
    return status;
}
