/* Turns what the runtime does into records. A call that fails leaves none. */
#include "runtime/profile/records.h"

#include <math.h>

static void place_on(tw_account_key *key, const tw_gpu *gpu)
{
    key->device = (uint16_t)TW_CUDA(gpu->ordinal);
    if (gpu->driver->simulator.reset)
        key->flags |= TW_IS_SIMULATED;
}

static inline void describe_launch(tw_call_record *call, tw_program *program, const int32_t grid[3],
                                   const uint64_t *arguments, uint64_t *words)
{
    const tw_deciding_slots *deciding =
        program->origin ? tw_origin_deciding(program->origin) : NULL;
    call->key.kind = TW_PROFILE_KERNEL;
    call->key.program = program;
    if (!deciding)
        return;
    for (int axis = 0; axis < 3; axis++)
        call->key.grid[axis] = grid[axis];
    for (int i = 0; i < deciding->count; i++)
        words[i] = arguments[deciding->slots[i]];
    call->words = words;
    call->word_count = deciding->count;
}

tw_status tw_profile_launch(tw_program *program, const int32_t grid[3], const uint64_t *arguments,
                            tw_viewer *viewer)
{
    uint64_t words[TW_MAX_ARGUMENTS];
    tw_call_record call = {0};
    describe_launch(&call, program, grid, arguments, words);
    call.span.start = tw_ticks_now();
    tw_status status = viewer ? tw_cpu_launch_viewed(program, grid, arguments, viewer)
                              : tw_program_launch_at(program, grid, arguments, NULL);
    if (status == TW_OK && grid[0] && grid[1] && grid[2])
        tw_records_note(&call);
    return status;
}

static void describe_other(tw_call_record *call, tw_profile_kind kind, const char *name,
                           double bytes, double flops)
{
    call->key.kind = (uint8_t)kind;
    call->key.literal = name;
    call->work[TW_BYTES] = bytes;
    call->work[TW_FLOPS] = flops;
}

/* False for a command that only keeps order. */
static bool describe(tw_call_record *call, const tw_command *command, uint64_t *words)
{
    const tw_host_launch *launch = &command->as.launch;
    switch (command->kind) {
    case TW_COMMAND_SIMULATE:
    case TW_COMMAND_STAGE:
        place_on(&call->key, launch->gpu);
        describe_launch(call, launch->program, launch->grid, launch->arguments, words);
        return true;
    case TW_COMMAND_LAUNCH:
        describe_launch(call, launch->program, launch->grid, launch->arguments, words);
        return true;
    case TW_COMMAND_COPY:
        describe_other(call, TW_PROFILE_COPY, command->as.copy.name, (double)command->as.copy.bytes,
                       NAN);
        return true;
    case TW_COMMAND_PREFETCH:
        describe_other(call, TW_PROFILE_COPY, "prefetch", NAN, NAN);
        return true;
    case TW_COMMAND_REPLAY:
        describe_other(call, TW_PROFILE_GRAPH, "graph", NAN, NAN);
        return true;
    case TW_COMMAND_CALL:
        describe_other(call, TW_PROFILE_LIBRARY, command->as.call.name, NAN,
                       command->as.call.flops > 0 ? command->as.call.flops : NAN);
        return command->as.call.name != NULL;
    case TW_COMMAND_FOLLOW:
    case TW_COMMAND_STAMP:
    case TW_COMMAND_NOTHING:
        break;
    }
    return false;
}

tw_status tw_profile_command(const tw_command *command, const tw_placement *place)
{
    uint64_t words[TW_MAX_ARGUMENTS];
    tw_call_record call = {0};
    if (!describe(&call, command, words))
        return tw_command_perform(command, place);
    if (place) {
        place_on(&call.key, place->gpu);
        call.key.flags |= TW_IS_QUEUED;
        return tw_gpu_timing_run(command, place, &call);
    }
    call.span.start = tw_ticks_now();
    tw_status status = tw_command_perform(command, NULL);
    if (status == TW_OK)
        tw_records_note(&call);
    return status;
}

void tw_profile_note_compilation(tw_program *program, int64_t start)
{
    tw_records_note(&(tw_call_record){
        .key = {.program = program, .kind = TW_PROFILE_KERNEL, .flags = TW_IS_COMPILATION},
        .span.start = start,
    });
}

void tw_profile_note_allocation(const char *name, int device, size_t bytes, int64_t start)
{
    tw_call_record call = {.key.device = (uint16_t)device, .span.start = start};
    describe_other(&call, TW_PROFILE_ALLOCATION, name, (double)bytes, NAN);
    tw_records_note(&call);
}
