/* A module as a host: it answers for globals by evaluating the statements that bind them. Names
   that only Python could give a value are opaque objects, and using one is an error. */
#include "front/builtin.h"
#include "front/module_names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    tw_module_reader reader; /* first, as the host's state is a reader */
    tw_compiler arena;
} session;

/* One callback's work, which runs under a guard of its own so that it can return a status. */
typedef struct {
    tw_module_reader *reader;
    const tw_global *scope;
    const char *name;
    const tw_node *node;
    bool found;
    tw_arg result;
} question;

static tw_status ask(question *q, void (*work)(tw_compiler *c, void *data))
{
    tw_front *f = &q->reader->front;
    tw_frame *frame = f->frame;
    const tw_loc *loc = f->b.loc;
    int depth = f->depth;
    int call_depth = f->call_depth;
    /* A guard costs as much stack as several levels of an expression. */
    f->depth += 2;
    tw_status status = tw_compiler_run(f->c, work, q);
    f->frame = frame;
    f->b.loc = loc;
    f->depth = depth;
    f->call_depth = call_depth;
    return status;
}

void tw_module_reader_init(tw_module_reader *reader, tw_compiler *c, const tw_module *module)
{
    reader->module = module;
    reader->front = tw_front_begin(c, &module->host, reader);
    reader->values = TW_NEW_ARRAY(c, tw_ref, module->globals.count);
}

static tw_definition *define(tw_module_reader *reader, const tw_global *scope)
{
    tw_definition *definition =
        tw_definition_new(&reader->front, reader->module->tree, scope->node);
    definition->handle = (void *)scope;
    return definition;
}

static tw_ref require_constant(tw_front *f, tw_ref value)
{
    if (!value || tw_object_holds_tensor(f, value))
        tw_front_fail(f,
                      "a global or a default must be a constant; make tensors inside the kernel");
    return value;
}

tw_ref tw_module_evaluate(tw_module_reader *reader, const tw_global *scope, const tw_node *node)
{
    tw_front *f = &reader->front;
    /* Any handle but a function's sees only the names bound before it. */
    tw_global *header = TW_COPY_ARRAY(f->c, tw_global, scope, 1);
    header->node = node;
    const tw_loc *loc = f->b.loc;
    tw_frame *outer = tw_frame_enter(f, define(reader, header));
    tw_ref value = require_constant(f, tw_evaluate(f, node));
    f->frame = outer;
    f->b.loc = loc;
    return value;
}

static void answer_test(tw_compiler *c, void *data)
{
    (void)c;
    question *q = data;
    q->found = tw_truth(&q->reader->front, tw_module_evaluate(q->reader, q->scope, q->node));
}

typedef enum {
    SKIPPED,
    UNKNOWN,
    RUN
} reach;

static reach decide(tw_module_reader *reader, const tw_module_condition *condition)
{
    reach result = RUN;
    for (; condition; condition = condition->outer) {
        tw_ref *known = &reader->values[condition->scope->order];
        if (!*known) {
            question q = {reader, condition->scope, .node = condition->test};
            tw_status status = condition->test ? ask(&q, answer_test) : TW_ERROR_HOST;
            if (status == TW_ERROR_MEMORY || status == TW_ERROR_LIMIT)
                tw_status_rethrow(reader->front.c, status);
            *known = status == TW_OK ? tw_object_bool(q.found) : &tw_none;
        }
        tw_front_spend(&reader->front, 1);
        if (*known == tw_object_bool(!condition->expected))
            return SKIPPED;
        result = *known == &tw_none ? UNKNOWN : result;
    }
    return result;
}

static bool is_visible(const tw_global *global, const tw_global *scope)
{
    return !scope || scope->node->kind == TW_NODE_DEF ||
           (global->order < scope->order && global->node != scope->node);
}

const tw_global *tw_module_resolve(tw_module_reader *reader, const tw_global *scope,
                                   const char *name)
{
    const tw_global *global = tw_map_get(&reader->module->latest, name, strlen(name));
    for (; global; global = global->previous) {
        tw_front_spend(&reader->front, 1);
        reach reached = is_visible(global, scope) ? decide(reader, global->condition) : SKIPPED;
        if (reached == SKIPPED)
            continue;
        /* Imports under a condition choose among homes of one thing. */
        if (reached == RUN || global->node->kind == TW_NODE_ALIAS || !global->previous)
            return global;
        tw_front_fail(&reader->front,
                      "`%s` is set on line %d under a condition that needs Python; set it once, or "
                      "pass it as an argument",
                      name, global->node->position.line + 1);
    }
    return NULL;
}

static tw_ref opaque(tw_front *f, const tw_global *global)
{
    tw_object *object = tw_object_new(f, TW_OBJECT_FOREIGN);
    object->handle = (void *)global;
    return object;
}

static tw_ref follow_import(tw_front *f, const tw_node *alias)
{
    tw_ref value = tw_namespace_find(alias->items.items[0]->text);
    for (int i = 1; value && i < alias->items.count; i++)
        value = tw_member_find(f, value, alias->items.items[i]->text);
    return value;
}

static tw_ref global_value(tw_module_reader *reader, const tw_global *global)
{
    tw_front *f = &reader->front;
    const tw_node *node = global->node;
    if (tw_module_is_kernel(reader->module, node))
        return tw_host_function(f, (void *)global);
    if (node->kind == TW_NODE_ASSIGN || node->kind == TW_NODE_ANNOTATED ||
        node->kind == TW_NODE_AUGMENTED)
        return require_constant(f, tw_definition_assigned(f, define(reader, global), global->slot));
    tw_ref imported = node->kind == TW_NODE_ALIAS ? follow_import(f, node) : NULL;
    return imported ? imported : opaque(f, global);
}

static tw_ref find_unbound(tw_module_reader *reader, const char *name)
{
    tw_front *f = &reader->front;
    const tw_global *star = tw_map_get(&reader->module->latest, "*", 1);
    for (; star; star = star->previous) {
        tw_ref space = follow_import(f, star->node);
        tw_ref member = space ? tw_member_find(f, space, name) : NULL;
        if (member)
            return member;
    }
    if (strcmp(name, "tl") == 0)
        return &tw_language_namespace;
    if (strcmp(name, "triton") == 0)
        return tw_namespace_find(name);
    if (strcmp(name, "__name__") == 0)
        return tw_object_text(f, "kernels");
    return tw_builtin_find(f, "builtins", name);
}

static void answer_lookup(tw_compiler *c, void *data)
{
    (void)c;
    question *q = data;
    tw_module_reader *reader = q->reader;
    const tw_global *global = tw_module_resolve(reader, q->scope, q->name);
    q->found = true;
    if (global && tw_module_is_kernel(reader->module, global->node)) {
        q->result = (tw_arg){TW_ARG_FUNCTION, .as.handle = (void *)global};
        return;
    }
    if (global && !reader->values[global->order])
        reader->values[global->order] = global_value(reader, global);
    tw_ref value = global ? reader->values[global->order] : find_unbound(reader, q->name);
    q->found = value != NULL;
    if (value)
        q->result = tw_host_export(&reader->front, value);
}

static tw_status host_lookup(void *state, void *function, const char *name, bool *found,
                             tw_arg *result)
{
    question q = {state, function, .name = name};
    bool is_outermost = !q.reader->front.frame;
    tw_status status = ask(&q, answer_lookup);
    *found = q.found;
    *result = q.result;
    if (status != TW_OK && is_outermost && tw_last_error()->line)
        return tw_fail(status, "`%s` has no compile-time value, since on line %d %s", name,
                       tw_last_error()->line, tw_last_error()->reason);
    return status;
}

static void answer_default(tw_compiler *c, void *data)
{
    question *q = data;
    const tw_nodes *parameters = &q->scope->node->others;
    for (int i = 0; i < parameters->count; i++) {
        const tw_node *parameter = parameters->items[i];
        if (parameter->second && strcmp(parameter->text, q->name) == 0) {
            tw_ref value = tw_module_evaluate(q->reader, q->scope, parameter->second);
            q->result = tw_host_export(&q->reader->front, value);
            return;
        }
    }
    TW_BUG(c, "a default was asked of a parameter that has none");
}

static tw_status host_default(void *state, void *function, const char *name, tw_arg *result)
{
    question q = {state, function, .name = name};
    tw_status status = ask(&q, answer_default);
    *result = q.result;
    return status;
}

static tw_status host_source(void *state, void *function, tw_source *source)
{
    const tw_source *whole = &((tw_module_reader *)state)->module->tree->source;
    const tw_node *node = ((const tw_global *)function)->node;
    *source = (tw_source){
        .text = node->source.begin,
        .size = (size_t)(node->source.end - node->source.begin),
        .file = whole->file,
        .first_line = whole->first_line + node->position.line,
    };
    return TW_OK;
}

static tw_status refuse(const tw_global *global)
{
    return tw_fail(TW_ERROR_COMPILE,
                   "`%s` (line %d) needs Python, which is not running; use a @triton.jit function, "
                   "a constant or an argument",
                   global->name, global->node->position.line + 1);
}

static tw_status host_attribute(void *state, void *object, const char *name, bool *found,
                                tw_arg *result)
{
    const tw_module_reader *reader = state;
    const tw_global *global = object;
    (void)name;
    (void)result;
    *found = false;
    return tw_module_is_kernel(reader->module, global->node) ? TW_OK : refuse(global);
}

static tw_status host_call(void *state, void *object, const tw_arg *args, const char *const *names,
                           size_t count, tw_arg *result)
{
    (void)state;
    (void)args;
    (void)names;
    (void)count;
    (void)result;
    return refuse(object);
}

static tw_status host_operate(void *state, const char *name, const tw_arg *args, size_t count,
                              tw_arg *result)
{
    (void)state;
    (void)name;
    (void)result;
    return refuse(args[args[0].kind == TW_ARG_OBJECT ? 0 : count - 1].as.handle);
}

static void start_session(tw_compiler *c, void *data)
{
    tw_module_reader *reader = data;
    tw_module_reader_init(reader, c, reader->module);
}

static void host_end(void *state)
{
    tw_compiler_free(&((session *)state)->arena);
    free(state);
}

static tw_status host_begin(void *data, void **state)
{
    session *s = calloc(1, sizeof *s);
    if (!s)
        return tw_fail_memory();
    s->reader.module = data;
    tw_status status = tw_compiler_run(&s->arena, start_session, &s->reader);
    if (status == TW_OK)
        *state = s;
    else
        host_end(s);
    return status;
}

void tw_module_host_init(tw_module *module)
{
    module->host = (tw_host){
        .size = sizeof(tw_host),
        .data = module,
        .begin = host_begin,
        .end = host_end,
        .source = host_source,
        .default_value = host_default,
        .lookup = host_lookup,
        .attribute = host_attribute,
        .call = host_call,
        .operate = host_operate,
    };
}
