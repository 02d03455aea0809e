/* A step on the CPU: chooses between blocks of lines and one line at a time, and shares them out.
 */
#include "array/fft/cache.h"
#include "array/fft/lines.h"
#include "array/routine.h"
#include "device/parallel.h"
#include "device/routines/routines.h"

#include <stdlib.h>
#include <string.h>
#include <tilewright/kernel.h>

enum {
    SHORTEST_FOLDED = 128, /* above twice the largest radix, so even its half can be folded */
    /* A block's buffers should fit the second cache, but a strided line is costly to fold. */
    LONGEST_CONTIGUOUS_IN_BLOCKS = 4096,
    LONGEST_STRIDED_IN_BLOCKS = 16384,
    POINTS_PER_THREAD = 16384,
    POINTS_PER_ITEM = 8192,
    CACHE_LINE_BYTES = 64,
    MOST_FETCHED_BYTES = 1 << 20
};

/* Tables and scratch for a longer line could not be allocated, and their sizes might overflow. */
#define LONGEST_LINE ((int64_t)1 << 48)

typedef struct cached_tables {
    tw_fft_entry entry;
    tw_fft_tables *tables;
} cached_tables;

/* An axis along which lines lie beside each other. Strides count bytes. */
typedef struct batch_axis {
    int64_t length;
    int64_t source_stride;
    int64_t target_stride;
} batch_axis;

typedef struct job {
    tw_fft_entry *entry;
    tw_fft_block first;
    int64_t lanes;      /* 1 for a line at a time */
    int64_t unit_count; /* of blocks or lines */
    int64_t units_per_item;
    int threads;
    int threads_per_line;
    char *scratch;
    int64_t seat_bytes;
    int64_t source_bytes; /* of a contiguous line */
    int64_t target_bytes;
    int rank;
    batch_axis axes[TW_MAX_RANK]; /* the first runs along the lanes */
} job;

static const tw_fft_kernels *kernels_for(tw_dtype part)
{
    bool is_single = part == TW_F32;
#if defined(__x86_64__)
    const char *row = tw_routines_current()->row;
    if (strcmp(row, "avx512") == 0)
        return is_single ? &tw_fft_avx512_f32 : &tw_fft_avx512_f64;
    if (strcmp(row, "avx2") == 0)
        return is_single ? &tw_fft_avx2_f32 : &tw_fft_avx2_f64;
#endif
    return is_single ? &tw_fft_baseline_f32 : &tw_fft_baseline_f64;
}

static void destroy_tables(tw_fft_entry *entry)
{
    tw_fft_tables_free(((cached_tables *)entry)->tables);
    free(entry);
}

static tw_status make_tables(const tw_fft_key *key, tw_fft_entry **entry)
{
    cached_tables *made = key->lengths[0] <= LONGEST_LINE ? malloc(sizeof *made) : NULL;
    if (!made)
        return tw_fail_memory();
    tw_status status =
        tw_fft_tables_make(kernels_for(key->part), key->lengths[0], key->form != TW_FFT_COMPLEX,
                           key->interleaves_lines, &made->tables);
    if (status != TW_OK) {
        free(made);
        return status;
    }
    made->entry.bytes = made->tables->bytes;
    made->entry.destroy = destroy_tables;
    *entry = &made->entry;
    return TW_OK;
}

/* ---- Running ---- */

/* Folding reads and writes by columns, which is slow unless the line is in a near cache. */
static void fetch_line(const char *data, int64_t bytes)
{
    for (int64_t i = 0; bytes <= MOST_FETCHED_BYTES && i < bytes; i += CACHE_LINE_BYTES)
        __builtin_prefetch(data + i, 0, 2);
}

static void run_unit(const job *j, int64_t unit, char *scratch)
{
    tw_fft_block block = j->first;
    for (int i = 0; i < j->rank; i++) {
        const batch_axis *axis = &j->axes[i];
        int64_t step = i ? 1 : j->lanes;
        int64_t count = (axis->length - 1) / step + 1;
        int64_t position = unit % count * step;
        unit /= count;
        block.source.data += position * axis->source_stride;
        block.target.data += position * axis->target_stride;
        if (i == 0)
            block.line_count = axis->length - position < step ? axis->length - position : step;
    }
    if (j->lanes > 1) {
        block.tables->kernels->run_block(&block, scratch);
        return;
    }
    if (j->unit_count > 1) {
        fetch_line(block.source.data, j->source_bytes);
        fetch_line(block.target.data, j->target_bytes);
    }
    tw_fft_line line = {
        block.tables,      block.is_inverse, block.scale,         block.source.data,
        block.target.data, scratch,          j->threads_per_line,
    };
    tw_fft_line_run(&line);
}

static void run_item(void *data, int64_t item, int seat)
{
    const job *j = data;
    int64_t first = item * j->units_per_item;
    for (int64_t unit = first; unit < first + j->units_per_item && unit < j->unit_count; unit++)
        run_unit(j, unit, j->scratch + seat * j->seat_bytes);
}

static tw_status run_job(const void *data, const tw_vendor_site *site)
{
    (void)site;
    const job *j = data;
    tw_parallel_for((j->unit_count - 1) / j->units_per_item + 1, j->threads, run_item, (void *)j);
    return TW_OK;
}

/* ---- Arranging ---- */

static int64_t byte_stride(const tw_array *array, int axis)
{
    return array->strides[axis] * (int64_t)tw_dtype_size(array->dtype);
}

/* From the target's innermost axis outwards, with those merged that can be. */
static void list_batch_axes(job *j, const tw_fft_step *step)
{
    batch_axis sorted[TW_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < step->target->rank; axis++) {
        batch_axis each = {step->target->shape[axis], byte_stride(step->source, axis),
                           byte_stride(step->target, axis)};
        if (axis == step->axes[0] || each.length == 1)
            continue;
        int place = count++;
        for (; place && llabs(sorted[place - 1].target_stride) > llabs(each.target_stride); place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = each;
    }
    j->rank = 1;
    j->axes[0] = count ? sorted[0] : (batch_axis){.length = 1};
    for (int i = 1; i < count; i++) {
        batch_axis *last = &j->axes[j->rank - 1];
        if (sorted[i].source_stride == last->length * last->source_stride &&
            sorted[i].target_stride == last->length * last->target_stride)
            last->length *= sorted[i].length;
        else
            j->axes[j->rank++] = sorted[i];
    }
}

static bool fills_lanes(int64_t lines, int64_t lanes)
{
    int64_t idle = (lanes - lines % lanes) % lanes;
    return 2 * idle <= lines;
}

/* If the innermost axis would leave lanes idle, the longest takes its place. */
static void choose_lane_axis(job *j, int64_t lanes)
{
    if (fills_lanes(j->axes[0].length, lanes))
        return;
    for (int i = 1; i < j->rank; i++) {
        batch_axis other = j->axes[i];
        if (other.length > j->axes[0].length) {
            j->axes[i] = j->axes[0];
            j->axes[0] = other;
        }
    }
}

static void share_out(job *j, int64_t points)
{
    const tw_fft_tables *tables = j->first.tables;
    j->unit_count = (j->axes[0].length - 1) / j->lanes + 1;
    for (int i = 1; i < j->rank; i++)
        j->unit_count *= j->axes[i].length;
    j->units_per_item = POINTS_PER_ITEM / (j->lanes * tables->length) + 1;
    int64_t threads = points < 2 * (int64_t)POINTS_PER_THREAD ? 1 : tw_thread_count();
    if (threads > 1 && threads > points / POINTS_PER_THREAD)
        threads = points / POINTS_PER_THREAD;
    int64_t line_threads = tables->length / POINTS_PER_THREAD;
    bool shares_each_line = j->lanes == 1 && j->unit_count < 4 * threads &&
                            (line_threads >= threads || line_threads > j->unit_count);
    j->threads = shares_each_line ? 1 : (int)(threads < j->unit_count ? threads : j->unit_count);
    j->threads_per_line =
        shares_each_line ? (int)(threads < line_threads ? threads : line_threads) : 1;
    j->seat_bytes = j->lanes > 1 ? tw_fft_block_scratch(tables)
                                 : tw_fft_line_scratch(tables, j->threads_per_line);
}

static tw_fft_lines lines_of(const tw_array *array, int axis, int64_t line_stride)
{
    return (tw_fft_lines){tw_array_data(array), byte_stride(array, axis), line_stride};
}

static tw_status submit(job *j, const tw_fft_step *step)
{
    static const tw_routine routine = {.run = run_job};
    j->first = (tw_fft_block){
        .tables = ((cached_tables *)j->entry)->tables,
        .is_inverse = step->is_inverse,
        .scale = step->scale,
        .source = lines_of(step->source, step->axes[0], j->axes[0].source_stride),
        .target = lines_of(step->target, step->axes[0], j->axes[0].target_stride),
    };
    int64_t points = tw_array_size(step->form == TW_FFT_TO_REAL ? step->target : step->source);
    j->source_bytes = step->source->shape[step->axes[0]] * j->first.source.point_stride;
    j->target_bytes = step->target->shape[step->axes[0]] * j->first.target.point_stride;
    share_out(j, points);
    tw_array *scratch = NULL;
    tw_status status =
        tw_array_empty(TW_CPU, TW_U8, 2, (int64_t[]){j->threads, j->seat_bytes}, &scratch);
    if (status != TW_OK)
        return status;
    j->scratch = tw_array_data(scratch);
    status = tw_routine_submit(&(tw_routine_call){
        .routine = &routine,
        .name = "FFT",
        .device = TW_CPU,
        .data = j,
        .size = sizeof *j,
        .retain = tw_fft_call_retain,
        .release = tw_fft_call_release,
        .reads = {step->source},
        .writes = {step->target, scratch},
        .is_brief = points < POINTS_PER_THREAD,
    });
    tw_array_release(scratch);
    return status;
}

/* Like the model, but contiguous along the axis. */
static tw_status empty_along(const tw_array *model, int axis, tw_array **result)
{
    int order[TW_MAX_RANK];
    for (int i = 0; i < model->rank; i++)
        order[i] = i == model->rank - 1 ? axis : i + (i >= axis);
    return tw_array_empty_in_order(model, order, result);
}

static tw_status step_through_copies(const tw_fft_step *step)
{
    int axis = step->axes[0];
    tw_fft_step inner = *step;
    tw_array *source = NULL;
    tw_array *target = NULL;
    tw_status status = TW_OK;
    if (step->source->strides[axis] != 1) {
        status = empty_along(step->source, axis, &source);
        if (status == TW_OK)
            status = tw_array_copy_into(step->source, source);
        inner.source = source;
    }
    if (status == TW_OK && step->target->strides[axis] != 1) {
        status = empty_along(step->target, axis, &target);
        inner.target = target;
    }
    if (status == TW_OK)
        status = tw_fft_step_on_cpu(&inner);
    if (status == TW_OK && target)
        status = tw_array_copy_into(target, step->target);
    tw_array_release(source);
    tw_array_release(target);
    return status;
}

tw_status tw_fft_step_on_cpu(const tw_fft_step *step)
{
    int axis = step->axes[0];
    int64_t length = tw_fft_step_length(step, 0);
    tw_dtype part = tw_dtype_part(step->target->dtype);
    int64_t lanes = kernels_for(part)->lanes;
    job j = {0};
    list_batch_axes(&j, step);
    choose_lane_axis(&j, lanes);
    bool is_contiguous = step->source->strides[axis] == 1 && step->target->strides[axis] == 1;
    int64_t longest = is_contiguous ? LONGEST_CONTIGUOUS_IN_BLOCKS : LONGEST_STRIDED_IN_BLOCKS;
    bool takes_blocks =
        length < SHORTEST_FOLDED || (length <= longest && fills_lanes(j.axes[0].length, lanes));
    if (!takes_blocks && !is_contiguous)
        return step_through_copies(step);
    j.lanes = takes_blocks ? lanes : 1;
    tw_fft_key key = {
        .device = TW_CPU,
        .part = part,
        .form = step->form == TW_FFT_COMPLEX ? TW_FFT_COMPLEX : TW_FFT_FROM_REAL,
        .interleaves_lines = takes_blocks,
        .lengths = {length},
    };
    tw_status status = tw_fft_cache_get(&key, make_tables, &j.entry);
    if (status == TW_OK)
        status = submit(&j, step);
    tw_fft_entry_release(j.entry);
    return status;
}
