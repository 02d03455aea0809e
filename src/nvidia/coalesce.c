#include "nvidia/coalesce.h"

#include <inttypes.h>

enum {
    SECTOR_BYTES = 32,
    SECTORS_PER_REQUEST = 2,
    SECTORS_PER_BARRIER = 32
};

static int64_t element_bytes(const tw_op *access)
{
    return (int64_t)tw_dtype_size(access->operands[TW_ACCESS_VALUE]->type.dtype);
}

/* The bits among `allowed` that step by one element, by two, by four and so on. */
static tw_bit_list consecutive_bits(const tw_facts *pointer, uint32_t allowed, int64_t size)
{
    tw_bit_list run = {0};
    for (int found = -1; found < run.count;) {
        found = run.count;
        TW_EACH_BIT (bit, allowed & ~run.mask)
            if (run.count == found && pointer->steps[tw_bit_position(bit)] == size << found)
                tw_bit_list_add(&run, bit);
    }
    return run;
}

tw_bit_list tw_access_vector(const tw_facts *facts, const tw_op *access, uint32_t allowed)
{
    if (tw_op_has(access, TW_ORDERS))
        return (tw_bit_list){0};
    const tw_facts *pointer = &facts[access->operands[TW_ACCESS_POINTER]->id];
    allowed &= pointer->exact & tw_facts_invariant(&facts[access->operands[TW_ACCESS_MASK]->id]);
    int64_t size = element_bytes(access);
    tw_bit_list vector = consecutive_bits(pointer, allowed, size);
    while (vector.count > 0) {
        int64_t bytes = size << vector.count;
        int zero_bits = tw_facts_forget(pointer, ~vector.mask).zero_bits;
        if (bytes <= TW_VECTOR_BYTES && bytes <= INT64_C(1) << zero_bits)
            break;
        vector.mask ^= vector.bits[--vector.count];
    }
    return vector;
}

tw_layout tw_access_best_layout(const tw_facts *facts, const tw_op *access, int thread_bits)
{
    const tw_value *pointers = access->operands[TW_ACCESS_POINTER];
    const tw_facts *pointer = &facts[pointers->id];
    uint32_t all = tw_index_mask(pointers->type);
    tw_bit_list order = tw_access_vector(facts, access, all);
    int vector_bits = order.count;
    while (vector_bits > 0 && vector_bits + thread_bits > tw_bit_count(all))
        vector_bits--;

    uint32_t invariant = tw_facts_invariant(pointer);
    for (uint32_t rest = 0; (rest = pointer->likely & ~invariant & ~order.mask);) {
        uint32_t nearest = rest & -rest;
        TW_EACH_BIT (bit, rest)
            if (imaxabs(pointer->steps[tw_bit_position(bit)] / 2) <
                imaxabs(pointer->steps[tw_bit_position(nearest)] / 2))
                nearest = bit;
        tw_bit_list_add(&order, nearest);
    }
    tw_bit_list_add(&order, all & ~invariant);
    tw_bit_list_add(&order, all);
    return tw_layout_blocked(&order, vector_bits, thread_bits);
}

int64_t tw_access_cost(const tw_facts *facts, const tw_op *access, const tw_layout *layout,
                       int thread_bits)
{
    const tw_facts *pointer = &facts[access->operands[TW_ACCESS_POINTER]->id];
    int request_bits =
        tw_bit_count(layout->registers) - tw_access_vector(facts, access, layout->registers).count;
    int64_t sectors = 1;
    for (int i = 0; i < thread_bits; i++) {
        uint32_t bit = layout->thread[i];
        if (i >= TW_LANE_BITS) {
            request_bits += bit || access->code == TW_OP_LOAD;
        } else if (bit) {
            int64_t step = pointer->steps[tw_bit_position(bit)];
            bool is_near = pointer->likely & bit && step > -SECTOR_BYTES && step < SECTOR_BYTES;
            sectors *= is_near ? 1 : 2;
        }
    }
    return (sectors + SECTORS_PER_REQUEST) << request_bits;
}

int64_t tw_conversion_cost(tw_type type)
{
    int64_t sectors = tw_type_count(type) * (int64_t)tw_dtype_size(type.dtype) / SECTOR_BYTES;
    return sectors * 3 / 4 + SECTORS_PER_BARRIER;
}
