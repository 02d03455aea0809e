/* The entry, control flow and scalar steps. Tiles cross regions in scratch, so only scalars are
   carried. */
#include "cpu/lower.h"

#include "device/cpu_abi.h"
#include "pass/rewrite.h"
#include "pass/simplify.h"

static tw_value *scalar_of(const tw_lowering *l, const tw_value *value)
{
    return l->scalars[value->id];
}

void tw_lower_count_work(tw_lowering *l, double instructions)
{
    const double most = 1e18;
    double total = (double)l->image->work + l->trips * instructions;
    l->image->work = (uint64_t)(total < most ? total : most);
}

/* What stands for the scalars among `values`, leaving out the tiles. */
static tw_values scalars_among(tw_lowering *l, tw_value *const *values, int count)
{
    tw_values scalars = {TW_NEW_ARRAY(l->b->c, tw_value *, count), 0, count};
    for (int i = 0; i < count; i++) {
        if (values[i]->type.rank == 0)
            scalars.items[scalars.count++] = scalar_of(l, values[i]);
    }
    return scalars;
}

static void bind_scalars(tw_lowering *l, tw_value *const *values, int count,
                         tw_value *const *lowered)
{
    for (int i = 0; i < count; i++) {
        if (values[i]->type.rank == 0)
            l->scalars[values[i]->id] = *lowered++;
    }
}

/* Lowers a block of a branch or loop, leaving its tiles in their destinations. */
static tw_values lower_yielding(tw_lowering *l, const tw_block *block)
{
    const tw_values *yields = &block->region->yields;
    tw_lower_block(l, block);
    for (int i = 0; i < yields->count; i++) {
        if (block->yielded[i])
            tw_lower_copy(l, tw_plan_destination(l->plan, block->region->owner, i),
                          block->yielded[i]);
    }
    return scalars_among(l, yields->items, yields->count);
}

static tw_value **lower_if(tw_lowering *l, const tw_step *step, const tw_op *op)
{
    tw_value *condition = scalar_of(l, op->operands[0]);
    uint64_t known = 0;
    if (tw_value_constant(condition, &known))
        return lower_yielding(l, step->blocks[!known]).items;
    tw_region *arms[2];
    for (int i = 0; i < TW_COUNT_OF(arms); i++) {
        arms[i] = tw_ir_open(l->b, false);
        tw_values yields = lower_yielding(l, step->blocks[i]);
        tw_ir_close(l->b, yields.items, yields.count);
    }
    return tw_ir_if(l->b, condition, op->attributes[0], arms[0], arms[1])->results;
}

/* Lets nothing be hoisted from the loop just opened. The kernel's own invariants have left it
   already, and what its nests set up is cheaper to redo than to hold in registers. */
static void confine(tw_lowering *l)
{
    l->b->region->repeats = false;
}

/* As a u64, for any signs and without overflow. */
static tw_value *count_trips(tw_lowering *l, tw_value *start, tw_value *stop, tw_value *step)
{
    tw_builder *b = l->b;
    tw_value *falls = tw_emit_with(l, TW_OP_LT, step, 0);
    if (!tw_dtype_is_signed(step->type.dtype))
        falls = tw_emit_truth(l, false);
    tw_value *low = tw_ir_select(b, falls, stop, start);
    tw_value *high = tw_ir_select(b, falls, start, stop);
    tw_value *span =
        tw_ir_binary(b, TW_OP_SUB, tw_ir_cast(b, high, TW_U64), tw_ir_cast(b, low, TW_U64));
    tw_value *stride = tw_ir_cast(b, step, TW_U64);
    stride = tw_ir_select(b, falls, tw_ir_unary(b, TW_OP_NEG, stride), stride);
    tw_value *more = tw_ir_binary(b, TW_OP_DIV, tw_emit_with(l, TW_OP_SUB, span, 1),
                                  tw_emit_with(l, TW_OP_MAX, stride, 1));
    tw_value *runs = tw_ir_binary(b, TW_OP_AND, tw_ir_binary(b, TW_OP_LT, low, high),
                                  tw_emit_with(l, TW_OP_NE, step, 0));
    return tw_ir_select(b, runs, tw_emit_with(l, TW_OP_ADD, more, 1),
                        tw_ir_integer(b, span->type, 0));
}

static tw_value **lower_for(tw_lowering *l, const tw_step *step, const tw_op *op)
{
    tw_builder *b = l->b;
    tw_value *start = scalar_of(l, op->operands[TW_FOR_START]);
    tw_value *stop = scalar_of(l, op->operands[TW_FOR_STOP]);
    tw_value *stride = scalar_of(l, op->operands[TW_FOR_STEP]);
    tw_dtype dtype = start->type.dtype;
    tw_values initial = scalars_among(l, op->operands + TW_FOR_CARRIED, op->result_count);
    tw_value *trips = count_trips(l, start, stop, stride);

    tw_value *runs =
        tw_ir_binary(b, TW_OP_MUL, l->runs, tw_ir_cast(b, tw_ir_cast(b, trips, TW_I64), TW_F32));

    uint64_t constant = 0;
    tw_loop loop;
    tw_value *counter = NULL;
    if (tw_dtype_bits(dtype) < 64 && tw_value_constant(stride, &constant) &&
        (int64_t)constant > 0) {
        loop = tw_emit_loop(l, tw_ir_cast(b, start, TW_I64), tw_ir_cast(b, stop, TW_I64),
                            (int64_t)constant, initial.items, initial.count);
        counter = tw_ir_cast(b, loop.counter, dtype);
    } else {
        loop = tw_emit_loop(l, tw_ir_integer(b, trips->type, 0), trips, 1, initial.items,
                            initial.count);
        tw_value *travelled =
            tw_ir_binary(b, TW_OP_MUL, tw_ir_cast(b, loop.counter, dtype), stride);
        counter = tw_ir_binary(b, TW_OP_ADD, start, travelled);
    }
    confine(l);
    const tw_values *arguments = &op->regions[0]->arguments;
    l->scalars[arguments->items[0]->id] = counter;
    bind_scalars(l, arguments->items + 1, op->result_count, loop.carried);

    double outer_trips = l->trips;
    tw_value *outer_runs = l->runs;
    l->runs = runs;
    if (tw_value_constant(trips, &constant))
        l->trips *= (double)constant;
    else
        l->image->work_varies |= l->lane_depth == 0;
    tw_lower_count_work(l, 1);
    tw_value **results = tw_emit_loop_end(l, &loop, lower_yielding(l, step->blocks[0]).items);
    l->trips = outer_trips;
    l->runs = outer_runs;
    tw_lower_finish_dots(l, step->blocks[0]);
    return results;
}

/* Whether the op looks at memory that another program may be about to change. */
static bool observes_others(const tw_plan *plan, const tw_op *op)
{
    bool is_used = op->result_count > 0 && plan->use_counts[op->results[0]->id] > 0;
    if (!op->regions[0])
        return is_used && (tw_op_effects(op) & TW_ORDERS);
    if (op->code == TW_OP_MAP && !is_used)
        return false;
    for (int i = 0; i < tw_op_region_count(op); i++) {
        TW_EACH_OP (inner, op->regions[i]) {
            if (observes_others(plan, inner))
                return true;
        }
    }
    return false;
}

static tw_value **lower_while(tw_lowering *l, const tw_step *step, const tw_op *op)
{
    tw_values initial = scalars_among(l, op->operands, op->operand_count);
    bool waits = l->lane_depth == 0 && observes_others(l->plan, op);
    l->image->waits |= waits;
    l->image->work_varies |= l->lane_depth == 0;
    tw_region *regions[2];
    for (int i = 0; i < TW_COUNT_OF(regions); i++) {
        regions[i] = tw_ir_open(l->b, true);
        confine(l);
        for (int j = 0; j < initial.count; j++)
            tw_ir_argument(l->b, regions[i], initial.items[j]->type);
        bind_scalars(l, op->regions[i]->arguments.items, op->operand_count,
                     regions[i]->arguments.items);
        if (waits && i == 1)
            tw_lower_spin(l);
        tw_values yields = lower_yielding(l, step->blocks[i]);
        tw_ir_close(l->b, yields.items, yields.count);
    }
    return tw_ir_while(l->b, initial.items, regions[0], regions[1])->results;
}

static tw_value *lower_scalar(tw_lowering *l, const tw_op *op)
{
    tw_value **operands = scalars_among(l, op->operands, op->operand_count).items;
    if (tw_op_has(op, TW_ELEMENTWISE))
        return tw_lower_elementwise(l, op, operands);
    /* The scattered sums of a tile seldom meet again. */
    if (l->sums_wait && l->lane_depth == 0 && tw_is_blind_sum(l->plan->use_counts, op)) {
        tw_lower_sum(l, operands[TW_ACCESS_POINTER], operands[TW_ACCESS_MASK],
                     operands[TW_ACCESS_VALUE]);
        return NULL;
    }
    if (tw_op_has(op, TW_READS | TW_WRITES))
        return tw_emit_guarded(l, op, operands);
    if (op->code == TW_OP_CONSTANT)
        return tw_ir_constant(l->b, op->results[0]->type, (uint64_t)op->attributes[0]);
    if (op->code == TW_OP_PROGRAM_ID)
        return l->program[op->attributes[0]];
    if (op->code == TW_OP_NUM_PROGRAMS)
        return l->grid[op->attributes[0]];
    TW_INVARIANT(l->b->c, op->code == TW_OP_RESHAPE);
    return tw_emit_read(l, tw_emit_tile(l, op->operands[0]), op->results[0]->type);
}

static void lower_single(tw_lowering *l, const tw_step *step, const tw_op *op)
{
    tw_value *result = NULL;
    tw_value **results = &result;
    switch (op->code) {
    case TW_OP_IF:
        results = lower_if(l, step, op);
        break;
    case TW_OP_FOR:
        results = lower_for(l, step, op);
        break;
    case TW_OP_WHILE:
        results = lower_while(l, step, op);
        break;
    case TW_OP_DOT:
        tw_lower_dot(l, step);
        break;
    case TW_OP_PERMUTE:
        tw_lower_transpose(l, op);
        break;
    case TW_OP_HISTOGRAM:
        tw_lower_histogram(l, op);
        break;
    case TW_OP_PRINT:
        tw_lower_print(l, op);
        break;
    case TW_OP_WATCH:
        tw_lower_watch(l, op);
        break;
    case TW_OP_ASSERT:
        tw_lower_fault(l, op);
        break;
    default:
        result = lower_scalar(l, op);
        tw_lower_count_work(l, l->lane_depth == 0);
    }
    bind_scalars(l, op->results, op->result_count, results);
}

tw_value **tw_lower_block(tw_lowering *l, const tw_block *block)
{
    for (int i = 0; i < block->steps.count; i++) {
        const tw_step *step = block->steps.items[i];
        if (step->is_nest)
            tw_lower_nest(l, step);
        else
            lower_single(l, step, step->tasks.items[0]->op);
    }
    const tw_values *yields = &block->region->yields;
    tw_value **lowered = TW_NEW_ARRAY(l->b->c, tw_value *, yields->count);
    for (int i = 0; i < yields->count; i++)
        lowered[i] = scalar_of(l, yields->items[i]);
    return lowered;
}

static tw_value *entry_parameter(tw_lowering *l, const char *name, tw_type type)
{
    return tw_ir_parameter(l->b, type, (tw_parameter){.name = name, .divisibility = 1});
}

static void read_arguments(tw_lowering *l, tw_value *slots)
{
    const tw_values *arguments = &l->plan->kernel->body->arguments;
    for (int i = 0; i < arguments->count; i++) {
        tw_type type = arguments->items[i]->type;
        tw_value *slot = tw_ir_bitcast(l->b, tw_emit_with(l, TW_OP_OFFSET, slots, i),
                                       tw_type_pointer(type.dtype));
        l->scalars[arguments->items[i]->id] = tw_emit_read(l, slot, type);
    }
}

static tw_value *context_integer(tw_lowering *l, size_t offset)
{
    tw_value *address =
        tw_emit_with(l, TW_OP_OFFSET, l->context, (int64_t)(offset / sizeof(int32_t)));
    return tw_emit_read(l, address, tw_type_scalar(TW_I32));
}

static void read_context(tw_lowering *l)
{
    l->streaming_bytes = context_integer(l, offsetof(tw_cpu_context, streaming_bytes));
    l->runs = tw_ir_float(l->b, tw_type_scalar(TW_F32), 1);
    for (size_t axis = 0; axis < TW_COUNT_OF(l->grid); axis++) {
        l->grid[axis] = context_integer(l, offsetof(tw_cpu_context, grid) + axis * sizeof(int32_t));
        l->runs = tw_ir_binary(l->b, TW_OP_MUL, l->runs, tw_ir_cast(l->b, l->grid[axis], TW_F32));
    }
}

tw_function *tw_cpu_lower(const tw_plan *plan, const tw_cpu_features *features, bool sums_wait,
                          tw_image *image)
{
    tw_builder b = tw_simplifier_begin(plan->c, TW_CPU_ENTRY_NAME);
    tw_lowering l = {
        .b = &b,
        .plan = plan,
        .features = features,
        .scalars = TW_NEW_ARRAY(plan->c, tw_value *, plan->kernel->value_count),
        .row_ends = TW_NEW_ARRAY(plan->c, tw_value *, plan->kernel->value_count),
        .image = image,
        .sums_wait = sums_wait,
        .trips = 1,
    };
    image->scratch_size = (uint64_t)plan->scratch_size;
    tw_type index = tw_type_scalar(TW_I64);
    tw_value *slots = entry_parameter(&l, "arguments", tw_type_pointer(TW_U64));
    l.context = entry_parameter(&l, "context", tw_type_pointer(TW_I32));
    l.scratch = entry_parameter(&l, "scratch", tw_type_pointer(TW_U8));
    tw_value *x_begin = entry_parameter(&l, "x_begin", index);
    tw_value *x_end = entry_parameter(&l, "x_end", index);
    l.program[1] = tw_ir_cast(&b, entry_parameter(&l, "y", index), TW_I32);
    l.program[2] = tw_ir_cast(&b, entry_parameter(&l, "z", index), TW_I32);
    read_arguments(&l, slots);
    read_context(&l);

    tw_loop programs = tw_emit_loop(&l, x_begin, x_end, 1, NULL, 0);
    confine(&l);
    l.program[0] = tw_ir_cast(&b, programs.counter, TW_I32);
    tw_lower_block(&l, plan->body);
    tw_emit_loop_end(&l, &programs, NULL);
    tw_ir_close(&b, NULL, 0);
    tw_prune(plan->c, b.function);
    return b.function;
}
