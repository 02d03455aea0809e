/* The arrangements of shared memory that the tensor cores and the copy engine know. A matrix is cut
   into lines of at most 128 bytes along one axis. The lines of one cut follow each other, and the
   pieces of 16 bytes in each are exchanged so that eight lines never use a bank twice. */
#ifndef TW_NVIDIA_CANONICAL_H
#define TW_NVIDIA_CANONICAL_H

#include "nvidia/swizzle.h"

enum {
    TW_SPREAD_RUN_BITS = 3,
    TW_ATOM_LINES = 8 /* the pattern repeats after so many, and must start at such a boundary */
};

/* 128, 64 or 32, as the swizzle is named; or 16, with none. */
int tw_canonical_line_bytes(const tw_bit_list *along, int element_bytes);
/* `along` has the index bits of the consecutive axis, at least 16 bytes' worth, and `across` all
   the others. Both start with the lowest. */
tw_arrangement tw_canonical_arrangement(const tw_bit_list *along, const tw_bit_list *across,
                                        int element_bytes);
/* For bytes of which each eight take the first half of 16: see tw_scaled_is_spread. */
tw_arrangement tw_canonical_spread(const tw_bit_list *along, const tw_bit_list *across);

#endif
