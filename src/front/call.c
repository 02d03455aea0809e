/* Calls: matching arguments to parameters, and inlining functions. */
#include "front/builtin.h"
#include "front/prelude.h"

#include <string.h>

void tw_arguments_add(tw_front *f, tw_arguments *arguments, const char *name, tw_ref value)
{
    TW_PUSH(f->c, &arguments->values, value);
    TW_PUSH(f->c, &arguments->names, name);
}

_Noreturn static void fail_keyword(tw_front *f, const char *callee, const char *name,
                                   const tw_formal *formals, int count)
{
    tw_text known = {.c = f->c};
    for (int i = 0; i < count; i++)
        tw_text_printf(&known, "%s%.*s", i ? ", " : "", (int)formals[i].size, formals[i].name);
    tw_front_fail(f, "%s has no keyword `%s`; its parameters are (%s)", callee, name,
                  tw_text_string(&known));
}

static int find_keyword(const char *name, const tw_formal *formals, int count)
{
    for (int i = 0; i < count; i++) {
        const tw_formal *formal = &formals[i];
        if ((formal->role == TW_ROLE_ORDINARY || formal->role == TW_ROLE_KEYWORD_ONLY) &&
            strncmp(formal->name, name, formal->size) == 0 && !name[formal->size])
            return i;
    }
    return -1;
}

static void bind_positional(tw_front *f, const char *callee, const tw_arguments *arguments,
                            const tw_formal *formals, int count, tw_ref *bound)
{
    int next = 0;
    tw_refs rest = {0};
    for (int i = 0; i < arguments->values.count; i++) {
        if (arguments->names.items[i])
            continue;
        if (next < count && formals[next].role <= TW_ROLE_POSITIONAL_ONLY)
            bound[next++] = arguments->values.items[i];
        else
            TW_PUSH(f->c, &rest, arguments->values.items[i]);
    }
    for (int i = next; i < count; i++) {
        if (formals[i].role == TW_ROLE_REST) {
            bound[i] = tw_object_tuple(f, rest.items, rest.count);
            return;
        }
    }
    if (rest.count)
        tw_front_fail(f, "%s takes at most %d positional arguments but was given %d", callee, next,
                      next + rest.count);
}

void tw_arguments_bind(tw_front *f, const char *callee, const tw_arguments *arguments,
                       const tw_formal *formals, int count, tw_ref *bound)
{
    bind_positional(f, callee, arguments, formals, count, bound);
    for (int i = 0; i < arguments->values.count; i++) {
        const char *name = arguments->names.items[i];
        if (!name)
            continue;
        tw_front_spend(f, count);
        int position = find_keyword(name, formals, count);
        if (position < 0)
            fail_keyword(f, callee, name, formals, count);
        if (bound[position])
            tw_front_fail(f, "%s was given `%s` twice; pass it once", callee, name);
        bound[position] = arguments->values.items[i];
    }
}

tw_definition *tw_definition_new(tw_front *f, const tw_tree *tree, const tw_node *node)
{
    tw_definition *definition = TW_NEW(f->c, tw_definition);
    definition->tree = tree;
    definition->node = node;
    definition->name = node->kind == TW_NODE_DEF ? node->text : "<module>";
    definition->globals = TW_NEW_ARRAY(f->c, tw_ref, tree->names.count);
    return definition;
}

tw_frame *tw_frame_enter(tw_front *f, tw_definition *definition)
{
    int name_count = definition->tree->names.count;
    tw_front_spend(f, name_count / 4);
    tw_frame *outer = f->frame;
    tw_frame *frame = TW_NEW(f->c, tw_frame);
    frame->definition = definition;
    frame->call = f->b.loc;
    frame->outer = outer;
    if (definition->entry)
        frame->entry_point =
            outer && outer->entry_point ? outer->entry_point : definition->entry->name;
    frame->variable_count = TW_STATE_COUNT + name_count;
    frame->variables = TW_NEW_ARRAY(f->c, tw_ref, frame->variable_count);
    for (int i = 0; i < TW_STATE_COUNT; i++)
        frame->variables[i] = i < TW_STATE_RESULT ? &tw_false : &tw_unset;
    frame->is_declared = TW_NEW_ARRAY(f->c, bool, name_count);
    frame->varies = TW_NEW_ARRAY(f->c, bool, name_count);
    f->frame = frame;
    return outer;
}

static void leave_frame(tw_front *f, tw_frame *outer)
{
    f->b.loc = f->frame->call;
    f->frame = outer;
}

tw_ref tw_definition_assigned(tw_front *f, tw_definition *definition, int slot)
{
    tw_frame *outer = tw_frame_enter(f, definition);
    tw_node *statement = (tw_node *)definition->node;
    f->frame->keeps_constants = true;
    tw_run_block(f, &(tw_nodes){.items = &statement, .count = 1});
    tw_ref value = *tw_variable(f, slot);
    leave_frame(f, outer);
    return value;
}

/* As in Triton, a path that ends without `return` shares the result of the paths that have one. */
static tw_ref function_result(tw_front *f)
{
    tw_ref result = f->frame->variables[TW_STATE_RESULT];
    const tw_definition *definition = f->frame->definition;
    bool is_kernel = !f->frame->call && !definition->entry;
    if (result->kind == TW_OBJECT_UNSET || is_kernel)
        return &tw_none;
    if (result->kind != TW_OBJECT_UNUSABLE)
        return result;
    tw_front_locate(f, definition->node);
    tw_front_fail(f, "Return type mismatch: the result of %s %s", definition->name, result->text);
}

tw_ref tw_definition_run(tw_front *f, tw_definition *definition, const tw_ref *values)
{
    if (++f->call_depth > TW_MAX_CALL_DEPTH)
        tw_front_refuse(f, "calls nest more than %d deep; recursion must end on a tl.constexpr",
                        TW_MAX_CALL_DEPTH);
    tw_frame *outer = tw_frame_enter(f, definition);
    const tw_nodes *parameters = &definition->node->others;
    for (int i = 0; i < parameters->count; i++)
        *tw_variable(f, parameters->items[i]->slot) = values[i];
    tw_front_locate(f, definition->node);
    tw_run_block(f, &definition->node->items);
    tw_ref result = function_result(f);
    leave_frame(f, outer);
    f->call_depth--;
    return result;
}

static tw_ref default_value(tw_front *f, tw_definition *definition, const tw_node *parameter)
{
    if (!definition->entry)
        return tw_host_default(f, definition->handle, parameter->text);
    tw_frame *outer = tw_frame_enter(f, definition);
    tw_ref value = tw_evaluate(f, parameter->second);
    leave_frame(f, outer);
    return value;
}

static tw_ref call_function(tw_front *f, tw_definition *definition, const tw_arguments *arguments)
{
    const tw_nodes *parameters = &definition->node->others;
    const char *name = definition->entry ? definition->entry->name : definition->name;
    tw_formal *formals = TW_NEW_ARRAY(f->c, tw_formal, parameters->count);
    tw_ref *values = TW_NEW_ARRAY(f->c, tw_ref, parameters->count);
    for (int i = 0; i < parameters->count; i++) {
        const tw_node *parameter = parameters->items[i];
        formals[i] = (tw_formal){parameter->text, strlen(parameter->text),
                                 (tw_parameter_role)parameter->detail};
        if (formals[i].role == TW_ROLE_REST_KEYWORDS)
            tw_front_fail(f, "%s takes `**%s`, which a kernel cannot; name each parameter", name,
                          parameter->text);
    }
    tw_arguments_bind(f, name, arguments, formals, parameters->count, values);
    for (int i = 0; i < parameters->count; i++) {
        if (!values[i] && !parameters->items[i]->second)
            tw_front_fail(f, "%s is missing its argument `%s`", name, formals[i].name);
        if (!values[i])
            values[i] = default_value(f, definition, parameters->items[i]);
    }
    return tw_definition_run(f, definition, values);
}

static tw_ref call_method(tw_front *f, tw_ref method, const tw_arguments *arguments)
{
    tw_arguments all = {0};
    tw_arguments_add(f, &all, NULL, method->items[1]);
    for (int i = 0; i < arguments->values.count; i++)
        tw_arguments_add(f, &all, arguments->names.items[i], arguments->values.items[i]);
    return tw_call_object(f, method->items[0], &all);
}

tw_ref tw_call_object(tw_front *f, tw_ref callee, const tw_arguments *arguments)
{
    switch (callee->kind) {
    case TW_OBJECT_BUILTIN:
        return tw_builtin_call(f, callee->builtin, arguments);
    case TW_OBJECT_FUNCTION:
        return call_function(f, callee->definition, arguments);
    case TW_OBJECT_METHOD:
        return call_method(f, callee, arguments);
    case TW_OBJECT_RECORD:
        return tw_call_object(f, tw_member(f, callee, "__call__"), arguments);
    case TW_OBJECT_FOREIGN:
        return tw_host_call(f, callee, arguments);
    default:
        tw_front_fail(f, "%s cannot be called; %s", tw_object_describe(f, callee),
                      callee->kind == TW_OBJECT_TYPE ? "convert a value with tl.cast(value, dtype)"
                                                     : "only functions can");
    }
}

tw_ref tw_call_positional(tw_front *f, tw_ref callee, const tw_ref *values, int count)
{
    tw_arguments arguments = {0};
    for (int i = 0; i < count; i++)
        tw_arguments_add(f, &arguments, NULL, values[i]);
    return tw_call_object(f, callee, &arguments);
}
