/* A launch under a tape. Its derivative is that of its kernel, the user's or the library's. */
#include "runtime/match.h"
/* After that, since the TW_MAX_RANK of arrays is a macro, and that of tiles is not. */
#include "array/tape/tape.h"

#include "array/library.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct launch {
    tw_kernel *kernel;
    tw_call call;
    tw_variant **variant;
} launch;

typedef struct operand_list {
    tw_operand *items; /* one for each block */
    int count;
    bool has_plain_buffer;
} operand_list;

/* ---- Running the derivative ---- */

typedef struct mirroring {
    const launch *original;
    const tw_operand *operands;
    int count;
    tw_call call;
} mirroring;

static int find_operand(const tw_operand *operands, int count, const tw_memory *block)
{
    int index = 0;
    while (index < count && operands[index].block != block)
        index++;
    return index;
}

/* The argument with each block's value in its place, or else the argument's shadow. */
static tw_arg mirror(tw_compiler *c, const mirroring *job, tw_arg arg, bool is_shadow)
{
    if (arg.kind == TW_ARG_TUPLE) {
        tw_arg *items = TW_NEW_ARRAY(c, tw_arg, arg.as.tuple.count);
        bool is_empty = true;
        for (size_t i = 0; i < arg.as.tuple.count; i++) {
            items[i] = mirror(c, job, arg.as.tuple.items[i], is_shadow);
            is_empty &= items[i].kind == TW_ARG_NONE;
        }
        arg.as.tuple.items = items;
        if (!is_shadow)
            return arg;
        return is_empty ? tw_arg_none() : tw_arg_tuple(items, arg.as.tuple.count);
    }
    int index = arg.kind == TW_ARG_MEMORY
                    ? find_operand(job->operands, job->count, arg.as.memory.block)
                    : job->count;
    if (index == job->count)
        return is_shadow ? tw_arg_none() : arg;
    const tw_operand *operand = &job->operands[index];
    arg.as.memory.block = is_shadow ? operand->shadow : operand->value;
    if (is_shadow) {
        arg.as.memory.offset = tw_shadow_offset(arg.as.memory.dtype, arg.as.memory.offset);
        arg.as.memory.dtype = tw_shadow_dtype(arg.as.memory.dtype);
        arg.as.memory.read_only = false;
    }
    return arg.as.memory.block ? arg : tw_arg_none();
}

static const char *name_shadow(tw_compiler *c, const char *parameter)
{
    size_t size = strlen(parameter) + sizeof ".shadow";
    char *name = TW_NEW_ARRAY(c, char, size);
    (void)snprintf(name, size, "%s.shadow", parameter);
    return name;
}

static void mirror_call(tw_compiler *c, void *data)
{
    mirroring *job = data;
    const tw_kernel *kernel = job->original->kernel;
    const tw_call *given = &job->original->call;
    tw_matched *matched = TW_NEW(c, tw_matched);
    tw_status status = tw_match_arguments(kernel, given, matched);
    if (status != TW_OK)
        tw_status_rethrow(c, status);
    size_t added = (size_t)kernel->parameter_count;
    tw_arg *args = TW_NEW_ARRAY(c, tw_arg, given->count + added);
    const char **names = TW_NEW_ARRAY(c, const char *, given->name_count + added);
    for (size_t i = 0; i < given->count; i++)
        args[i] = mirror(c, job, given->args[i], false);
    for (size_t i = 0; i < given->name_count; i++)
        names[i] = given->names[i];
    job->call = *given;
    job->call.args = args;
    job->call.names = names;
    for (int i = 0; i < kernel->parameter_count; i++) {
        tw_arg shadow = mirror(c, job, *matched->values[i], true);
        if (shadow.kind == TW_ARG_NONE)
            continue;
        args[job->call.count++] = shadow;
        names[job->call.name_count++] = name_shadow(c, kernel->parameters[i].name);
    }
}

static tw_status call_derived(const launch *original, tw_derivative_mode mode,
                              const tw_operand *operands, int count)
{
    mirroring job = {.original = original, .operands = operands, .count = count};
    tw_compiler arena = {0};
    tw_kernel *derived = NULL;
    tw_status status = tw_compiler_run(&arena, mirror_call, &job);
    if (status == TW_OK)
        status = tw_kernel_derive(original->kernel, mode, &derived);
    if (status == TW_OK)
        status = tw_kernel_call(derived, &job.call, NULL);
    tw_kernel_release(derived);
    tw_compiler_free(&arena);
    return status;
}

static bool lacks_shadow(const tw_operand *operand)
{
    return !operand->shadow && tw_dtype_kind_of(operand->dtype) == TW_KIND_REAL;
}

/* A pointer that may come from either of two arguments needs both to have shadows. */
static tw_status call_with_all_shadows(const launch *original, tw_derivative_mode mode,
                                       tw_operand *operands, int count)
{
    tw_status status = TW_OK;
    for (tw_operand *at = operands; at < operands + count; at++) {
        if (status == TW_OK && lacks_shadow(at))
            status = tw_shadow_create(at->value, at->dtype, &at->shadow);
        else
            tw_memory_retain(at->shadow);
    }
    if (status == TW_OK)
        status = call_derived(original, mode, operands, count);
    for (tw_operand *at = operands; at < operands + count; at++)
        tw_memory_release(at->shadow);
    return status;
}

/* Reverse mode may overwrite what the kernel both reads and writes, and so gets a copy of that. */
static tw_status derive(const launch *original, tw_derivative_mode mode, const tw_operand *given,
                        int count)
{
    tw_operand *operands = malloc((size_t)count * sizeof *operands);
    if (!operands)
        return tw_fail_memory();
    tw_status status = TW_OK;
    for (int i = 0; i < count; i++) {
        operands[i] = given[i];
        if (status == TW_OK && mode == TW_REVERSE_MODE && given[i].is_read && given[i].is_written)
            status = tw_block_duplicate(given[i].value, &operands[i].value);
        else
            tw_memory_retain(operands[i].value);
    }
    if (status == TW_OK)
        status = call_derived(original, mode, operands, count);
    if (status == TW_ERROR_COMPILE && strstr(tw_last_error()->reason, "give each a shadow"))
        status = call_with_all_shadows(original, mode, operands, count);
    for (int i = 0; i < count; i++)
        tw_memory_release(operands[i].value);
    free(operands);
    return status;
}

/* ---- The action ---- */

static tw_status run(void *data)
{
    launch *job = data;
    return tw_kernel_call(job->kernel, &job->call, job->variant);
}

static tw_status push(void *data, const tw_operand *operands, int count)
{
    launch *job = data;
    tw_status status = tw_kernel_compile(job->kernel, &job->call, job->variant);
    return status != TW_OK ? status : derive(job, TW_FORWARD_MODE, operands, count);
}

static tw_status pull(const void *data, const tw_operand *operands, int count)
{
    return derive(data, TW_REVERSE_MODE, operands, count);
}

static void *keep(tw_compiler *c, const void *data)
{
    const launch *given = data;
    tw_arg *args = TW_COPY_ARRAY(c, tw_arg, given->call.args, given->call.count);
    for (size_t i = 0; i < given->call.count; i++)
        tw_arg_copy_contents(c, &args[i]);
    const char **names = TW_NEW_ARRAY(c, const char *, given->call.name_count);
    for (size_t i = 0; i < given->call.name_count; i++)
        names[i] = tw_arena_string(c, given->call.names[i], strlen(given->call.names[i]));
    launch *kept = TW_COPY_ARRAY(c, launch, given, 1);
    kept->call.args = args;
    kept->call.names = names;
    kept->call.before_wait = kept->call.after_wait = NULL;
    kept->call.stream = NULL;
    tw_kernel_retain(kept->kernel);
    tw_kernel_retain((tw_kernel *)kept->kernel->owner);
    return kept;
}

static void release(void *data)
{
    launch *kept = data;
    tw_kernel *owner = (tw_kernel *)kept->kernel->owner;
    tw_kernel_release(kept->kernel);
    tw_kernel_release(owner);
}

static const tw_action action = {run, push, pull, keep, release};

/* ---- Finding out what a launch uses ---- */

static bool has_traced(const tw_tape *tape, const tw_arg *args, size_t count, int depth)
{
    for (size_t i = 0; args && depth <= TW_MAX_TUPLE_DEPTH && i < count; i++) {
        const tw_arg *arg = &args[i];
        if (arg->kind == TW_ARG_MEMORY && tw_traced_find(tape, arg->as.memory.block))
            return true;
        if (arg->kind == TW_ARG_TUPLE &&
            has_traced(tape, arg->as.tuple.items, arg->as.tuple.count, depth + 1))
            return true;
    }
    return false;
}

static void note_use(void *data, size_t parameter, const tw_arg *buffer, bool is_read,
                     bool is_written)
{
    (void)parameter;
    operand_list *list = data;
    if (buffer->kind != TW_ARG_MEMORY) {
        list->has_plain_buffer = true;
        return;
    }
    int index = find_operand(list->items, list->count, buffer->as.memory.block);
    tw_operand *operand = &list->items[index];
    if (index == list->count) {
        *operand = (tw_operand){.block = buffer->as.memory.block, .dtype = buffer->as.memory.dtype};
        list->count++;
    }
    if (operand->dtype != buffer->as.memory.dtype)
        operand->dtype = TW_POINTER;
    operand->is_read |= is_read;
    operand->is_written |= is_written;
    operand->saves_before |= is_read;
}

typedef enum treatment {
    DIFFERENTIATED,
    EXAMINED, /* the same, but it has a user's code in it */
    IGNORED,  /* it only finds positions */
    REFUSED
} treatment;

/* The library's other kernels are refused, since some work on the bits of floats. */
static tw_status choose_treatment(const tw_kernel *kernel, treatment *chosen)
{
    static struct {
        tw_library_function function;
        treatment treatment;
    } known[] = {
        {{"elementwise", "evaluate", NULL}, DIFFERENTIATED},
        {{"elementwise", "scatter", NULL}, DIFFERENTIATED},
        {{"fold", "reduce", NULL}, DIFFERENTIATED},
        {{"fold", "scan", NULL}, DIFFERENTIATED},
        {{"fold", "find", NULL}, IGNORED},
        {{"indexing", "pair_up", NULL}, DIFFERENTIATED},
    };
    /* A twin is judged by the function that it was given. */
    const tw_kernel *judged = kernel->owner ? kernel->owner : kernel;
    for (int i = 0; i < TW_COUNT_OF(known); i++) {
        tw_kernel *ours = NULL;
        tw_status status = tw_library_kernel(&known[i].function, &ours);
        if (status != TW_OK)
            return status;
        bool is_users = judged->module != ours->module;
        *chosen = is_users ? EXAMINED : known[i].treatment;
        if (is_users || judged->function == ours->function)
            return TW_OK;
    }
    *chosen = REFUSED;
    return TW_OK;
}

/* A kernel may store the bits of floats in integers, or store through a pointer that it makes. No
   shadow follows those, so its derivative might never be asked for. Compiling one refuses them. */
static tw_status check_derivable(tw_tape *tape, launch job, const operand_list *list)
{
    job.call.grid[0] = 0;
    tw_status status = TW_OK;
    tape->watcher.is_at_work = true;
    for (tw_operand *at = list->items; status == TW_OK && at < list->items + list->count; at++) {
        at->value = at->block;
        const tw_memory_info *info = &at->block->info;
        if (tw_traced_find(tape, at->block) && lacks_shadow(at))
            status = tw_memory_allocate(info->device, TW_MEMORY_DEVICE,
                                        (size_t)tw_shadow_offset(at->dtype, (int64_t)info->bytes),
                                        &at->shadow);
    }
    if (status == TW_OK)
        status = derive(&job, TW_FORWARD_MODE, list->items, list->count);
    tape->watcher.is_at_work = false;
    for (tw_operand *at = list->items; at < list->items + list->count; at++) {
        tw_memory_release(at->shadow);
        at->shadow = NULL;
    }
    return status;
}

static tw_status differentiate(tw_tape *tape, launch *job, treatment chosen)
{
    operand_list list = {.items = malloc(TW_MAX_ARGUMENTS * sizeof *list.items)};
    if (!list.items)
        return tw_fail_memory();
    tw_status status = tw_kernel_uses(job->kernel, &job->call, note_use, &list);
    if (status == TW_OK && list.has_plain_buffer)
        status = tw_fail(TW_ERROR_VALUE,
                         "%s() has an array that is being differentiated, so its other buffers "
                         "must be Tilewright's arrays too; asarray() makes one",
                         job->kernel->name);
    if (status == TW_OK && chosen == EXAMINED)
        status = check_derivable(tape, *job, &list);
    if (status == TW_OK)
        status = tw_tape_perform(tape, &action, job, list.items, list.count);
    free(list.items);
    return status;
}

tw_status tw_tape_launch(tw_watcher *watcher, tw_kernel *kernel, const tw_call *call,
                         tw_variant **variant)
{
    tw_tape *tape = (tw_tape *)watcher;
    launch job = {kernel, *call, variant};
    job.call.target = NULL;
    treatment chosen = IGNORED;
    tw_status status =
        has_traced(tape, call->args, call->count, 0) ? choose_treatment(kernel, &chosen) : TW_OK;
    if (status != TW_OK)
        return status;
    if (chosen == REFUSED)
        return tw_fail(TW_ERROR_VALUE,
                       "an array is being differentiated, and this operation has no derivative; to "
                       "use its value as a constant, take stop_gradient() of it");
    return chosen == IGNORED ? tw_tape_perform(tape, &action, &job, NULL, 0)
                             : differentiate(tape, &job, chosen);
}
