/* Forward mode: beside each value that varies goes its tangent. */
#include "base/text.h"
#include "derive/carry.h"
#include "derive/passes.h"
#include "derive/products.h"
#include "derive/slopes.h"
#include "derive/tiles.h"

typedef struct {
    const tw_activity *activity;
    tw_value **tangents; /* by old id; NULL for zero */
    tw_value **shadows;  /* by parameter */
    tw_primal primal;
} pusher;

static tw_value *copy_of(void *data, tw_value *value)
{
    const tw_rewriter *r = data;
    return r->copies[value->id];
}

static tw_value *tangent_of(tw_rewriter *r, const tw_value *value)
{
    const pusher *p = r->state;
    return p->tangents[value->id] ? p->tangents[value->id] : tw_change_zero(r->b, value->type);
}

static void enter(tw_rewriter *r, const tw_region *region, tw_value *const *further)
{
    const pusher *p = r->state;
    const tw_op *op = region->owner;
    for (int i = 0; op->code != TW_OP_IF && i < op->result_count; i++) {
        if (tw_varies(p->activity, op->results[i]))
            p->tangents[tw_loop_carried(region, i)->id] = *further++;
    }
}

static void leave(tw_rewriter *r, const tw_region *region, tw_value *const *further,
                  tw_values *next)
{
    (void)further;
    const pusher *p = r->state;
    for (int i = 0; i < region->yields.count; i++) {
        if (tw_varies(p->activity, region->owner->results[i]))
            TW_PUSH(r->b->c, next, tangent_of(r, region->yields.items[i]));
    }
}

static void push_through_control(tw_rewriter *r, const tw_op *op)
{
    const pusher *p = r->state;
    tw_values initial = {0};
    for (int i = 0; op->code != TW_OP_IF && i < op->result_count; i++) {
        if (tw_varies(p->activity, op->results[i]))
            TW_PUSH(r->b->c, &initial, tangent_of(r, tw_loop_initial(op, i)));
    }
    tw_value **further = tw_carry_further(r, op, &(tw_carrier){enter, leave}, initial);
    for (int i = 0; i < op->result_count; i++) {
        if (tw_varies(p->activity, op->results[i]))
            p->tangents[op->results[i]->id] = *further++;
    }
}

static tw_value *load_tangent(tw_rewriter *r, const tw_op *load)
{
    const pusher *p = r->state;
    tw_value *mask = tw_rewrite_operand(r, load, TW_ACCESS_MASK);
    tw_value *other = tangent_of(r, load->operands[TW_ACCESS_VALUE]);
    if (!tw_access_is_shadowed(p->activity, load))
        return tw_change_where(r->b, tw_ir_not(r->b, mask), other);
    tw_value *at = tw_pointer_rebase(&p->primal, load->operands[TW_ACCESS_POINTER], p->shadows);
    tw_value *loaded = tw_ir_load(r->b, at, mask, tw_ir_cast(r->b, other, at->type.pointee),
                                  (tw_load_kind)load->attributes[0]);
    return tw_ir_cast(r->b, loaded, other->type.dtype);
}

static void write_tangent(tw_rewriter *r, const tw_op *write)
{
    const pusher *p = r->state;
    tw_value *at = tw_pointer_rebase(&p->primal, write->operands[TW_ACCESS_POINTER], p->shadows);
    tw_value *mask = tw_rewrite_operand(r, write, TW_ACCESS_MASK);
    tw_value *tangent = tangent_of(r, write->operands[TW_ACCESS_VALUE]);
    tangent = tw_ir_cast(r->b, tangent, at->type.pointee);
    if (write->code == TW_OP_STORE)
        tw_ir_store(r->b, at, mask, tangent);
    else
        tw_tile_atomic(r->b, TW_ATOMIC_ADD, (tw_memory_scope)write->attributes[2], at, mask,
                       tangent);
}

static tw_value *combine_tangents(tw_rewriter *r, const tw_op *op)
{
    const pusher *p = r->state;
    int axis = (int)op->attributes[0];
    tw_value *tangent = tangent_of(r, op->operands[0]);
    if (op->code == TW_OP_SCAN)
        return tw_tile_scan(r->b, TW_OP_ADD, tangent, axis, op->attributes[1]);
    if (tw_op_simple_combiner(op)->code != TW_OP_ADD)
        tangent = tw_extreme_shares(&p->primal, op, tangent);
    return tw_tile_reduce(r->b, TW_OP_ADD, tangent, axis);
}

static tw_value *rearrange_tangents(tw_rewriter *r, const tw_op *op)
{
    tw_value **operands = tw_rewrite_values(r, op->operands, op->operand_count);
    for (int i = 0; i < (op->code == TW_OP_CONCAT ? 2 : 1); i++)
        operands[i] = tangent_of(r, op->operands[i]);
    tw_op_spec spec = tw_rewrite_spec(r->b->c, op, operands);
    tw_type type = tw_change_type(op->results[0]->type);
    spec.types = &type;
    return tw_ir_value(r->b, &spec);
}

static tw_value *sum_over_operands(tw_rewriter *r, const tw_op *op)
{
    const pusher *p = r->state;
    tw_dtype dtype = tw_change_type(op->results[0]->type).dtype;
    tw_value *sum = NULL;
    for (int i = 0; i < op->operand_count; i++) {
        tw_value *term = p->tangents[op->operands[i]->id];
        if (!term || tw_op_is_flat_in(op, i))
            continue;
        if (op->code != TW_OP_DOT)
            term = tw_slope_apply(&p->primal, op, i, term);
        else if (i < 2)
            term = tw_dot_tangent(&p->primal, op, i, term);
        sum = tw_change_add(r->b, sum, tw_ir_cast(r->b, term, dtype));
    }
    return sum;
}

static tw_value *tangent_from(tw_rewriter *r, const tw_op *op)
{
    if (op->code == TW_OP_LOAD)
        return load_tangent(r, op);
    if (op->regions[0])
        return combine_tangents(r, op);
    if (op->code == TW_OP_DOT || tw_op_has(op, TW_ELEMENTWISE))
        return sum_over_operands(r, op);
    return rearrange_tangents(r, op);
}

static void start(tw_rewriter *r, const tw_region *old_body)
{
    pusher *p = r->state;
    const tw_derive_request *request = p->activity->request;
    p->primal = (tw_primal){r->b, copy_of, r};
    p->shadows = TW_NEW_ARRAY(r->b->c, tw_value *, request->parameter_count);
    for (int i = 0; i < request->parameter_count; i++) {
        if (request->parameters[i].shadow == TW_NO_PARAMETER)
            continue;
        const tw_value *argument = old_body->arguments.items[i];
        p->shadows[i] = r->b->function->body->arguments.items[request->parameters[i].shadow];
        if (argument->type.dtype != TW_POINTER)
            p->tangents[argument->id] =
                tw_ir_cast(r->b, p->shadows[i], tw_change_type(argument->type).dtype);
    }
}

static void visit(tw_rewriter *r, const tw_op *op)
{
    const pusher *p = r->state;
    if (!p->shadows)
        start(r, op->parent);
    if (tw_op_is_control(op)) {
        push_through_control(r, op);
        return;
    }
    /* Ahead of the write itself, which may be what releases it to another program. */
    if (tw_op_writes_shadowed(p->activity, op))
        write_tangent(r, op);
    tw_rewrite_copy(r, op);
    if (op->result_count == 1 && tw_varies(p->activity, op->results[0]))
        p->tangents[op->results[0]->id] = tangent_from(r, op);
}

tw_function *tw_derive_forward(const tw_activity *activity, const tw_function *kernel)
{
    pusher p = {
        .activity = activity,
        .tangents = TW_NEW_ARRAY(activity->c, tw_value *, kernel->value_count),
    };
    tw_function *derived = tw_rewrite(activity->c, kernel, visit, &p);
    derived->name = tw_format(activity->c, "%s (tangents)", kernel->name);
    return derived;
}
