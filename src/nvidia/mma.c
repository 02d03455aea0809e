/* In every mma.sync that we use, a warp makes 16 rows by 8 columns. Four neighbouring lanes share
   a row, and split its columns in pairs, or its terms in words. wgmma has the same fragments, with
   four warps one below the other. */
#include "nvidia/mma.h"

#include "nvidia/scaled.h"
#include "nvidia/tensor_layout.h"

enum {
    GROUP_BITS = 2, /* of the lane, within a row */
    ROW_BITS = 4,
    COLUMN_BITS = 3,
    DEPTH_BYTES = 32,
    GROUP_WARPS = 4,
    GROUP_ROWS = GROUP_WARPS << ROW_BITS,
    FEWEST_GROUP_COLUMNS = 16,
    REGISTERS_PER_BLOCK = 1 << 16,
    REGISTERS_PER_THREAD = 255,
    REGISTERS_BESIDE_SUMS = 40
};

int tw_mma_depth(tw_dtype input)
{
    return DEPTH_BYTES / (int)tw_dtype_size(input);
}

const char *tw_mma_type(tw_dtype dtype)
{
    static const char *const names[TW_DTYPE_COUNT] = {
        [TW_I8] = "s8",    [TW_U8] = "u8",       [TW_F16] = "f16",   [TW_BF16] = "bf16",
        [TW_F32] = "tf32", [TW_F8E4NV] = "e4m3", [TW_F8E5] = "e5m2",
    };
    return names[dtype];
}

static bool suits_mma(const tw_op *dot)
{
    tw_type left = dot->operands[0]->type;
    if (tw_dot_is_scaled(dot))
        return true;
    if (left.dtype == TW_F64 || left.dtype == TW_I32 ||
        (left.dtype == TW_F32 && dot->attributes[0] != TW_PRECISION_TF32))
        return false;
    return left.shape[left.rank - 1] >= tw_mma_depth(left.dtype);
}

int tw_thread_registers(const tw_nvidia_request *request)
{
    int share = REGISTERS_PER_BLOCK / (request->warps << TW_LANE_BITS);
    int limit = request->max_registers ? request->max_registers : REGISTERS_PER_THREAD;
    return limit < share ? limit : share;
}

/* wgmma's sums cannot be spilled, and its sums of fp8 products are not exact. */
static bool suits_wgmma(const tw_op *dot, const tw_nvidia_request *request)
{
    tw_type type = dot->results[0]->type;
    tw_dtype input = dot->operands[0]->type.dtype;
    if (type.rank != 2 || request->warps < GROUP_WARPS || type.shape[0] < GROUP_ROWS ||
        type.shape[1] < FEWEST_GROUP_COLUMNS)
        return false;
    if (tw_dtype_is_float(input) && tw_dtype_bits(input) == 8 &&
        dot->attributes[0] == TW_PRECISION_IEEE)
        return false;
    int threads = request->warps << TW_LANE_BITS;
    return tw_type_count(type) / threads + REGISTERS_BESIDE_SUMS <= tw_thread_registers(request);
}

tw_dot_engine tw_dot_engine_of(const tw_op *dot, const tw_nvidia_request *request)
{
    if (!suits_mma(dot))
        return TW_DOT_SCALAR;
    if (request->chip->features & TW_CHIP_WGMMA && suits_wgmma(dot, request))
        return TW_DOT_WGMMA;
    return tw_tensor_suits(dot, request) ? TW_DOT_TCGEN05 : TW_DOT_MMA;
}

bool tw_engine_reads_shared(tw_dot_engine engine)
{
    return engine == TW_DOT_WGMMA || engine == TW_DOT_TCGEN05;
}

bool tw_engine_transposes(tw_dot_engine engine, tw_dtype input)
{
    if (engine == TW_DOT_TCGEN05)
        return tw_dtype_size(input) <= 2;
    return engine == TW_DOT_WGMMA && tw_dtype_size(input) == 2;
}

/* Each of these is 0 once no bit is left. */
static uint32_t take_lowest(uint32_t *mask)
{
    uint32_t bit = *mask & -*mask;
    *mask ^= bit;
    return bit;
}

static uint32_t take_highest(uint32_t *mask)
{
    uint32_t bit = *mask ^ tw_bits_lowest(*mask, tw_bit_count(*mask) - 1);
    *mask ^= bit;
    return bit;
}

/* The index bits that have no place yet. */
typedef struct {
    uint32_t batch;
    uint32_t rows;
    uint32_t columns;
} unplaced;

/* A warp reads its rows of one operand and its columns of the other, so a square is cheapest. */
static tw_layout fragment_layout(unplaced left, int thread_bits, bool by_rows)
{
    tw_layout layout = {.registers = take_lowest(&left.columns)};
    for (int i = 0; i < TW_LANE_BITS; i++)
        layout.thread[i] = take_lowest(i < GROUP_BITS ? &left.columns : &left.rows);
    layout.registers |= take_lowest(&left.rows);
    for (int i = TW_LANE_BITS; i < thread_bits; i++) {
        bool is_tall =
            tw_bit_count(left.rows) + ROW_BITS >= tw_bit_count(left.columns) + COLUMN_BITS;
        if (left.batch)
            layout.thread[i] = take_lowest(&left.batch);
        else if (left.rows && (by_rows || is_tall || !left.columns))
            layout.thread[i] = take_lowest(&left.rows);
        else
            layout.thread[i] = take_highest(&left.columns);
    }
    layout.registers |= left.batch | left.rows | left.columns;
    return layout;
}

static tw_layout scalar_layout(unplaced left, int thread_bits, bool by_rows)
{
    int own_bits = tw_bit_count(left.batch | left.rows | left.columns) - thread_bits;
    tw_layout layout = {0};
    for (int i = 0; i < 2 && 2 * i < own_bits; i++)
        layout.registers |= take_lowest(&left.columns);
    int vector_bits = tw_bit_count(layout.registers);
    for (int i = 0; i < thread_bits; i++) {
        bool is_wide = tw_bit_count(left.columns) + vector_bits > tw_bit_count(left.rows);
        bool splits_columns = i < 3 || (is_wide && !(by_rows && i >= TW_LANE_BITS));
        if (left.batch && (i >= TW_LANE_BITS || !(left.rows | left.columns)))
            layout.thread[i] = take_lowest(&left.batch);
        else if (left.columns && (splits_columns || !left.rows))
            layout.thread[i] = take_lowest(&left.columns);
        else
            layout.thread[i] = take_lowest(&left.rows);
    }
    layout.registers |= left.batch | left.rows | left.columns;
    return layout;
}

tw_layout tw_dot_result_layout(const tw_op *dot, tw_dot_engine engine, int thread_bits,
                               bool by_rows)
{
    tw_type type = dot->results[0]->type;
    unplaced all = {
        .batch = type.rank == 3 ? tw_axis_mask(type, 0) : 0,
        .rows = tw_axis_mask(type, type.rank - 2),
        .columns = tw_axis_mask(type, type.rank - 1),
    };
    if (engine == TW_DOT_SCALAR)
        return scalar_layout(all, thread_bits, by_rows);
    tw_layout layout;
    if (engine == TW_DOT_TCGEN05 && tw_tensor_layout(type, thread_bits, by_rows, &layout))
        return layout;
    return fragment_layout(all, thread_bits, by_rows || engine == TW_DOT_WGMMA);
}

static tw_view operand_view(tw_type result, tw_type operand, int summed_axis)
{
    tw_view view = {0};
    for (int axis = 0; axis < result.rank; axis++) {
        uint32_t own = axis == summed_axis ? 0 : tw_axis_mask(operand, axis);
        TW_EACH_BIT (bit, tw_axis_mask(result, axis))
            view.bits[tw_bit_position(bit)] = take_lowest(&own);
    }
    return view;
}

/* The left operand's terms: those within a word, those of the lanes, and the rest. */
static tw_bit_list order_terms(uint32_t terms, int word_bits, const tw_layout *left)
{
    tw_bit_list order = {0};
    uint32_t across_lanes = left ? terms & (left->thread[0] | left->thread[1]) : 0;
    if (left && tw_bit_count(across_lanes) == GROUP_BITS &&
        !(terms & ~across_lanes & ~left->registers)) {
        tw_bit_list_add(&order, tw_bits_lowest(terms & ~across_lanes, word_bits));
        tw_bit_list_add(&order, left->thread[0]);
        tw_bit_list_add(&order, left->thread[1]);
    }
    tw_bit_list_add(&order, terms);
    return order;
}

/* Each side's bytes, in their own order. Beside pairs of e2m1, a lane of mma.sync takes eight
   neighbouring terms, as one word of those holds. */
static tw_bit_list order_codes(const tw_op *dot, tw_dot_engine engine, int side)
{
    tw_type type = dot->operands[side]->type;
    uint32_t bytes = (uint32_t)type.shape[type.rank - 1 - side] - 1;
    tw_bit_list order = {0};
    if (engine == TW_DOT_MMA && tw_scaled_is_spread(dot, !side))
        tw_bit_list_add(&order, (DEPTH_BYTES - 1) & ~TW_WORD_BYTES);
    tw_bit_list_add(&order, bytes);
    return order;
}

/* Where a thread's rows or columns of an operand are, before its terms are added. */
static tw_layout lines_of(const tw_dot_operand *operand, tw_type own, const tw_layout *result,
                          bool is_right_fragment)
{
    tw_layout lines = tw_view_pull(&operand->of_result, result);
    if (!is_right_fragment)
        return lines;
    /* The right operand's eight columns lie across the groups of lanes. */
    uint32_t columns = tw_bits_lowest(tw_axis_mask(own, own.rank - 1), COLUMN_BITS);
    lines = tw_layout_without(&lines, columns);
    for (int i = GROUP_BITS; i < TW_LANE_BITS; i++)
        lines.thread[i] = take_lowest(&columns);
    return lines;
}

tw_dot_plan tw_dot_plan_make(const tw_op *dot, tw_dot_engine engine, const tw_layout *result,
                             const tw_layout *left)
{
    bool uses_mma = engine != TW_DOT_SCALAR;
    bool is_scaled = tw_dot_is_scaled(dot);
    tw_type type = dot->results[0]->type;
    uint32_t size = (uint32_t)tw_dtype_size(dot->operands[0]->type.dtype);
    int word_bits = uses_mma ? tw_bit_position(TW_WORD_BYTES / size) : 0;
    uint32_t left_terms = tw_axis_mask(dot->operands[0]->type, type.rank - 1);
    tw_bit_list order =
        order_terms(left_terms, word_bits, uses_mma && engine != TW_DOT_TCGEN05 ? left : NULL);
    int step_bits = tw_bit_position((uses_mma ? DEPTH_BYTES : TW_VECTOR_BYTES) / size);
    tw_dot_plan plan = {engine, *result,
                        .step_bits =
                            is_scaled || step_bits < order.count ? step_bits : order.count};

    for (int side = 0; side < 2; side++) {
        tw_dot_operand *operand = &plan.operands[side];
        tw_type own = dot->operands[side]->type;
        operand->of_result = operand_view(type, own, type.rank - 1 - side);
        operand->is_spread = tw_scaled_is_spread(dot, side);
        order = is_scaled ? order_codes(dot, engine, side) : order;
        uint32_t scale = side ? (uint32_t)own.shape[type.rank - 1] : 1;
        for (int i = 0; i < order.count; i++)
            tw_bit_list_add(&operand->depth, order.bits[i] * scale);

        tw_layout step = lines_of(operand, own, result, uses_mma && side == 1);
        for (int i = 0; i < plan.step_bits - operand->is_spread; i++) {
            if (uses_mma && i >= word_bits && i < word_bits + GROUP_BITS)
                step.thread[i - word_bits] = operand->depth.bits[i];
            else
                step.registers |= operand->depth.bits[i];
        }
        operand->step = step;
        operand->whole = step;
        operand->whole.registers |= operand->depth.mask & ~tw_layout_thread_mask(&step);
    }
    return plan;
}

uint32_t tw_dot_plan_depth(const tw_dot_plan *plan)
{
    return 1U << (plan->operands[0].depth.count + plan->operands[0].is_spread);
}

tw_dot_operand tw_dot_scales_plan(const tw_op *dot, const tw_dot_plan *plan, int side)
{
    tw_type type = dot->results[0]->type;
    tw_type own = dot->operands[TW_DOT_SCALES + side]->type;
    tw_dot_operand scales = {.of_result = operand_view(type, own, type.rank - 1 - side)};
    tw_bit_list_add(&scales.depth, tw_axis_mask(own, type.rank - 1 - side));
    uint32_t lines = tw_axis_mask(own, type.rank - 2 + side);
    tw_layout *layout = &scales.whole;
    if (plan->engine == TW_DOT_MMA) {
        /* The four lanes of a group share out its lines. An instruction names those that it needs,
           and for its lower eight rows takes the lane after the upper eight's. */
        *layout = lines_of(&scales, own, &plan->result, side == 1);
        for (int i = 0; i < GROUP_BITS; i++) {
            bool lacks_lower_rows = side == 0 && i == 0 && tw_bit_count(lines) < ROW_BITS;
            layout->thread[i] = lacks_lower_rows ? 0 : take_lowest(&layout->registers);
        }
    } else {
        for (int i = 0; i < TW_LANE_BITS; i++)
            layout->thread[i] = take_lowest(&lines);
        layout->registers = lines;
    }
    layout->registers |= scales.depth.mask;
    return scales;
}

/* Kernels often keep fp8 in arrays of bytes. */
static bool only_names_bytes(const tw_value *value)
{
    return tw_value_defined_by(value, TW_OP_BITCAST) && tw_dtype_is_float(value->type.dtype) &&
           value->op->operands[0]->type.dtype == TW_U8;
}

const tw_value *tw_rearranged_source(const tw_value *value, tw_view *view)
{
    *view = tw_view_dropping(0);
    for (;; value = value->op->operands[0]) {
        if (only_names_bytes(value))
            continue;
        if (!tw_value_defined_by(value, TW_OP_RESHAPE) &&
            !tw_value_defined_by(value, TW_OP_PERMUTE))
            break;
        tw_view next = tw_view_of(value->op);
        *view = tw_view_then(view, &next);
    }
    return value;
}
