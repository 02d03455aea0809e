/* Runs a survey, or recalls one. What it finds follows from the launch's numbers alone, unless it
   reads the arguments' memory or converts between pointers and numbers. */
#include "base/map.h"
#include "runtime/derive/derivation.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_UNMARKED_PROGRAMS = 1 << 16
};

typedef TW_LIST(uint64_t) word_list;

/* The key, and after it a tw_region_use for each region. */
typedef struct tw_remembered {
    int64_t tape_bytes;
    int key_count;
    uint64_t key[];
} tw_remembered;

static word_list key_of(tw_derivation *job, const uint64_t *slots, bool marks)
{
    tw_compiler *c = &job->arena;
    word_list key = {0};
    TW_PUSH(c, &key, (uintptr_t)job->original);
    TW_PUSH(c, &key, marks ? (uint64_t)job->workers : 0);
    for (int axis = 0; axis < 3; axis++)
        TW_PUSH(c, &key, (uint64_t)job->grid[axis]);
    for (int slot = 0; slot < job->leaves.count; slot++) {
        const tw_leaf *leaf = &job->leaves.items[slot];
        const tw_shadow *shadow = &job->shadows[slot];
        TW_PUSH(c, &key, leaf->shadow ? (uint64_t)(shadow->region + 2) : 0);
        TW_PUSH(c, &key, leaf->is_pointer ? (uint64_t)shadow->offset : slots[slot]);
    }
    for (int i = 0; i < job->region_count; i++)
        TW_PUSH(c, &key, (uint64_t)tw_region_length(&job->regions[i]));
    return key;
}

static size_t size_of(word_list key)
{
    return (size_t)key.count * sizeof(uint64_t);
}

static tw_region_use *uses_in(tw_remembered *survey)
{
    return (tw_region_use *)(survey->key + survey->key_count);
}

static _Atomic(tw_remembered *) *place_of(const tw_derivation *job, word_list key)
{
    uint64_t hash = tw_hash_bytes(key.items, size_of(key));
    return &job->kernel->derivative->surveys[hash % TW_REMEMBERED_SURVEYS];
}

static bool recall(tw_derivation *job, word_list key)
{
    _Atomic(tw_remembered *) *place = place_of(job, key);
    tw_remembered *survey = atomic_exchange(place, NULL);
    if (!survey)
        return false;
    bool matches =
        survey->key_count == key.count && memcmp(survey->key, key.items, size_of(key)) == 0;
    if (matches)
        job->tape_bytes = survey->tape_bytes;
    for (int i = 0; matches && i < job->region_count; i++)
        job->regions[i].use = uses_in(survey)[i];
    free(atomic_exchange(place, survey));
    return matches;
}

static void remember(const tw_derivation *job, word_list key)
{
    tw_remembered *survey =
        malloc(sizeof *survey + size_of(key) + (size_t)job->region_count * sizeof(tw_region_use));
    if (!survey)
        return;
    survey->tape_bytes = job->tape_bytes;
    survey->key_count = key.count;
    memcpy(survey->key, key.items, size_of(key));
    for (int i = 0; i < job->region_count; i++)
        uses_in(survey)[i] = job->regions[i].use;
    free(atomic_exchange(place_of(job, key), survey));
}

/* Adds how many of the bytes are marked, and how many as stored. */
static void count_marks(const uint8_t *marks, int64_t length, int64_t *touched, int64_t *stored)
{
    enum {
        BATCH = 240 /* few enough for sums of one byte, which vectorise well */
    };
    int64_t at = 0;
    for (; at + BATCH <= length; at += BATCH) {
        uint8_t some_touched = 0;
        uint8_t some_stored = 0;
        for (int i = 0; i < BATCH; i++) {
            some_touched = (uint8_t)(some_touched + (marks[at + i] != 0));
            some_stored = (uint8_t)(some_stored + (marks[at + i] >= TW_MARK_STORED));
        }
        *touched += some_touched;
        *stored += some_stored;
    }
    for (; at < length; at++) {
        *touched += marks[at] != 0;
        *stored += marks[at] >= TW_MARK_STORED;
    }
}

static void read_marks(tw_derivation *job, int number, const int64_t *findings)
{
    tw_shadow_region *region = &job->regions[number];
    tw_region_use *use = &region->use;
    for (int slot = 0; slot < job->leaves.count; slot++) {
        if (job->shadows[slot].region != number)
            continue;
        const int64_t *tallies = findings + TW_FOUND_TALLIES + (ptrdiff_t)slot * TW_TALLY_COUNT;
        use->accesses += tallies[TW_TALLY_ACCESSES];
        use->stores += tallies[TW_TALLY_STORES];
        use->has_clash |= tallies[TW_TALLY_CLASHES] != 0;
    }
    tw_derivation_require(job, tw_memory_wait(region->stand_in));
    const uint8_t *marks = tw_memory_describe(region->stand_in)->data;
    int64_t touched = 0;
    int64_t stored = 0;
    count_marks(marks, tw_region_length(region), &touched, &stored);
    use->is_marked = true;
    use->repeats_access = use->accesses != touched;
    use->repeats_store = use->stores != stored;
    use->end = touched ? tw_region_length(region) : 0;
    while (use->first < use->end && !marks[use->first])
        use->first++;
    while (use->first < use->end && !marks[use->end - 1])
        use->end--;
}

static bool reads_arguments(const tw_derivation *job)
{
    for (int slot = 0; slot < job->leaves.count; slot++) {
        if (job->variant->compiled.program->image.parameters[slot].may_read)
            return true;
    }
    return false;
}

/* Returns whether the same numbers would give the same findings. */
static bool run(tw_derivation *job, bool marks)
{
    int count = TW_FOUND_TALLIES + job->leaves.count * TW_TALLY_COUNT;
    int64_t *findings = TW_NEW_ARRAY(&job->arena, int64_t, count);
    tw_arg found = tw_derivation_allocate(job, &job->workspace, TW_I64, count);
    for (int i = 0; marks && i < job->region_count; i++) {
        int64_t length = tw_region_length(&job->regions[i]);
        tw_arg bytes = tw_derivation_allocate(job, &job->regions[i].stand_in, TW_U8, length);
        tw_derivation_chore(job, TW_CHORE_CLEAR, &bytes, 1, length);
    }
    /* A stray load, which the kernel may get away with, would be a stray store here and after. */
    unsigned checks = job->matched.checks;
    job->matched.checks |= marks ? TW_CHECK_BOUNDS : 0;
    tw_derivation_prepare(job, TW_DERIVE_SURVEY);
    job->matched.checks = checks;
    if (!tw_derivation_writes_parameter(job, job->plan.first_setting))
        return true;
    tw_derivation_chore(job, TW_CHORE_CLEAR, &found, 1, count);
    int64_t programs = job->workers < MAX_UNMARKED_PROGRAMS ? job->workers : MAX_UNMARKED_PROGRAMS;
    tw_derivation_launch(job, (int32_t[]){marks ? 1 : (int32_t)programs, 1, 1});
    tw_derivation_require(
        job, tw_memory_read(job->workspace, 0, findings, (size_t)count * sizeof(int64_t)));
    job->tape_bytes = findings[TW_FOUND_TAPE_BYTES];
    for (int i = 0; findings[TW_FOUND_MARKS] && i < job->region_count; i++)
        read_marks(job, i, findings);
    return !reads_arguments(job) && !findings[TW_FOUND_ADDRESSES];
}

void tw_derivation_survey(tw_derivation *job, const uint64_t *slots, bool marks)
{
    word_list key = key_of(job, slots, marks);
    if (recall(job, key))
        return;
    if (run(job, marks))
        remember(job, key);
    tw_derivation_release_memory(job);
}
