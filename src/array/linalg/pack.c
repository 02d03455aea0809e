/* A kernel's tile lies within one matrix, and a small matrix would leave most of it idle. So on the
   CPU a plain loop copies those. */
#include "array/linalg/pack.h"

#include "array/routine.h"
#include "device/parallel.h"

#include <string.h>
#include <tilewright/creation.h>

enum {
    MOST_ELEMENTS = 96 * 96,
    CHUNK_ELEMENTS = 1 << 15
};

typedef struct packing {
    const char *source;
    char *target;
    int64_t count;
    int64_t rows;
    int64_t columns;
    int64_t strides[3]; /* of the source, in elements */
    int64_t chunk;      /* matrices that a thread takes at a time */
    size_t size;        /* of an element */
    tw_matrix_part part;
} packing;

static inline __attribute__((always_inline)) void pack_range(packing p, int64_t begin, int64_t end,
                                                             int64_t size, tw_matrix_part part)
{
    static const char zero[2 * sizeof(double)];
    char *target = p.target + begin * p.rows * p.columns * size;
    for (int64_t item = begin; item < end; item++) {
        for (int64_t j = 0; j < p.columns; j++) {
            const char *column = p.source + (item * p.strides[0] + j * p.strides[2]) * size;
            for (int64_t i = 0; i < p.rows; i++, target += size) {
                bool is_kept = part == TW_PART_WHOLE || (part == TW_PART_UPPER ? i <= j : i >= j);
                memcpy(target, is_kept ? column + i * p.strides[1] * size : zero, (size_t)size);
            }
        }
    }
}

static inline __attribute__((always_inline)) void pack_sized(const packing *p, int64_t begin,
                                                             int64_t end, int64_t size)
{
    if (p->part == TW_PART_WHOLE)
        pack_range(*p, begin, end, size, TW_PART_WHOLE);
    else if (p->part == TW_PART_UPPER)
        pack_range(*p, begin, end, size, TW_PART_UPPER);
    else
        pack_range(*p, begin, end, size, TW_PART_LOWER);
}

static void pack_chunk(void *data, int64_t chunk, int seat)
{
    (void)seat;
    const packing *p = data;
    int64_t begin = chunk * p->chunk;
    int64_t end = p->count - begin < p->chunk ? p->count : begin + p->chunk;
    if (p->size == sizeof(float))
        pack_sized(p, begin, end, sizeof(float));
    else if (p->size == sizeof(double))
        pack_sized(p, begin, end, sizeof(double));
    else
        pack_sized(p, begin, end, 2 * sizeof(double));
}

static tw_status run(const void *data, const tw_vendor_site *site)
{
    (void)site;
    packing p = *(const packing *)data;
    int64_t chunks = (p.count + p.chunk - 1) / p.chunk;
    tw_parallel_for(chunks, chunks > 1 ? tw_thread_count() : 1, pack_chunk, &p);
    return TW_OK;
}

/* `flat` has one leading axis. */
static tw_status pack_by_loop(const tw_array *flat, tw_matrix_part part, const tw_array *packed)
{
    static const tw_routine routine = {run, NULL};
    packing p = {
        .source = tw_array_data(flat),
        .target = tw_array_data(packed),
        .count = flat->shape[0],
        .rows = flat->shape[1],
        .columns = flat->shape[2],
        .strides = {flat->strides[0], flat->strides[1], flat->strides[2]},
        .chunk = CHUNK_ELEMENTS / (flat->shape[1] * flat->shape[2]),
        .size = tw_dtype_size(flat->dtype),
        .part = part,
    };
    return tw_routine_submit(&(tw_routine_call){
        .routine = &routine,
        .name = "linalg packing",
        .device = TW_CPU,
        .data = &p,
        .size = sizeof p,
        .reads = {flat},
        .writes = {packed},
        .is_brief = p.count <= p.chunk,
    });
}

tw_status tw_matrices_pack(const tw_array *a, tw_matrix_part part, const tw_array *packed)
{
    int64_t size = tw_array_size(a);
    if (size == 0)
        return TW_OK;
    int64_t rows = a->shape[a->rank - 2];
    int64_t columns = a->shape[a->rank - 1];
    tw_array flat = *a;
    if (a->device == TW_CPU && a->dtype == packed->dtype && rows * columns <= MOST_ELEMENTS &&
        tw_view_reshape(&flat, 3, (int64_t[]){size / (rows * columns), rows, columns}))
        return pack_by_loop(&flat, part, packed);
    if (part == TW_PART_WHOLE)
        return tw_array_evaluate_into(tw_of(a), packed);
    return part == TW_PART_UPPER ? tw_array_triu_into(a, 0, packed)
                                 : tw_array_tril_into(a, 0, packed);
}
