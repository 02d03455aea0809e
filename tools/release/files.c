#include "files.h"

#include "base/sha256.h"
#include "encoding.h"
#include "words.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_TEXT_MEBIBYTES = 16,
    CHUNK_SIZE = 1 << 16
};

_Noreturn static void fail_to(rel_tool *r, const char *verb, const char *path)
{
    rel_fail(r, "cannot %s '%s': %s", verb, path, strerror(errno));
}

bool rel_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static FILE *open_to_read(rel_tool *r, const char *path)
{
    FILE *stream = rel_same(path, "-") ? stdin : fopen(path, "rb");
    if (!stream)
        fail_to(r, "read", path);
    return stream;
}

static void finish_reading(rel_tool *r, FILE *stream, const char *path)
{
    int error = ferror(stream) ? errno : 0;
    if (stream != stdin)
        (void)fclose(stream);
    errno = error;
    if (error)
        fail_to(r, "read", path);
}

const char *rel_file_read_text(rel_tool *r, const char *path)
{
    const size_t limit = (size_t)MAX_TEXT_MEBIBYTES << 20;
    char *bytes = tw_arena_alloc(r->c, limit + 1, 1);
    FILE *stream = open_to_read(r, path);
    size_t size = fread(bytes, 1, limit + 1, stream);
    finish_reading(r, stream, path);
    if (size > limit)
        rel_fail(r, "'%s' is larger than the limit of %d MiB", path, MAX_TEXT_MEBIBYTES);
    const char *text = rel_text_decode(r, bytes, size);
    if (!text)
        rel_fail(r, "'%s' is not text; save it as UTF-8", path);
    return text;
}

void rel_file_write(rel_tool *r, const char *path, const char *text)
{
    const char *draft = tw_format(r->c, "%s.%d.tmp", path, (int)getpid());
    FILE *stream = fopen(draft, "wb");
    if (!stream)
        fail_to(r, "write", path);
    bool is_written = fputs(text, stream) >= 0;
    if (fclose(stream) == 0 && is_written && rename(draft, path) == 0)
        return;
    int error = errno;
    (void)remove(draft);
    errno = error;
    fail_to(r, "write", path);
}

const char *rel_file_sha256(rel_tool *r, const char *path)
{
    char *digits = TW_NEW_ARRAY(r->c, char, TW_SHA256_DIGITS + 1);
    char *chunk = TW_NEW_ARRAY(r->c, char, CHUNK_SIZE);
    tw_sha256 hash = tw_sha256_start();
    FILE *stream = open_to_read(r, path);
    for (size_t size; (size = fread(chunk, 1, CHUNK_SIZE, stream)) > 0;)
        tw_sha256_add(&hash, chunk, size);
    finish_reading(r, stream, path);
    tw_sha256_finish(&hash, digits);
    return digits;
}

const char *rel_file_absolute(rel_tool *r, const char *path)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    if (*path == '/')
        return tw_arena_string(r->c, path, size);
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here))
        fail_to(r, "find", path);
    return tw_format(r->c, "%s/%.*s", here, (int)size, path);
}

void rel_file_rename(rel_tool *r, const char *from, const char *to)
{
    if (rename(from, to) != 0)
        fail_to(r, tw_format(r->c, "move '%s' to", from), to);
}

bool rel_folder_is_vacant(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT;
    bool is_empty = true;
    for (const struct dirent *entry; is_empty && (entry = readdir(folder));)
        is_empty = rel_same(entry->d_name, ".") || rel_same(entry->d_name, "..");
    closedir(folder);
    return is_empty;
}

const char *rel_folder_make_draft(rel_tool *r, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *parent = tw_arena_string(r->c, path, (size_t)(slash - path));
        if (!rel_file_exists(parent) && mkdir(parent, 0777) != 0)
            fail_to(r, "make the folder", parent);
    }
    for (int attempt = 1;; attempt++) {
        const char *draft = tw_format(r->c, "%s.unfinished-%d", path, attempt);
        if (mkdir(draft, 0777) == 0)
            return draft;
        if (errno != EEXIST)
            fail_to(r, "make the folder", draft);
    }
}

rel_strings rel_folder_files(rel_tool *r, const char *path)
{
    rel_strings names = {0};
    DIR *folder = opendir(path);
    if (!folder)
        fail_to(r, "read", path);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            TW_PUSH(r->c, &names, tw_format(r->c, "%s", entry->d_name));
    }
    closedir(folder);
    rel_strings_sort(names);
    return names;
}
