#include "nvidia/layout.h"

#include <string.h>

uint32_t tw_bits_gather(uint32_t index, uint32_t mask)
{
    uint32_t gathered = 0;
    TW_EACH_BIT (bit, index & mask)
        gathered |= 1U << tw_bit_count(mask & (bit - 1));
    return gathered;
}

uint32_t tw_bits_lowest(uint32_t mask, int count)
{
    uint32_t rest = mask;
    for (int i = 0; i < count; i++)
        rest &= rest - 1;
    return mask ^ rest;
}

void tw_bit_list_add(tw_bit_list *list, uint32_t mask)
{
    TW_EACH_BIT (bit, mask & ~list->mask)
        list->bits[list->count++] = bit;
    list->mask |= mask;
}

uint32_t tw_bit_list_index(const tw_bit_list *list, uint32_t number)
{
    uint32_t index = 0;
    TW_EACH_BIT (bit, number)
        index |= list->bits[tw_bit_position(bit)];
    return index;
}

uint32_t tw_index_mask(tw_type type)
{
    return (uint32_t)tw_type_count(type) - 1;
}

static uint32_t axis_stride(tw_type type, int axis)
{
    uint32_t stride = 1;
    for (int i = axis + 1; i < type.rank; i++)
        stride *= (uint32_t)type.shape[i];
    return stride;
}

uint32_t tw_axis_mask(tw_type type, int axis)
{
    return ((uint32_t)type.shape[axis] - 1) * axis_stride(type, axis);
}

uint32_t tw_layout_thread_mask(const tw_layout *layout)
{
    uint32_t mask = 0;
    for (int i = 0; i < TW_THREAD_BITS; i++)
        mask |= layout->thread[i];
    return mask;
}

uint32_t tw_layout_mask(const tw_layout *layout)
{
    return tw_layout_thread_mask(layout) | layout->registers;
}

int tw_layout_thread_bit(const tw_layout *layout, uint32_t bit)
{
    for (int i = 0; i < TW_THREAD_BITS; i++)
        if (layout->thread[i] & bit)
            return i;
    return -1;
}

int tw_layout_size(const tw_layout *layout)
{
    return 1 << tw_bit_count(layout->registers);
}

bool tw_layout_equal(const tw_layout *a, const tw_layout *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

tw_layout tw_layout_without(const tw_layout *layout, uint32_t mask)
{
    tw_layout rest = {.registers = layout->registers & ~mask, .origin = layout->origin & ~mask};
    for (int i = 0; i < TW_THREAD_BITS; i++)
        rest.thread[i] = layout->thread[i] & ~mask;
    return rest;
}

tw_layout tw_layout_blocked(const tw_bit_list *order, int vector_bits, int thread_bits)
{
    tw_layout layout = {0};
    for (int i = 0; i < order->count; i++) {
        if (i >= vector_bits && i < vector_bits + thread_bits)
            layout.thread[i - vector_bits] = order->bits[i];
        else
            layout.registers |= order->bits[i];
    }
    return layout;
}

static void print_bit(tw_text *out, uint32_t bit)
{
    if (bit)
        tw_text_printf(out, " %d", tw_bit_position(bit));
    else
        tw_text_add(out, " -");
}

void tw_layout_print(tw_text *out, const tw_layout *layout, int thread_bits)
{
    tw_text_add(out, "registers");
    TW_EACH_BIT (bit, layout->registers)
        print_bit(out, bit);
    tw_text_add(out, ", lanes");
    for (int i = 0; i < thread_bits; i++) {
        if (i == TW_LANE_BITS)
            tw_text_add(out, ", warps");
        print_bit(out, layout->thread[i]);
    }
}

bool tw_op_moves_elements(const tw_op *op)
{
    return tw_op_is_view(op) || op->code == TW_OP_CONCAT;
}

/* Sends the bits of one axis of `to`, lowest first, to `first` and the bits above it. */
static void map_axis(tw_view *view, tw_type to, int axis, uint32_t first)
{
    TW_EACH_BIT (bit, tw_axis_mask(to, axis)) {
        view->bits[tw_bit_position(bit)] = first;
        first <<= 1;
    }
}

tw_view tw_view_of(const tw_op *op)
{
    tw_type from = op->operands[0]->type;
    tw_type to = op->results[0]->type;
    if (op->code == TW_OP_RESHAPE)
        return tw_view_dropping(0);
    if (op->code == TW_OP_CONCAT)
        return tw_view_dropping(tw_concat_seam(op));

    tw_view view = {0};
    for (int axis = 0; axis < from.rank; axis++) {
        int source = op->code == TW_OP_PERMUTE ? (int)op->attributes[axis] : axis;
        uint32_t stride = from.shape[source] > 1 ? axis_stride(from, source) : 0;
        if (op->code == TW_OP_SLICE && axis == op->attributes[0]) {
            int64_t step = op->attributes[2];
            view.flip = (uint32_t)op->attributes[1] * stride;
            stride *= (uint32_t)(step < 0 ? -step : step);
        }
        map_axis(&view, to, axis, stride);
    }
    return view;
}

tw_view tw_view_dropping(uint32_t mask)
{
    tw_view view = {0};
    uint32_t next = 1;
    for (int i = 0; i < TW_INDEX_BITS; i++) {
        if (!(mask >> i & 1)) {
            view.bits[i] = next;
            next <<= 1;
        }
    }
    return view;
}

static uint32_t map_bits(const tw_view *view, uint32_t index)
{
    uint32_t mapped = 0;
    TW_EACH_BIT (bit, index)
        mapped |= view->bits[tw_bit_position(bit)];
    return mapped;
}

tw_view tw_view_then(const tw_view *first, const tw_view *second)
{
    tw_view both = {.flip = tw_view_apply(second, first->flip)};
    for (int i = 0; i < TW_INDEX_BITS; i++)
        both.bits[i] = map_bits(second, first->bits[i]);
    return both;
}

uint32_t tw_view_apply(const tw_view *view, uint32_t index)
{
    return map_bits(view, index) ^ view->flip;
}

tw_layout tw_view_pull(const tw_view *view, const tw_layout *layout)
{
    tw_layout source = {.registers = map_bits(view, layout->registers)};
    for (int i = 0; i < TW_THREAD_BITS; i++)
        source.thread[i] = map_bits(view, layout->thread[i]);
    source.origin = tw_view_apply(view, layout->origin) & ~source.registers;
    return source;
}

tw_layout tw_view_push(const tw_view *view, const tw_layout *source, uint32_t mask)
{
    tw_layout layout = {0};
    TW_EACH_BIT (bit, mask) {
        int thread_bit = tw_layout_thread_bit(source, map_bits(view, bit));
        if (thread_bit >= 0)
            layout.thread[thread_bit] = bit;
        else
            layout.registers |= bit;
    }
    return layout;
}

uint32_t tw_concat_seam(const tw_op *op)
{
    int axis = (int)op->attributes[0];
    tw_type half = op->operands[0]->type;
    return (uint32_t)half.shape[axis] * axis_stride(half, axis);
}
