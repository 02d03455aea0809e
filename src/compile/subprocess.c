#include "compile/subprocess.h"

#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    INPUT,
    PRINTED,
    OUTPUT,
    FILE_COUNT,
    OUTPUT_DESCRIPTOR = 3
};

/* Above the descriptors that the child's are copied to, which may be free in this process. */
static int create_file(void)
{
    int low = memfd_create("tilewright", MFD_CLOEXEC);
    if (low < 0)
        return -1;
    int high = fcntl(low, F_DUPFD_CLOEXEC, OUTPUT_DESCRIPTOR + 1);
    close(low);
    return high;
}

static bool write_whole(int file, const char *text)
{
    size_t size = strlen(text);
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file, text + done, size - done, (off_t)done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static char *read_whole(int file, size_t *size)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return NULL;
    *size = (size_t)facts.st_size;
    char *bytes = calloc(1, *size + 1);
    if (bytes && pread(file, bytes, *size, 0) != facts.st_size) {
        free(bytes);
        return NULL;
    }
    return bytes;
}

/* Returns an errno. */
static int spawn(const char *const *arguments, const int files[FILE_COUNT], pid_t *child)
{
    const int sources[] = {files[INPUT], files[PRINTED], files[PRINTED], files[OUTPUT]};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int target = 0; !error && target <= OUTPUT_DESCRIPTOR; target++)
        error = posix_spawn_file_actions_adddup2(&actions, sources[target], target);
    if (!error)
        error = posix_spawn(child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* A process that ignores SIGCHLD is told nothing of how the child ended, which counts as well. */
static bool ends_well(pid_t child, const tw_host *host)
{
    bool suspends = host && host->suspend;
    int ending = 0;
    if (suspends)
        host->suspend(host->data);
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR)
        continue;
    if (suspends)
        host->resume(host->data);
    return ending == 0;
}

static int run(const char *const *arguments, const char *input, const tw_host *host,
               int files[FILE_COUNT], tw_subprocess_result *result)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        files[i] = create_file();
        if (files[i] < 0)
            return errno;
    }
    pid_t child = 0;
    int error = write_whole(files[INPUT], input) ? spawn(arguments, files, &child) : errno;
    if (error)
        return error;
    size_t printed_size = 0;
    result->succeeded = ends_well(child, host);
    result->printed = read_whole(files[PRINTED], &printed_size);
    result->output = read_whole(files[OUTPUT], &result->output_size);
    return result->printed && result->output ? 0 : ENOMEM;
}

tw_status tw_subprocess_run(const char *const *arguments, const char *input, const tw_host *host,
                            tw_subprocess_result *result)
{
    int files[FILE_COUNT] = {-1, -1, -1};
    *result = (tw_subprocess_result){0};
    int error = run(arguments, input, host, files, result);
    for (int i = 0; i < FILE_COUNT && files[i] >= 0; i++)
        close(files[i]);
    if (!error)
        return TW_OK;
    free(result->printed);
    free(result->output);
    *result = (tw_subprocess_result){0};
    return tw_fail(error == ENOMEM ? TW_ERROR_MEMORY : TW_ERROR_VALUE, "cannot run '%s': %s",
                   arguments[0], strerror(error));
}
