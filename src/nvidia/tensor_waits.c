/* One thread issues every product, so one commit covers all that came before it. Products are
   therefore committed only where something waits for them, each such place with its own mbarriers.
   A wait announces a read of those and a commit a write, which keeps a barrier between a wait and
   the next commit: a slow warp could otherwise miss its phase. */
#include "nvidia/tensor_memory.h"

tw_issue tw_issue_begin(tw_generator *g)
{
    tw_issue issue = {tw_gen_begin_if(g, g->tensor->is_first_warp),
                      tw_code_register(g->code, TW_PREDICATE)};
    tw_code_line(g->code, TW_LINE_REMOVABLE, "elect.sync _|%o, -1", issue.is_issuer);
    return issue;
}

void tw_issue_end(tw_generator *g, const tw_issue *issue)
{
    tw_gen_end_if(g, issue->label);
}

void tw_products_use(tw_generator *g, tw_shared *stretch)
{
    TW_PUSH(g->c, &g->tensor->in_use, stretch);
}

static tw_completion new_completion(tw_generator *g, int count)
{
    tw_completion completion = {.ring = tw_mbarriers_new(g, count, 1)};
    completion.next = tw_cursor_new(g, &completion.ring, 0);
    return completion;
}

void tw_products_commit(tw_generator *g, tw_reg *mbarrier)
{
    tw_issue issue = tw_issue_begin(g);
    tw_code_line(g->code, TW_LINE_EFFECT,
                 "%gtcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%r]",
                 issue.is_issuer, mbarrier);
    tw_issue_end(g, &issue);
}

/* Returns where it arrives. */
static tw_cursor commit(tw_generator *g, const tw_completion *completion)
{
    const tw_mbarriers *ring = &completion->ring;
    tw_cursor at = tw_cursor_read(g, completion->next);
    tw_code_touch(g->code, (tw_touch){.shared = ring->shared, .writes = true, .claims = true});
    tw_products_commit(g, tw_mbarrier_address(g, ring, at.slot));
    tw_cursor_write(g, completion->next, tw_cursor_next(g, ring, at));
    return at;
}

static void await(tw_generator *g, const tw_completion *completion, tw_cursor at)
{
    tw_code_touch(g->code, (tw_touch){.shared = completion->ring.shared});
    tw_mbarrier_wait(g, &completion->ring, at, tw_code_truth(g->code, true));
}

/* In a ring of two. Before the first commit lies a phase that counts as complete. */
static tw_cursor previous(tw_generator *g, tw_cursor at)
{
    tw_reg *slot = tw_code_xor(g->code, at.slot, tw_code_word(g->code, 1));
    return (tw_cursor){slot, tw_code_xor(g->code, at.parity, slot)};
}

static void note_all_done(tw_generator *g)
{
    tw_tensor_memory *m = g->tensor;
    tw_products_use(g, &m->all_products);
    for (int i = 0; i < m->in_use.count; i++)
        tw_code_touch(g->code,
                      (tw_touch){.shared = m->in_use.items[i], .is_late = true, .claims = true});
    m->in_use.count = 0;
    m->is_behind = m->must_finish = false;
}

void tw_products_finish(tw_generator *g)
{
    if (!g->tensor->in_use.count && !g->tensor->is_behind)
        return;
    tw_completion completion = new_completion(g, 1);
    await(g, &completion, commit(g, &completion));
    note_all_done(g);
}

void tw_products_vacate(tw_generator *g, const tw_tensor_tile *tensor)
{
    bool is_in_use = g->tensor->is_behind;
    for (int i = 0; i < g->tensor->in_use.count; i++)
        is_in_use |= g->tensor->in_use.items[i] == tensor->columns;
    if (is_in_use)
        tw_products_finish(g);
}

void tw_products_end_trip(tw_generator *g, bool may_go_on)
{
    tw_tensor_memory *m = g->tensor;
    if (!may_go_on || m->must_finish)
        tw_products_finish(g);
    bool needs_relay = m->is_behind && (!m->is_fed || m->reuses_columns);
    m->reuses_columns = false;
    if (!needs_relay)
        return;
    m->relay = new_completion(g, 2);
    await(g, &m->relay, previous(g, commit(g, &m->relay)));
    m->is_behind = false;
}

void tw_products_end_loop(tw_generator *g)
{
    tw_tensor_memory *m = g->tensor;
    if (!m->relay.ring.count) {
        tw_products_finish(g);
        return;
    }
    await(g, &m->relay, previous(g, tw_cursor_read(g, m->relay.next)));
    m->relay = (tw_completion){0};
    note_all_done(g);
}
