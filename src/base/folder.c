#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Without O_NONBLOCK, a named pipe in a file's place would hang us. */
    FILE_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
    FOLDER_FLAGS = O_CLOEXEC | O_DIRECTORY | O_RDONLY,
    FILE_MODE = S_IRUSR | S_IWUSR
};

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static bool create_folders(const char *path)
{
    char prefix[PATH_MAX];
    size_t size = strlen(path);
    if (size >= sizeof prefix) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (size_t end = 1; end < size; end++) {
        if (path[end] != '/')
            continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        (void)mkdir(prefix, S_IRWXU);
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

bool tw_folder_open(const char *path, tw_folder *folder)
{
    folder->descriptor = open(path, FOLDER_FLAGS);
    if (folder->descriptor < 0 && errno == ENOENT && create_folders(path))
        folder->descriptor = open(path, FOLDER_FLAGS);
    return folder->descriptor >= 0;
}

void tw_folder_close(tw_folder folder)
{
    close(folder.descriptor);
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool tw_folder_is_private(tw_folder folder)
{
    struct stat status;
    return fstat(folder.descriptor, &status) == 0 && is_private(&status);
}

static bool read_fully(int file, char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t done = read(file, bytes, size);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        bytes += done;
        size -= (size_t)done;
    }
    return true;
}

static bool write_fully(int file, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t done = write(file, bytes, size);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        bytes += done;
        size -= (size_t)done;
    }
    return true;
}

static void *read_open_file(int file, size_t limit, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
        (uint64_t)status.st_size > limit)
        return NULL;
    *size = (size_t)status.st_size;
    char *bytes = malloc(*size + 1);
    if (!bytes || !read_fully(file, bytes, *size)) {
        free(bytes);
        return NULL;
    }
    (void)futimens(file, NULL);
    return bytes;
}

void *tw_folder_read(tw_folder folder, const char *name, size_t limit, size_t *size)
{
    int file = openat(folder.descriptor, name, FILE_FLAGS | O_RDONLY);
    if (file < 0)
        return NULL;
    void *bytes = read_open_file(file, limit, size);
    close(file);
    return bytes;
}

/* Containers that share a folder may share process numbers too, hence the clock. */
static bool name_unfinished(char unfinished[NAME_MAX + 1], const char *name)
{
    static atomic_uint serial;
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    int size = snprintf(unfinished, NAME_MAX + 1, "%s" TW_UNFINISHED_MARK "%d-%u-%" PRId64, name,
                        (int)getpid(), atomic_fetch_add(&serial, 1), nanoseconds(now));
    errno = ENAMETOOLONG;
    return size > 0 && size <= NAME_MAX;
}

bool tw_folder_write(tw_folder folder, const char *name, const void *bytes, size_t size)
{
    char unfinished[NAME_MAX + 1];
    if (!name_unfinished(unfinished, name))
        return false;
    int file =
        openat(folder.descriptor, unfinished, FILE_FLAGS | O_WRONLY | O_CREAT | O_EXCL, FILE_MODE);
    if (file < 0)
        return false;
    bool written = write_fully(file, bytes, size);
    bool closed = close(file) == 0;
    if (written && closed && renameat(folder.descriptor, unfinished, folder.descriptor, name) == 0)
        return true;
    int cause = errno;
    tw_folder_remove(folder, unfinished);
    errno = cause;
    return false;
}

bool tw_folder_count_up(tw_folder folder, const char *name, size_t amount, uint64_t *total)
{
    int file =
        openat(folder.descriptor, name, FILE_FLAGS | O_WRONLY | O_CREAT | O_APPEND, FILE_MODE);
    if (file < 0)
        return false;
    char *zeros = calloc(amount + 1, 1);
    struct stat status;
    bool counted = zeros && write_fully(file, zeros, amount) && fstat(file, &status) == 0;
    if (counted)
        *total = (uint64_t)status.st_size;
    free(zeros);
    close(file);
    return counted;
}

void tw_folder_remove(tw_folder folder, const char *name)
{
    (void)unlinkat(folder.descriptor, name, 0);
}

void tw_folder_list(tw_folder folder, void (*visit)(const tw_file_info *file, void *data),
                    void *data)
{
    int descriptor = openat(folder.descriptor, ".", FOLDER_FLAGS);
    if (descriptor < 0)
        return;
    DIR *listing = fdopendir(descriptor);
    if (!listing) {
        close(descriptor);
        return;
    }
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        struct stat status;
        if (fstatat(descriptor, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        tw_file_info file = {entry->d_name, (uint64_t)status.st_size, nanoseconds(status.st_mtim)};
        visit(&file, data);
    }
    closedir(listing);
}
