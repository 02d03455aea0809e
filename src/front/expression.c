/* Evaluates expressions. Each sets the position after its operands, just before it acts. */
#include "front/prelude.h"
#include "front/show.h"
#include "front/typing.h"

#include <string.h>

tw_ref *tw_variable(tw_front *f, int slot)
{
    return &f->frame->variables[TW_STATE_COUNT + slot];
}

static tw_ref evaluate_name(tw_front *f, const tw_node *node)
{
    tw_ref local = *tw_variable(f, node->slot);
    if (local && local->kind == TW_OBJECT_UNUSABLE) {
        tw_front_locate(f, node);
        tw_front_fail(f, "`%s` %s", node->text, local->text);
    }
    if (local && local->kind != TW_OBJECT_UNSET)
        return local;
    tw_definition *definition = f->frame->definition;
    tw_ref *global = &definition->globals[node->slot];
    if (*global)
        return *global;
    tw_front_locate(f, node);
    *global = definition->entry ? tw_prelude_lookup(f, definition->entry, node->text)
                                : tw_host_lookup(f, definition->handle, node->text);
    if (!*global)
        tw_front_fail(f, "`%s` is not defined; assign it first, or pass it as an argument",
                      node->text);
    return *global;
}

static void add_field(tw_front *f, const tw_node *field, tw_text *text)
{
    tw_ref value = tw_evaluate(f, field->first);
    const char *specification = field->second ? tw_evaluate(f, field->second)->text : "";
    tw_front_locate(f, field);
    if (field->detail)
        value =
            tw_object_text(f, (field->detail == 's' ? tw_object_str : tw_object_repr)(f, value));
    tw_text_add(text, tw_object_format(f, value, specification));
}

static tw_ref evaluate_string(tw_front *f, const tw_node *node)
{
    tw_text text = {.c = f->c};
    for (int i = 0; i < node->items.count && text.size <= TW_MAX_STRING_BYTES; i++) {
        const tw_node *part = node->items.items[i];
        tw_front_locate(f, node);
        if (part->kind == TW_NODE_FIELD)
            add_field(f, part, &text);
        else
            tw_literal_string(f, part, &text);
    }
    return tw_object_string(f, tw_text_string(&text), text.size);
}

static void evaluate_list(tw_front *f, const tw_nodes *nodes, tw_arguments *out)
{
    for (int i = 0; i < nodes->count; i++) {
        const tw_node *node = nodes->items[i];
        if (node->kind == TW_NODE_KEYWORD) {
            tw_arguments_add(f, out, node->text, tw_evaluate(f, node->first));
        } else if (node->kind == TW_NODE_STARRED) {
            tw_ref starred = tw_evaluate(f, node->first);
            tw_front_locate(f, node);
            tw_ref items = tw_items(f, starred);
            tw_front_spend(f, items->count);
            for (int j = 0; j < items->count; j++)
                tw_arguments_add(f, out, NULL, items->items[j]);
        } else {
            tw_arguments_add(f, out, NULL, tw_evaluate(f, node));
        }
    }
}

static tw_ref evaluate_tuple(tw_front *f, const tw_node *node)
{
    tw_arguments list = {0};
    evaluate_list(f, &node->items, &list);
    tw_front_locate(f, node);
    return tw_object_tuple(f, list.values.items, list.values.count);
}

static void run_clauses(tw_front *f, const tw_node *node, int position, tw_refs *out)
{
    if (position == node->items.count) {
        TW_PUSH(f->c, out, tw_evaluate(f, node->first));
        return;
    }
    const tw_node *clause = node->items.items[position];
    bool loops = clause->kind == TW_NODE_CLAUSE;
    tw_ref value = tw_evaluate(f, loops ? clause->second : clause);
    tw_front_descend(f, clause);
    tw_front_locate(f, clause);
    tw_ref items = loops ? tw_items(f, value) : NULL;
    int count = loops ? items->count : tw_truth(f, value);
    for (int i = 0; i < count && out->count <= TW_MAX_TUPLE_ITEMS; i++) {
        if (loops)
            tw_bind_target(f, clause->first, items->items[i]);
        run_clauses(f, node, position + 1, out);
    }
    f->depth--;
}

static tw_ref evaluate_comprehension(tw_front *f, const tw_node *node)
{
    tw_frame *frame = f->frame;
    tw_ref *outer = frame->variables;
    tw_refs items = {0};
    tw_front_spend(f, frame->variable_count / 4);
    frame->variables = TW_COPY_ARRAY(f->c, tw_ref, outer, frame->variable_count);
    run_clauses(f, node, 0, &items);
    frame->variables = outer;
    tw_front_locate(f, node);
    return tw_object_tuple(f, items.items, items.count);
}

static tw_ref evaluate_call(tw_front *f, const tw_node *node, tw_ref callee)
{
    if (f->showing == TW_SHOWING_SITES && tw_object_is_builtin(callee, "builtins.print")) {
        tw_show_print(f, node);
        return &tw_none;
    }
    tw_arguments arguments = {0};
    evaluate_list(f, &node->items, &arguments);
    tw_front_locate(f, node);
    return tw_call_object(f, callee, &arguments);
}

static tw_ref evaluate_slice(tw_front *f, const tw_node *node)
{
    const tw_node *parts[] = {node->first, node->second, node->third};
    tw_ref items[TW_COUNT_OF(parts)];
    for (int i = 0; i < TW_COUNT_OF(parts); i++)
        items[i] = parts[i] ? tw_evaluate(f, parts[i]) : &tw_none;
    return tw_object_aggregate(f, TW_OBJECT_SLICE, items, TW_COUNT_OF(items));
}

/* The running value of `and` or `or`. A constant may end it early, and a tensor never does. */
typedef struct {
    bool is_and;
    tw_ref pending; /* the tensors so far, joined */
    tw_ref last;
} junction;

static tw_ref as_bool(tw_front *f, tw_ref x)
{
    if (x->kind == TW_OBJECT_TENSOR)
        return tw_tensor_as(f, x, TW_BOOL);
    return tw_object_derived(f, tw_object_bool(tw_truth(f, x)), true);
}

/* Returns whether the result is settled. */
static bool join(tw_front *f, junction *j, tw_ref x)
{
    j->last = x;
    if (x->kind != TW_OBJECT_TENSOR && !x->is_argument) {
        bool settles = tw_truth(f, x) != j->is_and;
        j->pending = settles ? NULL : j->pending;
        return settles;
    }
    if (j->pending) {
        tw_ref left = as_bool(f, j->pending);
        x = tw_apply_binary(f, j->is_and ? TW_TOKEN_AMPERSAND : TW_TOKEN_BAR, left, as_bool(f, x));
    }
    j->pending = x;
    return false;
}

static tw_ref evaluate_logical(tw_front *f, const tw_node *node)
{
    junction j = {.is_and = node->token == TW_TOKEN_AND, .last = &tw_none};
    for (int i = 0; i < node->items.count; i++) {
        tw_ref x = tw_evaluate(f, node->items.items[i]);
        tw_front_locate(f, node);
        if (join(f, &j, x))
            break;
    }
    return j.pending ? j.pending : j.last;
}

static tw_ref evaluate_comparison(tw_front *f, const tw_node *node)
{
    junction j = {.is_and = true, .last = &tw_none};
    tw_ref left = tw_evaluate(f, node->first);
    for (int i = 0; i < node->items.count; i++) {
        const tw_node *comparator = node->items.items[i];
        tw_ref right = tw_evaluate(f, comparator->first);
        tw_front_locate(f, comparator);
        if (join(f, &j, tw_apply_comparison(f, comparator->token, left, right)))
            break;
        left = right;
    }
    return j.pending ? j.pending : j.last;
}

static tw_ref evaluate_conditional(tw_front *f, const tw_node *node)
{
    tw_ref condition = tw_evaluate(f, node->first);
    tw_front_locate(f, node);
    if (condition->kind != TW_OBJECT_TENSOR)
        return tw_evaluate(f, tw_truth(f, condition) ? node->second : node->third);
    tw_branch branch = tw_branch_open(f, condition);
    for (int arm = TW_ARM_YES; arm <= TW_ARM_NO; arm++) {
        tw_branch_enter(f, &branch, arm);
        tw_ref value = tw_evaluate(f, arm == TW_ARM_YES ? node->second : node->third);
        f->frame->variables[TW_STATE_CHOICE] = value;
    }
    tw_branch_close(f, &branch);
    tw_ref choice = f->frame->variables[TW_STATE_CHOICE];
    f->frame->variables[TW_STATE_CHOICE] = &tw_unset;
    if (choice->kind == TW_OBJECT_UNUSABLE)
        tw_front_fail(f, "Ternary expression with dynamic condition has inconsistent types: it %s",
                      choice->text);
    return tw_assigned_form(f, choice);
}

static tw_ref evaluate_singleton(const tw_node *node)
{
    if (node->token == TW_TOKEN_NONE)
        return &tw_none;
    return node->token == TW_TOKEN_ELLIPSIS ? &tw_ellipsis
                                            : tw_object_bool(node->token == TW_TOKEN_TRUE);
}

static tw_ref evaluate_operation(tw_front *f, const tw_node *node)
{
    tw_ref first = tw_evaluate(f, node->first);
    tw_ref second = node->second ? tw_evaluate(f, node->second) : &tw_none;
    tw_front_locate(f, node);
    if (node->kind == TW_NODE_ATTRIBUTE)
        return tw_member(f, first, node->text);
    if (node->kind == TW_NODE_SUBSCRIPT) {
        tw_subscript_refuse_list(f, first, node->second, second);
        return tw_subscript_read(f, first, second);
    }
    if (node->kind == TW_NODE_UNARY)
        return tw_apply_unary(f, node->token, first);
    return tw_apply_binary(f, node->token, first, second);
}

static tw_ref evaluate_walrus(tw_front *f, const tw_node *node)
{
    tw_ref value = tw_evaluate(f, node->second);
    if (!f->frame->is_declared[node->first->slot])
        value = tw_assigned_form(f, value);
    tw_bind_target(f, node->first, value);
    return value;
}

static tw_ref dispatch(tw_front *f, const tw_node *node)
{
    switch (node->kind) {
    case TW_NODE_NAME:
        return evaluate_name(f, node);
    case TW_NODE_NUMBER:
        tw_front_locate(f, node);
        return tw_literal_number(f, node->text, node->size);
    case TW_NODE_JOINED:
        return evaluate_string(f, node);
    case TW_NODE_SINGLETON:
        return evaluate_singleton(node);
    case TW_NODE_TUPLE:
        return evaluate_tuple(f, node);
    case TW_NODE_COMPREHENSION:
        return evaluate_comprehension(f, node);
    case TW_NODE_CALL:
        return evaluate_call(f, node, tw_evaluate(f, node->first));
    case TW_NODE_SLICE:
        return evaluate_slice(f, node);
    case TW_NODE_ATTRIBUTE:
    case TW_NODE_SUBSCRIPT:
    case TW_NODE_UNARY:
    case TW_NODE_BINARY:
        return evaluate_operation(f, node);
    case TW_NODE_LOGICAL:
        return evaluate_logical(f, node);
    case TW_NODE_COMPARISON:
        return evaluate_comparison(f, node);
    case TW_NODE_CONDITIONAL:
        return evaluate_conditional(f, node);
    case TW_NODE_WALRUS:
        return evaluate_walrus(f, node);
    default:
        tw_front_locate(f, node);
        tw_front_fail(f, "%s",
                      node->kind == TW_NODE_UNSUPPORTED
                          ? node->text
                          : "invalid syntax: `*` unpacks only inside a tuple, a list or a call");
    }
}

tw_ref tw_evaluate(tw_front *f, const tw_node *node)
{
    tw_front_descend(f, node);
    tw_ref value = dispatch(f, node);
    f->depth--;
    return value;
}

/* What `must_use_result` attached to the callee: True or some advice. Otherwise NULL. */
static tw_ref result_demand(tw_front *f, tw_ref callee)
{
    if (tw_object_is_builtin(callee, "tl.advance"))
        return tw_object_text(f, "Assign it to the block pointer.");
    if (callee->kind == TW_OBJECT_METHOD)
        callee = callee->items[0];
    tw_object function = {.kind = TW_OBJECT_FOREIGN};
    if (callee->kind == TW_OBJECT_FUNCTION && !callee->definition->entry)
        function.handle = callee->definition->handle;
    else if (callee->kind == TW_OBJECT_FOREIGN)
        function.handle = callee->handle;
    return function.handle ? tw_host_attribute(f, &function, "_must_use_result") : NULL;
}

void tw_evaluate_and_discard(tw_front *f, const tw_node *node)
{
    if (node->kind != TW_NODE_CALL) {
        tw_evaluate(f, node);
        return;
    }
    tw_ref callee = tw_evaluate(f, node->first);
    if (evaluate_call(f, node, callee)->kind == TW_OBJECT_NONE)
        return;
    tw_ref demand = result_demand(f, callee);
    if (demand && tw_truth(f, demand))
        tw_front_fail(f, "The result of %s is not being used. %s", tw_object_str(f, callee),
                      demand->kind == TW_OBJECT_STRING ? demand->text : "Assign it to a name.");
}

bool tw_annotation_is_constexpr(tw_front *f, const tw_node *annotation)
{
    if (annotation->kind == TW_NODE_JOINED)
        return strstr(tw_evaluate(f, annotation)->text, "constexpr") != NULL;
    if (annotation->kind == TW_NODE_SUBSCRIPT)
        annotation = annotation->first;
    return (annotation->kind == TW_NODE_NAME || annotation->kind == TW_NODE_ATTRIBUTE) &&
           tw_object_is_builtin(tw_evaluate(f, annotation), "tl.constexpr");
}
