/* Products of tiles. Each result is one chain of multiply-adds along the depth that starts from its
   addend, so blocking, merging and reuse of packed operands never change it. */
#include "device/launch.h"
#include "device/routines/panel_cache.h"

#include <stdalign.h>
#include <string.h>

enum {
    MAX_PENDING = 8,
    SHALLOW_DEPTH = 16,
    LEAST_CACHED_BYTES = 1024
};

/* Lives in zeroed pages, most of which are never touched. */
typedef struct {
    uint64_t launch; /* which of the worker's launches the rest belongs to */
    int pending_count;
    tw_product pending[MAX_PENDING];
    tw_panel_cache cache;
    alignas(TW_CACHE_LINE) char packed[2][TW_PACKED_SIZE]; /* left and right */
    char live_sums[TW_BLOCK_ROWS * TW_BLOCK_ROW_BYTES];
    tw_pack_buffers buffers;
} workspace;

/* One product on its way through the blocks. */
typedef struct {
    tw_cpu_worker *worker;
    workspace *space;
    const tw_product *product;
    tw_recipe recipe;
    int64_t depth; /* as much as can change a result */
} multiplication;

/* A block of results. */
typedef struct {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
    const char *addend;
    char *result;
    int64_t stride;
} region;

static workspace *workspace_of(tw_cpu_worker *worker)
{
    if (!worker->dot_workspace.data &&
        !tw_worker_pages_reserve(&worker->dot_workspace, sizeof(workspace))) {
        tw_launch_fail(worker->launch, TW_ERROR_MEMORY, "out of memory for tl.dot's workspace");
        return NULL;
    }
    workspace *space = worker->dot_workspace.data;
    if (space->launch != worker->launches_joined) {
        space->launch = worker->launches_joined;
        space->pending_count = 0;
        tw_panel_cache_clear(&space->cache);
    }
    return space;
}

/* How many of the `count` places from `first` lie below `live`. */
static int64_t live_part(int64_t live, int64_t first, int64_t count)
{
    return live <= first ? 0 : tw_least(live - first, count);
}

static tw_slice slice_of(const multiplication *m, bool is_right, int64_t line, int64_t lines,
                         int64_t k, int64_t depth)
{
    const tw_matrix *matrix = is_right ? &m->product->right : &m->product->left;
    int64_t size = m->recipe.element_size;
    tw_slice slice = {
        .line_stride = (is_right ? matrix->column_stride : matrix->row_stride) * size,
        .depth_stride = (is_right ? matrix->row_stride : matrix->column_stride) * size,
        .live_lines =
            (int32_t)live_part(is_right ? matrix->live_columns : matrix->live_rows, line, lines),
        .live_depth =
            (int32_t)live_part(is_right ? matrix->live_rows : matrix->live_columns, k, depth),
        .lines = (int32_t)lines,
        .steps = (int32_t)tw_recipe_steps(&m->recipe, depth),
        .dtype = (int32_t)matrix->dtype,
        .is_right = is_right,
    };
    if (slice.live_lines > 0 && slice.live_depth > 0)
        slice.data = (const char *)matrix->data + line * slice.line_stride + k * slice.depth_stride;
    return slice;
}

static void prepare_operand(const multiplication *m, const tw_slice *slice, tw_block *block)
{
    if (tw_slice_use_in_place(&m->recipe, slice, block))
        return;
    workspace *space = m->space;
    const tw_matrix *matrix = slice->is_right ? &m->product->right : &m->product->left;
    int64_t size = tw_slice_packed_size(&m->recipe, slice);
    bool lasts = matrix->lifetime == TW_LIVES_FOR_LAUNCH && size >= LEAST_CACHED_BYTES;
    char *packed = lasts ? tw_panel_cache_find(&space->cache, slice) : NULL;
    if (!packed) {
        if (lasts)
            packed = tw_panel_cache_add(&space->cache, &m->worker->dot_panels, slice, size);
        if (!packed)
            packed = space->packed[slice->is_right];
        tw_slice_pack(&m->recipe, slice, &space->buffers, packed);
    }
    tw_slice_use_packed(&m->recipe, slice, packed, block);
}

/* The rows from `first` on are zeros, which still meet the other side's infinities. */
static void multiply_dead_rows(const multiplication *m, tw_block block, int64_t first)
{
    static const uint64_t zero = 0;
    block.left = (const char *)&zero;
    block.left_row_stride = 0;
    block.left_step_stride = 0;
    if (block.addend)
        block.addend += first * block.result_stride;
    block.result += first * block.result_stride;
    block.rows -= first;
    m->recipe.multiply(&block);
}

/* With few rows the time goes on fetching the right operand, which is read in place. Where its
   rows lie far apart, shallow blocks finish each of them while it is still being prefetched. */
static int64_t choose_block_depth(const multiplication *m, const region *r)
{
    const tw_matrix *right = &m->product->right;
    if (r->rows <= TW_FEW_ROWS && m->recipe.native && !m->recipe.packing &&
        right->column_stride == 1 && right->row_stride * m->recipe.word_size > TW_BLOCK_ROW_BYTES)
        return SHALLOW_DEPTH;
    return (int64_t)(TW_BLOCK_ROW_BYTES / m->recipe.word_size) << m->recipe.packing;
}

static void multiply_region(const multiplication *m, const region *r)
{
    int64_t live_rows = live_part(m->product->left.live_rows, r->row, r->rows);
    int64_t block_depth = choose_block_depth(m, r);
    for (int64_t k = 0; k < m->depth; k += block_depth) {
        int64_t depth = tw_least(block_depth, m->depth - k);
        tw_slice right = slice_of(m, true, r->column, r->columns, k, depth);
        tw_block block = {
            .addend = k == 0 ? r->addend : r->result,
            .result = r->result,
            .result_stride = r->stride,
            .rows = r->rows,
            .columns = r->columns,
            .steps = right.steps,
        };
        tw_panel_cache_recycle(&m->space->cache);
        prepare_operand(m, &right, &block);
        if (live_rows < r->rows)
            multiply_dead_rows(m, block, live_rows);
        if (live_rows > 0) {
            tw_slice left = slice_of(m, false, r->row, live_rows, k, depth);
            block.rows = live_rows;
            prepare_operand(m, &left, &block);
            m->recipe.multiply(&block);
        }
    }
}

/* Every dead row gains the same thing, a signed zero or a NaN for each column, and so does every
   dead column. So only the first of each is computed, starting from the identity, and the others
   add it to their addends. `kept` has the live results and those two. */
#define DEFINE_SHORTCUT(name, type, identity)                                                    \
    static void name(const multiplication *m, const region *r, const region *kept, int64_t rows, \
                     int64_t columns)                                                            \
    {                                                                                            \
        typedef type number;                                                                     \
        static const number zeros[TW_BLOCK_ROW_BYTES / sizeof(number)];                          \
        for (int64_t i = 0; i < kept->rows; i++) {                                               \
            number *sums = (number *)(kept->result + i * kept->stride);                          \
            const void *addend = r->addend ? r->addend + i * r->stride : (const char *)zeros;    \
            int64_t live = i < rows ? columns : 0;                                               \
            memcpy(sums, addend, (size_t)live * sizeof(number));                                 \
            for (int64_t j = live; j < kept->columns; j++)                                       \
                sums[j] = (identity);                                                            \
        }                                                                                        \
        multiply_region(m, kept);                                                                \
        for (int64_t i = 0; i < r->rows; i++) {                                                  \
            const number *sums = (number *)(kept->result + tw_least(i, rows) * kept->stride);    \
            const number *addend =                                                               \
                r->addend ? (const number *)(r->addend + i * r->stride) : zeros;                 \
            number *result = (number *)(r->result + i * r->stride);                              \
            if (i < rows)                                                                        \
                memcpy(result, sums, (size_t)columns * sizeof(number));                          \
            for (int64_t j = i < rows ? columns : 0; j < r->columns; j++)                        \
                result[j] = addend[j] + sums[tw_least(j, columns)];                              \
        }                                                                                        \
    }

DEFINE_SHORTCUT(multiply_live_f32, float, -0.0F)
DEFINE_SHORTCUT(multiply_live_f64, double, -0.0)
DEFINE_SHORTCUT(multiply_live_i32, uint32_t, 0)

static void multiply_live(const multiplication *m, const region *r)
{
    int64_t rows = live_part(m->product->left.live_rows, r->row, r->rows);
    int64_t columns = live_part(m->product->right.live_columns, r->column, r->columns);
    region kept = *r;
    kept.rows = tw_least(rows + 1, r->rows);
    kept.columns = tw_least(columns + 1, r->columns);
    if (2 * kept.rows * kept.columns > r->rows * r->columns) {
        multiply_region(m, r);
        return;
    }
    kept.addend = kept.result = m->space->live_sums;
    kept.stride = (kept.columns * m->recipe.word_size + TW_CACHE_LINE - 1) & -TW_CACHE_LINE;
    if (m->recipe.element_size == 1)
        multiply_live_i32(m, r, &kept, rows, columns);
    else if (m->recipe.word_size == sizeof(double))
        multiply_live_f64(m, r, &kept, rows, columns);
    else
        multiply_live_f32(m, r, &kept, rows, columns);
}

/* Where both operands are zero, one step does all that the rest would: it turns -0 into 0. */
static int64_t significant_depth(const tw_product *p)
{
    int64_t left = live_part(p->left.live_columns, 0, p->depth);
    int64_t right = live_part(p->right.live_rows, 0, p->depth);
    return tw_least((left > right ? left : right) + 1, p->depth);
}

static void copy_addend(const tw_product *p, size_t size)
{
    if (p->addend)
        memmove(p->result, p->addend, size);
    else
        memset(p->result, 0, size);
}

static void multiply(tw_cpu_worker *worker, workspace *space, const tw_product *p)
{
    multiplication m = {
        .worker = worker,
        .space = space,
        .product = p,
        .recipe = tw_recipe_for(tw_routines_current(), (tw_dtype)p->left.dtype),
        .depth = significant_depth(p),
    };
    int64_t stride = p->columns * m.recipe.word_size;
    if (m.depth == 0) {
        copy_addend(p, (size_t)(p->rows * stride));
        return;
    }
    int64_t block_columns = TW_BLOCK_ROW_BYTES / m.recipe.word_size;
    for (int64_t column = 0; column < p->columns; column += block_columns) {
        for (int64_t row = 0; row < p->rows; row += TW_BLOCK_ROWS) {
            int64_t offset = row * stride + column * m.recipe.word_size;
            region r = {
                .row = row,
                .column = column,
                .rows = tw_least(TW_BLOCK_ROWS, p->rows - row),
                .columns = tw_least(block_columns, p->columns - column),
                .addend = p->addend ? (const char *)p->addend + offset : NULL,
                .result = (char *)p->result + offset,
                .stride = stride,
            };
            multiply_live(&m, &r);
        }
    }
}

void tw_cpu_dot(tw_cpu_context *context, const tw_product *product)
{
    workspace *space = workspace_of(context->worker);
    if (space)
        multiply(context->worker, space, product);
}

static tw_product *pending_for(workspace *space, const void *result)
{
    for (int i = 0; i < space->pending_count; i++) {
        if (space->pending[i].result == result)
            return &space->pending[i];
    }
    return NULL;
}

static void settle(tw_cpu_worker *worker, workspace *space, tw_product *pending)
{
    multiply(worker, space, pending);
    *pending = space->pending[--space->pending_count];
}

/* The depth must be even, so that merging pairs the same elements in a word. */
static bool can_be_put_off(const tw_product *p)
{
    return p->left.lifetime == TW_LIVES_FOR_LAUNCH && p->right.lifetime == TW_LIVES_FOR_LAUNCH &&
           p->addend == p->result && p->depth % 2 == 0 && p->left.live_columns == p->depth &&
           p->right.live_rows == p->depth;
}

static bool follows(const tw_matrix *before, const tw_matrix *after, int64_t elements)
{
    uintptr_t bytes = (uintptr_t)elements * tw_dtype_size((tw_dtype)before->dtype);
    return after->dtype == before->dtype && after->row_stride == before->row_stride &&
           after->column_stride == before->column_stride &&
           (uintptr_t)after->data == (uintptr_t)before->data + bytes;
}

static bool continues(const tw_product *pending, const tw_product *p)
{
    return p->rows == pending->rows && p->columns == pending->columns &&
           p->left.live_rows == pending->left.live_rows &&
           p->right.live_columns == pending->right.live_columns &&
           follows(&pending->left, &p->left, pending->depth * pending->left.column_stride) &&
           follows(&pending->right, &p->right, pending->depth * pending->right.row_stride);
}

void tw_cpu_dot_accumulate(tw_cpu_context *context, const tw_product *product)
{
    workspace *space = workspace_of(context->worker);
    if (!space)
        return;
    bool may_wait = can_be_put_off(product);
    tw_product *pending = pending_for(space, product->result);
    if (pending && may_wait && continues(pending, product)) {
        pending->depth += product->depth;
        pending->left.live_columns = pending->right.live_rows = pending->depth;
        return;
    }
    if (pending)
        settle(context->worker, space, pending);
    if (may_wait && space->pending_count < MAX_PENDING)
        space->pending[space->pending_count++] = *product;
    else
        multiply(context->worker, space, product);
}

void tw_cpu_dot_finish(tw_cpu_context *context, void *result)
{
    workspace *space = workspace_of(context->worker);
    tw_product *pending = space ? pending_for(space, result) : NULL;
    if (pending)
        settle(context->worker, space, pending);
}
