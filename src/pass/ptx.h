/* Straight-line PTX, emulated with ordinary ops. A register is a tile of integers or of bools,
   with a lane for each run of the assembly. */
#ifndef TW_PASS_PTX_H
#define TW_PASS_PTX_H

#include "base/map.h"
#include "base/text.h"
#include "ir/builder.h"

enum {
    TW_PTX_MAX_SOURCES = 4,
    TW_PTX_MAX_WORDS = 8
};

typedef struct tw_ptx {
    tw_builder *b;
    tw_type shaped;   /* of every register */
    tw_map registers; /* from a name, such as "$0" or "t1" */
} tw_ptx;

/* An operand: one name or number, or several between braces. */
typedef struct tw_ptx_operand {
    const char *words[TW_PTX_MAX_WORDS];
    int count;
} tw_ptx_operand;

typedef struct tw_ptx_statement {
    const char *name;  /* with its modifiers and types: "add.rn.f32" */
    const char *guard; /* a predicate, perhaps after a `!`; or NULL */
    tw_ptx_operand target;
    tw_ptx_operand sources[TW_PTX_MAX_SOURCES];
    int source_count;
} tw_ptx_statement;

/* ptx.c */

_Noreturn void tw_ptx_fail(const tw_ptx *p, const char *format, ...) TW_PRINTF(2, 3);
/* The low bits of an operand, as `dtype`. */
tw_value *tw_ptx_read(tw_ptx *p, const tw_ptx_operand *operand, tw_dtype dtype);
void tw_ptx_write(tw_ptx *p, const tw_ptx_statement *statement, tw_value *value);
/* Piece number `index` of an integer, counting from its low end in the width of `dtype`. */
tw_value *tw_ptx_piece(tw_builder *b, tw_value *whole, int index, tw_dtype dtype);
/* The pieces side by side in one unsigned integer, the first lowest. */
tw_value *tw_ptx_join(tw_builder *b, tw_value *const *pieces, int count);

/* ptx_text.c */

/* Runs each statement of the assembly. */
void tw_ptx_run(tw_ptx *p, const char *text);

/* ptx_instructions.c */

/* Refuses an instruction that has no emulation. */
void tw_ptx_check(const tw_ptx *p, const char *name);
void tw_ptx_execute(tw_ptx *p, const tw_ptx_statement *statement);

#endif
