#include "front/carry.h"

typedef enum {
    KEPT,
    CONSTANT_CHANGED,
    TYPE_CHANGED
} outcome;

void tw_object_flatten(tw_front *f, tw_ref x, tw_values *values)
{
    tw_front_spend(f, 1);
    if (x->kind == TW_OBJECT_TENSOR)
        TW_PUSH(f->c, values, x->value);
    for (int i = 0; tw_object_is_aggregate(x) && i < x->count; i++)
        tw_object_flatten(f, x->items[i], values);
}

tw_ref tw_object_rebuild(tw_front *f, tw_ref model, tw_value *const **values)
{
    if (model->kind == TW_OBJECT_TENSOR)
        return tw_tensor_new(f, model->element, *(*values)++);
    if (!tw_object_is_aggregate(model))
        return model;
    tw_ref *items = TW_NEW_ARRAY(f->c, tw_ref, model->count);
    for (int i = 0; i < model->count; i++)
        items[i] = tw_object_rebuild(f, model->items[i], values);
    return tw_object_refill(f, model, items);
}

static bool has_value(tw_ref x)
{
    return x && x->kind != TW_OBJECT_UNSET && x->kind != TW_OBJECT_UNUSABLE;
}

tw_carry tw_carry_begin(tw_front *f, const tw_node *loop)
{
    tw_frame *frame = f->frame;
    tw_carry carry = {.loop = loop, .entry = frame->variables};
    bool *is_seen = TW_NEW_ARRAY(f->c, bool, frame->variable_count);
    tw_front_spend(f, frame->variable_count / 4 + loop->loop.end_store - loop->loop.first_store);
    if (loop->kind == TW_NODE_FOR)
        is_seen[loop->first->slot] = true;
    for (int i = loop->loop.first_store; i < loop->loop.end_store; i++) {
        int slot = frame->definition->tree->stores.items[i];
        tw_ref value = *tw_variable(f, slot);
        if (is_seen[slot] || !has_value(value))
            continue;
        is_seen[slot] = true;
        if (frame->varies[slot] || value->is_argument)
            value = tw_assigned_form(f, value);
        TW_PUSH(f->c, &carry.indexes, TW_STATE_COUNT + slot);
        TW_PUSH(f->c, &carry.models, value);
        tw_object_flatten(f, value, &carry.initial);
    }
    return carry;
}

static void bind_all(tw_front *f, const tw_carry *carry, tw_value *const *values)
{
    for (int i = 0; i < carry->models.count; i++) {
        tw_ref value = tw_object_rebuild(f, carry->models.items[i], &values);
        f->frame->variables[carry->indexes.items[i]] = value;
    }
}

void tw_carry_enter(tw_front *f, const tw_carry *carry)
{
    tw_value **arguments = TW_NEW_ARRAY(f->c, tw_value *, carry->initial.count);
    for (int i = 0; i < carry->initial.count; i++)
        arguments[i] = tw_ir_argument(&f->b, f->b.region, carry->initial.items[i]->type);
    f->frame->variables = TW_COPY_ARRAY(f->c, tw_ref, carry->entry, f->frame->variable_count);
    bind_all(f, carry, arguments);
}

static outcome collect(tw_front *f, tw_ref model, tw_ref x, tw_values *next)
{
    if (model->kind == TW_OBJECT_TENSOR) {
        if (tw_object_is_number(x))
            x = tw_tensor_adopt(f, x, model->element);
        if (!x || x->kind != TW_OBJECT_TENSOR || !tw_element_equal(x->element, model->element) ||
            !tw_type_same_shape(x->value->type, model->value->type))
            return TYPE_CHANGED;
        TW_PUSH(f->c, next, x->value);
        return KEPT;
    }
    if (!tw_object_is_aggregate(model) || x->kind != model->kind || x->count != model->count) {
        if (tw_object_same(f, model, x))
            return KEPT;
        return tw_object_is_number(model) ? CONSTANT_CHANGED : TYPE_CHANGED;
    }
    for (int i = 0; i < model->count; i++) {
        outcome result = collect(f, model->items[i], x->items[i], next);
        if (result != KEPT)
            return result;
    }
    return KEPT;
}

bool tw_carry_collect(tw_front *f, const tw_carry *carry, const bool *voided, tw_values *next)
{
    tw_frame *frame = f->frame;
    bool is_settled = true;
    for (int i = 0; i < carry->models.count; i++) {
        int slot = carry->indexes.items[i] - TW_STATE_COUNT;
        const char *name = frame->definition->tree->names.items[slot];
        tw_ref model = carry->models.items[i];
        tw_ref x = *tw_variable(f, slot);
        if (x == &tw_unset && !voided[slot])
            x = model; /* every trip returns */
        outcome result = has_value(x) ? collect(f, model, x, next) : TYPE_CHANGED;
        bool was_constant =
            result == CONSTANT_CHANGED || (!has_value(x) && tw_object_is_number(model));
        if (was_constant && !tw_object_same(f, tw_assigned_form(f, model), model)) {
            frame->varies[slot] = true;
            is_settled = false;
        } else if (!is_settled) {
            continue; /* a mismatch may be gone in the next attempt */
        } else if (x && x->kind == TW_OBJECT_UNUSABLE) {
            tw_front_fail(f, "`%s`, which this loop carries, %s", name, x->text);
        } else if (!x || voided[slot]) {
            tw_front_fail(f, "`%s` has no one type where this loop's body is left; keep it %s",
                          name, tw_object_describe(f, model));
        } else if (result != KEPT) {
            tw_front_fail(f,
                          "`%s` is %s before this loop but %s after its body; a value that a "
                          "loop carries must keep its type and shape, so cast it or use a new name",
                          name, tw_object_describe(f, model), tw_object_describe(f, x));
        }
    }
    return is_settled;
}

void tw_carry_finish(tw_front *f, const tw_carry *carry, tw_value *const *results)
{
    const tw_node *loop = carry->loop;
    f->frame->variables = carry->entry;
    bind_all(f, carry, results);
    tw_ref gone = tw_object_unusable(
        f, tw_format(f->c,
                     "is first assigned inside the run-time loop on line %d, and ends with it; "
                     "give it a value before the loop",
                     f->b.loc->line));
    /* A `for` stores its counter just before its body. */
    int first = loop->loop.first_store - (loop->kind == TW_NODE_FOR);
    for (int i = first; i < loop->loop.end_store; i++) {
        int slot = i < loop->loop.first_store ? loop->first->slot
                                              : f->frame->definition->tree->stores.items[i];
        if (!has_value(*tw_variable(f, slot)))
            *tw_variable(f, slot) = gone;
    }
}
