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
    OF_PRODUCER = 24,
    BESIDE_SUMS = 40,
    MOST_RESIDENT = 4,
    RESERVED_SHARED = 1 << 10 /* bytes that each block takes beyond its own */
};

/* For each thread: the sums of the largest product, and those of the loop body that has most. */
typedef struct {
    int64_t largest;
    int64_t together;
} sums;

static void measure_sums(const tw_generator *g, const tw_region *region, sums *found)
{
    int64_t together = 0;
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            measure_sums(g, op->regions[i], found);
        if (op->code != TW_OP_DOT)
            continue;
        int64_t own = tw_type_count(op->results[0]->type) >> g->thread_bits;
        together += own;
        if (tw_layouts_engine(g->layouts, op) == TW_DOT_WGMMA && own > found->largest)
            found->largest = own;
    }
    found->together = together > found->together ? together : found->together;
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
    return at_most(launch + (launch - OF_PRODUCER) * TW_PRODUCER_WARPS / g->request->warps,
                   MOST_OF_THREAD);
}

/* wgmma's sums cannot be spilled. */
bool tw_registers_suffice(const tw_generator *g, const tw_function *kernel)
{
    sums found = {0};
    measure_sums(g, kernel->body, &found);
    int launch = at_launch(g, 1);
    return launch >= found.largest + BESIDE_SUMS;
}

static int most_resident(const tw_generator *g, int64_t shared_bytes)
{
    int64_t count = (g->request->shared_limit + RESERVED_SHARED) / (shared_bytes + RESERVED_SHARED);
    if (g->tensor && TW_TENSOR_COLUMNS / g->tensor->column_count < count)
        count = TW_TENSOR_COLUMNS / g->tensor->column_count;
    return count < 1 ? 1 : count < MOST_RESIDENT ? (int)count : MOST_RESIDENT;
}

/* Another block is worth having only if the consumers keep room for their sums and half as much
 * again. */
void tw_registers_share(tw_generator *g, const tw_function *kernel, int64_t shared_bytes)
{
    sums found = {0};
    measure_sums(g, kernel->body, &found);
    int resident = most_resident(g, shared_bytes);
    while (resident > 1 &&
           of_consumer(g, at_launch(g, resident)) < found.together * 3 / 2 + BESIDE_SUMS)
        resident--;
    tw_roles *roles = g->roles;
    roles->launch_registers = at_launch(g, resident);
    roles->give_registers->text =
        tw_format(g->c, "setmaxnreg.dec.sync.aligned.u32 %d;", OF_PRODUCER);
    roles->take_registers->text = tw_format(g->c, "setmaxnreg.inc.sync.aligned.u32 %d;",
                                            of_consumer(g, roles->launch_registers));
}
