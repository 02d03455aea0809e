/* The names of errors, and functions by name. */
#include "driver/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define ERROR_FACTS(id, number, meaning) {number, "CUDA_ERROR_" #id, meaning},
static const struct error_facts {
    int number;
    const char *name;
    const char *meaning;
} errors[] = {{0, "CUDA_SUCCESS", "no error"}, SIM_ERRORS(ERROR_FACTS)};

static CUresult describe(int error, bool wants_name, const char **text)
{
    if (!text)
        return CUDA_ERROR_INVALID_VALUE;
    *text = NULL;
    for (int i = 0; i < TW_COUNT_OF(errors); i++) {
        if (errors[i].number == error)
            *text = wants_name ? errors[i].name : errors[i].meaning;
    }
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

TW_API CUresult cuGetErrorName(int error, const char **name)
{
    return describe(error, true, name);
}

TW_API CUresult cuGetErrorString(int error, const char **meaning)
{
    return describe(error, false, meaning);
}

static void *find_own(const char *name, const char *suffix)
{
    char symbol[128];
    Dl_info own;
    if (snprintf(symbol, sizeof symbol, "%s%s", name, suffix) >= (int)sizeof symbol ||
        strncmp(name, "cu", 2) != 0 || !dladdr(errors, &own))
        return NULL;
    void *library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *function = dlsym(library, symbol);
    dlclose(library);
    return function;
}

/* A plain name means the newest form that `version` has. For most functions here that is the same
   in every version from 11.3, which brought this call. */
static void *find_versioned(const char *name, int version)
{
    static const struct {
        const char *name;
        int since;
    } second_forms[] = {{"cuGetProcAddress", 12000},
                        {"cuEventElapsedTime", 12080},
                        {"cuCtxGetDevice", 13000},
                        {"cuCtxSynchronize", 13000}};
    for (int i = 0; i < TW_COUNT_OF(second_forms); i++) {
        if (strcmp(name, second_forms[i].name) == 0)
            return find_own(name, version >= second_forms[i].since ? "_v2" : "");
    }
    void *second = find_own(name, "_v2");
    return second ? second : find_own(name, "");
}

TW_API CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                                    int *status)
{
    (void)flags;
    if (!name || !function)
        return CUDA_ERROR_INVALID_VALUE;
    *function = find_versioned(name, version);
    if (status)
        *status = !*function;
    return CUDA_SUCCESS;
}

TW_API CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
    SIM_TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
