/* How a specialised block divides its registers. All threads start with the same number, which
   decides how many blocks are resident. The producer then gives most of its own to the consumers.
 */
#include "nvidia/roles.h"
#include "nvidia/tensor_memory.h"

enum {
    REGISTER_FILE = 1 << 16,
    UNIT = 8,
    MOST_OF_THREAD = 256,
    MOST_AT_LAUNCH = 248,
    FEWEST_OF_PRODUCER = 24,
    BESIDE_INSTRUCTION = 32,
    BESIDE_SUMS = 40,
    MOST_WGMMA_COLUMNS = 256,
    FEWEST_BESIDE_ANOTHER_BLOCK = 104,
    MOST_RESIDENT = 3,
    RESERVED_SHARED = 1 << 10 /* bytes that each block takes beyond its own */
};

/* The registers that a thread's share of the sums takes. */
typedef struct {
    int64_t of_instruction; /* the widest wgmma */
    int64_t of_product;     /* the largest by wgmma */
    int64_t of_region;      /* with the other carried matrices, in the loop body that has most */
} sums;

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t carried_beside_sums(const tw_generator *g, const tw_region *region)
{
    int64_t count = 0;
    for (int i = 0; region->repeats && i < region->yields.count; i++) {
        const tw_value *next = region->yields.items[i];
        if (tw_type_long_axes(next->type) > 1 && !tw_value_defined_by(next, TW_OP_DOT))
            count += tw_type_count(next->type) >> g->thread_bits;
    }
    return count;
}

static void measure_sums(const tw_generator *g, const tw_region *region, sums *found)
{
    int64_t together = 0;
    int64_t loaded = 0;
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            measure_sums(g, op->regions[i], found);
        if (op->code == TW_OP_BLOCK_LOAD && region->repeats)
            loaded += tw_type_count(op->results[0]->type) >> g->thread_bits;
        if (op->code != TW_OP_DOT)
            continue;
        tw_type type = op->results[0]->type;
        tw_layout layout = tw_layout_of_dot(g->layouts, op).result;
        int64_t own = tw_layout_size(&layout);
        together += own;
        if (tw_layouts_engine(g->layouts, op) != TW_DOT_WGMMA)
            continue;
        int64_t widest = smaller(type.shape[1], MOST_WGMMA_COLUMNS) / 2;
        found->of_instruction = larger(found->of_instruction, smaller(own, widest));
        found->of_product = larger(found->of_product, own);
    }
    /* With no product, a loop holds its tiles and about as much again. */
    together = together ? together : 2 * loaded;
    found->of_region = larger(found->of_region, together + carried_beside_sums(g, region));
}

static int at_most(int count, int limit)
{
    return (count < limit ? count : limit) / UNIT * UNIT;
}

static int at_launch(const tw_generator *g, int resident)
{
    int threads = (g->request->warps + TW_PRODUCER_WARPS) * TW_WARP_SIZE;
    int limit = g->request->max_registers;
    return at_most(REGISTER_FILE / resident / threads,
                   limit && limit < MOST_AT_LAUNCH ? limit : MOST_AT_LAUNCH);
}

static int of_consumer(const tw_generator *g, int launch)
{
    return at_most(launch + (launch - FEWEST_OF_PRODUCER) * TW_PRODUCER_WARPS / g->request->warps,
                   MOST_OF_THREAD);
}

/* ptxas must fit each instruction into the number at launch, and cannot spill wgmma's sums. */
static bool can_assemble(const tw_generator *g, const sums *found, int launch)
{
    return launch >= found->of_instruction + BESIDE_INSTRUCTION &&
           of_consumer(g, launch) >= found->of_product + BESIDE_SUMS;
}

bool tw_registers_suffice(const tw_generator *g, const tw_function *kernel)
{
    sums found = {0};
    measure_sums(g, kernel->body, &found);
    return can_assemble(g, &found, at_launch(g, 1));
}

int tw_registers_for_sums(const tw_generator *g)
{
    int own = g->roles ? of_consumer(g, at_launch(g, 1)) : tw_thread_registers(g->request);
    return own - BESIDE_SUMS;
}

static int most_resident(const tw_generator *g, int64_t shared_bytes)
{
    int64_t count = (g->request->shared_limit + RESERVED_SHARED) / (shared_bytes + RESERVED_SHARED);
    if (g->tensor)
        count = smaller(count, TW_TENSOR_COLUMNS / g->tensor->column_count);
    return (int)larger(smaller(count, MOST_RESIDENT), 1);
}

/* Another block is worth having only if the consumers keep room for half their sums again. */
static bool is_ample(const tw_generator *g, const sums *found, int launch)
{
    int64_t wanted = larger(found->of_region * 3 / 2 + BESIDE_SUMS, FEWEST_BESIDE_ANOTHER_BLOCK);
    return can_assemble(g, found, launch) && of_consumer(g, launch) >= wanted;
}

void tw_registers_share(tw_generator *g, const tw_function *kernel, int64_t shared_bytes)
{
    sums found = {0};
    measure_sums(g, kernel->body, &found);
    int resident = most_resident(g, shared_bytes);
    while (resident > 1 && !is_ample(g, &found, at_launch(g, resident)))
        resident--;
    int launch = g->roles->launch_registers = at_launch(g, resident);
    int taken = of_consumer(g, launch);
    int left = at_most(launch - (taken - launch) * g->request->warps / TW_PRODUCER_WARPS, launch);
    g->roles->give_registers->text = tw_format(g->c, "setmaxnreg.dec.sync.aligned.u32 %d;", left);
    g->roles->take_registers->text = tw_format(g->c, "setmaxnreg.inc.sync.aligned.u32 %d;", taken);
}
