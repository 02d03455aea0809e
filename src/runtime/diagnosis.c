/* What `tilewright doctor` finds. */
#include "base/environment.h"
#include "base/text.h"
#include "compile/cache.h"
#include "compile/pipeline.h"
#include "device/device.h"
#include "device/pool.h"
#include "device/processor.h"
#include "device/system.h"

#include <inttypes.h>
#include <string.h>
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

static void examine_libraries(const diagnosis *d)
{
    const char *generator = tw_code_generator_description();
    if (generator)
        say(d, "libraries", generator, NULL);
    else
        say(d, "libraries", "no LLVM, so nothing can be compiled for the CPU",
            "install llvm-dev, and build with -DTILEWRIGHT_CPU=ON");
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

static void examine(tw_compiler *c, void *data)
{
    diagnosis *d = data;
    d->c = c;
    examine_processor(d);
    examine_target(d);
    examine_threads(d);
    examine_devices(d);
    examine_libraries(d);
    examine_cache(d);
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
