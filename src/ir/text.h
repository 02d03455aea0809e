/* The IR's text form. Printing, parsing and printing again gives the same text. */
#ifndef TW_IR_TEXT_H
#define TW_IR_TEXT_H

#include "base/text.h"
#include "ir/ir.h"

/* Values are numbered in order of appearance, so equal functions print alike. The text holds
   everything that decides a function's meaning, which lets it serve as a cache key. */
void tw_ir_print(tw_text *out, const tw_function *function, bool with_positions);
tw_function *tw_ir_parse(tw_compiler *c, const char *file, const char *text, size_t size);

/* As in "fp32", "*fp16" or "i32[64, 32]". */
const char *tw_type_text(tw_compiler *c, tw_type type);

#endif
