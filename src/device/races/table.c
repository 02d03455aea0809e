#include "device/races/table.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64
};

/* The key's entry, or the empty one where it belongs. */
static tw_table_entry *probe(const tw_table *table, uintptr_t key)
{
    size_t at = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    for (;; at++) {
        tw_table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

static bool grow(tw_table *table)
{
    tw_table grown = {
        .capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
        .count = table->count,
    };
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].key)
            *probe(&grown, table->entries[i].key) = table->entries[i];
    }
    free(table->entries);
    *table = grown;
    return true;
}

void *tw_table_get(const tw_table *table, uintptr_t key)
{
    return table->capacity ? probe(table, key)->value : NULL;
}

void **tw_table_place(tw_table *table, uintptr_t key)
{
    if (2 * table->count >= table->capacity && !grow(table))
        return NULL;
    tw_table_entry *entry = probe(table, key);
    table->count += !entry->key;
    entry->key = key;
    return &entry->value;
}
