#include "compile/toolkit.h"

#include "base/environment.h"
#include "base/text.h"
#include "compile/subprocess.h"
#include "device/system.h"

#include <glob.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    MAX_MATCHES = 8,
    VERSION_SIZE = 32
};

typedef struct {
    tw_compiler *c;
    tw_toolkit found;
} search;

static void consider(search *s, const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real) || access(real, X_OK) != 0)
        return;
    for (int i = 0; i < s->found.paths.count; i++) {
        if (strcmp(s->found.paths.items[i], real) == 0)
            return;
    }
    TW_PUSH(s->c, &s->found.paths, tw_format(s->c, "%s", real));
}

/* `root` is plain text, and may be NULL. Of the pattern's matches, the last in order comes first,
   as it is the latest version. */
static void consider_under(search *s, const char *root, const char *pattern)
{
    if (!root)
        return;
    tw_text whole = {.c = s->c};
    for (const char *at = root; *at; at++)
        tw_text_printf(&whole, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    tw_text_printf(&whole, "/%s", pattern);

    /* Copied out first, since nothing but the arena may be held when an allocation fails. */
    char(*paths)[PATH_MAX] = tw_arena_alloc(s->c, MAX_MATCHES, PATH_MAX);
    glob_t matches = {0};
    size_t count = glob(tw_text_string(&whole), 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    for (size_t i = 0; i < count && i < MAX_MATCHES; i++)
        (void)snprintf(paths[i], PATH_MAX, "%s", matches.gl_pathv[count - 1 - i]);
    globfree(&matches);
    for (size_t i = 0; i < count && i < MAX_MATCHES; i++)
        consider(s, paths[i]);
}

/* A relative folder would run whatever lies in the working directory. */
static void consider_search_path(search *s)
{
    for (const char *at = tw_environment_text("PATH"); at && *at;) {
        size_t size = strcspn(at, ":");
        if (*at == '/')
            consider(s, tw_format(s->c, "%.*s/ptxas", (int)size, at));
        at += size + (at[size] == ':');
    }
}

/* The environment whose bin/ holds this process's program, by the path that it was started with. */
static const char *running_environment(tw_compiler *c)
{
    const char *program = (const char *)getauxval(AT_EXECFN);
    const char *slash = program && *program == '/' ? strrchr(program, '/') : NULL;
    return slash ? tw_format(c, "%.*s/..", (int)(slash - program), program) : NULL;
}

/* NVIDIA's packages for CUDA 13 and later, the one for CUDA 12, and Triton's own copies. */
static void consider_python_packages(search *s)
{
    static const char *const places[] = {
        "nvidia/cu[0-9]*/bin/ptxas",
        "nvidia/cuda_nvcc/bin/ptxas",
        "triton/backends/nvidia/bin/ptxas*",
    };
    char own[PATH_MAX];
    bool is_packaged = tw_system_own_folder(own, sizeof own) && *own == '/';
    const char *environments[] = {
        running_environment(s->c),
        tw_environment_text("VIRTUAL_ENV"),
        tw_environment_text("CONDA_PREFIX"),
    };
    for (int i = 0; i < TW_COUNT_OF(places); i++) {
        if (is_packaged)
            consider_under(s, own, tw_format(s->c, "../%s", places[i]));
        for (int j = 0; j < TW_COUNT_OF(environments); j++)
            consider_under(s, environments[j],
                           tw_format(s->c, "lib/python3*/site-packages/%s", places[i]));
    }
}

const char *tw_toolkit_choice(void)
{
    static const char *const variables[] = {"TILEWRIGHT_PTXAS", "TRITON_PTXAS_PATH"};
    for (int i = 0; i < TW_COUNT_OF(variables); i++) {
        if (tw_environment_text(variables[i]))
            return variables[i];
    }
    return NULL;
}

tw_toolkit tw_toolkit_find(tw_compiler *c)
{
    search s = {.c = c, .found.chosen_by = tw_toolkit_choice()};
    const char *chosen = s.found.chosen_by ? tw_environment_text(s.found.chosen_by) : NULL;
    if (chosen) {
        if (strcmp(chosen, "off") != 0)
            TW_PUSH(c, &s.found.paths, tw_format(c, "%s", chosen));
        return s.found;
    }
    consider_under(&s, tw_environment_text("CUDA_HOME"), "bin/ptxas");
    consider_under(&s, tw_environment_text("CUDA_PATH"), "bin/ptxas");
    consider_under(&s, tw_environment_text("CONDA_PREFIX"), "bin/ptxas");
    consider_search_path(&s);
    consider_python_packages(&s);
    consider_under(&s, tw_environment_text("NVHPC_ROOT"), "cuda/bin/ptxas");
    consider_under(&s, tw_environment_text("NVHPC_ROOT"), "cuda/[0-9]*/bin/ptxas");
    consider_under(&s, "/usr/local", "cuda/bin/ptxas");
    consider_under(&s, "/usr/local", "cuda-[0-9]*/bin/ptxas");
    consider_under(&s, "/opt", "cuda/bin/ptxas");
    consider_under(&s, "/opt", "nvidia/hpc_sdk/*/*/cuda/[0-9]*/bin/ptxas");
    return s.found;
}

typedef struct answer {
    struct answer *next;
    char version[VERSION_SIZE];
    char path[];
} answer;

/* It ends "Cuda compilation tools, release 13.0, V13.0.88". NULL for any other reply. */
static answer *ask_version(tw_compiler *c, const char *path)
{
    tw_subprocess_result result;
    if (tw_subprocess_run((const char *[]){path, "--version", NULL}, "", NULL, &result) != TW_OK)
        return NULL;
    const char *release = strstr(result.printed, ", release ");
    const char *number = release ? strstr(release, ", V") : NULL;
    answer *made = number ? calloc(1, sizeof *made + strlen(path) + 1) : NULL;
    if (made) {
        number += strlen(", V");
        (void)snprintf(made->version, VERSION_SIZE, "%.*s", (int)strspn(number, "0123456789."),
                       number);
        memcpy(made->path, path, strlen(path) + 1);
    }
    free(result.printed);
    free(result.output);
    if (number && !made)
        tw_status_rethrow(c, tw_fail_memory());
    if (!number)
        tw_fail(TW_ERROR_VALUE, "'%s' does not give a version of CUDA", path);
    return made;
}

bool tw_toolkit_examine(tw_compiler *c, const tw_toolkit *toolkit, int index,
                        tw_assembler *assembler)
{
    static _Atomic(answer *) answers;
    const char *path = toolkit->paths.items[index];
    answer *known = atomic_load(&answers);
    while (known && strcmp(known->path, path) != 0)
        known = known->next;
    if (!known && (known = ask_version(c, path)) != NULL) {
        known->next = atomic_load(&answers);
        while (!atomic_compare_exchange_weak(&answers, &known->next, known))
            continue;
    }
    if (known)
        *assembler = (tw_assembler){path, known->version, (int)strtol(known->version, NULL, 10)};
    else if (toolkit->chosen_by)
        tw_status_raise(c, TW_ERROR_DEVICE, NULL, "%s; set %s to the path of ptxas, or unset it",
                        tw_last_error()->reason, toolkit->chosen_by);
    return known != NULL;
}
