/* What each emulated PTX instruction computes. One that is approximate on a GPU gets the prelude's
   function. A modifier or type that a row does not list is refused, never ignored. */
#include "pass/ptx.h"

#include <float.h>
#include <string.h>

typedef struct {
    const char *name;
    tw_dtype dtype; /* of one lane */
    int lanes;
    char kind; /* i: integer, f: float, p: predicate, c: only for `cvt` */
} ptx_type;

/* The 4-bit lanes of e2m1x2 are not addressable, so its dtype is that of the pair. */
static const ptx_type types[] = {
    {"pred", TW_BOOL, 1, 'p'},   {"b8", TW_U8, 1, 'i'},     {"b16", TW_U16, 1, 'i'},
    {"b32", TW_U32, 1, 'i'},     {"b64", TW_U64, 1, 'i'},   {"u8", TW_U8, 1, 'i'},
    {"u16", TW_U16, 1, 'i'},     {"u32", TW_U32, 1, 'i'},   {"u64", TW_U64, 1, 'i'},
    {"s8", TW_I8, 1, 'i'},       {"s16", TW_I16, 1, 'i'},   {"s32", TW_I32, 1, 'i'},
    {"s64", TW_I64, 1, 'i'},     {"u16x2", TW_U16, 2, 'i'}, {"s16x2", TW_I16, 2, 'i'},
    {"f16", TW_F16, 1, 'f'},     {"bf16", TW_BF16, 1, 'f'}, {"f32", TW_F32, 1, 'f'},
    {"f64", TW_F64, 1, 'f'},     {"f16x2", TW_F16, 2, 'f'}, {"bf16x2", TW_BF16, 2, 'f'},
    {"f32x2", TW_F32, 2, 'f'},   {"tf32", TW_F32, 1, 'c'},  {"e4m3x2", TW_F8E4NV, 2, 'c'},
    {"e5m2x2", TW_F8E5, 2, 'c'}, {"e2m1x2", TW_U8, 2, 'c'},
};

typedef struct instruction instruction;

typedef struct {
    const char *name;
    const char *kinds;
    const char *modifiers; /* each between dots */
    /* A letter for each source. t: the instruction's type, u: u32, p: a predicate, r: the type of
       the result of `mul`. NULL for `cvt`. */
    const char *sources;
    tw_value *(*run)(const instruction *in, tw_value *const *x);
    tw_opcode code;
    const char *function;
} row;

struct instruction {
    tw_builder *b;
    const char *name;
    const row *row;
    const ptx_type *type;
    const ptx_type *from; /* for `cvt` */
};

/* Whether a list of words, each after a dot, holds this one. */
static bool lists(const char *list, const char *word, size_t size)
{
    for (const char *at = list; (at = strchr(at, '.')) != NULL;) {
        if (strcspn(++at, ".") == size && strncmp(at, word, size) == 0)
            return true;
    }
    return false;
}

static bool has(const instruction *in, const char *modifier)
{
    return lists(in->name, modifier, strlen(modifier));
}

static tw_value *binary(const instruction *in, tw_opcode code, tw_value *x, tw_value *y)
{
    return tw_ir_binary(in->b, code, x, y);
}

static tw_value *with(const instruction *in, tw_opcode code, tw_value *x, int64_t integer)
{
    return binary(in, code, x, tw_ir_integer(in->b, x->type, integer));
}

static tw_value *shifted(const instruction *in, tw_opcode code, tw_value *x, tw_value *count)
{
    count = with(in, TW_OP_MIN, count, tw_dtype_bits(x->type.dtype));
    return binary(in, code, x, tw_ir_cast(in->b, count, x->type.dtype));
}

/* The bits of `yes` where `mask` has ones, and else those of `no`. */
static tw_value *blend(const instruction *in, tw_value *mask, tw_value *yes, tw_value *no)
{
    return binary(in, TW_OP_OR, binary(in, TW_OP_AND, mask, yes),
                  binary(in, TW_OP_AND, tw_ir_not(in->b, mask), no));
}

static tw_value *run_move(const instruction *in, tw_value *const *x)
{
    (void)in;
    return x[0];
}

static tw_value *run_unary(const instruction *in, tw_value *const *x)
{
    return tw_ir_unary(in->b, in->row->code, x[0]);
}

static tw_value *run_binary(const instruction *in, tw_value *const *x)
{
    return binary(in, in->row->code, x[0], x[1]);
}

static tw_value *run_function(const instruction *in, tw_value *const *x)
{
    return tw_ir_math(in->b, in->row->function, x, 1, x[0]->type.dtype);
}

static tw_value *run_reciprocal(const instruction *in, tw_value *const *x)
{
    return binary(in, TW_OP_DIV, tw_ir_float(in->b, x[0]->type, 1), x[0]);
}

static tw_value *run_fma(const instruction *in, tw_value *const *x)
{
    return tw_ir_fma(in->b, x[0], x[1], x[2]);
}

static tw_dtype product_dtype(const instruction *in)
{
    tw_dtype dtype = in->type->dtype;
    return has(in, "wide") ? tw_dtype_integer(2 * tw_dtype_bits(dtype), tw_dtype_is_signed(dtype))
                           : dtype;
}

static tw_value *run_product(const instruction *in, tw_value *const *x)
{
    tw_dtype dtype = product_dtype(in);
    tw_value *product = binary(in, has(in, "hi") ? TW_OP_MUL_HIGH : TW_OP_MUL,
                               tw_ir_cast(in->b, x[0], dtype), tw_ir_cast(in->b, x[1], dtype));
    return x[2] ? binary(in, TW_OP_ADD, product, x[2]) : product;
}

static tw_value *bits_of(const instruction *in, tw_value *x)
{
    return tw_ptx_join(in->b, &x, 1);
}

static tw_value *run_float_extreme(const instruction *in, tw_value *const *x)
{
    tw_opcode code = in->row->code;
    if (has(in, "NaN"))
        code = code == TW_OP_MIN ? TW_OP_MIN_NAN : TW_OP_MAX_NAN;
    if (!has(in, "xorsign"))
        return binary(in, code, x[0], x[1]);
    tw_value *size =
        binary(in, code, tw_ir_unary(in->b, TW_OP_ABS, x[0]), tw_ir_unary(in->b, TW_OP_ABS, x[1]));
    tw_value *signs = binary(in, TW_OP_XOR, bits_of(in, x[0]), bits_of(in, x[1]));
    signs = with(in, TW_OP_SHR, signs, tw_dtype_bits(signs->type.dtype) - 1);
    return tw_ir_select(in->b, with(in, TW_OP_NE, signs, 0), tw_ir_unary(in->b, TW_OP_NEG, size),
                        size);
}

static tw_value *run_not(const instruction *in, tw_value *const *x)
{
    return tw_ir_not(in->b, x[0]);
}

static tw_value *run_shift(const instruction *in, tw_value *const *x)
{
    return shifted(in, in->row->code, x[0], x[1]);
}

static tw_value *run_funnel_shift(const instruction *in, tw_value *const *x)
{
    tw_value *count =
        has(in, "wrap") ? with(in, TW_OP_AND, x[2], 31) : with(in, TW_OP_MIN, x[2], 32);
    tw_value *rest = binary(in, TW_OP_SUB, tw_ir_integer(in->b, count->type, 32), count);
    return binary(in, TW_OP_OR, binary(in, TW_OP_SHL, x[1], has(in, "l") ? count : rest),
                  binary(in, TW_OP_SHR, x[0], has(in, "l") ? rest : count));
}

static tw_value *run_permute(const instruction *in, tw_value *const *x)
{
    tw_value *bytes[4] = {0};
    for (int i = 0; i < TW_COUNT_OF(bytes); i++) {
        tw_value *selector = with(in, TW_OP_SHR, x[2], 4 * (int64_t)i);
        tw_value *in_second = with(in, TW_OP_NE, with(in, TW_OP_AND, selector, 4), 0);
        tw_value *shift = with(in, TW_OP_SHL, with(in, TW_OP_AND, selector, 3), 3);
        tw_value *word = binary(in, TW_OP_SHR, tw_ir_select(in->b, in_second, x[1], x[0]), shift);
        tw_value *byte = tw_ir_cast(in->b, word, TW_I8);
        tw_value *spreads_sign = with(in, TW_OP_NE, with(in, TW_OP_AND, selector, 8), 0);
        bytes[i] = tw_ir_select(in->b, spreads_sign, with(in, TW_OP_SHR, byte, 7), byte);
    }
    return tw_ptx_join(in->b, bytes, TW_COUNT_OF(bytes));
}

static tw_value *run_truth_table(const instruction *in, tw_value *const *x)
{
    tw_value *entries[8] = {0};
    for (int i = 0; i < TW_COUNT_OF(entries); i++) {
        tw_value *bit = with(in, TW_OP_AND, with(in, TW_OP_SHR, x[3], i), 1);
        entries[i] = tw_ir_unary(in->b, TW_OP_NEG, bit);
    }
    for (int source = 0, half = 4; half; source++, half /= 2) {
        for (int i = 0; i < half; i++)
            entries[i] = blend(in, x[source], entries[half + i], entries[i]);
    }
    return entries[0];
}

static tw_value *low_ones(const instruction *in, tw_type type, tw_value *count)
{
    return tw_ir_not(in->b, shifted(in, TW_OP_SHL, tw_ir_integer(in->b, type, -1), count));
}

static tw_value *run_extract(const instruction *in, tw_value *const *x)
{
    tw_value *start = with(in, TW_OP_AND, x[1], 0xFF);
    tw_value *length = with(in, TW_OP_AND, x[2], 0xFF);
    tw_value *field = shifted(in, TW_OP_SHR, x[0], start);
    tw_value *fill = tw_ir_integer(in->b, field->type, 0);
    if (tw_dtype_is_signed(field->type.dtype)) {
        tw_value *top = shifted(in, TW_OP_SHR, field, with(in, TW_OP_SUB, length, 1));
        tw_value *sign = tw_ir_unary(in->b, TW_OP_NEG, with(in, TW_OP_AND, top, 1));
        fill = tw_ir_select(in->b, with(in, TW_OP_EQ, length, 0), fill, sign);
    }
    return blend(in, low_ones(in, field->type, length), field, fill);
}

static tw_value *run_insert(const instruction *in, tw_value *const *x)
{
    tw_value *start = with(in, TW_OP_AND, x[2], 0xFF);
    tw_value *mask = low_ones(in, x[0]->type, with(in, TW_OP_AND, x[3], 0xFF));
    return blend(in, shifted(in, TW_OP_SHL, mask, start), shifted(in, TW_OP_SHL, x[0], start),
                 x[1]);
}

static tw_value *run_reverse(const instruction *in, tw_value *const *x)
{
    tw_value *bits = x[0];
    for (int size = 1; size < tw_dtype_bits(bits->type.dtype); size *= 2) {
        uint64_t lower_halves = UINT64_MAX / ((UINT64_C(1) << size) + 1);
        bits = blend(in, tw_ir_integer(in->b, bits->type, (int64_t)lower_halves),
                     with(in, TW_OP_SHR, bits, size), with(in, TW_OP_SHL, bits, size));
    }
    return bits;
}

static tw_value *run_compare(const instruction *in, tw_value *const *x)
{
    tw_value *less = binary(in, TW_OP_LT, x[0], x[1]);
    tw_value *greater = binary(in, TW_OP_LT, x[1], x[0]);
    if (has(in, "ne")) /* false of NaN */
        return binary(in, TW_OP_OR, less, greater);
    if (has(in, "lt") || has(in, "gt"))
        return has(in, "lt") ? less : greater;
    if (has(in, "eq"))
        return binary(in, TW_OP_EQ, x[0], x[1]);
    return binary(in, TW_OP_LE, x[has(in, "ge")], x[!has(in, "ge")]);
}

static tw_value *run_select(const instruction *in, tw_value *const *x)
{
    return tw_ir_select(in->b, x[2], x[0], x[1]);
}

static tw_value *to_tf32(const instruction *in, tw_value *x)
{
    tw_value *bits = bits_of(in, x);
    tw_value *rounded = bits;
    if (has(in, "rn"))
        rounded =
            binary(in, TW_OP_ADD, bits, with(in, TW_OP_AND, with(in, TW_OP_SHR, bits, 13), 1));
    if (!has(in, "rz"))
        rounded = with(in, TW_OP_ADD, rounded, has(in, "rn") ? 0xFFF : 0x1000);
    rounded = tw_ir_bitcast(in->b, with(in, TW_OP_AND, rounded, ~0x1FFF), x->type);
    return tw_ir_select(in->b, binary(in, TW_OP_EQ, x, x), rounded, x);
}

static bool is_named(const ptx_type *type, const char *name)
{
    return strcmp(type->name, name) == 0;
}

static tw_value *run_convert(const instruction *in, tw_value *const *x)
{
    static const struct {
        const char *modifier;
        tw_opcode code;
    } roundings[] = {
        {"rni", TW_OP_RINT}, {"rzi", TW_OP_TRUNC}, {"rmi", TW_OP_FLOOR}, {"rpi", TW_OP_CEIL}};
    tw_value *value = x[0];
    tw_dtype to = in->type->dtype;
    if (is_named(in->from, "e2m1x2"))
        value = tw_ir_math(in->b, "from_e2m1", &value, 1, TW_F32);
    if (is_named(in->type, "tf32"))
        return to_tf32(in, value);
    if (is_named(in->type, "e2m1x2")) {
        value = tw_ir_cast(in->b, value, TW_F32);
        return tw_ir_math(in->b, "to_e2m1", &value, 1, TW_U8);
    }
    for (int i = 0; i < TW_COUNT_OF(roundings); i++) {
        if (has(in, roundings[i].modifier))
            value = tw_ir_unary(in->b, roundings[i].code, value);
    }
    return tw_ir_cast_rounded(in->b, value, to,
                              has(in, "rz") ? TW_ROUND_TO_ZERO : TW_ROUND_NEAREST);
}

#define ROUNDED ".rn.ftz.sat"
#define APPROXIMATE ".approx.ftz"
#define EXTREME ".ftz.NaN.xorsign.abs"
#define COMPARISONS ".eq.ne.lt.le.gt.ge"
#define CONVERSION ".rn.rz.rna.rni.rzi.rmi.rpi.ftz.sat.relu.satfinite"

static const row rows[] = {
    {"mov", "ifp", "", "t", run_move, 0, NULL},
    {"cvt", "ifc", CONVERSION, NULL, run_convert, 0, NULL},
    {"add", "i", "", "tt", run_binary, TW_OP_ADD, NULL},
    {"add", "f", ROUNDED, "tt", run_binary, TW_OP_ADD, NULL},
    {"sub", "i", "", "tt", run_binary, TW_OP_SUB, NULL},
    {"sub", "f", ROUNDED, "tt", run_binary, TW_OP_SUB, NULL},
    {"mul", "i", ".lo.hi.wide", "tt", run_product, 0, NULL},
    {"mul", "f", ROUNDED, "tt", run_binary, TW_OP_MUL, NULL},
    {"mad", "i", ".lo.hi.wide", "ttr", run_product, 0, NULL},
    {"mad", "f", ROUNDED, "ttt", run_fma, 0, NULL},
    {"fma", "f", ROUNDED ".relu", "ttt", run_fma, 0, NULL},
    {"div", "i", "", "tt", run_binary, TW_OP_DIV, NULL},
    {"div", "f", APPROXIMATE ".rn.full", "tt", run_binary, TW_OP_DIV, NULL},
    {"rem", "i", "", "tt", run_binary, TW_OP_REM, NULL},
    {"neg", "if", ".ftz", "t", run_unary, TW_OP_NEG, NULL},
    {"abs", "if", ".ftz", "t", run_unary, TW_OP_ABS, NULL},
    {"min", "i", "", "tt", run_binary, TW_OP_MIN, NULL},
    {"min", "f", EXTREME, "tt", run_float_extreme, TW_OP_MIN, NULL},
    {"max", "i", "", "tt", run_binary, TW_OP_MAX, NULL},
    {"max", "f", EXTREME, "tt", run_float_extreme, TW_OP_MAX, NULL},
    {"rcp", "f", APPROXIMATE ".rn", "t", run_reciprocal, 0, NULL},
    {"sqrt", "f", APPROXIMATE ".rn", "t", run_unary, TW_OP_SQRT, NULL},
    {"rsqrt", "f", APPROXIMATE, "t", run_function, 0, "rsqrt"},
    {"sin", "f", APPROXIMATE, "t", run_function, 0, "sin"},
    {"cos", "f", APPROXIMATE, "t", run_function, 0, "cos"},
    {"tanh", "f", APPROXIMATE, "t", run_function, 0, "tanh"},
    {"ex2", "f", APPROXIMATE, "t", run_function, 0, "exp2"},
    {"lg2", "f", APPROXIMATE, "t", run_function, 0, "log2"},
    {"and", "ip", "", "tt", run_binary, TW_OP_AND, NULL},
    {"or", "ip", "", "tt", run_binary, TW_OP_OR, NULL},
    {"xor", "ip", "", "tt", run_binary, TW_OP_XOR, NULL},
    {"not", "ip", "", "t", run_not, 0, NULL},
    {"shl", "i", "", "tu", run_shift, TW_OP_SHL, NULL},
    {"shr", "i", "", "tu", run_shift, TW_OP_SHR, NULL},
    {"shf", "i", ".l.r.wrap.clamp", "uuu", run_funnel_shift, 0, NULL},
    {"prmt", "i", "", "uuu", run_permute, 0, NULL},
    {"lop3", "i", "", "uuuu", run_truth_table, 0, NULL},
    {"bfe", "i", "", "tuu", run_extract, 0, NULL},
    {"bfi", "i", "", "ttuu", run_insert, 0, NULL},
    {"popc", "i", "", "t", run_unary, TW_OP_POPCOUNT, NULL},
    {"clz", "i", "", "t", run_unary, TW_OP_LEADING_ZEROS, NULL},
    {"brev", "i", "", "t", run_reverse, 0, NULL},
    {"setp", "if", COMPARISONS ".ftz", "tt", run_compare, 0, NULL},
    {"selp", "if", "", "ttp", run_select, 0, NULL},
};

static bool is_word(const char *word, size_t size, const char *text)
{
    return strlen(text) == size && strncmp(word, text, size) == 0;
}

static const ptx_type *find_type(const char *word, size_t size)
{
    for (int i = 0; i < TW_COUNT_OF(types); i++) {
        if (is_word(word, size, types[i].name))
            return &types[i];
    }
    return NULL;
}

static bool conversion_is_known(const instruction *in)
{
    const ptx_type *to = in->type;
    const ptx_type *from = in->from;
    if (!from || from->kind == 'p' || from->lanes > to->lanes)
        return false;
    if (is_named(to, "tf32"))
        return is_named(from, "f32") && (has(in, "rna") || has(in, "rn") || has(in, "rz")) &&
               !has(in, "satfinite");
    bool to_integer = has(in, "rni") || has(in, "rzi") || has(in, "rmi") || has(in, "rpi");
    bool narrows = to->kind == 'f' && from->kind == 'f' &&
                   tw_dtype_bits(to->dtype) < tw_dtype_bits(from->dtype);
    return !has(in, "rna") && (narrows || !has(in, "rz")) && (from->kind == 'f' || !to_integer) &&
           (to->kind == 'c') == has(in, "satfinite") && (to->kind != 'i' || !has(in, "relu")) &&
           (to->kind != 'i' || from->kind == 'f' || !has(in, "sat"));
}

/* Whether the modifiers and types, each known to the row, also go together. */
static bool combination_is_known(const instruction *in)
{
    const row *r = in->row;
    if (!r->sources)
        return conversion_is_known(in);
    if (in->from ||
        (has(in, "wide") && (tw_dtype_bits(in->type->dtype) == 64 || in->type->lanes > 1)))
        return false;
    if (r->run == run_compare)
        return in->type->lanes == 1 && has(in, "eq") + has(in, "ne") + has(in, "lt") +
                                               has(in, "le") + has(in, "gt") + has(in, "ge") ==
                                           1;
    if (r->run == run_funnel_shift &&
        (has(in, "l") == has(in, "r") || has(in, "wrap") == has(in, "clamp")))
        return false;
    bool only_own_type = strspn(r->sources, "t") == strlen(r->sources);
    return (only_own_type || in->type->lanes == 1) && has(in, "xorsign") == has(in, "abs") &&
           (*r->sources != 'u' || in->type->dtype == TW_U32);
}

static bool fits(instruction *in)
{
    size_t size = strcspn(in->name, ".");
    if (!is_word(in->name, size, in->row->name))
        return false;
    for (const char *at = in->name + size; *at; at += size) {
        size = strcspn(++at, ".");
        const ptx_type *type = find_type(at, size);
        if (type ? in->from != NULL : !lists(in->row->modifiers, at, size))
            return false;
        if (type)
            *(in->type ? &in->from : &in->type) = type;
    }
    return in->type && strchr(in->row->kinds, in->type->kind) && combination_is_known(in);
}

static instruction decode(const tw_ptx *p, const char *name)
{
    for (int i = 0; i < TW_COUNT_OF(rows); i++) {
        instruction in = {.b = p->b, .name = name, .row = &rows[i]};
        if (fits(&in))
            return in;
    }
    tw_ptx_fail(p,
                "the PTX instruction `%s` does not run on the CPU, which emulates only common "
                "arithmetic, conversions and bit operations; use functions of `tl` or `libdevice`",
                name);
}

void tw_ptx_check(const tw_ptx *p, const char *name)
{
    decode(p, name);
}

static tw_value *flushed(const instruction *in, tw_value *x)
{
    tw_dtype dtype = x->type.dtype;
    bool flushes = in->from ? dtype == TW_F32 : tw_dtype_is_float(dtype);
    if (!flushes || !has(in, "ftz"))
        return x;
    double least = dtype == TW_F16 ? 0x1p-14 : dtype == TW_F64 ? DBL_MIN : FLT_MIN;
    tw_value *is_tiny =
        binary(in, TW_OP_LT, tw_ir_unary(in->b, TW_OP_ABS, x), tw_ir_float(in->b, x->type, least));
    tw_value *bits = bits_of(in, x);
    tw_value *sign =
        with(in, TW_OP_AND, bits, (int64_t)(UINT64_C(1) << (tw_dtype_bits(dtype) - 1)));
    return tw_ir_bitcast(in->b, tw_ir_select(in->b, is_tiny, sign, bits), x->type);
}

static tw_value *clamped(const instruction *in, tw_value *x)
{
    if (!tw_dtype_is_float(x->type.dtype) || !(has(in, "relu") || has(in, "sat")))
        return x;
    tw_value *zero = tw_ir_float(in->b, x->type, 0);
    if (has(in, "relu"))
        return binary(in, TW_OP_MAX_NAN, x, zero);
    return binary(in, TW_OP_MIN, binary(in, TW_OP_MAX, x, zero), tw_ir_float(in->b, x->type, 1));
}

static tw_value *read_lane(tw_ptx *p, const instruction *in, const tw_ptx_operand *operand,
                           const ptx_type *type, int lane)
{
    if (type->lanes == 1)
        return tw_ptx_read(p, operand, type->dtype);
    if (is_named(type, "e2m1x2"))
        return with(in, TW_OP_SHR, tw_ptx_read(p, operand, TW_U8), 4 * (int64_t)lane);
    tw_dtype pair = tw_dtype_integer(2 * tw_dtype_bits(type->dtype), false);
    return tw_ptx_piece(p->b, tw_ptx_read(p, operand, pair), lane, type->dtype);
}

static tw_value *compute_lane(tw_ptx *p, const instruction *in, const tw_ptx_statement *statement,
                              int lane)
{
    tw_value *x[TW_PTX_MAX_SOURCES] = {0};
    if (in->from) {
        /* Of two sources, the first fills the upper half. */
        const tw_ptx_operand *source = &statement->sources[statement->source_count == 2 && !lane];
        x[0] = flushed(in, read_lane(p, in, source, in->from, lane));
        if (in->type->kind == 'c' && in->from->kind == 'f')
            return in->row->run(in, (tw_value *[]){clamped(in, x[0])});
    }
    for (int i = 0; !in->from && i < statement->source_count; i++) {
        char letter = in->row->sources[i];
        const tw_ptx_operand *source = &statement->sources[i];
        if (letter == 't')
            x[i] = flushed(in, read_lane(p, in, source, in->type, lane));
        else
            x[i] = tw_ptx_read(p, source,
                               letter == 'u'   ? TW_U32
                               : letter == 'p' ? TW_BOOL
                                               : product_dtype(in));
    }
    return clamped(in, flushed(in, in->row->run(in, x)));
}

void tw_ptx_execute(tw_ptx *p, const tw_ptx_statement *statement)
{
    instruction in = decode(p, statement->name);
    int wanted = in.from ? in.type->lanes / in.from->lanes : (int)strlen(in.row->sources);
    if (statement->source_count != wanted)
        tw_ptx_fail(p, "`%s` has %d operands, but takes %d", in.name, statement->source_count + 1,
                    wanted + 1);
    tw_value *lanes[2] = {compute_lane(p, &in, statement, 0)};
    if (in.type->lanes == 1) {
        tw_ptx_write(p, statement, lanes[0]);
        return;
    }
    lanes[1] = compute_lane(p, &in, statement, 1);
    tw_ptx_write(p, statement,
                 is_named(in.type, "e2m1x2")
                     ? binary(&in, TW_OP_OR, lanes[0], with(&in, TW_OP_SHL, lanes[1], 4))
                     : tw_ptx_join(p->b, lanes, 2));
}
