/* Named ranges, for the running profile and for NVTX. */
#include "base/environment.h"
#include "compile/libraries.h"
#include "runtime/profile/cupti_api.h"
#include "runtime/profile/records.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_SIZE = 256
};

struct tw_profile_range {
    int64_t start;
    uint32_t track;
    uint64_t nvtx_id;
    uint64_t name[NAME_SIZE / sizeof(uint64_t)]; /* padded with zeros */
};

static tw_nvtx_api nvtx;

static void bind_nvtx(tw_compiler *c, void *unused)
{
    (void)unused;
    const char *path = tw_nvidia_file_find(c, "libnvtx3interop");
    if (!path)
        path = tw_nvidia_file_find(c, "libnvToolsExt");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    void *start = library ? dlsym(library, "nvtxRangeStartA") : NULL;
    void *end = library ? dlsym(library, "nvtxRangeEnd") : NULL;
    if (start && end) {
        memcpy(&nvtx.start, &start, sizeof start);
        memcpy(&nvtx.end, &end, sizeof end);
    }
}

/* NVTX does nothing unless a tool has named itself in this variable. */
static void open_nvtx(void)
{
    tw_compiler arena = {0};
    if (tw_environment_text("NVTX_INJECTION64_PATH"))
        tw_compiler_run(&arena, bind_nvtx, NULL);
    tw_compiler_free(&arena);
}

tw_status tw_profile_range_begin(const char *name, tw_profile_range **range)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (range)
        *range = NULL;
    if (!name || !range)
        return tw_fail(TW_ERROR_VALUE, "tw_profile_range_begin: an argument is NULL");
    pthread_once(&once, open_nvtx);
    if (!tw_profile_is_on() && !nvtx.start)
        return TW_OK;
    tw_profile_range *begun = calloc(1, sizeof *begun);
    if (!begun)
        return tw_fail_memory();
    memcpy(begun->name, name, strnlen(name, NAME_SIZE - 1));
    if (nvtx.start)
        begun->nvtx_id = nvtx.start((const char *)begun->name);
    begun->track = tw_thread_track();
    begun->start = tw_ticks_now();
    *range = begun;
    return TW_OK;
}

void tw_profile_range_end(tw_profile_range *range)
{
    if (!range)
        return;
    tw_records_note(&(tw_call_record){
        .key.kind = TW_PROFILE_RANGE,
        .words = range->name,
        .word_count = (int)(strlen((const char *)range->name) / sizeof *range->name) + 1,
        .work = {NAN, NAN},
        .span = {.start = range->start, .track = range->track},
    });
    if (nvtx.end)
        nvtx.end(range->nvtx_id);
    free(range);
}
