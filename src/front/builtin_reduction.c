/* The `tl` functions that apply a scalar function across tiles, and `histogram`. */
#include "front/builtin.h"

enum {
    INPUT,
    AXIS,
    COMBINER,
    KEEP_DIMS,
    REVERSE = KEEP_DIMS
};

enum {
    LARGEST_PACK = 64
};

typedef struct {
    tw_ref *tensors;
    int count;
} tiles;

static tiles to_tiles(tw_front *f, const tw_call *call, tw_ref x)
{
    bool is_tuple = x->kind == TW_OBJECT_TUPLE;
    tiles t = {.count = is_tuple ? x->count : 1};
    t.tensors = TW_NEW_ARRAY(f->c, tw_ref, t.count);
    if (!t.count)
        tw_front_fail(f, "%s needs at least one tensor but found an empty tuple", call->name);
    for (int i = 0; i < t.count; i++)
        t.tensors[i] = tw_to_tensor(f, is_tuple ? x->items[i] : x, call->name);
    return t;
}

static tw_value **values_of(tw_front *f, tiles t)
{
    tw_value **values = TW_NEW_ARRAY(f->c, tw_value *, t.count);
    for (int i = 0; i < t.count; i++)
        values[i] = t.tensors[i]->value;
    return values;
}

static tiles read_input(tw_front *f, const tw_call *call)
{
    tiles t = to_tiles(f, call, call->args[INPUT]);
    for (int i = 1; i < t.count; i++) {
        if (!tw_type_same_shape(t.tensors[i]->value->type, t.tensors[0]->value->type))
            tw_call_reject(f, call, INPUT, "tiles of one shape");
    }
    return t;
}

static bool makes_tile(const tw_op *op)
{
    for (int i = 0; i < op->result_count; i++) {
        if (op->results[i]->type.rank > 0)
            return true;
    }
    return false;
}

/* The first op that has no place in a function of scalars, or NULL. */
static const tw_op *find_misfit(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (makes_tile(op) || tw_op_has(op, TW_UPDATES))
            return op;
        for (int i = 0; i < tw_op_region_count(op); i++) {
            const tw_op *inner = find_misfit(op->regions[i]);
            if (inner)
                return inner;
        }
    }
    return NULL;
}

static void drop_unused(tw_region *region, bool *used)
{
    for (int i = 0; i < region->yields.count; i++)
        used[region->yields.items[i]->id] = true;
    TW_EACH_OP_REVERSED (op, region) {
        bool needed = tw_op_effects(op) != 0;
        for (int i = 0; i < op->result_count; i++)
            needed |= used[op->results[i]->id];
        if (!needed) {
            tw_op_remove(op);
            continue;
        }
        for (int i = 0; i < op->operand_count; i++)
            used[op->operands[i]->id] = true;
        for (int i = tw_op_region_count(op) - 1; i >= 0; i--)
            drop_unused(op->regions[i], used);
    }
}

/* Libraries build a tile from a scalar only to ask for its dtype, so unused tiles are allowed. */
static void require_scalar_code(tw_front *f, const tw_call *call, tw_region *region)
{
    if (!find_misfit(region))
        return;
    drop_unused(region, TW_NEW_ARRAY(f->c, bool, f->b.function->value_count));
    const tw_op *misfit = find_misfit(region);
    if (misfit)
        tw_error_raise(f->c, misfit->loc,
                       "the function given to %s may only compute with scalars; %s outside it",
                       call->name,
                       makes_tile(misfit) ? "build tiles" : "access memory, print and assert");
}

/* Gives the region `copies` scalars of each tile. */
static tw_refs add_scalar_arguments(tw_front *f, tw_region *region, tiles t, int copies)
{
    tw_refs scalars = {0};
    for (int i = 0; i < copies * t.count; i++) {
        tw_element element = t.tensors[i % t.count]->element;
        tw_value *argument = tw_ir_argument(&f->b, region, tw_element_type(element));
        TW_PUSH(f->c, &scalars, tw_tensor_new(f, element, argument));
    }
    return scalars;
}

/* Opens a region and calls the function on its arguments. */
static tw_ref call_on_scalars(tw_front *f, tw_ref function, tiles t, int copies)
{
    tw_refs scalars = add_scalar_arguments(f, tw_front_open_region(f, false), t, copies);
    f->scalar_depth++;
    tw_ref result = tw_call_positional(f, function, scalars.items, scalars.count);
    f->scalar_depth--;
    return result;
}

static tw_region *close_scalar_region(tw_front *f, const tw_call *call, tiles results)
{
    tw_region *region = f->b.region;
    tw_ir_close(&f->b, values_of(f, results), results.count);
    require_scalar_code(f, call, region);
    return region;
}

static tw_region *build_combiner(tw_front *f, const tw_call *call, tiles t)
{
    tw_ref returned = call_on_scalars(f, call->args[COMBINER], t, 2);
    tiles results = to_tiles(f, call, returned);
    if (results.count != t.count)
        tw_front_fail(f,
                      "%s: the combining function returns %d values for %d tiles; it must "
                      "return one for each",
                      call->name, results.count, t.count);
    for (int i = 0; i < t.count; i++) {
        if (!tw_element_equal(results.tensors[i]->element, t.tensors[i]->element))
            tw_front_fail(
                f, "%s: the combining function returns %s for elements of %s; cast its result",
                call->name, tw_object_str(f, results.tensors[i]),
                tw_element_name(f, t.tensors[i]->element));
    }
    return close_scalar_region(f, call, results);
}

static void take_results(tw_front *f, tiles t, const tw_op *op)
{
    for (int i = 0; i < t.count; i++)
        t.tensors[i] = tw_tensor_new(f, t.tensors[i]->element, op->results[i]);
}

/* A tuple if `model` is one. */
static tw_ref shaped_like(tw_front *f, tw_ref model, tiles t)
{
    return model->kind == TW_OBJECT_TUPLE ? tw_object_tuple(f, t.tensors, t.count) : t.tensors[0];
}

static tw_ref run_reduce(tw_front *f, const tw_call *call)
{
    tiles t = read_input(f, call);
    tw_type type = t.tensors[0]->value->type;
    bool is_total = !tw_call_has(call, AXIS);
    int axis = is_total ? 0 : tw_call_axis(f, call, AXIS, type.rank);
    for (int i = 0; i < t.count && is_total; i++)
        t.tensors[i] = tw_tensor_reshape(f, t.tensors[i],
                                         tw_shape_new(f, 1, (int64_t[]){tw_type_count(type)}));
    tw_region *combiner = build_combiner(f, call, t);
    take_results(f, t, tw_ir_reduce(&f->b, values_of(f, t), t.count, axis, combiner));
    int64_t kept[TW_MAX_RANK];
    for (int i = 0; i < type.rank; i++)
        kept[i] = is_total || i == axis ? 1 : type.shape[i];
    for (int i = 0; i < t.count && tw_call_flag(f, call, KEEP_DIMS); i++)
        t.tensors[i] = tw_tensor_reshape(f, t.tensors[i], tw_shape_new(f, type.rank, kept));
    return shaped_like(f, call->args[INPUT], t);
}

static tw_ref run_scan(tw_front *f, const tw_call *call)
{
    tiles t = read_input(f, call);
    int axis = tw_call_axis(f, call, AXIS, t.tensors[0]->value->type.rank);
    bool reverse = tw_call_flag(f, call, REVERSE);
    tw_region *combiner = build_combiner(f, call, t);
    take_results(f, t, tw_ir_scan(&f->b, values_of(f, t), t.count, axis, reverse, combiner));
    return shaped_like(f, call->args[INPUT], t);
}

/* Each tile becomes `pack` columns, which hold every pack-th element. */
static tiles unpack_tiles(tw_front *f, tiles t, int pack)
{
    int64_t groups = tw_type_count(t.tensors[0]->value->type) / pack;
    tiles columns = {TW_NEW_ARRAY(f->c, tw_ref, t.count * pack), t.count * pack};
    tw_front_spend(f, columns.count);
    for (int i = 0; i < columns.count; i++) {
        tw_ref x = t.tensors[i / pack];
        x = tw_tensor_reshape(f, x, tw_shape_new(f, 1, (int64_t[]){groups * pack}));
        tw_value *column = tw_ir_slice(&f->b, x->value, 0, i % pack, pack, (int32_t)groups);
        columns.tensors[i] = tw_tensor_new(f, x->element, column);
    }
    return columns;
}

static tiles pack_tiles(tw_front *f, const tw_call *call, tiles columns, int pack, tw_type shaped)
{
    if (columns.count % pack)
        tw_front_fail(f, "%s: the function returns %d values, but must return %d for each result",
                      call->name, columns.count, pack);
    tiles t = {TW_NEW_ARRAY(f->c, tw_ref, columns.count / pack), columns.count / pack};
    for (int i = 0; i < t.count; i++) {
        const tw_ref *group = columns.tensors + (ptrdiff_t)i * pack;
        tw_value *joined = NULL;
        for (int j = 0; j < pack; j++) {
            if (!tw_element_equal(group[j]->element, group[0]->element))
                tw_front_fail(f, "%s: the %d values of one result differ in dtype; cast them",
                              call->name, pack);
            tw_value *column = tw_tensor_insert_axis(f, group[j], 1)->value;
            joined = joined ? tw_ir_concat(&f->b, joined, column, 1) : column;
        }
        t.tensors[i] = tw_tensor_reshape(f, tw_tensor_new(f, group[0]->element, joined), shaped);
    }
    return t;
}

static tw_ref run_map(tw_front *f, const tw_call *call)
{
    tiles t = to_tiles(f, call, call->args[1]);
    tw_tensors_broadcast(f, t.tensors, t.count);
    tw_type shaped = t.tensors[0]->value->type;
    int64_t pack = tw_call_integer(f, call, 2);
    if (pack > LARGEST_PACK)
        tw_front_refuse(f, "%s: `pack` is more than %d; pack fewer", call->name, LARGEST_PACK);
    if (pack < 1 || tw_type_count(shaped) % pack)
        tw_call_reject(f, call, 2, "positive, and divide the number of elements");
    if (pack > 1)
        t = unpack_tiles(f, t, (int)pack);
    tw_ref returned = call_on_scalars(f, call->args[0], t, 1);
    tiles results = to_tiles(f, call, returned);
    tw_region *body = close_scalar_region(f, call, results);
    take_results(f, results, tw_ir_map(&f->b, values_of(f, t), t.count, body));
    if (pack > 1)
        results = pack_tiles(f, call, results, (int)pack, shaped);
    return shaped_like(f, returned, results);
}

static bool has_loop(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (op->code == TW_OP_FOR || op->code == TW_OP_WHILE)
            return true;
        for (int i = 0; i < tw_op_region_count(op); i++) {
            if (has_loop(op->regions[i]))
                return true;
        }
    }
    return false;
}

/* The array library's map, whose first tile says which elements exist. A loop might never end on
   the padding, so it is skipped there. The results for the padding mean nothing. */
static tw_ref run_masked_map(tw_front *f, const tw_call *call)
{
    tiles t = to_tiles(f, call, call->args[1]);
    tw_tensors_broadcast(f, t.tensors, t.count);
    tw_region *body = tw_front_open_region(f, false);
    tw_refs scalars = add_scalar_arguments(f, body, t, 1);
    tw_region *present = tw_front_open_region(f, false);
    tw_ref returned = tw_call_positional(f, call->args[0], scalars.items + 1, scalars.count - 1);
    if (returned->kind == TW_OBJECT_TUPLE || returned->kind == TW_OBJECT_NONE)
        tw_front_fail(f, "the function to map returns %s; it must return one number",
                      tw_object_describe(f, returned));
    tiles result = to_tiles(f, call, returned);
    close_scalar_region(f, call, result);
    tw_region *absent = tw_front_open_region(f, false);
    tw_ir_close(&f->b, (tw_value *[]){tw_ir_constant(&f->b, result.tensors[0]->value->type, 0)}, 1);
    tw_value *runs =
        has_loop(present) ? body->arguments.items[0] : tw_tensor_condition(f, &tw_true);
    tw_ir_close(&f->b, tw_ir_if(&f->b, runs, false, present, absent)->results, 1);
    take_results(f, result, tw_ir_map(&f->b, values_of(f, t), t.count, body));
    return result.tensors[0];
}

static tw_ref run_histogram(tw_front *f, const tw_call *call)
{
    tw_value *values = tw_call_tensor(f, call, 0)->value;
    if (values->type.rank != 1 || !tw_dtype_is_integer(values->type.dtype))
        tw_call_reject(f, call, 0, "integers, in a tile of one axis");
    tw_type bins = tw_shape_new(f, 1, (int64_t[]){tw_call_integer(f, call, 1)});
    tw_ref mask = tw_to_tensor(f, tw_call_has(call, 2) ? call->args[2] : &tw_true, call->name);
    mask = tw_tensor_broadcast(f, tw_tensor_as(f, mask, TW_BOOL), values->type);
    tw_type type = tw_type_with_dtype(bins, TW_I32);
    tw_op_spec spec = {
        .code = TW_OP_HISTOGRAM,
        .operands = (tw_value *[]){values, mask->value},
        .operand_count = 2,
        .types = &type,
        .result_count = 1,
    };
    return tw_tensor_of(f, tw_ir_value(&f->b, &spec));
}

const tw_builtin tw_reduction_builtins[] = {
    {"tl.reduce", "input, axis, combine_fn, keep_dims=False", run_reduce, 0},
    {"tl.associative_scan", "input, axis, combine_fn, reverse=False", run_scan, 0},
    {"tl.map_elementwise", "scalar_fn, *args, pack=1", run_map, 0},
    {"array.map", "function, *tiles", run_masked_map, 0},
    {"tl.histogram", "input, num_bins, mask=None", run_histogram, 0},
    {0},
};
