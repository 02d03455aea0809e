#include "compile/libraries.h"

#include "base/environment.h"
#include "base/text.h"
#include "compile/search.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

#define LIBRARY_FACTS(id, name, file) {name, file},
static const struct {
    const char *name;
    const char *file;
} libraries[] = {TW_NVIDIA_LIBRARIES(LIBRARY_FACTS)};

const char *tw_nvidia_library_name(tw_nvidia_library library)
{
    return libraries[library].name;
}

/* How many bytes it read: 0 after any failure. */
static size_t read_start(const char *path, void *bytes, size_t room)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    ssize_t count = read(file, bytes, room);
    close(file);
    return count > 0 ? (size_t)count : 0;
}

/* A toolkit may hold other processors' libraries too, for cross-compiling. */
static bool is_for_this_processor(const char *path)
{
    Elf64_Ehdr header;
    return read_start(path, &header, sizeof header) == sizeof header &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == OWN_MACHINE;
}

static bool is_tegra(void)
{
    char boards[256];
    size_t size = read_start("/proc/device-tree/compatible", boards, sizeof boards);
    return access("/etc/nv_tegra_release", F_OK) == 0 ||
           memmem(boards, size, "tegra", strlen("tegra")) != NULL;
}

/* `toolkit` is a pattern under `root`. Arm has one set of libraries for Tegra and one for servers.
 */
static void search_toolkit(tw_search *s, const char *root, const char *toolkit, const char *file)
{
    if (!root)
        return;
    const char *folders[] = {
        "lib64",
        "lib",
        is_tegra() ? "targets/aarch64-linux/lib" : "targets/sbsa-linux/lib",
        "targets/*/lib",
        "extras/CUPTI/lib64",
    };
    for (int i = 0; i < TW_COUNT_OF(folders); i++)
        tw_search_under(s, root, tw_format(s->c, "%s/%s/%s", toolkit, folders[i], file));
}

/* In NVIDIA's HPC SDK, the mathematics of cuda/X.Y are in math_libs/X.Y. */
static void search_home(tw_search *s, const char *home, const char *file)
{
    char real[PATH_MAX];
    if (!home || !realpath(home, real))
        return;
    search_toolkit(s, real, ".", file);
    search_toolkit(s, tw_format(s->c, "%s/../../math_libs%s", real, strrchr(real, '/')), ".", file);
}

static void search_sdk(tw_search *s, const char *root, const char *release, const char *file)
{
    static const char *const parts[] = {"cuda", "cuda/[0-9]*", "math_libs", "math_libs/[0-9]*"};
    for (int i = 0; i < TW_COUNT_OF(parts); i++)
        search_toolkit(s, root, tw_format(s->c, "%s/%s", release, parts[i]), file);
}

const char *tw_nvidia_library_find(tw_compiler *c, tw_nvidia_library library)
{
    return tw_nvidia_file_find(c, libraries[library].file);
}

const char *tw_nvidia_file_find(tw_compiler *c, const char *stem)
{
    tw_search s = {.c = c, .accepts = is_for_this_processor};
    const char *file = tw_format(c, "%s.so.[0-9]*", stem);
    const char *only_folder = tw_environment_text(TW_NVIDIA_FOLDER_VARIABLE);
    if (only_folder) {
        tw_search_under(&s, only_folder, file);
        return s.paths.count ? s.paths.items[0] : NULL;
    }
    search_home(&s, tw_environment_text("CUDA_HOME"), file);
    search_home(&s, tw_environment_text("CUDA_PATH"), file);
    search_toolkit(&s, tw_environment_text("CONDA_PREFIX"), ".", file);
    tw_search_listed(&s, "LD_LIBRARY_PATH", file);
    tw_search_packages(&s, tw_format(c, "nvidia/*/lib/%s", file));
    tw_search_packages(&s, tw_format(c, "cutensor/lib/%s", file));
    search_sdk(&s, tw_environment_text("NVHPC_ROOT"), ".", file);
    search_toolkit(&s, "/usr/local", "cuda", file);
    search_toolkit(&s, "/usr/local", "cuda-[0-9]*", file);
    search_toolkit(&s, "/opt", "cuda", file);
    search_sdk(&s, "/opt/nvidia/hpc_sdk", "*/*", file);
    tw_search_under(&s, "/usr/lib", tw_format(c, "*-linux-gnu/%s", file));
    tw_search_under(&s, "/usr/lib64", file);
    return s.paths.count ? s.paths.items[0] : NULL;
}
