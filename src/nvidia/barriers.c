/* Follows the touches since the last barrier, and asks for a barrier ahead of one that may meet
   them. That keeps shared memory free of races, and makes a program's accesses to global memory
   take effect in order although different threads make them. Where the later one goes through the
   async proxy and the earlier did not, a proxy fence is needed too, ahead of that barrier. */
#include "nvidia/code.h"
#include "pass/alias.h"

typedef struct {
    const tw_touch *touch;
    bool is_stale;    /* from an earlier trip, in which its pointer had another value */
    bool is_unfenced; /* the async proxy may meet it, and no proxy fence has followed */
    bool is_ordered;  /* a barrier has followed, so only that fence is still owed */
} pending_touch;

typedef TW_LIST(pending_touch) pending;

typedef struct {
    tw_compiler *c;
    const tw_aliases *aliases;
    TW_LIST(const tw_touch *) by_engine; /* the copy engine's, but for its reads of shared memory */
} orderer;

static bool shared_touches_meet(const tw_touch *a, const tw_touch *b)
{
    if (a->shared == b->shared && a->in_turn && b->in_turn)
        return false;
    return (a->writes || b->writes) && a->shared->offset < b->shared->offset + b->shared->size &&
           b->shared->offset < a->shared->offset + a->shared->size;
}

static bool may_meet(const orderer *o, pending_touch earlier, const tw_touch *b)
{
    const tw_touch *a = earlier.touch;
    if (earlier.is_ordered)
        return false;
    if (a->shared || b->shared)
        return a->shared && b->shared && shared_touches_meet(a, b);
    if (a->synchronises || b->synchronises)
        return true;
    if (!a->writes && !b->writes)
        return false;
    bool is_lane_for_lane = a->pointer == b->pointer && !earlier.is_stale && a->is_private &&
                            b->is_private && tw_layout_equal(&a->layout, &b->layout);
    return !is_lane_for_lane && tw_aliases_may_overlap(o->aliases, a->pointer, b->pointer);
}

static void merge(const orderer *o, pending *into, const pending *more)
{
    int known = into->count;
    for (int i = 0; i < more->count; i++) {
        int at = i < known && into->items[i].touch == more->items[i].touch ? i : 0;
        while (at < known && into->items[at].touch != more->items[i].touch)
            at++;
        if (at == known) {
            TW_PUSH(o->c, into, more->items[i]);
            continue;
        }
        into->items[at].is_stale |= more->items[i].is_stale;
        into->items[at].is_unfenced |= more->items[i].is_unfenced;
        into->items[at].is_ordered &= more->items[i].is_ordered;
    }
}

static bool crosses_proxies(const orderer *o, const tw_touch *a, const tw_touch *b)
{
    if (a->shared && !b->writes && a->shared != b->shared)
        return false;
    return b->is_async && may_meet(o, (pending_touch){.touch = a}, b);
}

static void check_touch(const orderer *o, tw_line *line, const pending *state)
{
    const tw_touch *touch = line->touch;
    for (int i = 0; i < state->count && (touch->is_async || !line->needs_barrier); i++) {
        pending_touch earlier = state->items[i];
        line->needs_fence |= earlier.is_unfenced && crosses_proxies(o, earlier.touch, touch);
        line->needs_barrier |= line->needs_fence || may_meet(o, earlier, touch);
    }
    line->fences_global = line->needs_fence && !touch->shared;
}

/* One that a barrier has ordered already needs another, after the fence. */
static void pass_fence(pending *state, bool covers_global)
{
    for (int i = 0; i < state->count; i++)
        if (covers_global || state->items[i].touch->shared)
            state->items[i].is_unfenced = state->items[i].is_ordered = false;
}

static void pass_barrier(pending *state)
{
    int kept = 0;
    for (int i = 0; i < state->count; i++) {
        state->items[i].is_ordered = true;
        if (state->items[i].is_unfenced)
            state->items[kept++] = state->items[i];
    }
    state->count = kept;
}

static pending_touch begin_touch(const orderer *o, const tw_touch *touch)
{
    bool is_met = touch->shared && touch->shared->is_read_async && touch->writes;
    for (int i = 0; i < o->by_engine.count && !is_met; i++)
        is_met = crosses_proxies(o, touch, o->by_engine.items[i]);
    return (pending_touch){touch, .is_unfenced = is_met && !touch->is_async};
}

/* One instruction may have several touches, all ahead of it. A barrier for one of them comes before
   the instruction, and so does not end the others. */
static bool awaits_instruction(const tw_line *line)
{
    return line->touch && line->touch->is_async && !line->touch->is_late && !line->touch->claims;
}

static void follow(const orderer *o, const tw_block *block, pending *state, bool adds);

/* Leaves in `state` what may be pending after the block, which may also be skipped. */
static void follow_inner(const orderer *o, const tw_block *block, pending *state, bool adds)
{
    pending inside = {0};
    merge(o, &inside, state);
    follow(o, block, &inside, adds);
    if (block->repeats && adds) {
        for (int i = 0; i < inside.count; i++) {
            const tw_value *pointer = inside.items[i].touch->pointer;
            for (int j = 0; pointer && j < tw_op_region_count(block->loop); j++)
                inside.items[i].is_stale |=
                    tw_region_contains(block->loop->regions[j], pointer->region);
        }
        merge(o, state, &inside);
        follow(o, block, &inside, false);
    } else {
        merge(o, state, &inside);
    }
}

/* Without `adds`, only checks the block against what is pending already, as for a later trip. */
static void follow(const orderer *o, const tw_block *block, pending *state, bool adds)
{
    pending at_breaks = {0};
    pending announced = {0};
    TW_EACH_LINE (line, block) {
        if (line->inner)
            follow_inner(o, line->inner, state, adds);
        if (line->kind == TW_LINE_BREAK)
            merge(o, &at_breaks, state);
        if (line->touch && !line->touch->is_late)
            check_touch(o, line, state);
        for (int i = 0; line->is_idle && i < state->count; i++)
            line->is_idle = !(state->items[i].is_unfenced && state->items[i].touch->shared);
        if (line->needs_fence || line->kind == TW_LINE_PROXY_FENCE)
            pass_fence(state, line->fences_global);
        if (line->needs_barrier || line->kind == TW_LINE_BARRIER)
            pass_barrier(state);
        if (line->touch && adds && !line->touch->claims)
            TW_PUSH(o->c, state, begin_touch(o, line->touch));
        if (!adds || !awaits_instruction(line)) {
            announced.count = 0;
            continue;
        }
        merge(o, state, &announced);
        TW_PUSH(o->c, &announced, begin_touch(o, line->touch));
    }
    merge(o, state, &at_breaks);
}

static void find_engine_touches(orderer *o, const tw_block *block)
{
    TW_EACH_LINE (line, block) {
        if (line->inner)
            find_engine_touches(o, line->inner);
        if (line->touch && line->touch->is_async && (line->touch->writes || !line->touch->shared))
            TW_PUSH(o->c, &o->by_engine, line->touch);
    }
}

void tw_code_order(tw_code *code, const tw_aliases *aliases)
{
    orderer o = {.c = code->c, .aliases = aliases};
    find_engine_touches(&o, code->body);
    follow(&o, code->body, &(pending){0}, true);
}
