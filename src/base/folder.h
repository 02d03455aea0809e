/* Whole files in a folder that is held open, so that a check of the folder stays true whatever
   happens to its path. A failure leaves its cause in errno and records no error. */
#ifndef TW_BASE_FOLDER_H
#define TW_BASE_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A write that was cut short leaves a file named as its target, then this, then a number. */
#define TW_UNFINISHED_MARK ".unfinished-"

typedef struct tw_folder {
    int descriptor;
} tw_folder;

typedef struct tw_file_info {
    const char *name;
    uint64_t size;
    int64_t modified; /* in nanoseconds */
} tw_file_info;

/* Creates whatever is missing of `path`, for the user alone. */
bool tw_folder_open(const char *path, tw_folder *folder);
void tw_folder_close(tw_folder folder);
/* Whether the user owns the folder and nobody else can write to it. */
bool tw_folder_is_private(tw_folder folder);

/* Reads a plain file of at most `limit` bytes that only the user could have written, and marks it
   as modified now. NULL for anything else. The caller frees the result. */
void *tw_folder_read(tw_folder folder, const char *name, size_t limit, size_t *size);
/* Readers see the old file or the new one, never a part. */
bool tw_folder_write(tw_folder folder, const char *name, const void *bytes, size_t size);
/* Atomically lengthens a file, which serves as a counter, and gives its new length. */
bool tw_folder_count_up(tw_folder folder, const char *name, size_t amount, uint64_t *total);
void tw_folder_remove(tw_folder folder, const char *name);
/* Calls `visit` for each plain file. */
void tw_folder_list(tw_folder folder, void (*visit)(const tw_file_info *file, void *data),
                    void *data);

#endif
