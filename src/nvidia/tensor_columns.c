/* Gives each matrix in tensor memory its columns, by liveness. A matrix of 64 rows takes only 16
   lanes of every 32, so in a kernel that has no others the two halves are placed separately. */
#include "nvidia/tensor_memory.h"

#include <string.h>

enum {
    FEWEST_COLUMNS = 32,
    HALF_LANES = 16,
    RESERVED_SHARED = 1024,    /* by the driver, for each block */
    LIKELY_RESIDENT_WARPS = 16 /* with 128 registers for each thread */
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* A left operand must lie in the lanes of its product's sums. */
static void choose_halves(const tw_tensor_memory *m)
{
    for (int i = 0; i < m->tiles.count; i++)
        if (m->tiles.items[i]->type.shape[0] >= TW_TENSOR_LANES)
            return;
    int64_t taken[2] = {0};
    for (int i = 0; i < m->tiles.count; i++) {
        tw_tensor_tile *tile = m->tiles.items[i];
        tile->half = tile->operand_of ? tile->operand_of->half : taken[1] < taken[0];
        taken[tile->half] += tile->columns->size;
    }
}

static int64_t place(tw_generator *g, bool with_operands)
{
    const tw_tensor_memory *m = g->tensor;
    int64_t needed = 0;
    for (int half = 0; half < 2; half++) {
        tw_code code = *g->code;
        memset(&code.shared, 0, sizeof code.shared);
        for (int i = 0; i < m->tiles.count; i++) {
            const tw_tensor_tile *tile = m->tiles.items[i];
            if (tile->half == half && (with_operands || !tile->operand_of))
                TW_PUSH(g->c, &code.shared, tile->columns);
        }
        needed = most(needed, tw_code_allocate(&code));
    }
    int64_t count = FEWEST_COLUMNS;
    while (count < needed)
        count *= 2;
    return count;
}

void tw_tensor_place_columns(tw_generator *g)
{
    tw_tensor_memory *m = g->tensor;
    choose_halves(m);
    m->columns_for_sums = place(g, false);
    m->column_count = place(g, true);
    for (int i = 0; i < m->tiles.count; i++) {
        const tw_tensor_tile *tile = m->tiles.items[i];
        int address = tile->half * HALF_LANES * TW_TENSOR_LANE_STEP + tile->columns->offset;
        tw_code_move(g->code, tile->columns->base, tw_code_word(g->code, (uint32_t)address));
        tile->columns->offset += TW_TENSOR_SPACE + tile->half * TW_TENSOR_COLUMNS;
    }
}

static int64_t resident_blocks(const tw_generator *g, int64_t columns, int64_t shared_bytes)
{
    int64_t by_shared =
        (g->request->shared_limit + RESERVED_SHARED) / (shared_bytes + RESERVED_SHARED);
    return least(least(TW_TENSOR_COLUMNS / columns, by_shared),
                 LIKELY_RESIDENT_WARPS / g->request->warps);
}

bool tw_tensor_memory_is_crowded(const tw_generator *g, int64_t shared_bytes)
{
    const tw_tensor_memory *m = g->tensor;
    int64_t operand_bytes = 0;
    for (int i = 0; i < m->tiles.count; i++) {
        tw_type type = m->tiles.items[i]->type;
        if (m->tiles.items[i]->operand_of)
            operand_bytes =
                most(operand_bytes, tw_type_count(type) * (int64_t)tw_dtype_size(type.dtype));
    }
    return m->column_count > TW_TENSOR_COLUMNS ||
           resident_blocks(g, m->column_count, shared_bytes) <
               resident_blocks(g, m->columns_for_sums, shared_bytes + operand_bytes);
}
