/* A hash table from numbers other than 0 to pointers. Starts zeroed. */
#ifndef TW_DEVICE_RACES_TABLE_H
#define TW_DEVICE_RACES_TABLE_H

#include <tilewright/types.h>

typedef struct tw_table_entry {
    uintptr_t key;
    void *value;
} tw_table_entry;

typedef struct tw_table {
    tw_table_entry *entries; /* the owner frees these, and their values */
    size_t capacity;
    size_t count;
} tw_table;

/* NULL if the key is absent. */
void *tw_table_get(const tw_table *table, uintptr_t key);
/* Where the key's value is until the next call; a new one is NULL. NULL when memory runs out. */
void **tw_table_place(tw_table *table, uintptr_t key);

#endif
