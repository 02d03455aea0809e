#include "nvidia/canonical.h"

enum {
    WIDEST_LINE = 128,
    GAP_BIT = TW_INDEX_BITS - 1 /* no tile of pairs of terms is large enough to have it */
};

int tw_canonical_line_bytes(const tw_bit_list *along, int element_bytes)
{
    int bytes = element_bytes << along->count;
    return bytes < WIDEST_LINE ? bytes : WIDEST_LINE;
}

tw_arrangement tw_canonical_arrangement(const tw_bit_list *along, const tw_bit_list *across,
                                        int element_bytes)
{
    int line_bytes = tw_canonical_line_bytes(along, element_bytes);
    tw_bit_list order = {0};
    while (element_bytes << order.count < line_bytes)
        tw_bit_list_add(&order, along->bits[order.count]);
    for (int i = 0; i < across->count; i++)
        tw_bit_list_add(&order, across->bits[i]);
    for (int i = 0; i < along->count; i++)
        tw_bit_list_add(&order, along->bits[i]);

    tw_arrangement a = tw_arrangement_in_order(&order, order.count, element_bytes);
    a.alignment = TW_ATOM_LINES * line_bytes;
    for (int i = 0; i < TW_INDEX_BITS; i++)
        a.columns[i] ^= a.columns[i] / WIDEST_LINE * TW_VECTOR_BYTES % (uint32_t)line_bytes;
    return a;
}

tw_arrangement tw_canonical_spread(const tw_bit_list *along, const tw_bit_list *across)
{
    tw_bit_list run = {0};
    while (run.count < TW_SPREAD_RUN_BITS)
        tw_bit_list_add(&run, along->bits[run.count]);
    tw_bit_list with_gap = run;
    tw_bit_list_add(&with_gap, 1U << GAP_BIT);
    for (int i = 0; i < along->count; i++)
        tw_bit_list_add(&with_gap, along->bits[i]);
    tw_arrangement a = tw_canonical_arrangement(&with_gap, across, 1);
    a.columns[GAP_BIT] = 0;
    a.run = run;
    return a;
}
