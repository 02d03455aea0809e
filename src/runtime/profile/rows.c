/* Adds a stopped profile's accounts up into rows, and says what they lack. */
#include "base/map.h"
#include "runtime/profile/peaks.h"
#include "runtime/profile/records.h"
#include "runtime/stream/thread.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    tw_profile_row row;
    bool is_queued;
    uint64_t cupti_calls;
} total;

typedef struct {
    tw_compiler *c;
    tw_profile *profile;
    TW_LIST(total *) totals;
    tw_map by_key;
    tw_map by_kernel; /* a total for each name, on the CPU and on GPUs, to take its compile time */
} summary;

static const char *kernel_key(tw_compiler *c, const tw_account *account)
{
    return tw_format(c, "%s %s", account->key.program->device->name, tw_account_name(account));
}

static total *total_for(summary *s, const tw_account *account, int device)
{
    const tw_account_key *key = &account->key;
    const char *name = tw_account_name(account);
    const char *text =
        tw_format(s->c, "%d %d %d %s", key->kind, device, key->flags & ~TW_IS_COMPILATION, name);
    total *found = tw_map_get(&s->by_key, text, strlen(text));
    if (found)
        return found;
    found = TW_NEW(s->c, total);
    found->is_queued = key->flags & TW_IS_QUEUED;
    found->row = (tw_profile_row){
        .kind = (tw_profile_kind)key->kind,
        .name = name,
        .device = device,
        .is_simulated = key->flags & TW_IS_SIMULATED,
        .peak_bytes_per_second = NAN,
        .peak_flops_per_second = NAN,
    };
    tw_map_put(s->c, &s->by_key, text, strlen(text), found);
    TW_PUSH(s->c, &s->totals, found);
    if (key->program) {
        text = kernel_key(s->c, account);
        tw_map_put(s->c, &s->by_kernel, text, strlen(text), found);
    }
    return found;
}

static void add_calls(summary *s, const tw_account *account)
{
    total *t = total_for(s, account, account->key.device);
    t->cupti_calls += account->cupti_calls;
    t->row.calls += account->calls;
    t->row.seconds += (double)account->ticks * s->profile->seconds_per_tick;
    t->row.bytes += account->has_untimed_calls ? NAN : account->work[TW_BYTES];
    t->row.flops += account->has_untimed_calls ? NAN : account->work[TW_FLOPS];
    t->row.is_estimated |= account->is_estimated;
}

static void add_compilations(summary *s, const tw_account *account)
{
    const char *key = kernel_key(s->c, account);
    total *t = tw_map_get(&s->by_kernel, key, strlen(key));
    if (!t)
        t = total_for(s, account,
                      account->key.program->device == tw_cpu_device() ? TW_CPU : TW_CUDA(0));
    t->row.compile_seconds += (double)account->ticks * s->profile->seconds_per_tick;
}

/* A launch on host memory by way of a GPU's code includes its copies, or the simulator's work. */
static bool has_limits(const total *t)
{
    bool computes = t->row.kind == TW_PROFILE_KERNEL || t->row.kind == TW_PROFILE_LIBRARY;
    return computes && (t->row.device == TW_CPU || t->is_queued) &&
           (t->row.bytes > 0 || t->row.flops > 0);
}

static void add_limits(summary *s, int device)
{
    tw_peaks peaks = {0};
    for (int i = 0; i < s->totals.count; i++) {
        total *t = s->totals.items[i];
        if (t->row.device != device || !has_limits(t))
            continue;
        if (peaks.bytes_per_second == 0 && tw_peaks_of(device, &peaks) != TW_OK) {
            TW_PUSH(s->c, &s->profile->warnings,
                    tw_format(s->c, "the limits of %s could not be measured: %s",
                              TW_NAME_OF_DEVICE(device), tw_last_error()->reason));
            return;
        }
        s->profile->has_rough_peaks |= peaks.is_rough;
        t->row.peak_bytes_per_second = peaks.bytes_per_second;
        t->row.peak_flops_per_second = peaks.flops_per_second;
    }
}

static int compare_rows(const void *first, const void *second)
{
    const tw_profile_row *a = first;
    const tw_profile_row *b = second;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void warn_of(const summary *s, uint64_t calls, const char *fate)
{
    if (calls)
        TW_PUSH(s->c, &s->profile->warnings,
                tw_format(s->c, "%" PRIu64 " %s %s", calls, calls == 1 ? "call" : "calls", fate));
}

static void add_warnings(const summary *s)
{
    tw_profile *profile = s->profile;
    if (profile->cupti_trouble)
        TW_PUSH(s->c, &profile->warnings,
                tw_format(s->c, "%s; the times come from events", profile->cupti_trouble));
    warn_of(s, profile->untraced_calls, "did not fit in the trace, but the table has every call");
    warn_of(s, profile->merged_calls,
            tw_format(s->c,
                      "came after %d different sizes and names: those kernels have no bytes or "
                      "flops, and those ranges share a row",
                      TW_MAX_ACCOUNTS));
    warn_of(s, profile->untimed_calls, "went untimed, since a GPU failed or was reset");
    warn_of(s, profile->lost_calls, "went unrecorded, for want of memory or of events");
}

void tw_profile_make_rows(tw_compiler *c, tw_profile *profile)
{
    summary s = {.c = c, .profile = profile};
    profile->rows.count = 0;
    profile->warnings.count = 0;
    add_warnings(&s);
    for (const tw_account *account = profile->accounts; account; account = account->next) {
        if (!(account->key.flags & TW_IS_COMPILATION))
            add_calls(&s, account);
    }
    for (const tw_account *account = profile->accounts; account; account = account->next) {
        if (account->key.flags & TW_IS_COMPILATION)
            add_compilations(&s, account);
    }
    for (int device = 0; device < TW_MAX_DEVICES; device++)
        add_limits(&s, device);
    for (int i = 0; i < s.totals.count; i++) {
        total *t = s.totals.items[i];
        t->row.timer = !t->is_queued ? "host" : t->cupti_calls == t->row.calls ? "cupti" : "events";
        TW_PUSH(c, &profile->rows, t->row);
    }
    if (profile->rows.count)
        qsort(profile->rows.items, (size_t)profile->rows.count, sizeof(tw_profile_row),
              compare_rows);
}
