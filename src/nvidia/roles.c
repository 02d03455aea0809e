/* Which loops the producer feeds. It starts their loads when the kernel starts, so nothing that the
   program does before a load may matter to it. */
#include "nvidia/roles.h"

#include "nvidia/pipeline.h"
#include "nvidia/tensor_sums.h"
#include "pass/alias.h"

#include <string.h>

/* setmaxnreg takes whole groups of four warps, and a block has at most 32. */
enum {
    FEWEST_CONSUMERS = 4,
    MOST_CONSUMERS = 16
};

typedef struct {
    tw_generator *g;
    const tw_function *kernel;
    tw_roles *roles;
} planner;

/* ptxas ignores setmaxnreg in a kernel that makes calls. A failed assertion ends the program, and
   assembly may take the block's size for the program's. */
static bool needs_block_to_itself(const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            if (needs_block_to_itself(op->regions[i]))
                return true;
        if (op->code == TW_OP_PRINT || op->code == TW_OP_ASSERT || op->code == TW_OP_IMPURE_ASM)
            return true;
        if (op->code == TW_OP_ASM && (strstr(op->text, "%ntid") || strstr(op->text, "bar")))
            return true;
    }
    return false;
}

/* NULL if the op is in no loop. */
static const tw_op *outermost_loop(const tw_op *op)
{
    const tw_op *loop = NULL;
    for (const tw_region *region = op->parent; region->owner; region = region->outer)
        loop = region->repeats ? region->owner : loop;
    return loop;
}

static bool holds_back(const tw_generator *g, const tw_op *op, const tw_op *load)
{
    /* What an atomic acquires cannot matter if nothing looks at its result. */
    bool is_blind = op->code == TW_OP_ATOMIC && !g->use_counts[op->results[0]->id];
    if (op->code == TW_OP_STORE || is_blind || (tw_op_is_block(op) && tw_op_has(op, TW_WRITES)))
        return tw_aliases_may_overlap(g->aliases, tw_op_pointer(op), tw_op_pointer(load));
    return tw_op_has(op, TW_ORDERS) || tw_op_is_volatile(op);
}

/* Looks at the ops up to the end of `last`. */
static bool is_held_back(const tw_generator *g, const tw_region *region, const tw_op *load,
                         const tw_op *last, bool *has_passed)
{
    for (const tw_op *op = region->first; op && !*has_passed; op = op->next) {
        for (int i = 0; i < tw_op_region_count(op); i++)
            if (is_held_back(g, op->regions[i], load, last, has_passed))
                return true;
        if (holds_back(g, op, load))
            return true;
        *has_passed |= op == last;
    }
    return false;
}

static bool can_feed(const planner *p, const tw_ahead *ahead)
{
    tw_slice trial = tw_slice_new(p->g->c, p->kernel);
    for (int i = 0; i < ahead->loads.count; i++) {
        const tw_op *load = ahead->loads.items[i].op;
        if (!tw_op_is_block(load) || !tw_slice_add(p->g, &trial, load) ||
            is_held_back(p->g, p->kernel->body, load, outermost_loop(load), &(bool){false}))
            return false;
    }
    return ahead->loads.count > 0;
}

static bool is_only_source_of(const tw_generator *g, const tw_op *load, const tw_value *operand)
{
    if (tw_rearranged_source(operand, &(tw_view){0})->op != load)
        return false;
    while (g->use_counts[operand->id] == 1 && operand->op != load)
        operand = operand->op->operands[0];
    return g->use_counts[operand->id] == 1;
}

static bool is_for_tensor_cores_alone(const tw_generator *g, const tw_early_load *load)
{
    for (const tw_op *op = load->op; op && load->is_read_async; op = op->next) {
        if (!tw_is_tensor_product(g, op))
            continue;
        for (int side = tw_tcgen05_holds_left(g, op); side < 2; side++)
            if (is_only_source_of(g, load->op, op->operands[side]))
                return true;
    }
    return false;
}

static void consider(const planner *p, const tw_op *loop)
{
    tw_generator *g = p->g;
    tw_feed feed = {.loop = loop, .slots = tw_pipeline_stages(g, loop)};
    if (feed.slots < 2)
        return;
    feed.ahead = tw_ahead_find(g, loop);
    if (!can_feed(p, &feed.ahead))
        return;
    for (int i = 0; i < feed.ahead.loads.count; i++) {
        tw_slice_add(g, &p->roles->slice, feed.ahead.loads.items[i].op);
        feed.is_read_by_warps |= !is_for_tensor_cores_alone(g, &feed.ahead.loads.items[i]);
    }
    feed.ends_with_commit = tw_has_tensor_products(g, loop->regions[0]);
    TW_PUSH(g->c, &p->roles->feeds, feed);
}

/* A loop's request holds for the loops within it too. */
static void visit(const planner *p, const tw_region *region, bool is_asked_for)
{
    TW_EACH_OP (op, region) {
        bool asks = is_asked_for || (op->code == TW_OP_FOR && op->attributes[1]);
        if (asks && op->code == TW_OP_FOR)
            consider(p, op);
        for (int i = 0; tw_op_is_control(op) && i < tw_op_region_count(op); i++)
            visit(p, op->regions[i], asks);
    }
}

static bool can_share_channel(const tw_feed *a, const tw_feed *b)
{
    if (a->slots != b->slots || a->ahead.loads.count != b->ahead.loads.count ||
        a->ends_with_commit != b->ends_with_commit || a->is_read_by_warps != b->is_read_by_warps)
        return false;
    for (int i = 0; i < a->ahead.loads.count; i++) {
        const tw_arrangement *first = &a->ahead.loads.items[i].arrangement;
        const tw_arrangement *second = &b->ahead.loads.items[i].arrangement;
        if (first->size != second->size || first->alignment != second->alignment)
            return false;
    }
    return true;
}

static void assign_channels(tw_compiler *c, const tw_roles *roles)
{
    for (int i = 0; i < roles->feeds.count; i++) {
        tw_feed *feed = &roles->feeds.items[i];
        feed->is_last_user = !outermost_loop(feed->loop);
        for (tw_feed *earlier = roles->feeds.items; earlier < feed; earlier++) {
            if (can_share_channel(earlier, feed)) {
                feed->channel = earlier->channel;
                earlier->is_last_user = false;
            }
        }
        if (!feed->channel)
            feed->channel = TW_NEW(c, tw_channel);
    }
}

tw_roles *tw_roles_plan(tw_generator *g, const tw_function *kernel)
{
    int warps = g->request->warps;
    if (!(g->request->chip->features & TW_CHIP_SETMAXNREG) || warps < FEWEST_CONSUMERS ||
        warps > MOST_CONSUMERS || !tw_region_has_op(kernel->body, TW_OP_BLOCK_LOAD) ||
        needs_block_to_itself(kernel->body))
        return NULL;
    planner p = {g, kernel, TW_NEW(g->c, tw_roles)};
    p.roles->slice = tw_slice_new(g->c, kernel);
    visit(&p, kernel->body, false);
    if (!p.roles->feeds.count || !tw_registers_suffice(g, kernel))
        return NULL;
    assign_channels(g->c, p.roles);
    return p.roles;
}

tw_feed *tw_feed_of(const tw_generator *g, const tw_op *loop)
{
    for (int i = 0; g->roles && i < g->roles->feeds.count; i++)
        if (g->roles->feeds.items[i].loop == loop)
            return &g->roles->feeds.items[i];
    return NULL;
}
