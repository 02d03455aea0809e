/* Loads whose lanes may lie anywhere. Where they turn out to lie close together, the memory around
   them is read whole, but only within a page that holds a wanted lane. */
#include "cpu/lower.h"

enum {
    PAGE_BYTES = 4096
};

static int size_of(const tw_value *elements)
{
    return (int)tw_dtype_size(elements->type.dtype);
}

/* The elements of `model`'s type that the low bits of these integers hold. */
static tw_value *from_bits(tw_builder *b, tw_value *integers, const tw_value *model)
{
    tw_value *bits = tw_ir_cast(b, integers, tw_dtype_integer(8 * size_of(model), false));
    return model->type.dtype == TW_BOOL ? tw_ir_cast(b, bits, TW_BOOL)
                                        : tw_ir_bitcast(b, bits, tw_type_element(model->type));
}

/* Two registers' worth of elements around the first of one register's lanes. Lanes that swap,
   repeat or index a small table all lie there, and picking them is far quicker than a gather. */
typedef struct {
    tw_value *start;     /* a u64 address */
    tw_value *distances; /* of the lanes from there, in bytes */
    tw_value *misses;    /* whether it cannot serve some wanted lane */
} window;

/* Bytes are widened, since only later processors pick them. */
static tw_dtype picked_dtype(int size)
{
    return tw_dtype_integer(size == 1 ? 16 : 8 * size, false);
}

static window open_window(tw_lowering *l, tw_value *addresses, tw_value *mask, int size)
{
    tw_builder *b = l->b;
    int lanes = addresses->type.shape[0];
    int64_t bytes = (int64_t)2 * lanes * size;
    tw_value *first = tw_emit_extract(l, addresses, 0);
    tw_value *page = tw_emit_with(l, TW_OP_AND, first, -PAGE_BYTES);
    tw_value *start =
        tw_ir_binary(b, TW_OP_MAX, tw_emit_with(l, TW_OP_SUB, first, bytes / 2), page);
    start = tw_ir_binary(b, TW_OP_MIN, start, tw_emit_with(l, TW_OP_ADD, page, PAGE_BYTES - bytes));
    tw_value *distances = tw_ir_binary(b, TW_OP_SUB, addresses, tw_emit_splat(l, start, lanes));
    tw_value *excess = tw_emit_with(l, TW_OP_AND, distances, ~(bytes - size));
    tw_value *strays = tw_ir_binary(b, TW_OP_AND, mask, tw_emit_with(l, TW_OP_NE, excess, 0));
    tw_value *misses = tw_ir_binary(b, TW_OP_OR, tw_ir_not(b, tw_emit_extract(l, mask, 0)),
                                    tw_emit_op(l, TW_OP_ANY, tw_type_scalar(TW_BOOL), &strays));
    return (window){start, distances, misses};
}

static tw_value *pick_from(tw_lowering *l, const window *w, int size)
{
    tw_builder *b = l->b;
    tw_type stored = tw_type_with_dtype(w->distances->type, tw_dtype_integer(8 * size, false));
    tw_value *first = tw_ir_bitcast(b, w->start, tw_type_pointer(stored.dtype));
    tw_value *second = tw_emit_with(l, TW_OP_OFFSET, first, stored.shape[0]);
    tw_value *distances = tw_ir_cast(b, w->distances, picked_dtype(size));
    tw_value *operands[] = {
        tw_ir_cast(b, tw_emit_read(l, first, stored), picked_dtype(size)),
        tw_ir_cast(b, tw_emit_read(l, second, stored), picked_dtype(size)),
        tw_emit_with(l, TW_OP_SHR, distances, __builtin_ctz((unsigned)size)),
    };
    return tw_emit_op(l, TW_OP_LOOKUP, distances->type, operands);
}

static tw_value *pick_from_all(tw_lowering *l, const window *windows, int count, int size)
{
    if (count <= 1)
        return pick_from(l, windows, size);
    tw_value *low = pick_from_all(l, windows, count / 2, size);
    tw_value *high = pick_from_all(l, windows + count / 2, count / 2, size);
    return tw_emit_shuffle(l, low, high, 0, 1, 2 * low->type.shape[0]);
}

tw_value *tw_emit_gather(tw_lowering *l, tw_value *pointers, tw_value *mask, tw_value *other)
{
    tw_builder *b = l->b;
    int size = size_of(other);
    int each = l->features->vector_bytes / (int)tw_dtype_size(picked_dtype(size));
    int count = other->type.shape[0] / each;
    if (!l->features->looks_up || count < 1)
        return tw_emit_access(l, TW_OP_LOAD, pointers, mask, other);

    tw_value *addresses = tw_ir_bitcast(b, pointers, tw_type_scalar(TW_U64));
    tw_value *misses = tw_emit_truth(l, false);
    window *windows = TW_NEW_ARRAY(b->c, window, count);
    for (int i = 0; i < count; i++) {
        windows[i] = open_window(l, tw_emit_shuffle(l, addresses, addresses, i * each, 1, each),
                                 tw_emit_shuffle(l, mask, mask, i * each, 1, each), size);
        misses = tw_ir_binary(b, TW_OP_OR, misses, windows[i].misses);
    }
    tw_region *far = tw_ir_open(b, false);
    tw_value *result = tw_ir_load(b, pointers, mask, other, TW_LOAD_PLAIN);
    tw_ir_close(b, &result, 1);
    tw_region *near = tw_ir_open(b, false);
    result =
        tw_ir_select(b, mask, from_bits(b, pick_from_all(l, windows, count, size), other), other);
    tw_ir_close(b, &result, 1);
    return tw_ir_if(b, misses, false, far, near)->results[0];
}
