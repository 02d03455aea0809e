#include "home.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool join(char path[PATH_MAX], const char *folder, const char *rest)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, rest) < PATH_MAX;
}

static bool find_folder(const char *from, const char *way, const char *file, char folder[PATH_MAX])
{
    char path[PATH_MAX];
    return join(path, from, way) && realpath(path, folder) && join(path, folder, file) &&
           access(path, R_OK) == 0;
}

bool cli_find_runtime(const cli_home *home, cli_runtime_folders *folders)
{
    char own[PATH_MAX];
    if (!realpath(home->file, own))
        return false;
    *strrchr(own, '/') = '\0';
    return find_folder(own, home->to_headers, "tilewright/precompiled.h", folders->headers) &&
           find_folder(own, home->to_libraries, "libtilewright_runtime.a", folders->libraries);
}
