#include "cpu/watch.h"

#include "base/text.h"
#include "cpu/prepare.h"
#include "device/cpu_abi.h"
#include "pass/alias.h"
#include "pass/rewrite.h"
#include "pass/sites.h"

typedef struct {
    tw_compiler *c;
    const tw_function *kernel;
    const tw_aliases *aliases;
    const int *use_counts;
    tw_values plain;    /* the pointers of loads and stores that are not polls */
    tw_values acquired; /* of polls, and of atomics that acquire and are looked at */
    tw_values glimpsed; /* of atomics that are looked at, and do not acquire */
} watcher;

static bool is_atomic(const tw_op *op)
{
    return op->code == TW_OP_ATOMIC || op->code == TW_OP_ATOMIC_CAS;
}

static bool is_poll(const tw_op *op)
{
    return op->code == TW_OP_LOAD && (tw_op_is_volatile(op) || tw_load_polls(op));
}

/* Whether an atomic acquires, or releases, as far as other programs are concerned. */
static bool has_order(const tw_op *atomic, tw_memory_order wanted)
{
    int64_t order = atomic->attributes[atomic->attribute_count - 2];
    return atomic->attributes[atomic->attribute_count - 1] != TW_SCOPE_PROGRAM &&
           (order == wanted || order == TW_ORDER_ACQUIRE_RELEASE);
}

static bool is_looked_at(const watcher *w, const tw_op *atomic)
{
    return w->use_counts[atomic->results[0]->id] > 0;
}

static tw_values *list_for(watcher *w, const tw_op *op)
{
    if (is_poll(op))
        return &w->acquired;
    if (op->code == TW_OP_LOAD || op->code == TW_OP_STORE)
        return &w->plain;
    if (!is_atomic(op) || !is_looked_at(w, op))
        return NULL;
    return has_order(op, TW_ORDER_ACQUIRE) ? &w->acquired : &w->glimpsed;
}

static void sort_accesses(watcher *w, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        tw_values *list = list_for(w, op);
        if (list)
            TW_PUSH(w->c, list, op->operands[TW_ACCESS_POINTER]);
        for (int i = 0; i < tw_op_region_count(op); i++)
            sort_accesses(w, op->regions[i]);
    }
}

static bool may_meet(const watcher *w, const tw_op *access, const tw_values *pointers)
{
    for (int i = 0; i < pointers->count; i++) {
        if (tw_aliases_may_overlap(w->aliases, access->operands[TW_ACCESS_POINTER],
                                   pointers->items[i]))
            return true;
    }
    return false;
}

/* Atomics acquire and release by default. But a program that never looks at what it acquired cannot
   know who came first, and the order that it happened to get must not hide a race. */
static int64_t traits_of_atomic(const watcher *w, const tw_op *op)
{
    bool is_glimpsed = may_meet(w, op, &w->glimpsed);
    int64_t traits = 0;
    if (may_meet(w, op, &w->plain))
        traits |= TW_WATCH_MAY_RACE | (is_looked_at(w, op) ? TW_WATCH_OBSERVES : 0);
    if (has_order(op, TW_ORDER_ACQUIRE) && (is_looked_at(w, op) || is_glimpsed))
        traits |= TW_WATCH_ACQUIRES;
    if (has_order(op, TW_ORDER_RELEASE) && (may_meet(w, op, &w->acquired) || is_glimpsed))
        traits |= TW_WATCH_RELEASES;
    return traits;
}

/* 0 for an op that needs no watch. */
static int64_t traits_of(const watcher *w, const tw_op *op)
{
    if (is_atomic(op))
        return w->plain.count ? traits_of_atomic(w, op) : 0;
    if (op->code == TW_OP_STORE)
        return TW_WATCH_MAY_RACE;
    if (op->code != TW_OP_LOAD ||
        !tw_aliases_may_change(w->aliases, op->operands[TW_ACCESS_POINTER]))
        return 0;
    return is_poll(op) ? TW_WATCH_ACQUIRES : TW_WATCH_MAY_RACE;
}

static const char *describe_origins(const watcher *w, const tw_value *pointer)
{
    const tw_values *arguments = &w->kernel->body->arguments;
    int extent = arguments->count;
    for (int i = 0; i < arguments->count; i++)
        extent -= arguments->items[i]->type.dtype == TW_POINTER ? 2 : 0;
    tw_text text = {.c = w->c};
    for (int i = 0; i < arguments->count; i++) {
        const char *name = w->kernel->parameters.items[i].name;
        if (tw_aliases_may_come_from(w->aliases, pointer, i))
            tw_text_printf(&text, "%d,%d=%s ", i, extent, name ? name : "");
        extent += arguments->items[i]->type.dtype == TW_POINTER ? 2 : 0;
    }
    return tw_text_string(&text);
}

static void append_watch(tw_rewriter *r, const tw_op *op, int64_t traits)
{
    const watcher *w = r->state;
    const tw_value *pointer = op->operands[TW_ACCESS_POINTER];
    tw_fault_site site = tw_site_of(w->kernel, op, pointer->type, tw_access_fault_kind(op));
    site.text = describe_origins(w, pointer);
    tw_value *operands[3] = {r->copies[pointer->id], tw_rewrite_operand(r, op, TW_ACCESS_MASK)};
    if (op->code == TW_OP_STORE || op->code == TW_OP_ATOMIC_CAS)
        operands[2] = tw_rewrite_operand(r, op, op->operand_count - 1);
    int64_t attributes[] = {site.kind, traits};
    tw_op_spec spec = {
        .code = TW_OP_WATCH,
        .operands = operands,
        .operand_count = operands[2] ? 3 : 2,
        .attributes = attributes,
        .attribute_count = TW_COUNT_OF(attributes),
        .text = tw_fault_site_text(w->c, &site),
    };
    tw_ir_append(r->b, &spec);
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    int64_t traits = traits_of(r->state, op);
    if (traits)
        append_watch(r, op, traits);
    tw_rewrite_copy(r, op);
}

tw_function *tw_cpu_add_watches(tw_compiler *c, const tw_function *kernel)
{
    watcher w = {
        .c = c,
        .kernel = kernel,
        .aliases = tw_aliases_find(c, kernel),
        .use_counts = tw_function_use_counts(c, kernel),
    };
    sort_accesses(&w, kernel->body);
    return tw_rewrite(c, kernel, visit, &w);
}
