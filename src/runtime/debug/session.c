#include "runtime/debug/session.h"

#include "base/environment.h"
#include "runtime/debug/plain.h"
#include "runtime/debug/site.h"
#include "runtime/profile/hooks.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    FIRST_TO_ARRIVE,
    EVERY_PROGRAM,
    ONE_PROGRAM
} choice;

/* A breakpoint, and the program that reached it first. */
typedef struct {
    const char *site;
    int64_t program[3];
} claim;

typedef struct {
    tw_viewer viewer; /* first, as the device hands it back */
    tw_debugger debugger;
    const tw_frame *frame;
    choice choice;
    int64_t chosen[3];

    pthread_mutex_t lock; /* held from a site's first operand to its last; guards the rest */
    tw_compiler arena;
    TW_LIST(claim) claims;
    bool is_stepping;
    int64_t stepped[3];
    bool has_ended;
    tw_status status;

    /* The site that is being shown. */
    tw_compiler site_arena;
    const tw_printed *printed;
    bool is_wanted;
    tw_site_operand *operands;
} session;

static pthread_mutex_t setting = PTHREAD_MUTEX_INITIALIZER;
static tw_debugger installed;

tw_status tw_debugger_set(const tw_debugger *debugger)
{
    if (debugger && debugger->size != sizeof *debugger)
        return tw_fail(TW_ERROR_VALUE, "a tw_debugger's `size` must be sizeof(tw_debugger)");
    pthread_mutex_lock(&setting);
    installed = debugger ? *debugger : (tw_debugger){0};
    pthread_mutex_unlock(&setting);
    return TW_OK;
}

static tw_debugger current_debugger(void)
{
    pthread_mutex_lock(&setting);
    tw_debugger debugger = installed;
    pthread_mutex_unlock(&setting);
    debugger.print = debugger.print ? debugger.print : tw_plain_print;
    debugger.stop = debugger.stop ? debugger.stop : tw_plain_stop;
    return debugger;
}

static tw_status read_choice(session *s)
{
    const char *text = tw_environment_text("TILEWRIGHT_BREAK_PROGRAM");
    if (!text || strcmp(text, "all") == 0) {
        s->choice = text ? EVERY_PROGRAM : FIRST_TO_ARRIVE;
        return TW_OK;
    }
    s->choice = ONE_PROGRAM;
    const char *at = text + strspn(text, "( ");
    for (int axis = 0; axis < 3 && isdigit((unsigned char)*at); axis++) {
        char *end = NULL;
        s->chosen[axis] = strtoll(at, &end, 10);
        at = end + strspn(end, ", )");
        if (!*at)
            return TW_OK;
    }
    return tw_fail(TW_ERROR_VALUE,
                   "TILEWRIGHT_BREAK_PROGRAM is '%s', but must be 'all' or a program, such as '3' "
                   "or '3,1,0'",
                   text);
}

static bool is_program(const session *s, const int64_t program[3])
{
    return memcmp(s->printed->program, program, sizeof s->printed->program) == 0;
}

static bool claims_breakpoint(session *s)
{
    for (int i = 0; i < s->claims.count; i++) {
        if (s->claims.items[i].site == s->printed->prefix)
            return is_program(s, s->claims.items[i].program);
    }
    const int64_t *program = s->printed->program;
    TW_PUSH(&s->arena, &s->claims,
            (claim){s->printed->prefix, {program[0], program[1], program[2]}});
    return true;
}

static void decide(tw_compiler *c, void *data)
{
    (void)c;
    session *s = data;
    int kind = tw_site_kind(s->printed->prefix);
    if (kind == TW_STOP_STEP)
        s->is_wanted = s->is_stepping && is_program(s, s->stepped);
    else if (kind == TW_SITE_PRINT || s->choice == EVERY_PROGRAM)
        s->is_wanted = true;
    else
        s->is_wanted = s->choice == ONE_PROGRAM ? is_program(s, s->chosen) : claims_breakpoint(s);
}

static bool is_last(const tw_printed *printed)
{
    return printed->operand + 1 >= printed->operand_count;
}

static void deliver(tw_compiler *c, session *s)
{
    tw_site_reader reader = {c, s->frame, s->printed->prefix, s->operands};
    if (tw_site_kind(reader.at) == TW_SITE_PRINT) {
        size_t count = 0;
        const tw_shown *const *pieces = tw_site_read_print(&reader, &count);
        s->has_ended = !s->debugger.print(s->debugger.data, pieces, count);
        return;
    }
    tw_stop stop = tw_site_read_stop(&reader);
    memcpy(stop.program, s->printed->program, sizeof stop.program);
    tw_resume resume = s->debugger.stop(s->debugger.data, &stop);
    s->has_ended = resume == TW_RESUME_QUIT;
    s->is_stepping = resume == TW_RESUME_STEP;
    memcpy(s->stepped, s->printed->program, sizeof s->stepped);
}

static void collect(tw_compiler *c, void *data)
{
    session *s = data;
    const tw_printed *printed = s->printed;
    if (printed->operand == 0)
        s->operands = TW_NEW_ARRAY(c, tw_site_operand, printed->operand_count);
    if (printed->operand_count)
        s->operands[printed->operand] = tw_site_keep_operand(c, printed);
    if (is_last(printed))
        deliver(c, s);
}

static bool show(tw_viewer *viewer, const tw_printed *printed)
{
    session *s = (session *)viewer;
    if (printed->operand == 0)
        pthread_mutex_lock(&s->lock);
    s->printed = printed;
    if (printed->operand == 0 && !s->has_ended)
        s->status = tw_compiler_run(&s->arena, decide, s);
    if (s->status == TW_OK && !s->has_ended && s->is_wanted)
        s->status = tw_compiler_run(&s->site_arena, collect, s);
    s->has_ended |= s->status != TW_OK;
    if (!is_last(printed))
        return true;
    bool goes_on = !s->has_ended;
    tw_compiler_free(&s->site_arena);
    s->site_arena = (tw_compiler){0};
    pthread_mutex_unlock(&s->lock);
    return goes_on;
}

tw_status tw_session_run(const tw_variant *variant, const int32_t grid[3], const tw_frame *frame)
{
    session s = {
        .viewer = {show},
        .debugger = current_debugger(),
        .frame = frame,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    tw_status status = read_choice(&s);
    tw_program *program = variant->compiled.program;
    if (status == TW_OK)
        status = tw_profile_is_on() ? tw_profile_launch(program, grid, frame->slots, &s.viewer)
                                    : tw_cpu_launch_viewed(program, grid, frame->slots, &s.viewer);
    pthread_mutex_destroy(&s.lock);
    tw_compiler_free(&s.arena);
    /* Only an arena can fail, perhaps on another thread. */
    return s.status != TW_OK ? tw_fail_memory() : status;
}
