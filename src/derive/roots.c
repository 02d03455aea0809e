/* A shadow's address is its pointer's formula over the shadow, so that formula must be in view. A
   carried pointer becomes two carried integers: which argument it came from, and how far on. */
#include "derive/carry.h"
#include "derive/passes.h"
#include "derive/pointers.h"
#include "derive/tiles.h"

typedef struct {
    const tw_derive_request *request;
    const tw_aliases *aliases;
    const tw_function *kernel;
} rooter;

static bool needs_root(const rooter *s, const tw_value *value)
{
    if (value->type.dtype != TW_POINTER || tw_aliases_may_be_made(s->aliases, value))
        return false;
    bool has_shadow = false;
    for (int i = 0; i < s->request->parameter_count; i++) {
        if (!tw_aliases_may_come_from(s->aliases, value, i))
            continue;
        if (s->kernel->body->arguments.items[i]->type.pointee != value->type.pointee)
            return false;
        has_shadow |= s->request->parameters[i].shadow != TW_NO_PARAMETER;
    }
    return has_shadow;
}

static tw_value *itself(void *data, tw_value *value)
{
    (void)data;
    return value;
}

static void take_apart(tw_rewriter *r, const tw_value *old, tw_values *parts)
{
    const rooter *s = r->state;
    tw_compiler *c = r->b->c;
    int count = s->request->parameter_count;
    tw_value **numbers = TW_NEW_ARRAY(c, tw_value *, count);
    tw_value **zeros = TW_NEW_ARRAY(c, tw_value *, count);
    for (int i = 0; i < count; i++) {
        numbers[i] = tw_ir_integer(r->b, tw_type_scalar(TW_I32), i);
        zeros[i] = tw_tile_index(r->b, 0);
    }
    tw_primal copied = {.b = r->b, .get = itself};
    TW_PUSH(c, parts, tw_pointer_rebase(&copied, r->copies[old->id], numbers));
    TW_PUSH(c, parts, tw_pointer_rebase(&copied, r->copies[old->id], zeros));
}

static void put_together(tw_rewriter *r, const tw_value *old, tw_value *const *parts)
{
    const rooter *s = r->state;
    tw_value *root = NULL;
    for (int i = 0; i < s->request->parameter_count; i++) {
        if (!tw_aliases_may_come_from(s->aliases, old, i))
            continue;
        tw_value *argument = r->b->function->body->arguments.items[i];
        argument = tw_ir_broadcast(r->b, argument, old->type);
        root = root ? tw_ir_select(r->b, tw_tile_with(r->b, TW_OP_EQ, parts[0], i), argument, root)
                    : argument;
    }
    TW_INVARIANT(r->b->c, root);
    r->copies[old->id] = tw_ir_binary(r->b, TW_OP_OFFSET, root, parts[1]);
}

static void enter(tw_rewriter *r, const tw_region *region, tw_value *const *further)
{
    const tw_op *op = region->owner;
    for (int i = 0; op->code != TW_OP_IF && i < op->result_count; i++) {
        if (needs_root(r->state, op->results[i])) {
            put_together(r, tw_loop_carried(region, i), further);
            further += 2;
        }
    }
}

static void leave(tw_rewriter *r, const tw_region *region, tw_value *const *further,
                  tw_values *next)
{
    (void)further;
    for (int i = 0; i < region->yields.count; i++) {
        if (needs_root(r->state, region->owner->results[i]))
            take_apart(r, region->yields.items[i], next);
    }
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    if (!tw_op_is_control(op)) {
        tw_rewrite_copy(r, op);
        return;
    }
    tw_values initial = {0};
    for (int i = 0; op->code != TW_OP_IF && i < op->result_count; i++) {
        if (needs_root(r->state, op->results[i]))
            take_apart(r, tw_loop_initial(op, i), &initial);
    }
    tw_value **further = tw_carry_further(r, op, &(tw_carrier){enter, leave}, initial);
    for (int i = 0; i < op->result_count; i++) {
        if (needs_root(r->state, op->results[i])) {
            put_together(r, op->results[i], further);
            further += 2;
        }
    }
}

tw_function *tw_derive_root_pointers(tw_compiler *c, const tw_function *kernel,
                                     const tw_derive_request *request)
{
    rooter s = {.request = request, .aliases = tw_aliases_find(c, kernel), .kernel = kernel};
    return tw_rewrite(c, kernel, visit, &s);
}
