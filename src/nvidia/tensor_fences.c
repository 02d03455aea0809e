/* A barrier or an mbarrier orders accesses to tensor memory only with a tcgen05.fence after it, and
   for the threads' own moves another before it. This follows the accesses that are not yet ordered,
   and asks for those fences where a later one meets them. */
#include "nvidia/tensor_memory.h"

typedef struct {
    const tw_touch *touch;
    tw_line *barrier; /* the last since a move, or the first that has a fence */
    bool is_done;     /* a product that has been waited for */
} access;

typedef TW_LIST(access) pending;

static bool is_move(const tw_touch *touch)
{
    return !touch->claims;
}

static bool lacks_only_a_fence_after(const access *a)
{
    return a->is_done || (a->barrier && a->barrier->fences_tensors_before);
}

/* Returns whether it was new. */
static bool add(tw_compiler *c, pending *state, access more)
{
    for (int i = 0; i < state->count; i++) {
        const access *a = &state->items[i];
        if (a->touch == more.touch && a->barrier == more.barrier && a->is_done == more.is_done)
            return false;
    }
    TW_PUSH(c, state, more);
    return true;
}

static bool merge(tw_compiler *c, pending *into, const pending *more)
{
    bool has_grown = false;
    for (int i = 0; i < more->count; i++)
        has_grown |= add(c, into, more->items[i]);
    return has_grown;
}

/* A warp's moves of one matrix follow each other, and so do the products that add to one. */
static bool meet(const tw_touch *a, const tw_touch *b)
{
    if (a->shared == b->shared && (is_move(a) ? is_move(b) : !is_move(b) && a->writes && b->writes))
        return false;
    return (a->writes || b->writes) && a->shared->offset < b->shared->offset + b->shared->size &&
           b->shared->offset < a->shared->offset + a->shared->size;
}

/* The reader of the half that is written has been waited for, though a later one has not. */
static bool is_other_half(const tw_touch *a, const tw_touch *b)
{
    return a->shared == b->shared && a->shared->has_halves;
}

static void order(tw_compiler *c, tw_line *line, pending *state)
{
    for (int i = 0; i < state->count; i++) {
        const access *earlier = &state->items[i];
        if (!meet(earlier->touch, line->touch))
            continue;
        TW_INVARIANT(c, earlier->is_done || earlier->barrier ||
                            is_other_half(earlier->touch, line->touch));
        if (earlier->barrier)
            earlier->barrier->fences_tensors_before = true;
        line->fences_tensors_after = true;
    }
    int kept = 0;
    for (int i = 0; i < state->count; i++)
        if (!line->fences_tensors_after || !lacks_only_a_fence_after(&state->items[i]))
            state->items[kept++] = state->items[i];
    state->count = kept;
    add(c, state, (access){.touch = line->touch});
}

static void follow(const tw_generator *g, const tw_block *block, pending *state);

/* Leaves in `state` what may be pending after the block, which may also be skipped. */
static void follow_inner(const tw_generator *g, const tw_block *block, pending *state)
{
    pending inside = {0};
    do {
        inside.count = 0;
        merge(g->c, &inside, state);
        follow(g, block, &inside);
    } while (merge(g->c, state, &inside) && block->repeats);
}

static void follow(const tw_generator *g, const tw_block *block, pending *state)
{
    pending at_breaks = {0};
    TW_EACH_LINE (line, block) {
        const tw_touch *touch = line->touch;
        const tw_shared *stretch = touch ? touch->shared : NULL;
        bool is_barrier = line->needs_barrier || line->kind == TW_LINE_BARRIER;
        bool ends_products = stretch == &g->tensor->all_products;
        if (line->inner)
            follow_inner(g, line->inner, state);
        if (line->kind == TW_LINE_BREAK)
            merge(g->c, &at_breaks, state);
        for (int i = 0; (is_barrier || ends_products) && i < state->count; i++) {
            access *a = &state->items[i];
            if (is_barrier && is_move(a->touch) && !lacks_only_a_fence_after(a))
                a->barrier = line;
            a->is_done |= ends_products && !is_move(a->touch);
        }
        if (!stretch || stretch->offset < TW_TENSOR_SPACE)
            continue;
        if (!touch->is_late)
            order(g->c, line, state);
        else if (is_move(touch))
            add(g->c, state, (access){.touch = touch});
    }
    merge(g->c, state, &at_breaks);
}

void tw_tensor_place_fences(tw_generator *g)
{
    follow(g, g->code->body, &(pending){0});
}
