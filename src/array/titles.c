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
    {"add", "sum"},         {"add_parts", "sum"},  {"multiply", "prod"}, {"multiply_parts", "prod"},
    {"maximum", "max"},     {"greatest", "max"},   {"minimum", "min"},   {"least", "min"},
    {"logical_and", "all"}, {"logical_or", "any"},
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

static const char *fold_title(tw_compiler *c, const tw_kernel *kernel, const tw_binding *bindings,
                              const char *name)
{
    const char *combiner =
        renamed(functions_in(c, kernel, bindings, "COMBINE"), combiners, TW_COUNT_OF(combiners));
    const char *finish = functions_in(c, kernel, bindings, "FINISH");
    if (strcmp(name, "scan") == 0)
        return tw_format(c, "cumulative_%s", combiner);
    if (strcmp(name, "find") == 0)
        return tw_format(c, "arg%s", combiner);
    if (*finish)
        return strcmp(finish, "quotient") == 0 ? "mean" : "std";
    return combiner;
}

static const char *title_of(tw_compiler *c, const tw_kernel *kernel, const tw_binding *bindings)
{
    const tw_library_function *own = function_of(kernel->function);
    if (!own)
        return kernel->name;
    const char *steps = functions_in(c, kernel, bindings, "STEPS");
    if (strcmp(own->file, "matmul") == 0)
        return "array.matmul";
    if (strcmp(own->name, "evaluate") == 0) {
        return kernel->owner ? tw_format(c, "array.map(%s)", kernel->owner->name)
                             : tw_format(c, "array.%s", *steps ? steps : "assign");
    }
    const char *title =
        tw_format(c, "%s.%s", renamed(own->file, families, TW_COUNT_OF(families)), own->name);
    if (strcmp(own->file, "fold") == 0)
        title = fold_title(c, kernel, bindings, own->name);
    else if (strcmp(own->file, "elementwise") == 0)
        title = own->name;
    return *steps ? tw_format(c, "array.%s(%s)", title, steps) : tw_format(c, "array.%s", title);
}

void tw_titles_enrol(tw_library_function *function, tw_kernel *kernel)
{
    kernel->title_of = title_of;
    int place = atomic_fetch_add(&enrolled_count, 1);
    if (place < MOST_FUNCTIONS)
        atomic_store(&enrolled[place], function);
}
