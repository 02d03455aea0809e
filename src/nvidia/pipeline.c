/* With n slots, a trip meets the other warps, refills the slot that the trip before it read, and
   waits for its own copies, so that all n are in flight when memory is slow. The loop's counter and
   carried values have second copies, which run n - 1 trips ahead.

   Tensor cores that read the slots have one more. Their trip waits first, and one barrier serves
   both hazards.

   Products that stay in flight are still reading that slot when the trip starts. The refill then
   comes last in the trip, after a wait for them and, with wgmma, a second barrier.

   Block loads go to the copy engine. Every thread waits for them on the slot's mbarrier, so they
   need only the barrier ahead of the refill. If a producer issues them, feed.c takes over. */
#include "nvidia/pipeline.h"

#include "nvidia/roles.h"

enum {
    MAX_STAGES = 16,
    MOST_BYTES_FOR_EXTRA_SLOT = 24 << 10
};

struct tw_pipeline {
    const tw_op *loop;
    tw_ahead ahead;
    tw_flights flights;
    int slots;
    tw_shared **rings; /* one for each load */
    tw_tile *state;    /* one for each of the body's arguments; empty if it is not needed */
    tw_reg *read_slot;
    tw_reg *write_slot;
    tw_line *refill_fence;
    bool has_copies; /* by cp.async */
    tw_feed *feed;
    tw_box_ring boxes; /* for the block loads, if there are any */
};

static int slot_bytes(const tw_pipeline *p)
{
    int64_t bytes = 0;
    for (int i = 0; i < p->ahead.loads.count; i++)
        bytes += p->ahead.loads.items[i].arrangement.size;
    return bytes < INT32_MAX / MAX_STAGES ? (int)bytes : INT32_MAX / MAX_STAGES;
}

int tw_pipeline_bytes(const tw_pipeline *pipeline)
{
    bool stays_in_use = pipeline->feed && !pipeline->feed->is_last_user;
    return stays_in_use ? 0 : slot_bytes(pipeline) * pipeline->slots;
}

static tw_staged slot_of(tw_generator *g, const tw_pipeline *p, int load, tw_reg *slot)
{
    return tw_staged_slot(g, p->rings[load], &p->ahead.loads.items[load].arrangement, slot);
}

static bool is_needed(const tw_pipeline *p, const tw_op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if (p->ahead.is_needed[op->results[i]->id])
            return true;
    return false;
}

/* Starts the copies for the trip that the state describes, and returns the state after it. */
static tw_tile *start_copies(tw_generator *g, const tw_pipeline *p, tw_reg *exists, tw_reg *slot)
{
    const tw_region *body = p->loop->regions[0];
    for (int i = 0; i < body->arguments.count; i++)
        if (p->state[i].regs)
            tw_gen_bind(g, body->arguments.items[i], &p->state[i]);
    tw_reg *outer_guard = g->guard;
    g->guard = exists;
    TW_EACH_OP (op, body)
        if (is_needed(p, op))
            tw_gen_emit_op(g, op);
    tw_box_load *boxes = TW_NEW_ARRAY(g->c, tw_box_load, p->ahead.loads.count);
    int box_count = 0;
    for (int i = p->ahead.loads.count - 1; i >= 0; i--) {
        const tw_early_load *load = &p->ahead.loads.items[i];
        tw_staged staged = slot_of(g, p, i, slot);
        g->code->loc = load->op->loc;
        if (tw_op_is_block(load->op))
            boxes[box_count++] = (tw_box_load){load->op, staged};
        else
            tw_gen_copy(g, load->op, &load->layout, &staged);
    }
    if (box_count)
        tw_gen_start_loads(g, boxes, box_count, &p->boxes, slot);
    g->guard = outer_guard;
    g->code->loc = p->loop->loc;
    if (p->has_copies)
        tw_code_line(g->code, TW_LINE_EFFECT, "cp.async.commit_group");

    TW_INVARIANT(g->c, p->state[0].regs); /* the counter always runs ahead */
    tw_tile *next = TW_NEW_ARRAY(g->c, tw_tile, body->arguments.count);
    next[0] = tw_tile_new(g, &(tw_layout){0});
    next[0].regs[0] =
        tw_gen_integer_op(g, TW_OP_ADD, body->arguments.items[0]->type.dtype, p->state[0].regs[0],
                          tw_gen_scalar(g, p->loop->operands[TW_FOR_STEP]));
    for (int i = 1; i < body->arguments.count; i++) {
        tw_layout layout = tw_layout_of(g->layouts, body->arguments.items[i]);
        if (p->state[i].regs)
            next[i] = tw_gen_get(g, body->yields.items[i - 1], &layout);
    }
    return next;
}

static bool is_read_async(const tw_pipeline *p)
{
    for (int i = 0; i < p->ahead.loads.count; i++)
        if (p->ahead.loads.items[i].is_read_async)
            return true;
    return false;
}

/* Triton takes one slot fewer than the stages unless the tensor cores read the slots, and kernels
   are tuned to fit with that. A single slot overlaps nothing, so it gets a second if that is cheap.
 */
static int count_slots(const tw_pipeline *p, int stages)
{
    if (is_read_async(p))
        return stages;
    return stages == 2 && slot_bytes(p) <= MOST_BYTES_FOR_EXTRA_SLOT ? 2 : stages - 1;
}

static tw_reg *has_more_than(tw_generator *g, tw_reg *trips, int count)
{
    return tw_code_compare(g->code, TW_OP_LT, false,
                           tw_code_constant(g->code, trips->kind, (uint64_t)count), trips);
}

static void claim_for_blocks(tw_generator *g, const tw_pipeline *p)
{
    for (int i = 0; i < p->ahead.loads.count; i++)
        if (tw_op_is_block(p->ahead.loads.items[i].op))
            tw_gen_claim_for_load(g, p->ahead.loads.items[i].op, p->rings[i]);
}

static void fill_first_slots(tw_generator *g, tw_pipeline *p, tw_reg *trips)
{
    const tw_values *arguments = &p->loop->regions[0]->arguments;
    p->state = TW_NEW_ARRAY(g->c, tw_tile, arguments->count);
    for (int i = 0; i < arguments->count; i++) {
        tw_layout layout = tw_layout_of(g->layouts, arguments->items[i]);
        if (i == 0 || p->ahead.is_needed[arguments->items[i]->id])
            p->state[i] = tw_gen_get(
                g, p->loop->operands[i ? TW_FOR_CARRIED + i - 1 : TW_FOR_START], &layout);
    }
    /* An earlier run of this loop may still be reading. */
    claim_for_blocks(g, p);
    for (int i = 0; i < p->ahead.loads.count; i++)
        if (!tw_op_is_block(p->ahead.loads.items[i].op))
            tw_code_touch(g->code,
                          (tw_touch){.shared = p->rings[i], .writes = true, .claims = true});
    for (int trip = 0; trip < p->slots - 1; trip++)
        p->state = start_copies(g, p, has_more_than(g, trips, trip),
                                tw_code_word(g->code, (uint32_t)trip));
    for (int i = 0; i < arguments->count; i++) {
        if (!p->state[i].regs)
            continue;
        tw_layout layout = tw_layout_of(g->layouts, arguments->items[i]);
        tw_tile variables = tw_gen_variables(g, &layout, arguments->items[i]->type.dtype);
        tw_gen_assign(g, &variables, &p->state[i]);
        p->state[i] = variables;
    }
}

int tw_pipeline_stages(const tw_generator *g, const tw_op *loop)
{
    int64_t stages = loop->attributes[0] > 0 ? loop->attributes[0] : g->request->stages;
    stages = stages < g->most_stages ? stages : g->most_stages;
    return stages < MAX_STAGES ? (int)stages : MAX_STAGES;
}

tw_pipeline *tw_pipeline_start(tw_generator *g, const tw_op *loop, tw_reg *trips)
{
    int stages = tw_pipeline_stages(g, loop);
    if (stages < 2 || g->is_divergent || g->is_producer)
        return NULL;
    tw_pipeline *p = TW_NEW(g->c, tw_pipeline);
    tw_feed *feed = tw_feed_of(g, loop);
    *p = (tw_pipeline){loop, .ahead = feed ? feed->ahead : tw_ahead_find(g, loop), .feed = feed};
    if (!p->ahead.loads.count)
        return NULL;
    g->stages_used = stages > g->stages_used ? stages : g->stages_used;
    p->slots = feed ? feed->slots : count_slots(p, stages);
    if (is_read_async(p))
        p->flights = tw_flights_find(g, loop, &p->ahead);
    if (feed) {
        p->rings = feed->channel->rings;
        tw_feed_begin_loop(g, feed);
        return p;
    }
    p->rings = TW_NEW_ARRAY(g->c, tw_shared *, p->ahead.loads.count);
    for (int i = 0; i < p->ahead.loads.count; i++) {
        const tw_arrangement *arrangement = &p->ahead.loads.items[i].arrangement;
        p->rings[i] = tw_code_shared(g->code, arrangement->size * p->slots);
        p->rings[i]->alignment = arrangement->alignment;
        if (!tw_op_is_block(p->ahead.loads.items[i].op))
            p->has_copies = true;
        else if (!p->boxes.phases)
            p->boxes = tw_box_ring_new(g, p->slots, loop->regions[0]);
    }
    fill_first_slots(g, p, trips);
    if (p->boxes.phases && p->flights.outlasting && !p->has_copies)
        tw_box_ring_publish(g, &p->boxes);
    p->read_slot = tw_code_variable(g->code, tw_code_word(g->code, 0));
    p->write_slot = tw_code_variable(g->code, tw_code_word(g->code, (uint32_t)p->slots - 1));
    return p;
}

/* The engine may overwrite what threads have read only after a fence. Whether they read any slot
   is known once the body has been written. */
static void free_slot(tw_generator *g, tw_pipeline *p)
{
    if (p->boxes.phases) {
        tw_code_proxy_fence(g->code);
        p->refill_fence = g->code->block->last;
        p->refill_fence->is_idle = true;
    }
    tw_code_barrier(g->code);
}

static void drop_idle_fence(const tw_pipeline *p)
{
    for (int i = 0; i < p->ahead.loads.count; i++)
        if (tw_op_is_block(p->ahead.loads.items[i].op) && p->rings[i]->is_touched_by_threads)
            return;
    if (p->refill_fence)
        p->refill_fence->kind = TW_LINE_REMOVABLE;
}

static void wait_for_copies(tw_generator *g, tw_pipeline *p, int groups_left)
{
    tw_code_line(g->code, TW_LINE_EFFECT, "cp.async.wait_group %d", groups_left);
    bool has_fence = false;
    for (int i = 0; i < p->ahead.loads.count; i++)
        has_fence |=
            p->ahead.loads.items[i].is_read_async && !tw_op_is_block(p->ahead.loads.items[i].op);
    has_fence &= !p->flights.stages_first;
    if (has_fence)
        tw_code_proxy_fence(g->code);
    if (has_fence || p->flights.outlasting || !is_read_async(p))
        tw_code_barrier(g->code);
    else
        free_slot(g, p);
}

/* Refills the slot that the trip before this one read. */
static void refill(tw_generator *g, const tw_pipeline *p, tw_reg *remaining, tw_updates *updates)
{
    tw_code *code = g->code;
    int count = p->loop->regions[0]->arguments.count;
    const tw_tile *next =
        start_copies(g, p, has_more_than(g, remaining, p->slots - 1), p->write_slot);
    for (int i = 0; i < count; i++)
        if (p->state[i].regs)
            tw_updates_add(g, updates, &p->state[i], &next[i]);
    tw_reg *following = tw_code_add(code, p->read_slot, tw_code_word(code, 1));
    tw_reg *wraps =
        tw_code_compare(code, TW_OP_EQ, false, following, tw_code_word(code, (uint32_t)p->slots));
    tw_reg *next_slots[] = {tw_code_select(code, wraps, tw_code_word(code, 0), following),
                            p->read_slot};
    tw_tile slots = {{.registers = 1}, (tw_reg *[]){p->read_slot, p->write_slot}};
    tw_updates_add(g, updates, &slots, &(tw_tile){slots.layout, next_slots});
}

void tw_pipeline_begin_trip(tw_generator *g, tw_pipeline *p, const tw_tile *variables,
                            tw_reg *remaining, tw_updates *updates)
{
    p->flights.variables = variables;
    g->flights = &p->flights;
    if (p->feed) {
        tw_feed_begin_trip(g, p->feed);
        p->read_slot = p->feed->slot;
        return;
    }
    tw_gen_mark_changing(g,
                         &(tw_tile){{.registers = 1}, (tw_reg *[]){p->read_slot, p->write_slot}});
    for (int i = 0; i < p->loop->regions[0]->arguments.count; i++)
        if (p->state[i].regs)
            tw_gen_mark_changing(g, &p->state[i]);

    if (p->has_copies && is_read_async(p))
        wait_for_copies(g, p, p->slots - 2);
    else if (!p->flights.outlasting && g->tensor && is_read_async(p))
        claim_for_blocks(g, p);
    else if (!p->flights.outlasting)
        free_slot(g, p);
    if (!p->flights.outlasting)
        refill(g, p, remaining, updates);
    if (p->has_copies && !is_read_async(p))
        wait_for_copies(g, p, p->slots - 1);
    if (p->boxes.phases)
        tw_gen_await_loads(g, &p->boxes, p->read_slot);
    /* tcgen05 leaves no read pending, but a barrier must come between this wait and a refill. */
    for (int i = 0; g->tensor && i < p->ahead.loads.count; i++)
        if (tw_op_is_block(p->ahead.loads.items[i].op))
            tw_code_touch(g->code,
                          (tw_touch){.shared = p->rings[i], .is_async = true, .is_late = true});
}

void tw_pipeline_end_trip(tw_generator *g, tw_pipeline *p, tw_reg *remaining, tw_updates *updates)
{
    g->flights = NULL;
    if (p->feed)
        tw_feed_end_trip(g, p->feed, &p->flights);
    if (p->feed || !p->flights.outlasting)
        return;
    if (g->tensor) {
        claim_for_blocks(g, p);
    } else {
        if (!p->flights.first_wait)
            tw_gen_wait_for_wgmma(g, p->flights.outlasting);
        free_slot(g, p);
    }
    refill(g, p, remaining, updates);
}

static void land_flights(tw_generator *g, const tw_pipeline *p)
{
    if (p->flights.outlasting)
        tw_gen_wait_for_wgmma(g, 0);
    /* The barriers that they were in flight across did not end their reading, even if a later
       product's wait in the same trip did. */
    for (int i = 0; i < p->flights.factors.count; i++)
        tw_code_touch(g->code, (tw_touch){.shared = p->flights.factors.items[i].staged->shared,
                                          .is_async = true,
                                          .is_late = true});
}

void tw_pipeline_finish(tw_generator *g, const tw_pipeline *p)
{
    drop_idle_fence(p);
    if (!g->tensor)
        land_flights(g, p);
    if (p->feed)
        tw_feed_end_loop(g, p->feed, &p->flights);
}

bool tw_pipeline_supplies(tw_generator *g, const tw_pipeline *pipeline, const tw_op *op)
{
    if (pipeline->feed)
        tw_feed_before_op(g, pipeline->feed, &pipeline->flights, op);
    for (int i = 0; i < pipeline->ahead.loads.count; i++) {
        if (pipeline->ahead.loads.items[i].op != op)
            continue;
        TW_INVARIANT(g->c, !g->tma->awaited.count);
        tw_staged staged = slot_of(g, pipeline, i, pipeline->read_slot);
        tw_gen_declare(g, op->results[0])->staged = TW_COPY_ARRAY(g->c, tw_staged, &staged, 1);
        return true;
    }
    return false;
}
