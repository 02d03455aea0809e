/* Instances of aggregate classes. A record's first item is its class, and the rest are its fields.
   To the host it is a named tuple whose first field is `__class__`; the host runs constructors. */
#include "front/builtin.h"

#include <string.h>

static const char class_field[] = "__class__";

static bool class_lists(tw_front *f, tw_ref class, const char *list, const char *name)
{
    tw_ref names = class->kind == TW_OBJECT_FOREIGN ? tw_host_attribute(f, class, list) : NULL;
    for (int i = 0; names && names->kind == TW_OBJECT_TUPLE && i < names->count; i++) {
        if (tw_object_is_text(names->items[i], name))
            return true;
    }
    return false;
}

tw_ref tw_record_or_tuple(tw_front *f, tw_ref *items, int count, const char *const *fields)
{
    bool is_record = count && fields && strcmp(fields[0], class_field) == 0;
    for (int i = 1; is_record && i < count; i++) {
        if (tw_object_is_number(items[i]) && class_lists(f, items[0], "_tensor_fields", fields[i]))
            items[i] = tw_to_tensor(f, items[i], fields[i]);
    }
    tw_object *x =
        tw_object_aggregate(f, is_record ? TW_OBJECT_RECORD : TW_OBJECT_TUPLE, items, count);
    x->fields = fields;
    return x;
}

tw_ref tw_record_member(tw_front *f, tw_ref record, const char *name)
{
    for (int i = 0; i < record->count; i++) {
        if (strcmp(name, record->fields[i]) == 0)
            return record->items[i];
    }
    tw_ref class = record->items[0];
    tw_ref member = class->kind == TW_OBJECT_FOREIGN ? tw_host_attribute(f, class, name) : NULL;
    if (member && class_lists(f, class, "_method_names", name))
        return tw_object_aggregate(f, TW_OBJECT_METHOD, (tw_ref[]){member, record}, 2);
    if (member && class_lists(f, class, "_property_names", name))
        return tw_call_positional(f, tw_member(f, member, "fget"), &record, 1);
    return member;
}

tw_ref tw_record_constant_type(tw_front *f, tw_ref constant)
{
    static const char *const fields[] = {class_field, "value"};
    tw_ref items[] = {tw_builtin_find(f, "tl", "constexpr_type"), constant};
    return tw_record_or_tuple(f, items, TW_COUNT_OF(items), fields);
}

tw_ref tw_record_descriptor_type(tw_front *f, tw_ref block_type)
{
    static const char *const fields[] = {class_field, "block_type"};
    tw_ref items[] = {tw_builtin_find(f, "tl", "tensor_descriptor_type"), block_type};
    return tw_record_or_tuple(f, items, TW_COUNT_OF(items), fields);
}

tw_ref tw_record_tuple_type(tw_front *f, tw_ref types, tw_ref names)
{
    static const char *const fields[] = {class_field, "types", "fields"};
    tw_ref items[] = {tw_builtin_find(f, "tl", "tuple_type"), types, names};
    return tw_record_or_tuple(f, items, TW_COUNT_OF(items), fields);
}
