/* What can only be settled once a function or the module has been read: jumps, calls, and where
   each kernel's registers and variables lie. */
#include "ptx/parser.h"

enum {
    FRAME_ALIGNMENT = 64
};

static const sim_symbol *find_label(sim_parser *p, sim_scope *scope, sim_token name, bool is_list)
{
    const sim_symbol *symbol = sim_symbol_find(p, scope, name);
    if (!symbol || symbol->kind != (is_list ? SIM_LABEL_LIST : SIM_LABEL))
        sim_parser_fail(p, name.line, "%s is not a %s", sim_token_string(p, name),
                        is_list ? "list of branch targets" : "label");
    return symbol;
}

void sim_function_resolve_jumps(sim_parser *p)
{
    for (int i = 0; i < p->jumps.count; i++) {
        const sim_jump *jump = &p->jumps.items[i];
        const sim_token *names = &jump->label;
        int count = 1;
        if (jump->wants_list) {
            const sim_symbol *list = find_label(p, jump->scope, jump->label, true);
            names = list->labels.items;
            count = list->labels.count;
        }
        sim_instruction *instruction = &p->module->code.items[jump->instruction];
        instruction->targets = TW_NEW_ARRAY(p->c, int, count);
        instruction->target_count = count;
        for (int k = 0; k < count; k++)
            instruction->targets[k] = (int)find_label(p, jump->scope, names[k], false)->number;
    }
}

static bool lists_agree(const sim_passed_list *given, const sim_passed_list *declared)
{
    if (given->count != declared->count)
        return false;
    for (int i = 0; i < given->count; i++) {
        /* A constant has no size of its own. */
        uint64_t size = given->items[i].size;
        if (size ? size != declared->items[i].size : declared->items[i].size > 8)
            return false;
    }
    return true;
}

static void check_call(sim_parser *p, const sim_instruction *instruction)
{
    const sim_call *call = instruction->call;
    const sim_function *callee = call->callee;
    if (!callee->is_defined && !sim_builtin_exists(callee))
        sim_parser_fail(p, instruction->line, "%s is declared but not defined", callee->name);
    if (callee->is_kernel || !lists_agree(&call->arguments, &callee->parameters) ||
        !lists_agree(&call->results, &callee->results))
        sim_parser_fail(p, instruction->line, "this call does not match the parameters of %s",
                        callee->name);
}

typedef enum {
    UNSEEN,
    ENTERED,
    FINISHED
} visit;

static void reach(sim_parser *p, sim_function *kernel, const sim_function *function, visit *visits)
{
    sim_parser_enter(p);
    visits[function->index] = ENTERED;
    TW_PUSH(p->c, &kernel->reached, function);
    for (int i = function->begin; i < function->end; i++) {
        const sim_instruction *instruction = &p->module->code.items[i];
        const sim_function *callee = instruction->call ? instruction->call->callee : NULL;
        if (callee && visits[callee->index] == ENTERED)
            sim_parser_fail(p, instruction->line, "%s calls itself; recursion is not simulated",
                            callee->name);
        if (callee && visits[callee->index] == UNSEEN)
            reach(p, kernel, callee, visits);
    }
    visits[function->index] = FINISHED;
    p->depth--;
}

/* Gives each shared variable that the kernel can reach a non-zero address, for now any. */
static void mark_shared(sim_function *kernel)
{
    for (int f = 0; f < kernel->reached.count; f++) {
        const sim_function *function = kernel->reached.items[f];
        for (int i = 0; i < function->presets.count; i++) {
            const sim_variable *variable = function->presets.items[i].variable;
            if (variable && variable->space == SIM_SHARED)
                kernel->shared_addresses[variable->address] = 1;
        }
    }
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Each variable keeps the banks that it would have if all were packed. */
static void lay_out_shared(sim_parser *p, sim_function *kernel)
{
    const sim_module *module = p->module;
    kernel->shared_addresses = TW_NEW_ARRAY(p->c, uint32_t, module->shared.count);
    mark_shared(kernel);
    uint64_t end = SIM_RESERVED_SHARED;
    uint64_t dynamic_alignment = 16;
    for (int i = 0; i < module->shared.count; i++) {
        const sim_variable *variable = module->shared.items[i];
        if (!kernel->shared_addresses[i])
            continue;
        if (variable->is_dynamic) {
            if (variable->alignment > dynamic_alignment)
                dynamic_alignment = variable->alignment;
            continue;
        }
        kernel->shared_addresses[i] = (uint32_t)round_up(end, variable->alignment);
        TW_PUSH(p->c, &kernel->static_shared,
                (sim_extent){kernel->shared_addresses[i], (uint32_t)variable->size});
        end = kernel->shared_addresses[i] + variable->size + SIM_SHARED_GAP;
        kernel->static_shared_bytes =
            round_up(kernel->static_shared_bytes, variable->alignment) + variable->size;
    }
    bool is_specific = module->target.suffix == 'a';
    int most = is_specific ? module->target.chip->shared_bytes : SIM_SHARED_WITHOUT_OPT_IN;
    if (kernel->static_shared_bytes > (uint64_t)most)
        sim_parser_fail(p, module->code.items[kernel->begin].line,
                        "%s declares %llu bytes of shared memory, but its target allows %d",
                        kernel->name, (unsigned long long)kernel->static_shared_bytes, most);
    kernel->dynamic_shared_address = (uint32_t)round_up(end, dynamic_alignment);
    for (int i = 0; i < module->shared.count; i++) {
        if (module->shared.items[i]->is_dynamic)
            kernel->shared_addresses[i] = kernel->dynamic_shared_address;
    }
}

/* A kernel's slots and local memory follow those of all the functions that are not kernels. */
static void lay_out_frames(sim_parser *p)
{
    uint32_t slots = 0;
    uint64_t local_bytes = 0;
    for (int f = 0; f < p->module->functions.count; f++) {
        sim_function *function = p->module->functions.items[f];
        if (function->is_kernel)
            continue;
        function->return_slot = slots;
        slots = sim_function_assign_slots(p, function, slots + 1);
        function->local_base = local_bytes;
        local_bytes = round_up(local_bytes + function->local_bytes, FRAME_ALIGNMENT);
    }
    for (int f = 0; f < p->module->functions.count; f++) {
        sim_function *kernel = p->module->functions.items[f];
        if (!kernel->is_kernel)
            continue;
        kernel->slot_count = sim_function_assign_slots(p, kernel, slots);
        kernel->local_base = local_bytes;
    }
}

void sim_module_link(sim_parser *p)
{
    uint64_t constant_bytes = 0;
    for (int i = 0; i < p->module->globals.count; i++) {
        const sim_variable *variable = p->module->globals.items[i];
        constant_bytes += variable->space == SIM_CONST ? variable->size : 0;
    }
    if (constant_bytes > SIM_MAX_CONSTANT_BYTES)
        sim_parser_fail(p, 0, "a module has at most %d bytes of constants", SIM_MAX_CONSTANT_BYTES);
    for (int i = 0; i < p->module->code.count; i++) {
        if (p->module->code.items[i].call)
            check_call(p, &p->module->code.items[i]);
    }
    for (int f = 0; f < p->module->functions.count; f++) {
        sim_function *kernel = p->module->functions.items[f];
        if (!kernel->is_kernel || !kernel->is_defined)
            continue;
        reach(p, kernel, kernel, TW_NEW_ARRAY(p->c, visit, p->module->functions.count));
        lay_out_shared(p, kernel);
    }
    lay_out_frames(p);
}
