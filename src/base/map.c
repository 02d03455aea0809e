#include "base/map.h"

#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 32
};

typedef struct tw_map_entry {
    struct tw_map_entry *next;
    uint64_t hash;
    void *value;
    size_t size;
    char key[];
} entry;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

uint64_t tw_hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t hash = size;
    uint64_t word = 0;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | at[size - 1];
    return mix(hash, word);
}

static entry *find(const tw_map *map, uint64_t hash, const void *key, size_t size)
{
    if (!map->bucket_count)
        return NULL;
    for (entry *e = map->buckets[hash & (map->bucket_count - 1)]; e; e = e->next) {
        if (e->hash == hash && e->size == size && memcmp(e->key, key, size) == 0)
            return e;
    }
    return NULL;
}

static void link_entry(tw_map *map, entry *e)
{
    entry **bucket = &map->buckets[e->hash & (map->bucket_count - 1)];
    e->next = *bucket;
    *bucket = e;
}

static void grow(tw_compiler *c, tw_map *map)
{
    tw_map old = *map;
    size_t bucket_count = old.bucket_count ? 4 * old.bucket_count : FIRST_BUCKET_COUNT;
    map->buckets = TW_NEW_ARRAY(c, entry *, bucket_count);
    map->bucket_count = bucket_count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (entry *e = old.buckets[i], *next = NULL; e; e = next) {
            next = e->next;
            link_entry(map, e);
        }
    }
}

void *tw_map_get(const tw_map *map, const void *key, size_t size)
{
    const entry *e = find(map, tw_hash_bytes(key, size), key, size);
    return e ? e->value : NULL;
}

void tw_map_put(tw_compiler *c, tw_map *map, const void *key, size_t size, void *value)
{
    uint64_t hash = tw_hash_bytes(key, size);
    entry *e = find(map, hash, key, size);
    if (!e) {
        if (map->count >= map->bucket_count)
            grow(c, map);
        e = tw_arena_alloc(c, 1, sizeof *e + size);
        e->hash = hash;
        e->size = size;
        memcpy(e->key, key, size);
        link_entry(map, e);
        map->count++;
    }
    e->value = value;
}
