/* The system's clock would cost a short launch a tenth of its time. Where the processor's own
   counter runs at a steady rate, a profile reads that, and finds the rate from its two ends. */
#include "device/system.h"
#include "runtime/profile/records.h"

#ifdef __x86_64__
#include <cpuid.h>

#define POWER_LEAF 0x80000007U
#define INVARIANT_COUNTER (1U << 8)

static bool has_steady_counter(void)
{
    static atomic_int known; /* 1 for no, 2 for yes */
    int answer = atomic_load_explicit(&known, memory_order_relaxed);
    if (!answer) {
        unsigned unused = 0;
        unsigned features = 0;
        __get_cpuid(POWER_LEAF, &unused, &unused, &unused, &features);
        answer = features & INVARIANT_COUNTER ? 2 : 1;
        atomic_store_explicit(&known, answer, memory_order_relaxed);
    }
    return answer == 2;
}
#endif

int64_t tw_ticks_now(void)
{
#ifdef __x86_64__
    if (has_steady_counter())
        return (int64_t)__builtin_ia32_rdtsc();
#endif
    return tw_clock_now();
}

/* The closest of a few tries, since the thread may be interrupted between the two clocks. */
tw_moment tw_moment_now(void)
{
    enum {
        TRIES = 4
    };
    tw_moment best = {0};
    int64_t least = INT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        int64_t before = tw_ticks_now();
        int64_t nanoseconds = tw_clock_now();
        int64_t gap = tw_ticks_now() - before;
        if (gap < least) {
            least = gap;
            best = (tw_moment){before + gap / 2, nanoseconds};
        }
    }
    return best;
}

double tw_seconds_per_tick(tw_moment since)
{
    const double nanosecond = 1e-9;
    tw_moment now = tw_moment_now();
    if (now.ticks <= since.ticks || now.nanoseconds <= since.nanoseconds)
        return nanosecond;
    return nanosecond * (double)(now.nanoseconds - since.nanoseconds) /
           (double)(now.ticks - since.ticks);
}
