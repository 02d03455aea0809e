/* Making tensor maps on the host. */
#include "driver/driver.h"
#include "run/tensor_map.h"

#include <string.h>

enum {
    LAST_SWIZZLE = SIM_SWIZZLE_128 + SIM_ATOM_64,
    LAST_PROMOTION = 3,
    SMALL_TENSOR_BYTES = 128 << 10
};

/* cuda.h puts three of the types in another order than PTX does. */
static uint32_t type_in_ptx(uint32_t type)
{
    static const uint32_t moved[] = {SIM_MAP_F64, SIM_MAP_BF16, SIM_MAP_F32_FTZ};
    return type - SIM_MAP_F32_FTZ < TW_COUNT_OF(moved) ? moved[type - SIM_MAP_F32_FTZ] : type;
}

static CUresult refuse_map(const char *why)
{
    return sim_refuse(CUDA_ERROR_INVALID_VALUE, "tensor-map", "the tensor map is not valid: %s",
                      why);
}

/* The maps that NVIDIA's drivers are known to get wrong on Blackwell. */
static bool is_small_and_not_dense(const sim_tensor_map *map)
{
    double dense = (double)map->extents[0] * sim_map_elements[map->type].bits / 8;
    double span = dense;
    bool is_dense = true;
    for (uint32_t axis = 1; axis <= map->last_axis; axis++) {
        double stride = (double)map->strides[axis - 1];
        is_dense &= stride == dense;
        dense *= map->extents[axis];
        span += stride * (map->extents[axis] - 1);
    }
    return !is_dense && span < SMALL_TENSOR_BYTES;
}

static CUresult deliver(void *out, sim_tensor_map *map)
{
    sim_device *device = NULL;
    SIM_TRY(sim_device_current(&device));
    if (!(device->chip->features & SIM_TMA))
        return sim_refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor-map", "sm_%d has no tensor maps",
                          device->chip->number);
    if ((uintptr_t)out % SIM_MAP_ALIGNMENT)
        return refuse_map("it must lie at a multiple of 64");
    if ((map->atom || map->type >= SIM_MAP_B4) && !(device->chip->features & SIM_GATHER4))
        return refuse_map("this chip lacks its type or swizzle");
    const char *fault = sim_tensor_map_fault(map);
    if (fault)
        return refuse_map(fault);
    if (device->chip->features & SIM_GATHER4 && is_small_and_not_dense(map))
        map->flaws = SIM_MAP_MAY_FAULT;
    memcpy(out, map, sizeof *map);
    return CUDA_SUCCESS;
}

TW_API CUresult cuTensorMapEncodeTiled(void *out, uint32_t type, uint32_t rank, void *address,
                                       const uint64_t *extents, const uint64_t *strides,
                                       const uint32_t *box, const uint32_t *steps,
                                       uint32_t interleave, uint32_t swizzle, uint32_t promotion,
                                       uint32_t fill)
{
    SIM_LOCK;
    if (!out || !extents || !strides || !box || !steps || !rank || rank > SIM_MAX_RANK ||
        swizzle > LAST_SWIZZLE || promotion > LAST_PROMOTION || fill > 1)
        return CUDA_ERROR_INVALID_VALUE;
    sim_tensor_map map = {.address = (uintptr_t)address,
                          .last_axis = rank - 1,
                          .type = type_in_ptx(type),
                          .swizzle = swizzle < SIM_SWIZZLE_128 ? swizzle : SIM_SWIZZLE_128,
                          .interleave = interleave != 0,
                          .fills_with_nan = (uint16_t)fill};
    map.atom = (uint8_t)(swizzle - map.swizzle);
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (extents[axis] > (uint64_t)1 << 32)
            return refuse_map("no extent may be above 2^32");
        /* No coordinate reaches the last element. */
        map.extents[axis] = extents[axis] > UINT32_MAX ? UINT32_MAX : (uint32_t)extents[axis];
        map.strides[axis] = axis + 1 < rank ? strides[axis] : 0;
        map.box[axis] = box[axis];
        map.steps[axis] = steps[axis];
    }
    return deliver(out, &map);
}

TW_API CUresult cuTensorMapReplaceAddress(void *out, void *address)
{
    SIM_LOCK;
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    sim_tensor_map map;
    memcpy(&map, out, sizeof map);
    map.address = (uintptr_t)address;
    return deliver(out, &map);
}
