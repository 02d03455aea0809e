/* Prints vector loops as LLVM text that any version from 14 up reads. It only chooses spellings. */
#ifndef TW_CPU_LLVM_TEXT_H
#define TW_CPU_LLVM_TEXT_H

#include "base/map.h"
#include "base/text.h"
#include "device/cpu_features.h"
#include "ir/ir.h"

tw_text tw_llvm_print(tw_compiler *c, const tw_function *loops, const tw_cpu_features *features);

/* The rest is shared by the files that print. */

typedef struct tw_llvm_printer {
    tw_compiler *c;
    const tw_cpu_features *features;
    tw_text code;
    tw_text globals;
    tw_map declared;
    const char **names; /* by value id */
    const char *block;  /* the label of the block being printed */
    int temporary_count;
} tw_llvm_printer;

/* An operand: its type, and its name or constant. */
typedef struct tw_llvm_value {
    const char *type;
    const char *name;
} tw_llvm_value;

/* llvm_values.c */
const char *tw_llvm_type(tw_llvm_printer *p, tw_type type);
/* `element`, or a vector of it with the lanes of `shaped`. */
const char *tw_llvm_shaped(tw_llvm_printer *p, const char *element, tw_type shaped);
/* The type as it is spelt in an intrinsic's name. */
const char *tw_llvm_suffix(tw_llvm_printer *p, tw_type type);
/* `scalar` in every lane of `shaped`. */
const char *tw_llvm_repeat(tw_llvm_printer *p, const char *element, const char *scalar,
                           tw_type shaped);
tw_llvm_value tw_llvm_operand(tw_llvm_printer *p, const tw_value *value);
/* Whether the op's result is printed as a constant wherever it is used. */
bool tw_llvm_is_literal(const tw_op *op);

/* Prints an instruction that has a result, and returns the result's name. */
const char *tw_llvm_let(tw_llvm_printer *p, const char *format, ...) TW_PRINTF(2, 3);
void tw_llvm_do(tw_llvm_printer *p, const char *format, ...) TW_PRINTF(2, 3);
/* Declares the function on first use. Returns NULL for a "void" result. */
const char *tw_llvm_call(tw_llvm_printer *p, const char *result_type, const char *function,
                         const tw_llvm_value *arguments, int count);

/* llvm_ops.c: prints an op without regions, and returns its result's name if it has one. */
const char *tw_llvm_op(tw_llvm_printer *p, const tw_op *op);

#endif
