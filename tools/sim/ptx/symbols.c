/* Scopes, and the slots of a function's register file. */
#include "base/text.h"
#include "ptx/parser.h"

#include <string.h>

void sim_scope_open(sim_parser *p)
{
    sim_parser_enter(p);
    sim_scope *scope = TW_NEW(p->c, sim_scope);
    scope->parent = p->scope;
    p->scope = scope;
}

void sim_scope_close(sim_parser *p)
{
    p->scope = p->scope->parent;
    p->depth--;
}

static sim_symbol *add(sim_parser *p, sim_scope *scope, sim_token name, sim_symbol symbol)
{
    if (symbol.kind == SIM_REGISTER)
        symbol.number = sim_slot_add(p, sim_types[symbol.type].bits);
    sim_symbol *kept = TW_COPY_ARRAY(p->c, sim_symbol, &symbol, 1);
    tw_map_put(p->c, &scope->symbols, name.text, name.size, kept);
    return kept;
}

sim_symbol *sim_symbol_define(sim_parser *p, sim_token name, sim_symbol symbol)
{
    if (tw_map_get(&p->scope->symbols, name.text, name.size))
        sim_parser_fail(p, name.line, "%s is defined twice", sim_token_string(p, name));
    return add(p, p->scope, name, symbol);
}

/* A range is filed under its stem and a bracket, as it is written. Its registers get slots only
   when they are used. */
void sim_symbol_define_range(sim_parser *p, sim_token stem, sim_type type, uint32_t length)
{
    stem.text = tw_format(p->c, "%s<", sim_token_string(p, stem));
    stem.size++;
    sim_symbol_define(p, stem,
                      (sim_symbol){.kind = SIM_REGISTER_RANGE, .type = type, .number = length});
}

static const sim_symbol *range_holding(const sim_scope *scope, sim_token name)
{
    char key[128];
    size_t stem = name.size;
    uint64_t index = 0;
    for (uint64_t unit = 1; stem > 1 && unit < UINT32_MAX; unit *= 10, stem--) {
        char digit = name.text[stem - 1];
        if (digit < '0' || digit > '9')
            break;
        index += unit * (uint64_t)(digit - '0');
    }
    if (stem == name.size || stem >= sizeof key || (name.text[stem] == '0' && stem + 1 < name.size))
        return NULL;
    memcpy(key, name.text, stem);
    key[stem] = '<';
    const sim_symbol *range = tw_map_get(&scope->symbols, key, stem + 1);
    return range && index < range->number ? range : NULL;
}

sim_symbol *sim_symbol_find(sim_parser *p, sim_scope *scope, sim_token name)
{
    for (; scope; scope = scope->parent) {
        sim_symbol *symbol = tw_map_get(&scope->symbols, name.text, name.size);
        if (symbol)
            return symbol;
        const sim_symbol *range = range_holding(scope, name);
        if (range)
            return add(p, scope, name, (sim_symbol){.kind = SIM_REGISTER, .type = range->type});
    }
    return NULL;
}

uint32_t sim_slot_add(sim_parser *p, int bits)
{
    sim_storage storage = bits == 1 ? SIM_ONE_BIT : bits == 64 ? SIM_TWO_WORDS : SIM_ONE_WORD;
    TW_PUSH(p->c, &p->function->registers, storage);
    return (uint32_t)p->function->registers.count - 1;
}

uint32_t sim_slot_for(sim_parser *p, sim_preset preset)
{
    uint64_t key[] = {preset.kind, preset.is_wide, preset.special, (uintptr_t)preset.variable,
                      preset.value};
    uintptr_t known = (uintptr_t)tw_map_get(&p->presets, key, sizeof key);
    if (known)
        return (uint32_t)known;
    preset.slot = sim_slot_add(p, preset.is_wide ? 64 : 32);
    TW_PUSH(p->c, &p->function->presets, preset);
    tw_map_put(p->c, &p->presets, key, sizeof key, (void *)(uintptr_t)preset.slot);
    return preset.slot;
}
