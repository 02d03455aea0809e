/* The front end's two entry points, and the bookkeeping that its parts share. */
#include "front/front.h"

#include "front/builtin.h"
#include "front/prelude.h"

tw_front tw_front_begin(tw_compiler *c, const tw_host *host, void *host_state)
{
    return (tw_front){.c = c, .b = tw_ir_begin(c, ""), .host = host, .host_state = host_state};
}

void tw_front_fail(tw_front *f, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tw_fail_at(TW_ERROR_COMPILE, f->b.loc, format, args);
    va_end(args);
    tw_status_rethrow(f->c, TW_ERROR_COMPILE);
}

void tw_front_refuse(tw_front *f, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tw_fail_at(TW_ERROR_LIMIT, f->b.loc, format, args);
    va_end(args);
    tw_status_rethrow(f->c, TW_ERROR_LIMIT);
}

void tw_front_locate(tw_front *f, const tw_node *node)
{
    const tw_definition *definition = f->frame->definition;
    tw_loc *loc = TW_NEW(f->c, tw_loc);
    *loc = tw_source_locate(&definition->tree->source, node->position);
    loc->function = definition->name;
    loc->in_prelude = definition->entry != NULL;
    loc->caller = f->frame->call;
    f->b.loc = loc;
}

void tw_front_spend(tw_front *f, int64_t steps)
{
    f->steps += steps;
    if (f->steps > TW_MAX_STEPS)
        tw_front_refuse(f, "compiling this kernel takes more than %d steps; unroll less",
                        TW_MAX_STEPS);
    if (f->b.function->value_count > TW_MAX_VALUES)
        tw_front_refuse(f, "this kernel has more than %d operations; unroll less", TW_MAX_VALUES);
}

void tw_front_descend(tw_front *f, const tw_node *node)
{
    tw_front_spend(f, 1);
    if (++f->depth <= TW_MAX_EVALUATION_DEPTH)
        return;
    tw_front_locate(f, node);
    tw_front_refuse(f, "expressions, blocks and calls nest more than %d deep; split the expression",
                    TW_MAX_EVALUATION_DEPTH);
}

tw_region *tw_front_open_region(tw_front *f, bool repeats)
{
    if (f->b.region->depth >= TW_MAX_REGION_DEPTH)
        tw_front_refuse(f, "run-time branches and loops nest more than %d deep; flatten them",
                        TW_MAX_REGION_DEPTH);
    return tw_ir_open(&f->b, repeats);
}

static tw_ref bind_runtime(tw_front *f, const char *name, const tw_binding *binding)
{
    TW_INVARIANT(f->c, (unsigned)binding->dtype < TW_POINTER);
    tw_element element = {binding->dtype, binding->is_pointer,
                          binding->is_pointer && binding->is_const};
    tw_parameter parameter = {
        .name = name,
        .divisibility = binding->divisibility > 1 ? binding->divisibility : 1,
        .alias_group = binding->alias_group,
    };
    return tw_tensor_new(f, element, tw_ir_parameter(&f->b, tw_element_type(element), parameter));
}

static tw_ref bind_one(tw_front *f, tw_dtype dtype)
{
    tw_ref one = tw_object_int(f, 1);
    /* An annotation's type outranks the rule that makes 1 a constant. */
    if (dtype != TW_BOOL && dtype != TW_I32)
        return tw_tensor_constant(f, one, tw_element_number(dtype));
    return tw_object_derived(f, one, true);
}

static tw_ref bind(tw_front *f, const char *name, const tw_binding *binding)
{
    if (binding->kind == TW_BIND_CONSTANT)
        return tw_host_import(f, &binding->constant);
    if (binding->kind == TW_BIND_RUNTIME)
        return bind_runtime(f, name, binding);
    if (binding->kind == TW_BIND_ONE)
        return bind_one(f, binding->dtype);
    tw_ref *items = TW_NEW_ARRAY(f->c, tw_ref, binding->item_count);
    for (int i = 0; i < binding->item_count; i++)
        items[i] = bind(f, tw_format(f->c, "%s.%d", name, i), &binding->items[i]);
    tw_ref whole = tw_record_or_tuple(f, items, binding->item_count, binding->fields);
    return tw_descriptor_from_argument(f, whole);
}

static void evaluate_kernel(tw_front *f, const tw_front_request *request)
{
    tw_compiler *c = f->c;
    f->showing = request->showing;
    f->debug = request->debug;
    tw_definition *kernel = tw_host_function(f, request->function)->definition;
    const tw_nodes *parameters = &kernel->node->others;
    f->b.function->name = kernel->name;
    tw_frame_enter(f, kernel);
    tw_front_locate(f, kernel->node);
    if (parameters->count != request->binding_count)
        tw_status_raise(c, TW_ERROR_TYPE, f->b.loc, "%s has %d parameters but was given %d",
                        kernel->name, parameters->count, request->binding_count);
    tw_ref *values = TW_NEW_ARRAY(c, tw_ref, parameters->count);
    for (int i = 0; i < parameters->count; i++) {
        tw_front_locate(f, parameters->items[i]);
        values[i] = bind(f, parameters->items[i]->text, &request->bindings[i]);
    }
    f->b.loc = NULL;
    tw_definition_run(f, kernel, values);
}

/* Steps cost compile time, so only a kernel that has a breakpoint is evaluated again with them. It
   gets all or none, as a `next` that skipped statements would mislead. */
tw_function *tw_front_compile(tw_compiler *c, const tw_front_request *request)
{
    tw_front front = tw_front_begin(c, request->host, request->host_state);
    evaluate_kernel(&front, request);
    if (!front.has_breakpoint)
        return front.b.function;
    tw_front stepped = tw_front_begin(c, request->host, request->host_state);
    stepped.has_steps = true;
    evaluate_kernel(&stepped, request);
    return (stepped.stepped_operands > TW_MAX_STEPPED_OPERANDS ? front : stepped).b.function;
}

tw_function *tw_front_scalar_body(tw_compiler *c, const char *name, const tw_dtype *dtypes,
                                  int count)
{
    tw_front front = tw_front_begin(c, NULL, NULL);
    tw_front *f = &front;
    const char *body_name = tw_format(c, "_%s_body", name);
    const tw_prelude_entry *entry = tw_prelude_find("tl", body_name);
    entry = entry ? entry : tw_prelude_find("libdevice", body_name);
    if (!entry)
        TW_BUG(c, tw_format(c, "the prelude has no %s", body_name));
    f->b.function->name = tw_format(c, "%s", name);
    tw_ref *values = TW_NEW_ARRAY(c, tw_ref, count);
    for (int i = 0; i < count; i++)
        values[i] = bind_runtime(f, tw_format(c, "x%d", i), &(tw_binding){.dtype = dtypes[i]});
    tw_ref result = tw_call_positional(f, tw_prelude_value(f, entry), values, count);
    tw_value *scalar = tw_to_tensor(f, result, body_name)->value;
    TW_INVARIANT(c, scalar->type.rank == 0);
    tw_ir_close(&f->b, &scalar, 1);
    return f->b.function;
}
