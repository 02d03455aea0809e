/* The IR's text form. Printing, parsing and printing again gives the same text.

       function "scale"(%0: *fp32 "x" divisible 16 alias 1, %1: u1 "wanted") {
         %2: fp32 = constant [0.5]
         #0 = "app.py":7:5 in "scale"
         %3: fp32 = if %1 [common] at #0 {
           yield %2
         } {
           ...
         }
       }

   An op is its results, name, "text", operands, [attributes], position and regions; a region's
   arguments stand in parentheses before its brace. A position may add `prelude` and `from #N`, its
   caller. A float that no number spells, such as a NaN with a payload, is its bits in hexadecimal.
   Written by hand, values may have any names, and `;` starts a comment. */
#ifndef TW_IR_TEXT_H
#define TW_IR_TEXT_H

#include "base/text.h"
#include "ir/ir.h"

enum {
    TW_MAX_TEXT_NESTING = 500
};

/* Values are numbered in order of appearance, so equal functions print alike. The text holds
   everything that decides a function's meaning, which lets it serve as a cache key. */
void tw_ir_print(tw_text *out, const tw_function *function, bool with_positions);
/* Checks syntax, names and ranges. The contracts of the ops are left to the verifier. */
tw_function *tw_ir_parse(tw_compiler *c, const char *file, const char *text, size_t size);

/* One op with its operands' types, numbered as in tw_ir_print. Only what precedes the op in the
   function need be sound. */
const char *tw_op_text(tw_compiler *c, const tw_function *function, const tw_op *op);
/* What a failed `assert` reports, with its position. */
const char *tw_assertion_message(tw_compiler *c, const tw_op *assertion);
/* As in "fp32", "*fp16" or "i32[64, 32]". */
const char *tw_type_text(tw_compiler *c, tw_type type);

#endif
