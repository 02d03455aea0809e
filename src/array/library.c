#include "array/library.h"

#include "array/linked.h"
#include "array/titles.h"
#include "base/embedded.h"
#include "device/checks.h"
#include "front/module.h"
#include "runtime/destination.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

extern const tw_embedded_file tw_library_files[];

enum {
    NAME_SIZE = 128
};

/* Threads that arrive together each parse it, and all but one drop theirs. */
static tw_status get_module(tw_module **module)
{
    static _Atomic(tw_module *) kept;
    *module = atomic_load(&kept);
    if (*module)
        return TW_OK;
    tw_module *made = NULL;
    tw_status status = tw_module_embed(tw_library_files, &made);
    if (status == TW_OK && atomic_compare_exchange_strong(&kept, module, made))
        *module = made;
    else
        tw_module_release(made);
    return status;
}

/* Of several values for one index any may win, and a merge reads past its runs into lanes that it
   discards. */
static bool races_by_design(const char *name)
{
    return strcmp(name, "indexing.pair_up") == 0 || strcmp(name, "merging.merge_runs") == 0;
}

static tw_status make_kernel(tw_library_function *function, tw_kernel **kernel)
{
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "%s.%s", function->file, function->name);
    tw_module *module = NULL;
    tw_kernel *made = NULL;
    tw_status status = get_module(&module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, name, &made);
    if (status != TW_OK)
        return status;
    tw_kernel_ignore_detours(made);
    if (races_by_design(name))
        made->checks &= ~(unsigned)TW_CHECK_RACES;
    tw_titles_enrol(function, made);
    if (atomic_compare_exchange_strong(&function->kernel, kernel, made))
        *kernel = made;
    else
        tw_kernel_release(made);
    return TW_OK;
}

tw_status tw_library_kernel(tw_library_function *function, tw_kernel **kernel)
{
    *kernel = atomic_load_explicit(&function->kernel, memory_order_acquire);
    return *kernel ? TW_OK : make_kernel(function, kernel);
}

tw_arg tw_library_user_constant(const tw_kernel *user)
{
    tw_arg constant = tw_arg_of_kind(TW_ARG_FUNCTION);
    constant.as.handle = user->function;
    return constant;
}

tw_status tw_library_constant(tw_library_function *function, tw_arg *constant)
{
    tw_kernel *kernel = NULL;
    tw_status status = tw_library_kernel(function, &kernel);
    if (status == TW_OK)
        *constant = tw_library_user_constant(kernel);
    return status;
}

tw_status tw_library_launch_with(tw_library_function *function, tw_kernel *user, int64_t programs,
                                 const tw_arg *args, int count)
{
    if (programs == 0)
        return TW_OK;
    if (programs > INT32_MAX)
        return tw_fail(TW_ERROR_LIMIT,
                       "this operation takes %" PRId64 " programs, and the limit is %d; split the "
                       "arrays",
                       programs, INT32_MAX);
    tw_kernel *kernel = NULL;
    tw_status status = tw_library_kernel(function, &kernel);
    if (status == TW_OK && user)
        status = tw_kernel_link(kernel, user, &kernel);
    if (status != TW_OK)
        return status;
    tw_call call = {
        .size = sizeof call,
        .grid = {programs, 1, 1},
        .args = args,
        .count = (size_t)count,
        .without_fp_fusion = true,
    };
    return tw_kernel_call(kernel, &call, NULL);
}

tw_status tw_library_launch(tw_library_function *function, int64_t programs, const tw_arg *args,
                            int count)
{
    return tw_library_launch_with(function, NULL, programs, args, count);
}

bool tw_library_runs_on_gpu(int device)
{
    return device != TW_CPU;
}
