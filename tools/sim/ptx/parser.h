/* What the parts of the parser share. */
#ifndef TW_SIM_PARSER_H
#define TW_SIM_PARSER_H

#include "base/map.h"
#include "ptx/module.h"

#include <string.h>

typedef enum {
    SIM_TOKEN_END,
    SIM_TOKEN_NAME,      /* with any dotted words: ld.global.f32, %tid.x */
    SIM_TOKEN_DIRECTIVE, /* one word, with its dot */
    SIM_TOKEN_NUMBER,
    SIM_TOKEN_STRING, /* with its quotes */
    SIM_TOKEN_MARK
} sim_token_kind;

typedef struct sim_token {
    sim_token_kind kind;
    const char *text;
    size_t size;
    int line;
} sim_token;

typedef struct sim_number {
    sim_type type; /* SIM_S64, SIM_F32 or SIM_F64 */
    uint64_t bits;
} sim_number;

typedef struct sim_symbol {
    enum {
        SIM_REGISTER,
        SIM_REGISTER_RANGE,
        SIM_VARIABLE,
        SIM_FUNCTION,
        SIM_LABEL,
        SIM_LABEL_LIST
    } kind;
    sim_type type;
    uint32_t number; /* a register's slot, a range's length, or a label's instruction */
    sim_variable *variable;
    sim_function *function;
    TW_LIST(sim_token) labels;
} sim_symbol;

typedef struct sim_scope {
    struct sim_scope *parent;
    tw_map symbols;
} sim_scope;

/* A use of a label, which may come before its definition. */
typedef struct sim_jump {
    int instruction;
    sim_scope *scope;
    sim_token label;
    bool wants_list;
} sim_jump;

typedef struct sim_parser {
    tw_compiler *c;
    sim_module *module;
    int *error_line;
    const char *rest;
    int line;
    sim_token token;
    sim_scope *scope;
    int depth;
    tw_map spellings;

    /* These start afresh for each function. */
    sim_function *function;
    tw_map presets;
    TW_LIST(sim_jump) jumps;
    sim_source source;
} sim_parser;

/* An operand, or an element of one, as it is written. */
typedef struct sim_term {
    sim_token name; /* of kind SIM_TOKEN_END for a number */
    bool negated;
    sim_number number; /* or what is added to the name */
} sim_term;

typedef struct sim_written {
    enum {
        SIM_PLAIN,
        SIM_PAIR, /* a|b */
        SIM_VECTOR,
        SIM_BRACKETED
    } shape;
    int count;
    sim_term terms[SIM_MAX_VECTOR];
} sim_written;

/* tokens.c */
_Noreturn void sim_parser_fail(sim_parser *p, int line, const char *format, ...) TW_PRINTF(3, 4);
_Noreturn void sim_parser_expected(sim_parser *p, const char *what);
sim_token sim_token_next(sim_parser *p);
void sim_token_expect(sim_parser *p, const char *text);
sim_token sim_token_expect_name(sim_parser *p);
const char *sim_token_string(sim_parser *p, sim_token token);
void sim_parser_enter(sim_parser *p);

/* Inline, so that a comparison with a literal costs a few instructions. */
static inline bool sim_token_is(sim_token token, const char *text)
{
    return token.size == strlen(text) && memcmp(token.text, text, strlen(text)) == 0;
}

static inline bool sim_token_accept(sim_parser *p, const char *text)
{
    if (!sim_token_is(p->token, text))
        return false;
    sim_token_next(p);
    return true;
}

/* numbers.c */
sim_number sim_parse_number(sim_parser *p);
uint64_t sim_parse_count(sim_parser *p, uint64_t most);
/* False if a constant of this kind cannot stand for the type. */
bool sim_number_convert(sim_number number, sim_type type, uint64_t *bits);

/* symbols.c */
void sim_scope_open(sim_parser *p);
void sim_scope_close(sim_parser *p);
sim_symbol *sim_symbol_define(sim_parser *p, sim_token name, sim_symbol symbol);
void sim_symbol_define_range(sim_parser *p, sim_token stem, sim_type type, uint32_t length);
/* NULL if there is none. */
sim_symbol *sim_symbol_find(sim_parser *p, sim_scope *scope, sim_token name);
uint32_t sim_slot_add(sim_parser *p, int bits);
uint32_t sim_slot_for(sim_parser *p, sim_preset preset);

/* declarations.c */
bool sim_parser_at_declaration(const sim_parser *p);
void sim_parse_declaration(sim_parser *p, bool is_extern);
sim_passed sim_passed_register(const sim_symbol *symbol);
sim_passed sim_parse_parameter(sim_parser *p);

/* instructions.c */
void sim_parse_instruction(sim_parser *p, sim_instruction start, sim_token name);
void sim_parser_add_return(sim_parser *p);

/* operands.c */
void sim_spelling_read_items(sim_parser *p, sim_spelling *spelling);
void sim_operands_bind(sim_parser *p, sim_instruction *instruction, const sim_written *written);
sim_operand sim_operand_input(sim_parser *p, int line, sim_term term, sim_type type);

/* slots.c: renumbers the function's registers from `first` on, and returns the first slot left. */
uint32_t sim_function_assign_slots(sim_parser *p, sim_function *function, uint32_t first);

/* link.c */
void sim_function_resolve_jumps(sim_parser *p);
void sim_module_link(sim_parser *p);

#endif
