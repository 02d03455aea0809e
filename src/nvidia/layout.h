/* Which thread holds which elements of a tile.

   Every length is a power of two, so an element's row-major index is a string of bits. A layout is
   a linear map onto them: each bit of the thread's number gives one index bit or none, and a
   thread holds every combination of the bits in `registers`. Threads that differ only in bits
   that give none hold copies. A layout that leaves an index bit out covers part of the tile. */
#ifndef TW_NVIDIA_LAYOUT_H
#define TW_NVIDIA_LAYOUT_H

#include "base/text.h"
#include "ir/ir.h"

enum {
    TW_LANE_BITS = 5,
    TW_THREAD_BITS = 16, /* a block has at most 10; a loop's counter may stand for the rest */
    TW_INDEX_BITS = 20,
    TW_VECTOR_BYTES = 16,
    TW_WORD_BYTES = 4
};

typedef struct tw_layout {
    uint32_t thread[TW_THREAD_BITS]; /* the lane's bits, then the warp's */
    uint32_t registers;
    uint32_t origin; /* flips these bits of every index; none of them is in `registers` */
} tw_layout;

/* A map from one tile's indices to another's: each bit becomes one bit or none. */
typedef struct tw_view {
    uint32_t bits[TW_INDEX_BITS];
    uint32_t flip;
} tw_view;

/* Index bits in an order of their own. */
typedef struct tw_bit_list {
    uint32_t bits[TW_INDEX_BITS];
    int count;
    uint32_t mask;
} tw_bit_list;

#define TW_EACH_BIT(bit, mask)                                                  \
    for (uint32_t bit##_left = (mask), (bit) = bit##_left & -bit##_left; (bit); \
         bit##_left ^= (bit), (bit) = bit##_left & -bit##_left)

/* Each combination of the bits of `mask`, rising from 0. */
#define TW_EACH_INDEX(index, mask)                                                    \
    for (uint32_t index##_each = (mask), (index) = 0, index##_more = 1; index##_more; \
         (index) = ((index)-index##_each) & index##_each, index##_more = (index))

static inline int tw_bit_count(uint32_t mask)
{
    return __builtin_popcount(mask);
}

/* Of the lowest bit that is set. */
static inline int tw_bit_position(uint32_t mask)
{
    return __builtin_ctz(mask);
}

/* The bits of `index` that lie in `mask`, moved together at the low end. */
uint32_t tw_bits_gather(uint32_t index, uint32_t mask);
/* The lowest `count` bits of `mask`, or all if it has fewer. */
uint32_t tw_bits_lowest(uint32_t mask, int count);

/* Appends the bits of `mask` that the list lacks, lowest first. */
void tw_bit_list_add(tw_bit_list *list, uint32_t mask);
/* The index in which bit i of `number` decides the list's item i. */
uint32_t tw_bit_list_index(const tw_bit_list *list, uint32_t number);

uint32_t tw_index_mask(tw_type type);
uint32_t tw_axis_mask(tw_type type, int axis);

uint32_t tw_layout_thread_mask(const tw_layout *layout);
/* All the index bits that vary in it. */
uint32_t tw_layout_mask(const tw_layout *layout);
/* The thread's bit that gives this index bit, or -1. */
int tw_layout_thread_bit(const tw_layout *layout, uint32_t bit);
int tw_layout_size(const tw_layout *layout);
bool tw_layout_equal(const tw_layout *a, const tw_layout *b);
/* With these index bits held at zero. */
tw_layout tw_layout_without(const tw_layout *layout, uint32_t mask);
/* Gives the first `vector_bits` of `order` to registers, the next to threads, and the rest to
   registers again. */
tw_layout tw_layout_blocked(const tw_bit_list *order, int vector_bits, int thread_bits);
void tw_layout_print(tw_text *out, const tw_layout *layout, int thread_bits);

/* Whether the op only moves elements: a view, or a `concat` of two equal halves. */
bool tw_op_moves_elements(const tw_op *op);
/* From the result's indices of such an op to an operand's. */
tw_view tw_view_of(const tw_op *op);
/* Drops the bits of `mask` and closes the gaps. */
tw_view tw_view_dropping(uint32_t mask);
tw_view tw_view_then(const tw_view *first, const tw_view *second);
uint32_t tw_view_apply(const tw_view *view, uint32_t index);
/* The layout in which a thread holds the elements that it needs to fill `layout`. */
tw_layout tw_view_pull(const tw_view *view, const tw_layout *layout);
/* A whole layout for the bits of `mask` that leaves most elements where `source` has them. */
tw_layout tw_view_push(const tw_view *view, const tw_layout *source, uint32_t mask);
/* The index bit that tells the halves of a `concat` apart. */
uint32_t tw_concat_seam(const tw_op *op);

#endif
