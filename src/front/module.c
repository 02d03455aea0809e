/* Parses a file and lists its global names. They are evaluated only when a kernel reads them. */
#include "front/module.h"

#include "front/module_names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    tw_module *module;
    tw_source source;
} creation;

typedef struct {
    tw_module *module;
    tw_module_file *file;
} listing;

static tw_global *add_global(const listing *list, const char *name, const tw_node *node,
                             const tw_module_condition *condition)
{
    tw_compiler *c = &list->module->arena;
    tw_global *global = TW_NEW(c, tw_global);
    *global = (tw_global){
        .name = name,
        .file = list->file,
        .node = node,
        .order = list->module->globals.count,
        .condition = condition,
        .previous = tw_map_get(&list->file->latest, name, strlen(name)),
    };
    tw_map_put(c, &list->file->latest, name, strlen(name), global);
    TW_PUSH(c, &list->module->globals, global);
    return global;
}

static void add_targets(const listing *list, const tw_node *target, const tw_node *statement,
                        const tw_module_condition *condition)
{
    if (target->kind == TW_NODE_NAME)
        add_global(list, target->text, statement, condition)->slot = target->slot;
    if (target->kind == TW_NODE_STARRED)
        add_targets(list, target->first, statement, condition);
    for (int i = 0; target->kind == TW_NODE_TUPLE && i < target->items.count; i++)
        add_targets(list, target->items.items[i], statement, condition);
}

static const tw_module_condition *add_condition(const listing *list, tw_module_condition condition)
{
    return TW_COPY_ARRAY(&list->module->arena, tw_module_condition, &condition, 1);
}

static void add_block(const listing *list, const tw_nodes *block,
                      const tw_module_condition *condition);

/* An `elif` is followed without recursion, since a chain of them may be long. */
static void add_branches(const listing *list, const tw_node *node, const tw_module_condition *outer)
{
    for (;; node = node->others.items[0]) {
        const tw_global *scope = add_global(list, "", node, outer);
        const tw_node *test = node->kind == TW_NODE_IF ? node->first : NULL;
        tw_module_condition condition = {test, true, scope, outer};
        const tw_module_condition *inside = add_condition(list, condition);
        if (node->kind == TW_NODE_FOR)
            add_targets(list, node->first, node, inside);
        add_block(list, &node->items, inside);
        condition.expected = false;
        outer = add_condition(list, condition);
        if (node->others.count != 1 || node->others.items[0]->kind != TW_NODE_IF)
            break;
    }
    add_block(list, &node->others, outer);
}

static void add_statement(const listing *list, const tw_node *node,
                          const tw_module_condition *condition)
{
    switch (node->kind) {
    case TW_NODE_DEF:
        if (tw_module_jit_decorator(add_global(list, node->text, node, condition)))
            list->file->uses_jit = true;
        break;
    case TW_NODE_CLASS:
        add_global(list, node->text, node, condition);
        break;
    case TW_NODE_IMPORT:
        for (int i = 0; i < node->items.count; i++)
            add_global(list, node->items.items[i]->text, node->items.items[i], condition);
        break;
    case TW_NODE_ASSIGN:
        for (int i = 0; i < node->items.count; i++)
            add_targets(list, node->items.items[i], node, condition);
        break;
    case TW_NODE_ANNOTATED:
    case TW_NODE_AUGMENTED:
        if (node->kind == TW_NODE_AUGMENTED || node->third)
            add_targets(list, node->first, node, condition);
        break;
    case TW_NODE_IF:
    case TW_NODE_FOR:
    case TW_NODE_WHILE:
        add_branches(list, node, condition);
        break;
    case TW_NODE_TRY:
    case TW_NODE_UNSUPPORTED:
        add_block(list, &node->items, condition);
        break;
    default:
        break;
    }
}

static void add_block(const listing *list, const tw_nodes *block,
                      const tw_module_condition *condition)
{
    for (int i = 0; i < block->count; i++)
        add_statement(list, block->items[i], condition);
}

void tw_module_parse(tw_module *module, tw_module_file *file, const tw_source *source)
{
    file->tree = tw_source_parse(&module->arena, source);
    add_block(&(listing){module, file}, &file->tree->statements, NULL);
}

tw_module *tw_module_new(void)
{
    tw_module *module = calloc(1, sizeof *module);
    if (module) {
        atomic_init(&module->references, 1);
        tw_module_host_init(module);
    }
    return module;
}

tw_status tw_module_fill(tw_module *module, void (*work)(tw_compiler *c, void *data), void *data,
                         tw_module **result)
{
    tw_status status = module ? tw_compiler_run(&module->arena, work, data) : tw_fail_memory();
    if (status == TW_OK)
        *result = module;
    else
        tw_module_release(module);
    return status;
}

static void parse_text(tw_compiler *c, void *data)
{
    (void)c;
    creation *job = data;
    tw_module_parse(job->module, &job->module->first, &job->source);
}

tw_status tw_module_create(const char *file, const char *text, size_t size, tw_module **module)
{
    if (!module)
        return tw_fail(TW_ERROR_VALUE, "tw_module_create needs a place for its result, not NULL");
    *module = NULL;
    if (!text && size)
        return tw_fail(TW_ERROR_VALUE, "tw_module_create needs source text, not NULL");
    creation job = {tw_module_new(), {text, size, file, .first_line = 1}};
    return tw_module_fill(job.module, parse_text, &job, module);
}

void tw_module_retain(tw_module *module)
{
    if (module)
        atomic_fetch_add(&module->references, 1);
}

void tw_module_release(tw_module *module)
{
    if (!module || atomic_fetch_sub(&module->references, 1) != 1)
        return;
    tw_compiler_free(&module->arena);
    free(module);
}

static bool names_jit(const tw_module_file *file, const tw_node *node)
{
    if (node->kind == TW_NODE_NAME) {
        const tw_global *global = tw_map_get(&file->latest, node->text, strlen(node->text));
        if (global && global->node->kind == TW_NODE_ALIAS && global->node->items.count)
            node = global->node->items.items[global->node->items.count - 1];
    }
    return (node->kind == TW_NODE_NAME || node->kind == TW_NODE_ATTRIBUTE) &&
           strcmp(node->text, "jit") == 0;
}

const tw_node *tw_module_jit_decorator(const tw_global *function)
{
    const tw_nodes *decorators = &function->node->first->items;
    for (int i = 0; i < decorators->count; i++) {
        const tw_node *decorator = decorators->items[i];
        if (names_jit(function->file,
                      decorator->kind == TW_NODE_CALL ? decorator->first : decorator))
            return decorator;
    }
    return NULL;
}

bool tw_module_is_kernel(const tw_global *global)
{
    if (global->node->kind != TW_NODE_DEF)
        return false;
    return global->file->uses_jit ? tw_module_jit_decorator(global) != NULL
                                  : !global->node->first->items.count;
}

_Noreturn static void fail_unknown_kernel(tw_compiler *c, const tw_module *module, const char *name)
{
    tw_text known = {.c = c};
    for (int i = 0; i < module->globals.count; i++) {
        const tw_global *global = module->globals.items[i];
        if (global->file == &module->first && tw_module_is_kernel(global))
            tw_text_printf(&known, "%s%s", known.size ? ", " : "it has ", global->name);
    }
    tw_status_raise(c, TW_ERROR_VALUE, NULL, "%s has no kernel named '%s'; %s",
                    module->first.tree->source.file, name,
                    known.size ? tw_text_string(&known) : "define one with @triton.jit");
}

static void read_annotation(tw_module_reader *reader, const tw_global *kernel, const tw_node *node,
                            tw_module_parameter *parameter)
{
    if (node->kind == TW_NODE_JOINED) {
        const char *text = tw_module_evaluate(reader, kernel, node)->text;
        const char *last = strrchr(text, '.') ? strrchr(text, '.') + 1 : text;
        parameter->is_constexpr = strstr(text, "constexpr") != NULL;
        parameter->is_const = strcmp(last, "const") == 0;
        parameter->has_dtype = tw_dtype_from_name(last, false, &parameter->dtype) ||
                               tw_dtype_parse(last, strlen(last), &parameter->dtype);
        parameter->has_dtype &= parameter->dtype != TW_POINTER;
        return;
    }
    const tw_node *root = node;
    while (root->kind == TW_NODE_ATTRIBUTE)
        root = root->first;
    if (root->kind != TW_NODE_NAME ||
        tw_module_evaluate(reader, kernel, root)->kind == TW_OBJECT_FOREIGN)
        return;
    tw_ref annotation = tw_module_evaluate(reader, kernel, node);
    parameter->is_constexpr = tw_object_is_builtin(annotation, "tl.constexpr");
    parameter->is_const = tw_object_is_builtin(annotation, "tl.const");
    if (annotation->kind == TW_OBJECT_TYPE && !annotation->type.element.pointer_depth) {
        parameter->has_dtype = true;
        parameter->dtype = annotation->type.element.dtype;
    }
}

/* Whether the option of `triton.jit(...)` lists the parameter, by name or by position. */
static bool is_listed(tw_module_reader *reader, const tw_global *kernel, const char *option,
                      int position)
{
    const tw_node *decorator = tw_module_jit_decorator(kernel);
    for (int i = 0; decorator && i < decorator->items.count; i++) {
        const tw_node *argument = decorator->items.items[i];
        if (argument->kind != TW_NODE_KEYWORD || strcmp(argument->text, option) != 0)
            continue;
        tw_ref listed = tw_module_evaluate(reader, kernel, argument->first);
        for (int j = 0; listed->kind == TW_OBJECT_TUPLE && j < listed->count; j++) {
            tw_ref item = listed->items[j];
            if (tw_object_is_text(item, kernel->node->others.items[position]->text) ||
                (item->kind == TW_OBJECT_INT && item->integer == position))
                return true;
        }
    }
    return false;
}

static tw_module_parameter read_parameter(tw_module_reader *reader, const tw_global *kernel,
                                          int position)
{
    const tw_node *node = kernel->node->others.items[position];
    if (node->detail == TW_ROLE_REST || node->detail == TW_ROLE_REST_KEYWORDS) {
        tw_loc loc = tw_source_locate(&kernel->file->tree->source, node->position);
        tw_error_raise(reader->front.c, &loc,
                       "a kernel that is launched cannot take `*%s`; name each parameter",
                       node->text);
    }
    tw_module_parameter parameter = {
        .name = node->text,
        .has_default = node->second != NULL,
        .do_not_specialize = is_listed(reader, kernel, "do_not_specialize", position),
        .do_not_specialize_on_alignment =
            is_listed(reader, kernel, "do_not_specialize_on_alignment", position),
        .is_positional_only = node->detail == TW_ROLE_POSITIONAL_ONLY,
        .is_keyword_only = node->detail == TW_ROLE_KEYWORD_ONLY,
    };
    if (node->first)
        read_annotation(reader, kernel, node->first, &parameter);
    if (node->second)
        parameter.default_value =
            tw_host_export(&reader->front, tw_module_evaluate(reader, kernel, node->second));
    return parameter;
}

const tw_module_kernel *tw_module_find(tw_compiler *c, tw_module *module, const char *name)
{
    tw_module_reader *reader = TW_NEW(c, tw_module_reader);
    tw_module_reader_init(reader, c, module);
    const tw_global *global = *name ? tw_module_resolve(reader, &module->first, NULL, name) : NULL;
    if (!global || !tw_module_is_kernel(global))
        fail_unknown_kernel(c, module, name);
    int count = global->node->others.count;
    tw_module_parameter *parameters = TW_NEW_ARRAY(c, tw_module_parameter, count);
    for (int i = 0; i < count; i++)
        parameters[i] = read_parameter(reader, global, i);
    tw_module_kernel kernel = {global->name, &module->host, (void *)global, parameters, count};
    return TW_COPY_ARRAY(c, tw_module_kernel, &kernel, 1);
}
