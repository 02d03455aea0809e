/* The contract between generated CPU code and the device that runs it. */
#ifndef TW_DEVICE_CPU_ABI_H
#define TW_DEVICE_CPU_ABI_H

#include <tilewright/types.h>

#define TW_CPU_ENTRY_NAME "tw_entry"

enum {
    TW_SCRATCH_ALIGNMENT = 64,
    TW_CACHE_LINE = 64,
    TW_SUM_LANES = 32
};

/* One worker's view of a launch. Generated code reads only the integers. */
typedef struct tw_cpu_context {
    int32_t grid[3];
    int32_t streaming_bytes; /* an output this large would not stay in the cache */
    struct tw_cpu_worker *worker;
} tw_cpu_context;

/* Runs programs (x, y, z) for x from `x_begin` up to `x_end`. Each argument fills the low bytes of
   one slot. `scratch` is the worker's own, and holds anything on entry. */
typedef void tw_cpu_entry(const uint64_t *arguments, tw_cpu_context *context, void *scratch,
                          int64_t x_begin, int64_t x_end, int64_t y, int64_t z);

/* An operand of a product. Elements outside the live box are zero and must not be read. Every
   field takes eight bytes, so generated code fills it as an array. */
typedef struct tw_matrix {
    const void *data;
    int64_t dtype;
    int64_t row_stride; /* in elements; either stride may be zero or negative */
    int64_t column_stride;
    int64_t live_rows;
    int64_t live_columns;
    int64_t lifetime; /* a tw_matrix_lifetime */
} tw_matrix;

typedef enum tw_matrix_lifetime {
    TW_LIVES_FOR_CALL,  /* may change once the routine returns */
    TW_LIVES_FOR_LAUNCH /* nothing writes it during the launch */
} tw_matrix_lifetime;

/* result = left * right + addend. Both are dense, row-major and aligned to their element: i32 for
   8-bit integer operands, fp64 for fp64, and fp32 for fp32, fp16 and bf16. The operands have one
   dtype. The addend may be the result itself, or NULL for zero. */
typedef struct tw_product {
    tw_matrix left;
    tw_matrix right;
    const void *addend;
    void *result;
    int64_t rows;
    int64_t columns;
    int64_t depth;
} tw_product;

/* The arguments of a tw_cpu_atomic_add_f32 that is yet to come. */
typedef struct tw_pending_sum {
    float values[TW_SUM_LANES];
    uint8_t mask[TW_SUM_LANES];
} tw_pending_sum;

/* The routines below are bound by the loader under these names. */

void tw_cpu_dot(tw_cpu_context *context, const tw_product *product);
/* As tw_cpu_dot for a product that adds to its own result, but may put the work off so as to merge
   it with the next such call. The result is not read or written again before tw_cpu_dot_finish.
   Several results may be pending at once. */
void tw_cpu_dot_accumulate(tw_cpu_context *context, const tw_product *product);
void tw_cpu_dot_finish(tw_cpu_context *context, void *result);

/* Dense `rows` by `columns` to dense `columns` by `rows`; elements of 1, 2, 4 or 8 bytes. */
void tw_cpu_transpose(void *to, const void *from, int64_t rows, int64_t columns, int64_t size);
void tw_cpu_copy(void *to, const void *from, int64_t bytes);
/* Atomically adds values[i] to to[i] for each i whose mask byte is set, in any order. */
void tw_cpu_atomic_add_f32(float *to, const float *values, const uint8_t *mask, int64_t count);
/* The worker's sum for `to`, which the caller adds to before its next call. It reaches memory by
   the end of the launch. */
tw_pending_sum *tw_cpu_pending_sum(tw_cpu_context *context, float *to);

/* Called on each trip of a loop that may be waiting for another program. Returns nonzero once the
   launch has faulted, and the loop then ends. */
int64_t tw_cpu_spin(tw_cpu_context *context);
/* Records a failed assertion. The launch starts no further programs and reports the first. */
void tw_cpu_fault(tw_cpu_context *context, const char *message, int64_t x, int64_t y, int64_t z);
/* The same from checked code, with a site's text and its details (fault.h). */
void tw_cpu_checked_fault(tw_cpu_context *context, const char *site, int64_t x, int64_t y,
                          int64_t z, const int64_t *details);

typedef enum tw_watch_trait {
    TW_WATCH_MAY_RACE = 1 << 0,
    TW_WATCH_OBSERVES = 1 << 1, /* an atomic whose result is used */
    TW_WATCH_ACQUIRES = 1 << 2,
    TW_WATCH_RELEASES = 1 << 3
} tw_watch_trait;

/* An access that is about to happen; every field takes eight bytes. */
typedef struct tw_watched {
    const char *site;
    int64_t kind;   /* a tw_fault_kind */
    int64_t traits; /* of tw_watch_trait */
    int64_t size;   /* of an element */
    int64_t count;  /* of lanes, in each of the three below */
    const char *const *addresses;
    const uint8_t *mask;
    const char *values; /* what a store writes or a compare-and-swap expects, else NULL */
} tw_watched;

/* Looks for a race. Returns nonzero once the launch has faulted, and the program then ends. */
int64_t tw_cpu_watch(tw_cpu_context *context, const tw_watched *access);

/* One operand of a print, dense and row-major; every field takes eight bytes. */
typedef struct tw_printed {
    const char *prefix;
    const void *data; /* NULL to print the prefix alone */
    int64_t dtype;
    int64_t hexadecimal;
    int64_t operand; /* which of `operand_count` this is */
    int64_t operand_count;
    int64_t program[3];
    int64_t rank;
    int64_t shape[];
} tw_printed;

void tw_cpu_print(const tw_printed *printed);
/* The same for a site (site.h). Nonzero for the last operand means that the launch has ended. */
int64_t tw_cpu_show(tw_cpu_context *context, const tw_printed *operand);

#endif
