/* Shared memory has 32 banks of one word, and serves 128 bytes in a pass. The bits that choose a
   bank go first to the writer's lanes. Each of the reader's lanes that gets none of them is then
   XORed into one that the reader does not use. */
#include "nvidia/swizzle.h"

enum {
    MATRIX_ROW_BITS = 3,
    MATRIX_COUNT_BITS = 2
};

uint32_t tw_arrangement_offset(const tw_arrangement *arrangement, uint32_t index)
{
    uint32_t offset = 0;
    TW_EACH_BIT (bit, index)
        offset ^= arrangement->columns[tw_bit_position(bit)];
    return offset;
}

tw_arrangement tw_arrangement_in_order(const tw_bit_list *order, int run_bits, int element_bytes)
{
    tw_arrangement a = {.element_bytes = element_bytes, .size = element_bytes << order->count};
    for (int i = 0; i < order->count; i++) {
        a.columns[tw_bit_position(order->bits[i])] = (uint32_t)element_bytes << i;
        if (i < run_bits && element_bytes << i < TW_VECTOR_BYTES)
            tw_bit_list_add(&a.run, order->bits[i]);
    }
    return a;
}

tw_arrangement tw_arrangement_plain(uint32_t mask, int element_bytes)
{
    tw_bit_list order = {0};
    tw_bit_list_add(&order, mask);
    return tw_arrangement_in_order(&order, order.count, element_bytes);
}

static int word_bits_of(int element_bytes)
{
    return element_bytes < TW_WORD_BYTES ? tw_bit_position(TW_WORD_BYTES / element_bytes) : 0;
}

/* The register bits that are likeliest to be used as one word: those just below the lanes'. */
static uint32_t packed_bits(const tw_layout *layout, int count)
{
    uint32_t below = layout->thread[0] ? layout->thread[0] - (layout->thread[0] >> count) : 0;
    bool are_held = tw_bit_count(below & layout->registers) == count;
    return are_held ? below : tw_bits_lowest(layout->registers, count);
}

static tw_transfer plain_transfer(const tw_arrangement *a, const tw_layout *layout)
{
    tw_transfer t = {.kind = TW_TRANSFER_PLAIN, .phase_bits = TW_LANE_BITS};
    for (int i = 0; i < a->run.count && a->run.bits[i] & layout->registers; i++)
        tw_bit_list_add(&t.elements, a->run.bits[i]);
    for (int i = 0; i < TW_THREAD_BITS; i++)
        t.thread[i] = layout->thread[i];
    while (a->element_bytes << t.elements.count << t.phase_bits > TW_PASS_BYTES)
        t.phase_bits--;
    return t;
}

/* Eight lanes give the rows of one matrix, and the next eight those of the next. */
static void address_matrices(tw_transfer *t, const tw_layout *layout, const uint32_t *rows)
{
    uint32_t others = tw_bits_lowest(layout->registers & ~t->elements.mask, MATRIX_COUNT_BITS);
    tw_bit_list_add(&t->elements, others);
    for (int i = 0; i < TW_LANE_BITS; i++) {
        t->thread[i] = i < MATRIX_ROW_BITS ? rows[i] : others & -others;
        others &= ~t->thread[i];
    }
    t->phase_bits = MATRIX_ROW_BITS;
}

tw_transfer tw_transfer_plan(const tw_arrangement *a, const tw_layout *layout, bool by_matrices)
{
    tw_transfer t = plain_transfer(a, layout);
    if (!by_matrices || a->element_bytes << a->run.count < TW_VECTOR_BYTES ||
        layout->origin & a->run.mask)
        return t;
    const uint32_t *run = a->run.bits;
    const uint32_t *lanes = layout->thread;
    int word_bits = word_bits_of(a->element_bytes);
    if (a->element_bytes <= TW_WORD_BYTES && t.elements.count == word_bits &&
        lanes[0] == run[word_bits] && lanes[1] == run[word_bits + 1]) {
        t.kind = TW_TRANSFER_MATRIX;
        address_matrices(&t, layout, lanes + 2);
    } else if (a->element_bytes == 2 && layout->registers && lanes[2] == run[0] &&
               lanes[3] == run[1] && lanes[4] == run[2]) {
        t.kind = TW_TRANSFER_TRANSPOSED;
        uint32_t rows[] = {packed_bits(layout, 1), lanes[0], lanes[1]};
        tw_bit_list_add(&t.elements, rows[0]);
        address_matrices(&t, layout, rows);
    }
    return t;
}

static uint32_t phase_mask(const tw_transfer *t)
{
    uint32_t mask = 0;
    for (int i = 0; i < t->phase_bits; i++)
        mask |= t->thread[i];
    return mask;
}

/* How many of the offsets are independent, once they are cut to the bits of `kept`. */
static int rank_of(const tw_arrangement *a, uint32_t bits, uint32_t kept)
{
    uint32_t basis[TW_LANE_BITS];
    int rank = 0;
    TW_EACH_BIT (bit, bits) {
        uint32_t rest = a->columns[tw_bit_position(bit)] & kept;
        for (int i = 0; i < rank; i++)
            rest = (rest ^ basis[i]) < rest ? rest ^ basis[i] : rest;
        if (rest)
            basis[rank++] = rest;
    }
    return rank;
}

int64_t tw_transfer_cost(const tw_arrangement *a, const tw_layout *layout, bool by_matrices)
{
    tw_transfer t = tw_transfer_plan(a, layout, by_matrices);
    uint32_t words = ~(uint32_t)(TW_WORD_BYTES - 1);
    uint32_t lanes = phase_mask(&t);
    int words_reached = 1 << rank_of(a, lanes, words);
    int banks_reached = 1 << rank_of(a, lanes, words & (TW_PASS_BYTES - 1));
    int64_t words_each = (a->element_bytes << t.elements.count) / TW_WORD_BYTES;
    int64_t passes = (words_each ? words_each : 1) * words_reached / banks_reached;
    return (2 * passes + 1) << (tw_bit_count(layout->registers) - t.elements.count);
}

static tw_arrangement with_run(const tw_layout *writer, const tw_layout *reader, int element_bytes,
                               tw_bit_list order, bool by_matrices)
{
    int run_bits = order.count;
    tw_bit_list unswizzled = order;
    tw_bit_list_add(&unswizzled, tw_layout_mask(writer));
    tw_arrangement a = tw_arrangement_in_order(&unswizzled, run_bits, element_bytes);
    tw_transfer writing = tw_transfer_plan(&a, writer, by_matrices);
    tw_transfer reading = tw_transfer_plan(&a, reader, true);
    uint32_t read_together = phase_mask(&reading);

    order = a.run;
    tw_bit_list_add(&order, phase_mask(&writing));
    tw_bit_list_add(&order, read_together);
    tw_bit_list_add(&order, tw_layout_mask(writer));
    a = tw_arrangement_in_order(&order, a.run.count, element_bytes);

    uint32_t spare = (TW_PASS_BYTES - TW_WORD_BYTES) & -((uint32_t)element_bytes << a.run.count) &
                     ~tw_arrangement_offset(&a, read_together);
    TW_EACH_BIT (bit, read_together) {
        uint32_t *column = &a.columns[tw_bit_position(bit)];
        if (*column >= TW_PASS_BYTES) {
            *column |= spare & -spare;
            spare &= spare - 1;
        }
    }
    return a;
}

tw_arrangement tw_arrangement_choose(const tw_layout *writer, const tw_layout *reader,
                                     int element_bytes, const tw_bit_list *kept, bool by_matrices)
{
    const uint32_t *lanes = reader->thread;
    uint32_t common = writer->registers & reader->registers;
    uint32_t packed = packed_bits(reader, word_bits_of(element_bytes));
    /* What a run might be made of, in order. */
    const uint32_t runs[][3] = {
        {common},
        {common, reader->registers},
        {common, writer->registers},
        {packed, lanes[0], lanes[1]},
        {lanes[2], lanes[3], lanes[4]},
        {0},
    };
    tw_arrangement chosen = {0};
    int64_t least = INT64_MAX;
    for (int i = 0; i < TW_COUNT_OF(runs); i++) {
        tw_bit_list run = kept ? *kept : (tw_bit_list){0};
        for (int part = 0; part < TW_COUNT_OF(runs[i]); part++)
            tw_bit_list_add(&run, runs[i][part]);
        tw_arrangement a = with_run(writer, reader, element_bytes, run, by_matrices);
        int64_t cost =
            tw_transfer_cost(&a, writer, by_matrices) + tw_transfer_cost(&a, reader, true);
        if (cost < least) {
            least = cost;
            chosen = a;
        }
    }
    return chosen;
}
