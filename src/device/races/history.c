#include "device/races/history.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64
};

static bool precedes(const tw_history *access, const tw_touch *touch)
{
    return access->program == touch->program ||
           access->epoch <= tw_knowledge_of(touch->known, touch->height, access->program);
}

const tw_history *tw_history_rival(const tw_histories *all, uint32_t past, const tw_touch *touch,
                                   bool repeats)
{
    if (!past)
        return NULL;
    const tw_history *history = &all->items[past];
    bool changes = touch->kind == TW_TOUCH_STORE && !repeats;
    for (int kind = TW_TOUCH_KINDS - 1; kind >= 0; kind--) {
        if (kind == (int)touch->kind && !changes)
            continue;
        for (uint32_t at = history->latest[kind]; at; at = all->items[at].earlier) {
            if (!precedes(&all->items[at], touch))
                return &all->items[at];
        }
    }
    /* Had this store come first, it would have changed what that access met. */
    if (repeats && history->replaced && !precedes(&all->items[history->replaced], touch))
        return &all->items[history->replaced];
    return NULL;
}

static bool make_room(tw_histories *all)
{
    if (all->count < all->capacity)
        return true;
    size_t capacity = all->capacity ? 2 * all->capacity : FIRST_CAPACITY;
    tw_history *items =
        capacity <= UINT32_MAX ? realloc(all->items, capacity * sizeof *items) : NULL;
    if (!items)
        return false;
    items[0] = (tw_history){0};
    all->items = items;
    all->count += !all->count;
    all->capacity = capacity;
    return true;
}

static bool is_current(const tw_histories *all, uint32_t access, const tw_touch *touch)
{
    return access && all->items[access].program == touch->program &&
           all->items[access].epoch == touch->epoch;
}

static uint32_t append(tw_histories *all, tw_history history, const tw_touch *touch)
{
    uint32_t number = (uint32_t)all->count++;
    history.site = touch->site;
    history.program = touch->program;
    history.epoch = touch->epoch;
    history.latest[touch->kind] = number;
    all->items[number] = history;
    return number;
}

/* All of the past precedes a new value, so whatever races with the past races with this too. */
static uint32_t replace(tw_histories *all, uint32_t past, const tw_touch *touch)
{
    uint32_t store = all->items[past].latest[TW_TOUCH_STORE];
    if (store && store >= touch->first_of_its_own)
        return past;
    /* A loop that updates one place would otherwise make a history on every trip. */
    if (is_current(all, store, touch) && !all->items[store].earlier &&
        is_current(all, all->items[store].replaced, touch))
        return store;
    return append(all, (tw_history){.replaced = past}, touch);
}

uint32_t tw_history_extend(tw_histories *all, uint32_t past, const tw_touch *touch, bool repeats)
{
    if (!make_room(all))
        return 0;
    if (touch->kind == TW_TOUCH_STORE && !repeats)
        return replace(all, past, touch);
    tw_history next = all->items[past];
    uint32_t alike = next.latest[touch->kind];
    if (is_current(all, alike, touch))
        return past;
    /* An atomic that sees the outcome of earlier ones comes after them, whatever its order. */
    if (touch->observes)
        alike = 0;
    if (alike && touch->rest_are_final)
        return past;
    bool follows_own = alike && all->items[alike].program == touch->program;
    next.earlier = follows_own ? all->items[alike].earlier : alike;
    return append(all, next, touch);
}
