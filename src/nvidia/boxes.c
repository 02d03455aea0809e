#include "nvidia/boxes.h"

#include "nvidia/canonical.h"

enum {
    MAX_SIDE_BITS = 8,
    MAX_CUT_BITS = 6,
    MAX_LISTED_ROWS = 256,
    BOX_ALIGNMENT = 128,
    /* An mbarrier counts less than 2^20 bytes, and no chip's shared memory holds more than this. */
    MAX_TILE_BYTES = 128 << 10,
    MAX_LOADS = 64 /* each has an mbarrier */
};

typedef TW_LIST(const tw_op *) op_list;

typedef struct {
    tw_compiler *c;
    const tw_function *kernel;
    unsigned features;
    bool may_build;
    op_list host_maps; /* an op for each */
    op_list built_maps;
    int load_count;
} chooser;

tw_type tw_block_type(const tw_op *op)
{
    return (op->code == TW_OP_BLOCK_LOAD ? op->results[0] : op->operands[TW_BLOCK_VALUE])->type;
}

tw_value *tw_block_axis(const tw_op *op, int axis, int which)
{
    return op->operands[TW_BLOCK_AXES + axis * TW_AXIS_OPERANDS + which];
}

bool tw_block_lists_rows(const tw_op *op)
{
    return tw_block_axis(op, 0, TW_AXIS_OFFSET)->type.rank > 0;
}

static bool compares(const tw_op *op)
{
    return op->code == TW_OP_BLOCK_ATOMIC &&
           (op->attributes[0] == TW_ATOMIC_MIN || op->attributes[0] == TW_ATOMIC_MAX);
}

static tw_map_type map_type_of(const tw_op *op)
{
    tw_dtype dtype = tw_block_type(op).dtype;
    bool is_signed = compares(op) && tw_dtype_is_signed(dtype);
    if (dtype == TW_F16 || dtype == TW_BF16 || dtype == TW_F32)
        return dtype == TW_F16 ? TW_MAP_F16 : dtype == TW_BF16 ? TW_MAP_BF16 : TW_MAP_F32;
    if (tw_dtype_size(dtype) == 8)
        return is_signed ? TW_MAP_I64 : TW_MAP_U64;
    if (tw_dtype_size(dtype) == 4)
        return is_signed ? TW_MAP_I32 : TW_MAP_U32;
    return tw_dtype_size(dtype) == 2 ? TW_MAP_U16 : TW_MAP_U8;
}

static int field_count(const tw_op *op)
{
    return 2 * tw_block_type(op).rank;
}

/* The address, the lengths from the last axis on, and then the strides but for the last. */
static const tw_value *field_of(const tw_op *op, int i)
{
    int rank = tw_block_type(op).rank;
    if (!i)
        return op->operands[TW_BLOCK_BASE];
    return i <= rank ? tw_block_axis(op, rank - i, TW_AXIS_LENGTH)
                     : tw_block_axis(op, 2 * rank - 1 - i, TW_AXIS_STRIDE);
}

static bool add_step(tw_map_recipe *recipe, tw_map_action action, int64_t number, tw_dtype dtype)
{
    if (recipe->step_count == TW_MAX_MAP_STEPS)
        return false;
    recipe->steps[recipe->step_count++] = (tw_map_step){
        .number = number,
        .action = action,
        .bits = (uint16_t)(8 * tw_dtype_size(dtype)),
        .is_signed = tw_dtype_is_signed(dtype),
    };
    return true;
}

static bool add_value(tw_map_recipe *recipe, const tw_value *value, int depth);

static bool add_operation(tw_map_recipe *recipe, const tw_op *op, int depth)
{
    tw_type type = op->results[0]->type;
    uint64_t bits = 0;
    bool by_constant = tw_value_constant(op->operands[1], &bits);
    if (!add_value(recipe, op->operands[0], depth))
        return false;
    if (op->code == TW_OP_SHL)
        return by_constant && bits < 8 * tw_dtype_size(type.dtype) &&
               add_step(recipe, TW_MAP_CONSTANT, (int64_t)(UINT64_C(1) << bits), TW_I64) &&
               add_step(recipe, TW_MAP_MULTIPLY, 0, type.dtype);
    if (!add_value(recipe, op->operands[1], depth))
        return false;
    switch (op->code) {
    case TW_OP_ADD:
        return add_step(recipe, TW_MAP_ADD, 0, type.dtype);
    case TW_OP_SUB:
        return add_step(recipe, TW_MAP_SUBTRACT, 0, type.dtype);
    case TW_OP_MUL:
        return add_step(recipe, TW_MAP_MULTIPLY, 0, type.dtype);
    case TW_OP_DIV:
        return by_constant && (int64_t)bits > 0 && type.dtype != TW_U64 &&
               add_step(recipe, TW_MAP_DIVIDE, 0, type.dtype);
    case TW_OP_OFFSET:
        return add_step(recipe, TW_MAP_CONSTANT, (int64_t)tw_dtype_size(type.pointee), TW_I64) &&
               add_step(recipe, TW_MAP_MULTIPLY, 0, TW_I64) &&
               add_step(recipe, TW_MAP_ADD, 0, TW_I64);
    default:
        return false;
    }
}

/* False unless it is a short formula of the kernel's arguments. */
static bool add_value(tw_map_recipe *recipe, const tw_value *value, int depth)
{
    const tw_op *op = value->op;
    tw_dtype dtype = value->type.dtype;
    if (depth == TW_MAX_MAP_STEPS || value->type.rank || dtype == TW_BOOL ||
        tw_dtype_is_float(dtype))
        return false;
    if (!op)
        return !value->region->outer && add_step(recipe, TW_MAP_ARGUMENT, value->position, dtype);
    if (op->code == TW_OP_CONSTANT)
        return add_step(recipe, TW_MAP_CONSTANT, op->attributes[0], dtype);
    if (op->code == TW_OP_CAST || op->code == TW_OP_BITCAST)
        return add_value(recipe, op->operands[0], depth + 1) &&
               add_step(recipe, TW_MAP_CAST, 0, dtype);
    if (op->code == TW_OP_NEG)
        return add_step(recipe, TW_MAP_CONSTANT, 0, dtype) &&
               add_value(recipe, op->operands[0], depth + 1) &&
               add_step(recipe, TW_MAP_SUBTRACT, 0, dtype);
    return op->operand_count == 2 && tw_op_has(op, TW_ELEMENTWISE) &&
           add_operation(recipe, op, depth + 1);
}

static void write_steps(const tw_op *op, tw_map_recipe *recipe)
{
    for (int i = 0; i < field_count(op); i++) {
        if (!add_value(recipe, field_of(op, i), 0)) {
            recipe->step_count = 0;
            return;
        }
    }
}

/* With fewer rows than a swizzle spans, there are no conflicts to avoid and boxes may be wider. */
static int arrange(tw_type type, tw_box_plan *plan)
{
    int size = (int)tw_dtype_size(type.dtype);
    tw_bit_list along = {0};
    tw_bit_list across = {0};
    tw_bit_list_add(&along, tw_axis_mask(type, type.rank - 1));
    tw_bit_list_add(&across, tw_index_mask(type) & ~along.mask);
    if (1 << across.count < TW_ATOM_LINES) {
        plan->arrangement = tw_arrangement_plain(tw_index_mask(type), size);
        return along.count < MAX_SIDE_BITS ? along.count : MAX_SIDE_BITS;
    }
    int line_bytes = tw_canonical_line_bytes(&along, size);
    plan->arrangement = tw_canonical_arrangement(&along, &across, size);
    plan->recipe.swizzle = (uint32_t)tw_bit_position((uint32_t)line_bytes / TW_VECTOR_BYTES);
    return tw_bit_position((uint32_t)(line_bytes / size));
}

tw_box_plan tw_box_plan_make(const tw_op *op)
{
    tw_type type = tw_block_type(op);
    tw_box_plan plan = {.recipe = {.rank = (uint32_t)type.rank,
                                   .type = map_type_of(op),
                                   .element_bytes = (uint32_t)tw_dtype_size(type.dtype)}};
    int most_bits = arrange(type, &plan);
    for (int i = 0; i < type.rank; i++) {
        uint32_t axis = tw_axis_mask(type, type.rank - 1 - i);
        uint32_t kept = tw_bits_lowest(axis, most_bits);
        plan.recipe.box[i] = 1U << tw_bit_count(kept);
        plan.cuts |= axis & ~kept;
        /* A box lies in one piece, so past a cut it has one element a side. Swizzled lines of one
           cut follow each other, so that cut does not count. */
        bool is_cut = kept != axis && (i || !plan.recipe.swizzle);
        most_bits = is_cut || (i && !most_bits) ? 0 : MAX_SIDE_BITS;
    }
    if (tw_block_lists_rows(op)) {
        plan.recipe.box[1] = 1;
        plan.cuts &= tw_axis_mask(type, 1);
    }
    tw_arrangement *a = &plan.arrangement;
    a->alignment = a->alignment > BOX_ALIGNMENT ? a->alignment : BOX_ALIGNMENT;
    a->size = a->size > BOX_ALIGNMENT ? a->size : BOX_ALIGNMENT;
    write_steps(op, &plan.recipe);
    return plan;
}

bool tw_blocks_share_map(const tw_op *a, const tw_op *b)
{
    if (!tw_type_equal(tw_block_type(a), tw_block_type(b)) || map_type_of(a) != map_type_of(b) ||
        tw_block_lists_rows(a) != tw_block_lists_rows(b))
        return false;
    for (int i = 0; i < field_count(a); i++)
        if (field_of(a, i) != field_of(b, i))
            return false;
    return true;
}

const tw_region *tw_block_map_region(const tw_op *op)
{
    const tw_region *region = op->operands[TW_BLOCK_BASE]->region;
    for (int i = 0; i < field_count(op); i++)
        if (field_of(op, i)->region->depth > region->depth)
            region = field_of(op, i)->region;
    return region;
}

static bool has_shape_of_boxes(const tw_op *op)
{
    tw_type type = tw_block_type(op);
    int64_t size = (int64_t)tw_dtype_size(type.dtype);
    if (type.rank > TW_MAX_MAP_RANK || type.dtype == TW_BOOL)
        return false;
    int64_t count = tw_type_count(type);
    return !(count & (count - 1)) && count * size <= MAX_TILE_BYTES &&
           type.shape[type.rank - 1] * size >= TW_MAP_ALIGNMENT;
}

static bool is_known_misaligned(const tw_value *count, tw_dtype dtype)
{
    uint64_t bits = 0;
    return tw_value_constant(count, &bits) && bits * tw_dtype_size(dtype) % TW_MAP_ALIGNMENT;
}

static bool may_be_aligned(const chooser *s, const tw_op *op)
{
    tw_type type = tw_block_type(op);
    const tw_value *base = op->operands[TW_BLOCK_BASE];
    if (!base->op && !base->region->outer &&
        s->kernel->parameters.items[base->position].divisibility % TW_MAP_ALIGNMENT)
        return false;
    for (int axis = 0; axis < type.rank - 1; axis++)
        if (is_known_misaligned(tw_block_axis(op, axis, TW_AXIS_STRIDE), type.dtype))
            return false;
    return !is_known_misaligned(tw_block_axis(op, type.rank - 1, TW_AXIS_OFFSET), type.dtype);
}

/* The engine's NaN is not ours, and neither is what its minimum and maximum make of one. */
static bool meets_nan(const tw_op *op)
{
    uint64_t padding = 0;
    if (op->code == TW_OP_BLOCK_LOAD)
        return tw_value_constant(op->operands[TW_BLOCK_VALUE], &padding) && padding;
    return compares(op) && tw_dtype_is_float(tw_block_type(op).dtype);
}

/* Building a map takes longer than one access saves. */
static bool reuses_map(const tw_op *op)
{
    const tw_region *home = tw_block_map_region(op);
    for (const tw_region *region = op->parent; region != home; region = region->outer)
        if (region->repeats)
            return true;
    return false;
}

static bool find_room(tw_compiler *c, op_list *maps, int most, const tw_op *op)
{
    for (int i = 0; i < maps->count; i++)
        if (tw_blocks_share_map(maps->items[i], op))
            return true;
    if (maps->count == most)
        return false;
    TW_PUSH(c, maps, op);
    return true;
}

/* Four rows must fill a box's alignment, and only the first warp may use a map that it built. */
static bool takes_rows(const chooser *s, const tw_op *op, const tw_box_plan *plan)
{
    unsigned needed = op->code == TW_OP_BLOCK_LOAD ? TW_CHIP_TMA_GATHER : TW_CHIP_TMA_SCATTER;
    return s->features & needed && op->code != TW_OP_BLOCK_ATOMIC && plan->recipe.swizzle &&
           plan->recipe.step_count && tw_block_type(op).shape[0] <= MAX_LISTED_ROWS;
}

static bool keeps(const tw_op *op, void *data)
{
    chooser *s = data;
    if (!has_shape_of_boxes(op) || !may_be_aligned(s, op) || meets_nan(op))
        return false;
    tw_box_plan plan = tw_box_plan_make(op);
    if (tw_block_lists_rows(op) && !takes_rows(s, op, &plan))
        return false;
    s->load_count += op->code == TW_OP_BLOCK_LOAD;
    if (tw_bit_count(plan.cuts) > MAX_CUT_BITS || s->load_count > MAX_LOADS)
        return false;
    if (plan.recipe.step_count)
        return find_room(s->c, &s->host_maps, TW_MAX_HOST_MAPS, op);
    return s->may_build && reuses_map(op) &&
           find_room(s->c, &s->built_maps, TW_SLOT_BYTES / TW_MAP_BYTES, op);
}

tw_function *tw_nvidia_keep_boxes(tw_compiler *c, tw_function *kernel, unsigned features)
{
    if (!(features & TW_CHIP_TMA))
        return tw_pass_spell_blocks(c, kernel);
    /* A program that left early would keep its slot of the workspace for ever. */
    bool may_leave = tw_region_has_op(kernel->body, TW_OP_ASSERT) ||
                     tw_region_has_op(kernel->body, TW_OP_IMPURE_ASM);
    chooser s = {c, kernel, features,
                 .may_build = features & TW_CHIP_TENSORMAP_REPLACE && !may_leave};
    return tw_pass_spell_blocks_except(c, kernel, keeps, &s);
}
