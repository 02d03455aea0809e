/* What `tilewright doctor` finds. */
#include "array/blas/openblas.h"
#include "base/environment.h"
#include "base/text.h"
#include "compile/cache.h"
#include "compile/libraries.h"
#include "compile/pipeline.h"
#include "compile/toolkit.h"
#include "device/cuda/driver.h"
#include "device/device.h"
#include "device/pool.h"
#include "device/processor.h"
#include "device/system.h"
#include "runtime/paths/self_check.h"
#include "runtime/trial.h"

#include <inttypes.h>
#include <string.h>
#include <tilewright/device.h>
#include <tilewright/installation.h>

typedef struct {
    tw_compiler *c;
    void (*report)(const tw_finding *finding, void *data);
    void *data;
} diagnosis;

static void say(const diagnosis *d, const char *topic, const char *text, const char *remedy)
{
    d->report(&(tw_finding){topic, text, remedy}, d->data);
}

static void examine_processor(const diagnosis *d)
{
    static const struct {
        unsigned bit;
        const char *name;
    } abilities[] = {
        {TW_HAS_X86_64, "x86-64"},
        {TW_HAS_AVX2, "AVX2"},
        {TW_HAS_AVX512, "AVX-512"},
        {TW_HAS_AVX512_VNNI, "AVX-512 VNNI"},
        {TW_HAS_AVX512_BF16, "AVX-512 BF16"},
        {TW_HAS_NEON, "NEON"},
    };
    tw_text found = {.c = d->c};
    for (int i = 0; i < TW_COUNT_OF(abilities); i++) {
        if (tw_processor_abilities() & abilities[i].bit)
            tw_text_printf(&found, "%s%s", found.size ? ", " : "", abilities[i].name);
    }
    bool is_plain = tw_processor_abilities() == TW_HAS_X86_64;
    say(d, "processor", tw_text_string(&found),
        is_plain ? "kernels are slow without AVX2; in a virtual machine, pass the host's processor "
                   "features through"
                 : NULL);
}

static void examine_target(const diagnosis *d)
{
    const tw_cpu_features *features = NULL;
    if (tw_cpu_features_of_host(&features) != TW_OK) {
        say(d, "target", "unknown", tw_last_error()->message);
        return;
    }
    const char *asked = tw_environment_text("TILEWRIGHT_CPU");
    bool is_ignored = asked && strcmp(asked, features->name) != 0;
    say(d, "target",
        tw_format(d->c, "%s, with vectors of %d bytes%s", features->name, features->vector_bytes,
                  asked && !is_ignored ? ", as TILEWRIGHT_CPU asks" : ""),
        is_ignored
            ? tw_format(d->c, "TILEWRIGHT_CPU asks for %s, which this processor lacks; unset it",
                        asked)
            : NULL);
}

static void examine_threads(const diagnosis *d)
{
    int processors = tw_system_processor_count();
    const char *remedy = NULL;
    if (tw_environment_text("TILEWRIGHT_NUM_THREADS") && !tw_pool_requested_size())
        remedy = "TILEWRIGHT_NUM_THREADS is ignored; set it to a positive number, or unset it";
    else if (tw_pool_requested_size() > processors)
        remedy = "threads outnumber processors, which is slow; lower TILEWRIGHT_NUM_THREADS";
    say(d, "threads",
        tw_format(d->c, "%d in a launch; this process may use %d processor%s",
                  tw_cpu_thread_count(), processors, processors == 1 ? "" : "s"),
        remedy);
}

static void examine_devices(const diagnosis *d)
{
    size_t size = tw_page_size();
    void *page = tw_pages_map(size);
    bool can_run = page && tw_pages_seal_code(page, size);
    tw_pages_unmap(page, size);
    say(d, "devices", tw_cpu_device()->name,
        can_run ? NULL
                : "this process may not make memory executable; allow it in the sandbox or "
                  "security policy, such as SELinux's execmem");
}

static void examine_path(const diagnosis *d, tw_gpu *gpu, tw_path_id id, unsigned withheld)
{
    static const char *const verdicts[] = {
        [TW_VERDICT_UNUSED] = "is not used by its self-check",
        [TW_VERDICT_RIGHT] = "passed its self-check",
        [TW_VERDICT_WRONG] = "failed its self-check, so kernels do without it",
    };
    const char *text = "is off, as " TW_PORTABLE_VARIABLE " asks";
    const char *remedy = NULL;
    tw_chip chip = tw_chip_without(tw_capability_chip(gpu->capability), withheld);
    if (chip.features & tw_paths[id].features) {
        tw_verdict verdict = TW_VERDICT_UNUSED;
        bool has_run = tw_self_check_again(gpu, id, withheld, &verdict) == TW_OK;
        text = has_run ? verdicts[verdict] : "could not be checked";
        if (has_run && verdict != TW_VERDICT_WRONG &&
            atomic_load(&gpu->too_new) & tw_paths[id].features)
            text = verdict == TW_VERDICT_RIGHT
                       ? "passed its self-check, but part of it needs a newer driver or ptxas"
                       : "is off, since it needs a newer driver or ptxas";
        if (!has_run)
            remedy = tw_last_error()->message;
        else if (verdict == TW_VERDICT_WRONG)
            remedy = "Tilewright, the driver or this GPU has a fault; please report this output";
    }
    say(d, "", tw_format(d->c, "%s %s", tw_paths[id].name, text), remedy);
}

static void examine_paths(const diagnosis *d, tw_gpu *gpu)
{
    unsigned withheld = 0;
    if (tw_paths_read_withheld(&withheld) != TW_OK)
        return;
    for (tw_path_id id = 0; id < TW_PATH_COUNT; id++) {
        if (tw_capability_chip(gpu->capability)->features & tw_paths[id].features)
            examine_path(d, gpu, id, withheld);
    }
}

static void examine_portable_switch(const diagnosis *d)
{
    unsigned withheld = 0;
    if (tw_paths_read_withheld(&withheld) != TW_OK)
        say(d, "GPU code", "cannot be compiled", tw_last_error()->message);
    else if (withheld)
        say(d, "GPU code",
            tw_format(d->c,
                      "does without some of a chip's paths, as " TW_PORTABLE_VARIABLE "=%s asks",
                      tw_environment_text(TW_PORTABLE_VARIABLE)),
            NULL);
    else
        say(d, "GPU code", "takes every path that a chip has; " TW_PORTABLE_VARIABLE " is off",
            NULL);
}

static void examine_gpu(const diagnosis *d, tw_gpu *gpu)
{
    int capability = 0;
    bool is_usable = tw_capability_read(gpu->chip, &capability) == TW_OK;
    bool is_unknown = is_usable && tw_capability_chip(capability) == tw_chip_portable();
    say(d, tw_format(d->c, "cuda:%d", gpu->ordinal),
        tw_format(d->c, "%s, %s, %d multiprocessors, %zu MiB%s", gpu->name, gpu->chip,
                  gpu->processors, gpu->memory_bytes >> 20,
                  is_unknown ? "; later than this version knows, so it gets portable code" : ""),
        is_usable ? NULL : tw_last_error()->message);
    if (is_usable)
        examine_paths(d, gpu);
}

/* Most machines have no GPU, so a missing driver is no problem; one that does not start is. */
static void examine_driver(const diagnosis *d)
{
    const tw_cuda_driver *driver = NULL;
    if (tw_cuda_driver_open(&driver) != TW_OK) {
        bool is_broken = tw_cuda_driver_is_loaded();
        say(d, "CUDA", is_broken ? tw_last_error()->message : "no driver, so no GPU",
            is_broken ? "check nvidia-smi and CUDA_VISIBLE_DEVICES" : NULL);
        return;
    }
    say(d, "CUDA",
        tw_format(d->c, "%s for CUDA %d.%d", driver->simulator.reset ? "the simulator" : "a driver",
                  driver->version / 1000, driver->version % 1000 / 10),
        NULL);
    for (int i = 0; i < driver->gpu_count; i++)
        examine_gpu(d, &driver->gpus[i]);
}

static void list_assemblers(tw_compiler *c, void *data)
{
    const diagnosis *d = data;
    tw_toolkit toolkit = tw_toolkit_find(c);
    int count = 0;
    for (int i = 0; i < toolkit.paths.count; i++) {
        tw_assembler found;
        if (tw_toolkit_examine(c, &toolkit, i, &found))
            say(d, count++ ? "" : "ptxas", tw_format(c, "%s (%s)", found.path, found.version),
                NULL);
    }
    if (!count)
        say(d, "ptxas",
            tw_format(c, "none%s%s, so a GPU's driver assembles kernels itself",
                      toolkit.chosen_by ? " under " : "",
                      toolkit.chosen_by ? toolkit.chosen_by : ""),
            NULL);
}

static void examine_assemblers(diagnosis *d)
{
    if (tw_compiler_run(d->c, list_assemblers, d) != TW_OK)
        say(d, "ptxas", "unusable", tw_last_error()->message);
}

static void examine_nvidia_libraries(const diagnosis *d)
{
    tw_text missing = {.c = d->c};
    for (tw_nvidia_library i = 0; i < TW_NVIDIA_LIBRARY_COUNT; i++) {
        const char *path = tw_nvidia_library_find(d->c, i);
        if (path)
            say(d, tw_nvidia_library_name(i), path, NULL);
        else
            tw_text_printf(&missing, "%s%s", missing.size ? ", " : "", tw_nvidia_library_name(i));
    }
    if (missing.size)
        say(d, "absent", tw_format(d->c, "%s; all are optional", tw_text_string(&missing)), NULL);
}

static void examine_libraries(const diagnosis *d)
{
    const char *generator = tw_code_generator_description();
    if (generator)
        say(d, "libraries", generator, NULL);
    else
        say(d, "libraries", "no LLVM, so nothing can be compiled for the CPU",
            tw_device_count() > 1 ? NULL : "install llvm-dev, and build with -DTILEWRIGHT_CPU=ON");
}

static void examine_blas(const diagnosis *d)
{
    if (tw_openblas_open(NULL) != TW_OK) {
        /* Only arrays use it, so its absence is a problem only if it was asked for. */
        bool is_chosen = tw_environment_text(TW_OPENBLAS_VARIABLE) != NULL;
        say(d, "BLAS", is_chosen ? "unusable" : tw_last_error()->message,
            is_chosen ? tw_last_error()->message : NULL);
        return;
    }
    const tw_openblas_facts *blas = tw_openblas_describe();
    say(d, "BLAS",
        tw_format(d->c, "%s, with %d-bit integers, on %s threads", blas->path, blas->integer_bits,
                  blas->is_on_our_threads ? "our" : "its own"),
        NULL);
    say(d, "", blas->build, NULL);
}

static void examine_cache(const diagnosis *d)
{
    tw_cache_report *cache = TW_NEW(d->c, tw_cache_report);
    tw_cache_examine(cache);
    const char *path = cache->path;
    const char *elsewhere = "set TILEWRIGHT_CACHE_DIR to a folder of your own; until then each "
                            "process compiles its kernels again";
    switch (cache->state) {
    case TW_CACHE_WORKS:
        say(d, "cache",
            tw_format(d->c, "%s: %zu kernel%s, %.1f of %" PRIu64 " MiB", path, cache->entries,
                      cache->entries == 1 ? "" : "s", cache->used_mib, cache->limit_mib),
            NULL);
        break;
    case TW_CACHE_OFF:
        say(d, "cache", "off, as TILEWRIGHT_CACHE_MB=0 asks", NULL);
        break;
    case TW_CACHE_HOMELESS:
        say(d, "cache", "off, as no variable gives a usable path for it", elsewhere);
        break;
    case TW_CACHE_UNWRITABLE:
        say(d, "cache", tw_format(d->c, "%s cannot be written: %s", path, strerror(cache->error)),
            elsewhere);
        break;
    case TW_CACHE_SHARED:
        say(d, "cache", tw_format(d->c, "%s is not used, as others can write to it", path),
            "it holds code that will be run, so delete it or set TILEWRIGHT_CACHE_DIR to a folder "
            "of your own");
        break;
    }
}

static void try_kernel(const diagnosis *d, int device, const char *where)
{
    bool works = tw_trial_run(device) == TW_OK;
    say(d, "kernel", tw_format(d->c, works ? "ran%s and gave the right answer" : "failed%s", where),
        works ? NULL : tw_last_error()->message);
}

static void try_kernels(const diagnosis *d)
{
    int device_count = tw_device_count();
    if (tw_environment_text("TILEWRIGHT_SIMULATE"))
        try_kernel(d, TW_CPU, " in the simulator");
    else if (tw_code_generator_description() || device_count == 1)
        try_kernel(d, TW_CPU, "");
    for (int ordinal = 0; TW_CUDA(ordinal) < device_count; ordinal++)
        try_kernel(d, TW_CUDA(ordinal), tw_format(d->c, " on cuda:%d", ordinal));
}

static void examine(tw_compiler *c, void *data)
{
    diagnosis *d = data;
    d->c = c;
    examine_processor(d);
    examine_target(d);
    examine_threads(d);
    examine_devices(d);
    examine_driver(d);
    examine_portable_switch(d);
    examine_assemblers(d);
    examine_nvidia_libraries(d);
    examine_libraries(d);
    examine_blas(d);
    examine_cache(d);
    try_kernels(d);
}

tw_status tw_diagnose(void (*report)(const tw_finding *finding, void *data), void *data)
{
    if (!report)
        return tw_fail(TW_ERROR_VALUE, "tw_diagnose needs a function to report to, not NULL");
    tw_compiler arena = {0};
    tw_status status = tw_compiler_run(&arena, examine, &(diagnosis){NULL, report, data});
    tw_compiler_free(&arena);
    return status;
}
