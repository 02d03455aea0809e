/* Runs statements. The arm that a constant `if` picks is spliced into the statements around it. */
#include "front/builtin.h"
#include "front/show.h"

enum {
    /* Past this depth, the code after an early exit is guarded in place of being nested. */
    DEEPEST_CONTINUATION = 16
};

/* The statements still to run: those of one block, then those around it. */
typedef struct open_block {
    const tw_nodes *block;
    int next;
    struct open_block *outer;
} open_block;

typedef struct {
    open_block *innermost;
} cursor;

static void run_rest(tw_front *f, cursor *rest);

static void push_block(tw_front *f, cursor *rest, const tw_nodes *block)
{
    open_block *inner = TW_NEW(f->c, open_block);
    *inner = (open_block){.block = block, .outer = rest->innermost};
    rest->innermost = inner;
}

static bool has_statement(cursor *rest)
{
    while (rest->innermost && rest->innermost->next == rest->innermost->block->count)
        rest->innermost = rest->innermost->outer;
    return rest->innermost != NULL;
}

tw_ref tw_assigned_form(tw_front *f, tw_ref value)
{
    if (f->frame->keeps_constants)
        return value;
    if (tw_object_is_number(value))
        return tw_to_tensor(f, value, "an assignment");
    if (value->kind != TW_OBJECT_TUPLE)
        return value;
    tw_ref *items = TW_NEW_ARRAY(f->c, tw_ref, value->count);
    for (int i = 0; i < value->count; i++)
        items[i] = tw_assigned_form(f, value->items[i]);
    return tw_object_refill(f, value, items);
}

static void bind(tw_front *f, const tw_node *target, tw_ref value, bool is_assignment);

static void unpack(tw_front *f, const tw_node *target, tw_ref value, bool is_assignment)
{
    tw_front_locate(f, target);
    tw_ref items = tw_items(f, value);
    const tw_nodes *targets = &target->items;
    int star_count = 0;
    for (int i = 0; i < targets->count; i++)
        star_count += targets->items[i]->kind == TW_NODE_STARRED;
    int spare = items->count - (targets->count - star_count);
    if (star_count > 1 || spare < 0 || (spare && !star_count))
        tw_front_fail(f, "cannot unpack %d values into %d names; the numbers must match",
                      items->count, targets->count);
    const tw_ref *next = items->items;
    for (int i = 0; i < targets->count; i++) {
        const tw_node *part = targets->items[i];
        if (part->kind == TW_NODE_STARRED) {
            bind(f, part->first, tw_object_tuple(f, next, spare), is_assignment);
            next += spare;
        } else {
            bind(f, part, *next++, is_assignment);
        }
    }
}

/* A target such as `x[i][j]`, with each of its indices evaluated once. */
typedef struct part {
    const tw_node *node;
    tw_ref value;
    tw_ref index;
    const struct part *whole; /* NULL unless the node is a subscript */
} part;

static const part *evaluate_part(tw_front *f, const tw_node *node)
{
    part *p = TW_NEW(f->c, part);
    p->node = node;
    if (node->kind != TW_NODE_SUBSCRIPT) {
        p->value = tw_evaluate(f, node);
        return p;
    }
    tw_front_descend(f, node);
    p->whole = evaluate_part(f, node->first);
    p->index = tw_evaluate(f, node->second);
    f->depth--;
    tw_front_locate(f, node);
    tw_ref whole = p->whole->value;
    bool is_tile = whole->kind == TW_OBJECT_TENSOR && whole->value->type.rank;
    if (!is_tile && whole->kind != TW_OBJECT_TUPLE)
        tw_front_fail(f,
                      "only the items of a tile or a tuple can be assigned, but this is %s; write "
                      "memory with tl.store",
                      tw_object_describe(f, whole));
    tw_subscript_refuse_list(f, whole, node->second, p->index);
    p->value = tw_subscript_read(f, whole, p->index);
    return p;
}

static void bind_part(tw_front *f, const part *p, tw_ref value)
{
    for (; p->whole; p = p->whole)
        value = tw_subscript_replace(f, p->whole->value, p->index, value);
    bind(f, p->node, value, true);
}

static void bind(tw_front *f, const tw_node *target, tw_ref value, bool is_assignment)
{
    tw_front_spend(f, 1);
    if (target->kind == TW_NODE_TUPLE) {
        unpack(f, target, value, is_assignment);
        return;
    }
    if (target->kind == TW_NODE_SUBSCRIPT && is_assignment) {
        bind_part(f, evaluate_part(f, target), value);
        return;
    }
    if (target->kind == TW_NODE_ATTRIBUTE) {
        tw_front_locate(f, target);
        tw_front_fail(f, "an attribute cannot be assigned; make a changed copy of an aggregate "
                         "with tl.aggregate_replace, or of a named tuple with its `_replace`");
    }
    if (target->kind != TW_NODE_NAME) {
        tw_front_locate(f, target);
        tw_front_fail(f, "this cannot be assigned; use a name, or write memory with tl.store");
    }
    if (is_assignment && !f->frame->is_declared[target->slot])
        value = tw_assigned_form(f, value);
    *tw_variable(f, target->slot) = value;
}

void tw_bind_target(tw_front *f, const tw_node *target, tw_ref value)
{
    bind(f, target, value, false);
}

static void run_assignment(tw_front *f, const tw_node *node)
{
    if (node->kind == TW_NODE_AUGMENTED) {
        const part *target = evaluate_part(f, node->first);
        tw_ref operand = tw_evaluate(f, node->second);
        tw_front_locate(f, node);
        bind_part(f, target, tw_apply_binary(f, node->token, target->value, operand));
        return;
    }
    tw_ref value = tw_evaluate(f, node->first);
    tw_front_locate(f, node);
    for (int i = 0; i < node->items.count; i++)
        bind(f, node->items.items[i], value, true);
}

static void run_annotated(tw_front *f, const tw_node *node)
{
    bool is_constexpr = f->frame->keeps_constants || tw_annotation_is_constexpr(f, node->second);
    if (node->third) {
        tw_ref value = tw_evaluate(f, node->third);
        tw_front_locate(f, node);
        bind(f, node->first, value, !is_constexpr);
    } else if (node->first->kind == TW_NODE_NAME) {
        f->frame->is_declared[node->first->slot] = is_constexpr;
    }
}

static void run_if(tw_front *f, const tw_node *node, cursor *rest)
{
    tw_ref condition = tw_evaluate(f, node->first);
    tw_front_locate(f, node);
    if (condition->kind != TW_OBJECT_TENSOR) {
        push_block(f, rest, tw_truth(f, condition) ? &node->items : &node->others);
        return;
    }
    tw_branch branch = tw_branch_open(f, condition);
    bool has_left[2];
    for (int arm = TW_ARM_YES; arm <= TW_ARM_NO; arm++) {
        tw_branch_enter(f, &branch, arm);
        tw_run_block(f, arm == TW_ARM_YES ? &node->items : &node->others);
        has_left[arm] = tw_path_has_left(f);
    }
    if (has_left[TW_ARM_YES] && has_left[TW_ARM_NO]) {
        rest->innermost = NULL;
    } else if (has_left[TW_ARM_YES] != has_left[TW_ARM_NO] &&
               f->b.region->depth <= DEEPEST_CONTINUATION) {
        tw_branch_enter(f, &branch, has_left[TW_ARM_YES] ? TW_ARM_NO : TW_ARM_YES);
        run_rest(f, rest);
    }
    tw_branch_close(f, &branch);
}

static void run_exit(tw_front *f, const tw_node *node)
{
    if (node->kind == TW_NODE_RETURN) {
        tw_ref result = node->first ? tw_evaluate(f, node->first) : &tw_none;
        f->frame->variables[TW_STATE_RESULT] = result;
        tw_path_leave(f, TW_STATE_RETURNED);
        return;
    }
    tw_front_locate(f, node);
    if (!f->frame->loop)
        tw_front_fail(f, "`%s` is outside any loop; use `return`", tw_token_spelling(node->token));
    tw_path_leave(f, node->kind == TW_NODE_BREAK ? TW_STATE_BROKE : TW_STATE_CONTINUED);
}

static void run_assert(tw_front *f, const tw_node *node)
{
    tw_ref values[2];
    values[0] = tw_evaluate(f, node->first);
    values[1] = node->second ? tw_evaluate(f, node->second) : NULL;
    tw_front_locate(f, node);
    tw_call_positional(f, tw_builtin_find(f, "tl", "device_assert"), values, node->second ? 2 : 1);
}

/* The exception's class is never evaluated, since only its name is shown. */
_Noreturn static void run_raise(tw_front *f, const tw_node *node)
{
    const tw_node *raised = node->first;
    const char *message = "";
    if (raised && raised->kind == TW_NODE_CALL) {
        if (raised->items.count && raised->items.items[0]->kind != TW_NODE_KEYWORD)
            message = tw_object_str(f, tw_evaluate(f, raised->items.items[0]));
        raised = raised->first;
    }
    tw_front_locate(f, node);
    if (f->frame->entry_point)
        tw_front_fail(f, "%s: %s", f->frame->entry_point, message);
    bool is_named = raised && (raised->kind == TW_NODE_NAME || raised->kind == TW_NODE_ATTRIBUTE);
    tw_front_fail(f,
                  "compiling reached `raise %s('%s')`; for a run-time check use tl.device_assert",
                  is_named ? raised->text : "", message);
}

static void run_statement(tw_front *f, const tw_node *node, cursor *rest)
{
    switch (node->kind) {
    case TW_NODE_ASSIGN:
    case TW_NODE_AUGMENTED:
        run_assignment(f, node);
        break;
    case TW_NODE_ANNOTATED:
        run_annotated(f, node);
        break;
    case TW_NODE_IF:
        run_if(f, node, rest);
        break;
    case TW_NODE_FOR:
        tw_run_for(f, node);
        break;
    case TW_NODE_WHILE:
        tw_run_while(f, node);
        break;
    case TW_NODE_RETURN:
    case TW_NODE_BREAK:
    case TW_NODE_CONTINUE:
        run_exit(f, node);
        break;
    case TW_NODE_ASSERT:
        run_assert(f, node);
        break;
    case TW_NODE_RAISE:
        run_raise(f, node);
    case TW_NODE_PASS:
    case TW_NODE_JOINED: /* a docstring */
        break;
    case TW_NODE_DEF:
    case TW_NODE_CLASS:
    case TW_NODE_IMPORT:
        tw_front_locate(f, node);
        if (node->kind == TW_NODE_IMPORT && tw_show_import_pdb(f, node))
            break;
        tw_front_fail(f, "a kernel cannot hold `%s`; move it to the top level of the file",
                      node->kind == TW_NODE_IMPORT ? "import" : tw_token_spelling(node->token));
    case TW_NODE_TRY:
        tw_front_locate(f, node);
        tw_front_fail(f, "a kernel cannot use `try`; test the condition with `if`");
    default:
        tw_evaluate_and_discard(f, node);
    }
}

static void run_rest(tw_front *f, cursor *rest)
{
    while (has_statement(rest) && !tw_path_has_left(f)) {
        tw_branch guard = tw_guard_open(f);
        while (has_statement(rest) && !tw_path_may_have_left(f)) {
            const tw_node *node = rest->innermost->block->items[rest->innermost->next++];
            tw_front_descend(f, node);
            tw_show_step(f, node);
            run_statement(f, node, rest);
            f->depth--;
        }
        tw_guard_close(f, &guard);
    }
}

void tw_run_block(tw_front *f, const tw_nodes *statements)
{
    open_block whole = {.block = statements};
    run_rest(f, &(cursor){&whole});
}
