/* The registers of emulated PTX, and how an `asm` op's tiles are packed into them. */
#include "pass/ptx.h"

#include "ir/attribute.h"
#include "pass/pass.h"
#include "pass/rewrite.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    REGISTER_BITS = 32
};

void tw_ptx_fail(const tw_ptx *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tw_fail_at(TW_ERROR_COMPILE, p->b->loc, tw_format(p->b->c, "inline assembly: %s", format),
               args);
    va_end(args);
    tw_status_rethrow(p->b->c, TW_ERROR_COMPILE);
}

static int width_of(tw_dtype dtype)
{
    return (int)tw_dtype_size(dtype) * 8;
}

static tw_dtype unsigned_like(tw_dtype dtype)
{
    return tw_dtype_integer(width_of(dtype), false);
}

static tw_value *to_bits(tw_builder *b, tw_value *x)
{
    return x->type.dtype == TW_BOOL
               ? tw_ir_cast(b, x, TW_U8)
               : tw_ir_bitcast(b, x, tw_type_scalar(unsigned_like(x->type.dtype)));
}

static tw_value *from_bits(tw_builder *b, tw_value *bits, tw_type element)
{
    if (tw_dtype_is_integer(element.dtype))
        return tw_ir_cast(b, bits, element.dtype);
    return tw_ir_bitcast(b, tw_ir_cast(b, bits, unsigned_like(element.dtype)), element);
}

static tw_value *as_register(tw_builder *b, tw_value *x)
{
    return tw_dtype_is_integer(x->type.dtype) ? x : to_bits(b, x);
}

tw_value *tw_ptx_piece(tw_builder *b, tw_value *whole, int index, tw_dtype dtype)
{
    if (index) {
        tw_value *shift = tw_ir_integer(b, whole->type, (int64_t)index * width_of(dtype));
        whole = tw_ir_binary(b, TW_OP_SHR, whole, shift);
    }
    return from_bits(b, whole, tw_type_scalar(dtype));
}

tw_value *tw_ptx_join(tw_builder *b, tw_value *const *pieces, int count)
{
    TW_INVARIANT(b->c, count > 0);
    if (count == 1)
        return as_register(b, pieces[0]);
    int width = width_of(pieces[0]->type.dtype);
    tw_type type = tw_type_with_dtype(pieces[0]->type, tw_dtype_integer(width * count, false));
    tw_value *whole = tw_ir_integer(b, type, 0);
    for (int i = 0; i < count; i++) {
        tw_value *bits = tw_ir_cast(b, to_bits(b, pieces[i]), type.dtype);
        bits = tw_ir_binary(b, TW_OP_SHL, bits, tw_ir_integer(b, type, (int64_t)i * width));
        whole = tw_ir_binary(b, TW_OP_OR, whole, bits);
    }
    return whole;
}

static tw_value *find_register(const tw_ptx *p, const char *name)
{
    return tw_map_get(&p->registers, name, strlen(name));
}

static void set_register(tw_ptx *p, const char *name, tw_value *value)
{
    tw_map_put(p->b->c, &p->registers, name, strlen(name), value);
}

static tw_value *read_number(tw_ptx *p, const char *word, tw_dtype dtype)
{
    tw_type type = tw_type_with_dtype(p->shaped, dtype);
    const char *digits = word + (*word == '-');
    int prefix = *digits == '0' ? tolower((unsigned char)digits[1]) : 0;
    bool is_float_bits = prefix == 'f' || prefix == 'd';
    uint64_t bits = 0;
    if (prefix != 'x' && !is_float_bits && tw_dtype_is_float(dtype)) {
        if (tw_constant_parse(dtype, word, strlen(word), &bits))
            return tw_ir_constant(p->b, type, bits);
        tw_ptx_fail(p, "`%s` is not a number of the type %s", word, tw_dtype_name(dtype));
    }
    char *end = NULL;
    errno = 0;
    if (is_float_bits || prefix == 'b')
        bits = strtoull(digits + 2, &end, is_float_bits ? 16 : 2);
    else
        bits = strtoull(digits, &end, 0);
    if (errno || end == digits || end[*end == 'U'])
        tw_ptx_fail(p, "`%s` is not an integer of at most 64 bits", word);
    if (is_float_bits && tw_dtype_is_float(dtype)) {
        double number = tw_float_decode(prefix == 'f' ? TW_F32 : TW_F64, bits);
        return tw_ir_float(p->b, type, *word == '-' ? -number : number);
    }
    bits = *word == '-' ? -bits : bits;
    return from_bits(p->b, tw_ir_constant(p->b, tw_type_with_dtype(type, TW_U64), bits), type);
}

static tw_value *read_word(tw_ptx *p, const char *word, tw_dtype dtype)
{
    if (*word == '-' || isdigit((unsigned char)*word))
        return read_number(p, word, dtype);
    bool negates = *word == '!' && dtype == TW_BOOL;
    tw_value *bits = find_register(p, word + negates);
    if (!bits)
        tw_ptx_fail(p, "`%s` is read but never written; the CPU has no special registers", word);
    tw_value *value = from_bits(p->b, bits, tw_type_scalar(dtype));
    return negates ? tw_ir_not(p->b, value) : value;
}

/* The dtype of each of `count` registers that together hold one of `dtype`. */
static tw_dtype share_of(const tw_ptx *p, tw_dtype dtype, int count)
{
    if (width_of(dtype) % (8 * count))
        tw_ptx_fail(p, "%d registers cannot share %d bits", count, width_of(dtype));
    return tw_dtype_integer(width_of(dtype) / count, false);
}

tw_value *tw_ptx_read(tw_ptx *p, const tw_ptx_operand *operand, tw_dtype dtype)
{
    if (operand->count == 1)
        return read_word(p, operand->words[0], dtype);
    tw_value *pieces[TW_PTX_MAX_WORDS] = {0};
    for (int i = 0; i < operand->count; i++)
        pieces[i] = read_word(p, operand->words[i], share_of(p, dtype, operand->count));
    return from_bits(p->b, tw_ptx_join(p->b, pieces, operand->count), tw_type_scalar(dtype));
}

void tw_ptx_write(tw_ptx *p, const tw_ptx_statement *statement, tw_value *value)
{
    const tw_ptx_operand *target = &statement->target;
    tw_value *guard = statement->guard ? read_word(p, statement->guard, TW_BOOL) : NULL;
    value = as_register(p->b, value);
    for (int i = 0; i < target->count; i++) {
        tw_value *next = value;
        if (target->count > 1)
            next = tw_ptx_piece(p->b, value, i, share_of(p, value->type.dtype, target->count));
        tw_value *old = find_register(p, target->words[i]);
        if (guard && old) {
            tw_dtype dtype =
                (width_of(old->type.dtype) > width_of(next->type.dtype) ? old : next)->type.dtype;
            next = tw_ir_select(p->b, guard, tw_ir_cast(p->b, next, dtype),
                                tw_ir_cast(p->b, old, dtype));
        }
        set_register(p, target->words[i], next);
    }
}

/* Narrow elements share a register. */
static int elements_per_register(tw_type type, int pack)
{
    int fitting = width_of(type.dtype) < REGISTER_BITS ? REGISTER_BITS / width_of(type.dtype) : 1;
    return fitting < pack ? fitting : pack;
}

static int count_registers(tw_value *const *tiles, int count, int pack)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += pack / elements_per_register(tiles[i]->type, pack);
    return total;
}

static tw_type row_of(tw_compiler *c, int32_t length)
{
    return tw_type_tile(c, tw_type_scalar(TW_I32), 1, &length);
}

/* Every `pack`th element of the tile in row-major order, from `first` on and padded with zeros. */
static tw_value *take_lane(tw_ptx *p, tw_value *tile, int first, int pack)
{
    tw_builder *b = p->b;
    if (pack == 1)
        return tile;
    int32_t count = (int32_t)tw_type_count(tile->type);
    int32_t runs = p->shaped.shape[0];
    tile = tw_ir_reshape(b, tile, row_of(b->c, count));
    if (count < runs * pack) {
        tw_type rest = tw_type_with_length(b->c, tile->type, 0, runs * pack - count);
        tile = tw_ir_concat(b, tile, tw_ir_constant(b, rest, 0), 0);
    }
    return tw_ir_slice(b, tile, 0, first, pack, runs);
}

/* The reverse of take_lane. */
static tw_value *merge_lanes(tw_builder *b, tw_value *const *lanes, int pack, tw_type type)
{
    TW_INVARIANT(b->c, lanes[0]);
    if (pack == 1)
        return lanes[0];
    int32_t runs = lanes[0]->type.shape[0];
    tw_type row = tw_type_tile(b->c, type, 2, (int32_t[]){1, runs});
    tw_value *rows = tw_ir_reshape(b, lanes[0], row);
    for (int i = 1; i < pack; i++)
        rows = tw_ir_concat(b, rows, tw_ir_reshape(b, lanes[i], row), 0);
    tw_value *all = tw_ir_permute(b, rows, (int64_t[]){1, 0});
    all = tw_ir_reshape(b, all, row_of(b->c, runs * pack));
    return tw_ir_reshape(b, tw_ir_slice(b, all, 0, 0, 1, (int32_t)tw_type_count(type)), type);
}

static const char *numbered(const tw_ptx *p, int number)
{
    return tw_format(p->b->c, "$%d", number);
}

static void bind_inputs(tw_ptx *p, tw_value *const *tiles, int count, int pack, int number)
{
    for (int i = 0; i < count; i++) {
        int share = elements_per_register(tiles[i]->type, pack);
        for (int first = 0; first < pack; first += share) {
            tw_value *pieces[REGISTER_BITS / 8] = {0};
            for (int j = 0; j < share; j++)
                pieces[j] = take_lane(p, tiles[i], first + j, pack);
            set_register(p, numbered(p, number++), tw_ptx_join(p->b, pieces, share));
        }
    }
}

/* Checks the constraints, and starts each output that an input is tied to with that input. */
static void apply_constraints(tw_ptx *p, const char *text, int outputs, int inputs)
{
    int given[2] = {0};
    for (const char *at = text; at += strspn(at, ", \t"), *at != '\n'; at += strcspn(at, ",\n")) {
        tw_value *input = find_register(p, numbered(p, outputs + given[1]));
        if (isdigit((unsigned char)*at) && input)
            set_register(p, tw_format(p->b->c, "$%ld", strtol(at, NULL, 10)), input);
        if (*at != '~')
            given[*at != '=']++;
    }
    if (given[0] != outputs || given[1] != inputs)
        tw_ptx_fail(p,
                    "the constraints list %d outputs and %d inputs, but these dtypes and this "
                    "`pack` need %d and %d",
                    given[0], given[1], outputs, inputs);
}

static tw_value *collect_output(tw_ptx *p, tw_type type, int pack, int *number)
{
    int share = elements_per_register(type, pack);
    tw_dtype holder = tw_dtype_integer(share * width_of(type.dtype), false);
    tw_value *lanes[TW_MAX_ASM_PACK] = {0};
    for (int first = 0; first < pack; first += share) {
        const char *name = numbered(p, (*number)++);
        tw_value *bits = find_register(p, name);
        if (!bits)
            tw_ptx_fail(p, "the output %s is never written; give it a value with `mov`", name);
        bits = tw_ir_cast(p->b, bits, holder);
        for (int j = 0; j < share; j++)
            lanes[first + j] =
                from_bits(p->b, tw_ptx_piece(p->b, bits, j, unsigned_like(type.dtype)), type);
    }
    return merge_lanes(p->b, lanes, pack, type);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    if (op->code != TW_OP_ASM && op->code != TW_OP_IMPURE_ASM) {
        tw_rewrite_copy(r, op);
        return;
    }
    int pack = (int)op->attributes[0];
    tw_ptx p = {.b = r->b, .shaped = op->results[0]->type};
    if (pack > 1) {
        for (const tw_region *region = op->parent; region->owner; region = region->outer) {
            if (!tw_op_is_control(region->owner))
                tw_ptx_fail(&p, "`pack` must be 1 inside a function that works on scalars");
        }
        p.shaped = row_of(r->b->c, (int32_t)((tw_type_count(p.shaped) + pack - 1) / pack));
    }
    p.shaped = tw_type_with_dtype(p.shaped, TW_I32);
    int outputs = count_registers(op->results, op->result_count, pack);
    bind_inputs(&p, tw_rewrite_values(r, op->operands, op->operand_count), op->operand_count, pack,
                outputs);
    apply_constraints(&p, op->text, outputs,
                      count_registers(op->operands, op->operand_count, pack));
    tw_ptx_run(&p, strchr(op->text, '\n'));
    int number = 0;
    for (int i = 0; i < op->result_count; i++)
        r->copies[op->results[i]->id] = collect_output(&p, op->results[i]->type, pack, &number);
}

tw_function *tw_pass_emulate_ptx(tw_compiler *c, tw_function *kernel)
{
    bool is_needed = tw_region_has_op(kernel->body, TW_OP_ASM) ||
                     tw_region_has_op(kernel->body, TW_OP_IMPURE_ASM);
    return is_needed ? tw_rewrite(c, kernel, visit, NULL) : kernel;
}
