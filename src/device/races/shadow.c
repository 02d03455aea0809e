#include "device/races/shadow.h"

#include <stdlib.h>

enum {
    PAGE_SHIFT = 12,
    PAGE_BYTES = 1 << PAGE_SHIFT
};

typedef struct {
    int shift;
    uint32_t numbers[];
} page;

/* Takes NULL for a page that is yet untouched. */
static page *refine(page *coarse, int shift)
{
    size_t count = (size_t)PAGE_BYTES >> shift;
    page *fine = calloc(1, sizeof *fine + count * sizeof *fine->numbers);
    if (!fine)
        return NULL;
    fine->shift = shift;
    for (size_t i = 0; coarse && i < count; i++)
        fine->numbers[i] = coarse->numbers[i >> (coarse->shift - shift)];
    free(coarse);
    return fine;
}

tw_cells tw_shadow_cells(tw_shadow_memory *shadow, uintptr_t address, size_t size)
{
    size_t begin = address % PAGE_BYTES;
    size_t end = size < PAGE_BYTES - begin ? begin + size : PAGE_BYTES;
    int shift = __builtin_ctzll(begin | end);
    void **place = tw_table_place(&shadow->pages, address / PAGE_BYTES + 1);
    if (!place)
        return (tw_cells){0};
    page *found = *place;
    if (!found || found->shift > shift) {
        found = refine(found, shift);
        if (!found)
            return (tw_cells){0};
        *place = found;
    }
    return (tw_cells){
        .numbers = found->numbers + (begin >> found->shift),
        .count = (end - begin) >> found->shift,
        .shift = found->shift,
    };
}

void tw_shadow_free(tw_shadow_memory *shadow)
{
    for (size_t i = 0; i < shadow->pages.capacity; i++)
        free(shadow->pages.entries[i].value);
    free(shadow->pages.entries);
}
