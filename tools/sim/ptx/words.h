/* The words that follow an instruction's name. Those that change nothing here, such as most cache
   hints, appear only in the forms that allow them. */
#ifndef TW_SIM_WORDS_H
#define TW_SIM_WORDS_H

#include "ptx/chips.h"

typedef enum {
    SIM_UNTYPED,
    SIM_UNSIGNED,
    SIM_SIGNED,
    SIM_FLOAT,
    SIM_PREDICATE
} sim_kind;

#define SIM_TYPES(X) /* id, text, kind, bits, element, elements */ \
    X(NO_TYPE, "", UNTYPED, 0, NO_TYPE, 1)                         \
    X(PRED, "pred", PREDICATE, 1, PRED, 1)                         \
    X(B8, "b8", UNTYPED, 8, B8, 1)                                 \
    X(B16, "b16", UNTYPED, 16, B16, 1)                             \
    X(B32, "b32", UNTYPED, 32, B32, 1)                             \
    X(B64, "b64", UNTYPED, 64, B64, 1)                             \
    X(U8, "u8", UNSIGNED, 8, U8, 1)                                \
    X(U16, "u16", UNSIGNED, 16, U16, 1)                            \
    X(U32, "u32", UNSIGNED, 32, U32, 1)                            \
    X(U64, "u64", UNSIGNED, 64, U64, 1)                            \
    X(S8, "s8", SIGNED, 8, S8, 1)                                  \
    X(S16, "s16", SIGNED, 16, S16, 1)                              \
    X(S32, "s32", SIGNED, 32, S32, 1)                              \
    X(S64, "s64", SIGNED, 64, S64, 1)                              \
    X(U16X2, "u16x2", UNSIGNED, 32, U16, 2)                        \
    X(S16X2, "s16x2", SIGNED, 32, S16, 2)                          \
    X(F16, "f16", FLOAT, 16, F16, 1)                               \
    X(BF16, "bf16", FLOAT, 16, BF16, 1)                            \
    X(TF32, "tf32", FLOAT, 32, TF32, 1)                            \
    X(F32, "f32", FLOAT, 32, F32, 1)                               \
    X(F64, "f64", FLOAT, 64, F64, 1)                               \
    X(E4M3, "e4m3", FLOAT, 8, E4M3, 1)                             \
    X(E5M2, "e5m2", FLOAT, 8, E5M2, 1)                             \
    X(E2M3, "e2m3", FLOAT, 8, E2M3, 1)                             \
    X(E3M2, "e3m2", FLOAT, 8, E3M2, 1)                             \
    X(E2M1, "e2m1", FLOAT, 4, E2M1, 1)                             \
    X(F16X2, "f16x2", FLOAT, 32, F16, 2)                           \
    X(BF16X2, "bf16x2", FLOAT, 32, BF16, 2)                        \
    X(F32X2, "f32x2", FLOAT, 64, F32, 2)                           \
    X(E4M3X2, "e4m3x2", FLOAT, 16, E4M3, 2)                        \
    X(E5M2X2, "e5m2x2", FLOAT, 16, E5M2, 2)                        \
    X(E2M3X2, "e2m3x2", FLOAT, 16, E2M3, 2)                        \
    X(E3M2X2, "e3m2x2", FLOAT, 16, E3M2, 2)                        \
    X(E2M1X2, "e2m1x2", FLOAT, 8, E2M1, 2)

#define SIM_TYPE_ENUM(id, text, kind, bits, element, elements) SIM_##id,
typedef enum {
    SIM_TYPES(SIM_TYPE_ENUM) SIM_TYPE_COUNT
} sim_type;

typedef struct sim_type_facts {
    const char *name;
    sim_kind kind;
    int bits;
    sim_type element;
    int elements;
} sim_type_facts;

extern const sim_type_facts sim_types[SIM_TYPE_COUNT];

/* An instruction has at most one rounding. Its first mode and its first space are singled out. */
typedef enum {
    SIM_FLAG,
    SIM_MODE,
    SIM_ROUNDING,
    SIM_SPACE,
    SIM_LAYOUT
} sim_word_class;

#define SIM_WORDS(X) /* id, text, class */          \
    X(NO_WORD, "", FLAG)                            \
    X(RN, "rn", ROUNDING)                           \
    X(RNA, "rna", ROUNDING)                         \
    X(RZ, "rz", ROUNDING)                           \
    X(RM, "rm", ROUNDING)                           \
    X(RP, "rp", ROUNDING)                           \
    X(RNI, "rni", ROUNDING)                         \
    X(RZI, "rzi", ROUNDING)                         \
    X(RMI, "rmi", ROUNDING)                         \
    X(RPI, "rpi", ROUNDING)                         \
    X(GLOBAL, "global", SPACE)                      \
    X(SHARED, "shared", SPACE)                      \
    X(LOCAL, "local", SPACE)                        \
    X(CONST, "const", SPACE)                        \
    X(PARAM, "param", SPACE)                        \
    X(ROW, "row", LAYOUT)                           \
    X(COL, "col", LAYOUT)                           \
    X(FTZ, "ftz", FLAG)                             \
    X(SAT, "sat", FLAG)                             \
    X(SATFINITE, "satfinite", FLAG)                 \
    X(RELU, "relu", FLAG)                           \
    X(KEEP_NAN, "NaN", FLAG)                        \
    X(XOR_SIGNS, "xorsign", FLAG)                   \
    X(ABS, "abs", FLAG)                             \
    X(CLAMP, "clamp", FLAG)                         \
    X(LEFT, "l", FLAG)                              \
    X(SHIFTAMT, "shiftamt", FLAG)                   \
    X(VOLATILE, "volatile", FLAG)                   \
    X(RELAXED, "relaxed", FLAG)                     \
    X(ACQUIRE, "acquire", FLAG)                     \
    X(RELEASE, "release", FLAG)                     \
    X(ACQ_REL, "acq_rel", FLAG)                     \
    X(CACHE_HINT, "L2::cache_hint", FLAG)           \
    X(ARRIVE, "arrive", FLAG)                       \
    X(ARRIVE_DROP, "arrive_drop", FLAG)             \
    X(EXPECT_TX, "expect_tx", FLAG)                 \
    X(NO_COMPLETE, "noComplete", FLAG)              \
    X(NO_INCREMENT, "noinc", FLAG)                  \
    X(PARITY, "parity", FLAG)                       \
    X(READ, "read", FLAG)                           \
    X(1D, "1d", FLAG)                               \
    X(2D, "2d", FLAG)                               \
    X(3D, "3d", FLAG)                               \
    X(4D, "4d", FLAG)                               \
    X(5D, "5d", FLAG)                               \
    X(GATHER_ROWS, "tile::gather4", FLAG)           \
    X(SCATTER_ROWS, "tile::scatter4", FLAG)         \
    X(GLOBAL_ADDRESS, "global_address", FLAG)       \
    X(RANK, "rank", FLAG)                           \
    X(BOX_DIM, "box_dim", FLAG)                     \
    X(GLOBAL_DIM, "global_dim", FLAG)               \
    X(GLOBAL_STRIDE, "global_stride", FLAG)         \
    X(ELEMENT_STRIDE, "element_stride", FLAG)       \
    X(ELEMTYPE, "elemtype", FLAG)                   \
    X(INTERLEAVE_LAYOUT, "interleave_layout", FLAG) \
    X(SWIZZLE_MODE, "swizzle_mode", FLAG)           \
    X(SWIZZLE_ATOMICITY, "swizzle_atomicity", FLAG) \
    X(TRANS, "trans", FLAG)                         \
    X(TO, "to", FLAG)                               \
    X(M8N8, "m8n8", FLAG)                           \
    X(ONLY_L2, "cg", FLAG)                          \
    X(V2, "v2", FLAG)                               \
    X(V4, "v4", FLAG)                               \
    X(V8, "v8", FLAG)                               \
    X(X2, "x2", FLAG)                               \
    X(X4, "x4", FLAG)                               \
    X(PACK_HALVES, "pack::16b", FLAG)               \
    X(UNPACK_HALVES, "unpack::16b", FLAG)           \
    X(128X256B, "128x256b", FLAG)                   \
    X(TO_ALL_WARPS, "warpx4", FLAG)                 \
    X(TO_NEIGHBOURS, "warpx2::01_23", FLAG)         \
    X(TO_ALTERNATES, "warpx2::02_13", FLAG)         \
    X(FOUR_SCALES, "scale_vec::4X", FLAG)           \
    X(BLOCK16, "block16", FLAG)                     \
    X(UE4M3, "ue4m3", FLAG)                         \
    X(32X32B, "32x32b", MODE)                       \
    X(16X64B, "16x64b", MODE)                       \
    X(16X128B, "16x128b", MODE)                     \
    X(16X256B, "16x256b", MODE)                     \
    X(16X32BX2, "16x32bx2", MODE)                   \
    X(KIND_F16, "kind::f16", MODE)                  \
    X(KIND_TF32, "kind::tf32", MODE)                \
    X(KIND_I8, "kind::i8", MODE)                    \
    X(KIND_F8F6F4, "kind::f8f6f4", MODE)            \
    X(KIND_MXF8F6F4, "kind::mxf8f6f4", MODE)        \
    X(KIND_MXF4, "kind::mxf4", MODE)                \
    X(KIND_MXF4NVF4, "kind::mxf4nvf4", MODE)        \
    X(EQ, "eq", MODE)                               \
    X(NE, "ne", MODE)                               \
    X(LT, "lt", MODE)                               \
    X(LE, "le", MODE)                               \
    X(GT, "gt", MODE)                               \
    X(GE, "ge", MODE)                               \
    X(LO, "lo", MODE)                               \
    X(LS, "ls", MODE)                               \
    X(HI, "hi", MODE)                               \
    X(HS, "hs", MODE)                               \
    X(EQU, "equ", MODE)                             \
    X(NEU, "neu", MODE)                             \
    X(LTU, "ltu", MODE)                             \
    X(LEU, "leu", MODE)                             \
    X(GTU, "gtu", MODE)                             \
    X(GEU, "geu", MODE)                             \
    X(NUM, "num", MODE)                             \
    X(EITHER_NAN, "nan", MODE)                      \
    X(AND, "and", MODE)                             \
    X(OR, "or", MODE)                               \
    X(XOR, "xor", MODE)                             \
    X(ADD, "add", MODE)                             \
    X(MIN, "min", MODE)                             \
    X(MAX, "max", MODE)                             \
    X(INC, "inc", MODE)                             \
    X(DEC, "dec", MODE)                             \
    X(CAS, "cas", MODE)                             \
    X(EXCH, "exch", MODE)                           \
    X(POPC, "popc", MODE)                           \
    X(UP, "up", MODE)                               \
    X(DOWN, "down", MODE)                           \
    X(BFLY, "bfly", MODE)                           \
    X(IDX, "idx", MODE)                             \
    X(ALL, "all", MODE)                             \
    X(ANY, "any", MODE)                             \
    X(UNI, "uni", MODE)                             \
    X(BALLOT, "ballot", MODE)                       \
    X(F4E, "f4e", MODE)                             \
    X(B4E, "b4e", MODE)                             \
    X(RC8, "rc8", MODE)                             \
    X(ECL, "ecl", MODE)                             \
    X(ECR, "ecr", MODE)                             \
    X(RC16, "rc16", MODE)                           \
    X(FINITE, "finite", MODE)                       \
    X(INFINITE, "infinite", MODE)                   \
    X(NUMBER, "number", MODE)                       \
    X(NOT_A_NUMBER, "notanumber", MODE)             \
    X(NORMAL, "normal", MODE)                       \
    X(SUBNORMAL, "subnormal", MODE)

#define SIM_WORD_ENUM(id, text, class) SIM_##id,
typedef enum {
    SIM_WORDS(SIM_WORD_ENUM) SIM_WORD_COUNT
} sim_word;

/* A word of class SIM_SPACE, or SIM_GENERIC. */
typedef sim_word sim_space;
#define SIM_GENERIC SIM_NO_WORD

typedef struct sim_needs {
    int version;
    uint32_t features;
} sim_needs;

sim_type sim_type_find(const char *text, size_t size);
/* "shared::cta" is SIM_SHARED, and so on. */
sim_word sim_word_find(const char *text, size_t size);
const char *sim_word_text(sim_word word);
sim_word_class sim_word_class_of(sim_word word);
/* What any instruction with this word needs. */
sim_needs sim_word_needs(const char *text, size_t size);

static inline uint64_t sim_low_bits(int count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

#endif
