/* Registers, variables and parameters. */
#include "ptx/parser.h"

#define MAX_VARIABLE_BYTES ((uint64_t)1 << 30)

typedef struct {
    sim_space space;
    sim_type type;
    uint64_t element_size;
    uint64_t alignment;
} declaration;

static sim_space space_of(sim_token token)
{
    if (token.kind != SIM_TOKEN_DIRECTIVE)
        return SIM_GENERIC;
    sim_word word = sim_word_find(token.text + 1, token.size - 1);
    return sim_word_class_of(word) == SIM_SPACE ? word : SIM_GENERIC;
}

bool sim_parser_at_declaration(const sim_parser *p)
{
    return space_of(p->token) || (p->function && sim_token_is(p->token, ".reg"));
}

static sim_type parse_type(sim_parser *p)
{
    sim_type type = SIM_NO_TYPE;
    if (p->token.kind == SIM_TOKEN_DIRECTIVE)
        type = sim_type_find(p->token.text + 1, p->token.size - 1);
    const sim_type_facts *facts = &sim_types[type];
    bool is_float = type == SIM_F16 || type == SIM_F16X2 || type == SIM_F32 || type == SIM_F64;
    bool is_integer = facts->kind != SIM_FLOAT && facts->bits >= 8 && facts->elements == 1;
    if (!is_float && !is_integer && type != SIM_PRED)
        sim_parser_expected(p, "a scalar type of at most 64 bits");
    sim_token_next(p);
    return type;
}

static uint64_t parse_alignment(sim_parser *p)
{
    uint64_t alignment = sim_parse_count(p, 1 << 16);
    if (!alignment || (alignment & (alignment - 1)))
        sim_parser_fail(p, p->token.line, "an alignment must be a power of two");
    return alignment;
}

static declaration parse_attributes(sim_parser *p)
{
    declaration d = {.space = space_of(sim_token_next(p))};
    if (sim_token_accept(p, ".align"))
        d.alignment = parse_alignment(p);
    uint64_t length = sim_token_accept(p, ".v2") ? 2 : sim_token_accept(p, ".v4") ? 4 : 1;
    d.type = parse_type(p);
    if (d.type == SIM_PRED)
        sim_parser_fail(p, p->token.line, "only a register can be a predicate");
    d.element_size = length * (uint64_t)sim_types[d.type].bits / 8;
    if (d.alignment < d.element_size)
        d.alignment = d.element_size;
    /* These describe what a parameter points to. */
    if (d.space == SIM_PARAM && sim_token_accept(p, ".ptr")) {
        if (space_of(p->token))
            sim_token_next(p);
        if (sim_token_accept(p, ".align"))
            parse_alignment(p);
    }
    return d;
}

static void parse_initial_value(sim_parser *p, sim_variable *variable, sim_type type)
{
    int line = p->token.line;
    uint64_t bits = 0;
    if (p->token.kind == SIM_TOKEN_NAME) {
        bool is_wrapped = sim_token_accept(p, "generic");
        if (is_wrapped)
            sim_token_expect(p, "(");
        const sim_symbol *symbol = sim_symbol_find(p, p->scope, sim_token_expect_name(p));
        if (is_wrapped)
            sim_token_expect(p, ")");
        if (!symbol || symbol->kind != SIM_VARIABLE || sim_types[type].bits != 64 ||
            (symbol->variable->space != SIM_GLOBAL && symbol->variable->space != SIM_CONST))
            sim_parser_fail(p, line, "expected the 64-bit address of a global or constant");
        if (sim_token_is(p->token, "+"))
            bits = sim_parse_number(p).bits;
        TW_PUSH(p->c, &variable->relocations,
                (sim_relocation){(uint64_t)variable->initial.count, symbol->variable});
    } else if (!sim_number_convert(sim_parse_number(p), type, &bits)) {
        sim_parser_fail(p, line, "this is not a constant of type .%s", sim_types[type].name);
    }
    for (int shift = 0; shift < sim_types[type].bits; shift += 8)
        TW_PUSH(p->c, &variable->initial, (uint8_t)(bits >> shift));
}

static void parse_initialiser(sim_parser *p, sim_variable *variable, sim_type type)
{
    int line = p->token.line;
    if (variable->space != SIM_GLOBAL && variable->space != SIM_CONST)
        sim_parser_fail(p, line, "only a global or constant can have an initial value");
    bool is_list = sim_token_accept(p, "{");
    do {
        parse_initial_value(p, variable, type);
    } while (is_list && sim_token_accept(p, ","));
    if (is_list)
        sim_token_expect(p, "}");
    if (!variable->size)
        variable->size = (uint64_t)variable->initial.count;
    if ((uint64_t)variable->initial.count > variable->size)
        sim_parser_fail(p, line, "%s has more initial values than elements", variable->name);
}

static uint64_t reserve(uint64_t *total, const sim_variable *variable)
{
    uint64_t offset = (*total + variable->alignment - 1) & ~(variable->alignment - 1);
    *total = offset + variable->size;
    return offset;
}

static void place(sim_parser *p, sim_variable *variable, int line)
{
    if (variable->space == SIM_SHARED) {
        variable->address = (uint64_t)p->module->shared.count;
        TW_PUSH(p->c, &p->module->shared, variable);
    } else if (variable->space == SIM_GLOBAL || variable->space == SIM_CONST) {
        TW_PUSH(p->c, &p->module->globals, variable);
    } else if (!p->function) {
        sim_parser_fail(p, line, "%s must be declared in a function", variable->name);
    } else if (variable->space == SIM_PARAM && p->function->is_kernel && !p->function->is_defined) {
        variable->address = reserve(&p->function->parameter_bytes, variable);
    } else {
        variable->space = SIM_LOCAL;
        variable->owner = p->function;
        variable->address = reserve(&p->function->local_bytes, variable);
        if (p->function->local_bytes > SIM_MAX_LOCAL_BYTES)
            sim_parser_fail(p, line, "a thread has at most %d bytes of local memory",
                            SIM_MAX_LOCAL_BYTES);
    }
}

static sim_variable *parse_variable(sim_parser *p, declaration d, bool is_extern)
{
    sim_token name = sim_token_expect_name(p);
    sim_variable *variable = TW_NEW(p->c, sim_variable);
    *variable = (sim_variable){.name = sim_token_string(p, name),
                               .space = d.space,
                               .is_parameter = d.space == SIM_PARAM,
                               .size = d.element_size,
                               .alignment = d.alignment};
    while (sim_token_accept(p, "[")) {
        uint64_t most = MAX_VARIABLE_BYTES / (variable->size ? variable->size : 1);
        variable->size *= sim_token_is(p->token, "]") ? 0 : sim_parse_count(p, most);
        sim_token_expect(p, "]");
    }
    if (sim_token_accept(p, "="))
        parse_initialiser(p, variable, d.type);
    variable->is_dynamic = is_extern && d.space == SIM_SHARED && !variable->size;
    if (!variable->is_dynamic && is_extern)
        sim_parser_fail(p, name.line, "%s is .extern, but modules are not linked", variable->name);
    if (!variable->is_dynamic && !variable->size)
        sim_parser_fail(p, name.line, "%s needs a size", variable->name);
    place(p, variable, name.line);
    sim_symbol_define(p, name, (sim_symbol){.kind = SIM_VARIABLE, .variable = variable});
    return variable;
}

static void parse_registers(sim_parser *p)
{
    sim_type type = parse_type(p);
    do {
        sim_token name = sim_token_expect_name(p);
        if (sim_token_accept(p, "<")) {
            sim_symbol_define_range(p, name, type, (uint32_t)sim_parse_count(p, INT32_MAX));
            sim_token_expect(p, ">");
        } else {
            sim_symbol_define(p, name, (sim_symbol){.kind = SIM_REGISTER, .type = type});
        }
    } while (sim_token_accept(p, ","));
}

void sim_parse_declaration(sim_parser *p, bool is_extern)
{
    if (sim_token_accept(p, ".reg")) {
        parse_registers(p);
    } else {
        declaration d = parse_attributes(p);
        do {
            parse_variable(p, d, is_extern);
        } while (sim_token_accept(p, ","));
    }
    sim_token_expect(p, ";");
}

sim_passed sim_passed_register(const sim_symbol *symbol)
{
    int bits = sim_types[symbol->type].bits;
    return (sim_passed){
        .operand = {.slot = symbol->number, .bits = (uint8_t)bits, .is_wide = bits == 64},
        .size = (uint64_t)(bits + 7) / 8};
}

sim_passed sim_parse_parameter(sim_parser *p)
{
    if (!p->function->is_kernel && sim_token_accept(p, ".reg")) {
        sim_symbol symbol = {.kind = SIM_REGISTER, .type = parse_type(p)};
        if (symbol.type == SIM_PRED)
            sim_parser_fail(p, p->token.line, "predicates as parameters are not simulated");
        return sim_passed_register(sim_symbol_define(p, sim_token_expect_name(p), symbol));
    }
    if (space_of(p->token) != SIM_PARAM)
        sim_parser_expected(p, "`.param`");
    sim_variable *variable = parse_variable(p, parse_attributes(p), false);
    return (sim_passed){.variable = variable, .size = variable->size};
}
