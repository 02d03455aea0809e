/* Reads one instruction, finds its form, and checks that the module's target and version have it.
 */
#include "base/text.h"
#include "ptx/parser.h"

#include <string.h>

/* Real instructions that the table lacks, so that they are not reported as misspellings. */
static const char *const not_simulated[] = {"wgmma.mma_async.sp",
                                            "tcgen05.shift",
                                            "tcgen05.ld.red",
                                            "tcgen05.mma.sp",
                                            "tcgen05.mma.ws",
                                            "barrier.cluster",
                                            "mapa",
                                            "getctarank",
                                            "multimem",
                                            "clusterlaunchcontrol",
                                            "wmma",
                                            "mma.sp",
                                            "tex",
                                            "tld4",
                                            "suld",
                                            "sust",
                                            "alloca"};

static sim_term parse_term(sim_parser *p)
{
    sim_term term = {.negated = sim_token_accept(p, "!"), .number = {SIM_S64, 0}};
    if (p->token.kind != SIM_TOKEN_NAME || sim_token_is(p->token, "WARP_SZ")) {
        term.number = sim_parse_number(p);
        return term;
    }
    term.name = sim_token_next(p);
    if (sim_token_is(p->token, "+"))
        term.number = sim_parse_number(p);
    return term;
}

static void parse_coordinates(sim_parser *p, sim_written *operand)
{
    sim_token_expect(p, "{");
    do {
        operand->terms[operand->count++] = parse_term(p);
    } while (operand->count < TW_COUNT_OF(operand->terms) && sim_token_accept(p, ","));
    sim_token_expect(p, "}");
}

static void parse_operand(sim_parser *p, sim_written *operand)
{
    operand->shape = sim_token_accept(p, "{")   ? SIM_VECTOR
                     : sim_token_accept(p, "[") ? SIM_BRACKETED
                                                : SIM_PLAIN;
    operand->count = 0;
    do {
        if (operand->count == TW_COUNT_OF(operand->terms))
            sim_parser_expected(p, "the end of the vector");
        operand->terms[operand->count++] = parse_term(p);
    } while (operand->shape == SIM_VECTOR && sim_token_accept(p, ","));
    if (operand->shape == SIM_BRACKETED && sim_token_accept(p, ","))
        parse_coordinates(p, operand);
    if (operand->shape != SIM_PLAIN) {
        sim_token_expect(p, operand->shape == SIM_VECTOR ? "}" : "]");
    } else if (sim_token_accept(p, "|")) {
        operand->shape = SIM_PAIR;
        operand->terms[operand->count++] = parse_term(p);
    }
}

static void check_needs(sim_parser *p, int line, const char *text, sim_needs needs)
{
    sim_target target = p->module->target;
    if (needs.features & ~sim_target_features(target))
        sim_parser_fail(p, line, "sm_%d%.1s has no `%s`", target.chip->number, &target.suffix,
                        text);
    if (needs.version > p->module->version)
        sim_parser_fail(p, line, "`%s` needs PTX %d.%d or later", text, needs.version / 10,
                        needs.version % 10);
}

static void refuse_if_not_simulated(sim_parser *p, int line, const char *text)
{
    for (int i = 0; i < TW_COUNT_OF(not_simulated); i++) {
        if (strncmp(text, not_simulated[i], strlen(not_simulated[i])) == 0)
            sim_parser_fail(p, line, "`%s` is not simulated", not_simulated[i]);
    }
}

static const sim_spelling *find_spelling(sim_parser *p, int line, sim_token name,
                                         const char *shapes)
{
    char text[256];
    size_t key_size = name.size + 1 + strlen(shapes);
    if (key_size >= sizeof text)
        sim_parser_fail(p, line, "`%.60s...` is too long to be an instruction", name.text);
    memcpy(text, name.text, name.size);
    text[name.size] = 0;
    memcpy(text + name.size + 1, shapes, key_size - name.size);
    sim_spelling *spelling = tw_map_get(&p->spellings, text, key_size);
    if (spelling)
        return spelling;

    refuse_if_not_simulated(p, line, text);
    spelling = TW_NEW(p->c, sim_spelling);
    switch (sim_form_match(text, shapes, spelling)) {
    case SIM_MATCHED:
        break;
    case SIM_WRONG_OPERANDS:
        sim_parser_fail(p, line, "`%s` does not take %zu operands", text, strlen(shapes));
    case SIM_WRONG_WORDS:
        sim_parser_fail(p, line,
                        "`%s` has modifiers or types that the simulator does not know "
                        "together",
                        text);
    case SIM_UNKNOWN_NAME:
        sim_parser_fail(p, line, "`%s` is no instruction that the simulator knows", text);
    }
    check_needs(p, line, text, spelling->needs);
    sim_spelling_read_items(p, spelling);
    tw_map_put(p->c, &p->spellings, text, key_size, spelling);
    return spelling;
}

static sim_passed parse_passed(sim_parser *p, bool is_result)
{
    int line = p->token.line;
    sim_term term = parse_term(p);
    if (term.name.kind == SIM_TOKEN_END && !is_result) {
        uint32_t slot = sim_slot_for(p, (sim_preset){.is_wide = true, .value = term.number.bits});
        return (sim_passed){.operand = {.slot = slot, .bits = 64, .is_wide = true}};
    }
    const sim_symbol *symbol = term.name.size ? sim_symbol_find(p, p->scope, term.name) : NULL;
    if (symbol && symbol->kind == SIM_REGISTER && symbol->type != SIM_PRED)
        return sim_passed_register(symbol);
    if (!symbol || symbol->kind != SIM_VARIABLE || !symbol->variable->is_parameter ||
        symbol->variable->space != SIM_LOCAL)
        sim_parser_fail(p, line, "a call passes registers and .param variables");
    return (sim_passed){.variable = symbol->variable, .size = symbol->variable->size};
}

static sim_passed_list parse_passed_list(sim_parser *p, bool are_results)
{
    sim_passed_list list = {0};
    sim_token_expect(p, "(");
    if (sim_token_accept(p, ")"))
        return list;
    do {
        TW_PUSH(p->c, &list, parse_passed(p, are_results));
    } while (sim_token_accept(p, ","));
    sim_token_expect(p, ")");
    return list;
}

static void parse_call(sim_parser *p, sim_instruction *instruction, bool is_uniform)
{
    sim_call *call = TW_NEW(p->c, sim_call);
    if (sim_token_is(p->token, "(")) {
        call->results = parse_passed_list(p, true);
        sim_token_expect(p, ",");
    }
    sim_token name = sim_token_expect_name(p);
    const sim_symbol *symbol = sim_symbol_find(p, p->scope, name);
    if (!symbol || symbol->kind != SIM_FUNCTION || symbol->function->is_kernel)
        sim_parser_fail(p, name.line,
                        "%s is not a declared .func; calls through pointers are not "
                        "simulated",
                        sim_token_string(p, name));
    call->callee = symbol->function;
    if (sim_token_accept(p, ","))
        call->arguments = parse_passed_list(p, false);
    sim_spelling spelling = {.form = &sim_call_form, .mode = is_uniform ? SIM_UNI : SIM_NO_WORD};
    instruction->spelling = TW_COPY_ARRAY(p->c, sim_spelling, &spelling, 1);
    instruction->call = call;
}

static void parse_operands(sim_parser *p, sim_instruction *instruction, sim_token name)
{
    sim_written written[SIM_MAX_WRITTEN_OPERANDS];
    char shapes[SIM_MAX_WRITTEN_OPERANDS + 1] = "";
    for (int i = 0; i ? sim_token_accept(p, ",") : !sim_token_is(p->token, ";"); i++) {
        if (i == SIM_MAX_WRITTEN_OPERANDS)
            sim_parser_expected(p, "the end of the instruction");
        parse_operand(p, &written[i]);
        shapes[i] = written[i].shape == SIM_VECTOR && written[i].count > 1 ? 'v' : 's';
        if (written[i].shape == SIM_BRACKETED)
            shapes[i] = 'a';
    }
    instruction->spelling = find_spelling(p, instruction->line, name, shapes);
    instruction->space = instruction->spelling->space;
    sim_operands_bind(p, instruction, written);
}

static void append(sim_parser *p, sim_instruction *instruction)
{
    instruction->compute = instruction->spelling->form->compute;
    instruction->function = p->function;
    TW_PUSH(p->c, &p->module->code, *instruction);
}

void sim_parse_instruction(sim_parser *p, sim_instruction start, sim_token name)
{
    /* Blanks may separate the words. */
    for (int i = 0; i < SIM_MAX_WORDS && p->token.kind == SIM_TOKEN_DIRECTIVE; i++) {
        const char *word = sim_token_string(p, sim_token_next(p));
        name.text = tw_format(p->c, "%s%s", sim_token_string(p, name), word);
        name.size = strlen(name.text);
    }
    if (sim_token_is(name, "call") || sim_token_is(name, "call.uni"))
        parse_call(p, &start, !sim_token_is(name, "call"));
    else
        parse_operands(p, &start, name);
    sim_token_expect(p, ";");
    append(p, &start);
}

void sim_parser_add_return(sim_parser *p)
{
    int line = p->token.line;
    sim_token name = {.text = "ret", .size = 3};
    append(p, &(sim_instruction){.spelling = find_spelling(p, line, name, ""),
                                 .line = line,
                                 .source = p->source,
                                 .text = "}"});
}
