/* A header of little-endian 64-bit fields, the recipes of tensor maps, the cubin, then the entry's
   name and the PTX with their NULs. The image around it has the version and the checksum. */
#include "device/cuda/code.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t capability;
    uint64_t warps;
    uint64_t stages;
    uint64_t shared_bytes;
    uint64_t flags;
    uint64_t cubin_size;
    uint64_t entry_size;
    uint64_t ptx_size;
} header;

enum {
    AT_FEATURES = 32, /* in the flags */
    AT_MAP_COUNT = 8,
    FLAG_ASSERTS = 1,
    FLAG_MAKES_POINTERS = 2,
    FLAG_COOPERATIVE = 4,
    FLAG_BUILDS_MAPS = 8
};

_Static_assert(sizeof(tw_map_recipe) % 16 == 0, "the cubin must stay aligned");

tw_status tw_cuda_code_pack(const tw_cuda_code *code, void **blob, size_t *size)
{
    header head = {
        .capability = (uint64_t)code->capability,
        .warps = (uint64_t)code->warps,
        .stages = (uint64_t)code->stages,
        .shared_bytes = (uint64_t)code->shared_bytes,
        .flags = (uint64_t)code->features << AT_FEATURES | (code->asserts ? FLAG_ASSERTS : 0) |
                 (code->makes_pointers ? FLAG_MAKES_POINTERS : 0) |
                 (code->is_cooperative ? FLAG_COOPERATIVE : 0) |
                 (code->builds_maps ? FLAG_BUILDS_MAPS : 0) |
                 (uint64_t)code->map_count << AT_MAP_COUNT,
        .cubin_size = code->cubin_size,
        .entry_size = strlen(code->entry) + 1,
        .ptx_size = strlen(code->ptx) + 1,
    };
    size_t maps_size = (size_t)code->map_count * sizeof *code->maps;
    *size = sizeof head + maps_size + head.cubin_size + head.entry_size + head.ptx_size;
    *blob = malloc(*size);
    if (!*blob)
        return tw_fail_memory();
    char *at = mempcpy(*blob, &head, sizeof head);
    if (maps_size)
        at = mempcpy(at, code->maps, maps_size);
    if (code->cubin)
        at = mempcpy(at, code->cubin, head.cubin_size);
    at = mempcpy(at, code->entry, head.entry_size);
    memcpy(at, code->ptx, head.ptx_size);
    return TW_OK;
}

static tw_status malformed(void)
{
    return tw_fail(TW_ERROR_VALUE, "not usable code for a GPU; compile it again");
}

tw_status tw_cuda_code_unpack(const void *blob, size_t size, tw_cuda_code *code)
{
    header head;
    if (size < sizeof head)
        return malformed();
    memcpy(&head, blob, sizeof head);
    size_t map_count = head.flags >> AT_MAP_COUNT & UINT8_MAX;
    size_t maps_size = map_count * sizeof *code->maps;
    if (map_count > TW_MAX_HOST_MAPS || head.cubin_size > size || head.entry_size - 1 >= size ||
        head.ptx_size - 1 >= size ||
        sizeof head + maps_size + head.cubin_size + head.entry_size + head.ptx_size != size)
        return malformed();
    const void *maps = (const char *)blob + sizeof head;
    const char *cubin = (const char *)maps + maps_size;
    const char *entry = cubin + head.cubin_size;
    const char *ptx = entry + head.entry_size;
    if (entry[head.entry_size - 1] || ptx[head.ptx_size - 1])
        return malformed();
    *code = (tw_cuda_code){
        .entry = entry,
        .ptx = ptx,
        .cubin = head.cubin_size ? cubin : NULL,
        .cubin_size = head.cubin_size,
        .capability = (int)head.capability,
        .warps = (int)head.warps,
        .stages = (int)head.stages,
        .shared_bytes = (int)head.shared_bytes,
        .features = (unsigned)(head.flags >> AT_FEATURES),
        .maps = maps,
        .map_count = (int)map_count,
        .builds_maps = head.flags & FLAG_BUILDS_MAPS,
        .asserts = head.flags & FLAG_ASSERTS,
        .makes_pointers = head.flags & FLAG_MAKES_POINTERS,
        .is_cooperative = head.flags & FLAG_COOPERATIVE,
    };
    return TW_OK;
}
