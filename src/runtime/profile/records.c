#include "runtime/profile/records.h"

#include "device/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(sizeof(tw_account_key) == 4 * sizeof(uint64_t), "a key has no padding");
_Static_assert(sizeof(tw_span) == 32, "the size that profile.h states");

/* It is held for nanoseconds, and a mutex would cost a second atomic instruction. */
static atomic_bool is_locked;

void tw_records_lock(void)
{
    while (atomic_exchange_explicit(&is_locked, true, memory_order_acquire))
        tw_thread_yield();
}

void tw_records_unlock(void)
{
    atomic_store_explicit(&is_locked, false, memory_order_release);
}

uint32_t tw_thread_track(void)
{
    static _Thread_local uint32_t track;
    if (!track)
        track = (uint32_t)syscall(SYS_gettid);
    return track;
}

static tw_account **bucket_of(tw_profile *profile, const tw_call_record *call)
{
    const uint64_t odd = 0x9E3779B97F4A7C15U;
    const tw_account_key *key = &call->key;
    uint64_t hash = (uintptr_t)key->program + (uintptr_t)key->literal + (uint64_t)key->grid[0];
    for (int i = 0; i < call->word_count; i++)
        hash = hash * odd + call->words[i];
    return &profile->buckets[hash * odd >> (64 - __builtin_ctz(TW_ACCOUNT_BUCKETS))];
}

static bool belongs_to(const tw_call_record *call, const tw_account *account)
{
    if (memcmp(&account->key, &call->key, sizeof call->key) != 0 ||
        account->word_count != call->word_count)
        return false;
    for (int i = 0; i < call->word_count; i++) {
        if (account->words[i] != call->words[i])
            return false;
    }
    return true;
}

static tw_account *open_account(tw_profile *profile, const tw_call_record *call)
{
    size_t size = (size_t)call->word_count * sizeof *call->words;
    tw_account *account = calloc(1, sizeof *account + size);
    if (!account)
        return NULL;
    account->key = call->key;
    account->word_count = call->word_count;
    if (size)
        memcpy(account->words, call->words, size);
    if (call->key.program)
        tw_program_retain(call->key.program);
    tw_account **bucket = bucket_of(profile, call);
    account->next_in_bucket = *bucket;
    *bucket = account;
    account->next = profile->accounts;
    profile->accounts = account;
    profile->account_count++;
    return account;
}

static inline tw_account *find_account(tw_profile *profile, const tw_call_record *call)
{
    tw_account *account = *bucket_of(profile, call);
    while (account && !belongs_to(call, account))
        account = account->next_in_bucket;
    return account;
}

/* Past the limit, a kernel's launches share one account whatever their arguments, as do ranges. */
__attribute__((noinline)) static tw_account *add_account(tw_profile *profile, tw_call_record *call)
{
    if (profile->account_count < TW_MAX_ACCOUNTS || (!call->word_count && !call->key.grid[0]))
        return open_account(profile, call);
    profile->merged_calls++;
    memset(call->key.grid, 0, sizeof call->key.grid);
    call->word_count = 0;
    if (call->key.kind == TW_PROFILE_RANGE)
        call->key.literal = "(other ranges)";
    tw_account *account = find_account(profile, call);
    return account ? account : open_account(profile, call);
}

static tw_span *add_span(tw_profile *profile)
{
    if (profile->span_count == profile->options.trace_limit)
        return NULL;
    tw_span_chunk *chunk = profile->last_chunk;
    if (!chunk || chunk->count == TW_SPANS_PER_CHUNK) {
        chunk = malloc(sizeof *chunk);
        if (!chunk)
            return NULL;
        chunk->next = NULL;
        chunk->count = 0;
        *(profile->last_chunk ? &profile->last_chunk->next : &profile->first_chunk) = chunk;
        profile->last_chunk = chunk;
    }
    profile->span_count++;
    return &chunk->spans[chunk->count++];
}

tw_span *tw_records_add(tw_profile *profile, tw_call_record *call)
{
    tw_account *account = find_account(profile, call);
    if (!account)
        account = add_account(profile, call);
    call->span.account = account;
    if (!account) {
        profile->lost_calls++;
        return NULL;
    }
    account->calls++;
    account->ticks += call->span.ticks;
    for (int i = 0; i < TW_QUANTITY_COUNT; i++)
        account->work[i] += call->work[i];
    tw_span *span = add_span(profile);
    if (span)
        *span = (tw_span){account, call->span.start, call->span.ticks, call->span.track,
                          call->span.tag};
    else
        profile->untraced_calls++;
    return span;
}

void tw_records_note(tw_call_record *call)
{
    int64_t ticks = tw_ticks_now() - call->span.start;
    call->span.ticks = ticks > 0 ? ticks : 0;
    if (!call->span.track)
        call->span.track = tw_thread_track();
    tw_records_lock();
    tw_profile *profile = atomic_load_explicit(&tw_running_profile, memory_order_relaxed);
    if (profile && call->span.start >= profile->start.ticks)
        tw_records_add(profile, call);
    tw_records_unlock();
}

void tw_records_free(tw_profile *profile)
{
    while (profile->accounts) {
        tw_account *account = profile->accounts;
        profile->accounts = account->next;
        tw_program_release(account->key.program);
        free(account);
    }
    while (profile->first_chunk) {
        tw_span_chunk *chunk = profile->first_chunk;
        profile->first_chunk = chunk->next;
        free(chunk);
    }
}

const char *tw_account_name(const tw_account *account)
{
    const tw_program *program = account->key.program;
    if (program)
        return program->origin ? program->origin->name : program->image.name;
    return account->key.literal ? account->key.literal : (const char *)account->words;
}
