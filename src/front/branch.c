/* Run-time branches, and the guards that skip code after a possible `return`, `break` or
   `continue`. Each arm works on its own copy of the variables, and what differs is yielded. */
#include "front/typing.h"

typedef struct {
    tw_front *f;
    const tw_branch *branch;
    tw_values yields[2];
    TW_LIST(tw_object *) results; /* their values are filled in once the op exists */
} merger;

tw_branch tw_branch_open(tw_front *f, tw_ref condition)
{
    tw_frame *frame = f->frame;
    tw_branch branch = {
        .condition = tw_tensor_condition(f, condition),
        .is_rare = condition->is_rare,
        .loc = f->b.loc,
        .variables = {TW_COPY_ARRAY(f->c, tw_ref, frame->variables, frame->variable_count),
                      frame->variables},
    };
    tw_front_spend(f, frame->variable_count / 4);
    for (int arm = TW_ARM_YES; arm <= TW_ARM_NO; arm++) {
        branch.regions[arm] = tw_front_open_region(f, false);
        f->b.region = branch.regions[arm]->outer;
    }
    return branch;
}

void tw_branch_enter(tw_front *f, const tw_branch *branch, int arm)
{
    f->b.region = branch->regions[arm];
    f->frame->variables = branch->variables[arm];
}

static tw_ref arm_tensor(merger *m, int arm, tw_ref x, tw_ref other)
{
    tw_front *f = m->f;
    f->b.region = m->branch->regions[arm];
    if (x->kind == TW_OBJECT_UNSET)
        return tw_tensor_new(f, other->element, tw_ir_constant(&f->b, other->value->type, 0));
    if (x->kind == TW_OBJECT_TENSOR)
        return x;
    tw_ref adopted = other->kind == TW_OBJECT_TENSOR ? tw_tensor_adopt(f, x, other->element) : NULL;
    return adopted ? adopted : tw_to_tensor(f, x, "a branch");
}

static tw_ref merge_tensors(merger *m, tw_ref yes, tw_ref no)
{
    tw_ref arms[] = {yes, no};
    /* Of two constants, the one whose literal has the wider type is typed first. */
    bool is_wider = tw_object_is_number(yes) && tw_object_is_number(no) &&
                    (no->kind > yes->kind || (no->kind == TW_OBJECT_INT && yes->kind == no->kind &&
                                              no->integer != (int32_t)no->integer));
    int first = is_wider ? TW_ARM_NO : TW_ARM_YES;
    arms[first] = arm_tensor(m, first, arms[first], arms[!first]);
    arms[!first] = arm_tensor(m, !first, arms[!first], arms[first]);
    if (!tw_element_equal(arms[0]->element, arms[1]->element) ||
        !tw_type_same_shape(arms[0]->value->type, arms[1]->value->type))
        return NULL;
    tw_object *result = tw_tensor_new(m->f, arms[0]->element, arms[0]->value);
    TW_PUSH(m->f->c, &m->results, result);
    for (int arm = TW_ARM_YES; arm <= TW_ARM_NO; arm++)
        TW_PUSH(m->f->c, &m->yields[arm], arms[arm]->value);
    return result;
}

static tw_ref merge(merger *m, tw_ref yes, tw_ref no);

static tw_ref merge_items(merger *m, tw_ref model, tw_ref yes, tw_ref no)
{
    tw_ref *items = TW_NEW_ARRAY(m->f->c, tw_ref, model->count);
    for (int i = 0; i < model->count; i++) {
        items[i] =
            merge(m, yes == &tw_unset ? yes : yes->items[i], no == &tw_unset ? no : no->items[i]);
        if (!items[i])
            return NULL;
    }
    return tw_object_refill(m->f, model, items);
}

static bool is_numeric(tw_ref x)
{
    return x->kind == TW_OBJECT_TENSOR || tw_object_is_number(x);
}

/* NULL if no one value can stand for both. */
static tw_ref merge(merger *m, tw_ref yes, tw_ref no)
{
    if (yes == no)
        return yes;
    if (yes == &tw_unset || no == &tw_unset) {
        int arm = yes == &tw_unset ? TW_ARM_NO : TW_ARM_YES;
        tw_ref set = arm == TW_ARM_NO ? no : yes;
        if (tw_object_is_aggregate(set))
            return merge_items(m, set, yes, no);
        bool is_local =
            set->kind == TW_OBJECT_TENSOR && set->value->region == m->branch->regions[arm];
        return is_local ? merge_tensors(m, yes, no) : set;
    }
    if (tw_object_is_aggregate(yes) && yes->kind == no->kind && yes->count == no->count)
        return merge_items(m, yes, yes, no);
    if (tw_object_same(m->f, yes, no))
        return yes;
    return is_numeric(yes) && is_numeric(no) ? merge_tensors(m, yes, no) : NULL;
}

static tw_ref merge_variable(merger *m, tw_ref yes, tw_ref no)
{
    tw_front *f = m->f;
    if (yes == no)
        return yes;
    if (!yes || !no) {
        if (yes == &tw_unset || no == &tw_unset)
            return NULL;
        return tw_object_unusable(f, tw_format(f->c,
                                               "is assigned in only one arm of the run-time `if` "
                                               "on line %d; give it a value before the `if`",
                                               m->branch->loc->line));
    }
    if (yes->kind == TW_OBJECT_UNUSABLE || no->kind == TW_OBJECT_UNUSABLE)
        return yes->kind == TW_OBJECT_UNUSABLE ? yes : no;
    tw_ref merged = merge(m, yes, no);
    if (merged)
        return merged;
    return tw_object_unusable(
        f, tw_format(f->c,
                     "is %s on one path and %s on another, after the run-time branch on line %d; "
                     "give it one type and shape",
                     tw_object_describe(f, yes), tw_object_describe(f, no), m->branch->loc->line));
}

void tw_branch_close(tw_front *f, const tw_branch *branch)
{
    merger m = {.f = f, .branch = branch};
    tw_ref *merged = branch->variables[TW_ARM_NO];
    f->b.loc = branch->loc;
    for (int i = 0; i < f->frame->variable_count; i++)
        merged[i] = merge_variable(&m, branch->variables[TW_ARM_YES][i], merged[i]);
    for (int arm = TW_ARM_YES; arm <= TW_ARM_NO; arm++) {
        tw_branch_enter(f, branch, arm);
        tw_ir_close(&f->b, m.yields[arm].items, m.yields[arm].count);
    }
    tw_op *op = tw_ir_if(&f->b, branch->condition, branch->is_rare, branch->regions[TW_ARM_YES],
                         branch->regions[TW_ARM_NO]);
    for (int i = 0; i < m.results.count; i++)
        m.results.items[i]->value = op->results[i];
}

bool tw_path_has_left(const tw_front *f)
{
    const tw_ref *state = f->frame->variables;
    return state[TW_STATE_RETURNED] == &tw_true || state[TW_STATE_BROKE] == &tw_true ||
           state[TW_STATE_CONTINUED] == &tw_true;
}

bool tw_path_may_have_left(const tw_front *f)
{
    const tw_ref *state = f->frame->variables;
    return state[TW_STATE_RETURNED] != &tw_false || state[TW_STATE_BROKE] != &tw_false ||
           state[TW_STATE_CONTINUED] != &tw_false;
}

/* The rest of a loop's body may define names that a path out of it lacks. They are marked unset,
   so that they survive merging, and the loop forgets them again where that path rejoins. */
static void void_unbound(tw_front *f)
{
    const tw_loop *loop = f->frame->loop;
    const int *stores = f->frame->definition->tree->stores.items;
    if (!loop || loop->region == f->b.region)
        return;
    tw_front_spend(f, loop->node->loop.end_store - loop->node->loop.first_store);
    for (int i = loop->node->loop.first_store; i < loop->node->loop.end_store; i++) {
        tw_ref *variable = tw_variable(f, stores[i]);
        if (!*variable || (*variable)->kind == TW_OBJECT_UNUSABLE) {
            *variable = &tw_unset;
            loop->voided[stores[i]] = true;
        }
    }
}

void tw_path_leave(tw_front *f, int state)
{
    f->frame->variables[state] = &tw_true;
    if (state != TW_STATE_RETURNED) {
        void_unbound(f);
        return;
    }
    for (int i = TW_STATE_COUNT; i < f->frame->variable_count; i++)
        f->frame->variables[i] = &tw_unset;
}

tw_branch tw_guard_open(tw_front *f)
{
    tw_ref left = NULL;
    int exit_count = 0;
    int exit = 0;
    for (int state = TW_STATE_RETURNED; state <= TW_STATE_CONTINUED; state++) {
        tw_ref flag = f->frame->variables[state];
        if (flag == &tw_false)
            continue;
        left = left ? tw_tensor_binary(f, TW_TOKEN_BAR, left, flag) : flag;
        exit_count++;
        exit = state;
    }
    if (!left)
        return (tw_branch){0};
    tw_branch guard = tw_branch_open(f, left);
    tw_branch_enter(f, &guard, TW_ARM_YES);
    if (exit_count == 1)
        tw_path_leave(f, exit);
    else
        void_unbound(f);
    tw_branch_enter(f, &guard, TW_ARM_NO);
    for (int state = TW_STATE_RETURNED; state <= TW_STATE_CONTINUED; state++)
        f->frame->variables[state] = &tw_false;
    f->frame->variables[TW_STATE_RESULT] = &tw_unset;
    return guard;
}

void tw_guard_close(tw_front *f, const tw_branch *guard)
{
    if (guard->condition)
        tw_branch_close(f, guard);
}
