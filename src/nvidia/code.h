/* PTX under construction: nested blocks of lines over virtual registers.

   A block joins the one around it only when it is closed, so a line added to an outer block lands
   ahead of the loop being built. Pure instructions are shared, and leave the loops that they do
   not depend on. Barriers, offsets in shared memory and dead lines are settled afterwards.

   A format may hold
       %=  the result of tw_code_value       %o  a register that is written
       %r  a register that is read           %v  the same, or a constant as an immediate
       %O  a pointer to registers that are written and their count, between braces if several
       %R  the same for registers that are read
       %g  a guard: nothing if the predicate is true, else `@p `
       %s  a string                          %d  an int */
#ifndef TW_NVIDIA_CODE_H
#define TW_NVIDIA_CODE_H

#include "base/map.h"
#include "nvidia/layout.h"

typedef enum tw_reg_kind {
    TW_PREDICATE,
    TW_B16,
    TW_B32,
    TW_B64,
    TW_REG_KINDS
} tw_reg_kind;

typedef struct tw_reg {
    const char *name;
    tw_reg_kind kind;
    bool is_constant;
    bool is_live;
    bool is_updated;        /* by the moves that are being ordered */
    uint64_t bits;          /* of a constant, zero-extended */
    struct tw_block *block; /* the outermost in which it keeps one value; NULL for a constant */
    struct tw_definition *definitions;
    /* What it was made from, if that lets a later instruction be simpler. */
    struct tw_reg *terms[2]; /* it is their sum */
    struct tw_reg *whole;    /* it is the piece of this word that starts at byte `piece` */
    int piece;
    struct tw_reg *unrounded; /* it is this fp32, cast to `rounded_to` */
    tw_dtype rounded_to;
} tw_reg;

typedef struct tw_definition {
    struct tw_line *line;
    struct tw_definition *next;
} tw_definition;

/* A stretch of shared memory. */
typedef struct tw_shared {
    tw_reg *base;
    int size;
    int alignment; /* 0 if a vector's will do */
    bool is_read_async;
    bool is_touched_by_threads; /* and not only through the async proxy */
    int offset;
    int first_use; /* among the touches, in the order of the text; 0 if there is none */
    int last_use;
    bool has_halves; /* columns of tensor memory, of which trips take each half in turn */
    bool is_lasting; /* from the kernel's start to its end */
} tw_shared;

/* Announces the accesses to memory that the next lines make. */
typedef struct tw_touch {
    bool writes;
    tw_shared *shared;
    bool in_turn;  /* its owner's barriers order it with the other such touches of `shared` */
    bool is_async; /* made by the tensor cores or the copy engine, through the async proxy */
    bool is_late;  /* it began earlier and ends here, so it waits for nothing */
    bool claims;   /* it waits for the earlier touches, but is no access itself */
    const tw_value *pointer; /* for global memory */
    bool is_private;         /* no two threads of `layout` have the same address */
    bool synchronises;       /* it orders all global memory */
    tw_layout layout;
} tw_touch;

typedef enum tw_line_kind {
    TW_LINE_REMOVABLE, /* goes unless what it writes is used */
    TW_LINE_EFFECT,
    TW_LINE_BARRIER,
    TW_LINE_PROXY_FENCE,
    TW_LINE_BREAK, /* may leave the loop that it is in */
    TW_LINE_TOUCH,
    TW_LINE_BLOCK
} tw_line_kind;

typedef struct tw_line {
    tw_line_kind kind;
    bool is_live;
    bool needs_barrier;         /* ahead of a touch */
    bool needs_fence;           /* a proxy fence ahead of that */
    bool fences_global;         /* which covers global memory too */
    bool fences_tensors_before; /* ahead of its barrier */
    bool fences_tensors_after;
    bool is_idle; /* a proxy fence that goes unless some touch is found to await one */
    const char *text;
    tw_reg **uses;
    int use_count;
    const tw_touch *touch;
    struct tw_block *inner;
    const tw_loc *loc;
    struct tw_line *next;
} tw_line;

typedef struct tw_block {
    tw_line *first;
    tw_line *last;
    struct tw_block *outer;
    int depth;
    bool repeats;
    const tw_op *loop; /* that it comes from, if it repeats */
} tw_block;

typedef struct tw_code {
    tw_compiler *c;
    tw_block *body;
    tw_block *start; /* runs first, is always open, and shares no values with the body */
    tw_block *block; /* lines go at its end; may be pointed at any open block */
    const tw_loc *loc;
    const char *barrier; /* the line at which the program's warps meet */
    tw_map values;
    int register_counts[TW_REG_KINDS];
    int label_count;
    int line_count;
    TW_LIST(tw_shared *) shared;
} tw_code;

#define TW_PROXY_FENCE "fence.proxy.async.shared::cta"

#define TW_EACH_LINE(line, block) \
    for (tw_line * (line) = (block)->first; (line); (line) = (line)->next)

/* code.c */

tw_code tw_code_begin(tw_compiler *c);
/* "pred", "b16", "b32" or "b64", and the prefix of such registers' names. */
const char *tw_reg_type(tw_reg_kind kind);
const char *tw_reg_prefix(tw_reg_kind kind);
tw_reg *tw_code_register(tw_code *code, tw_reg_kind kind);
tw_reg *tw_code_constant(tw_code *code, tw_reg_kind kind, uint64_t bits);
/* `x` itself, unless it is a constant. */
tw_reg *tw_code_in_register(tw_code *code, tw_reg *x);
/* A new register that starts as `first`. */
tw_reg *tw_code_variable(tw_code *code, tw_reg *first);
void tw_code_move(tw_code *code, tw_reg *to, tw_reg *from);
/* The result of an instruction that depends on nothing but its operands. */
tw_reg *tw_code_value(tw_code *code, tw_reg_kind kind, const char *format, ...);
void tw_code_line(tw_code *code, tw_line_kind kind, const char *format, ...);
/* A line of any text. `registers` holds those that it writes, then those that it reads. */
void tw_code_verbatim(tw_code *code, tw_line_kind kind, const char *text, tw_reg **registers,
                      int written, int count);
/* Ends the latest line with a comment. */
void tw_code_annotate(tw_code *code, const char *comment);
void tw_code_barrier(tw_code *code);
/* Lets the async proxy see what this thread has written to shared memory. */
void tw_code_proxy_fence(tw_code *code);
void tw_code_touch(tw_code *code, tw_touch touch);
tw_shared *tw_code_shared(tw_code *code, int size);
const char *tw_code_label(tw_code *code);
void tw_code_place(tw_code *code, const char *label);

/* Starts a block that may be skipped, or that repeats if `loop` is given. Its own lines branch. */
tw_block *tw_code_open(tw_code *code, const tw_op *loop);
void tw_code_close(tw_code *code);
/* Whether what `block` computed so far may be used in the current block. */
bool tw_code_sees(const tw_code *code, const tw_block *block);

/* logic.c: integers and predicates of one kind, with constants folded. */

bool tw_reg_is(const tw_reg *x, uint64_t bits);
tw_reg *tw_code_truth(tw_code *code, bool truth);
tw_reg *tw_code_word(tw_code *code, uint32_t bits);
tw_reg *tw_code_add(tw_code *code, tw_reg *x, tw_reg *y);
tw_reg *tw_code_multiply(tw_code *code, tw_reg *x, tw_reg *y);
tw_reg *tw_code_and(tw_code *code, tw_reg *x, tw_reg *y);
tw_reg *tw_code_or(tw_code *code, tw_reg *x, tw_reg *y);
tw_reg *tw_code_xor(tw_code *code, tw_reg *x, tw_reg *y);
tw_reg *tw_code_not(tw_code *code, tw_reg *x);
/* `code` is TW_OP_EQ, NE, LT or LE. */
tw_reg *tw_code_compare(tw_code *code, tw_opcode relation, bool is_signed, tw_reg *x, tw_reg *y);
tw_reg *tw_code_select(tw_code *code, tw_reg *condition, tw_reg *yes, tw_reg *no);
/* "s32", "u64" and so on. */
const char *tw_integer_type(tw_reg_kind kind, bool is_signed);

/* allocate.c. Gives each stretch its offset, and returns the bytes that they take in all. */
int64_t tw_code_allocate(tw_code *code);
/* That the whole of shared memory needs. */
int tw_code_shared_alignment(const tw_code *code);

/* barriers.c. Puts a barrier between any two touches that may meet. Follows tw_code_allocate. */
struct tw_aliases;
void tw_code_order(tw_code *code, const struct tw_aliases *aliases);

/* code_text.c. Appends the entry's body to `body`, and its `.file` lines to `files` if given. */
void tw_code_print(tw_code *code, tw_text *body, tw_text *files);

#endif
