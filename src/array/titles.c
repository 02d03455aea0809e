/* One generic kernel serves many operations, which its constants tell apart. So a title is worked
   out from those when a variant is compiled, and a launch pays nothing for it. */
#include "array/titles.h"

#include "base/text.h"
#include "runtime/kernel.h"

#include <string.h>

enum {
    MOST_FUNCTIONS = 1024,
    MOST_NAMED_STEPS = 4
};

static _Atomic(tw_library_function *) enrolled[MOST_FUNCTIONS];
static atomic_int enrolled_count;

typedef TW_LIST(const char *) names;

typedef struct {
    const char *from;
    const char *to;
} renaming;

static const renaming families[] = {
    {"drawing", "random"},
    {"poisson", "random"},
    {"masks", "mask"},
    {"merging", "sort"},
    {"ordering", "sort"},
    {"searching", "searchsorted"},
    {"repeating", "repeat"},
    {"indexing", "index"},
    {"solving", "linalg"},
    {"nn_attention", "nn"},
    {"nn_rows", "nn"},
    {"nn_windows", "nn"},
    {"sparse_product", "sparse"},
    {"sparse_structure", "sparse"},
};

static const renaming combiners[] = {
    {"add", "sum"},     {"add_parts", "sum"}, {"multiply", "prod"}, {"multiply_parts", "prod"},
    {"maximum", "max"}, {"greatest", "max"},  {"minimum", "min"},   {"least", "min"},
};

static const renaming logical_combiners[] = {
    {"sum", "any"},
    {"max", "any"},
    {"prod", "all"},
    {"min", "all"},
};

static const char *renamed(const char *name, const renaming *table, int count)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(table[i].from, name) == 0)
            return table[i].to;
    }
    return name;
}

static const tw_library_function *function_of(const void *handle)
{
    for (int i = 0; i < MOST_FUNCTIONS; i++) {
        tw_library_function *function = atomic_load(&enrolled[i]);
        const tw_kernel *kernel = function ? atomic_load(&function->kernel) : NULL;
        if (kernel && kernel->function == handle)
            return function;
    }
    return NULL;
}

/* Leaves out the steps that only convert. */
static void gather_constant(tw_compiler *c, const tw_kernel *kernel, const tw_arg *arg,
                            names *found)
{
    for (size_t i = 0; arg->kind == TW_ARG_TUPLE && i < arg->as.tuple.count; i++)
        gather_constant(c, kernel, &arg->as.tuple.items[i], found);
    if (arg->kind != TW_ARG_FUNCTION)
        return;
    const tw_library_function *function = function_of(arg->as.handle);
    if (!function && kernel->owner)
        TW_PUSH(c, found, kernel->owner->name);
    else if (function && (strcmp(function->file, "recipe") != 0 || !strcmp(function->name, "pick")))
        TW_PUSH(c, found, function->name);
}

static void gather(tw_compiler *c, const tw_kernel *kernel, const tw_binding *binding, names *found)
{
    for (int i = 0; binding->kind == TW_BIND_TUPLE && i < binding->item_count; i++)
        gather(c, kernel, &binding->items[i], found);
    if (binding->kind == TW_BIND_CONSTANT)
        gather_constant(c, kernel, &binding->constant, found);
}

/* The functions in that parameter, joined by "+"; "" for none. */
static const char *functions_in(tw_compiler *c, const tw_kernel *kernel, const tw_binding *bindings,
                                const char *parameter)
{
    names found = {0};
    for (int i = 0; i < kernel->parameter_count; i++) {
        if (strcmp(kernel->parameters[i].name, parameter) == 0)
            gather(c, kernel, &bindings[i], &found);
    }
    tw_text text = {.c = c};
    for (int i = 0; i < found.count && i < MOST_NAMED_STEPS; i++)
        tw_text_printf(&text, "%s%s", i ? "+" : "", found.items[i]);
    if (found.count > MOST_NAMED_STEPS)
        tw_text_printf(&text, "+%d more", found.count - MOST_NAMED_STEPS);
    return tw_text_string(&text);
}

/* How many arrays of an expression have memory, and the dtype of the last, which is its output. */
typedef struct {
    int count;
    tw_dtype last;
} pointers;

static void find_pointers(const tw_binding *binding, pointers *found)
{
    for (int i = 0; binding->kind == TW_BIND_TUPLE && i < binding->item_count; i++)
        find_pointers(&binding->items[i], found);
    if (binding->kind == TW_BIND_RUNTIME && binding->is_pointer)
        *found = (pointers){found->count + 1, binding->dtype};
}

static const char *applied(tw_compiler *c, const char *name, const char *steps)
{
    return *steps ? tw_format(c, "%s(%s)", name, steps) : name;
}

static const char *fold_title(tw_compiler *c, const tw_kernel *kernel, const tw_binding *bindings,
                              const char *name)
{
    const char *steps = functions_in(c, kernel, bindings, "STEPS");
    const char *finish = functions_in(c, kernel, bindings, "FINISH");
    const char *combiner =
        renamed(functions_in(c, kernel, bindings, "COMBINE"), combiners, TW_COUNT_OF(combiners));
    pointers arrays = {0};
    find_pointers(&bindings[0], &arrays);
    if (strcmp(name, "scan") == 0)
        return applied(c, tw_format(c, "cumulative_%s", combiner), steps);
    if (strcmp(name, "find") == 0)
        return applied(c, tw_format(c, "arg%s", combiner), steps);
    if (strcmp(finish, "root_of_quotient") == 0)
        return "std";
    if (*finish)
        return strcmp(steps, "subtract+real+square") == 0 ? "var" : applied(c, "mean", steps);
    if (arrays.last == TW_BOOL)
        combiner = renamed(combiner, logical_combiners, TW_COUNT_OF(logical_combiners));
    return applied(c, combiner, steps);
}

static const char *member_title(tw_compiler *c, const tw_library_function *function)
{
    return tw_format(c, "%s.%s", renamed(function->file, families, TW_COUNT_OF(families)),
                     function->name);
}

/* Creation is an expression too, with no array to read. */
static const char *elementwise_title(tw_compiler *c, const tw_kernel *kernel,
                                     const tw_binding *bindings)
{
    const char *steps = functions_in(c, kernel, bindings, "STEPS");
    if (kernel->owner) {
        const tw_library_function *ours = function_of(kernel->owner->function);
        return ours ? member_title(c, ours) : applied(c, "map", kernel->owner->name);
    }
    if (!*steps)
        return "assign";
    const tw_binding *arrays = &bindings[0];
    bool has_ramps = false;
    for (int i = 0; arrays->kind == TW_BIND_TUPLE && i < arrays->item_count; i++)
        has_ramps |= arrays->items[i].kind == TW_BIND_CONSTANT;
    pointers found = {0};
    find_pointers(arrays, &found);
    return has_ramps && found.count == 1 ? "create" : steps;
}

static const char *title_of(tw_compiler *c, const tw_kernel *kernel, const tw_binding *bindings)
{
    const tw_library_function *own = function_of(kernel->function);
    if (!own)
        return kernel->name;
    const char *title = member_title(c, own);
    if (strcmp(own->file, "matmul") == 0)
        title = "matmul";
    else if (strcmp(own->file, "fold") == 0)
        title = fold_title(c, kernel, bindings, own->name);
    else if (strcmp(own->file, "elementwise") == 0)
        title = strcmp(own->name, "evaluate") == 0 ? elementwise_title(c, kernel, bindings)
                                                   : "index.scatter";
    return tw_format(c, "array.%s", title);
}

void tw_titles_enrol(tw_library_function *function, tw_kernel *kernel)
{
    kernel->title_of = title_of;
    int place = atomic_fetch_add(&enrolled_count, 1);
    if (place < MOST_FUNCTIONS)
        atomic_store(&enrolled[place], function);
}
