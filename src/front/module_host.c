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
    tw_definition *definition = tw_definition_new(&reader->front, scope->file->tree, scope->node);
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

/* A line of the first file needs no file name. */
static const char *describe_line(const tw_module_reader *reader, const tw_global *global)
{
    bool is_first = global->file == &reader->module->first;
    return tw_format(reader->front.c, "line %d%s%s", global->node->position.line + 1,
                     is_first ? "" : " of ", is_first ? "" : global->file->tree->source.file);
}

static bool is_outside_import(const tw_global *global)
{
    return global->node->kind == TW_NODE_ALIAS && !global->imported && !global->imported_from;
}

static const tw_global *find_binding(tw_module_reader *reader, const tw_module_file *file,
                                     const tw_global *scope, const char *name)
{
    if (file->failure)
        tw_front_fail(&reader->front, "`%s` comes from a file that cannot be used:\n%s", name,
                      file->failure);
    const tw_global *global = tw_map_get(&file->latest, name, strlen(name));
    for (; global; global = global->previous) {
        tw_front_spend(&reader->front, 1);
        reach reached = is_visible(global, scope) ? decide(reader, global->condition) : SKIPPED;
        if (reached == SKIPPED)
            continue;
        /* Imports of a library under a condition choose among homes of one thing. */
        if (reached == RUN || is_outside_import(global) || !global->previous)
            return global;
        tw_front_fail(&reader->front,
                      "`%s` is set on %s under a condition that needs Python; set it once, or "
                      "pass it as an argument",
                      name, describe_line(reader, global));
    }
    return NULL;
}

static const tw_global *resolve(tw_module_reader *reader, const tw_module_file *file,
                                const tw_global *scope, const char *name, int depth);

static const tw_global *find_origin(tw_module_reader *reader, const tw_global *global, int depth)
{
    if (!global || !global->imported_from)
        return global;
    const tw_nodes *path = &global->node->items;
    const tw_global *origin =
        resolve(reader, global->imported_from, NULL, path->items[path->count - 1]->text, depth + 1);
    return origin ? origin : global;
}

/* Whether a later `import *` rebinds a name depends on `__all__`, so the two must agree. */
static const tw_global *resolve(tw_module_reader *reader, const tw_module_file *file,
                                const tw_global *scope, const char *name, int depth)
{
    if (depth > TW_MAX_IMPORT_DEPTH)
        return NULL;
    const tw_global *binding = find_binding(reader, file, scope, name);
    const tw_global *found = find_origin(reader, binding, depth);
    const tw_global *star = tw_map_get(&file->latest, "*", 1);
    for (; star && (!binding || star->order > binding->order); star = star->previous) {
        tw_front_spend(&reader->front, 1);
        if (!star->imported || !is_visible(star, scope) ||
            decide(reader, star->condition) == SKIPPED)
            continue;
        const tw_global *other = resolve(reader, star->imported, NULL, name, depth + 1);
        /* Every file imports Triton for itself, which is no disagreement. */
        if (other && found && other != found &&
            !(is_outside_import(other) && is_outside_import(found)))
            tw_front_fail(&reader->front,
                          "`%s` has more than one meaning, through the `import *` on %s; import by "
                          "name instead",
                          name, describe_line(reader, star));
        found = found ? found : other;
    }
    return found;
}

const tw_global *tw_module_resolve(tw_module_reader *reader, const tw_module_file *file,
                                   const tw_global *scope, const char *name)
{
    return resolve(reader, file, scope, name, 0);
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

/* Libraries choose among definitions by the environment, which we can read as Python would. The
   rest of `os` stays opaque. */
static tw_ref environment_reader(tw_front *f, const tw_global *global, const char *attribute)
{
    static const tw_object environment = {TW_OBJECT_NAMESPACE, .text = "environ"};
    const tw_nodes *path = &global->node->items;
    if (!is_outside_import(global) || path->count != (attribute ? 1 : 2) ||
        strcmp(path->items[0]->text, "os") != 0)
        return NULL;
    const char *name = attribute ? attribute : path->items[1]->text;
    if (strcmp(name, "getenv") == 0)
        return tw_member(f, &environment, "get");
    return strcmp(name, "environ") == 0 ? &environment : NULL;
}

static tw_ref global_value(tw_module_reader *reader, const tw_global *global)
{
    tw_front *f = &reader->front;
    const tw_node *node = global->node;
    if (tw_module_is_kernel(global))
        return tw_host_function(f, (void *)global);
    if (node->kind == TW_NODE_ASSIGN || node->kind == TW_NODE_ANNOTATED ||
        node->kind == TW_NODE_AUGMENTED)
        return require_constant(f, tw_definition_assigned(f, define(reader, global), global->slot));
    tw_ref imported = node->kind == TW_NODE_ALIAS ? follow_import(f, node) : NULL;
    imported = imported ? imported : environment_reader(f, global, NULL);
    return imported ? imported : opaque(f, global);
}

static tw_ref find_unbound(tw_module_reader *reader, const tw_module_file *file, const char *name)
{
    tw_front *f = &reader->front;
    const tw_global *star = tw_map_get(&file->latest, "*", 1);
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

static void answer_with(question *q, const tw_global *global)
{
    tw_module_reader *reader = q->reader;
    q->found = true;
    if (tw_module_is_kernel(global)) {
        q->result = (tw_arg){TW_ARG_FUNCTION, .as.handle = (void *)global};
        return;
    }
    if (!reader->values[global->order])
        reader->values[global->order] = global_value(reader, global);
    q->result = tw_host_export(&reader->front, reader->values[global->order]);
}

static void answer_lookup(tw_compiler *c, void *data)
{
    (void)c;
    question *q = data;
    const tw_global *global = tw_module_resolve(q->reader, q->scope->file, q->scope, q->name);
    if (global) {
        answer_with(q, global);
        return;
    }
    tw_ref value = find_unbound(q->reader, q->scope->file, q->name);
    q->found = value != NULL;
    if (value)
        q->result = tw_host_export(&q->reader->front, value);
}

static void answer_member(tw_compiler *c, void *data)
{
    (void)c;
    question *q = data;
    const tw_global *global = tw_module_resolve(q->reader, q->scope->imported, NULL, q->name);
    if (global)
        answer_with(q, global);
}

static void answer_environment(tw_compiler *c, void *data)
{
    (void)c;
    question *q = data;
    tw_ref value = environment_reader(&q->reader->front, q->scope, q->name);
    q->found = value != NULL;
    if (value)
        q->result = tw_host_export(&q->reader->front, value);
}

static tw_status ask_for_name(question q, void (*answer)(tw_compiler *c, void *data), bool *found,
                              tw_arg *result)
{
    bool is_outermost = !q.reader->front.frame;
    tw_status status = ask(&q, answer);
    *found = q.found;
    *result = q.result;
    const tw_error *error = tw_last_error();
    if (status == TW_OK || !is_outermost || !error->line)
        return status;
    bool is_near = strcmp(error->file, q.scope->file->tree->source.file) == 0;
    return tw_fail(status, "`%s` has no compile-time value, since on line %d%s%s %s", q.name,
                   error->line, is_near ? "" : " of ", is_near ? "" : error->file, error->reason);
}

static tw_status host_lookup(void *state, void *function, const char *name, bool *found,
                             tw_arg *result)
{
    return ask_for_name((question){state, function, .name = name}, answer_lookup, found, result);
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
    (void)state;
    const tw_source *whole = &((const tw_global *)function)->file->tree->source;
    const tw_node *node = ((const tw_global *)function)->node;
    *source = (tw_source){
        .text = node->source.begin,
        .size = (size_t)(node->source.end - node->source.begin),
        .file = whole->file,
        .first_line = whole->first_line + node->position.line,
    };
    return TW_OK;
}

static void raise_refusal(tw_compiler *c, void *data)
{
    const question *q = data;
    tw_error_raise(c, NULL,
                   "`%s` (%s) needs Python, which is not running; use a @triton.jit function, "
                   "a constant or an argument",
                   q->scope->name, describe_line(q->reader, q->scope));
}

static tw_status refuse(tw_module_reader *reader, const tw_global *global)
{
    return ask(&(question){.reader = reader, .scope = global}, raise_refusal);
}

static tw_status host_attribute(void *state, void *object, const char *name, bool *found,
                                tw_arg *result)
{
    const tw_global *global = object;
    question q = {state, global, .name = name};
    if (global->imported)
        return ask_for_name(q, answer_member, found, result);
    tw_status status = ask_for_name(q, answer_environment, found, result);
    if (status != TW_OK || *found)
        return status;
    return tw_module_is_kernel(global) ? TW_OK : refuse(state, global);
}

static tw_status host_call(void *state, void *object, const tw_arg *args, const char *const *names,
                           size_t count, tw_arg *result)
{
    (void)args;
    (void)names;
    (void)count;
    (void)result;
    return refuse(state, object);
}

static tw_status host_operate(void *state, const char *name, const tw_arg *args, size_t count,
                              tw_arg *result)
{
    (void)name;
    (void)result;
    for (size_t i = 0; i < count; i++) {
        if (args[i].kind == TW_ARG_OBJECT)
            return refuse(state, args[i].as.handle);
    }
    return tw_fail(TW_ERROR_COMPILE, "this attribute needs Python, which is not running; pass "
                                     "its result as a constant");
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
