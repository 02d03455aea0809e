/* Turns tile ops into PTX, a thread's share of each tile being a set of registers.

   A bool is a predicate; fp16 and bf16 have 16-bit registers; the other types of up to 32 bits are
   extended to 32 by their sign. All threads hold the same value of a scalar. The exception is
   scalar code, the region of a reduction, scan or map, which each thread runs on its own values. */
#ifndef TW_NVIDIA_EMIT_H
#define TW_NVIDIA_EMIT_H

#include "nvidia/assign.h"
#include "nvidia/code.h"
#include "nvidia/nvidia.h"
#include "nvidia/swizzle.h"

/* A thread's elements. They do not depend on the index bits that the layout lacks. */
typedef struct tw_tile {
    tw_layout layout;
    tw_reg **regs; /* in the order of their indices */
} tw_tile;

/* A tile in shared memory. */
typedef struct tw_staged {
    tw_shared *shared;
    tw_arrangement arrangement;
    tw_reg *base;
    bool in_turn;            /* one of a pipeline's slots */
    struct tw_staged *other; /* the same tile in another arrangement */
} tw_staged;

typedef struct tw_form {
    tw_tile tile;
    const tw_block *block;
    struct tw_form *next;
} tw_form;

/* What there is of one value so far. */
typedef struct tw_holding {
    tw_block *block;
    tw_reg *scalar;
    const tw_tile *home; /* of a held tile, unless a pipeline staged it */
    tw_staged *staged;
    struct tw_tensor_tile *tensor; /* if it is only in tensor memory: see tensor_sums.h */
    tw_form *forms;
} tw_holding;

typedef struct tw_generator {
    tw_compiler *c;
    tw_code *code;
    const tw_nvidia_request *request;
    int thread_bits;
    int most_stages;
    int value_count;
    tw_kernel_facts facts;
    tw_layouts *layouts;
    const struct tw_aliases *aliases;
    const struct tw_addresses *addresses;
    const int *use_counts;
    struct tw_tma *tma;
    struct tw_roles *roles; /* NULL unless the block has a producer */
    bool is_producer;
    tw_holding *holdings; /* by value id */

    bool is_divergent; /* inside scalar code, where threads may take different paths */
    bool stays_put;    /* formulas are computed where they are wanted, not where they stand */
    tw_reg *guard;     /* a further mask on every load */
    tw_reg *turn;      /* a loop's counter, which stands for the bits above a thread's number */
    int spare_shared;  /* bytes that the kernel needs anyway, and that are free here */
    struct tw_flights *flights;      /* of the pipelined loop that is being emitted */
    struct tw_tensor_memory *tensor; /* NULL if no product uses it */

    tw_text globals; /* declarations ahead of the entry */
    int ptx_version;
    unsigned features_used;
    int stages_used;
    bool has_assembly;
    tw_map strings;
    int print_bytes; /* the most that the arguments of one `print` take */
    tw_reg *failed;  /* whether this thread has failed an assertion, if the kernel has any */
    tw_reg *fault;   /* the address of its tw_cuda_fault */
} tw_generator;

/* emit.c */

tw_reg *tw_gen_parameter(tw_generator *g, int number, tw_dtype dtype);
void tw_gen_bind_parameters(tw_generator *g, const tw_function *kernel);
void tw_gen_emit_op(tw_generator *g, const tw_op *op);
void tw_gen_emit_region(tw_generator *g, const tw_region *region);
/* Runs scalar code once, for this thread alone. */
void tw_gen_apply(tw_generator *g, const tw_region *region, tw_reg *const *arguments,
                  tw_reg **results);
/* `code` is TW_OP_PROGRAM_ID or TW_OP_NUM_PROGRAMS. */
tw_reg *tw_gen_grid(tw_generator *g, tw_opcode code, int axis);
void tw_gen_need_version(tw_generator *g, int ptx_version);
/* Whoever emits a feature's instructions says so: a GPU checks those paths before it runs them. */
void tw_gen_use(tw_generator *g, unsigned features);

/* tiles.c */

tw_tile tw_tile_new(tw_generator *g, const tw_layout *layout);
/* Ignores the index bits that are not in registers. */
tw_reg **tw_tile_slot(const tw_tile *tile, uint32_t index);
tw_reg *tw_tile_at(const tw_tile *tile, uint32_t index);
/* The elements that `layout` has, taking any other register bits from `index`. */
tw_tile tw_tile_part(tw_generator *g, const tw_tile *tile, const tw_layout *layout, uint32_t index);
/* Starts a value afresh in the current block, with no elements. */
tw_holding *tw_gen_declare(tw_generator *g, const tw_value *value);
void tw_gen_bind(tw_generator *g, const tw_value *value, const tw_tile *tile);
void tw_gen_bind_scalar(tw_generator *g, const tw_value *value, tw_reg *scalar);
tw_reg *tw_gen_scalar(const tw_generator *g, const tw_value *value);
/* The elements of `layout`. The tile may lack bits on which they do not depend. */
tw_tile tw_gen_get(tw_generator *g, const tw_value *value, const tw_layout *layout);
tw_tile *tw_gen_get_all(tw_generator *g, tw_value *const *values, int count,
                        const tw_layout *layout);
/* A whole layout in which the value is cheap to get. */
tw_layout tw_gen_own_layout(tw_generator *g, const tw_value *value);
/* Whether a loop has begun since the value was made. */
bool tw_gen_is_outside_a_loop(const tw_generator *g, const tw_holding *holding);
/* The elements of `layout` for the result of an element-wise op, a view or `iota`, from its
 * operands. */
tw_tile tw_gen_compute(tw_generator *g, const tw_op *op, const tw_layout *layout);

/* threads.c */

/* The thread's number among the program's threads, or among the producer's. */
tw_reg *tw_gen_number_in_role(tw_generator *g);
/* The XOR of the columns whose bits are set in the thread's number. */
tw_reg *tw_gen_thread_term(tw_generator *g, const uint32_t columns[TW_THREAD_BITS]);
tw_reg *tw_gen_thread_has(tw_generator *g, int thread_bit);
/* The row-major index of the thread's element that has these register bits. */
tw_reg *tw_gen_index(tw_generator *g, const tw_layout *layout, uint32_t index);
/* The bits of the thread's number that choose among copies. */
uint32_t tw_gen_copy_bits(const tw_generator *g, const tw_layout *layout);
/* True in one thread of those that hold the same elements. */
tw_reg *tw_gen_is_owner(tw_generator *g, const tw_layout *layout);
/* `mode` is "idx" or "bfly". */
tw_reg *tw_gen_shuffle(tw_generator *g, const char *mode, tw_reg *x, tw_reg *lane);

/* words.c: elements as memory holds them, in registers of 32 bits, or 64 if they are that wide. */

tw_reg_kind tw_kind_of(tw_dtype dtype);
/* The elements whose indices are `first` and any bits of `vector`. Returns how many words. */
int tw_gen_pack(tw_generator *g, const tw_tile *tile, tw_dtype dtype, uint32_t first,
                const tw_bit_list *vector, tw_reg **words);
void tw_gen_unpack(tw_generator *g, const tw_tile *tile, tw_dtype dtype, uint32_t first,
                   const tw_bit_list *vector, tw_reg *const *words);
/* One element from a word, and the reverse. */
tw_reg *tw_gen_from_word(tw_generator *g, tw_reg *word, tw_dtype dtype);
tw_reg *tw_gen_to_word(tw_generator *g, tw_reg *x, tw_dtype dtype);
/* New registers for so many bytes. Returns how many. */
int tw_gen_new_words(tw_generator *g, tw_dtype dtype, int bytes, tw_reg **words);
/* The end of `ld` or `st` for so many bytes: "u8", "v4.b32". */
const char *tw_transfer_type(tw_dtype dtype, int bytes);

/* arithmetic.c, integers.c and casts.c */

tw_reg *tw_gen_elementwise(tw_generator *g, const tw_op *op, tw_reg *const *operands);
/* Whether the `math` op of this name has instructions for fp32. */
bool tw_gen_computes(const char *name);
tw_reg *tw_gen_integer_op(tw_generator *g, tw_opcode code, tw_dtype dtype, tw_reg *x, tw_reg *y);
/* Cuts to the type's width, and extends by its sign. */
tw_reg *tw_gen_wrap(tw_generator *g, tw_reg *x, tw_dtype dtype);
tw_reg *tw_gen_cast(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to);
tw_reg *tw_gen_bitcast(tw_generator *g, tw_reg *x, tw_dtype from, tw_dtype to);

/* shared.c */

tw_staged tw_staged_new(tw_generator *g, const tw_arrangement *arrangement);
/* One of a ring's slots. */
tw_staged tw_staged_slot(tw_generator *g, tw_shared *ring, const tw_arrangement *arrangement,
                         tw_reg *slot);
void tw_staged_touch(tw_generator *g, const tw_staged *staged, bool writes);
/* A register and, in `*offset`, a constant: together, the address that the thread gives. */
tw_reg *tw_staged_address(tw_generator *g, const tw_staged *staged, const uint32_t *thread,
                          uint32_t index, int *offset);
/* Whether stmatrix may write a tile in this layout. */
bool tw_gen_stores_matrices(const tw_generator *g, const tw_layout *layout);
void tw_staged_store(tw_generator *g, const tw_staged *staged, const tw_tile *tile, tw_dtype dtype);
tw_tile tw_staged_load(tw_generator *g, const tw_staged *staged, const tw_layout *layout,
                       tw_dtype dtype);
/* Puts a value in shared memory where it was made, so ahead of any loop that does not change it. */
const tw_staged *tw_gen_stage(tw_generator *g, const tw_value *value, const tw_layout *writer,
                              const tw_arrangement *arrangement);

/* convert.c */

/* Whether every thread has what it needs already. */
bool tw_conversion_is_local(const tw_layout *from, const tw_layout *to);
tw_tile tw_gen_convert(tw_generator *g, const tw_tile *tile, const tw_layout *to, tw_dtype dtype);
/* Gives every thread the elements that only their owners have. */
tw_tile tw_gen_share(tw_generator *g, const tw_tile *tile, tw_dtype dtype);

/* access.c */

/* Says that the next lines make this access in this layout. `layout` may be NULL. */
void tw_gen_touch(tw_generator *g, const tw_op *op, const tw_layout *layout);
void tw_gen_load(tw_generator *g, const tw_op *op);
void tw_gen_store(tw_generator *g, const tw_op *op);
/* Starts to copy what the load gives, in vectors that `staged` keeps whole. */
void tw_gen_copy(tw_generator *g, const tw_op *load, const tw_layout *layout,
                 const tw_staged *staged);

/* control.c */

/* Opens a block that runs only if `condition` holds. Returns the label for tw_gen_end_if. */
const char *tw_gen_begin_if(tw_generator *g, tw_reg *condition);
void tw_gen_end_if(tw_generator *g, const char *label);
/* Registers that may be assigned, for a whole layout. */
tw_tile tw_gen_variables(tw_generator *g, const tw_layout *layout, tw_dtype dtype);
void tw_gen_assign(tw_generator *g, const tw_tile *variables, const tw_tile *tile);
void tw_gen_if(tw_generator *g, const tw_op *op);
void tw_gen_for(tw_generator *g, const tw_op *op);
void tw_gen_while(tw_generator *g, const tw_op *op);
void tw_gen_map(tw_generator *g, const tw_op *op);

/* The other ops, each in the file of its name or kind. */

void tw_gen_atomic(tw_generator *g, const tw_op *op);
/* "add", and "add.noftz.f16". Also for a descriptor's atomic. */
const char *tw_gen_atomic_kind(const tw_op *op);
const char *tw_gen_atomic_operation(tw_generator *g, const tw_op *op, tw_dtype dtype);
void tw_gen_reduce(tw_generator *g, const tw_op *op);
void tw_gen_scan(tw_generator *g, const tw_op *op);
void tw_gen_dot(tw_generator *g, const tw_op *op);
void tw_gen_gather(tw_generator *g, const tw_op *op);
void tw_gen_histogram(tw_generator *g, const tw_op *op);
void tw_gen_assembly(tw_generator *g, const tw_op *op);
void tw_gen_print(tw_generator *g, const tw_op *op);
void tw_gen_assert(tw_generator *g, const tw_op *op);
/* Ends the program if any of its threads has failed an assertion. */
void tw_gen_leave_if_failed(tw_generator *g);
/* The same if any other program has, for a loop that may be waiting for that one. */
void tw_gen_leave_if_another_failed(tw_generator *g);

#endif
