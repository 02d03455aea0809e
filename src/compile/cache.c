/* An entry is its blob followed by a checksum of the key and the blob. Entries are machine code
   that we will run, so they have a folder of their own that only the user can write.

   Listing the folder on every write would cost more than compiling. Instead a tally counts the
   blocks written since the last sweep, and a sweep leaves room for all that may come before the
   next. */
#include "compile/cache.h"

#include "base/environment.h"
#include "base/folder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_NAME "tilewright-kernels"
#define ENTRY_SUFFIX ".twk"
#define TALLY_NAME "tally"
#define PROBE_NAME "probe"

enum {
    BLOCK_SIZE = 4096,
    BLOCKS_PER_MIB = 256,
    DEFAULT_MIB = 512,
    LARGEST_MIB = 1 << 20,
    SWEEPS_PER_FILL = 8,
    ENTRY_NAME_SIZE = TW_SHA256_DIGITS + sizeof ENTRY_SUFFIX
};

typedef struct {
    tw_folder folder;
    uint64_t block_limit;
} cache;

static uint64_t blocks_in(uint64_t size)
{
    return size / BLOCK_SIZE + 1;
}

static uint64_t configured_block_limit(void)
{
    const char *text = tw_environment_text("TILEWRIGHT_CACHE_MB");
    uint64_t mib = DEFAULT_MIB;
    if (text && text[strspn(text, "0123456789")] == '\0')
        mib = strtoull(text, NULL, 10);
    return (mib < LARGEST_MIB ? mib : LARGEST_MIB) * BLOCKS_PER_MIB;
}

static bool find_path(char path[PATH_MAX])
{
    static const struct {
        const char *variable;
        const char *below;
        bool must_be_absolute;
    } places[] = {
        {"TILEWRIGHT_CACHE_DIR", "", false},
        {"TRITON_CACHE_DIR", "", false},
        {"XDG_CACHE_HOME", "/tilewright", true},
        {"HOME", "/.cache/tilewright", true},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *root = tw_environment_text(places[i].variable);
        if (!root || (places[i].must_be_absolute && root[0] != '/'))
            continue;
        int size = snprintf(path, PATH_MAX, "%s%s/" FOLDER_NAME, root, places[i].below);
        return size > 0 && size < PATH_MAX;
    }
    return false;
}

static bool open_cache(cache *opened)
{
    char path[PATH_MAX];
    opened->block_limit = configured_block_limit();
    if (opened->block_limit == 0 || !find_path(path) || !tw_folder_open(path, &opened->folder))
        return false;
    if (tw_folder_is_private(opened->folder))
        return true;
    tw_folder_close(opened->folder);
    return false;
}

static void name_entry(char name[ENTRY_NAME_SIZE], const char *key)
{
    (void)snprintf(name, ENTRY_NAME_SIZE, "%.*s" ENTRY_SUFFIX, TW_SHA256_DIGITS, key);
}

static bool is_ours(const char *name)
{
    static const char unfinished[] = ENTRY_SUFFIX TW_UNFINISHED_MARK;
    if (strspn(name, "0123456789abcdef") != TW_SHA256_DIGITS)
        return false;
    const char *rest = name + TW_SHA256_DIGITS;
    return strcmp(rest, ENTRY_SUFFIX) == 0 || strncmp(rest, unfinished, sizeof unfinished - 1) == 0;
}

static void compute_checksum(char checksum[TW_SHA256_DIGITS + 1], const char *key, const void *blob,
                             size_t size)
{
    tw_sha256 hash = tw_sha256_start();
    tw_sha256_add_string(&hash, key);
    tw_sha256_add(&hash, blob, size);
    tw_sha256_finish(&hash, checksum);
}

static bool is_intact(const char *key, const char *entry, size_t size)
{
    if (size < TW_SHA256_DIGITS)
        return false;
    char checksum[TW_SHA256_DIGITS + 1];
    compute_checksum(checksum, key, entry, size - TW_SHA256_DIGITS);
    return memcmp(checksum, entry + size - TW_SHA256_DIGITS, TW_SHA256_DIGITS) == 0;
}

void *tw_cache_get(const char key[TW_SHA256_DIGITS + 1], size_t *size)
{
    cache store;
    if (!open_cache(&store))
        return NULL;
    char name[ENTRY_NAME_SIZE];
    name_entry(name, key);
    size_t entry_size = 0;
    char *entry = tw_folder_read(store.folder, name, store.block_limit * BLOCK_SIZE, &entry_size);
    tw_folder_close(store.folder);
    if (!entry || !is_intact(key, entry, entry_size)) {
        free(entry);
        return NULL;
    }
    *size = entry_size - TW_SHA256_DIGITS;
    return entry;
}

typedef struct {
    char *name;
    uint64_t blocks;
    int64_t last_used;
} listed_entry;

typedef struct {
    listed_entry *entries;
    size_t count;
    size_t capacity;
} listing;

static void list_entry(const tw_file_info *file, void *data)
{
    listing *list = data;
    if (!is_ours(file->name))
        return;
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 64;
        listed_entry *grown = realloc(list->entries, capacity * sizeof *grown);
        if (!grown)
            return;
        list->entries = grown;
        list->capacity = capacity;
    }
    char *name = strdup(file->name);
    if (name)
        list->entries[list->count++] = (listed_entry){name, blocks_in(file->size), file->modified};
}

static int newest_first(const void *a, const void *b)
{
    int64_t left = ((const listed_entry *)a)->last_used;
    int64_t right = ((const listed_entry *)b)->last_used;
    return (left < right) - (left > right);
}

static void sweep(tw_folder folder, uint64_t blocks_to_keep)
{
    tw_folder_remove(folder, TALLY_NAME);
    listing list = {0};
    tw_folder_list(folder, list_entry, &list);
    if (list.count > 0)
        qsort(list.entries, list.count, sizeof *list.entries, newest_first);
    uint64_t blocks = 0;
    for (size_t i = 0; i < list.count; i++) {
        blocks += list.entries[i].blocks;
        if (blocks > blocks_to_keep)
            tw_folder_remove(folder, list.entries[i].name);
        free(list.entries[i].name);
    }
    free(list.entries);
}

static void write_entry(const cache *store, const char *key, const char *entry, size_t size)
{
    uint64_t allowance = store->block_limit / SWEEPS_PER_FILL;
    uint64_t blocks_to_keep = store->block_limit - allowance;
    char name[ENTRY_NAME_SIZE];
    name_entry(name, key);
    if (blocks_in(size) > blocks_to_keep || !tw_folder_write(store->folder, name, entry, size))
        return;
    uint64_t tally = 0;
    if (!tw_folder_count_up(store->folder, TALLY_NAME, blocks_in(size), &tally) ||
        tally >= allowance)
        sweep(store->folder, blocks_to_keep);
}

void tw_cache_put(const char key[TW_SHA256_DIGITS + 1], const void *blob, size_t size)
{
    cache store;
    if (!open_cache(&store))
        return;
    char *entry = malloc(size + TW_SHA256_DIGITS + 1);
    if (entry) {
        memcpy(entry, blob, size);
        compute_checksum(entry + size, key, blob, size);
        write_entry(&store, key, entry, size + TW_SHA256_DIGITS);
    }
    free(entry);
    tw_folder_close(store.folder);
}

static void count_entry(const tw_file_info *file, void *data)
{
    tw_cache_report *report = data;
    if (!is_ours(file->name))
        return;
    report->entries++;
    report->used_mib += (double)blocks_in(file->size) / BLOCKS_PER_MIB;
}

static tw_cache_state examine_folder(tw_folder folder, tw_cache_report *report)
{
    if (!tw_folder_is_private(folder))
        return TW_CACHE_SHARED;
    if (!tw_folder_write(folder, PROBE_NAME, "\n", 1)) {
        report->error = errno;
        return TW_CACHE_UNWRITABLE;
    }
    tw_folder_remove(folder, PROBE_NAME);
    tw_folder_list(folder, count_entry, report);
    return TW_CACHE_WORKS;
}

void tw_cache_examine(tw_cache_report *report)
{
    *report = (tw_cache_report){.limit_mib = configured_block_limit() / BLOCKS_PER_MIB};
    tw_folder folder;
    if (report->limit_mib == 0) {
        report->state = TW_CACHE_OFF;
    } else if (!find_path(report->path)) {
        report->state = TW_CACHE_HOMELESS;
    } else if (!tw_folder_open(report->path, &folder)) {
        report->state = TW_CACHE_UNWRITABLE;
        report->error = errno;
    } else {
        report->state = examine_folder(folder, report);
        tw_folder_close(folder);
    }
}
