#include "ir/builder.h"

static tw_value *new_value(tw_builder *b, tw_region *region, tw_type type, int position)
{
    tw_value *value = TW_NEW(b->c, tw_value);
    value->type = type;
    value->id = b->function->value_count++;
    value->position = position;
    value->region = region;
    return value;
}

tw_builder tw_ir_begin(tw_compiler *c, const char *name)
{
    tw_function *function = TW_NEW(c, tw_function);
    function->name = name;
    function->body = TW_NEW(c, tw_region);
    return (tw_builder){.c = c, .function = function, .region = function->body};
}

tw_value *tw_ir_parameter(tw_builder *b, tw_type type, tw_parameter parameter)
{
    TW_PUSH(b->c, &b->function->parameters, parameter);
    return tw_ir_argument(b, b->function->body, type);
}

tw_region *tw_ir_open(tw_builder *b, bool repeats)
{
    tw_region *region = TW_NEW(b->c, tw_region);
    region->outer = b->region;
    region->depth = b->region->depth + 1;
    region->repeats = repeats;
    b->region = region;
    return region;
}

tw_value *tw_ir_argument(tw_builder *b, tw_region *region, tw_type type)
{
    tw_value *value = new_value(b, region, type, region->arguments.count);
    TW_PUSH(b->c, &region->arguments, value);
    return value;
}

void tw_ir_close(tw_builder *b, tw_value *const *yields, int count)
{
    b->region->yields = (tw_values){TW_COPY_ARRAY(b->c, tw_value *, yields, count), count, count};
    b->region = b->region->outer;
}

tw_op *tw_ir_append(tw_builder *b, const tw_op_spec *spec)
{
    tw_op *op = TW_NEW(b->c, tw_op);
    *op = (tw_op){
        .code = spec->code,
        .id = b->function->op_count++,
        .operand_count = spec->operand_count,
        .result_count = spec->result_count,
        .attribute_count = spec->attribute_count,
        .operands = TW_COPY_ARRAY(b->c, tw_value *, spec->operands, spec->operand_count),
        .results = TW_NEW_ARRAY(b->c, tw_value *, spec->result_count),
        .attributes = TW_COPY_ARRAY(b->c, int64_t, spec->attributes, spec->attribute_count),
        .text = spec->text,
        .regions = {spec->regions[0], spec->regions[1]},
        .loc = b->loc,
        .parent = b->region,
        .previous = b->region->last,
    };
    for (int i = 0; i < op->result_count; i++) {
        op->results[i] = new_value(b, b->region, spec->types[i], i);
        op->results[i]->op = op;
    }
    for (int i = 0; i < TW_COUNT_OF(op->regions) && op->regions[i]; i++)
        op->regions[i]->owner = op;
    *(op->previous ? &op->previous->next : &b->region->first) = op;
    b->region->last = op;
    return op;
}

tw_value *tw_ir_value(tw_builder *b, const tw_op_spec *spec)
{
    return b->simplify ? b->simplify(b, spec) : tw_ir_append(b, spec)->results[0];
}

static tw_value *build(tw_builder *b, tw_opcode code, tw_type type, tw_value *const *operands,
                       const int64_t *attributes)
{
    const tw_op_info *info = &tw_op_table[code];
    tw_op_spec spec = {
        .code = code,
        .operands = operands,
        .operand_count = info->operand_count,
        .types = &type,
        .result_count = 1,
        .attributes = attributes,
        .attribute_count = code == TW_OP_PERMUTE ? type.rank : info->attribute_count,
    };
    return tw_ir_value(b, &spec);
}

tw_value *tw_ir_constant(tw_builder *b, tw_type type, uint64_t bits)
{
    int64_t attribute = (int64_t)tw_integer_wrap(type.dtype, bits);
    tw_value *scalar = build(b, TW_OP_CONSTANT, tw_type_element(type), NULL, &attribute);
    return tw_ir_broadcast(b, scalar, type);
}

tw_value *tw_ir_integer(tw_builder *b, tw_type type, int64_t value)
{
    return tw_ir_constant(b, type, (uint64_t)value);
}

tw_value *tw_ir_float(tw_builder *b, tw_type type, double value)
{
    return tw_ir_constant(b, type, tw_float_encode(type.dtype, value));
}

tw_value *tw_ir_grid(tw_builder *b, tw_opcode code, int axis)
{
    return build(b, code, tw_type_scalar(TW_I32), NULL, (int64_t[]){axis});
}

tw_value *tw_ir_iota(tw_builder *b, int32_t length)
{
    return build(b, TW_OP_IOTA, tw_type_tile(b->c, tw_type_scalar(TW_I32), 1, &length), NULL, NULL);
}

tw_value *tw_ir_positions(tw_builder *b, tw_type shaped, int axis)
{
    int32_t lengths[TW_MAX_RANK];
    for (int i = 0; i < shaped.rank; i++)
        lengths[i] = i == axis ? shaped.shape[i] : 1;
    tw_value *ramp = tw_ir_iota(b, shaped.shape[axis]);
    ramp = tw_ir_reshape(b, ramp, tw_type_tile(b->c, ramp->type, shaped.rank, lengths));
    return tw_ir_broadcast(b, ramp, shaped);
}

tw_value *tw_ir_broadcast(tw_builder *b, tw_value *value, tw_type shaped)
{
    if (tw_type_same_shape(value->type, shaped))
        return value;
    return build(b, TW_OP_BROADCAST, tw_type_shaped_like(value->type, shaped), &value, NULL);
}

tw_value *tw_ir_reshape(tw_builder *b, tw_value *value, tw_type shaped)
{
    if (tw_type_same_shape(value->type, shaped))
        return value;
    return build(b, TW_OP_RESHAPE, tw_type_shaped_like(value->type, shaped), &value, NULL);
}

tw_value *tw_ir_permute(tw_builder *b, tw_value *value, const int64_t *order)
{
    int32_t shape[TW_MAX_RANK];
    for (int i = 0; i < value->type.rank; i++)
        shape[i] = value->type.shape[order[i]];
    tw_type type = tw_type_tile(b->c, value->type, value->type.rank, shape);
    return build(b, TW_OP_PERMUTE, type, &value, order);
}

tw_value *tw_ir_slice(tw_builder *b, tw_value *value, int axis, int32_t start, int32_t step,
                      int32_t length)
{
    tw_type type = tw_type_with_length(b->c, value->type, axis, length);
    return build(b, TW_OP_SLICE, type, &value, (int64_t[]){axis, start, step});
}

tw_value *tw_ir_concat(tw_builder *b, tw_value *first, tw_value *second, int axis)
{
    int32_t length = first->type.shape[axis] + second->type.shape[axis];
    tw_type type = tw_type_with_length(b->c, first->type, axis, length);
    return build(b, TW_OP_CONCAT, type, (tw_value *[]){first, second}, (int64_t[]){axis});
}

tw_value *tw_ir_gather(tw_builder *b, tw_value *source, tw_value *index, int axis)
{
    tw_type type = tw_type_shaped_like(source->type, index->type);
    return build(b, TW_OP_GATHER, type, (tw_value *[]){source, index}, (int64_t[]){axis});
}

tw_value *tw_ir_unary(tw_builder *b, tw_opcode code, tw_value *x)
{
    return build(b, code, x->type, &x, NULL);
}

tw_value *tw_ir_binary(tw_builder *b, tw_opcode code, tw_value *x, tw_value *y)
{
    tw_type type = tw_opcode_compares(code) ? tw_type_with_dtype(x->type, TW_BOOL) : x->type;
    return build(b, code, type, (tw_value *[]){x, y}, NULL);
}

tw_value *tw_ir_not(tw_builder *b, tw_value *x)
{
    return tw_ir_binary(b, TW_OP_XOR, x, tw_ir_integer(b, x->type, -1));
}

tw_value *tw_ir_fma(tw_builder *b, tw_value *x, tw_value *y, tw_value *addend)
{
    return build(b, TW_OP_FMA, x->type, (tw_value *[]){x, y, addend}, NULL);
}

tw_value *tw_ir_select(tw_builder *b, tw_value *condition, tw_value *yes, tw_value *no)
{
    return build(b, TW_OP_SELECT, yes->type, (tw_value *[]){condition, yes, no}, NULL);
}

tw_value *tw_ir_cast(tw_builder *b, tw_value *x, tw_dtype dtype)
{
    return tw_ir_cast_rounded(b, x, dtype, TW_ROUND_NEAREST);
}

tw_value *tw_ir_cast_rounded(tw_builder *b, tw_value *x, tw_dtype dtype, tw_rounding rounding)
{
    if (x->type.dtype == dtype)
        return x;
    return build(b, TW_OP_CAST, tw_type_with_dtype(x->type, dtype), &x, (int64_t[]){rounding});
}

tw_value *tw_ir_bitcast(tw_builder *b, tw_value *x, tw_type element)
{
    tw_type type = tw_type_shaped_like(element, x->type);
    return tw_type_equal(type, x->type) ? x : build(b, TW_OP_BITCAST, type, &x, NULL);
}

tw_value *tw_ir_math(tw_builder *b, const char *name, tw_value *const *operands, int count,
                     tw_dtype result)
{
    tw_type type = tw_type_with_dtype(operands[0]->type, result);
    tw_op_spec spec = {
        .code = TW_OP_MATH,
        .operands = operands,
        .operand_count = count,
        .types = &type,
        .result_count = 1,
        .text = name,
    };
    return tw_ir_value(b, &spec);
}

tw_value *tw_ir_load(tw_builder *b, tw_value *pointer, tw_value *mask, tw_value *other,
                     tw_load_kind kind)
{
    tw_value *operands[] = {pointer, mask, other};
    return build(b, TW_OP_LOAD, other->type, operands, (int64_t[]){kind});
}

void tw_ir_store(tw_builder *b, tw_value *pointer, tw_value *mask, tw_value *value)
{
    tw_value *operands[] = {pointer, mask, value};
    tw_ir_append(b, &(tw_op_spec){.code = TW_OP_STORE, .operands = operands, .operand_count = 3});
}

tw_value *tw_ir_dot(tw_builder *b, tw_value *left, tw_value *right, tw_value *addend,
                    tw_precision precision)
{
    return tw_ir_dot_of(b, (tw_value *[]){left, right, addend}, TW_DOT_SCALES, precision);
}

tw_value *tw_ir_dot_of(tw_builder *b, tw_value *const *operands, int count, tw_precision precision)
{
    return tw_ir_value(b, &(tw_op_spec){.code = TW_OP_DOT,
                                        .operands = operands,
                                        .operand_count = count,
                                        .types = &operands[TW_DOT_ADDEND]->type,
                                        .result_count = 1,
                                        .attributes = (int64_t[]){precision},
                                        .attribute_count = 1});
}

/* The results take the yields' types, in the shape of `shaped` if that is given. */
static tw_op *append_structured(tw_builder *b, tw_op_spec spec, const tw_values *yields,
                                const tw_type *shaped)
{
    tw_type *types = TW_NEW_ARRAY(b->c, tw_type, yields->count);
    for (int i = 0; i < yields->count; i++) {
        tw_type yielded = yields->items[i]->type;
        types[i] = shaped ? tw_type_shaped_like(yielded, *shaped) : yielded;
    }
    spec.types = types;
    spec.result_count = yields->count;
    spec.attribute_count = tw_op_table[spec.code].attribute_count;
    return tw_ir_append(b, &spec);
}

tw_op *tw_ir_reduce(tw_builder *b, tw_value *const *tiles, int count, int axis, tw_region *combine)
{
    tw_type shaped = tw_type_without_axis(b->c, tiles[0]->type, axis);
    tw_op_spec spec = {
        .code = TW_OP_REDUCE,
        .operands = tiles,
        .operand_count = count,
        .attributes = (int64_t[]){axis},
        .regions = {combine},
    };
    return append_structured(b, spec, &combine->yields, &shaped);
}

tw_op *tw_ir_scan(tw_builder *b, tw_value *const *tiles, int count, int axis, bool reverse,
                  tw_region *combine)
{
    tw_op_spec spec = {
        .code = TW_OP_SCAN,
        .operands = tiles,
        .operand_count = count,
        .attributes = (int64_t[]){axis, reverse},
        .regions = {combine},
    };
    return append_structured(b, spec, &combine->yields, &tiles[0]->type);
}

tw_op *tw_ir_map(tw_builder *b, tw_value *const *tiles, int count, tw_region *body)
{
    tw_op_spec spec = {
        .code = TW_OP_MAP,
        .operands = tiles,
        .operand_count = count,
        .regions = {body},
    };
    return append_structured(b, spec, &body->yields, &tiles[0]->type);
}

tw_op *tw_ir_if(tw_builder *b, tw_value *condition, bool rare, tw_region *yes, tw_region *no)
{
    tw_op_spec spec = {
        .code = TW_OP_IF,
        .operands = &condition,
        .operand_count = 1,
        .attributes = (int64_t[]){rare},
        .regions = {yes, no},
    };
    return append_structured(b, spec, &yes->yields, NULL);
}

tw_op *tw_ir_for(tw_builder *b, tw_value *const *operands, int stages, tw_region *body)
{
    return tw_ir_for_with(b, operands, (int64_t[]){stages, false}, body);
}

tw_op *tw_ir_for_with(tw_builder *b, tw_value *const *operands, const int64_t *attributes,
                      tw_region *body)
{
    tw_op_spec spec = {
        .code = TW_OP_FOR,
        .operands = operands,
        .operand_count = TW_FOR_CARRIED + body->yields.count,
        .attributes = attributes,
        .regions = {body},
    };
    return append_structured(b, spec, &body->yields, NULL);
}

tw_op *tw_ir_while(tw_builder *b, tw_value *const *initial, tw_region *condition, tw_region *body)
{
    tw_op_spec spec = {
        .code = TW_OP_WHILE,
        .operands = initial,
        .operand_count = body->yields.count,
        .regions = {condition, body},
    };
    return append_structured(b, spec, &body->yields, NULL);
}

tw_retry tw_ir_retry(tw_builder *b, tw_value *first)
{
    tw_region *condition = tw_ir_open(b, true);
    tw_value *again = tw_ir_argument(b, condition, tw_type_scalar(TW_BOOL));
    tw_ir_argument(b, condition, first->type);
    tw_ir_close(b, &again, 1);
    tw_region *body = tw_ir_open(b, true);
    tw_ir_argument(b, body, again->type);
    return (tw_retry){first, tw_ir_argument(b, body, first->type), condition};
}

tw_value *tw_ir_retry_end(tw_builder *b, const tw_retry *retry, tw_value *again, tw_value *next)
{
    tw_ir_close(b, (tw_value *[]){again, next}, 2);
    tw_value *initial[] = {tw_ir_integer(b, again->type, 1), retry->first};
    return tw_ir_while(b, initial, retry->condition, retry->guess->region)->results[1];
}
