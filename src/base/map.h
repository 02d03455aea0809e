/* A hash map from byte strings to pointers, in a compilation's arena. */
#ifndef TW_BASE_MAP_H
#define TW_BASE_MAP_H

#include "base/compiler.h"

/* Starts zeroed. */
typedef struct tw_map {
    struct tw_map_entry **buckets;
    size_t bucket_count;
    size_t count;
} tw_map;

/* NULL if the key is absent. */
void *tw_map_get(const tw_map *map, const void *key, size_t size);
/* Copies the key, and replaces any earlier value. */
void tw_map_put(tw_compiler *c, tw_map *map, const void *key, size_t size, void *value);

/* Quick, and only fit for tables that also compare their keys. */
uint64_t tw_hash_bytes(const void *bytes, size_t size);

#endif
