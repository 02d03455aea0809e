/* The LLVM instructions for each op that has no region. */
#include "cpu/llvm_text.h"
#include "device/cpu_abi.h"

#include <string.h>

/* An op with its operands spelt out. */
typedef struct {
    tw_llvm_printer *p;
    const tw_op *op;
    tw_llvm_value *in;
    tw_type type;       /* of the first operand */
    const char *result; /* the result's type */
} instruction;

static const char *by_kind(const instruction *i, const char *real, const char *with_sign,
                           const char *without)
{
    if (tw_dtype_is_float(i->type.dtype))
        return real;
    return tw_dtype_is_signed(i->type.dtype) ? with_sign : without;
}

static const char *binary(const instruction *i, const char *name)
{
    return tw_llvm_let(i->p, "%s %s %s, %s", name, i->in[0].type, i->in[0].name, i->in[1].name);
}

/* `flagged` adds the argument that says no input gives poison. */
static const char *intrinsic(const instruction *i, const char *name, bool flagged)
{
    i->in[i->op->operand_count] = (tw_llvm_value){"i1", "false"};
    const char *function = tw_format(i->p->c, "llvm.%s.%s", name, tw_llvm_suffix(i->p, i->type));
    return tw_llvm_call(i->p, i->result, function, i->in, i->op->operand_count + flagged);
}

static tw_llvm_value convert(tw_llvm_printer *p, const char *how, tw_llvm_value from,
                             const char *to)
{
    if (strcmp(from.type, to) == 0)
        return from;
    return (tw_llvm_value){to, tw_llvm_let(p, "%s %s %s to %s", how, from.type, from.name, to)};
}

static const char *differs_from_zero(tw_llvm_printer *p, const char *comparison,
                                     tw_llvm_value value)
{
    return tw_llvm_let(p, "%s %s %s, zeroinitializer", comparison, value.type, value.name);
}

static const char *pick(tw_llvm_printer *p, tw_llvm_value x, tw_llvm_value y, const int64_t *picks,
                        int count)
{
    tw_text lanes = {.c = p->c};
    for (int lane = 0; lane < count; lane++)
        tw_text_printf(&lanes, "%si32 %d", lane ? ", " : "", (int)picks[lane]);
    return tw_llvm_let(p, "shufflevector %s %s, %s %s, <%d x i32> <%s>", x.type, x.name, y.type,
                       y.name, count, tw_text_string(&lanes));
}

/* The whole products of the even or the odd lanes, each as two lanes. */
static tw_llvm_value multiply_alternate_lanes(const instruction *i, bool odd)
{
    tw_llvm_printer *p = i->p;
    tw_type pairs = tw_type_with_length(p->c, i->type, 0, i->type.shape[0] / 2);
    const char *wide = tw_llvm_shaped(p, "i64", pairs);
    const char *bits = tw_llvm_repeat(p, "i64", odd ? "32" : "4294967295", pairs);
    const char *factors[2];
    for (int k = 0; k < TW_COUNT_OF(factors); k++)
        factors[k] = tw_llvm_let(p, "%s %s %s, %s", odd ? "lshr" : "and", wide,
                                 convert(p, "bitcast", i->in[k], wide).name, bits);
    tw_llvm_value products = {wide, tw_llvm_let(p, "mul %s %s, %s", wide, factors[0], factors[1])};
    return convert(p, "bitcast", products, i->result);
}

/* x86 multiplies lanes where they lie. Widening them first takes three times the instructions. */
static const char *multiply_high_in_place(const instruction *i)
{
    int lanes = i->type.shape[0];
    int64_t *picks = TW_NEW_ARRAY(i->p->c, int64_t, lanes);
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane % 2 ? lanes + lane : lane + 1;
    tw_llvm_value even = multiply_alternate_lanes(i, false);
    return pick(i->p, even, multiply_alternate_lanes(i, true), picks, lanes);
}

static const char *multiply_high(const instruction *i)
{
    tw_llvm_printer *p = i->p;
    if (p->features->multiplies_even_lanes && i->type.dtype == TW_U32 && i->type.rank > 0 &&
        i->type.shape[0] % 4 == 0)
        return multiply_high_in_place(i);
    int bits = tw_dtype_bits(i->type.dtype);
    const char *element = tw_format(p->c, "i%d", 2 * bits);
    const char *wide = tw_llvm_shaped(p, element, i->type);
    tw_llvm_value x = convert(p, by_kind(i, "", "sext", "zext"), i->in[0], wide);
    tw_llvm_value y = convert(p, by_kind(i, "", "sext", "zext"), i->in[1], wide);
    const char *product = tw_llvm_let(p, "mul %s %s, %s", wide, x.name, y.name);
    const char *shift = tw_llvm_repeat(p, element, tw_format(p->c, "%d", bits), i->type);
    tw_llvm_value high = {wide, tw_llvm_let(p, "lshr %s %s, %s", wide, product, shift)};
    return convert(p, "trunc", high, i->result).name;
}

/* For one whole register of AVX-512. */
static const char *scale(const instruction *i)
{
    const tw_llvm_value all_lanes = {tw_format(i->p->c, "i%d", i->type.shape[0]), "-1"};
    const tw_llvm_value current_rounding = {"i32", "4"};
    const char *function = i->type.dtype == TW_F32 ? "llvm.x86.avx512.mask.scalef.ps.512"
                                                   : "llvm.x86.avx512.mask.scalef.pd.512";
    tw_llvm_value arguments[] = {i->in[0], i->in[1], i->in[0], all_lanes, current_rounding};
    return tw_llvm_call(i->p, i->result, function, arguments, TW_COUNT_OF(arguments));
}

static const char *look_up(const instruction *i)
{
    int bits = tw_dtype_bits(i->type.dtype);
    const char *element = bits == 16 ? "hi" : bits == 32 ? "d" : "q";
    return tw_llvm_call(i->p, i->result,
                        tw_format(i->p->c, "llvm.x86.avx512.vpermi2var.%s.512", element),
                        (tw_llvm_value[]){i->in[0], i->in[2], i->in[1]}, 3);
}

static const char *cast(const instruction *i)
{
    tw_llvm_printer *p = i->p;
    tw_dtype from = i->type.dtype;
    tw_dtype to = i->op->results[0]->type.dtype;
    const char *half = tw_llvm_shaped(p, "half", i->type);
    if (from == TW_F16)
        return convert(p, "fpext", convert(p, "bitcast", i->in[0], half), i->result).name;
    if (to == TW_F16)
        return convert(p, "bitcast", convert(p, "fptrunc", i->in[0], half), i->result).name;
    if (to == TW_BOOL)
        return differs_from_zero(p, by_kind(i, "fcmp une", "icmp ne", "icmp ne"), i->in[0]);
    const char *how = NULL;
    if (tw_dtype_is_float(from) && !tw_dtype_is_float(to))
        how = tw_dtype_is_signed(to) ? "fptosi" : "fptoui";
    else if (!tw_dtype_is_float(from) && tw_dtype_is_float(to))
        how = by_kind(i, "", "sitofp", "uitofp");
    else if (tw_dtype_bits(to) > tw_dtype_bits(from))
        how = by_kind(i, "fpext", "sext", "zext");
    else
        how = by_kind(i, "fptrunc", "trunc", "trunc");
    return convert(p, how, i->in[0], i->result).name;
}

static const char *bitcast(const instruction *i)
{
    const char *how = i->op->results[0]->type.dtype == TW_POINTER ? "inttoptr" : "bitcast";
    return convert(i->p, i->type.dtype == TW_POINTER ? "ptrtoint" : how, i->in[0], i->result).name;
}

static tw_type in_memory(tw_type type)
{
    return type.dtype == TW_BOOL ? tw_type_with_dtype(type, TW_U8) : type;
}

/* Such a select must stay as it is, to become a minimum or a maximum. */
static bool compares_like_floats(const tw_value *condition, size_t size)
{
    const tw_op *op = condition->op;
    if (!op || !tw_opcode_compares(op->code))
        return false;
    tw_dtype dtype = op->operands[0]->type.dtype;
    return tw_dtype_is_float(dtype) && tw_dtype_size(dtype) == size;
}

/* Where only a mask's sign bits count, LLVM 14 may replace one that it finds to be false with a
   positive constant, and later take that for true. It does not look through `freeze`, which costs
   no instruction at the width of the elements. */
static const char *hide_mask(tw_llvm_printer *p, tw_llvm_value mask, tw_type elements)
{
    const char *element = tw_format(p->c, "i%zu", 8 * tw_dtype_size(elements.dtype));
    tw_llvm_value wide = convert(p, "sext", mask, tw_llvm_shaped(p, element, elements));
    const char *hidden = tw_llvm_let(p, "freeze %s %s", wide.type, wide.name);
    return tw_llvm_let(p, "icmp slt %s %s, zeroinitializer", wide.type, hidden);
}

static const char *choose(const instruction *i)
{
    tw_llvm_value *in = i->in;
    tw_type elements = i->op->results[0]->type;
    if (i->p->features->blends_by_sign && i->type.rank > 0 &&
        !compares_like_floats(i->op->operands[0], tw_dtype_size(elements.dtype)))
        in[0].name = hide_mask(i->p, in[0], elements);
    return tw_llvm_let(i->p, "select %s %s, %s %s, %s %s", in[0].type, in[0].name, in[1].type,
                       in[1].name, in[2].type, in[2].name);
}

/* A scalar base is what lets LLVM gather with 32-bit offsets. */
static const char *offset(const instruction *i)
{
    tw_llvm_printer *p = i->p;
    tw_value *shared = tw_value_uniform(i->op->operands[0]);
    tw_llvm_value base = shared ? tw_llvm_operand(p, shared) : i->in[0];
    tw_type count = i->op->operands[1]->type;
    tw_llvm_value steps = i->in[1];
    if (!tw_dtype_is_signed(count.dtype))
        steps = convert(p, "zext", steps, tw_llvm_shaped(p, "i64", count));
    return tw_llvm_let(p, "getelementptr %s, %s %s, %s %s",
                       tw_llvm_type(p, in_memory(tw_type_scalar(i->type.pointee))), base.type,
                       base.name, steps.type, steps.name);
}

static const char *broadcast(const instruction *i)
{
    const char *one = tw_llvm_let(i->p, "insertelement %s poison, %s %s, i64 0", i->result,
                                  i->in[0].type, i->in[0].name);
    return tw_llvm_let(i->p, "shufflevector %s %s, %s poison, %s zeroinitializer", i->result, one,
                       i->result, tw_llvm_shaped(i->p, "i32", i->op->results[0]->type));
}

static const char *access(const instruction *i, bool writes)
{
    tw_llvm_printer *p = i->p;
    tw_type type = i->op->operands[TW_ACCESS_VALUE]->type;
    tw_type stored = in_memory(type);
    tw_llvm_value pointer = i->in[TW_ACCESS_POINTER];
    tw_llvm_value mask = i->in[TW_ACCESS_MASK];
    tw_llvm_value value = convert(p, "zext", i->in[TW_ACCESS_VALUE], tw_llvm_type(p, stored));
    tw_llvm_value alignment = {"i32", tw_format(p->c, "%zu", tw_dtype_size(type.dtype))};
    bool scattered = i->type.rank > 0;
    const char *loaded = NULL;
    if (!scattered && tw_value_equals(i->op->operands[TW_ACCESS_MASK], 1)) {
        bool is_volatile = tw_op_is_volatile(i->op);
        if (writes)
            tw_llvm_do(p, "store %s %s, ptr %s, align %s", value.type, value.name, pointer.name,
                       alignment.name);
        else
            loaded = tw_llvm_let(p, "load %s%s, ptr %s, align %s", is_volatile ? "volatile " : "",
                                 value.type, pointer.name, alignment.name);
    } else {
        static const char *const names[2][2] = {{"load", "store"}, {"gather", "scatter"}};
        const char *function = tw_format(p->c, "llvm.masked.%s.%s.%s", names[scattered][writes],
                                         tw_llvm_suffix(p, stored), tw_llvm_suffix(p, i->type));
        /* The fault that hide_mask describes would read a whole register's worth of memory. */
        if (!writes && !scattered)
            mask.name = tw_llvm_let(p, "freeze %s %s", mask.type, mask.name);
        if (writes)
            tw_llvm_call(p, "void", function, (tw_llvm_value[]){value, pointer, alignment, mask},
                         4);
        else
            loaded = tw_llvm_call(p, value.type, function,
                                  (tw_llvm_value[]){pointer, alignment, mask, value}, 4);
    }
    if (loaded && type.dtype == TW_BOOL)
        return differs_from_zero(p, "icmp ne", (tw_llvm_value){value.type, loaded});
    return loaded;
}

static const char *atomic(const instruction *i)
{
    static const char *const names[] = {
        [TW_ATOMIC_ADD] = "add", [TW_ATOMIC_AND] = "and",       [TW_ATOMIC_OR] = "or",
        [TW_ATOMIC_XOR] = "xor", [TW_ATOMIC_EXCHANGE] = "xchg",
    };
    bool on_floats = tw_dtype_is_float(i->op->results[0]->type.dtype);
    const char *name = on_floats ? "fadd" : names[i->op->attributes[0]];
    TW_INVARIANT(i->p->c, name);
    return tw_llvm_let(i->p, "atomicrmw %s ptr %s, %s %s acq_rel", name,
                       i->in[TW_ACCESS_POINTER].name, i->result, i->in[TW_ACCESS_VALUE].name);
}

static const char *compare_exchange(const instruction *i)
{
    const char *pair = tw_llvm_let(
        i->p, "cmpxchg ptr %s, %s %s, %s %s acq_rel acquire", i->in[TW_ACCESS_POINTER].name,
        i->result, i->in[TW_ACCESS_EXPECTED].name, i->result, i->in[TW_ACCESS_VALUE].name);
    return tw_llvm_let(i->p, "extractvalue { %s, i1 } %s, 0", i->result, pair);
}

/* Every byte is escaped, so a user's text cannot become code. */
static const char *string(const instruction *i)
{
    tw_text *globals = &i->p->globals;
    const char *name = tw_format(i->p->c, "@text%d", i->op->id);
    size_t size = strlen(i->op->text) + 1;
    tw_text_printf(globals, "%s = private constant [%zu x i8] c\"", name, size);
    for (size_t at = 0; at < size; at++)
        tw_text_printf(globals, "\\%02X", (unsigned char)i->op->text[at]);
    tw_text_add(globals, "\"\n");
    return name;
}

static const char *stream(const instruction *i)
{
    tw_llvm_value value = i->in[TW_ACCESS_VALUE];
    tw_llvm_do(i->p, "store %s %s, ptr %s, align %d, !nontemporal !1", value.type, value.name,
               i->in[TW_ACCESS_POINTER].name, TW_CACHE_LINE);
    return NULL;
}

static const char *prefetch(const instruction *i)
{
    const tw_llvm_value for_reading = {"i32", "0"};
    const tw_llvm_value into_second_level = {"i32", "2"};
    const tw_llvm_value as_data = {"i32", "1"};
    tw_llvm_value arguments[] = {i->in[0], for_reading, into_second_level, as_data};
    return tw_llvm_call(i->p, "void", "llvm.prefetch.p0", arguments, TW_COUNT_OF(arguments));
}

static const char *leave(const instruction *i)
{
    tw_llvm_do(i->p, "ret void");
    i->p->block = tw_format(i->p->c, "unreached%d", i->op->id);
    tw_text_printf(&i->p->code, "%s:\n", i->p->block);
    return NULL;
}

static const char *spell(const instruction *i)
{
    tw_llvm_printer *p = i->p;
    const tw_llvm_value *in = i->in;
    switch (i->op->code) {
    case TW_OP_ADD:
        return binary(i, by_kind(i, "fadd", "add", "add"));
    case TW_OP_SUB:
        return binary(i, by_kind(i, "fsub", "sub", "sub"));
    case TW_OP_MUL:
        return binary(i, by_kind(i, "fmul", "mul", "mul"));
    case TW_OP_DIV:
        return binary(i, by_kind(i, "fdiv", "sdiv", "udiv"));
    case TW_OP_REM:
        return binary(i, by_kind(i, "frem", "srem", "urem"));
    case TW_OP_AND:
    case TW_OP_OR:
    case TW_OP_XOR:
    case TW_OP_SHL:
        return binary(i, tw_op_table[i->op->code].name);
    case TW_OP_SHR:
        return binary(i, by_kind(i, "", "ashr", "lshr"));
    case TW_OP_EQ:
        return binary(i, by_kind(i, "fcmp oeq", "icmp eq", "icmp eq"));
    case TW_OP_NE:
        return binary(i, by_kind(i, "fcmp une", "icmp ne", "icmp ne"));
    case TW_OP_LT:
        return binary(i, by_kind(i, "fcmp olt", "icmp slt", "icmp ult"));
    case TW_OP_LE:
        return binary(i, by_kind(i, "fcmp ole", "icmp sle", "icmp ule"));
    case TW_OP_NEG:
        return tw_llvm_let(p, "%s %s %s%s", by_kind(i, "fneg", "sub", "sub"), in[0].type,
                           by_kind(i, "", "zeroinitializer, ", "zeroinitializer, "), in[0].name);
    case TW_OP_ABS:
        if (tw_dtype_is_float(i->type.dtype))
            return intrinsic(i, "fabs", false);
        return tw_dtype_is_signed(i->type.dtype) ? intrinsic(i, "abs", true) : in[0].name;
    case TW_OP_MIN:
        return intrinsic(i, by_kind(i, "minnum", "smin", "umin"), false);
    case TW_OP_MAX:
        return intrinsic(i, by_kind(i, "maxnum", "smax", "umax"), false);
    case TW_OP_FMA:
    case TW_OP_SQRT:
    case TW_OP_FLOOR:
    case TW_OP_CEIL:
    case TW_OP_TRUNC:
    case TW_OP_RINT:
        return intrinsic(i, tw_op_table[i->op->code].name, false);
    case TW_OP_LEADING_ZEROS:
        return intrinsic(i, "ctlz", true);
    case TW_OP_POPCOUNT:
        return intrinsic(i, "ctpop", false);
    case TW_OP_SCALE:
        return scale(i);
    case TW_OP_MUL_HIGH:
        return multiply_high(i);
    case TW_OP_SELECT:
        return choose(i);
    case TW_OP_CAST:
        return cast(i);
    case TW_OP_BITCAST:
        return bitcast(i);
    case TW_OP_OFFSET:
        return offset(i);
    case TW_OP_BROADCAST:
        return broadcast(i);
    case TW_OP_SHUFFLE:
        return pick(p, in[0], in[1], i->op->attributes, i->op->attribute_count);
    case TW_OP_LOOKUP:
        return look_up(i);
    case TW_OP_EXTRACT:
        return tw_llvm_let(p, "extractelement %s %s, i64 %s", in[0].type, in[0].name, in[1].name);
    case TW_OP_ANY:
        return differs_from_zero(
            p, "icmp ne", convert(p, "bitcast", in[0], tw_format(p->c, "i%d", i->type.shape[0])));
    case TW_OP_LOAD:
    case TW_OP_READ:
        return access(i, false);
    case TW_OP_STORE:
    case TW_OP_WRITE:
        return access(i, true);
    case TW_OP_ATOMIC:
        return atomic(i);
    case TW_OP_ATOMIC_CAS:
        return compare_exchange(i);
    case TW_OP_STRING:
        return string(i);
    case TW_OP_CALL:
        return tw_llvm_call(p, i->result, i->op->text, in, i->op->operand_count);
    case TW_OP_STREAM:
        return stream(i);
    case TW_OP_PREFETCH:
        return prefetch(i);
    case TW_OP_LEAVE:
        return leave(i);
    case TW_OP_CONSTANT:
    case TW_OP_IOTA:
    case TW_OP_PROGRAM_ID:
    case TW_OP_NUM_PROGRAMS:
    case TW_OP_RESHAPE:
    case TW_OP_PERMUTE:
    case TW_OP_SLICE:
    case TW_OP_CONCAT:
    case TW_OP_GATHER:
    case TW_OP_MIN_NAN:
    case TW_OP_MAX_NAN:
    case TW_OP_MATH:
    case TW_OP_BLOCK_LOAD:
    case TW_OP_BLOCK_STORE:
    case TW_OP_BLOCK_ATOMIC:
    case TW_OP_ASM:
    case TW_OP_IMPURE_ASM:
    case TW_OP_BARRIER:
    case TW_OP_PRINT:
    case TW_OP_ASSERT:
    case TW_OP_WATCH:
    case TW_OP_REDUCE:
    case TW_OP_SCAN:
    case TW_OP_MAP:
    case TW_OP_DOT:
    case TW_OP_HISTOGRAM:
    case TW_OP_IF:
    case TW_OP_FOR:
    case TW_OP_WHILE:
        break;
    }
    TW_BUG(p->c, tw_format(p->c, "`%s` was not lowered", tw_op_table[i->op->code].name));
}

const char *tw_llvm_op(tw_llvm_printer *p, const tw_op *op)
{
    instruction i = {
        .p = p,
        .op = op,
        .in = TW_NEW_ARRAY(p->c, tw_llvm_value, op->operand_count + 1),
        .type = op->operand_count ? op->operands[0]->type : tw_type_scalar(TW_BOOL),
        .result = op->result_count ? tw_llvm_type(p, op->results[0]->type) : "void",
    };
    for (int position = 0; position < op->operand_count; position++)
        i.in[position] = tw_llvm_operand(p, op->operands[position]);
    return spell(&i);
}
