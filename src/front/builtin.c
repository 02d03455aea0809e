/* Finds builtins by name, binds their arguments and checks the common kinds of argument. */
#include "front/builtin.h"

#include "front/prelude.h"

#include <string.h>

static const tw_builtin *const tables[] = {
    tw_memory_builtins,    tw_shape_builtins,      tw_math_builtins,
    tw_reduction_builtins, tw_control_builtins,    tw_python_builtins,
    tw_type_builtins,      tw_descriptor_builtins, tw_assembly_builtins,
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The rest are members of types, the prelude's own, or for modules that have no Python. */
static bool is_public(const char *name)
{
    return (starts_with(name, "tl.") && !starts_with(name, "tl._")) ||
           starts_with(name, "triton.") || starts_with(name, "builtins.");
}

const char *tw_builtin_name(size_t index)
{
    for (int i = 0; i < TW_COUNT_OF(tables); i++) {
        for (const tw_builtin *row = tables[i]; row->name; row++) {
            if (is_public(row->name) && index-- == 0)
                return row->name;
        }
    }
    const tw_prelude_entry *entry = NULL;
    for (size_t i = 0; (entry = tw_prelude_entry_at(i)) != NULL; i++) {
        if (entry->is_public && index-- == 0)
            return entry->name;
    }
    return NULL;
}

tw_ref tw_builtin_find(tw_front *f, const char *space, const char *name)
{
    if (*name == '_' && !(f->frame && f->frame->entry_point))
        return NULL;
    size_t space_size = strlen(space);
    for (int i = 0; i < TW_COUNT_OF(tables); i++) {
        for (const tw_builtin *row = tables[i]; row->name; row++) {
            if (*row->name != *space || strncmp(row->name, space, space_size) != 0 ||
                row->name[space_size] != '.' || strcmp(row->name + space_size + 1, name) != 0)
                continue;
            tw_object *object = tw_object_new(f, TW_OBJECT_BUILTIN);
            object->builtin = row;
            return object;
        }
    }
    const tw_prelude_entry *entry = tw_prelude_find(space, name);
    return entry && entry->is_public ? tw_prelude_value(f, entry) : NULL;
}

static tw_ref read_default(tw_front *f, const char *text)
{
    switch (*text) {
    case 'N':
        return &tw_none;
    case 'T':
    case 'F':
        return tw_object_bool(*text == 'T');
    case '\'':
        return tw_object_text(f, "");
    default:
        return tw_object_int(f, *text - '0');
    }
}

static int read_signature(const char *text, tw_formal *formals)
{
    int count = 0;
    tw_parameter_role role = TW_ROLE_ORDINARY;
    for (; *text; text += strspn(text, ", ")) {
        bool is_rest = *text == '*';
        text += is_rest;
        formals[count++] = (tw_formal){text, strcspn(text, "=,"), is_rest ? TW_ROLE_REST : role};
        role = is_rest ? TW_ROLE_KEYWORD_ONLY : role;
        text += strcspn(text, ",");
    }
    return count;
}

tw_ref tw_builtin_call(tw_front *f, const tw_builtin *builtin, const tw_arguments *arguments)
{
    tw_call *call = TW_NEW(f->c, tw_call);
    tw_front_spend(f, 4);
    call->name = f->frame->entry_point ? f->frame->entry_point : builtin->name;
    if (starts_with(call->name, "builtins."))
        call->name = strchr(call->name, '.') + 1;
    call->variant = builtin->variant;
    for (int i = 0; i < arguments->values.count; i++)
        call->positional_count += !arguments->names.items[i];
    int count = read_signature(builtin->signature, call->formals);
    tw_arguments_bind(f, call->name, arguments, call->formals, count, call->args);
    for (int i = 0; i < count; i++) {
        const tw_formal *formal = &call->formals[i];
        if (call->args[i])
            continue;
        if (formal->name[formal->size] != '=')
            tw_front_fail(f, "%s is missing its argument `%.*s`; it takes (%s)", call->name,
                          (int)formal->size, formal->name, builtin->signature);
        call->args[i] = read_default(f, formal->name + formal->size + 1);
    }
    return builtin->run(f, call);
}

void tw_call_reject(tw_front *f, const tw_call *call, int index, const char *wanted)
{
    const tw_formal *formal = &call->formals[index];
    tw_front_fail(f, "%s: `%.*s` is %s, but must be %s", call->name, (int)formal->size,
                  formal->name, tw_object_describe(f, call->args[index]), wanted);
}

bool tw_call_has(const tw_call *call, int index)
{
    return call->args[index]->kind != TW_OBJECT_NONE;
}

tw_ref tw_call_tensor(tw_front *f, const tw_call *call, int index)
{
    tw_ref x = call->args[index];
    if (x->kind != TW_OBJECT_TENSOR && !tw_object_is_number(x))
        tw_call_reject(f, call, index, "a tensor or a number");
    return tw_to_tensor(f, x, call->name);
}

tw_ref tw_call_pointer(tw_front *f, const tw_call *call, int index)
{
    if (!tw_tensor_is_pointer(call->args[index]))
        tw_call_reject(f, call, index, "a pointer, or a tile of pointers");
    return call->args[index];
}

static bool read_integer(tw_front *f, tw_ref x, int64_t *integer)
{
    tw_wide wide = 0;
    if (x->kind == TW_OBJECT_FOREIGN && tw_host_attribute(f, x, "__index__"))
        x = tw_host_convert(f, "int", x, TW_OBJECT_INT);
    if (!tw_object_known_integer(x, &wide))
        return false;
    /* Every user checks a narrower range, and clamping keeps their arithmetic from overflowing. */
    const int64_t most = INT64_MAX / 4;
    *integer = wide > most ? most : wide < -most ? -most : (int64_t)wide;
    return true;
}

int64_t tw_call_integer(tw_front *f, const tw_call *call, int index)
{
    int64_t integer = 0;
    if (!read_integer(f, call->args[index], &integer))
        tw_call_reject(f, call, index, "a compile-time integer, such as a tl.constexpr");
    return integer;
}

bool tw_call_flag(tw_front *f, const tw_call *call, int index)
{
    if (call->args[index]->kind == TW_OBJECT_TENSOR)
        return tw_call_integer(f, call, index) != 0;
    return tw_truth(f, call->args[index]);
}

const char *tw_call_string(tw_front *f, const tw_call *call, int index)
{
    if (call->args[index]->kind != TW_OBJECT_STRING)
        tw_call_reject(f, call, index, "a string");
    return call->args[index]->text;
}

tw_element tw_call_dtype(tw_front *f, const tw_call *call, int index)
{
    if (call->args[index]->kind != TW_OBJECT_TYPE)
        tw_call_reject(f, call, index, "a dtype, such as tl.float32");
    return call->args[index]->type.element;
}

int tw_call_axis(tw_front *f, const tw_call *call, int index, int rank)
{
    int64_t axis = tw_call_integer(f, call, index);
    if (!rank)
        tw_front_fail(f, "%s: a scalar has no axis %lld; pass a tile", call->name, (long long)axis);
    if (axis < -rank || axis >= rank)
        tw_call_reject(f, call, index, tw_format(f->c, "an axis from 0 to %d", rank - 1));
    return (int)(axis < 0 ? axis + rank : axis);
}

int tw_call_choice(tw_front *f, const tw_call *call, int index, const char *const *choices)
{
    if (!tw_call_has(call, index) || tw_object_is_text(call->args[index], ""))
        return -1;
    for (int i = 0; choices[i]; i++) {
        if (tw_object_is_text(call->args[index], choices[i]))
            return i;
    }
    tw_text wanted = {.c = f->c};
    for (int i = 0; choices[i]; i++)
        tw_text_printf(&wanted, "%s'%s'", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    tw_call_reject(f, call, index, tw_text_string(&wanted));
}

tw_ref tw_call_sequence(tw_front *f, const tw_call *call, int index)
{
    tw_ref x = call->args[index];
    if (call->formals[index].role == TW_ROLE_REST && x->count == 1)
        x = x->items[0];
    return x->kind == TW_OBJECT_TUPLE ? x : tw_object_tuple(f, &x, 1);
}

int tw_call_integers(tw_front *f, const tw_call *call, int index, int64_t *integers)
{
    tw_ref items = tw_call_sequence(f, call, index);
    if (items->count > TW_MAX_RANK)
        tw_front_refuse(f, "%s: a tile has at most %d axes; merge some", call->name, TW_MAX_RANK);
    for (int i = 0; i < items->count; i++) {
        if (!read_integer(f, items->items[i], &integers[i]))
            tw_call_reject(f, call, index, "compile-time integers, such as tl.constexpr values");
    }
    return items->count;
}

tw_type tw_call_shape(tw_front *f, const tw_call *call, int index)
{
    int64_t lengths[TW_MAX_RANK] = {0};
    int rank = tw_call_integers(f, call, index, lengths);
    return tw_shape_new(f, rank, lengths);
}
