#include "compile/assemble.h"

#include "base/environment.h"
#include "base/text.h"
#include "compile/cache.h"
#include "compile/gpu_target.h"
#include "compile/subprocess.h"
#include "compile/toolkit.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSIONS_PER_MAJOR = 1000,
    VERSIONS_PER_MINOR = 10
};

typedef struct {
    const tw_assembly *assembly;
    char target[TW_CHIP_NAME_SIZE];
    void *cubin;
    size_t size;
    char *complaint;
} assembling;

static void compute_key(const assembling *job, const tw_assembler *assembler,
                        char key[TW_SHA256_DIGITS + 1])
{
    tw_sha256 hash = tw_sha256_start();
    tw_sha256_add_string(&hash, "cubin");
    tw_sha256_add_string(&hash, job->target);
    tw_sha256_add_string(&hash, assembler->path);
    tw_sha256_add_string(&hash, assembler->version);
    tw_sha256_add_string(&hash, job->assembly->code->ptx);
    tw_sha256_finish(&hash, key);
}

static bool is_too_old(const char *complaint)
{
    return strstr(complaint, "is not defined for option 'gpu-name'") ||
           strstr(complaint, "Unsupported .version") || strstr(complaint, "Unsupported .target");
}

/* Leaves the cubin NULL if this assembler does not know the chip or the version of PTX. */
static void run_assembler(tw_compiler *c, assembling *job, const tw_assembler *assembler)
{
    const char *arguments[] = {
        assembler->path,     "-lineinfo", "--gpu-name",         job->target,
        TW_SUBPROCESS_INPUT, "-o",        TW_SUBPROCESS_OUTPUT, NULL,
    };
    const tw_assembly *assembly = job->assembly;
    tw_subprocess_result result;
    tw_status status = tw_subprocess_run(arguments, assembly->code->ptx, assembly->host, &result);
    if (status != TW_OK)
        tw_status_rethrow(c, status);
    free(job->complaint);
    job->complaint = result.printed;
    if (result.succeeded && result.output_size) {
        job->cubin = result.output;
        job->size = result.output_size;
        return;
    }
    free(result.output);
    if (!is_too_old(job->complaint))
        tw_status_raise(c, TW_ERROR_ASSEMBLER, NULL,
                        "%s (%s) failed on %s for %s; TILEWRIGHT_DUMP=folder saves the PTX:\n%s",
                        assembler->path, assembler->version, assembly->code->entry, job->target,
                        job->complaint);
}

static void assemble_with(tw_compiler *c, assembling *job, const tw_assembler *assembler)
{
    char key[TW_SHA256_DIGITS + 1];
    compute_key(job, assembler, key);
    bool uses_cache = !job->assembly->without_cache;
    if (uses_cache && !tw_environment_flag("TRITON_ALWAYS_COMPILE"))
        job->cubin = tw_cache_get(key, &job->size);
    if (job->cubin)
        return;
    run_assembler(c, job, assembler);
    if (job->cubin && uses_cache)
        tw_cache_put(key, job->cubin, job->size);
}

/* A driver loads the cubins of every release of its own major version, and of older ones. */
static bool serves_driver(const tw_assembler *assembler, int driver_version)
{
    return assembler->major <= driver_version / VERSIONS_PER_MAJOR;
}

static void assemble(tw_compiler *c, void *data)
{
    assembling *job = data;
    int driver_version = job->assembly->driver_version;
    tw_toolkit toolkit = tw_toolkit_find(c);
    tw_text tried = {.c = c};
    for (int i = 0; !job->cubin && i < toolkit.paths.count; i++) {
        tw_assembler assembler;
        if (!tw_toolkit_examine(c, &toolkit, i, &assembler))
            continue;
        tw_text_printf(&tried, "%s%s (%s)", tried.size ? ", " : "", assembler.path,
                       assembler.version);
        if (!driver_version || serves_driver(&assembler, driver_version))
            assemble_with(c, job, &assembler);
    }
    if (job->cubin || job->assembly->is_optional)
        return;
    const char *why = tried.size ? tw_format(c, "it is unknown to %s", tw_text_string(&tried))
                      : toolkit.chosen_by ? tw_format(c, "%s is off", toolkit.chosen_by)
                                          : "there is none in " TW_TOOLKIT_PLACES;
    tw_status_raise(c, TW_ERROR_ASSEMBLER, NULL,
                    "a cubin for %s needs a ptxas, but %s; " TW_TOOLKIT_REMEDY, job->target, why);
}

tw_status tw_assemble(const tw_assembly *assembly, void **cubin, size_t *size)
{
    assembling job = {.assembly = assembly};
    const tw_chip *chip = tw_capability_chip(assembly->code->capability);
    if (chip == tw_chip_portable())
        tw_capability_name(assembly->code->capability, job.target);
    else
        memcpy(job.target, chip->target, strlen(chip->target));
    tw_compiler arena = {0};
    tw_status status = tw_compiler_run(&arena, assemble, &job);
    tw_compiler_free(&arena);
    free(job.complaint);
    *cubin = job.cubin;
    *size = job.size;
    return status;
}

/* CUDA 11.0 has PTX 7.0, and every release since has brought a new one but for 12.6. */
static int ptx_version_of(int major, int minor)
{
    return 10 * (major - 4) + minor - (major == 12 && minor >= 6);
}

typedef struct {
    const tw_chip *chip;
    int driver_version;
    unsigned too_new;
} survey;

static void ask_assemblers(tw_compiler *c, void *data)
{
    survey *s = data;
    tw_toolkit toolkit = tw_toolkit_find(c);
    for (int i = 0; s->too_new && i < toolkit.paths.count; i++) {
        tw_assembler found;
        if (tw_toolkit_examine(c, &toolkit, i, &found) && serves_driver(&found, s->driver_version))
            s->too_new &= tw_chip_features_after(s->chip, ptx_version_of(found.major, found.minor));
    }
}

tw_status tw_assemble_find_too_new(int capability, int driver_version, unsigned *features)
{
    int of_driver = ptx_version_of(driver_version / VERSIONS_PER_MAJOR,
                                   driver_version % VERSIONS_PER_MAJOR / VERSIONS_PER_MINOR);
    const tw_chip *chip = tw_capability_chip(capability);
    survey s = {chip, driver_version, tw_chip_features_after(chip, of_driver)};
    tw_compiler arena = {0};
    tw_status status = s.too_new ? tw_compiler_run(&arena, ask_assemblers, &s) : TW_OK;
    tw_compiler_free(&arena);
    *features = s.too_new;
    return status;
}
