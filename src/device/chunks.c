/* Shares out programs that never wait for each other.

   Each thread has one contiguous share, the same from launch to launch and the same that PyTorch's
   loops would give it, so data stays in its cache. It claims shrinking chunks from the front of
   that share, and then from the back of the others. */
#include "device/launch.h"
#include "device/processor.h"
#include "device/system.h"

#include <stdalign.h>

enum {
    MAX_SHARES = 128,
    MAX_GRAINS = 1 << 30,
    GRAIN_NANOSECONDS = 1000, /* enough work to hide the cost of claiming it */
    LEAST_GRAINS_PER_SHARE = 4,
    CHUNK_DIVISOR = 4 /* a chunk is this fraction of what its share has left */
};

typedef struct {
    uint32_t begin;
    uint32_t end;
} grain_range;

/* A grain_range in one word. */
typedef struct {
    alignas(TW_CACHE_LINE) _Atomic uint64_t unclaimed;
} share;

typedef struct {
    tw_launch *launch;
    tw_visit *caller;
    uint64_t begin;
    uint64_t end;
    uint64_t grain; /* in programs */
    int share_count;
    float measured;
    share *shares;
} chunked_work;

static uint64_t range_word(uint64_t begin, uint64_t end)
{
    return end << 32 | begin;
}

static bool claim(share *from, bool from_front, grain_range *chunk)
{
    uint64_t word = atomic_load_explicit(&from->unclaimed, memory_order_relaxed);
    uint64_t rest;
    do {
        uint32_t begin = (uint32_t)word;
        uint32_t end = (uint32_t)(word >> 32);
        if (begin == end)
            return false;
        uint32_t size = end - begin < CHUNK_DIVISOR ? 1 : (end - begin) / CHUNK_DIVISOR;
        *chunk = from_front ? (grain_range){begin, begin + size} : (grain_range){end - size, end};
        rest = from_front ? range_word(begin + size, end) : range_word(begin, end - size);
    } while (!atomic_compare_exchange_weak(&from->unclaimed, &word, rest));
    return true;
}

/* Returns how many programs this thread ran. */
static uint64_t run_chunks(const chunked_work *work, tw_visit *visit, int seat)
{
    uint64_t programs = 0;
    for (int i = 0; i < work->share_count; i++) {
        share *from = &work->shares[(seat + i) % work->share_count];
        grain_range chunk;
        while (!tw_launch_has_failed(work->launch) && claim(from, i == 0, &chunk)) {
            uint64_t begin = work->begin + chunk.begin * work->grain;
            uint64_t end = work->begin + chunk.end * work->grain;
            end = end < work->end ? end : work->end;
            tw_visit_run(visit, begin, end);
            programs += end - begin;
        }
    }
    return programs;
}

static void take_part(void *data, int seat)
{
    chunked_work *work = data;
    if (seat == 0) {
        int64_t start = tw_clock_rough();
        uint64_t programs = run_chunks(work, work->caller, seat);
        if (programs > 0)
            work->measured = (float)(tw_clock_rough() - start) / (float)programs;
        return;
    }
    /* A thread that cannot have scratch leaves its share to the others. */
    tw_visit visit;
    if (tw_visit_begin(&visit, work->launch)) {
        run_chunks(work, &visit, seat);
        tw_visit_end(&visit);
    }
}

static uint64_t choose_grain(uint64_t programs, int share_count, float expected)
{
    uint64_t grain = expected > 1 ? (uint64_t)(GRAIN_NANOSECONDS / expected) : GRAIN_NANOSECONDS;
    uint64_t most = programs / ((uint64_t)share_count * LEAST_GRAINS_PER_SHARE);
    uint64_t least = programs / MAX_GRAINS + 1;
    grain = grain < most ? grain : most;
    return grain > least ? grain : least;
}

float tw_chunks_run(tw_visit *caller, uint64_t begin, uint64_t end, int threads, float expected)
{
    share shares[MAX_SHARES];
    int share_count = threads < MAX_SHARES ? threads : MAX_SHARES;
    chunked_work work = {
        .launch = caller->context.worker->launch,
        .caller = caller,
        .begin = begin,
        .end = end,
        .grain = choose_grain(end - begin, share_count, expected),
        .share_count = share_count,
        .shares = shares,
    };
    uint64_t grains = (end - begin + work.grain - 1) / work.grain;
    uint64_t parts = (uint64_t)share_count;
    for (uint64_t i = 0; i < parts; i++)
        atomic_init(&shares[i].unclaimed, range_word(grains * i / parts, grains * (i + 1) / parts));
    tw_pool_task task = {.run = take_part, .data = &work};
    tw_team_run(&task, threads);
    return work.measured;
}
