/* Branches, calls and the ends of threads. */
#include "ops/builtins.h"
#include "ops/tables.h"
#include "ops/warpgroup.h"
#include "run/async.h"
#include "run/tensor_memory.h"

#include <string.h>

static void check_uniform(const sim_step *step)
{
    if (step->spelling->mode == SIM_UNI && step->lanes != step->warp->path->lanes)
        sim_object(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                   "this is marked .uni, but of lanes 0x%08x only 0x%08x take it",
                   step->warp->path->lanes, step->lanes);
}

static void branch(const sim_step *step)
{
    check_uniform(step);
    sim_warp_jump(step->warp, step->lanes, step->instruction->targets[0]);
}

static sim_lanes lanes_like_the_first(const sim_row *row, sim_lanes lanes)
{
    sim_lanes same = 0;
    SIM_EACH_LANE (lane, lanes)
        same |= (sim_lanes)(row->u32[lane] == row->u32[sim_first_lane(lanes)]) << lane;
    return same;
}

static void branch_by_index(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    sim_require_defined(step, instruction->inputs, "the index of a branch");
    for (sim_lanes left = step->lanes; left;) {
        uint32_t index = sim_input(step, 0)->u32[sim_first_lane(left)];
        if (index >= (uint32_t)instruction->target_count)
            sim_fault(step, sim_first_lane(left), SIM_RULE_BAD_OPERAND,
                      "there are %d targets, so none numbered %u", instruction->target_count,
                      index);
        sim_step part = *step;
        part.lanes = lanes_like_the_first(sim_input(step, 0), left);
        check_uniform(&part);
        sim_warp_jump(step->warp, part.lanes, instruction->targets[index]);
        left &= ~part.lanes;
    }
}

static void end_threads(const sim_step *step)
{
    sim_warp *warp = step->warp;
    for (int i = 0; i < warp->copies.count; i++) {
        const sim_copy *copy = &warp->copies.items[i];
        sim_lanes lanes = copy->lanes & ~copy->tracked & step->lanes;
        if (lanes)
            sim_object(step, sim_first_lane(lanes), SIM_RULE_PENDING_AT_EXIT,
                       "the thread ends without having waited for the copy on PTX line %d",
                       copy->instruction->line);
    }
    sim_warpgroup_leave(step);
    if (step->lanes == warp->live && warp->block->live_warps == 1U << warp->index) {
        sim_warpgroups_check_at_exit(step);
        sim_queues_check_at_exit(step);
    }
    sim_warp_end_lanes(warp, step->lanes);
    if (warp->block->tensor && !warp->block->live_warps)
        sim_tensor_memory_leave(step);
}

/* A value of at most 64 bits on its way to or from a function. */
typedef struct {
    uint64_t bits;
    uint64_t undefined;
} parcel;

static uint64_t local_offset(const sim_warp *warp, const sim_passed *passed, unsigned lane)
{
    return lane * warp->launch->local_bytes + sim_local_address(passed->variable);
}

static parcel fetch(const sim_warp *warp, const sim_passed *from, unsigned lane)
{
    if (!from->variable)
        return (parcel){sim_row_get(sim_register(warp, &from->operand), &from->operand, lane),
                        sim_undefined_bits(warp, &from->operand, lane)};
    parcel value = {0};
    memcpy(&value.bits, warp->local + local_offset(warp, from, lane), from->size);
    memcpy(&value.undefined, warp->local_undefined + local_offset(warp, from, lane), from->size);
    return value;
}

static void deliver(const sim_step *step, const sim_passed *to, unsigned lane, parcel value)
{
    sim_warp *warp = step->warp;
    if (to->variable) {
        memcpy(warp->local + local_offset(warp, to, lane), &value.bits, to->size);
        memcpy(warp->local_undefined + local_offset(warp, to, lane), &value.undefined, to->size);
        return;
    }
    sim_row_set(sim_register(warp, &to->operand), &to->operand, lane, value.bits);
    warp->undefined[to->operand.slot] &= ~sim_lane_bit(lane);
    sim_undefined_mark(warp, &to->operand, lane, value.undefined, step->instruction->line);
}

static void pass(const sim_step *step, sim_lanes lanes, const sim_passed_list *from,
                 const sim_passed_list *to)
{
    sim_warp *warp = step->warp;
    for (int i = 0; i < from->count; i++) {
        size_t size = to->items[i].size;
        SIM_EACH_LANE (lane, lanes) {
            if (size <= sizeof(uint64_t)) {
                deliver(step, &to->items[i], lane, fetch(warp, &from->items[i], lane));
                continue;
            }
            uint64_t source = local_offset(warp, &from->items[i], lane);
            uint64_t target = local_offset(warp, &to->items[i], lane);
            memcpy(warp->local + target, warp->local + source, size);
            memcpy(warp->local_undefined + target, warp->local_undefined + source, size);
        }
    }
}

static void call_builtin(const sim_step *step)
{
    const sim_call *call = step->instruction->call;
    SIM_EACH_LANE (lane, step->lanes) {
        uint64_t arguments[SIM_MAX_BUILTIN_ARGUMENTS] = {0};
        for (int i = 0; i < call->arguments.count; i++) {
            parcel argument = fetch(step->warp, &call->arguments.items[i], lane);
            if (argument.undefined)
                sim_object(step, lane, SIM_RULE_UNDEFINED_VALUE, "argument %d of %s is undefined",
                           i + 1, call->callee->name);
            arguments[i] = argument.bits;
        }
        uint64_t result = sim_builtin_call(step, lane, arguments);
        if (call->results.count)
            deliver(step, call->results.items, lane, (parcel){.bits = result});
    }
}

static sim_row *return_addresses(const sim_warp *warp, const sim_function *function)
{
    return sim_register(warp, &(sim_operand){.slot = function->return_slot});
}

static void call(const sim_step *step)
{
    const sim_function *callee = step->instruction->call->callee;
    check_uniform(step);
    if (!callee->is_defined) {
        call_builtin(step);
        return;
    }
    pass(step, step->lanes, &step->instruction->call->arguments, &callee->parameters);
    SIM_EACH_LANE (lane, step->lanes)
        return_addresses(step->warp, callee)->s32[lane] = step->warp->path->next;
    sim_warp_jump(step->warp, step->lanes, callee->begin);
}

static void return_to_caller(const sim_step *step)
{
    const sim_function *function = step->instruction->function;
    check_uniform(step);
    if (function->is_kernel) {
        end_threads(step);
        return;
    }
    const sim_row *addresses = return_addresses(step->warp, function);
    for (sim_lanes left = step->lanes; left;) {
        sim_lanes lanes = lanes_like_the_first(addresses, left);
        int next = addresses->s32[sim_first_lane(lanes)];
        pass(step, lanes, &function->results, &step->warp->launch->code[next - 1].call->results);
        sim_warp_jump(step->warp, lanes, next);
        left &= ~lanes;
    }
}

static void trap(const sim_step *step)
{
    sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_TRAP, "the kernel gave up");
}

const sim_form sim_call_form = {"call", "", .execute = call};

const sim_form sim_control_forms[] = {
    {"bra ?uni", "label", .execute = branch},
    {"brx idx ?uni", "u32 labels", .execute = branch_by_index},
    {"ret ?uni", "", .execute = return_to_caller},
    {"exit", "", .execute = end_threads},
    {"trap", "", .execute = trap},
    {"brkpt", "", .execute = trap},
    {0},
};
