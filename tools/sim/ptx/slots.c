/* Lets short-lived registers share slots, so that a warp's registers stay in the host's cache.

   A register can share if it is first mentioned by an unconditional write and nothing jumps from
   outside to between that and its last mention. No lane can then read what another register left
   in the slot, so a read of a register that was never written is still seen. */
#include "ptx/parser.h"

enum {
    MAX_LANDINGS_CHECKED = 256
};

typedef struct {
    bool is_seen;
    bool is_private;
    bool has_slot;
    bool lingers;
    int first;
    int last;
    uint32_t slot;
} lifetime;

/* An instruction that is jumped to, and the span of those that jump there. */
typedef struct {
    int lowest_source;
    int highest_source;
    bool is_target;
    int next_target; /* after this instruction, or the function's end */
} landing;

typedef TW_LIST(uint32_t) slot_list;

typedef struct {
    sim_parser *p;
    sim_function *function;
    sim_instruction *code; /* the function's own */
    int length;
    lifetime *lifetimes;
    landing *landings;
    slot_list unused[SIM_STORAGE_COUNT];
    uint32_t next_slot;
} allocator;

static void mention(allocator *a, const sim_operand *operand, int at, bool is_whole_write)
{
    lifetime *life = &a->lifetimes[operand->slot];
    if (!life->is_seen) {
        life->is_seen = true;
        life->first = at;
        life->is_private |= !is_whole_write;
    }
    life->last = at;
    life->lingers |= operand->lingers;
    life->is_private |= operand->lingers;
}

static void keep_private(allocator *a, const sim_passed_list *list)
{
    for (int i = 0; i < list->count; i++)
        a->lifetimes[list->items[i].operand.slot].is_private = true;
}

static void add_jump(allocator *a, int source, int target)
{
    landing *to = &a->landings[target];
    if (!to->is_target)
        to->lowest_source = source;
    to->is_target = true;
    to->highest_source = source;
}

static void survey(allocator *a)
{
    a->lifetimes[SIM_SINK].is_private = true;
    keep_private(a, &a->function->parameters);
    keep_private(a, &a->function->results);
    for (int at = 0; at < a->length; at++) {
        const sim_instruction *instruction = &a->code[at];
        if (instruction->is_guarded)
            mention(a, &instruction->guard, at, false);
        for (int i = 0; i < instruction->input_count; i++)
            mention(a, &instruction->inputs[i], at, false);
        for (int i = 0; i < instruction->output_count; i++)
            mention(a, &instruction->outputs[i], at, !instruction->is_guarded);
        for (int i = 0; i < instruction->target_count; i++)
            add_jump(a, at, instruction->targets[i] - a->function->begin);
        if (instruction->call) {
            keep_private(a, &instruction->call->arguments);
            keep_private(a, &instruction->call->results);
        }
    }
    for (int at = a->length - 1, next = a->length; at >= 0; at--) {
        a->landings[at].next_target = next;
        next = a->landings[at].is_target ? at : next;
    }
}

static bool may_be_entered_midway(const allocator *a, const lifetime *life)
{
    int checked = 0;
    for (int at = a->landings[life->first].next_target; at <= life->last;
         at = a->landings[at].next_target) {
        const landing *to = &a->landings[at];
        if (to->lowest_source < life->first || to->highest_source > life->last ||
            ++checked > MAX_LANDINGS_CHECKED)
            return true;
    }
    return false;
}

static uint32_t slot_of(allocator *a, uint32_t number)
{
    lifetime *life = &a->lifetimes[number];
    if (life->has_slot)
        return life->slot;
    sim_storage storage = a->function->registers.items[number];
    slot_list *unused = &a->unused[storage];
    life->is_private = life->is_private || !life->is_seen || may_be_entered_midway(a, life);
    life->has_slot = true;
    if (!life->is_private && unused->count) {
        life->slot = unused->items[--unused->count];
    } else {
        life->slot = a->next_slot;
        a->next_slot += storage == SIM_TWO_WORDS ? 2 : 1;
    }
    return life->slot;
}

static void renumber(allocator *a, sim_operand *operand, int at)
{
    uint32_t number = operand->slot;
    lifetime *life = &a->lifetimes[number];
    operand->slot = slot_of(a, number);
    a->code[at].is_watched |= life->lingers;
    if (!life->is_private && life->last == at) {
        TW_PUSH(a->p->c, &a->unused[a->function->registers.items[number]], life->slot);
        life->last = -1;
    }
}

static void renumber_passed(allocator *a, sim_passed_list *list)
{
    for (int i = 0; i < list->count; i++)
        list->items[i].operand.slot = slot_of(a, list->items[i].operand.slot);
}

static void renumber_instruction(allocator *a, int at)
{
    sim_instruction *instruction = &a->code[at];
    /* Every output gets its slot before the instruction gives any back. */
    for (int i = 0; i < instruction->output_count; i++)
        slot_of(a, instruction->outputs[i].slot);
    for (int i = 0; i < instruction->output_count; i++)
        renumber(a, &instruction->outputs[i], at);
    for (int i = 0; i < instruction->input_count; i++)
        renumber(a, &instruction->inputs[i], at);
    if (instruction->is_guarded)
        renumber(a, &instruction->guard, at);
    if (instruction->call) {
        renumber_passed(a, &instruction->call->arguments);
        renumber_passed(a, &instruction->call->results);
    }
}

uint32_t sim_function_assign_slots(sim_parser *p, sim_function *function, uint32_t first)
{
    if (!function->is_defined)
        return first;
    allocator a = {.p = p, .function = function, .next_slot = first};
    a.code = p->module->code.items + function->begin;
    a.length = function->end - function->begin;
    a.lifetimes = TW_NEW_ARRAY(p->c, lifetime, function->registers.count);
    a.landings = TW_NEW_ARRAY(p->c, landing, a.length);
    survey(&a);
    for (int i = 0; i < function->presets.count; i++)
        function->presets.items[i].slot = slot_of(&a, function->presets.items[i].slot);
    renumber_passed(&a, &function->parameters);
    renumber_passed(&a, &function->results);
    for (int at = 0; at < a.length; at++)
        renumber_instruction(&a, at);
    return a.next_slot;
}
