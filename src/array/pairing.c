/* Turns a pairing into a launch: merges its axes, and chooses its word and its tile. */
#include "array/pairing.h"

#include "array/tape/tape.h"
#include "array/walk.h"
#include "base/compiler.h"
#include "base/dtype.h"

enum {
    ARRAY,
    POSITIONS,
    DENSE,
    OPERANDS,
    KERNEL_AXES = 4, /* three for rows, then the columns */
    SHORT_ROW_BYTES = 512,
    PIECE_BYTES = 64 /* of such a row, moved at once */
};

typedef struct {
    int64_t length;
    int64_t steps[OPERANDS]; /* in bytes, until `count_in_words`; the positions' in elements */
} paired_axis;

/* The innermost axis is first. */
typedef struct {
    int rank;
    paired_axis axes[TW_MAX_RANK + 1];
    int64_t stride;
    int64_t word;
} launch_plan;

typedef struct {
    const char *method;
    int64_t rows;
    int64_t columns;
    int64_t programs;
} tiling;

static int64_t size_of(const tw_array *array)
{
    return array ? (int64_t)tw_dtype_size(array->dtype) : 0;
}

tw_arg tw_arg_of_words(const tw_array *array, int64_t bytes)
{
    if (!array)
        return tw_arg_none();
    tw_arg arg = tw_arg_of_array(array);
    if (!tw_tape_keeps_floats(array) || bytes != size_of(array))
        arg.as.memory.dtype = tw_dtype_integer(8 * (int)bytes, false);
    return arg;
}

/* It is compiled in if that lets neighbours move as a vector. */
static tw_arg step_argument(int64_t step)
{
    tw_arg arg = tw_arg_int(step);
    arg.is_constexpr = step == 0 || step == 1;
    return arg;
}

static bool continues(const paired_axis *inner, const paired_axis *outer)
{
    for (int i = 0; i < OPERANDS; i++) {
        if (outer->steps[i] != inner->steps[i] * inner->length)
            return false;
    }
    return true;
}

static void add_axis(launch_plan *plan, paired_axis axis)
{
    if (axis.length == 1)
        return;
    if (plan->rank > 0 && continues(&plan->axes[plan->rank - 1], &axis))
        plan->axes[plan->rank - 1].length *= axis.length;
    else
        plan->axes[plan->rank++] = axis;
}

static void add_axes(launch_plan *plan, const tw_pairing *pairing)
{
    const tw_array *positions = pairing->positions;
    int64_t size = size_of(pairing->array);
    plan->stride = pairing->length == 1 ? 0 : pairing->stride * size;
    for (int i = positions->rank - 1; i >= 0; i--) {
        if (positions->shape[i] == 1)
            continue;
        paired_axis axis = {positions->shape[i], {[POSITIONS] = positions->strides[i]}};
        if (pairing->array) {
            axis.steps[ARRAY] = pairing->array->strides[i] * size;
            axis.steps[DENSE] = pairing->dense->strides[i] * size;
        }
        add_axis(plan, axis);
    }
}

/* The widest word that starts wherever the array's and the dense elements do. */
static int64_t aligned_word(const tw_pairing *pairing, uint64_t distances)
{
    distances |=
        (uintptr_t)tw_array_data(pairing->array) | (uintptr_t)tw_array_data(pairing->dense);
    if (tw_tape_keeps_floats(pairing->array))
        distances |= tw_dtype_size(pairing->array->dtype);
    return distances % 8 == 0 ? 8 : distances % 4 == 0 ? 4 : distances % 2 == 0 ? 2 : 1;
}

static void count_in_words(launch_plan *plan, int first_axis)
{
    plan->stride /= plan->word;
    for (int i = first_axis; i < plan->rank; i++) {
        plan->axes[i].steps[ARRAY] /= plan->word;
        plan->axes[i].steps[DENSE] /= plan->word;
    }
}

/* An element's bytes are one more axis, so neighbours that move together can share a word. */
static void plan_runs(launch_plan *plan, const tw_pairing *pairing)
{
    plan->rank = 1;
    plan->axes[0] = (paired_axis){size_of(pairing->array), {[ARRAY] = 1, [DENSE] = 1}};
    add_axes(plan, pairing);
    uint64_t distances = (uint64_t)(plan->axes[0].length | plan->stride);
    for (int i = 1; i < plan->rank; i++)
        distances |= (uint64_t)(plan->axes[i].steps[ARRAY] | plan->axes[i].steps[DENSE]);
    plan->word = aligned_word(pairing, distances);
    count_in_words(plan, 1);
    plan->axes[0].length /= plan->word;
    if (plan->axes[0].length == 1)
        memmove(plan->axes, plan->axes + 1, (size_t)--plan->rank * sizeof *plan->axes);
}

static void plan_elements(launch_plan *plan, const tw_pairing *pairing, int64_t word)
{
    plan->rank = 0;
    plan->word = word;
    add_axes(plan, pairing);
    count_in_words(plan, 0);
}

bool tw_pairing_fits(const tw_pairing *pairing)
{
    launch_plan plan;
    if (pairing->array)
        plan_runs(&plan, pairing);
    else
        plan_elements(&plan, pairing, 1);
    return plan.rank <= KERNEL_AXES;
}

/* What the positions vary with. */
static const char *choose_method(const launch_plan *plan)
{
    if (plan->axes[0].steps[POSITIONS] == 0)
        return "rows";
    for (int i = 1; i < plan->rank; i++) {
        if (plan->axes[i].steps[POSITIONS] != 0)
            return "elements";
    }
    return plan->rank > 1 ? "columns" : "elements";
}

/* Pairs are quicker to gather than to copy. */
static bool has_short_rows(const launch_plan *plan)
{
    const paired_axis *row = &plan->axes[0];
    return row->steps[POSITIONS] == 0 && row->steps[ARRAY] == 1 &&
           (row->steps[DENSE] == 0 || row->steps[DENSE] == 1) && row->length > 2 &&
           row->length * plan->word < SHORT_ROW_BYTES;
}

static tiling choose_tiling(const launch_plan *plan, int device, int64_t rows)
{
    int64_t columns = plan->axes[0].length;
    bool is_gpu = tw_library_runs_on_gpu(device);
    if (!is_gpu && has_short_rows(plan)) {
        int64_t piece = 1;
        while (2 * piece <= columns && 2 * piece * plan->word <= PIECE_BYTES)
            piece *= 2;
        return (tiling){"short rows", 256, piece, tw_tiles_in(rows, 256)};
    }
    int64_t size = is_gpu ? 512 : 2048;
    int64_t width = columns <= 4 ? 4 : columns <= 32 ? 16 : columns <= size / 2 ? 128 : size;
    width = rows == 1 ? size : width;
    return (tiling){choose_method(plan), size / width, width,
                    tw_tiles_in(rows, size / width) * tw_tiles_in(columns, width)};
}

/* Pads the plan to one of two ranks, so that few kernels serve. Returns the axes of rows. */
static int pad_axes(launch_plan *plan)
{
    if (plan->rank == 0)
        plan->axes[plan->rank++] = (paired_axis){1, {[POSITIONS] = 1, [DENSE] = 1}};
    for (int i = plan->rank; i < KERNEL_AXES; i++)
        plan->axes[i] = (paired_axis){1, {0}};
    return plan->rank <= 2 ? 1 : KERNEL_AXES - 1;
}

static tw_status launch(const tw_pairing *pairing, launch_plan *plan, tw_library_function *action,
                        int64_t part)
{
    static tw_library_function kernel = {"indexing", "pair_up", NULL};
    tw_arg function = tw_arg_none();
    tw_status status = action ? tw_library_constant(action, &function) : TW_OK;
    if (status != TW_OK)
        return status;
    size_t row_axes = (size_t)pad_axes(plan);
    int64_t rows = 1;
    tw_arg lengths[KERNEL_AXES - 1];
    tw_arg strides[OPERANDS][KERNEL_AXES - 1];
    for (size_t i = 0; i < row_axes; i++) {
        const paired_axis *axis = &plan->axes[i + 1];
        rows *= axis->length;
        lengths[i] = tw_arg_int(axis->length);
        for (int operand = 0; operand < OPERANDS; operand++)
            strides[operand][i] = tw_arg_int(axis->steps[operand]);
    }
    const paired_axis *columns = &plan->axes[0];
    tiling tiles = choose_tiling(plan, pairing->positions->device, rows);
    tw_arg args[] = {
        tw_arg_of_words(pairing->array, plan->word),
        tw_arg_of_array(pairing->positions),
        tw_arg_of_words(pairing->dense, plan->word),
        pairing->fault ? tw_arg_of_array(pairing->fault) : tw_arg_none(),
        tw_arg_int(pairing->length),
        tw_arg_int(plan->stride),
        tw_arg_int(part),
        tw_arg_int(rows),
        tw_arg_int(columns->length),
        tw_arg_tuple(lengths, row_axes),
        tw_arg_tuple(strides[ARRAY], row_axes),
        tw_arg_tuple(strides[POSITIONS], row_axes),
        tw_arg_tuple(strides[DENSE], row_axes),
        step_argument(columns->steps[ARRAY]),
        step_argument(columns->steps[POSITIONS]),
        step_argument(columns->steps[DENSE]),
        function,
        tw_arg_string(tiles.method),
        tw_arg_int(tiles.rows),
        tw_arg_int(tiles.columns),
    };
    return tw_library_launch(&kernel, tiles.programs, args, TW_COUNT_OF(args));
}

tw_status tw_pairing_check(const tw_pairing *pairing)
{
    launch_plan plan;
    plan_elements(&plan, pairing, 1);
    return launch(pairing, &plan, NULL, 0);
}

tw_status tw_pairing_gather(const tw_pairing *pairing)
{
    static tw_library_function action = {"indexing", "gather", NULL};
    launch_plan plan;
    plan_runs(&plan, pairing);
    return launch(pairing, &plan, &action, 0);
}

tw_status tw_pairing_scatter(const tw_pairing *pairing)
{
    static tw_library_function whole = {"indexing", "scatter", NULL};
    static tw_library_function by_part = {"indexing", "scatter_part", NULL};
    launch_plan plan;
    plan_runs(&plan, pairing);
    if (plan.word >= size_of(pairing->array))
        return launch(pairing, &plan, &whole, 0);
    plan_elements(&plan, pairing, size_of(pairing->array) / 2);
    tw_status status = launch(pairing, &plan, &by_part, 0);
    return status == TW_OK ? launch(pairing, &plan, &by_part, 1) : status;
}
