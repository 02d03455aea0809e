#include "nvidia/tensor_layout.h"

enum {
    HALF_LANE_BITS = TW_LANE_BITS - 1,
    GROUP_BITS = TW_LANE_BITS + 2, /* of a thread's number, among four warps */
    FEWEST_ROWS = 64,
    FEWEST_COLUMNS = 8
};

static int row_words(tw_type type)
{
    return type.shape[1] * (int)tw_dtype_size(type.dtype) / TW_WORD_BYTES;
}

int tw_tensor_columns(tw_type type)
{
    return row_words(type) * ((type.shape[0] + TW_TENSOR_LANES - 1) / TW_TENSOR_LANES);
}

uint32_t tw_tensor_address(tw_type type, uint32_t index)
{
    uint32_t row = index / (uint32_t)type.shape[1];
    uint32_t byte = index % (uint32_t)type.shape[1] * (uint32_t)tw_dtype_size(type.dtype);
    uint32_t lane = type.shape[0] == FEWEST_ROWS ? row / 16 * 32 + row % 16 : row % TW_TENSOR_LANES;
    return lane * TW_TENSOR_LANE_STEP + row / TW_TENSOR_LANES * (uint32_t)row_words(type) +
           byte / TW_WORD_BYTES;
}

static uint32_t take_highest(uint32_t *mask)
{
    uint32_t bit = *mask ^ tw_bits_lowest(*mask, tw_bit_count(*mask) - 1);
    *mask ^= bit;
    return bit;
}

bool tw_tensor_layout(tw_type type, int thread_bits, bool by_rows, tw_layout *layout)
{
    *layout = (tw_layout){0};
    uint32_t words = 0;
    uint32_t later_rows = 0;
    TW_EACH_BIT (bit, tw_index_mask(type)) {
        uint32_t address = tw_tensor_address(type, bit);
        if (address >= TW_TENSOR_LANE_STEP)
            layout->thread[tw_bit_position(address / TW_TENSOR_LANE_STEP)] = bit;
        else if (bit & tw_axis_mask(type, 0))
            later_rows |= bit;
        else if (address)
            words |= bit;
    }
    /* The two halves of a warp may share 16 lanes and split their columns. */
    uint32_t *upper_half = &layout->thread[HALF_LANE_BITS];
    for (int i = GROUP_BITS; i < thread_bits; i++) {
        if (later_rows) {
            layout->thread[i] = take_highest(&later_rows);
        } else if (by_rows && *upper_half) {
            layout->thread[i] = *upper_half;
            *upper_half = 0;
        } else {
            layout->thread[i] = take_highest(&words);
        }
    }
    if (!*upper_half)
        *upper_half = take_highest(&words);
    layout->registers = tw_index_mask(type) & ~tw_layout_thread_mask(layout);
    return tw_bit_count(tw_layout_thread_mask(layout)) == thread_bits;
}

bool tw_tensor_suits(const tw_op *dot, const tw_nvidia_request *request)
{
    unsigned features = request->chip->features;
    int thread_bits = TW_LANE_BITS + tw_bit_position((uint32_t)request->warps);
    tw_type type = dot->results[0]->type;
    unsigned needed =
        type.dtype == TW_I32 ? TW_CHIP_TCGEN05 | TW_CHIP_TCGEN05_INT8 : TW_CHIP_TCGEN05;
    tw_layout layout;
    return (features & needed) == needed && type.rank == 2 && thread_bits >= GROUP_BITS &&
           type.shape[0] >= FEWEST_ROWS && type.shape[1] >= FEWEST_COLUMNS &&
           tw_tensor_columns(type) <= TW_TENSOR_COLUMNS >> request->tensor_halvings &&
           tw_tensor_layout(type, thread_bits, false, &layout);
}
