/* The outline of a module: its header, functions, blocks, labels and line table. */
#include "ptx/parser.h"

#include <string.h>

static int parse_version(sim_parser *p, int newest)
{
    static const int last_minor[] = {[7] = 8, [8] = 8};
    sim_token_expect(p, ".version");
    sim_token token = p->token;
    if (token.kind != SIM_TOKEN_NUMBER || token.size < 3 || token.size > 4 ||
        token.text[token.size - 2] != '.' || strspn(token.text, "0123456789.") < token.size)
        sim_parser_expected(p, "a version such as 8.0");
    int major =
        token.size == 3 ? token.text[0] - '0' : (token.text[0] - '0') * 10 + token.text[1] - '0';
    int minor = token.text[token.size - 1] - '0';
    if (major * 10 + minor > newest) {
        *p->error_line = token.line;
        tw_status_raise(p->c, TW_ERROR_VALUE, NULL,
                        "this is PTX %d.%d, but the driver stops at %d.%d", major, minor,
                        newest / 10, newest % 10);
    }
    if (major < 7 || (major < TW_COUNT_OF(last_minor) && minor > last_minor[major]))
        sim_parser_expected(p, "a version of PTX that exists, from 7.0 on");
    sim_token_next(p);
    return major * 10 + minor;
}

static void parse_header(sim_parser *p, int newest_version)
{
    sim_module *module = p->module;
    module->version = parse_version(p, newest_version);
    sim_token_expect(p, ".target");
    module->target = sim_target_find(p->token.text, p->token.size);
    int version = module->target.chip ? sim_target_version(module->target) : 0;
    if (!version)
        sim_parser_expected(p, "a target from sm_80 to sm_121");
    if (module->version < version)
        sim_parser_fail(p, p->token.line, "%s needs PTX %d.%d or later",
                        sim_token_string(p, p->token), version / 10, version % 10);
    sim_token_next(p);
    if (sim_token_accept(p, ","))
        sim_token_expect(p, "debug");
    sim_token_expect(p, ".address_size");
    sim_token_expect(p, "64");
}

static void skip_line(sim_parser *p, int line)
{
    while (p->token.line == line && p->token.kind != SIM_TOKEN_END)
        sim_token_next(p);
}

static void parse_file(sim_parser *p)
{
    int number = (int)sim_parse_count(p, INT32_MAX);
    sim_token name = p->token;
    if (name.kind != SIM_TOKEN_STRING)
        sim_parser_expected(p, "a file's name in quotes");
    TW_PUSH(p->c, &p->module->files,
            (sim_source_file){number, tw_arena_string(p->c, name.text + 1, name.size - 2)});
    skip_line(p, name.line);
}

static void parse_loc(sim_parser *p)
{
    p->source.file = (int)sim_parse_count(p, INT32_MAX);
    p->source.line = (int)sim_parse_count(p, INT32_MAX);
    p->source.column = (int)sim_parse_count(p, INT32_MAX);
    if (sim_token_is(p->token, ","))
        skip_line(p, p->token.line);
}

static void skip_past(sim_parser *p, const char *mark)
{
    while (!sim_token_is(p->token, mark) && p->token.kind != SIM_TOKEN_END)
        sim_token_next(p);
    sim_token_expect(p, mark);
}

static void parse_label(sim_parser *p, sim_token name)
{
    sim_symbol label = {.kind = SIM_LABEL, .number = (uint32_t)p->module->code.count};
    if (sim_token_accept(p, ".branchtargets")) {
        label.kind = SIM_LABEL_LIST;
        do {
            TW_PUSH(p->c, &label.labels, sim_token_expect_name(p));
        } while (sim_token_accept(p, ","));
        sim_token_expect(p, ";");
    }
    sim_symbol_define(p, name, label);
}

static void parse_label_or_instruction(sim_parser *p)
{
    sim_instruction start = {.line = p->token.line, .text = p->token.text, .source = p->source};
    if (sim_token_accept(p, "@")) {
        bool negated = sim_token_accept(p, "!");
        sim_term predicate = {.name = sim_token_expect_name(p)};
        start.is_guarded = true;
        start.guard = sim_operand_input(p, start.line, predicate, SIM_PRED);
        start.guard.negated = negated;
    }
    if (p->token.kind != SIM_TOKEN_NAME)
        sim_parser_expected(p, "an instruction, a label or a declaration");
    sim_token name = sim_token_next(p);
    if (!start.is_guarded && sim_token_accept(p, ":"))
        parse_label(p, name);
    else
        sim_parse_instruction(p, start, name);
}

static void parse_block(sim_parser *p)
{
    sim_scope_open(p);
    while (!sim_token_is(p->token, "}")) {
        if (sim_token_accept(p, "{"))
            parse_block(p);
        else if (sim_token_accept(p, ".loc"))
            parse_loc(p);
        else if (sim_token_accept(p, ".pragma"))
            skip_past(p, ";");
        else if (sim_parser_at_declaration(p))
            sim_parse_declaration(p, false);
        else
            parse_label_or_instruction(p);
    }
    sim_scope_close(p);
    if (!p->scope->parent->parent)
        sim_parser_add_return(p);
    sim_token_next(p);
}

static sim_passed_list parse_parameters(sim_parser *p)
{
    sim_passed_list list = {0};
    if (!sim_token_accept(p, "(") || sim_token_accept(p, ")"))
        return list;
    do {
        TW_PUSH(p->c, &list, sim_parse_parameter(p));
    } while (sim_token_accept(p, ","));
    sim_token_expect(p, ")");
    return list;
}

static void parse_extents(sim_parser *p, uint32_t extents[3])
{
    extents[1] = extents[2] = 1;
    int axis = 0;
    do {
        extents[axis] = (uint32_t)sim_parse_count(p, UINT16_MAX);
        if (!extents[axis++])
            sim_parser_fail(p, p->token.line, "a block needs at least one thread on each axis");
    } while (axis < 3 && sim_token_accept(p, ","));
}

static void parse_tuning(sim_parser *p)
{
    sim_function *function = p->function;
    for (;;) {
        if (sim_token_accept(p, ".reqntid")) {
            parse_extents(p, function->required_block);
        } else if (sim_token_accept(p, ".maxntid")) {
            uint32_t most[3];
            parse_extents(p, most);
            function->max_threads = (uint64_t)most[0] * most[1] * most[2];
        } else if (sim_token_accept(p, ".maxnreg")) {
            p->function->max_registers = (int)sim_parse_count(p, INT16_MAX);
        } else if (sim_token_accept(p, ".minnctapersm")) {
            sim_parse_count(p, INT32_MAX);
        } else if (sim_token_accept(p, ".pragma")) {
            skip_past(p, ";");
        } else if (!sim_token_accept(p, ".noreturn")) {
            return;
        }
    }
}

static void adopt(const sim_function *function, const sim_passed_list *list)
{
    for (int i = 0; i < list->count; i++) {
        if (list->items[i].variable)
            list->items[i].variable->owner = function;
    }
}

/* Calls that came after an earlier declaration hold its address, so a definition takes that over.
 */
static sim_function *register_function(sim_parser *p, sim_token name, sim_function *parsed)
{
    sim_scope *own = p->scope;
    sim_symbol *known = sim_symbol_find(p, own->parent, name);
    if (known && known->kind == SIM_FUNCTION && !known->function->is_defined) {
        parsed->index = known->function->index;
        *known->function = *parsed;
        adopt(known->function, &parsed->parameters);
        adopt(known->function, &parsed->results);
        return known->function;
    }
    p->scope = own->parent;
    sim_symbol_define(p, name, (sim_symbol){.kind = SIM_FUNCTION, .function = parsed});
    p->scope = own;
    parsed->index = p->module->functions.count;
    TW_PUSH(p->c, &p->module->functions, parsed);
    return parsed;
}

static void parse_function(sim_parser *p, bool is_kernel)
{
    sim_function *function = TW_NEW(p->c, sim_function);
    *function = (sim_function){.module = p->module, .is_kernel = is_kernel};
    p->function = function;
    p->presets = (tw_map){0};
    p->jumps.count = 0;
    p->source = (sim_source){0};
    sim_slot_add(p, 64); /* SIM_SINK */
    sim_slot_add(p, 1);  /* SIM_CARRY */

    sim_scope_open(p);
    if (!is_kernel)
        function->results = parse_parameters(p);
    sim_token name = sim_token_expect_name(p);
    function->name = sim_token_string(p, name);
    function->parameters = parse_parameters(p);
    unsigned most = p->module->version >= 81 ? 32764 : 4352;
    if (function->parameter_bytes > most)
        sim_parser_fail(p, name.line, "%s has %llu bytes of parameters, but this PTX allows %u",
                        function->name, (unsigned long long)function->parameter_bytes, most);
    parse_tuning(p);
    p->function = register_function(p, name, function);
    if (!sim_token_accept(p, ";")) {
        sim_token_expect(p, "{");
        p->function->is_defined = true;
        p->function->begin = p->module->code.count;
        parse_block(p);
        p->function->end = p->module->code.count;
        sim_function_resolve_jumps(p);
    }
    sim_scope_close(p);
    p->function = NULL;
}

static void parse_top_level(sim_parser *p)
{
    bool is_extern = sim_token_accept(p, ".extern");
    if (!is_extern && !sim_token_accept(p, ".visible"))
        sim_token_accept(p, ".weak");
    if (sim_token_accept(p, ".entry"))
        parse_function(p, true);
    else if (sim_token_accept(p, ".func"))
        parse_function(p, false);
    else if (sim_token_accept(p, ".file"))
        parse_file(p);
    else if (sim_token_accept(p, ".section"))
        skip_past(p, "}");
    else if (sim_token_accept(p, ".pragma"))
        skip_past(p, ";");
    else if (sim_parser_at_declaration(p))
        sim_parse_declaration(p, is_extern);
    else
        sim_parser_expected(p, "a function or a variable");
}

/* Growing the list step by step would leave as much again behind in the arena. */
static void reserve_code(sim_parser *p)
{
    int statements = 1;
    for (const char *at = strchr(p->rest, ';'); at; at = strchr(at + 1, ';'))
        statements++;
    p->module->code.items = TW_NEW_ARRAY(p->c, sim_instruction, statements);
    p->module->code.capacity = statements;
}

sim_module *sim_module_parse(tw_compiler *c, const char *text, int newest_version, int *line)
{
    sim_parser p = {.c = c, .module = TW_NEW(c, sim_module), .line = 1};
    p.error_line = line;
    p.module->shared_grain = 4;
    size_t size = strnlen(text, SIM_MAX_PTX_BYTES + 1);
    if (size > SIM_MAX_PTX_BYTES)
        sim_parser_fail(&p, 0, "the simulator reads at most %d MiB of PTX",
                        SIM_MAX_PTX_BYTES >> 20);
    p.rest = tw_arena_string(c, text, size);
    sim_token_next(&p);
    parse_header(&p, newest_version);
    reserve_code(&p);
    sim_scope_open(&p);
    while (p.token.kind != SIM_TOKEN_END)
        parse_top_level(&p);
    sim_module_link(&p);
    return p.module;
}
