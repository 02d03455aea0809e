#include "device/cuda/faults.h"

#include "device/cuda/gpu.h"
#include "device/system.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    RECORD_COUNT = 64,
    LONGEST_MESSAGE = 900,
    LONGEST_SITE = 1 << 24,
    PAUSE_NANOSECONDS = 50000
};

typedef struct tw_fault_records {
    tw_cuda_fault lent[RECORD_COUNT];
    tw_cuda_fault shared;
    _Atomic uint64_t taken; /* a bit for each that is lent */
} tw_fault_records;

static tw_status allocate_records(tw_gpu *gpu)
{
    void *memory = NULL;
    unsigned mode = tw_gpu_ignore_captures(gpu);
    tw_cu_result result = gpu->driver->api.allocate_pinned(&memory, sizeof(tw_fault_records),
                                                           TW_CU_HOST_PORTABLE | TW_CU_HOST_MAPPED);
    tw_gpu_heed_captures(gpu, mode);
    if (!result) {
        *(tw_fault_records *)memory = (tw_fault_records){0};
        atomic_store(&gpu->faults, memory);
    }
    return tw_cuda_check(gpu->driver, result, "allocate pinned memory for assertions");
}

static tw_status ensure_records(tw_gpu *gpu)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (atomic_load(&gpu->faults))
        return TW_OK;
    pthread_mutex_lock(&lock);
    tw_status status = atomic_load(&gpu->faults) ? TW_OK : allocate_records(gpu);
    pthread_mutex_unlock(&lock);
    return status;
}

tw_status tw_faults_borrow(tw_gpu *gpu, tw_cuda_fault **record)
{
    tw_status status = ensure_records(gpu);
    if (status != TW_OK)
        return status;
    tw_fault_records *records = atomic_load(&gpu->faults);
    for (;;) {
        for (int i = 0; i < RECORD_COUNT; i++) {
            uint64_t bit = UINT64_C(1) << i;
            if (!(atomic_fetch_or(&records->taken, bit) & bit)) {
                *record = &records->lent[i];
                **record = (tw_cuda_fault){0};
                return TW_OK;
            }
        }
        tw_thread_sleep(PAUSE_NANOSECONDS);
    }
}

void tw_faults_return(tw_gpu *gpu, const tw_cuda_fault *record)
{
    tw_fault_records *records = atomic_load(&gpu->faults);
    atomic_fetch_and(&records->taken, ~(UINT64_C(1) << (record - records->lent)));
}

static tw_cu_result read_message(tw_gpu *gpu, const tw_cuda_fault *record, char *text, size_t most)
{
    size_t size = record->message_size < most ? record->message_size : most;
    unsigned mode = tw_gpu_ignore_captures(gpu);
    tw_cu_result result = gpu->driver->api.copy_out(text, record->message, size);
    tw_gpu_heed_captures(gpu, mode);
    return result;
}

static tw_status report_check(tw_gpu *gpu, const tw_cuda_fault *record)
{
    size_t size = record->message_size < LONGEST_SITE ? record->message_size : LONGEST_SITE;
    char *site = calloc(size + 1, 1);
    if (!site)
        return tw_fail_memory();
    tw_cu_result result = read_message(gpu, record, site, size);
    int64_t program[] = {record->program[0], record->program[1], record->program[2]};
    tw_status status =
        result ? tw_cuda_check(gpu->driver, result, "read the report of a checked kernel")
               : tw_fault_report(site, program, record->details);
    free(site);
    return status;
}

tw_status tw_faults_report(tw_gpu *gpu, const tw_cuda_fault *record, const char *name)
{
    if (!record->failed)
        return TW_OK;
    if (record->failed == TW_FAILED_CHECK)
        return report_check(gpu, record);
    char message[LONGEST_MESSAGE + 1] = "";
    bool is_read = record->message_size && !read_message(gpu, record, message, LONGEST_MESSAGE);
    return tw_fail(TW_ERROR_FAULT, "%s (in program (%d, %d, %d) of %s)",
                   is_read ? message : "an assertion failed", record->program[0],
                   record->program[1], record->program[2], name);
}

tw_status tw_faults_share(tw_gpu *gpu, tw_cuda_fault **record)
{
    tw_status status = ensure_records(gpu);
    if (status == TW_OK)
        *record = &atomic_load(&gpu->faults)->shared;
    return status;
}

tw_status tw_faults_report_replayed(tw_gpu *gpu)
{
    tw_fault_records *records = atomic_load_explicit(&gpu->faults, memory_order_acquire);
    if (!records)
        return TW_OK;
    /* The kernel may still be running, and half way through its note. */
    if (!__atomic_load_n(&records->shared.message_size, __ATOMIC_ACQUIRE))
        return TW_OK;
    tw_cuda_fault seen = records->shared;
    records->shared = (tw_cuda_fault){0};
    return tw_faults_report(gpu, &seen, "a kernel in a graph that ran earlier");
}
