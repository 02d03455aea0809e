#include "device/races/races.h"

#include "base/status.h"
#include "device/races/history.h"
#include "device/races/shadow.h"
#include "device/races/turns.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERDICT_COUNT = 256,
    LANES_AT_ONCE = 16
};

typedef struct tw_watched_program {
    tw_turn *turn;
    uint32_t number;
    uint32_t epoch;
    tw_knowledge *known;
    /* The release that ends its epoch, if it has done nothing since. */
    const char *release_site;
    const void *release_address;
} tw_watched_program;

/* A touch that was found to have no rival. */
typedef struct {
    uint64_t stamp;
    const char *site;
    uint32_t past;
    uint32_t next;
    bool repeats;
} verdict;

typedef struct tw_races {
    tw_launch *launch;
    tw_cpu_entry *entry;
    tw_turns turns;
    tw_watched_program *running;
    int height;
    tw_shadow_memory shadow; /* holds the number of each byte's history */
    tw_histories histories;
    tw_table released; /* the knowledge left at each address */
    uint64_t stamps;   /* how many have been given out */
    uint64_t stamp;    /* of the running program's epoch */
    verdict verdicts[VERDICT_COUNT];
    tw_race race; /* has no site until one is found */
} tw_races;

/* One call of tw_cpu_watch. */
typedef struct {
    tw_races *races;
    const tw_watched *access;
    tw_touch touch;
    uint64_t stamp;
} inquiry;

static bool fail_memory(tw_races *races)
{
    tw_launch_fail(races->launch, TW_ERROR_MEMORY,
                   "out of memory while checking for races; check only \"bounds\", or a smaller "
                   "launch");
    return false;
}

static tw_race_side side_of(const tw_races *races, const char *site, int64_t program)
{
    const int32_t *grid = races->launch->grid;
    return (tw_race_side){
        .site = site,
        .program = {program % grid[0], program / grid[0] % grid[1], program / grid[0] / grid[1]},
    };
}

/* The lane is the first from `lane` on that holds the byte. */
static bool fail_race(const inquiry *q, const tw_history *rival, int64_t lane, const char *byte)
{
    tw_races *races = q->races;
    const tw_watched *access = q->access;
    if (!tw_launch_fail(races->launch, TW_ERROR_FAULT, "two programs race"))
        return false;
    lane += (byte - access->addresses[lane]) / access->size;
    races->race = (tw_race){
        .stopped = side_of(races, access->site, q->touch.program),
        .earlier = side_of(races, rival->site, rival->program),
        .lane = lane,
        .address = (uintptr_t)access->addresses[lane],
        .shared_byte = (uintptr_t)byte,
    };
    return false;
}

/* Updates the history of `size` bytes at `at`, which lie in a run that starts at `lane`. Returns 0
   on a failure. */
static uint32_t touch_bytes(const inquiry *q, uint32_t past, int64_t lane, const char *at,
                            size_t size)
{
    tw_races *races = q->races;
    const tw_watched *access = q->access;
    const char *stored = NULL;
    if (past && q->touch.kind == TW_TOUCH_STORE &&
        races->histories.items[past].latest[TW_TOUCH_STORE])
        stored = access->values + lane * access->size + (at - access->addresses[lane]);
    bool repeats = stored && memcmp(at, stored, size) == 0;

    verdict *known = &races->verdicts[(past ^ (uintptr_t)access->site) % VERDICT_COUNT];
    if (known->stamp == q->stamp && known->site == access->site && known->past == past &&
        known->repeats == repeats)
        return known->next;
    const tw_history *rival = tw_history_rival(&races->histories, past, &q->touch, repeats);
    if (rival) {
        while (stored && !repeats && *at == *stored++)
            at++;
        return fail_race(q, rival, lane, at);
    }
    uint32_t next = tw_history_extend(&races->histories, past, &q->touch, repeats);
    if (!next)
        return fail_memory(races);
    *known = (verdict){q->stamp, access->site, past, next, repeats};
    return next;
}

static bool touch_run(const inquiry *q, int64_t lane, int64_t count)
{
    const char *at = q->access->addresses[lane];
    const char *end = at + count * q->access->size;
    while (at < end) {
        tw_cells cells = tw_shadow_cells(&q->races->shadow, (uintptr_t)at, (size_t)(end - at));
        if (!cells.count)
            return fail_memory(q->races);
        for (size_t first = 0, last = 0; first < cells.count; first = last) {
            uint32_t past = cells.numbers[first];
            while (last < cells.count && cells.numbers[last] == past)
                last++;
            size_t size = (last - first) << cells.shift;
            uint32_t next = touch_bytes(q, past, lane, at, size);
            if (!next)
                return false;
            for (size_t i = first; i < last; i++)
                cells.numbers[i] = next;
            at += size;
        }
    }
    return true;
}

/* Whether that many lanes are live, and each lies right after the one before it. */
static inline bool continue_run(const tw_watched *access, int64_t lane, int count)
{
    uintptr_t gaps = 0;
    uint8_t live = 1;
    for (int i = 0; i < count; i++) {
        uintptr_t step =
            (uintptr_t)access->addresses[lane + i] - (uintptr_t)access->addresses[lane + i - 1];
        gaps |= step ^ (uintptr_t)access->size;
    }
    for (int i = 0; i < count; i++)
        live &= access->mask[lane + i];
    return live && !gaps;
}

static int64_t end_of_run(const tw_watched *access, int64_t lane)
{
    int64_t end = lane + 1;
    if (end == access->count || !continue_run(access, end, 1))
        return end;
    while (end + LANES_AT_ONCE <= access->count && continue_run(access, end, LANES_AT_ONCE))
        end += LANES_AT_ONCE;
    while (end < access->count && continue_run(access, end, 1))
        end++;
    return end;
}

static bool touch_lanes(tw_races *races, const tw_watched *access)
{
    static const tw_touch_kind kinds[] = {
        [TW_FAULT_LOAD] = TW_TOUCH_LOAD,
        [TW_FAULT_STORE] = TW_TOUCH_STORE,
        [TW_FAULT_ATOMIC] = TW_TOUCH_ATOMIC,
    };
    const tw_watched_program *program = races->running;
    inquiry q = {
        .races = races,
        .access = access,
        .touch.kind = kinds[access->kind],
        .touch.site = access->site,
        .touch.program = program->number,
        .touch.epoch = program->epoch,
        .touch.known = program->known,
        .touch.height = races->height,
        .touch.observes = access->traits & TW_WATCH_OBSERVES,
        .touch.rest_are_final = !races->launch->queue && !races->released.count,
        .touch.first_of_its_own = races->histories.count,
        /* A store must tell its own lanes from those of its last trip. */
        .stamp = access->kind == TW_FAULT_STORE ? ++races->stamps : races->stamp,
    };
    for (int64_t lane = 0, end = 0; lane < access->count; lane = end) {
        end = access->mask[lane] ? end_of_run(access, lane) : lane + 1;
        if (access->mask[lane] && !touch_run(&q, lane, end - lane))
            return false;
    }
    return true;
}

static bool acquire(tw_races *races, const tw_watched *access)
{
    for (int64_t lane = 0; lane < access->count; lane++) {
        tw_knowledge *left = tw_table_get(&races->released, (uintptr_t)access->addresses[lane]);
        if (access->mask[lane] && left &&
            !tw_knowledge_join(&races->running->known, races->height, left))
            return fail_memory(races);
    }
    return true;
}

/* A compare-and-swap that fails writes nothing, and so releases nothing. */
static bool will_write(const tw_watched *access, int64_t lane)
{
    return access->mask[lane] &&
           (!access->values || memcmp(access->addresses[lane], access->values + lane * access->size,
                                      (size_t)access->size) == 0);
}

static bool release(tw_races *races, const tw_watched *access)
{
    tw_watched_program *program = races->running;
    for (int64_t lane = 0; lane < access->count; lane++) {
        if (!will_write(access, lane))
            continue;
        void **place = tw_table_place(&races->released, (uintptr_t)access->addresses[lane]);
        if (!place ||
            !tw_knowledge_add(&program->known, races->height, program->number, program->epoch))
            return fail_memory(races);
        tw_knowledge *left = *place;
        bool is_joined = tw_knowledge_join(&left, races->height, program->known);
        *place = left;
        if (!is_joined)
            return fail_memory(races);
        program->release_site = access->site;
        program->release_address = access->count == 1 ? access->addresses[0] : NULL;
    }
    return true;
}

/* A loop that polls stays in one epoch, or waiting would use up memory. */
static void advance_epoch(tw_races *races, const tw_watched *access)
{
    tw_watched_program *program = races->running;
    if (!program->release_site ||
        (program->release_site == access->site && program->release_address == access->addresses[0]))
        return;
    program->release_site = NULL;
    program->epoch += program->epoch < UINT32_MAX;
    races->stamp = ++races->stamps;
}

int64_t tw_cpu_watch(tw_cpu_context *context, const tw_watched *access)
{
    tw_races *races = context->worker->launch->races;
    if (tw_launch_has_failed(races->launch))
        return 1;
    advance_epoch(races, access);
    if (access->traits & TW_WATCH_ACQUIRES && !acquire(races, access))
        return 1;
    if (access->traits & TW_WATCH_MAY_RACE && !touch_lanes(races, access))
        return 1;
    return access->traits & TW_WATCH_RELEASES && !release(races, access);
}

tw_watched_program *tw_races_give_way(tw_races *races)
{
    tw_watched_program *program = races->running;
    tw_turn_end(&races->turns);
    return program;
}

void tw_races_resume(tw_races *races, tw_watched_program *program)
{
    tw_turn_take(&races->turns, program->turn);
    races->running = program;
    races->stamp = ++races->stamps;
}

static void run_in_turn(const uint64_t *arguments, tw_cpu_context *context, void *scratch,
                        int64_t x_begin, int64_t x_end, int64_t y, int64_t z)
{
    tw_launch *launch = context->worker->launch;
    tw_races *races = launch->races;
    tw_turn turn = {.called = PTHREAD_COND_INITIALIZER};
    for (int64_t x = x_begin; x < x_end && !tw_launch_has_failed(launch); x++) {
        tw_watched_program program = {
            .turn = &turn,
            .number = (uint32_t)(x + launch->grid[0] * (y + launch->grid[1] * z)),
            .epoch = 1,
        };
        tw_races_resume(races, &program);
        races->entry(arguments, context, scratch, x, x + 1, y, z);
        tw_knowledge_release(program.known, races->height);
        races->running = NULL;
        tw_turn_end(&races->turns);
    }
    pthread_cond_destroy(&turn.called);
}

tw_status tw_races_begin(tw_launch *launch, const char *kernel)
{
    uint64_t plane = (uint64_t)launch->grid[0] * (uint64_t)launch->grid[1];
    if (plane > UINT32_MAX / (uint64_t)launch->grid[2])
        return tw_fail(TW_ERROR_LIMIT,
                       "%s: races are checked among fewer than 2^32 programs; check only "
                       "\"bounds\", or a smaller grid",
                       kernel);
    tw_races *races = malloc(sizeof *races);
    if (!races)
        return tw_fail_memory();
    *races = (tw_races){
        .launch = launch,
        .entry = launch->entry,
        .turns.lock = PTHREAD_MUTEX_INITIALIZER,
        .height = tw_knowledge_height(plane * (uint64_t)launch->grid[2]),
    };
    launch->races = races;
    launch->entry = run_in_turn;
    return TW_OK;
}

tw_status tw_races_end(tw_launch *launch)
{
    tw_races *races = launch->races;
    tw_status status =
        races->race.stopped.site ? tw_race_report(&races->race, launch->arguments) : TW_OK;
    for (size_t i = 0; i < races->released.capacity; i++)
        tw_knowledge_release(races->released.entries[i].value, races->height);
    free(races->released.entries);
    free(races->histories.items);
    tw_shadow_free(&races->shadow);
    pthread_mutex_destroy(&races->turns.lock);
    launch->entry = races->entry;
    launch->races = NULL;
    free(races);
    return status;
}
