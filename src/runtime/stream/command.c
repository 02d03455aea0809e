#include "runtime/stream/command.h"

#include "device/cuda/memory.h"
#include "device/cuda/work.h"
#include "device/host_copy.h"
#include "runtime/profile/hooks.h"
#include "runtime/stream/event.h"
#include "runtime/stream/recording.h"

#include <stdlib.h>
#include <string.h>
#include <tilewright/kernel.h>

enum {
    BRIEF_COPY_BYTES = 256 << 10
};

static bool is_launch(const tw_command *command)
{
    return command->kind == TW_COMMAND_LAUNCH || command->kind == TW_COMMAND_SIMULATE ||
           command->kind == TW_COMMAND_STAGE;
}

/* Staging changes the arguments, and a graph needs them again. */
static tw_status stage(tw_host_launch launch)
{
    uint64_t arguments[TW_MAX_ARGUMENTS];
    memcpy(arguments, launch.arguments,
           (size_t)launch.program->image.parameter_count * sizeof *arguments);
    launch.arguments = arguments;
    return tw_cuda_launch_staged(&launch);
}

static tw_status copy(const tw_command *command, const tw_placement *place)
{
    if (place)
        return tw_gpu_copy(place, command->as.copy.target, command->as.copy.source,
                           command->as.copy.bytes, command->as.copy.peer);
    tw_host_copy(command->as.copy.target, command->as.copy.source, command->as.copy.bytes);
    return TW_OK;
}

tw_status tw_command_perform(const tw_command *command, const tw_placement *place)
{
    const tw_host_launch *launch = &command->as.launch;
    switch (command->kind) {
    case TW_COMMAND_LAUNCH:
        return tw_program_launch_at(launch->program, launch->grid, launch->arguments, place);
    case TW_COMMAND_SIMULATE:
        return tw_cuda_launch_simulated(launch);
    case TW_COMMAND_STAGE:
        return stage(*launch);
    case TW_COMMAND_COPY:
        return copy(command, place);
    case TW_COMMAND_PREFETCH:
        return tw_gpu_prefetch(place, command->as.prefetch.data, command->as.prefetch.bytes,
                               command->as.prefetch.device);
    case TW_COMMAND_REPLAY:
        return command->as.replay.executable
                   ? tw_gpu_graph_launch(place, command->as.replay.executable)
                   : tw_recording_run(command->as.replay.recording, place);
    case TW_COMMAND_CALL:
        return command->as.call.run(&command->as.call, place);
    case TW_COMMAND_FOLLOW:
        return tw_mark_reach(command->as.awaited);
    case TW_COMMAND_STAMP:
        tw_event_stamp(command->as.event);
        break;
    case TW_COMMAND_NOTHING:
        break;
    }
    return TW_OK;
}

tw_status tw_command_run(const tw_command *command, const tw_placement *place)
{
    return tw_profile_is_on() ? tw_profile_command(command, place)
                              : tw_command_perform(command, place);
}

bool tw_command_is_brief(const tw_command *command)
{
    if (command->kind == TW_COMMAND_LAUNCH)
        return tw_program_is_brief(command->as.launch.program, command->as.launch.grid);
    if (command->kind == TW_COMMAND_COPY)
        return command->as.copy.bytes <= BRIEF_COPY_BYTES;
    if (command->kind == TW_COMMAND_CALL)
        return command->as.call.is_brief;
    return command->kind == TW_COMMAND_STAMP;
}

static tw_command *keep_launch(const tw_command *command)
{
    const tw_host_launch *launch = &command->as.launch;
    size_t argument_bytes = (size_t)launch->program->image.parameter_count * sizeof(uint64_t);
    size_t pointer_bytes = (size_t)launch->pointer_count * sizeof(tw_reach);
    size_t grid_bytes = 3 * sizeof *launch->grid;
    tw_command *kept = malloc(sizeof *kept + argument_bytes + pointer_bytes + grid_bytes);
    if (!kept)
        return NULL;
    char *tail = (char *)(kept + 1);
    *kept = *command;
    kept->as.launch.arguments = memcpy(tail, launch->arguments, argument_bytes);
    kept->as.launch.pointers = memcpy(tail + argument_bytes, launch->pointers, pointer_bytes);
    kept->as.launch.grid = memcpy(tail + argument_bytes + pointer_bytes, launch->grid, grid_bytes);
    tw_program_retain(launch->program);
    return kept;
}

static tw_command *keep_call(const tw_command *command)
{
    const tw_command_call *call = &command->as.call;
    struct {
        tw_command command;
        max_align_t data[];
    } *kept = malloc(sizeof *kept + call->size);
    if (!kept)
        return NULL;
    kept->command = *command;
    kept->command.as.call.data = memcpy(kept->data, call->data, call->size);
    if (call->retain)
        call->retain(call->data);
    return &kept->command;
}

tw_command *tw_command_keep(const tw_command *command)
{
    if (command->kind == TW_COMMAND_CALL)
        return keep_call(command);
    if (is_launch(command))
        return keep_launch(command);
    tw_command *kept = malloc(sizeof *kept);
    if (!kept)
        return NULL;
    *kept = *command;
    if (command->kind == TW_COMMAND_REPLAY) {
        tw_recording_retain(command->as.replay.recording);
        kept->as.replay.executable = NULL;
    } else if (command->kind == TW_COMMAND_STAMP) {
        tw_event_retain(command->as.event);
    }
    return kept;
}

void tw_command_empty(tw_command *command)
{
    if (is_launch(command))
        tw_program_release(command->as.launch.program);
    else if (command->kind == TW_COMMAND_REPLAY)
        tw_recording_release(command->as.replay.recording);
    else if (command->kind == TW_COMMAND_STAMP)
        tw_event_release(command->as.event);
    else if (command->kind == TW_COMMAND_CALL && command->as.call.release)
        command->as.call.release(command->as.call.data);
}

void tw_command_free(tw_command *command)
{
    if (command)
        tw_command_empty(command);
    free(command);
}

void tw_command_list_add(tw_command_list *list, tw_command *command)
{
    command->next = NULL;
    if (list->first)
        list->last->next = command;
    else
        list->first = command;
    list->last = command;
}

tw_command *tw_command_list_take(tw_command_list *list)
{
    tw_command *first = list->first;
    list->first = first->next;
    return first;
}
