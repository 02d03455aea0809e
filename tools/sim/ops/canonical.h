/* The canonical layouts in which the tensor cores find a matrix in shared memory. A matrix has
   rows, along M or N, and a depth, along K. One of the two is major: its elements are consecutive.
   Memory is made of atoms of eight lines; a line runs along the major axis and is as wide as the
   swizzle. */
#ifndef TW_SIM_CANONICAL_H
#define TW_SIM_CANONICAL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SIM_CHUNK_BYTES = 16, /* swizzling keeps these together */
    SIM_ATOM_LINES = 8
};

/* What a matrix descriptor says, in bytes. */
typedef struct sim_canonical {
    uint32_t start;
    uint32_t leading_offset;
    uint32_t stride_offset;
    uint32_t line_bytes;  /* 32, 64 or 128; SIM_CHUNK_BYTES without swizzling */
    uint32_t base_offset; /* in units of 128 bytes: where the swizzle's pattern starts */
    bool is_k_major;
} sim_canonical;

/* Takes the fields that the descriptors of wgmma and tcgen05 have in the same places. */
static inline sim_canonical sim_canonical_from(uint64_t descriptor, uint32_t line_bytes,
                                               bool is_k_major)
{
    return (sim_canonical){.start = (uint32_t)(descriptor & 0x3FFF) << 4,
                           .leading_offset = (uint32_t)(descriptor >> 16 & 0x3FFF) << 4,
                           .stride_offset = (uint32_t)(descriptor >> 32 & 0x3FFF) << 4,
                           .line_bytes = line_bytes,
                           .base_offset = (uint32_t)(descriptor >> 49 & 7),
                           .is_k_major = is_k_major};
}

/* The shared address of byte `along` of the major axis, at index `across` of the other axis. */
static inline uint32_t sim_canonical_address(const sim_canonical *m, uint32_t across,
                                             uint32_t along)
{
    bool strides_across = m->is_k_major || m->line_bytes != SIM_CHUNK_BYTES;
    uint32_t across_atoms = strides_across ? m->stride_offset : m->leading_offset;
    uint32_t along_atoms = strides_across ? m->leading_offset : m->stride_offset;
    uint32_t address = m->start + across / SIM_ATOM_LINES * across_atoms +
                       across % SIM_ATOM_LINES * m->line_bytes +
                       along / m->line_bytes * along_atoms + along % m->line_bytes;
    uint32_t chunk = ((address >> 7) - m->base_offset) & (m->line_bytes / SIM_CHUNK_BYTES - 1);
    return address ^ chunk * SIM_CHUNK_BYTES;
}

#endif
