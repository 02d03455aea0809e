#include "runtime/debug/mirror.h"

#include "device/cuda/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_ALIGNMENT = 256
};

static tw_status copy(int device, uintptr_t to, uintptr_t from, size_t size)
{
    if (device == TW_CPU) {
        memcpy((void *)to, (const void *)from, size);
        return TW_OK;
    }
    tw_placement place = {0};
    tw_status status = tw_gpu_get(device, &place.gpu);
    if (status == TW_OK)
        status = tw_gpu_copy(&place, (void *)to, (const void *)from, size, NULL);
    return status != TW_OK ? status : tw_gpu_wait(place.gpu, NULL);
}

static bool meets(const tw_reach *a, const tw_reach *b)
{
    return a->begin < a->end && a->begin < b->end && b->begin < a->end;
}

/* The reach, joined with all that it overlaps through any chain. */
static tw_reach stretch_around(const tw_frame *frame, tw_reach stretch)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = 0; i < frame->pointer_count; i++) {
            const tw_reach *other = &frame->pointers[i];
            if (!meets(other, &stretch))
                continue;
            has_grown |= other->begin < stretch.begin || other->end > stretch.end;
            stretch.begin = other->begin < stretch.begin ? other->begin : stretch.begin;
            stretch.end = other->end > stretch.end ? other->end : stretch.end;
        }
    }
    return stretch;
}

static tw_status take_stretch(tw_mirror *mirror, const tw_frame *original, tw_reach stretch)
{
    size_t size = stretch.end - stretch.begin;
    void *allocation = malloc(size + KEPT_ALIGNMENT);
    if (!allocation)
        return tw_fail_memory();
    mirror->allocations[mirror->allocation_count++] = allocation;
    uintptr_t begin = (uintptr_t)allocation;
    begin += (stretch.begin - begin) % KEPT_ALIGNMENT;
    uintptr_t shift = begin - stretch.begin;
    for (int i = 0; i < original->pointer_count; i++) {
        tw_reach *moved = &mirror->frame.pointers[i];
        if (!meets(&original->pointers[i], &stretch))
            continue;
        moved->begin += shift;
        moved->end += shift;
        mirror->frame.slots[moved->slot] += shift;
    }
    return copy(stretch.device, begin, stretch.begin, size);
}

tw_status tw_mirror_take(tw_mirror *mirror, const tw_frame *original)
{
    mirror->frame = *original;
    mirror->frame.devices = TW_CPU;
    mirror->frame.block_count = 0;
    tw_status status = TW_OK;
    for (int i = 0; status == TW_OK && i < original->pointer_count; i++) {
        const tw_reach *reach = &original->pointers[i];
        mirror->frame.pointers[i].device = TW_CPU;
        if (reach->begin < reach->end && mirror->frame.pointers[i].begin == reach->begin)
            status = take_stretch(mirror, original, stretch_around(original, *reach));
    }
    return status;
}

tw_status tw_mirror_give_back(const tw_mirror *mirror, const tw_frame *original,
                              const tw_image *image)
{
    tw_status status = TW_OK;
    for (int i = 0; status == TW_OK && i < original->pointer_count; i++) {
        const tw_reach *reach = &original->pointers[i];
        if (image->parameters[reach->slot].may_write && reach->begin < reach->end)
            status = copy(reach->device, reach->begin, mirror->frame.pointers[i].begin,
                          reach->end - reach->begin);
    }
    return status;
}

void tw_mirror_free(tw_mirror *mirror)
{
    while (mirror->allocation_count)
        free(mirror->allocations[--mirror->allocation_count]);
}
