#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

/* The newest are the likeliest to be asked for. */
static size_t place_after(const sim_set *set, const void *item)
{
    size_t place = set->count;
    while (place && set->items[place - 1] != item)
        place--;
    return place;
}

bool sim_set_has(const sim_set *set, const void *item)
{
    return place_after(set, item) != 0;
}

bool sim_set_add(sim_set *set, void *item)
{
    if (set->count == set->capacity) {
        size_t capacity = 2 * set->capacity + 8;
        void **items = realloc(set->items, capacity * sizeof *items);
        if (!items)
            return false;
        set->items = items;
        set->capacity = capacity;
    }
    set->items[set->count++] = item;
    return true;
}

void sim_set_remove(sim_set *set, const void *item)
{
    size_t place = place_after(set, item);
    if (!place)
        return;
    memmove(set->items + place - 1, set->items + place, (set->count - place) * sizeof *set->items);
    set->count--;
}

void *sim_set_create(sim_set *set, size_t size)
{
    void *item = calloc(1, size);
    if (item && sim_set_add(set, item))
        return item;
    free(item);
    return NULL;
}
