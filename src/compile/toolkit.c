#include "compile/toolkit.h"

#include "base/environment.h"
#include "base/text.h"
#include "compile/search.h"
#include "compile/subprocess.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    VERSION_SIZE = 32
};

static bool is_program(const char *path)
{
    return access(path, X_OK) == 0;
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

static void search_everywhere(tw_search *s)
{
    tw_search_under(s, tw_environment_text("CUDA_HOME"), "bin/ptxas");
    tw_search_under(s, tw_environment_text("CUDA_PATH"), "bin/ptxas");
    tw_search_under(s, tw_environment_text("CONDA_PREFIX"), "bin/ptxas");
    tw_search_listed(s, "PATH", "ptxas");
    /* NVIDIA's packages for CUDA 13 and later, the one for CUDA 12, and Triton's own copies. */
    tw_search_packages(s, "nvidia/cu[0-9]*/bin/ptxas");
    tw_search_packages(s, "nvidia/cuda_nvcc/bin/ptxas");
    tw_search_packages(s, "triton/backends/nvidia/bin/ptxas*");
    tw_search_under(s, tw_environment_text("NVHPC_ROOT"), "cuda/bin/ptxas");
    tw_search_under(s, tw_environment_text("NVHPC_ROOT"), "cuda/[0-9]*/bin/ptxas");
    tw_search_under(s, "/usr/local", "cuda/bin/ptxas");
    tw_search_under(s, "/usr/local", "cuda-[0-9]*/bin/ptxas");
    tw_search_under(s, "/opt", "cuda/bin/ptxas");
    tw_search_under(s, "/opt", "nvidia/hpc_sdk/*/*/cuda/[0-9]*/bin/ptxas");
}

tw_toolkit tw_toolkit_find(tw_compiler *c)
{
    tw_toolkit found = {.chosen_by = tw_toolkit_choice()};
    const char *chosen = found.chosen_by ? tw_environment_text(found.chosen_by) : NULL;
    if (chosen) {
        if (strcmp(chosen, "off") != 0)
            TW_PUSH(c, &found.paths, tw_format(c, "%s", chosen));
        return found;
    }
    tw_search s = {.c = c, .accepts = is_program};
    search_everywhere(&s);
    for (int i = 0; i < s.paths.count; i++)
        TW_PUSH(c, &found.paths, s.paths.items[i]);
    return found;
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

static tw_assembler describe(const char *path, const char *version)
{
    char *rest = NULL;
    int major = (int)strtol(version, &rest, 10);
    int minor = *rest == '.' ? (int)strtol(rest + 1, NULL, 10) : 0;
    return (tw_assembler){path, version, major, minor};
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
        *assembler = describe(path, known->version);
    else if (toolkit->chosen_by)
        tw_status_raise(c, TW_ERROR_DEVICE, NULL, "%s; set %s to the path of ptxas, or unset it",
                        tw_last_error()->reason, toolkit->chosen_by);
    return known != NULL;
}
