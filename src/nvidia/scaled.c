#include "nvidia/scaled.h"

#include "nvidia/tensor_layout.h"

enum {
    STEP_BYTES = 32,      /* of each row, in one instruction */
    TERMS_PER_POWER = 32, /* that a scale of e8m0 serves */
    TERMS_PER_FLOAT = 16  /* and one of e4m3 */
};

static bool has_pairs(const tw_value *codes)
{
    return codes->type.dtype == TW_U8;
}

static int32_t length_of_sum(const tw_op *dot, int position)
{
    tw_type type = dot->operands[position]->type;
    return type.shape[type.rank - 1 - tw_dot_side(position)];
}

static bool formats_suit(const tw_op *dot)
{
    bool all_pairs =
        has_pairs(dot->operands[TW_DOT_CODES]) && has_pairs(dot->operands[TW_DOT_CODES + 1]);
    int32_t terms = length_of_sum(dot, 0);
    bool has_floats = tw_scaled_has_signs(dot);
    for (int i = TW_DOT_SCALES; i < TW_DOT_CODES; i++)
        if (dot->operands[i]->type.dtype != dot->operands[TW_DOT_SCALES]->type.dtype ||
            terms != length_of_sum(dot, i) * (has_floats ? TERMS_PER_FLOAT : TERMS_PER_POWER))
            return false;
    return all_pairs ? terms >= 2 * STEP_BYTES : !has_floats;
}

bool tw_scaled_suits(const tw_op *dot, const tw_nvidia_request *request)
{
    if (dot->operand_count != TW_DOT_MOST_OPERANDS || !formats_suit(dot))
        return false;
    if (request->chip->features & TW_CHIP_TCGEN05_SCALED)
        return tw_tensor_suits(dot, request) && dot->results[0]->type.shape[0] >= TW_TENSOR_LANES;
    return request->chip->features & TW_CHIP_MMA_SCALED;
}

int tw_dot_side(int position)
{
    return (position < TW_DOT_SCALES ? position : position - TW_DOT_SCALES) % 2;
}

bool tw_dot_is_scaled(const tw_op *op)
{
    return op->code == TW_OP_DOT && op->operand_count == TW_DOT_CODES;
}

bool tw_scaled_is_spread(const tw_op *dot, int side)
{
    return tw_dot_is_scaled(dot) && has_pairs(dot->operands[side]) &&
           !has_pairs(dot->operands[!side]);
}

int tw_scaled_count(const tw_op *dot)
{
    if (!has_pairs(dot->operands[0]) || !has_pairs(dot->operands[1]))
        return 1;
    return 2 * STEP_BYTES / (tw_scaled_has_signs(dot) ? TERMS_PER_FLOAT : TERMS_PER_POWER);
}

bool tw_scaled_has_signs(const tw_op *dot)
{
    return dot->operands[TW_DOT_SCALES]->type.dtype == TW_F8E4NV;
}

const char *tw_scaled_kind(const tw_op *dot)
{
    return tw_scaled_count(dot) == 1 ? "mxf8f6f4" : tw_scaled_has_signs(dot) ? "mxf4nvf4" : "mxf4";
}
