/* Checks written operands against a form's list (see forms.h) and turns them into slots. */
#include "ptx/parser.h"

#include <string.h>

enum {
    MAX_OPERANDS = SIM_MAX_VECTOR + 32,
    ANY_LENGTH = -1
};

/* One item of a form's operand list. */
typedef struct sim_item {
    enum {
        VALUES,
        ADDRESS,
        SHARED_ADDRESS,
        GLOBAL_ADDRESS,
        BOX,
        TENSOR_ADDRESS,
        LABEL,
        LABELS,
        CARRY,
        POLICY,
        SIZE
    } kind;
    bool is_output;
    bool lingers;
    bool may_negate;
    bool is_constant;
    bool may_be_wider;
    bool may_be_symbol;
    bool has_second;
    int length; /* 0 if the elements together fill the type */
    sim_type type;
} item;

typedef struct {
    sim_parser *p;
    sim_instruction *instruction;
    sim_operand outputs[MAX_OPERANDS];
    sim_operand inputs[MAX_OPERANDS];
} binder;

#define SPECIAL_FACTS(id, text, has_axes) {text, has_axes},
static const struct {
    const char *name;
    bool has_axes;
} specials[] = {SIM_SPECIALS(SPECIAL_FACTS)};

static bool take(const char **text, char mark)
{
    bool is_there = **text == mark;
    *text += is_there;
    return is_there;
}

static sim_type type_named(const sim_spelling *s, sim_token name)
{
    if (name.size == 1)
        return s->types[name.text[0] - '0'];
    if (sim_token_is(name, "wide") && s->is_signed)
        return s->bits == 16 ? SIM_S32 : SIM_S64;
    if (sim_token_is(name, "wide"))
        return s->bits == 16 ? SIM_U32 : SIM_U64;
    return sim_type_find(name.text, name.size);
}

static item read_item(const sim_spelling *s, const char **text)
{
    static const char *const kinds[] = {[ADDRESS] = "[]",
                                        [SHARED_ADDRESS] = "[shared]",
                                        [GLOBAL_ADDRESS] = "[global]",
                                        [BOX] = "[box]",
                                        [TENSOR_ADDRESS] = "[t]",
                                        [LABEL] = "label",
                                        [LABELS] = "labels",
                                        [CARRY] = "carry",
                                        [POLICY] = "policy",
                                        [SIZE] = "size"};
    item it = {.is_output = take(text, '='), .length = 1};
    it.lingers = take(text, '+');
    it.may_negate = take(text, '!');
    it.is_constant = take(text, '#');
    it.may_be_wider = take(text, '~');
    it.may_be_symbol = take(text, '&');
    if (take(text, '{')) {
        it.length = **text == '*' ? 0 : **text == 'v' ? s->vector : **text - '0';
        it.length = **text == 'n' ? ANY_LENGTH : it.length;
        *text += 2;
    }
    sim_token name = {.text = *text, .size = strcspn(*text, "| ")};
    it.type = type_named(s, name);
    for (int kind = ADDRESS; kind < TW_COUNT_OF(kinds); kind++) {
        if (sim_token_is(name, kinds[kind]))
            it.kind = kind;
    }
    it.has_second = (*text)[name.size] == '|';
    *text += strcspn(*text, " ");
    take(text, ' ');
    return it;
}

void sim_spelling_read_items(sim_parser *p, sim_spelling *spelling)
{
    TW_LIST(item) items = {0};
    for (const char *rest = spelling->form->operands; *rest;)
        TW_PUSH(p->c, &items, read_item(spelling, &rest));
    spelling->items = items.items;
    spelling->item_count = items.count;
}

static bool register_fits(sim_type held, sim_type wanted, bool may_be_wider)
{
    const sim_type_facts *a = &sim_types[held];
    const sim_type_facts *b = &sim_types[wanted];
    if (held == wanted)
        return true;
    if (held == SIM_PRED || wanted == SIM_PRED || a->bits < b->bits)
        return false;
    if (a->bits > b->bits && !may_be_wider)
        return false;
    if (a->kind == SIM_UNTYPED || b->kind == SIM_UNTYPED)
        return true;
    return a->kind != SIM_FLOAT && b->kind != SIM_FLOAT && b->elements == 1;
}

static bool find_special(sim_token name, sim_preset *preset)
{
    for (int i = 0; i < TW_COUNT_OF(specials); i++) {
        size_t size = strlen(specials[i].name);
        if (name.size != size + (specials[i].has_axes ? 2 : 0) ||
            memcmp(name.text, specials[i].name, size) != 0)
            continue;
        *preset = (sim_preset){.kind = SIM_SPECIAL, .special = (sim_special)i};
        if (specials[i].has_axes)
            preset->value = (uint64_t)(name.text[size + 1] - 'x');
        return !specials[i].has_axes || (name.text[size] == '.' && preset->value < 3);
    }
    return false;
}

static const sim_symbol *find_declared(sim_parser *p, sim_token name)
{
    const sim_symbol *symbol = sim_symbol_find(p, p->scope, name);
    sim_preset special;
    if (!symbol && find_special(name, &special))
        sim_parser_fail(p, name.line, "only mov and cvt can read %s", sim_token_string(p, name));
    if (!symbol)
        sim_parser_fail(p, name.line, "%s is not declared", sim_token_string(p, name));
    return symbol;
}

static sim_operand bind_register(sim_parser *p, sim_term term, sim_type type, item it)
{
    const sim_symbol *symbol = find_declared(p, term.name);
    if (symbol->kind != SIM_REGISTER || term.number.bits)
        sim_parser_fail(p, term.name.line, "expected a register and nothing more at %s",
                        sim_token_string(p, term.name));
    if (!register_fits(symbol->type, type, it.may_be_wider))
        sim_parser_fail(p, term.name.line, "%s is .%s, but this operand is .%s",
                        sim_token_string(p, term.name), sim_types[symbol->type].name,
                        sim_types[type].name);
    return (sim_operand){.slot = symbol->number,
                         .bits = (uint8_t)sim_types[it.is_output ? symbol->type : type].bits,
                         .is_wide = sim_types[symbol->type].bits == 64,
                         .negated = term.negated,
                         .lingers = it.lingers};
}

static sim_operand bind_term(sim_parser *p, int line, sim_term term, sim_type type, item it)
{
    int bits = sim_types[type].bits;
    if (term.negated && !it.may_negate)
        sim_parser_fail(p, line, "this operand cannot be negated");
    if (term.name.kind != SIM_TOKEN_END) {
        if (it.is_constant)
            sim_parser_fail(p, line, "%s must be a constant", sim_token_string(p, term.name));
        if (it.is_output && !it.lingers && sim_token_is(term.name, "_"))
            return (sim_operand){.slot = SIM_SINK, .bits = (uint8_t)bits, .is_wide = bits == 64};
        return bind_register(p, term, type, it);
    }
    sim_preset constant = {.kind = SIM_CONSTANT, .is_wide = bits == 64};
    if (it.is_output)
        sim_parser_fail(p, line, "a result needs a register");
    if (!sim_number_convert(term.number, type, &constant.value))
        sim_parser_fail(p, line, "this constant cannot be a .%s operand", sim_types[type].name);
    return (sim_operand){.slot = sim_slot_for(p, constant),
                         .bits = (uint8_t)bits,
                         .is_wide = constant.is_wide,
                         .negated = term.negated};
}

sim_operand sim_operand_input(sim_parser *p, int line, sim_term term, sim_type type)
{
    return bind_term(p, line, term, type, (item){0});
}

static void add(binder *b, bool is_output, sim_operand operand)
{
    if (is_output)
        b->outputs[b->instruction->output_count++] = operand;
    else
        b->inputs[b->instruction->input_count++] = operand;
}

/* Binds a special register or a variable's address, if the term is one. */
static bool bind_symbol(binder *b, sim_term term, sim_type type)
{
    if (term.name.kind == SIM_TOKEN_END)
        return false;
    const sim_symbol *symbol = sim_symbol_find(b->p, b->p->scope, term.name);
    sim_preset preset = {.kind = SIM_ADDRESS, .value = term.number.bits};
    if (symbol && symbol->kind == SIM_VARIABLE)
        preset.variable = symbol->variable;
    else if (symbol || !find_special(term.name, &preset))
        return false;
    if (sim_types[type].kind == SIM_FLOAT || type == SIM_PRED)
        sim_parser_fail(b->p, term.name.line, "%s is an integer",
                        sim_token_string(b->p, term.name));
    if (preset.kind == SIM_SPECIAL && preset.special >= SIM_CLOCK) {
        sim_spelling *clock = TW_COPY_ARRAY(b->p->c, sim_spelling, b->instruction->spelling, 1);
        clock->form = &sim_clock_form;
        b->instruction->spelling = clock;
    }
    preset.is_wide = sim_types[type].bits == 64;
    add(b, false,
        (sim_operand){.slot = sim_slot_for(b->p, preset),
                      .bits = (uint8_t)sim_types[type].bits,
                      .is_wide = preset.is_wide});
    return true;
}

static void bind_address(binder *b, const sim_written *written, sim_space space)
{
    sim_parser *p = b->p;
    sim_instruction *instruction = b->instruction;
    sim_term term = written->terms[0];
    if (written->shape != SIM_BRACKETED || term.name.kind == SIM_TOKEN_END ||
        term.number.type != SIM_S64)
        sim_parser_fail(p, instruction->line, "expected an address, as in [base+offset]");
    sim_operand operand = {.bits = 64, .offset = (int64_t)term.number.bits};
    const sim_symbol *symbol = find_declared(p, term.name);
    if (symbol->kind == SIM_VARIABLE) {
        const sim_variable *variable = symbol->variable;
        if (space && space != (variable->is_parameter ? SIM_PARAM : variable->space))
            sim_parser_fail(p, instruction->line, "%s is not in .%s memory", variable->name,
                            sim_word_text(space));
        if (space == instruction->space)
            instruction->space = variable->space;
        operand.slot = sim_slot_for(
            p, (sim_preset){.kind = SIM_ADDRESS, .is_wide = true, .variable = variable});
    } else {
        bool may_be_short = space == SIM_SHARED || space == SIM_LOCAL || space == SIM_PARAM;
        operand.bits = may_be_short && sim_types[symbol->type].bits == 32 ? 32 : 64;
        sim_type type = operand.bits == 32 ? SIM_U32 : SIM_U64;
        operand.slot = bind_register(p, (sim_term){.name = term.name}, type, (item){0}).slot;
    }
    operand.is_wide = operand.bits == 64;
    add(b, false, operand);

    const sim_spelling *s = instruction->spelling;
    int size = s->has[SIM_M8N8] ? 0 : s->bits / 8 * s->vector;
    if ((space == SIM_SHARED || space == SIM_GENERIC) && size && size < p->module->shared_grain)
        p->module->shared_grain = size;
}

static sim_space space_of_item(const sim_instruction *instruction, item it)
{
    if (it.kind == ADDRESS)
        return instruction->space;
    return it.kind == SHARED_ADDRESS ? SIM_SHARED : SIM_GLOBAL;
}

static void bind_box(binder *b, const sim_written *written)
{
    bind_address(b, written, SIM_GENERIC);
    for (int i = 1; i < written->count; i++)
        add(b, false, sim_operand_input(b->p, b->instruction->line, written->terms[i], SIM_S32));
}

static void bind_tensor_address(binder *b, const sim_written *written)
{
    sim_term term = written->terms[0];
    if (written->count != 1 || term.name.kind == SIM_TOKEN_END || term.number.type != SIM_S64)
        sim_parser_fail(b->p, b->instruction->line, "expected an address, as in [base+offset]");
    sim_operand operand = bind_register(b->p, (sim_term){.name = term.name}, SIM_U32, (item){0});
    operand.offset = (int64_t)term.number.bits;
    add(b, false, operand);
}

static sim_type untyped(int bits)
{
    return bits == 8 ? SIM_B8 : bits == 16 ? SIM_B16 : bits == 32 ? SIM_B32 : SIM_NO_TYPE;
}

static sim_type type_of(binder *b, item it, const sim_written *written)
{
    const sim_spelling *s = b->instruction->spelling;
    if (!it.length) {
        sim_type part = untyped(s->bits / written->count);
        if (!part || (written->count != 2 && written->count != 4))
            sim_parser_fail(b->p, b->instruction->line, "%d equal registers cannot make %d bits",
                            written->count, s->bits);
        return part;
    }
    if (it.kind == SIZE) {
        sim_token name = written->terms[0].name;
        return name.size && find_declared(b->p, name)->type == SIM_PRED ? SIM_PRED : SIM_U32;
    }
    return it.type;
}

static void bind_values(binder *b, item it, const sim_written *written)
{
    int line = b->instruction->line;
    int length = it.length > 0 ? it.length : written->count;
    bool is_pair = written->shape == SIM_PAIR;
    if (written->shape == SIM_BRACKETED || (is_pair && !it.has_second) ||
        written->count - is_pair != length)
        sim_parser_fail(b->p, line, "expected an operand of %d value%s", length,
                        length == 1 ? "" : "s");
    sim_type type = type_of(b, it, written);
    for (int i = 0; i < length; i++) {
        if (!it.may_be_symbol || !bind_symbol(b, written->terms[i], type))
            add(b, it.is_output, bind_term(b->p, line, written->terms[i], type, it));
    }
    if (is_pair)
        add(b, true, bind_term(b->p, line, written->terms[1], SIM_PRED, it));
}

static void bind_label(binder *b, const sim_written *written, bool wants_list)
{
    sim_parser *p = b->p;
    if (written->shape != SIM_PLAIN || written->terms[0].name.kind == SIM_TOKEN_END)
        sim_parser_fail(p, b->instruction->line, "expected a label");
    TW_PUSH(p->c, &p->jumps,
            (sim_jump){p->module->code.count, p->scope, written->terms[0].name, wants_list});
}

void sim_operands_bind(sim_parser *p, sim_instruction *instruction, const sim_written *written)
{
    binder b;
    b.p = p;
    b.instruction = instruction;
    const sim_spelling *s = instruction->spelling;
    for (int i = 0; i < s->item_count; i++) {
        item it = s->items[i];
        switch (it.kind) {
        case CARRY:
            add(&b, it.is_output, (sim_operand){.slot = SIM_CARRY, .bits = 1});
            break;
        case POLICY:
            if (s->has[SIM_CACHE_HINT])
                sim_operand_input(p, instruction->line, written++->terms[0], SIM_B64);
            break;
        case LABEL:
        case LABELS:
            bind_label(&b, written++, it.kind == LABELS);
            break;
        case ADDRESS:
        case SHARED_ADDRESS:
        case GLOBAL_ADDRESS:
            if (written->count > 1)
                sim_parser_fail(p, instruction->line, "this address takes no coordinates");
            bind_address(&b, written++, space_of_item(instruction, it));
            break;
        case BOX:
            bind_box(&b, written++);
            break;
        case TENSOR_ADDRESS:
            bind_tensor_address(&b, written++);
            break;
        case VALUES:
        case SIZE:
            bind_values(&b, it, written++);
            break;
        }
    }
    instruction->outputs = TW_COPY_ARRAY(p->c, sim_operand, b.outputs, instruction->output_count);
    instruction->inputs = TW_COPY_ARRAY(p->c, sim_operand, b.inputs, instruction->input_count);
    const char *fault = s->form->refuse ? s->form->refuse(instruction) : NULL;
    if (fault)
        sim_parser_fail(p, instruction->line, "%s", fault);
}
