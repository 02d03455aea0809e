#include "runtime/paths/self_check.h"

#include "base/warning.h"
#include "compile/assemble.h"
#include "compile/cache.h"
#include "device/cuda/module.h"
#include "runtime/variant.h"

#include <stdio.h>
#include <stdlib.h>

extern const char tw_build_identity[];

enum {
    REASON_SIZE = 1024
};

static void compute_key(const tw_gpu *gpu, tw_path_id path, unsigned withheld,
                        char key[TW_SHA256_DIGITS + 1])
{
    const tw_cuda_driver *driver = gpu->driver;
    tw_cu_uuid uuid = {0};
    if (driver->api.device_uuid)
        driver->api.device_uuid(&uuid, gpu->handle);
    const int numbers[] = {gpu->capability, driver->version, (int)withheld};
    tw_sha256 hash = tw_sha256_start();
    tw_sha256_add_string(&hash, "self-check");
    tw_sha256_add_string(&hash, tw_build_identity);
    tw_sha256_add_string(&hash, tw_paths[path].name);
    tw_sha256_add_string(&hash, gpu->name);
    tw_sha256_add(&hash, &uuid, sizeof uuid);
    tw_sha256_add(&hash, numbers, sizeof numbers);
    tw_sha256_finish(&hash, key);
}

static bool recall(const char key[TW_SHA256_DIGITS + 1], tw_verdict *verdict)
{
    size_t size = 0;
    uint8_t *byte = tw_cache_get(key, &size);
    bool is_known = byte && size == 1 && *byte <= TW_VERDICT_WRONG;
    if (is_known)
        *verdict = (tw_verdict)*byte;
    free(byte);
    return is_known;
}

/* A check that faults gives no verdict, since another kernel's fault would look the same. */
static tw_status blame(tw_status status, const tw_gpu *gpu, const char *name)
{
    if (status == TW_ERROR_MEMORY)
        return status;
    char reason[REASON_SIZE];
    (void)snprintf(reason, sizeof reason, "%s", tw_last_error()->message);
    return tw_fail(status,
                   "%s (while checking the path '%s' on cuda:%d; " TW_PORTABLE_VARIABLE
                   "=%s does without it)",
                   reason, name, gpu->ordinal, name);
}

static tw_status settle(tw_gpu *gpu, unsigned features, unsigned withheld);

static tw_status judge(tw_gpu *gpu, tw_path_id id, unsigned withheld, bool may_recall,
                       tw_verdict *verdict)
{
    const tw_path *path = &tw_paths[id];
    const tw_chip *chip = tw_capability_chip(gpu->capability);
    tw_status status =
        settle(gpu, path->companions & tw_chip_without(chip, withheld).features, withheld);
    if (status != TW_OK)
        return status;
    withheld |= tw_paths_features() & ~path->features & ~path->companions;
    withheld |= atomic_load(&gpu->paths_wrong) & path->companions;
    char key[TW_SHA256_DIGITS + 1];
    compute_key(gpu, id, withheld, key);
    if (may_recall && recall(key, verdict))
        return TW_OK;
    status = tw_path_try(gpu, id, withheld, verdict);
    if (status != TW_OK)
        return blame(status, gpu, path->name);
    tw_cache_put(key, &(uint8_t){(uint8_t)*verdict}, 1);
    return TW_OK;
}

/* Returns whether it is the first to find the path wrong. */
static bool record(tw_gpu *gpu, const tw_path *path, tw_verdict verdict)
{
    bool is_news = verdict == TW_VERDICT_WRONG &&
                   !(atomic_fetch_or(&gpu->paths_wrong, path->features) & path->features);
    atomic_fetch_or(&gpu->paths_checked, path->features);
    return is_news;
}

/* Sees that every path with one of the features has a verdict. */
static tw_status settle(tw_gpu *gpu, unsigned features, unsigned withheld)
{
    for (tw_path_id id = 0; id < TW_PATH_COUNT; id++) {
        const tw_path *path = &tw_paths[id];
        if (!(path->features & features & ~atomic_load(&gpu->paths_checked)))
            continue;
        tw_verdict verdict = TW_VERDICT_UNUSED;
        tw_status status = judge(gpu, id, withheld, true, &verdict);
        if (status != TW_OK)
            return status;
        if (record(gpu, path, verdict))
            tw_warn("cuda:%d (%s) gave a wrong answer in the check of the path '%s', so kernels do "
                    "without it and may be slower; please report this with the output of "
                    "`tilewright doctor`",
                    gpu->ordinal, gpu->name, path->name);
    }
    atomic_fetch_or(&gpu->paths_checked, ~tw_paths_features());
    return TW_OK;
}

static tw_status withhold_too_new(tw_gpu *gpu, unsigned *withheld)
{
    unsigned features = 0;
    tw_status status = tw_assemble_find_too_new(gpu->capability, gpu->driver->version, &features);
    if (status == TW_OK)
        *withheld |= atomic_fetch_or(&gpu->too_new, features) | features;
    return status;
}

tw_status tw_self_check_again(tw_gpu *gpu, tw_path_id path, unsigned withheld, tw_verdict *verdict)
{
    tw_status status = withhold_too_new(gpu, &withheld);
    if (status == TW_OK)
        status = judge(gpu, path, withheld, false, verdict);
    if (status == TW_OK)
        record(gpu, &tw_paths[path], *verdict);
    return status;
}

static tw_status settle_for(const tw_call *call, tw_gpu *gpu, unsigned features, unsigned withheld)
{
    if (!(features & ~atomic_load(&gpu->paths_checked)))
        return TW_OK;
    if (call->before_wait)
        call->before_wait(call->wait_data);
    tw_status status = withhold_too_new(gpu, &withheld);
    if (status == TW_OK)
        status = settle(gpu, features, withheld);
    if (call->after_wait)
        call->after_wait(call->wait_data);
    return status;
}

tw_status tw_self_check_admit(const tw_call *call, const tw_frame *frame,
                              const tw_destination *destination, tw_variant **variant)
{
    if (destination->route == TW_ROUTE_SIMULATOR || frame->kernel->is_self_check)
        return TW_OK;
    tw_gpu *gpu = destination->gpu;
    /* What takes a wrong path's place must pass its own check. */
    for (;;) {
        unsigned features = tw_cuda_program_code((*variant)->compiled.program)->features;
        tw_status status = settle_for(call, gpu, features, frame->kernel->withheld);
        unsigned wrong = atomic_load(&gpu->paths_wrong) | atomic_load(&gpu->too_new);
        if (status != TW_OK || !(features & wrong))
            return status;
        status = tw_variant_get_without((*variant)->family, frame, wrong, variant);
        if (status != TW_OK)
            return status;
    }
}
