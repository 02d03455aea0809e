#include "compile/stages.h"

#include "base/folder.h"
#include "device/cuda/module.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    STEM_SIZE = 100,
    HASH_DIGITS_SHOWN = 12
};

const char *tw_compile_stage_name(tw_compile_stage stage)
{
    static const char *const names[TW_COMPILE_STAGE_COUNT] = {
        "front", "optimised", "plan", "loops", "llvm", "asm", "layouts", "ptx",
    };
    return (unsigned)stage < TW_COMPILE_STAGE_COUNT ? names[stage] : NULL;
}

bool tw_compile_stage_at(bool for_gpu, size_t index, tw_compile_stage *stage)
{
    size_t skipped = for_gpu && index >= TW_COMPILE_PLAN ? TW_COMPILE_LAYOUTS - TW_COMPILE_PLAN : 0;
    if (index > (for_gpu ? TW_COMPILE_PTX - skipped : TW_COMPILE_ASSEMBLY))
        return false;
    *stage = (tw_compile_stage)(index + skipped);
    return true;
}

static bool has_stage(bool for_gpu, tw_compile_stage wanted)
{
    tw_compile_stage stage;
    for (size_t i = 0; tw_compile_stage_at(for_gpu, i, &stage); i++) {
        if (stage == wanted)
            return true;
    }
    return false;
}

tw_status tw_job_run_as_far_as(tw_job *job, tw_compile_stage stage)
{
    tw_status status = tw_job_read(job);
    if (status == TW_OK && stage >= TW_COMPILE_OPTIMISED_IR)
        status = tw_job_optimise(job);
    if (status == TW_OK && stage >= TW_COMPILE_PLAN)
        status = tw_job_is_for_gpu(job) ? tw_job_lower_for_gpu(job) : tw_job_lower(job);
    if (status == TW_OK && stage == TW_COMPILE_ASSEMBLY)
        status = tw_job_emit_assembly(job);
    return status;
}

tw_status tw_job_copy_text(const tw_job *job, tw_compile_stage stage, char **text)
{
    *text = strdup(job->texts[stage] ? job->texts[stage] : "");
    return *text ? TW_OK : tw_fail_memory();
}

tw_status tw_compiled_text(const tw_compiled *compiled, tw_compile_stage stage, char **text)
{
    *text = NULL;
    if (!has_stage(compiled->options.gpu.capability != 0, stage))
        return tw_fail(TW_ERROR_VALUE, "this target has no stage %d", (int)stage);
    if (stage == TW_COMPILE_PTX) {
        *text = strdup(tw_cuda_program_code(compiled->program)->ptx);
        return *text ? TW_OK : tw_fail_memory();
    }
    tw_job job = {.ir_text = compiled->front_ir, .options = compiled->options, .keep_stages = true};
    tw_status status = tw_job_run_as_far_as(&job, stage);
    if (status == TW_OK)
        status = tw_job_copy_text(&job, stage, text);
    tw_job_free(&job);
    return status;
}

/* A kernel's name is the user's text, and must not steer the path. */
static void make_stem(char stem[STEM_SIZE], const char *name)
{
    static const char plain[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    (void)snprintf(stem, STEM_SIZE, "%s", name);
    for (char *at = stem; *at; at++) {
        if (!strchr(plain, *at))
            *at = '_';
    }
}

static tw_status fail_to_dump(const char *path)
{
    return tw_fail(
        TW_ERROR_VALUE,
        "cannot write to '%s' (%s); set TILEWRIGHT_DUMP to a writable folder, or unset it", path,
        strerror(errno));
}

tw_status tw_job_dump(const tw_job *job, const char *path, const char *hash)
{
    tw_folder folder;
    if (!tw_folder_open(path, &folder))
        return fail_to_dump(path);
    char stem[STEM_SIZE];
    make_stem(stem, job->name);
    tw_status status = TW_OK;
    for (int stage = 0; stage < TW_COMPILE_STAGE_COUNT && status == TW_OK; stage++) {
        char name[NAME_MAX + 1];
        (void)snprintf(name, sizeof name, "%s.%.*s.%s", stem, HASH_DIGITS_SHOWN, hash,
                       tw_compile_stage_name((tw_compile_stage)stage));
        const char *text = job->texts[stage];
        if (text && !tw_folder_write(folder, name, text, strlen(text)))
            status = fail_to_dump(path);
    }
    tw_folder_close(folder);
    return status;
}
