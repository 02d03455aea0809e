/* The op table. Each row's comment is the op's whole contract.

   Nothing is implicit: the operands of an element-wise op have one shape, and one dtype unless the
   row says otherwise. Integers wrap, and bool is an unsigned integer of one bit. Float arithmetic
   is IEEE 754, rounded to nearest even. No op without an effect can trap. */
#ifndef TW_IR_OPS_H
#define TW_IR_OPS_H

enum {
    TW_ANY_COUNT = -1,
    TW_MAX_ASM_PACK = 64
};

typedef enum tw_op_trait {
    TW_PURE = 0,
    TW_ELEMENTWISE = 1 << 0,
    TW_READS = 1 << 1,
    TW_WRITES = 1 << 2,
    TW_ORDERS = 1 << 3, /* no access to memory moves across it */
    TW_LOWERED = 1 << 4 /* appears only inside the CPU back end */
} tw_op_trait;

#define TW_UPDATES (TW_READS | TW_WRITES | TW_ORDERS)

/* clang-format off */
#define TW_OPS(X) /* id, text, operands, attributes, regions, traits */                            \
    /* [bits]. A scalar. Integers are held as tw_integer_wrap leaves them. */                      \
    X(CONSTANT,      "constant",      0, 1, 0, TW_PURE)                                            \
    /* [axis]. An i32 scalar. */                                                                   \
    X(PROGRAM_ID,    "program_id",    0, 1, 0, TW_PURE)                                            \
    X(NUM_PROGRAMS,  "num_programs",  0, 1, 0, TW_PURE)                                            \
    /* 0, 1, 2 and so on, in an i32 tile of rank 1. */                                             \
    X(IOTA,          "iota",          0, 0, 0, TW_PURE)                                            \
                                                                                                   \
    /* From a scalar, or from a tile of the same rank whose differing axes have length 1. */       \
    X(BROADCAST,     "broadcast",     1, 0, 0, TW_PURE)                                            \
    /* Keeps row-major order. Either side may be a scalar if the other has one element. */         \
    X(RESHAPE,       "reshape",       1, 0, 0, TW_PURE)                                            \
    /* [order...]. Axis i of the result is axis order[i] of the operand. */                        \
    X(PERMUTE,       "permute",       1, TW_ANY_COUNT, 0, TW_PURE)                                 \
    /* [axis, start, step]. Stays in range; the step may be negative but not zero. */              \
    X(SLICE,         "slice",         1, 3, 0, TW_PURE)                                            \
    /* [axis]. */                                                                                  \
    X(CONCAT,        "concat",        2, 1, 0, TW_PURE)                                            \
    /* source, index [axis]. The index is an integer tile of the result's shape, which differs     \
       from the source's only along the axis. An index out of range is clamped. */                 \
    X(GATHER,        "gather",        2, 1, 0, TW_PURE)                                            \
                                                                                                   \
    /* Integers or floats. Integer `div` and `rem` truncate, and give 0 for a zero divisor.        \
       Float `rem` is fmod. */                                                                     \
    X(ADD,           "add",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(SUB,           "sub",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(MUL,           "mul",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(DIV,           "div",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(REM,           "rem",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(NEG,           "neg",           1, 0, 0, TW_ELEMENTWISE)                                     \
    X(ABS,           "abs",           1, 0, 0, TW_ELEMENTWISE)                                     \
    /* A NaN operand is ignored, and -0 is below +0. */                                            \
    X(MIN,           "min",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(MAX,           "max",           2, 0, 0, TW_ELEMENTWISE)                                     \
    /* Floats. A NaN operand gives NaN. */                                                         \
    X(MIN_NAN,       "min_nan",       2, 0, 0, TW_ELEMENTWISE)                                     \
    X(MAX_NAN,       "max_nan",       2, 0, 0, TW_ELEMENTWISE)                                     \
    /* Floats, each rounded once. `rint` takes ties to even. */                                    \
    X(FMA,           "fma",           3, 0, 0, TW_ELEMENTWISE)                                     \
    X(SQRT,          "sqrt",          1, 0, 0, TW_ELEMENTWISE)                                     \
    X(FLOOR,         "floor",         1, 0, 0, TW_ELEMENTWISE)                                     \
    X(CEIL,          "ceil",          1, 0, 0, TW_ELEMENTWISE)                                     \
    X(TRUNC,         "trunc",         1, 0, 0, TW_ELEMENTWISE)                                     \
    X(RINT,          "rint",          1, 0, 0, TW_ELEMENTWISE)                                     \
    /* Floats: x * 2^n for a whole n, rounded once. Only for a target that has an instruction. */  \
    X(SCALE,         "scale",         2, 0, 0, TW_ELEMENTWISE)                                     \
    /* Integers. `shr` and `mul_high` follow the dtype's sign. A shift count is read as unsigned,  \
       and one past the width shifts every bit out. */                                             \
    X(AND,           "and",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(OR,            "or",            2, 0, 0, TW_ELEMENTWISE)                                     \
    X(XOR,           "xor",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(SHL,           "shl",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(SHR,           "shr",           2, 0, 0, TW_ELEMENTWISE)                                     \
    X(MUL_HIGH,      "mul_high",      2, 0, 0, TW_ELEMENTWISE)                                     \
    X(LEADING_ZEROS, "leading_zeros", 1, 0, 0, TW_ELEMENTWISE)                                     \
    X(POPCOUNT,      "popcount",      1, 0, 0, TW_ELEMENTWISE)                                     \
    /* Integers or floats, giving bool. Only `ne` is true of NaN. */                               \
    X(EQ,            "eq",            2, 0, 0, TW_ELEMENTWISE)                                     \
    X(NE,            "ne",            2, 0, 0, TW_ELEMENTWISE)                                     \
    X(LT,            "lt",            2, 0, 0, TW_ELEMENTWISE)                                     \
    X(LE,            "le",            2, 0, 0, TW_ELEMENTWISE)                                     \
    /* A bool condition, the value if true, the value if false. */                                 \
    X(SELECT,        "select",        3, 0, 0, TW_ELEMENTWISE)                                     \
    /* [tw_rounding]. Between numbers. To bool compares with zero; float to integer truncates and  \
       saturates, with NaN giving 0; the 8-bit floats saturate. */                                 \
    X(CAST,          "cast",          1, 1, 0, TW_ELEMENTWISE)                                     \
    /* Between dtypes of one width, pointers included. */                                          \
    X(BITCAST,       "bitcast",       1, 0, 0, TW_ELEMENTWISE)                                     \
    /* "name". The prelude's scalar function of that name, on operands of any dtypes. */           \
    X(MATH,          "math",          TW_ANY_COUNT, 0, 0, TW_ELEMENTWISE)                          \
    /* A pointer, and any integer count of its elements, extended by its own sign. */              \
    X(OFFSET,        "offset",        2, 0, 0, TW_ELEMENTWISE)                                     \
                                                                                                   \
    /* pointer, mask, other [tw_load_kind]. A bool in memory is a byte, true unless zero. */       \
    X(LOAD,          "load",          3, 1, 0, TW_READS)                                           \
    /* pointer, mask, value. When lanes collide, any one wins. */                                  \
    X(STORE,         "store",         3, 0, 0, TW_WRITES)                                          \
    /* pointer, mask, value [tw_atomic_kind, tw_memory_order, tw_memory_scope]. Gives the old      \
       value, or zero where the mask is false. */                                                  \
    X(ATOMIC,        "atomic",        3, 3, 0, TW_UPDATES)                                         \
    /* pointer, mask, value, expected [tw_memory_order, tw_memory_scope]. Compares bits. */        \
    X(ATOMIC_CAS,    "atomic_cas",    4, 2, 0, TW_UPDATES)                                         \
    X(BARRIER,       "barrier",       0, 0, 0, TW_ORDERS)                                          \
    /* "prefix" values... [tw_print_style]. */                                                     \
    X(PRINT,         "print",         TW_ANY_COUNT, 1, 0, TW_ORDERS)                               \
    /* "message" condition, details... A false lane ends the launch with a fault. With details,    \
       i64 values of the same shape, the message is a site and the fault as in device/fault.h. */  \
    X(ASSERT,        "assert",        TW_ANY_COUNT, 0, 0, TW_ORDERS)                               \
    /* "site" pointer, mask, and perhaps values [tw_fault_kind, tw_watch_trait]. Shows the next    \
       access to the race checker, as tw_watched has it. Only the CPU back end makes one. */       \
    X(WATCH,         "watch",         TW_ANY_COUNT, 2, 0, TW_ORDERS)                               \
                                                                                                   \
    /* value, base, then the i64 length, stride and offset of each axis. Accesses the block at the \
       offsets of a strided tensor, leaving out what lies beyond either end of an axis. The base   \
       and the axes' operands are scalars, and the last stride is the constant 1. With two axes,   \
       the first offset may be a tile that lists the rows. A load's value is its padding. */       \
    X(BLOCK_LOAD,    "block_load",    TW_ANY_COUNT, 0, 0, TW_READS)                                \
    X(BLOCK_STORE,   "block_store",   TW_ANY_COUNT, 0, 0, TW_WRITES)                               \
    /* [tw_atomic_kind]. Relaxed, and gives nothing. */                                            \
    X(BLOCK_ATOMIC,  "block_atomic",  TW_ANY_COUNT, 1, 0, TW_UPDATES)                              \
    /* "constraints, a newline, assembly" operands... [pack]. The operands and results have one    \
       shape, and each run of the assembly takes `pack` elements of each. */                       \
    X(ASM,           "asm",           TW_ANY_COUNT, 1, 0, TW_PURE)                                 \
    X(IMPURE_ASM,    "impure_asm",    TW_ANY_COUNT, 1, 0, TW_UPDATES)                              \
                                                                                                   \
    /* n tiles of one shape [axis]. The region takes 2n scalars and yields n; it is taken to be    \
       associative and commutative. The results lack the axis. */                                  \
    X(REDUCE,        "reduce",        TW_ANY_COUNT, 1, 1, TW_PURE)                                 \
    /* [axis, reverse]. Inclusive. The region takes the running values first, and need not be      \
       commutative. */                                                                             \
    X(SCAN,          "scan",          TW_ANY_COUNT, 2, 1, TW_PURE)                                 \
    /* Tiles of one shape. The region takes a scalar of each and yields a scalar per result. */    \
    X(MAP,           "map",           TW_ANY_COUNT, 0, 1, TW_PURE)                                 \
    /* left, right, addend [tw_precision]. Rank 2, or 3 with a leading batch axis. The addend has  \
       the result's type: i32 for integers, fp64 for fp64, else fp32 or fp16. Sums of fp8 products \
       may keep fewer bits than that, unless the precision is IEEE. More operands may give the     \
       factors in block-scaled form: see TW_DOT_SCALES. */                                         \
    X(DOT,           "dot",           TW_ANY_COUNT, 1, 0, TW_PURE)                                 \
    /* values, mask. Counts integers of rank 1 into i32 bins; values out of range are dropped. */  \
    X(HISTOGRAM,     "histogram",     2, 0, 0, TW_PURE)                                            \
                                                                                                   \
    /* condition [rare]. Both regions yield the results. `rare`: the first is seldom taken. */     \
    X(IF,            "if",            1, 1, 2, TW_PURE)                                            \
    /* start, stop, step, initial values... [stages, 0 if unset; asks for warp specialisation].    \
       Counts as Python's range does, without overflow; a zero step makes no trip. The region      \
       takes the counter and the carried values, and yields the next carried values. */            \
    X(FOR,           "for",           TW_ANY_COUNT, 2, 1, TW_PURE)                                 \
    /* Initial values. Both regions take the carried values: the first yields one bool scalar,     \
       the second the next values. */                                                              \
    X(WHILE,         "while",         TW_ANY_COUNT, 0, 2, TW_PURE)                                 \
                                                                                                   \
    /* As `load` and `store`, on consecutive elements from one scalar pointer. */                  \
    X(READ,          "read",          3, 0, 0, TW_LOWERED | TW_READS)                              \
    X(WRITE,         "write",         3, 0, 0, TW_LOWERED | TW_WRITES)                             \
    /* A `write` that may bypass the cache: whole, aligned cache lines, with a true mask. */       \
    X(STREAM,        "stream",        3, 0, 0, TW_LOWERED | TW_WRITES)                             \
    /* Two vectors [lanes...]. Picks lanes of the pair laid end to end. */                         \
    X(SHUFFLE,       "shuffle",       2, TW_ANY_COUNT, 0, TW_LOWERED)                              \
    /* Two vectors and the lanes to pick from the pair: one register each, of integers. */         \
    X(LOOKUP,        "lookup",        3, 0, 0, TW_LOWERED)                                         \
    /* A vector and an i64 lane number in range. */                                                \
    X(EXTRACT,       "extract",       2, 0, 0, TW_LOWERED)                                         \
    /* Whether any lane of a bool vector is true. */                                               \
    X(ANY,           "any",           1, 0, 0, TW_LOWERED)                                         \
    /* "bytes". A pointer to that NUL-terminated string. */                                        \
    X(STRING,        "string",        0, 0, 0, TW_LOWERED)                                         \
    /* A scalar pointer, which need not be valid, to memory that will be read before long. */      \
    X(PREFETCH,      "prefetch",      1, 0, 0, TW_LOWERED | TW_ORDERS)                             \
    /* Returns from the kernel's entry, after a fault. */                                          \
    X(LEAVE,         "leave",         0, 0, 0, TW_LOWERED | TW_ORDERS)                             \
    /* "routine" scalars. No result, or one scalar. */                                             \
    X(CALL,          "call",          TW_ANY_COUNT, 0, 0, TW_LOWERED | TW_UPDATES)
/* clang-format on */

#define TW_OP_ENUM(id, text, operands, attributes, regions, traits) TW_OP_##id,
typedef enum tw_opcode {
    TW_OPS(TW_OP_ENUM)
} tw_opcode;
#undef TW_OP_ENUM

typedef struct tw_op_info {
    const char *name;
    int operand_count;
    int attribute_count;
    int region_count;
    unsigned traits;
} tw_op_info;

extern const tw_op_info tw_op_table[];
extern const int tw_op_table_size;

/* Operand positions that several ops share. */
enum {
    TW_ACCESS_POINTER,
    TW_ACCESS_MASK,
    TW_ACCESS_VALUE, /* what is stored, or what a masked lane of a load gives */
    TW_ACCESS_EXPECTED
};

enum {
    TW_BLOCK_VALUE,
    TW_BLOCK_BASE,
    TW_BLOCK_AXES
};

/* Among the operands of one axis of a block. */
enum {
    TW_AXIS_LENGTH,
    TW_AXIS_STRIDE,
    TW_AXIS_OFFSET,
    TW_AXIS_OPERANDS
};

/* A block-scaled factor is a tile of codes and one of scales, each scale serving the same number of
   neighbouring terms. Codes are e4m3, e5m2, or u8 for two terms of e2m1, the first in the low bits.
   Scales are e4m3, or u8 for e8m0, and have the axes of their factor.

   An *encoded* dot has all seven operands. The last four only say again what the first two do, so
   dropping them is always right. A *scaled* dot has five, with the codes as its factors. Only the
   NVIDIA back end makes one. */
enum {
    TW_DOT_ADDEND = 2,
    TW_DOT_SCALES,                    /* left, right */
    TW_DOT_CODES = TW_DOT_SCALES + 2, /* likewise */
    TW_DOT_MOST_OPERANDS = TW_DOT_CODES + 2
};

enum {
    TW_FOR_START,
    TW_FOR_STOP,
    TW_FOR_STEP,
    TW_FOR_CARRIED
};

typedef enum tw_rounding {
    TW_ROUND_NEAREST,
    TW_ROUND_TO_ZERO /* only from a float to a narrower float */
} tw_rounding;

typedef enum tw_print_style {
    TW_PRINT_DECIMAL,
    TW_PRINT_HEXADECIMAL,
    TW_PRINT_SITE /* only on the CPU; the text is as in device/site.h */
} tw_print_style;

typedef enum tw_load_kind {
    TW_LOAD_PLAIN,
    TW_LOAD_VOLATILE,
    TW_LOAD_COHERENT /* plain, but never from a cache that other programs' stores leave stale */
} tw_load_kind;

typedef enum tw_precision {
    TW_PRECISION_IEEE,
    TW_PRECISION_TF32,
    TW_PRECISION_TF32X3,
    TW_PRECISION_DEFAULT /* the target's choice */
} tw_precision;

/* Add, min, max and exchange also take floats. */
typedef enum tw_atomic_kind {
    TW_ATOMIC_ADD,
    TW_ATOMIC_MIN,
    TW_ATOMIC_MAX,
    TW_ATOMIC_AND,
    TW_ATOMIC_OR,
    TW_ATOMIC_XOR,
    TW_ATOMIC_EXCHANGE
} tw_atomic_kind;

typedef enum tw_memory_order {
    TW_ORDER_RELAXED,
    TW_ORDER_ACQUIRE,
    TW_ORDER_RELEASE,
    TW_ORDER_ACQUIRE_RELEASE
} tw_memory_order;

typedef enum tw_memory_scope {
    TW_SCOPE_PROGRAM,
    TW_SCOPE_DEVICE,
    TW_SCOPE_SYSTEM,
    TW_SCOPE_NONE /* an unused `add` where no other program reaches, which orders nothing */
} tw_memory_scope;

#endif
