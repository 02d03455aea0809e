/* What a profile holds. Calls that are alike in all but time share an account, so a launch only
   adds to one and appends a span. Everything else is worked out once the profile has stopped. */
#ifndef TW_RUNTIME_PROFILE_RECORDS_H
#define TW_RUNTIME_PROFILE_RECORDS_H

#include "base/text.h"
#include "pass/count.h"
#include "runtime/profile/hooks.h"
#include "runtime/profile/origin.h"

enum {
    TW_ACCOUNT_BUCKETS = 1 << 12,
    TW_MAX_ACCOUNTS = 1 << 14,
    TW_SPANS_PER_CHUNK = 1 << 11
};

/* What a call is. It has no padding, so that keys compare as bytes. */
typedef struct tw_account_key {
    tw_program *program; /* of a launch or a compilation; an account retains it */
    const char *literal; /* the name of anything else but a range */
    int32_t grid[3];     /* zeros if a launch's work is not to be counted */
    uint16_t device;
    uint8_t kind;  /* a tw_profile_kind */
    uint8_t flags; /* of those below */
} tw_account_key;

enum {
    TW_IS_COMPILATION = 1 << 0,
    TW_IS_SIMULATED = 1 << 1,
    TW_IS_QUEUED = 1 << 2 /* on a GPU's stream, whose clock times it */
};

typedef struct tw_account {
    struct tw_account *next_in_bucket;
    struct tw_account *next;
    tw_account_key key;
    uint64_t calls;
    uint64_t cupti_calls;
    int64_t ticks;
    double work[TW_QUANTITY_COUNT]; /* of all the calls; NaN if unknown */
    bool is_counted;
    bool is_estimated;
    bool has_untimed_calls;
    int word_count;
    uint64_t words[]; /* a launch's deciding arguments, or a range's name */
} tw_account;

/* One call, for the trace. */
typedef struct tw_span {
    tw_account *account;
    int64_t start;
    int64_t ticks;
    uint32_t track; /* a thread's id, or a number for a GPU's stream */
    uint32_t tag;   /* by which CUPTI knows it; 0 for none */
} tw_span;

typedef struct tw_span_chunk {
    struct tw_span_chunk *next;
    int count;
    tw_span spans[TW_SPANS_PER_CHUNK];
} tw_span_chunk;

typedef struct tw_moment {
    int64_t ticks;
    int64_t nanoseconds;
} tw_moment;

struct tw_profile {
    tw_profile_options options;
    tw_moment start;
    /* While it runs, the records' lock guards these. */
    tw_account *accounts; /* the newest first */
    int account_count;
    tw_span_chunk *first_chunk;
    tw_span_chunk *last_chunk;
    size_t span_count;
    uint64_t untraced_calls;
    uint64_t merged_calls; /* past the limit on accounts */
    uint64_t lost_calls;   /* for want of memory */
    tw_account *buckets[TW_ACCOUNT_BUCKETS];
    /* These are set when it stops. */
    bool has_ended;
    bool has_rows;
    bool has_rough_peaks;
    uint64_t untimed_calls;
    const char *cupti_trouble;
    double seconds;
    double seconds_per_tick;
    tw_compiler arena;
    TW_LIST(tw_profile_row) rows;
    TW_LIST(const char *) warnings;
};

/* A call that has ended, or is on a GPU's stream. */
typedef struct tw_call_record {
    tw_account_key key;
    const uint64_t *words;
    int word_count;
    double work[TW_QUANTITY_COUNT]; /* unless it is a launch */
    tw_span span;                   /* recording sets its account */
} tw_call_record;

/* ---- clock.c ---- */

tw_moment tw_moment_now(void);
/* From the time that has passed since. */
double tw_seconds_per_tick(tw_moment since);

/* ---- records.c ---- */

void tw_records_lock(void);
void tw_records_unlock(void);
uint32_t tw_thread_track(void);
/* Needs the lock. Returns the span, if the trace has room for it. */
tw_span *tw_records_add(tw_profile *profile, tw_call_record *call);
/* Adds a call that has just ended to the running profile, if it began within that. */
void tw_records_note(tw_call_record *call);
void tw_records_free(tw_profile *profile);
const char *tw_account_name(const tw_account *account);

/* ---- gpu_timing.c ---- */

/* Gives the command to the stream, between two events. */
tw_status tw_gpu_timing_run(const tw_command *command, const tw_placement *place,
                            tw_call_record *call);
/* Waits for the times of a profile that no longer runs. */
void tw_gpu_timing_finish(tw_profile *profile);
/* In the child of a fork. */
void tw_gpu_timing_forget(void);

/* ---- counting.c, rows.c ---- */

/* Sets the work of each account of launches. */
void tw_profile_count_work(tw_profile *profile);
void tw_profile_make_rows(tw_compiler *c, tw_profile *profile);

#endif
