/* Products by tcgen05.mma. One thread issues instructions of 64 or 128 rows by up to 256 columns,
   which sum into tensor memory. They read the right operand from shared memory, and the left one
   from there too, or from tensor memory if it comes from another product's sums. */
#include "nvidia/flights.h"
#include "nvidia/scaled.h"
#include "nvidia/tensor_scales.h"
#include "nvidia/tensor_sums.h"

/* Where the fields of the descriptors start. */
enum {
    VERSION_AT = 46,
    SWIZZLE_AT = 61,
    SUM_TYPE_AT = 4,
    TYPES_AT = 7,
    TYPE_BITS = 3,
    TRANSPOSITIONS_AT = 15,
    COLUMNS_AT = 17,
    ROWS_AT = 24,
    NEGATIONS_AT = 13,
    RIGHT_SCALE_BYTE_AT = 4,
    SCALE_TYPE_AT = 23,
    LEFT_SCALE_BYTE_AT = 29
};

enum {
    FEWEST_COLUMNS_FOR_HELD_LEFT = 16,
    E2M1_BESIDE_FP8 = 5, /* its number among the types of kind::mxf8f6f4 */
    E2M1_ALONE = 1
};

typedef struct {
    tw_generator *g;
    const tw_op *dot;
    tw_dot_plan plan;
    tw_factor factors[2];
    tw_tensor_tile *left; /* NULL if it is in shared memory */
    tw_tensor_tile *sums;
    tw_tensor_scales *scales; /* NULL if it has none */
    tw_reg *adds;             /* whether the first step adds to what the sums hold */
    bool has_stored;
    int rows; /* of one instruction */
    int columns;
} product;

static bool left_layout(const tw_generator *g, const tw_op *dot, tw_layout *layout)
{
    return tw_tensor_layout(dot->operands[0]->type, g->thread_bits, true, layout);
}

bool tw_tcgen05_holds_left(const tw_generator *g, const tw_op *dot)
{
    const tw_value *left = dot->operands[0];
    tw_type type = dot->results[0]->type;
    /* CUTLASS has this limit, though the manual does not. */
    if (type.shape[0] >= TW_TENSOR_LANES && type.shape[1] < FEWEST_COLUMNS_FOR_HELD_LEFT)
        return false;
    tw_layout layout;
    if (g->request->spares_tensor_memory || tw_dot_is_scaled(dot) || left->region != dot->parent ||
        !tw_layouts_holds(g->layouts, left) || !left_layout(g, dot, &layout))
        return false;
    tw_layout held = tw_layout_of(g->layouts, left);
    return tw_layout_equal(&held, &layout);
}

static void store(product *p, const tw_tensor_tile *tensor, const tw_value *value)
{
    tw_tile tile = tw_gen_get(p->g, value, &tensor->layout);
    tw_products_vacate(p->g, tensor);
    tw_tensor_store(p->g, tensor, &tile);
    p->has_stored = true;
}

static void place_left(product *p)
{
    tw_generator *g = p->g;
    tw_layout layout;
    left_layout(g, p->dot, &layout);
    p->left = tw_tensor_tile_new(g, p->dot->operands[0]->type, &layout);
    p->left->operand_of = p->sums;
    tw_tensor_keep_in_flight(g, p->left);
    store(p, p->left, p->dot->operands[0]);
}

/* The sums go where a loop carries them, or else over an addend that nothing else needs. */
static void place_sums(product *p)
{
    tw_generator *g = p->g;
    tw_value *addend = p->dot->operands[2];
    bool is_last_use = g->use_counts[addend->id] == 1;
    p->sums = g->holdings[p->dot->results[0]->id].tensor;
    if (!p->sums && is_last_use)
        p->sums = g->holdings[addend->id].tensor;
    if (!p->sums)
        p->sums = tw_tensor_tile_new(g, addend->type, &p->plan.result);

    const tw_value *occupant = p->sums->occupant;
    if (occupant && g->use_counts[occupant->id] > (occupant == addend))
        tw_sums_fetch(g, occupant);
    uint64_t bits = 0;
    if (occupant == addend) {
        p->adds = p->sums->is_written;
    } else if (tw_value_constant(addend, &bits) && !bits) {
        p->adds = tw_code_truth(g->code, false);
    } else {
        tw_sums_fetch(g, addend);
        store(p, p->sums, addend);
        p->adds = tw_code_truth(g->code, true);
    }
    p->sums->is_written = tw_code_truth(g->code, true);
}

/* Every thread sees the mbarrier that ends the reading, so no barrier need follow it. */
static void use_factor(tw_generator *g, const tw_factor *factor)
{
    const tw_staged *staged = factor->staged;
    staged->shared->is_read_async = true;
    tw_code_touch(g->code, (tw_touch){.shared = staged->shared,
                                      .in_turn = staged->in_turn,
                                      .is_async = true,
                                      .claims = true});
    tw_products_use(g, staged->shared);
    g->tensor->must_finish |=
        !staged->in_turn && !tw_gen_is_outside_a_loop(g, &g->holdings[factor->source->id]);
}

static void use_tensor(tw_generator *g, const tw_tensor_tile *tensor, tw_tensor_use use)
{
    tw_tensor_touch(g, tensor, use);
    tw_products_use(g, tensor->columns);
}

static const char *kind_of(tw_dtype input)
{
    if (!tw_dtype_is_float(input))
        return "i8";
    return input == TW_F32 ? "tf32" : tw_dtype_size(input) == 2 ? "f16" : "f8f6f4";
}

/* The bits of an instruction descriptor that every kind has. */
static uint32_t describe_factors(const product *p)
{
    static const uint32_t types[TW_DTYPE_COUNT] = {
        [TW_F16] = 0,  [TW_BF16] = 1, [TW_F32] = 2, [TW_F8E4NV] = 0,
        [TW_F8E5] = 1, [TW_U8] = 0,   [TW_I8] = 1,
    };
    uint32_t bits = (uint32_t)p->columns / 8 << COLUMNS_AT | (uint32_t)p->rows / 16 << ROWS_AT;
    for (int side = 0; side < 2; side++) {
        tw_dtype dtype = p->dot->operands[side]->type.dtype;
        uint32_t type = types[dtype];
        if (p->scales && dtype == TW_U8)
            type = p->factors[side].is_spread ? E2M1_BESIDE_FP8 : E2M1_ALONE;
        bits |= type << (TYPES_AT + TYPE_BITS * side);
        bits |= (uint32_t)p->factors[side].is_transposed << (TRANSPOSITIONS_AT + side);
    }
    return bits;
}

static tw_reg *instruction_descriptor(const product *p)
{
    uint32_t sum_type = p->sums->type.dtype == TW_I32 ? 2 : 1;
    return tw_code_word(p->g->code, describe_factors(p) | sum_type << SUM_TYPE_AT);
}

static tw_reg *matrix_descriptor(const product *p, int side, uint32_t first, uint32_t term)
{
    const tw_factor *factor = &p->factors[side];
    uint64_t swizzle = factor->line_bytes == 128 ? 2 : factor->line_bytes == 64 ? 4 : 6;
    return tw_gen_descriptor(p->g, factor, (uint32_t[TW_THREAD_BITS]){0}, first, term,
                             swizzle << SWIZZLE_AT | (uint64_t)1 << VERSION_AT);
}

static tw_reg *address_of(tw_generator *g, const tw_tensor_tile *tensor, uint32_t index)
{
    return tw_code_add(g->code, tw_tensor_base(g, tensor),
                       tw_code_word(g->code, tw_tensor_address(tensor->type, index)));
}

/* `first` is the index of the piece's first sum. */
static void multiply_piece(const product *p, tw_reg *is_issuer, uint32_t first, uint32_t term)
{
    tw_generator *g = p->g;
    uint32_t row = tw_view_apply(&p->plan.operands[0].of_result, first);
    tw_code_line(g->code, TW_LINE_EFFECT,
                 p->left ? "%gtcgen05.mma.cta_group::1.kind::%s [%r], [%r], %r, %r, %r"
                         : "%gtcgen05.mma.cta_group::1.kind::%s [%r], %r, %r, %r, %r",
                 is_issuer, kind_of(p->dot->operands[0]->type.dtype), address_of(g, p->sums, first),
                 p->left ? address_of(g, p->left, row | term)
                         : matrix_descriptor(p, 0, first, term),
                 matrix_descriptor(p, 1, first, term), instruction_descriptor(p),
                 term ? tw_code_truth(g->code, true) : p->adds);
}

/* Bit i of `negatives` takes side i's negative scales in place of its positive ones. */
static void multiply_scaled_piece(const product *p, tw_reg *is_issuer, uint32_t first,
                                  uint32_t term, uint32_t negatives)
{
    tw_generator *g = p->g;
    bool has_signs = tw_scaled_has_signs(p->dot);
    uint32_t scale = (term >> p->plan.step_bits) * (uint32_t)tw_scaled_count(p->dot);
    uint32_t byte = scale % TW_SCALES_PER_WORD;
    uint32_t descriptor = describe_factors(p) | negatives << NEGATIONS_AT |
                          (uint32_t)!has_signs << SCALE_TYPE_AT | byte << LEFT_SCALE_BYTE_AT |
                          byte << RIGHT_SCALE_BYTE_AT;
    tw_reg *scales[2];
    for (int side = 0; side < 2; side++)
        scales[side] = tw_tensor_scales_at(g, p->scales, side, first, scale, negatives >> side & 1);
    tw_code_line(
        g->code, TW_LINE_EFFECT,
        "%gtcgen05.mma.cta_group::1.kind::%s.block_scale.block%d [%r], %r, %r, %r, [%r], [%r], %r",
        is_issuer, tw_scaled_kind(p->dot), has_signs ? 16 : 32, address_of(g, p->sums, first),
        matrix_descriptor(p, 0, first, term), matrix_descriptor(p, 1, first, term),
        tw_code_word(g->code, descriptor), scales[0], scales[1],
        term || negatives ? tw_code_truth(g->code, true) : p->adds);
}

static void multiply_pieces(const product *p, tw_reg *is_issuer, uint32_t negatives)
{
    tw_type type = p->sums->type;
    uint32_t piece = (uint32_t)((p->rows - 1) * type.shape[1] | (p->columns - 1));
    uint32_t step = 1U << p->plan.step_bits;
    TW_EACH_INDEX (first, tw_index_mask(type) & ~piece) {
        for (uint32_t term = 0; term < tw_dot_plan_depth(&p->plan); term += step) {
            if (p->scales)
                multiply_scaled_piece(p, is_issuer, first, term, negatives);
            else
                multiply_piece(p, is_issuer, first, term);
        }
    }
}

static void multiply(const product *p)
{
    tw_issue issue = tw_issue_begin(p->g);
    multiply_pieces(p, issue.is_issuer, 0);
    if (p->scales && p->scales->has_negatives) {
        const char *label = tw_gen_begin_if(p->g, p->scales->has_negatives);
        for (uint32_t negatives = 1; negatives < 4; negatives++)
            multiply_pieces(p, issue.is_issuer, negatives);
        tw_gen_end_if(p->g, label);
    }
    tw_issue_end(p->g, &issue);
}

static void place_scales(product *p)
{
    tw_gen_use(p->g, TW_CHIP_TCGEN05_SCALED);
    p->scales = tw_tensor_scales_store(p->g, p->dot, &p->plan);
    p->has_stored = true;
}

void tw_gen_tcgen05(tw_generator *g, const tw_op *dot)
{
    tw_type type = dot->results[0]->type;
    if (type.dtype == TW_I32)
        tw_gen_use(g, TW_CHIP_TCGEN05_INT8);
    product p = {
        g,
        dot,
        tw_layout_of_dot(g->layouts, dot),
        .rows = type.shape[0] < TW_TENSOR_LANES ? type.shape[0] : TW_TENSOR_LANES,
        .columns = type.shape[1] < TW_TENSOR_MOST_SUMS ? type.shape[1] : TW_TENSOR_MOST_SUMS,
    };
    int first_shared = tw_tcgen05_holds_left(g, dot);
    for (int side = first_shared; side < 2; side++) {
        p.factors[side] = tw_factor_of(dot, &p.plan, side);
        tw_gen_stage_factor(g, &p.factors[side]);
    }
    place_sums(&p);
    if (first_shared)
        place_left(&p);
    if (tw_dot_is_scaled(dot))
        place_scales(&p);
    if (p.has_stored)
        tw_tensor_wait_for_stores(g);

    for (int side = first_shared; side < 2; side++)
        use_factor(g, &p.factors[side]);
    tw_tensor_memory_publish(g);
    if (p.left)
        use_tensor(g, p.left, TW_TENSOR_READ);
    if (p.scales)
        use_tensor(g, p.scales->tensor, TW_TENSOR_READ);
    use_tensor(g, p.sums, TW_TENSOR_WRITE);
    multiply(&p);
    tw_sums_bind(g, dot->results[0], p.sums);
}
