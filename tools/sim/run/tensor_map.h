/* Tensor maps. The driver's are opaque, so this layout is the simulator's own; kernels build one
   field by field from 128 zeros. */
#ifndef TW_SIM_TENSOR_MAP_H
#define TW_SIM_TENSOR_MAP_H

#include "ptx/words.h"

enum {
    SIM_MAP_BYTES = 128,
    SIM_MAP_ALIGNMENT = 64,
    SIM_MAX_RANK = 5,
    SIM_MAP_MAY_FAULT = 1 << 21
};

/* These three are numbered as tensormap.replace numbers them. */
typedef enum {
    SIM_MAP_U8,
    SIM_MAP_U16,
    SIM_MAP_U32,
    SIM_MAP_S32,
    SIM_MAP_U64,
    SIM_MAP_S64,
    SIM_MAP_F16,
    SIM_MAP_F32,
    SIM_MAP_F32_FTZ,
    SIM_MAP_F64,
    SIM_MAP_BF16,
    SIM_MAP_TF32,
    SIM_MAP_TF32_FTZ,
    SIM_MAP_B4,
    SIM_MAP_B4_PADDED,
    SIM_MAP_B6_PADDED,
    SIM_MAP_TYPE_COUNT
} sim_map_type;

typedef enum {
    SIM_UNSWIZZLED,
    SIM_SWIZZLE_32,
    SIM_SWIZZLE_64,
    SIM_SWIZZLE_128
} sim_map_swizzle;

typedef enum {
    SIM_ATOM_16,
    SIM_ATOM_32,
    SIM_ATOM_32_FLIPPED,
    SIM_ATOM_64
} sim_map_atom;

/* Axis 0 is the innermost. */
typedef struct sim_tensor_map {
    uint64_t address;
    uint32_t flaws; /* where the real map has the bit that programs clear */
    uint32_t last_axis;
    uint64_t strides[SIM_MAX_RANK]; /* in bytes, from axis 1 on */
    uint32_t extents[SIM_MAX_RANK];
    uint32_t box[SIM_MAX_RANK];
    uint32_t steps[SIM_MAX_RANK];
    uint32_t type;
    uint32_t swizzle;
    uint8_t atom;
    uint8_t interleave;
    uint16_t fills_with_nan;
} sim_tensor_map;

_Static_assert(sizeof(sim_tensor_map) == SIM_MAP_BYTES, "a tensor map has 128 bytes");

typedef struct sim_map_element {
    sim_type type; /* for reductions and NaN */
    int bits;
    int per_chunk; /* of 16 bytes of shared memory, which the padded types do not fill */
} sim_map_element;

extern const sim_map_element sim_map_elements[SIM_MAP_TYPE_COUNT];

/* Which of cuda.h's rules the map breaks, or NULL. */
const char *sim_tensor_map_fault(const sim_tensor_map *map);
/* Where a box keeps the chunk that would lie at this shared address without swizzling. */
uint32_t sim_tensor_map_swizzle(const sim_tensor_map *map, uint32_t address);

static inline uint64_t sim_tensor_map_row_bytes(const sim_tensor_map *map)
{
    return (uint64_t)map->box[0] * 16 / (uint64_t)sim_map_elements[map->type].per_chunk;
}

#endif
