/* A recipe and its walk as a kernel's arguments. */
#include "array/tape/tape.h"
#include "array/walk.h"

enum {
    COMMON_PARAMETERS = 8,
    MOST_PARAMETERS = 20,
    /* Every run-time value, then the steps, then the tuples that hold them. */
    MOST_ITEMS = TW_MAX_ARGUMENTS + TW_RECIPE_OPERANDS + 3 * TW_RECIPE_STEPS + 6 * TW_RECIPE_ARRAYS
};

typedef struct writer {
    const tw_recipe *recipe;
    int starts[TW_ORIGIN_COUNT];
    tw_arg *next;
} writer;

static tw_arg *start_tuple(writer *w, tw_arg *tuple, int count)
{
    tw_arg *items = w->next;
    w->next += count;
    tuple->kind = TW_ARG_TUPLE;
    tuple->is_constexpr = false;
    tuple->as.tuple.items = items;
    tuple->as.tuple.count = (size_t)count;
    tuple->as.tuple.fields = NULL;
    return items;
}

/* Field by field: copying a struct that was just built stalls the processor. */
static void write_integer(tw_arg *arg, int64_t number)
{
    arg->kind = TW_ARG_INT;
    arg->is_constexpr = false;
    arg->as.integer.low = (uint64_t)number;
    arg->as.integer.high = number < 0 ? -1 : 0;
}

static void write_array(writer *w, tw_arg *arg, const tw_array *array)
{
    if (tw_dtype_part(array->dtype) != array->dtype)
        arg = start_tuple(w, arg, 1);
    *arg = array->memory ? tw_arg_of_array(array) : tw_arg_none();
}

static void write_arrays(writer *w, tw_arg *arrays_arg, tw_arg *extras_arg)
{
    const tw_recipe *recipe = w->recipe;
    tw_arg *arrays = start_tuple(w, arrays_arg, recipe->counts[TW_FROM_ARRAY]);
    for (int i = 0; i < recipe->counts[TW_FROM_ARRAY]; i++)
        write_array(w, &arrays[i], recipe->arrays[i]);
    tw_arg *extras = start_tuple(w, extras_arg, recipe->counts[TW_FROM_EXTRA]);
    for (int i = 0; i < recipe->counts[TW_FROM_EXTRA]; i++) {
        if (recipe->extras[i])
            write_array(w, &extras[i], recipe->extras[i]);
        else
            extras[i] = tw_library_user_constant(recipe->user);
    }
}

/* Along a tile, the strides that need no gather are compiled in. */
static void write_walk(writer *w, const tw_recipe_launch *launch, tw_arg *lengths_arg,
                       tw_arg *strides_arg)
{
    const tw_walk *walk = launch->walk;
    int array_count = w->recipe->counts[TW_FROM_ARRAY];
    tw_arg *lengths = start_tuple(w, lengths_arg, walk->count);
    tw_arg *strides = start_tuple(w, strides_arg, walk->count * array_count);
    for (int axis = 0; axis < walk->count; axis++) {
        write_integer(&lengths[axis], walk->axes[axis].length);
        bool is_tiled = axis == launch->tiled[0] || axis == launch->tiled[1];
        for (int i = 0; i < array_count; i++) {
            int64_t stride = walk->axes[axis].strides[i];
            tw_arg *arg = &strides[i * walk->count + axis];
            write_integer(arg, stride);
            arg->is_constexpr = is_tiled && stride >= -TW_DENSE_STRIDE && stride <= TW_DENSE_STRIDE;
        }
    }
}

static void write_numbers(writer *w, tw_arg *integers_arg, tw_arg *reals_arg)
{
    const tw_recipe *recipe = w->recipe;
    tw_arg *integers = start_tuple(w, integers_arg, recipe->counts[TW_FROM_INTEGER]);
    for (int i = 0; i < recipe->counts[TW_FROM_INTEGER]; i++)
        write_integer(&integers[i], recipe->integers[i]);
    tw_arg *reals = start_tuple(w, reals_arg, recipe->counts[TW_FROM_REAL]);
    for (int i = 0; i < recipe->counts[TW_FROM_REAL]; i++)
        reals[i] = tw_arg_float(recipe->reals[i]);
}

static void write_values(const writer *w, tw_arg *args, const tw_value *values, int count)
{
    for (int i = 0; i < count; i++)
        write_integer(&args[i], w->starts[values[i].origin] + values[i].index);
}

/* Mapping lets the user's function branch on its elements. */
static tw_status write_function(tw_library_function *function, tw_arg *arg)
{
    if (function)
        return tw_library_constant(function, arg);
    *arg = tw_arg_string("array.map");
    arg->kind = TW_ARG_BUILTIN;
    return TW_OK;
}

static tw_status write_steps(writer *w, tw_arg *arg)
{
    const tw_recipe *recipe = w->recipe;
    tw_arg *steps = start_tuple(w, arg, recipe->counts[TW_FROM_STEP]);
    for (int i = 0; i < recipe->counts[TW_FROM_STEP]; i++) {
        const tw_step *step = &recipe->steps[i];
        tw_arg *items = start_tuple(w, &steps[i], 2 + step->operand_count);
        tw_status status = write_function(step->function, &items[0]);
        if (status != TW_OK)
            return status;
        items[1] = step->is_plain ? tw_arg_none() : tw_arg_type(tw_dtype_part(step->dtype));
        write_values(w, &items[2], &recipe->operands[step->first_operand], step->operand_count);
    }
    return TW_OK;
}

static tw_status check_size(const tw_recipe *recipe, const tw_recipe_launch *launch)
{
    const int *counts = recipe->counts;
    int values = (counts[TW_FROM_ARRAY] + 1) * launch->walk->count + counts[TW_FROM_ARRAY] +
                 counts[TW_FROM_EXTRA] + counts[TW_FROM_INTEGER] + counts[TW_FROM_REAL];
    if (values + launch->rest_count <= TW_MAX_ARGUMENTS)
        return recipe->overflow;
    return tw_fail(TW_ERROR_LIMIT,
                   "an expression of %d arrays over %d axes passes a kernel's limit of %d "
                   "arguments; evaluate a part of it first",
                   counts[TW_FROM_ARRAY], launch->walk->count, TW_MAX_ARGUMENTS);
}

tw_status tw_recipe_run(const tw_recipe *recipe, const tw_recipe_launch *launch)
{
    tw_status status = check_size(recipe, launch);
    const tw_tape *tape = tw_tape_waiting();
    if (status == TW_OK && tape)
        status = tw_tape_admit_recipe(tape, recipe);
    if (status != TW_OK)
        return status;
    tw_arg items[MOST_ITEMS];
    tw_arg args[MOST_PARAMETERS];
    writer w = {.recipe = recipe, .next = items};
    for (int origin = 1; origin < TW_ORIGIN_COUNT; origin++)
        w.starts[origin] = w.starts[origin - 1] + recipe->counts[origin - 1];
    write_arrays(&w, &args[0], &args[1]);
    write_walk(&w, launch, &args[2], &args[3]);
    write_numbers(&w, &args[4], &args[5]);
    status = write_steps(&w, &args[6]);
    if (status != TW_OK)
        return status;
    write_values(&w, start_tuple(&w, &args[7], launch->result_count), launch->results,
                 launch->result_count);
    for (int i = 0; i < launch->rest_count; i++)
        args[COMMON_PARAMETERS + i] = launch->rest[i];
    return tw_library_launch_with(launch->kernel, recipe->user, launch->programs, args,
                                  COMMON_PARAMETERS + launch->rest_count);
}
