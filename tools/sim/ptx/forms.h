/* The instruction table. Each file in ops/ holds the rows for what it implements; an instruction
   that fits no row is refused. The first row that fits applies. */
#ifndef TW_SIM_FORMS_H
#define TW_SIM_FORMS_H

#include "ptx/words.h"

enum {
    SIM_MAX_TYPES = 4,
    SIM_MAX_WORDS = 16,
    SIM_MAX_WRITTEN_OPERANDS = 8,
    SIM_MAX_VECTOR = 128
};

struct sim_instruction;
struct sim_step;
struct sim_values;
typedef void sim_compute(const struct sim_values *v);

/* Which lanes must have arrived before an instruction runs. */
typedef enum {
    SIM_ANY_LANES,
    SIM_MEMBERS,          /* those in the mask that is its last operand */
    SIM_MEMBERS_ANYWHERE, /* the same, at any instruction with this effect */
    SIM_WARP,             /* all that have not exited */
    SIM_WARP_ANYWHERE
} sim_gathering;

/* How undefined bits of the inputs reach the outputs of a computation. */
typedef enum {
    SIM_SPREADS,   /* to the whole of the element that they belong to */
    SIM_MOVES_ONE, /* the first input's bits are only moved, as the others direct */
    SIM_MOVES_TWO, /* likewise the first two */
    SIM_MOVES_ALL,
    SIM_BITWISE,
    SIM_ZEROS_DECIDE, /* bitwise, unless the other input has a defined zero */
    SIM_ONES_DECIDE
} sim_spreading;

/* `pattern` is the name and then groups of words, as in "add ?rn|rz ?ftz f32". A group that starts
   with ? may be left out. As in ptxas, only types, spaces and layouts have to keep their order.
   A * in a word stands for a number, as in "m64n*k16".

   `operands` has one item for each operand, made of these parts in this order:
       =        an output
       +        a register that stays in use after the instruction: see run/holds.h
       !        a predicate that may be negated
       #        a constant
       ~        the register may be wider than the type
       &        the address of a variable or a special register will also do
       {4} {v}  a vector: of four, or of the length that the instruction's words give
       {n}      a vector of any length, which `refuse` checks
       {*}      a vector whose elements together fill the type
       a type   by name; 0 to 3 for the instruction's own; `wide` for twice the first;
                `size` for u32 or pred
       |pred    a second output that may be left out
   or is one of `[]` for an address in the instruction's space, `[shared]` or `[global]` for one in
   another, `[box]` for a tensor map's with coordinates, `[t]` for an address in tensor memory,
   `label`, `labels` for a list of branch targets, `carry` and `=carry` for the flag that is not
   written out, and `policy`, present with L2::cache_hint. */
typedef struct sim_form {
    const char *pattern;
    const char *operands;
    /* A function of each lane's own inputs. It runs for all lanes, and may leave high bits set. */
    sim_compute *compute;
    /* Anything else. */
    void (*execute)(const struct sim_step *step);
    sim_spreading spreading;
    sim_gathering gathering;
    sim_needs needs;
    /* If given, returns what is wrong with an instruction that is being loaded, or NULL. */
    const char *(*refuse)(const struct sim_instruction *instruction);
} sim_form;

/* An instruction's name and words, decoded. */
typedef struct sim_spelling {
    const sim_form *form;
    const struct sim_item *items; /* the form's operands, as the parser reads them */
    int item_count;
    sim_needs needs;
    sim_type types[SIM_MAX_TYPES];
    int bits;       /* of the first type */
    bool is_signed; /* likewise */
    int vector;     /* 1 if no word gives a length */
    int number;     /* that stands for the pattern's * */
    sim_word mode;
    sim_word rounding;
    sim_space space;
    bool has[SIM_WORD_COUNT];
} sim_spelling;

/* Ends with NULL, and each table with a row of zeros. */
extern const sim_form *const sim_form_tables[];
/* `call`, whose operands the parser reads by itself. */
extern const sim_form sim_call_form;
/* A `mov` or `cvt` from a special register that counts time. */
extern const sim_form sim_clock_form;

typedef enum {
    SIM_MATCHED,
    SIM_WRONG_OPERANDS,
    SIM_WRONG_WORDS,
    SIM_UNKNOWN_NAME
} sim_match;

/* `shapes` has a letter for each operand: v for a vector of several, a for an address, else s. */
sim_match sim_form_match(const char *text, const char *shapes, sim_spelling *spelling);

#endif
