/* Calls to the host, and the conversion of values that cross to it and back. */
#include "front/builtin.h"
#include "front/prelude.h"

#include <stdio.h>
#include <string.h>

static void check(tw_front *f, tw_status status)
{
    if (status == TW_ERROR_MEMORY)
        tw_status_rethrow(f->c, status);
    if (status != TW_OK)
        tw_status_raise(f->c, status, f->b.loc, "%s", tw_last_error()->reason);
}

tw_ref tw_host_function(tw_front *f, void *handle)
{
    tw_object *function = tw_map_get(&f->functions, &handle, sizeof handle);
    if (function)
        return function;
    tw_source source = {0};
    check(f, f->host->source(f->host_state, handle, &source));
    const tw_tree *tree = tw_source_parse(f->c, &source);
    const tw_node *node = tree->statements.count ? tree->statements.items[0] : NULL;
    if (!node || node->kind != TW_NODE_DEF) {
        tw_loc loc = tw_source_locate(&tree->source, node ? node->position : (tw_position){0});
        bool is_explained = node && node->kind == TW_NODE_UNSUPPORTED;
        tw_error_raise(f->c, &loc, "%s",
                       is_explained ? node->text : "a kernel's source must be one `def`");
    }
    function = tw_object_new(f, TW_OBJECT_FUNCTION);
    function->definition = tw_definition_new(f, tree, node);
    function->definition->handle = handle;
    tw_map_put(f->c, &f->functions, &handle, sizeof handle, function);
    return function;
}

static tw_ref import_builtin(tw_front *f, const char *text, size_t size)
{
    char *space = tw_arena_string(f->c, text, size);
    char *dot = strchr(space, '.');
    tw_ref builtin = NULL;
    if (dot) {
        *dot = '\0';
        builtin = tw_builtin_find(f, space, dot + 1);
    }
    if (!builtin)
        tw_front_fail(f, "Tilewright has no `%.*s`; write it with other operations", (int)size,
                      text);
    return builtin;
}

static tw_ref import_type(tw_front *f, const tw_arg *arg)
{
    int depth = arg->as.type.pointer_depth;
    if ((unsigned)arg->as.type.dtype >= TW_POINTER || depth < 0 || depth > TW_MAX_TUPLE_DEPTH)
        tw_front_fail(f, "a type argument is out of range; it must name a number or a pointer");
    return tw_object_dtype(f,
                           (tw_element){arg->as.type.dtype, depth, depth && arg->as.type.is_const});
}

static tw_ref import(tw_front *f, const tw_arg *arg, int depth);

static tw_ref import_tuple(tw_front *f, const tw_arg *arg, int depth)
{
    if (depth == TW_MAX_TUPLE_DEPTH || arg->as.tuple.count > TW_MAX_TUPLE_ITEMS)
        tw_front_refuse(f, "a tuple has more than %d items or %d levels; pass a tensor",
                        TW_MAX_TUPLE_ITEMS, TW_MAX_TUPLE_DEPTH);
    int count = (int)arg->as.tuple.count;
    tw_ref *items = TW_NEW_ARRAY(f->c, tw_ref, count);
    for (int i = 0; i < count; i++)
        items[i] = import(f, &arg->as.tuple.items[i], depth + 1);
    return tw_record_or_tuple(f, items, count, arg->as.tuple.fields);
}

static tw_ref import(tw_front *f, const tw_arg *arg, int depth)
{
    tw_object *foreign = NULL;
    switch (arg->kind) {
    case TW_ARG_NONE:
        return &tw_none;
    case TW_ARG_BOOL:
        return tw_object_bool(arg->as.boolean);
    case TW_ARG_INT:
        return tw_object_int(f, arg->as.integer.high * ((tw_wide)1 << 64) + arg->as.integer.low);
    case TW_ARG_FLOAT:
        return tw_object_float(f, arg->as.real);
    case TW_ARG_STRING:
        return tw_object_string(f, arg->as.string.text, arg->as.string.size);
    case TW_ARG_TYPE:
        return import_type(f, arg);
    case TW_ARG_TUPLE:
        return import_tuple(f, arg, depth);
    case TW_ARG_BUILTIN:
        return import_builtin(f, arg->as.string.text, arg->as.string.size);
    case TW_ARG_FUNCTION:
        return tw_host_function(f, arg->as.handle);
    case TW_ARG_OBJECT:
        foreign = tw_object_new(f, TW_OBJECT_FOREIGN);
        foreign->handle = arg->as.handle;
        return foreign;
    case TW_ARG_TOKEN:
        return arg->as.handle;
    case TW_ARG_BUFFER:
    case TW_ARG_MEMORY:
        break;
    }
    tw_front_fail(f, "an array cannot be a compile-time value; pass it as an ordinary argument");
}

tw_ref tw_host_import(tw_front *f, const tw_arg *arg)
{
    return import(f, arg, 0);
}

static tw_arg *export_all(tw_front *f, const tw_ref *items, int count)
{
    tw_front_spend(f, count);
    tw_arg *args = TW_NEW_ARRAY(f->c, tw_arg, count);
    for (int i = 0; i < count; i++)
        args[i] = tw_host_export(f, items[i]);
    return args;
}

static tw_arg export_builtin(const char *name)
{
    return (tw_arg){TW_ARG_BUILTIN, .as.string = {name, strlen(name)}};
}

tw_arg tw_host_export(tw_front *f, tw_ref x)
{
    tw_arg token = {TW_ARG_TOKEN, .as.handle = (void *)x};
    switch (x->kind) {
    case TW_OBJECT_NONE:
        return (tw_arg){.kind = TW_ARG_NONE};
    case TW_OBJECT_BOOL:
        return (tw_arg){TW_ARG_BOOL, .as.boolean = x->integer != 0};
    case TW_OBJECT_INT:
        return (tw_arg){TW_ARG_INT,
                        .as.integer = {(uint64_t)x->integer, (int64_t)(x->integer >> 64)}};
    case TW_OBJECT_FLOAT:
        return (tw_arg){TW_ARG_FLOAT, .as.real = x->real};
    case TW_OBJECT_STRING:
        return (tw_arg){TW_ARG_STRING, .as.string = {x->text, x->size}};
    case TW_OBJECT_TYPE:
        if (x->type.rank)
            return token;
        tw_element element = x->type.element;
        return (tw_arg){TW_ARG_TYPE,
                        .as.type = {element.dtype, element.pointer_depth, element.is_const}};
    case TW_OBJECT_TUPLE:
    case TW_OBJECT_RECORD:
        return (tw_arg){TW_ARG_TUPLE, .as.tuple = {export_all(f, x->items, x->count),
                                                   (size_t)x->count, x->fields}};
    case TW_OBJECT_BUILTIN:
        return export_builtin(x->builtin->name);
    case TW_OBJECT_FUNCTION:
        if (x->definition->entry)
            return export_builtin(x->definition->entry->name);
        return (tw_arg){TW_ARG_FUNCTION, .as.handle = x->definition->handle};
    case TW_OBJECT_FOREIGN:
        return (tw_arg){TW_ARG_OBJECT, .as.handle = x->handle};
    default:
        return token;
    }
}

tw_ref tw_host_lookup(tw_front *f, void *function, const char *name)
{
    bool found = false;
    tw_arg result = {0};
    check(f, f->host->lookup(f->host_state, function, name, &found, &result));
    return found ? tw_host_import(f, &result) : NULL;
}

tw_ref tw_host_attribute(tw_front *f, tw_ref x, const char *name)
{
    bool found = false;
    tw_arg result = {0};
    check(f, f->host->attribute(f->host_state, x->handle, name, &found, &result));
    return found ? tw_host_import(f, &result) : NULL;
}

tw_ref tw_host_default(tw_front *f, void *function, const char *name)
{
    tw_arg result = {0};
    check(f, f->host->default_value(f->host_state, function, name, &result));
    return tw_host_import(f, &result);
}

tw_ref tw_host_call(tw_front *f, tw_ref callee, const tw_arguments *arguments)
{
    int count = arguments->values.count;
    const tw_arg *args = export_all(f, arguments->values.items, count);
    tw_arg result = {0};
    check(f, f->host->call(f->host_state, callee->handle, args, arguments->names.items,
                           (size_t)count, &result));
    return tw_host_import(f, &result);
}

tw_ref tw_host_operate(tw_front *f, const char *name, tw_ref x, tw_ref y)
{
    int count = y ? 2 : 1;
    const tw_arg *args = export_all(f, (tw_ref[]){x, y}, count);
    tw_arg result = {0};
    check(f, f->host->operate(f->host_state, name, args, (size_t)count, &result));
    return tw_host_import(f, &result);
}

tw_ref tw_host_convert(tw_front *f, const char *name, tw_ref x, tw_object_kind kind)
{
    tw_ref result = tw_host_operate(f, name, x, NULL);
    if (result->kind != kind)
        tw_front_fail(f, "%s() of a Python object gave nothing that a kernel can use", name);
    return result;
}

void tw_host_print(tw_front *f, const char *text)
{
    if (f->has_steps) /* the first evaluation has printed it */
        return;
    if (f->host->print) {
        check(f, f->host->print(f->host_state, text));
        return;
    }
    (void)fputs(text, stdout);
    (void)fflush(stdout);
}
