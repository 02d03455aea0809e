/* A GPU's limits, from a kernel of our own between events. The simulator gets a token load. */
#include "device/cuda/memory.h"
#include "device/cuda/work.h"
#include "runtime/destination.h"
#include "runtime/profile/peaks.h"

#include <tilewright/args.h>
#include <tilewright/kernel.h>

enum {
    BLOCK = 1024,
    UNROLLED = 32,
    TRIPS = 256,
    PROGRAMS_PER_PROCESSOR = 32,
    MOST_BYTES = 512 << 20,
    ROUNDS = 5
};

static const char source[] = "@triton.jit\n"
                             "def update(x, trips, BLOCK: tl.constexpr, UNROLLED: tl.constexpr):\n"
                             "    at = x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                             "    value = tl.load(at)\n"
                             "    for _ in range(trips):\n"
                             "        for _ in tl.static_range(UNROLLED):\n"
                             "            value = tl.fma(value, 0.5, 0.25)\n"
                             "    tl.store(at, value)\n";

typedef struct {
    int device;
    tw_placement place;
    tw_kernel *kernel;
    void *memory;
    size_t bytes;
    tw_cu_event events[2];
} bench;

static tw_status time_once(const bench *b, int64_t programs, int trips, double *seconds)
{
    tw_arg memory = tw_arg_array(b->memory, TW_F32, b->bytes / sizeof(float));
    tw_arg args[] = {
        tw_arg_on_device(memory, b->device),
        tw_arg_int(trips),
        tw_arg_int(BLOCK),
        tw_arg_int(UNROLLED),
        tw_arg_bool(false)
    };
    tw_call call = {
        .size = sizeof call,
        .grid = {programs, 1, 1},
        .args = args,
        .count = sizeof args / sizeof *args,
        .names = (const char *const[]){"check"},
        .name_count = 1,
        .stream = b->place.stream,
    };
    tw_status status = tw_gpu_event_record(&b->place, b->events[0]);
    if (status == TW_OK)
        status = tw_kernel_call(b->kernel, &call, NULL);
    if (status == TW_OK)
        status = tw_gpu_event_record(&b->place, b->events[1]);
    if (status == TW_OK)
        status = tw_gpu_event_wait(b->place.gpu, b->events[1]);
    return status != TW_OK
               ? status
               : tw_gpu_event_elapsed(b->place.gpu, b->events[0], b->events[1], seconds);
}

/* Elements a second. */
static tw_status best_rate(const bench *b, int64_t programs, int trips, double *rate)
{
    *rate = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double seconds = 0;
        tw_status status = time_once(b, programs, trips, &seconds);
        if (status != TW_OK)
            return status;
        if (seconds > 0 && (double)programs * BLOCK / seconds > *rate)
            *rate = (double)programs * BLOCK / seconds;
    }
    return TW_OK;
}

static tw_status prepare(bench *b)
{
    tw_gpu *gpu = b->place.gpu;
    size_t free_bytes = MOST_BYTES;
    tw_gpu_free_bytes(gpu, &free_bytes);
    b->bytes = free_bytes / 2 < MOST_BYTES ? free_bytes / 2 : MOST_BYTES;
    if (gpu->driver->simulator.reset)
        b->bytes = BLOCK * sizeof(float);
    else if (b->bytes < MOST_BYTES / 2)
        return tw_fail(TW_ERROR_MEMORY, "too little of its memory is free");
    tw_module *module = NULL;
    tw_cu_stream stream = NULL;
    tw_status status = tw_module_create("<peaks>", source, sizeof source - 1, &module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, "update", &b->kernel);
    tw_module_release(module);
    if (status == TW_OK)
        tw_kernel_ignore_detours(b->kernel);
    if (status == TW_OK)
        status = tw_gpu_stream_create(gpu, 0, &stream);
    b->place.stream = stream;
    for (int i = 0; status == TW_OK && i < 2; i++)
        status = tw_gpu_event_create(gpu, true, &b->events[i]);
    return status != TW_OK ? status : tw_gpu_allocate(gpu, TW_MEMORY_DEVICE, b->bytes, &b->memory);
}

static tw_status measure(const bench *b, tw_peaks *peaks)
{
    int64_t programs = (int64_t)(b->bytes / sizeof(float) / BLOCK);
    int64_t resident = (int64_t)b->place.gpu->processors * PROGRAMS_PER_PROCESSOR;
    int trips = b->place.gpu->driver->simulator.reset ? 2 : TRIPS;
    tw_status status = best_rate(b, programs, 0, &peaks->bytes_per_second);
    if (status == TW_OK)
        status = best_rate(b, resident < programs ? resident : programs, trips,
                           &peaks->flops_per_second);
    peaks->bytes_per_second *= 2 * sizeof(float);
    peaks->flops_per_second *= 2.0 * UNROLLED
    *trips;
    return status;
}

tw_status tw_peaks_measure_gpu(int device, tw_peaks *peaks)
{
    bench b = {.device = device};
    tw_status status = tw_gpu_get(device, &b.place.gpu);
    if (status == TW_OK)
        status = prepare(&b);
    if (status == TW_OK)
        status = measure(&b, peaks);
    if (b.memory)
        tw_gpu_free(b.place.gpu, TW_MEMORY_DEVICE, b.memory);
    for (int i = 0; i < 2 && b.events[i]; i++)
        tw_gpu_event_destroy(b.place.gpu, b.events[i]);
    if (b.place.stream)
        tw_gpu_stream_destroy(&b.place);
    tw_kernel_release(b.kernel);
    return status;
}
