/* Defines the tw_multiplier NAME. The includer gives:
     WORD, OPERANDS    a word of an operand, and a vector of them
     SUMS              a vector of results
     STEP(sums, a, b)  sums + a * b
   and, for the whole instruction set, PANEL_VECTORS, load_first and store_first.

   A tile of up to six rows by one panel stays in registers for the whole depth. */

#ifndef TILE_ROWS
#define TILE_ROWS 6
#define CACHE_WAY_BYTES 4096
#define PANEL_BYTES ((int64_t)PANEL_VECTORS * VECTOR_BYTES)

typedef struct {
    const char *left;
    const char *right;
    int64_t left_row_stride;
    int64_t ahead;  /* from `left` to the rows worth prefetching, or 0 */
    int64_t offset; /* into the addend and the result */
    int64_t bytes;  /* of each row of results */
} tile_place;

INLINE words load_up_to(const char *from, int64_t bytes)
{
    return bytes >= VECTOR_BYTES ? load(from) : load_first(from, bytes);
}

INLINE void store_up_to(char *to, words vector, int64_t bytes)
{
    if (bytes >= VECTOR_BYTES)
        store(to, vector);
    else
        store_first(to, vector, bytes);
}

/* Rows a whole number of pages apart share one set of the nearest cache, and the panels that pass
   through push them out. With many panels it pays to copy them. */
INLINE bool rows_collide(const tw_block *block, int64_t word_size)
{
    return block->left_row_stride != 0 && block->left_row_stride % CACHE_WAY_BYTES == 0 &&
           block->left_step_stride == word_size &&
           block->columns * word_size >= TILE_ROWS * PANEL_BYTES &&
           block->steps * word_size >= VECTOR_BYTES;
}

/* A row's last vector overlaps the one before it. */
INLINE void copy_rows(char *to, const char *from, int64_t stride, int64_t rows, int64_t bytes)
{
    const int64_t last = bytes - VECTOR_BYTES;
    for (int64_t i = 0; i < rows; i++, from += stride, to += TW_BLOCK_ROW_BYTES) {
        for (int64_t at = 0; at < last; at += VECTOR_BYTES)
            store(to + at, load(from + at));
        store(to + last, load(from + last));
    }
}

INLINE void prefetch_far(const char *from, int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += TW_CACHE_LINE)
        __builtin_prefetch(from + at, 0, 2);
}

/* Splits the last rows evenly, because a tile of one or two rows cannot keep the units busy. */
INLINE int64_t tile_height(int64_t rows_left)
{
    if (rows_left <= TILE_ROWS)
        return rows_left;
    return rows_left < TILE_ROWS + 4 ? (rows_left + 1) / 2 : TILE_ROWS;
}
#endif

/* `rows` and `vectors` are constants once this is inlined. */
INLINE void JOIN(NAME, tile)(const tw_block *block, const tile_place *at, int rows, int vectors)
{
    const int64_t stride = block->result_stride;
    const int64_t last_bytes = at->bytes - (int64_t)(vectors - 1) * VECTOR_BYTES;
    SUMS sums[TILE_ROWS][PANEL_VECTORS];
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[i][v] = (SUMS){0};
    }
    if (block->addend) {
        const char *addend = block->addend + at->offset;
        UNROLLED
        for (int64_t i = 0; i < rows; i++) {
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                sums[i][v] = (SUMS)load_up_to(addend + i * stride + v * VECTOR_BYTES,
                                              v == vectors - 1 ? last_bytes : VECTOR_BYTES);
        }
    }

    const char *left = at->left;
    const char *right = at->right;
    const int64_t row_stride = at->left_row_stride;
    const int64_t left_step = block->left_step_stride;
    const int64_t right_step = block->right_step_stride;
    int64_t steps = block->steps;
    const int64_t ahead = at->ahead;
    do {
        if (steps % (int64_t)(TW_CACHE_LINE / sizeof(WORD)) == 0 && ahead) {
            UNROLLED
            for (int64_t i = 0; i < rows; i++)
                __builtin_prefetch(left + ahead + i * row_stride);
        }
        OPERANDS columns[PANEL_VECTORS];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            columns[v] = (OPERANDS)load(right + v * VECTOR_BYTES);
        UNROLLED
        for (int64_t i = 0; i < rows; i++) {
            WORD word;
            memcpy(&word, left + i * row_stride, sizeof word);
            OPERANDS repeated = word - (OPERANDS){0}; /* adding zero would lose a sign */
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                sums[i][v] = STEP(sums[i][v], repeated, columns[v]);
        }
        left += left_step;
        right += right_step;
    } while (--steps > 0);

    char *result = block->result + at->offset;
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            store_up_to(result + i * stride + v * VECTOR_BYTES, (words)sums[i][v],
                        v == vectors - 1 ? last_bytes : VECTOR_BYTES);
    }
}

INLINE void JOIN(NAME, rows)(const tw_block *block, const tile_place *at, int rows)
{
    if (at->bytes <= VECTOR_BYTES)
        JOIN(NAME, tile)(block, at, rows, 1);
#if PANEL_VECTORS == 4
    else if (at->bytes <= (int64_t)2 * VECTOR_BYTES)
        JOIN(NAME, tile)(block, at, rows, 2);
    else if (at->bytes <= (int64_t)3 * VECTOR_BYTES)
        JOIN(NAME, tile)(block, at, rows, 3);
#endif
    else
        JOIN(NAME, tile)(block, at, rows, PANEL_VECTORS);
}

/* Out of line, so that the loops around it leave its registers alone. */
__attribute__((noinline)) UNSANITIZED TARGET static void
JOIN(NAME, any)(const tw_block *block, const tile_place *at, int64_t rows)
{
    if (rows == TILE_ROWS)
        JOIN(NAME, rows)(block, at, TILE_ROWS);
    else if (rows == 5)
        JOIN(NAME, rows)(block, at, 5);
    else if (rows == 4)
        JOIN(NAME, rows)(block, at, 4);
    else if (rows == 3)
        JOIN(NAME, rows)(block, at, 3);
    else if (rows == 2)
        JOIN(NAME, rows)(block, at, 2);
    else
        JOIN(NAME, rows)(block, at, 1);
}

TARGET static void NAME(const tw_block *block)
{
    int64_t row_bytes = block->columns * (int64_t)sizeof(WORD);
    const int64_t stride = block->left_row_stride;
    const int64_t depth_bytes = block->steps * (int64_t)sizeof(WORD);
    const bool copies = rows_collide(block, sizeof(WORD));
    alignas(TW_CACHE_LINE) char copy[TILE_ROWS * TW_BLOCK_ROW_BYTES];
    for (int64_t row = 0; row < block->rows;) {
        int64_t rows = tile_height(block->rows - row);
        const char *left = block->left + row * stride;
        if (copies)
            copy_rows(copy, left, stride, rows, depth_bytes);
        for (int64_t panel = 0; panel * PANEL_BYTES < row_bytes; panel++) {
            bool is_last = (panel + 1) * PANEL_BYTES >= row_bytes;
            if (copies && panel < TILE_ROWS)
                prefetch_far(left + (rows + panel) * stride, depth_bytes);
            tile_place at = {
                .left = copies ? copy : left,
                .right = block->right + panel * block->right_panel_stride,
                .left_row_stride = copies ? TW_BLOCK_ROW_BYTES : stride,
                .ahead = is_last && !copies ? rows * stride : 0,
                .offset = row * block->result_stride + panel * PANEL_BYTES,
                .bytes = tw_least(row_bytes - panel * PANEL_BYTES, PANEL_BYTES),
            };
            JOIN(NAME, any)(block, &at, rows);
        }
        row += rows;
    }
}

#undef NAME
#undef WORD
#undef OPERANDS
#undef SUMS
#undef STEP
