#include "pass/trace.h"

#include "device/fault.h"

enum {
    MOST_OPERANDS = 3
};

static bool is_pointer(const tw_value *value)
{
    return value->type.dtype == TW_POINTER;
}

static tw_trace *trace_slot(const tw_rewriter *r, const tw_value *value)
{
    const tw_tracer *tracer = r->state;
    return &tracer->traces[value->id];
}

static int shadow_count(const tw_rewriter *r, const tw_value *value)
{
    const tw_tracer *tracer = r->state;
    tw_dtype dtype = value->type.dtype;
    if (dtype == TW_POINTER)
        return TW_SHADOW_COUNT;
    return (dtype == TW_I32 || dtype == TW_I64 || dtype == TW_U64) &&
           tw_offsets_include(tracer->offsets, value);
}

static tw_value *widened(tw_builder *b, tw_value *x)
{
    return x->type.dtype == TW_I32 ? tw_ir_cast(b, x, TW_I64) : x;
}

static tw_value *are_equal(tw_builder *b, tw_value *x, tw_value *y)
{
    return x == y ? tw_ir_integer(b, tw_type_scalar(TW_BOOL), 1) : tw_ir_binary(b, TW_OP_EQ, x, y);
}

/* The range of a value whose lanes are all alike. False if they are not. */
static bool find_uniform_range(tw_builder *b, tw_value *copy, tw_trace *trace)
{
    tw_value *same[TW_SHADOW_COUNT] = {0};
    for (int i = 0; i < (is_pointer(copy) ? TW_SHADOW_COUNT : 1); i++) {
        same[i] = tw_value_uniform(trace->shadows[i]);
        if (!same[i])
            return false;
    }
    tw_value *actual = is_pointer(copy) ? same[TW_SHADOW_OFFSET] : tw_value_uniform(copy);
    if (!actual)
        return false;
    tw_value *is_exact = are_equal(b, widened(b, actual), same[TW_SHADOW_EXACT]);
    trace->range = is_pointer(copy)
                       ? tw_range_of_ends(tw_ir_binary(b, TW_OP_SUB, actual, same[TW_SHADOW_BEGIN]),
                                          tw_ir_binary(b, TW_OP_SUB, actual, same[TW_SHADOW_END]),
                                          is_exact, TW_POINTER)
                       : tw_range_if(b, tw_range_of_scalar(b, actual), is_exact);
    return true;
}

/* A pointer that is an argument, or else one about which nothing is known. */
static tw_trace start_pointer(tw_rewriter *r, const tw_value *value)
{
    const tw_tracer *tracer = r->state;
    tw_builder *b = r->b;
    tw_type type = tw_type_with_dtype(value->type, TW_I64);
    tw_value *const *extent =
        !value->op && !value->region->outer ? tracer->extents[value->position] : NULL;
    tw_trace trace = {0};
    trace.shadows[TW_SHADOW_EXACT] = trace.shadows[TW_SHADOW_OFFSET] = tw_ir_integer(b, type, 0);
    trace.shadows[TW_SHADOW_BEGIN] =
        extent ? r->copies[extent[0]->id] : tw_ir_integer(b, type, -TW_UNBOUNDED);
    trace.shadows[TW_SHADOW_END] =
        extent ? r->copies[extent[1]->id] : tw_ir_integer(b, type, TW_UNBOUNDED);
    trace.shadows[TW_SHADOW_ORIGIN] =
        tw_ir_integer(b, type, extent ? value->position : TW_NO_ORIGIN);
    find_uniform_range(b, r->copies[value->id], &trace);
    return trace;
}

/* An integer that is taken as it is. */
static tw_trace start_integer(tw_rewriter *r, const tw_value *value)
{
    tw_value *copy = r->copies[value->id];
    tw_trace trace = {.shadows[TW_SHADOW_EXACT] = widened(r->b, copy)};
    if (tw_value_defined_by(value, TW_OP_IOTA))
        trace.range = tw_range_between(r->b, 0, value->type.shape[0] - 1);
    else if (!find_uniform_range(r->b, copy, &trace))
        trace.range = tw_range_of_dtype(r->b, value->type.dtype);
    return trace;
}

tw_trace tw_trace_of(tw_rewriter *r, const tw_value *value)
{
    const tw_trace *known = trace_slot(r, value);
    if (known->shadows[TW_SHADOW_EXACT])
        return *known;
    return is_pointer(value) ? start_pointer(r, value) : start_integer(r, value);
}

bool tw_trace_follows(const tw_rewriter *r, const tw_op *op)
{
    const tw_tracer *tracer = r->state;
    if (op->result_count != 1 || !shadow_count(r, op->results[0]))
        return false;
    if (is_pointer(op->results[0]))
        return op->code == TW_OP_OFFSET || tw_op_picks_elements(op) ||
               (op->code == TW_OP_BITCAST && is_pointer(op->operands[0]));
    /* `x << a >> b` takes a field out of x, and drops the bits above it on purpose. */
    if (op->code == TW_OP_SHR && tw_value_defined_by(op->operands[0], TW_OP_SHL))
        return false;
    return tw_offsets_follow(tracer->offsets, op);
}

bool tw_trace_passes_through(const tw_op *op, int operand)
{
    if (op->code == TW_OP_SELECT)
        return operand > 0;
    return op->code != TW_OP_GATHER || operand == 0;
}

static int64_t element_size(const tw_op *offset)
{
    return (int64_t)tw_dtype_size(offset->results[0]->type.pointee);
}

tw_range tw_trace_range(tw_rewriter *r, const tw_op *op, const tw_range *operands)
{
    tw_builder *b = r->b;
    if (op->code == TW_OP_OFFSET) {
        tw_range size = tw_range_between(b, element_size(op), element_size(op));
        return tw_range_add(b, operands[0], tw_range_multiply(b, operands[1], size));
    }
    if (op->code == TW_OP_SELECT) {
        tw_value *condition = tw_value_uniform(tw_rewrite_operand(r, op, 0));
        return condition ? tw_range_select(b, condition, operands[1], operands[2])
                         : tw_range_union(b, operands[1], operands[2]);
    }
    if (op->code == TW_OP_CONCAT)
        return tw_range_union(b, operands[0], operands[1]);
    if (op->code == TW_OP_BITCAST || tw_op_picks_elements(op))
        return operands[0];
    return tw_range_of_op(b, op, operands);
}

static tw_value *advance(tw_builder *b, const tw_op *op, tw_value *offset, tw_value *count)
{
    count = tw_ir_cast(b, count, TW_I64);
    tw_value *size = tw_ir_integer(b, count->type, element_size(op));
    return tw_ir_binary(b, TW_OP_ADD, offset, tw_ir_binary(b, TW_OP_MUL, count, size));
}

/* One shadow of the op's result: mostly the same op on that shadow of its operands. */
static tw_value *follow_shadow(tw_rewriter *r, const tw_op *op, const tw_trace *given, int shadow)
{
    tw_value *operands[MOST_OPERANDS] = {0};
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = tw_trace_passes_through(op, i) ? given[i].shadows[shadow]
                                                     : tw_rewrite_operand(r, op, i);
    if (op->code == TW_OP_OFFSET && shadow == TW_SHADOW_EXACT)
        return advance(r->b, op, operands[0], operands[1]);
    if (op->code == TW_OP_OFFSET && shadow == TW_SHADOW_OFFSET)
        return advance(r->b, op, operands[0], tw_rewrite_operand(r, op, 1));
    if (op->code == TW_OP_OFFSET || op->code == TW_OP_BITCAST)
        return operands[0];
    tw_type type = op->results[0]->type;
    type = tw_type_with_dtype(type, type.dtype == TW_U64 ? TW_U64 : TW_I64);
    if (op->code == TW_OP_CAST)
        return tw_ir_cast(r->b, operands[0], type.dtype);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    spec.types = &type;
    return tw_ir_value(r->b, &spec);
}

static void follow(tw_rewriter *r, const tw_op *op)
{
    const tw_value *result = op->results[0];
    tw_trace given[MOST_OPERANDS] = {0};
    tw_range ranges[MOST_OPERANDS] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        if (tw_trace_passes_through(op, i))
            given[i] = tw_trace_of(r, op->operands[i]);
        ranges[i] = given[i].range;
    }
    tw_trace *trace = trace_slot(r, result);
    for (int i = 0; i < shadow_count(r, result); i++)
        trace->shadows[i] = follow_shadow(r, op, given, i);
    if (!find_uniform_range(r->b, r->copies[result->id], trace))
        trace->range = tw_trace_range(r, op, ranges);
}

/* The copies of `values`, then what carries the traces of the last `count` of them into or out of
   the op's regions. `holders` stand for those there, and decide which are traced. */
static tw_values pack(tw_rewriter *r, const tw_op *op, tw_values values, tw_value *const *holders,
                      int count)
{
    tw_compiler *c = r->b->c;
    tw_values all = {tw_rewrite_values(r, values.items, values.count), values.count, values.count};
    for (int i = 0; i < count; i++) {
        if (!shadow_count(r, holders[i]))
            continue;
        tw_trace trace = tw_trace_of(r, values.items[values.count - count + i]);
        for (int j = 0; j < shadow_count(r, holders[i]); j++)
            TW_PUSH(c, &all, trace.shadows[j]);
        if (op->code == TW_OP_MAP || !holders[i]->type.rank)
            continue;
        TW_PUSH(c, &all, trace.range.low);
        TW_PUSH(c, &all, trace.range.high);
        TW_PUSH(c, &all, trace.range.holds);
    }
    return all;
}

/* The reverse. `receivers` get the copies and traces, and `holders` are as they were. */
static void unpack(tw_rewriter *r, const tw_op *op, tw_value *const *packed,
                   tw_value *const *receivers, tw_value *const *holders, int count)
{
    tw_value *const *next = packed + count;
    for (int i = 0; i < count; i++) {
        r->copies[receivers[i]->id] = packed[i];
        if (!shadow_count(r, holders[i]))
            continue;
        tw_trace *trace = trace_slot(r, receivers[i]);
        for (int j = 0; j < shadow_count(r, holders[i]); j++)
            trace->shadows[j] = *next++;
        if (op->code != TW_OP_MAP && holders[i]->type.rank) {
            trace->range = tw_range_of_ends(next[0], next[1], next[2], packed[i]->type.dtype);
            next += 3;
        } else if (!find_uniform_range(r->b, packed[i], trace)) {
            trace->range = tw_range_none(r->b);
        }
    }
}

/* A counter is as far from exact as its start is. */
static void trace_counter(tw_rewriter *r, const tw_op *loop, tw_value *copy)
{
    tw_builder *b = r->b;
    const tw_value *counter = loop->regions[0]->arguments.items[0];
    r->copies[counter->id] = copy;
    if (!shadow_count(r, counter))
        return;
    tw_value *exact = tw_trace_of(r, loop->operands[TW_FOR_START]).shadows[TW_SHADOW_EXACT];
    tw_value *actual = widened(b, tw_rewrite_operand(r, loop, TW_FOR_START));
    tw_trace *trace = trace_slot(r, counter);
    trace->shadows[TW_SHADOW_EXACT] =
        tw_ir_binary(b, TW_OP_ADD, widened(b, copy), tw_ir_binary(b, TW_OP_SUB, exact, actual));
    find_uniform_range(b, copy, trace);
}

/* `operands` are the new op's. */
static tw_region *rewrite_region(tw_rewriter *r, const tw_op *op, int which, tw_values operands)
{
    const tw_region *region = op->regions[which];
    tw_region *copy = tw_ir_open(r->b, op->code != TW_OP_IF);
    int counters = op->code == TW_OP_FOR;
    if (counters)
        trace_counter(r, op, tw_ir_argument(r->b, copy, operands.items[TW_FOR_START]->type));
    for (int i = counters ? TW_FOR_CARRIED : 0; op->code != TW_OP_IF && i < operands.count; i++) {
        tw_type type = operands.items[i]->type;
        tw_ir_argument(r->b, copy, op->code == TW_OP_MAP ? tw_type_element(type) : type);
    }
    if (region->arguments.count > counters)
        unpack(r, op, copy->arguments.items + counters, region->arguments.items + counters,
               op->code == TW_OP_MAP ? op->operands : op->results,
               region->arguments.count - counters);
    tw_rewrite_inline(r, region);
    bool is_condition = op->code == TW_OP_WHILE && which == 0;
    tw_values yields =
        pack(r, op, region->yields, op->results, is_condition ? 0 : op->result_count);
    tw_ir_close(r->b, yields.items, yields.count);
    return copy;
}

static void rewrite_with_regions(tw_rewriter *r, const tw_op *op)
{
    tw_builder *b = r->b;
    tw_values given = {op->operands, op->operand_count, op->operand_count};
    tw_values operands = op->code == TW_OP_MAP ? pack(r, op, given, op->operands, op->operand_count)
                                               : pack(r, op, given, op->results,
                                                      op->code == TW_OP_IF ? 0 : op->result_count);
    tw_region *regions[2] = {0};
    for (int i = 0; i < tw_op_region_count(op); i++)
        regions[i] = rewrite_region(r, op, i, operands);
    const tw_op *copy = NULL;
    if (op->code == TW_OP_IF)
        copy = tw_ir_if(b, operands.items[0], op->attributes[0], regions[0], regions[1]);
    else if (op->code == TW_OP_FOR)
        copy = tw_ir_for_with(b, operands.items, op->attributes, regions[0]);
    else if (op->code == TW_OP_WHILE)
        copy = tw_ir_while(b, operands.items, regions[0], regions[1]);
    else
        copy = tw_ir_map(b, operands.items, operands.count, regions[0]);
    if (op->result_count)
        unpack(r, op, copy->results, op->results, op->results, op->result_count);
}

void tw_trace_copy(tw_rewriter *r, const tw_op *op)
{
    if (tw_op_is_control(op) || op->code == TW_OP_MAP) {
        rewrite_with_regions(r, op);
        return;
    }
    tw_rewrite_copy(r, op);
    if (tw_trace_follows(r, op))
        follow(r, op);
}

tw_tracer tw_tracer_begin(tw_compiler *c, tw_function *kernel)
{
    int count = kernel->parameters.count;
    tw_builder b = {.c = c, .function = kernel, .region = kernel->body};
    tw_value ***extents = TW_NEW_ARRAY(c, tw_value **, count);
    for (int i = 0; i < count; i++) {
        if (!is_pointer(kernel->body->arguments.items[i]))
            continue;
        extents[i] = TW_NEW_ARRAY(c, tw_value *, 2);
        for (int end = 0; end < 2; end++) {
            tw_parameter parameter = {.name = end ? "(end)" : "(begin)", .divisibility = 1};
            extents[i][end] = tw_ir_parameter(&b, tw_type_scalar(TW_I64), parameter);
        }
    }
    return (tw_tracer){
        .offsets = tw_offsets_find(c, kernel),
        .traces = TW_NEW_ARRAY(c, tw_trace, kernel->value_count),
        .extents = extents,
    };
}
