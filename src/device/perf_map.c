#include "device/perf_map.h"

#include "base/environment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINE_SIZE = 320
};

/* Anyone may have put a file or a link under that name. */
static int open_map(void)
{
    char path[LINE_SIZE];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    struct stat facts;
    if (file < 0 || (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
                     facts.st_uid == geteuid() && facts.st_nlink == 1))
        return file;
    close(file);
    return -1;
}

bool tw_perf_map_add(const tw_loaded_code *code, const char *name)
{
    int file = tw_environment_flag("TILEWRIGHT_PERF_MAP") ? open_map() : -1;
    if (file < 0)
        return false;
    char line[LINE_SIZE];
    int size = snprintf(line, sizeof line, "%" PRIxPTR " %zx %.255s\n", (uintptr_t)code->pages,
                        code->size, name);
    for (int i = 0; i < size - 1; i++) {
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    }
    bool is_written = write(file, line, (size_t)size) == size;
    close(file);
    return is_written;
}
