/* Where the runtime tells the profiler what it does. While none runs, each costs one test. */
#ifndef TW_RUNTIME_PROFILE_HOOKS_H
#define TW_RUNTIME_PROFILE_HOOKS_H

#include "device/site.h"
#include "runtime/stream/command.h"

#include <tilewright/profile.h>

extern _Atomic(tw_profile *) tw_running_profile __attribute__((visibility("hidden")));

static inline bool tw_profile_is_on(void)
{
    return __builtin_expect(atomic_load_explicit(&tw_running_profile, memory_order_relaxed) != NULL,
                            false);
}

/* The profiler's clock, in a unit of its own. */
int64_t tw_ticks_now(void);

/* tw_command_perform, timed. */
tw_status tw_profile_command(const tw_command *command, const tw_placement *place);
/* `viewer` is NULL unless the launch is under TRITON_INTERPRET. */
tw_status tw_profile_launch(tw_program *program, const int32_t grid[3], const uint64_t *arguments,
                            tw_viewer *viewer);

/* tw_program_launch, for a launch that is no command. */
static inline tw_status tw_launch_on_caller(tw_program *program, const int32_t grid[3],
                                            const uint64_t *arguments)
{
    return tw_profile_is_on() ? tw_profile_launch(program, grid, arguments, NULL)
                              : tw_program_launch_at(program, grid, arguments, NULL);
}

/* These began at the tick `start`, and have just ended. `name` is a literal. */
void tw_profile_note_compilation(tw_program *program, int64_t start);
void tw_profile_note_allocation(const char *name, int device, size_t bytes, int64_t start);

#endif
