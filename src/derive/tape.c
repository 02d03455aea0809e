#include "derive/tape.h"

#include "derive/tiles.h"

typedef struct {
    tw_values values;
    int64_t bytes;
} frame_layout;

tw_tape *tw_tape_new(const tw_activity *activity, const tw_function *kernel)
{
    tw_compiler *c = activity->c;
    tw_tape *tape = TW_NEW(c, tw_tape);
    *tape = (tw_tape){
        .activity = activity,
        .kernel = kernel,
        .value_count = kernel->value_count + kernel->op_count,
        .trips = TW_NEW_ARRAY(c, tw_value *, kernel->op_count),
    };
    tape->places = TW_NEW_ARRAY(c, int64_t, tape->value_count);
    return tape;
}

tw_value *tw_tape_trips(tw_tape *tape, const tw_op *loop)
{
    if (!tape->trips[loop->id]) {
        tape->trips[loop->id] = TW_NEW(tape->activity->c, tw_value);
        *tape->trips[loop->id] = (tw_value){
            .type = tw_type_scalar(TW_I64),
            .id = tape->kernel->value_count + loop->id,
            .region = loop->parent,
        };
    }
    return tape->trips[loop->id];
}

static frame_layout *layout_of(const tw_tape *tape, const tw_region *region)
{
    return tw_map_get(&tape->frames, &region, sizeof(const tw_region *));
}

static int64_t round_up(int64_t bytes, int64_t alignment)
{
    return (bytes + alignment - 1) / alignment * alignment;
}

int64_t tw_tape_frame_bytes(const tw_tape *tape, const tw_region *region)
{
    const frame_layout *layout = layout_of(tape, region);
    return layout ? round_up(layout->bytes, TW_TAPE_ALIGNMENT) : 0;
}

static void give_place(tw_tape *tape, tw_value *old)
{
    tw_compiler *c = tape->activity->c;
    frame_layout *layout = layout_of(tape, old->region);
    if (!layout) {
        layout = TW_NEW(c, frame_layout);
        tw_map_put(c, &tape->frames, &old->region, sizeof(const tw_region *), layout);
    }
    int64_t size = (int64_t)tw_dtype_size(old->type.dtype);
    int64_t offset = round_up(layout->bytes, old->type.rank ? TW_TAPE_ALIGNMENT : size);
    tape->places[old->id] = offset + 1;
    layout->bytes = offset + size * tw_type_count(old->type);
    TW_PUSH(c, &layout->values, old);
}

static tw_type taped_type(tw_type type)
{
    return type.dtype == TW_POINTER ? tw_type_with_dtype(type, TW_U64) : type;
}

static tw_value *addresses(const tw_tape *tape, tw_builder *b, tw_value *frame, const tw_value *old)
{
    tw_type type = taped_type(old->type);
    tw_value *first =
        tw_ir_binary(b, TW_OP_OFFSET, frame, tw_tile_index(b, tape->places[old->id] - 1));
    first = tw_ir_broadcast(b, tw_ir_bitcast(b, first, tw_type_pointer(type.dtype)), type);
    tw_value *offsets = tw_ir_integer(b, tw_type_with_dtype(type, TW_I32), 0);
    for (int axis = 0; axis < type.rank; axis++)
        offsets = tw_ir_binary(b, TW_OP_ADD, tw_tile_with(b, TW_OP_MUL, offsets, type.shape[axis]),
                               tw_ir_positions(b, type, axis));
    return tw_ir_binary(b, TW_OP_OFFSET, first, offsets);
}

static tw_value *every_lane(tw_builder *b, tw_type shaped)
{
    return tw_ir_integer(b, tw_type_with_dtype(shaped, TW_BOOL), 1);
}

tw_value *tw_tape_read(tw_tape *tape, tw_builder *b, tw_value *frame, tw_value *old)
{
    if (!tape->places[old->id])
        give_place(tape, old);
    tw_value *zero = tw_ir_constant(b, taped_type(old->type), 0);
    tw_value *at = addresses(tape, b, frame, old);
    return tw_ir_bitcast(b, tw_ir_load(b, at, every_lane(b, old->type), zero, TW_LOAD_PLAIN),
                         old->type);
}

void tw_tape_write(const tw_tape *tape, tw_builder *b, tw_value *frame, const tw_region *region,
                   tw_value *const *copies)
{
    const frame_layout *layout = layout_of(tape, region);
    for (int i = 0; layout && i < layout->values.count; i++) {
        const tw_value *old = layout->values.items[i];
        tw_ir_store(b, addresses(tape, b, frame, old), every_lane(b, old->type),
                    tw_ir_bitcast(b, copies[old->id], taped_type(old->type)));
    }
}
