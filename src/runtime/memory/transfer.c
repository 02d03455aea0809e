/* Copies between blocks and to and from the host, and passing blocks to other code. */
#include "device/cuda/memory.h"
#include "device/cuda/work.h"
#include "runtime/memory/pending.h"
#include "runtime/memory/pool.h"
#include "runtime/stream/gpu_queue.h"
#include "runtime/stream/submit.h"
#include "runtime/stream/thread.h"
#include "runtime/watch.h"

static const char no_host_access[] =
    "have the host read, write or wait for memory; do that before or after the capture";

static char *address_in(const tw_memory *block, size_t offset)
{
    return (char *)block->info.data + offset;
}

static tw_status check_stretch(const char *function, tw_access access, size_t offset, size_t bytes)
{
    tw_status status = tw_block_check_argument(function, access.block);
    if (status != TW_OK)
        return status;
    const tw_memory_info *info = &access.block->info;
    if (offset > info->bytes || bytes > info->bytes - offset)
        return tw_fail(TW_ERROR_VALUE, "%s: %zu bytes at offset %zu pass the end of a block of %zu",
                       function, bytes, offset, info->bytes);
    if (access.writes && info->read_only)
        return tw_fail(TW_ERROR_VALUE, "%s: the target is read-only", function);
    return TW_OK;
}

static tw_status check_not_capturing(int device, const char *deed)
{
    if (!tw_thread_is_capturing(device))
        return TW_OK;
    return tw_fail(TW_ERROR_VALUE, "the current stream of %s is capturing, and a graph cannot %s",
                   TW_NAME_OF_DEVICE(device), deed);
}

static void count_transfer(int device, int other)
{
    tw_books_lock();
    tw_block_pools[device].statistics.transfers++;
    if (other != device)
        tw_block_pools[other].statistics.transfers++;
    tw_books_unlock();
}

static const char *name_copy(int target, int source)
{
    if (target == source)
        return "copy";
    if (source == TW_CPU)
        return "copy from host";
    return target == TW_CPU ? "copy to host" : "copy from another GPU";
}

static bool is_in_gpu(const tw_memory *block)
{
    const tw_memory_info *info = &block->info;
    return info->device != TW_CPU &&
           (info->kind == TW_MEMORY_DEVICE || info->kind == TW_MEMORY_SHARED);
}

static bool is_pageable(const tw_memory *block)
{
    return block->info.device == TW_CPU && !tw_memory_is_pinned(block);
}

tw_status tw_device_enable_peer(int device, int peer, bool *is_direct)
{
    if (!is_direct)
        return tw_fail(TW_ERROR_VALUE, "tw_device_enable_peer: the result is NULL");
    *is_direct = false;
    tw_gpu *gpu = NULL;
    tw_gpu *peer_gpu = NULL;
    tw_status status = tw_gpu_get(device, &gpu);
    if (status == TW_OK)
        status = tw_gpu_get(peer, &peer_gpu);
    return status != TW_OK ? status : tw_gpu_enable_peer(gpu, peer_gpu, is_direct);
}

/* Without peer access, the driver itself takes such a copy through the host. */
static tw_status copy_between_gpus(tw_stream *stream, tw_work *work, const tw_memory *source)
{
    bool is_direct = false;
    work->command.as.copy.peer = source->gpu;
    tw_status status = tw_gpu_enable_peer(stream->cuda.gpu, source->gpu, &is_direct);
    if (status == TW_OK)
        status = tw_stream_submit(stream, work);
    if (status != TW_OK)
        return status;
    tw_memory_statistics *statistics = &tw_block_pools[stream->device].statistics;
    tw_books_lock();
    ++*(is_direct ? &statistics->peer_transfers : &statistics->staged_transfers);
    tw_books_unlock();
    return TW_OK;
}

static tw_status copy_across(tw_work *work, const tw_memory *target, const tw_memory *source)
{
    int device = target->info.device != TW_CPU ? target->info.device : source->info.device;
    int other = device == target->info.device ? source->info.device : target->info.device;
    const char *no_crossing = "copy between devices, but for a GPU's to or from pinned memory";
    tw_stream *stream = NULL;
    tw_status status = check_not_capturing(other, no_crossing);
    if (status == TW_OK)
        status = tw_thread_stream(device, &stream);
    if (status != TW_OK)
        return status;
    /* The driver may use pageable memory at any time from the call until the stream gets there. */
    bool must_wait = is_pageable(target) || is_pageable(source);
    work->why_not_captured = must_wait || other != TW_CPU ? no_crossing : NULL;
    if (must_wait)
        return tw_stream_submit_and_wait(stream, work);
    return is_in_gpu(target) && is_in_gpu(source) ? copy_between_gpus(stream, work, source)
                                                  : tw_stream_submit(stream, work);
}

tw_status tw_memory_copy(tw_memory *target, size_t target_offset, tw_memory *source,
                         size_t source_offset, size_t bytes)
{
    tw_access accesses[] = {{.block = target, .writes = true}, {.block = source}};
    tw_status status = check_stretch("tw_memory_copy", accesses[0], target_offset, bytes);
    if (status == TW_OK)
        status = check_stretch("tw_memory_copy", accesses[1], source_offset, bytes);
    if (status != TW_OK || !bytes)
        return status;
    char *to = address_in(target, target_offset);
    const char *from = address_in(source, source_offset);
    if ((uintptr_t)to < (uintptr_t)from + bytes && (uintptr_t)from < (uintptr_t)to + bytes)
        return tw_fail(TW_ERROR_VALUE, "tw_memory_copy: the %zu bytes at %p and at %p overlap",
                       bytes, (void *)to, (const void *)from);
    tw_watcher *watcher = tw_watcher_waiting();
    if (watcher)
        return watcher->copy(
            watcher, &(tw_copy_request){target, target_offset, source, source_offset, bytes});
    const char *name = name_copy(target->info.device, source->info.device);
    tw_work work = {
        .command = {.kind = TW_COMMAND_COPY, .as.copy = {to, from, bytes, NULL, name}},
        .accesses = accesses,
        .access_count = 2,
    };
    tw_stream *stream = NULL;
    if (target->info.device != source->info.device)
        status = copy_across(&work, target, source);
    else if ((status = tw_thread_stream(target->info.device, &stream)) == TW_OK)
        status = tw_stream_submit(stream, &work);
    if (status == TW_OK)
        count_transfer(target->info.device, source->info.device);
    return status;
}

static tw_status transfer_with_host(const char *function, tw_access access, size_t offset,
                                    void *host, size_t bytes)
{
    tw_status status = check_stretch(function, access, offset, bytes);
    if (status != TW_OK)
        return status;
    int device = access.block->info.device;
    status = check_not_capturing(device, no_host_access);
    if (status != TW_OK || !bytes)
        return status;
    if (!host)
        return tw_fail(TW_ERROR_VALUE, "%s: the host's address is NULL", function);
    char *inside = address_in(access.block, offset);
    tw_work work = {
        .command = {.kind = TW_COMMAND_COPY,
                    .as.copy = {access.writes ? inside : host, access.writes ? host : inside, bytes,
                                NULL,
                                access.writes ? name_copy(device, TW_CPU)
                                              : name_copy(TW_CPU, device)}},
        .accesses = &access,
        .access_count = 1,
        .why_not_captured = no_host_access,
    };
    /* On the CPU, the caller copies, and waits for no work but the block's. */
    tw_stream *stream = &tw_default_cpu_stream;
    if (device != TW_CPU)
        status = tw_thread_stream(device, &stream);
    if (status == TW_OK)
        status = tw_stream_submit_and_wait(stream, &work);
    if (status == TW_OK)
        count_transfer(device, device);
    return status;
}

tw_status tw_memory_read(tw_memory *source, size_t offset, void *host, size_t bytes)
{
    return transfer_with_host("tw_memory_read", (tw_access){.block = source}, offset, host, bytes);
}

tw_status tw_memory_write(tw_memory *target, size_t offset, const void *host, size_t bytes)
{
    tw_access access = {.block = target, .writes = true};
    return transfer_with_host("tw_memory_write", access, offset, (void *)host, bytes);
}

tw_status tw_memory_wait(tw_memory *memory)
{
    tw_status status = tw_block_check_argument("tw_memory_wait", memory);
    if (status == TW_OK)
        status = check_not_capturing(memory->info.device, no_host_access);
    if (status == TW_OK)
        status = tw_watch_lend(memory);
    if (status != TW_OK || tw_block_is_idle(memory))
        return status;
    status = tw_uses_wait((tw_access){.block = memory, .writes = true});
    if (status == TW_OK && memory->info.device != TW_CPU)
        status = tw_gpu_queue_report(memory->info.device);
    return tw_pending_collect_after(status);
}

static tw_status check_exchange(const char *function, tw_memory *memory)
{
    tw_status status = tw_block_check_argument(function, memory);
    if (status == TW_OK)
        status = tw_watch_lend(memory);
    return status != TW_OK
               ? status
               : check_not_capturing(memory->info.device, "exchange memory with another library");
}

tw_status tw_memory_hand_over(tw_memory *memory, void *stream)
{
    tw_status status = check_exchange("tw_memory_hand_over", memory);
    if (status != TW_OK || memory->info.device == TW_CPU)
        return status != TW_OK ? status : tw_memory_wait(memory);
    tw_mark marks[TW_MAX_USES];
    int count = tw_uses_list((tw_access){.block = memory, .writes = true}, marks);
    tw_wait_begin();
    for (int i = 0; status == TW_OK && i < count; i++) {
        const tw_stream *user = marks[i].stream;
        if (user->device == TW_CPU)
            status = tw_mark_wait(marks[i]);
        else if (!(user->is_default && user->device == memory->info.device &&
                   tw_cuda_is_legacy_stream(stream)))
            status = tw_gpu_queue_signal(&marks[i], memory->gpu, stream);
    }
    tw_wait_end();
    return status;
}

/* The current stream waits, and then stands as the block's latest writer. */
tw_status tw_memory_take_over(tw_memory *memory, void *stream)
{
    tw_status status = check_exchange("tw_memory_take_over", memory);
    if (status != TW_OK || memory->info.device == TW_CPU)
        return status;
    tw_stream *current = NULL;
    status = tw_thread_stream(memory->info.device, &current);
    if (status == TW_OK)
        status = tw_gpu_order_streams(memory->gpu, stream, current->cuda.handle);
    tw_work work = {
        .command = {.kind = TW_COMMAND_NOTHING},
        .accesses = &(tw_access){.block = memory, .writes = true},
        .access_count = 1,
    };
    return status != TW_OK ? status : tw_stream_submit(current, &work);
}
