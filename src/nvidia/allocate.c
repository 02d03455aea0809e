/* Places stretches of shared memory so that those whose lives do not overlap may share bytes. */
#include "nvidia/code.h"

#include <stdlib.h>

static void measure_lives(const tw_code *code, const tw_block *block, int *clock)
{
    int start = *clock;
    TW_EACH_LINE (line, block) {
        if (line->inner)
            measure_lives(code, line->inner, clock);
        tw_shared *shared = line->touch ? line->touch->shared : NULL;
        if (!shared)
            continue;
        shared->last_use = ++*clock;
        if (!shared->first_use)
            shared->first_use = *clock;
    }
    /* What was filled ahead of a loop and is used in it must last through every trip. */
    for (int i = 0; block->repeats && i < code->shared.count; i++) {
        tw_shared *shared = code->shared.items[i];
        if (shared->first_use <= start && shared->last_use > start)
            shared->last_use = *clock;
    }
}

static int compare_sizes(const void *a, const void *b)
{
    const tw_shared *first = *(tw_shared *const *)a;
    const tw_shared *second = *(tw_shared *const *)b;
    if (first->size != second->size)
        return first->size > second->size ? -1 : 1;
    return first->first_use - second->first_use;
}

static int64_t lowest_gap(tw_shared *const *placed, int count, const tw_shared *shared)
{
    int64_t offset = 0;
    int64_t alignment = shared->size < TW_VECTOR_BYTES ? shared->size : TW_VECTOR_BYTES;
    alignment = shared->alignment > alignment ? shared->alignment : alignment;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int i = 0; i < count; i++) {
            const tw_shared *other = placed[i];
            int64_t end = (int64_t)other->offset + other->size;
            if (other->last_use < shared->first_use || shared->last_use < other->first_use ||
                end <= offset || offset + shared->size <= other->offset)
                continue;
            offset = (end + alignment - 1) / alignment * alignment;
            has_moved = true;
        }
    }
    return offset;
}

int tw_code_shared_alignment(const tw_code *code)
{
    int alignment = TW_VECTOR_BYTES;
    for (int i = 0; i < code->shared.count; i++)
        if (code->shared.items[i]->alignment > alignment)
            alignment = code->shared.items[i]->alignment;
    return alignment;
}

int64_t tw_code_allocate(tw_code *code)
{
    if (!code->shared.count)
        return 0;
    measure_lives(code, code->body, &(int){0});
    tw_shared **all = code->shared.items;
    for (int i = 0; i < code->shared.count; i++) {
        if (all[i]->is_lasting) {
            all[i]->first_use = 1;
            all[i]->last_use = INT32_MAX;
        }
    }
    qsort(all, (size_t)code->shared.count, sizeof *all, compare_sizes);
    int64_t total = 0;
    for (int i = 0; i < code->shared.count && total <= INT32_MAX; i++) {
        int64_t offset = lowest_gap(all, i, all[i]);
        all[i]->offset = (int)offset;
        if (offset + all[i]->size > total)
            total = offset + all[i]->size;
    }
    return total;
}
