/* What cannot be differentiated. A value whose derivative is unknown is refused only once it would
   matter, so that a kernel may still test a float's bits, or sort to find a threshold. */
#include "derive/activity.h"

#include "base/text.h"

#define MIXED (TW_POINTER_PLAIN | TW_POINTER_SHADOWED)

static unsigned kind_of(const tw_activity *a, const tw_op *access)
{
    return a->pointer_kinds[access->operands[TW_ACCESS_POINTER]->id];
}

_Noreturn static void refuse(const tw_activity *a, const tw_op *op, const char *what)
{
    tw_error_raise(a->c, op->loc, "cannot differentiate %s", what);
}

static const char *fault_of_pointer(unsigned kind)
{
    if (kind == MIXED)
        return "an access through a pointer that may come from an argument with a shadow or from "
               "one without; give each a shadow";
    return "an access through a pointer that was cast to another type, loaded or made from an "
           "integer; use an argument's own pointer";
}

static const char *fault_of(const tw_activity *a, const tw_op *op)
{
    switch (op->code) {
    case TW_OP_LOAD:
        return fault_of_pointer(kind_of(a, op));
    case TW_OP_ATOMIC:
    case TW_OP_ATOMIC_CAS:
        return "the value that an atomic gives back; store the sum, and load it in another launch";
    case TW_OP_BITCAST:
        return "work on a float's bits, as in a bitcast or a sort; use arithmetic, or give the "
               "kernel a backward kernel of your own";
    case TW_OP_ASM:
    case TW_OP_IMPURE_ASM:
        return "inline assembly; use a function of `tl` or `libdevice`";
    case TW_OP_MATH:
        return tw_format(a->c, "the math function `%s`", op->text);
    default:
        return "a combining or mapped function that has a loop, a load or an effect in it; use "
               "arithmetic and branches";
    }
}

static bool is_number_from_integers(const tw_activity *a, const tw_op *read)
{
    return kind_of(a, read) == TW_POINTER_PLAIN && !tw_dtype_is_float(read->results[0]->type.dtype);
}

/* A change that passes through memory needs a shadow on both sides. */
static void check_readers(const tw_activity *a, const tw_op *write)
{
    for (int i = 0; i < a->reads.count; i++) {
        const tw_op *read = a->reads.items[i];
        if (is_number_from_integers(a, read) || !tw_read_may_follow(a, read, write))
            continue;
        if (!tw_access_is_shadowed(a, write) || kind_of(a, read) == TW_POINTER_PLAIN)
            refuse(a, read,
                   "a load of what the kernel may have stored, unless the arguments on both sides "
                   "have shadows; give each a shadow");
    }
}

static void check_write(const tw_activity *a, const tw_op *write)
{
    const tw_value *pointer = write->operands[TW_ACCESS_POINTER];
    const tw_value *value = write->operands[TW_ACCESS_VALUE];
    const tw_op *cause = a->unknown_by[value->id];
    unsigned kind = kind_of(a, write);
    bool matters = cause || a->varies[value->id];
    bool is_harmless = !matters && tw_aliases_may_be_made(a->aliases, pointer) &&
                       !tw_dtype_is_float(value->type.dtype);
    if (kind != TW_POINTER_PLAIN && kind != TW_POINTER_SHADOWED && !is_harmless)
        refuse(a, write, fault_of_pointer(kind));
    if (cause && (kind != TW_POINTER_PLAIN || !tw_dtype_is_float(value->type.dtype)))
        refuse(a, cause, fault_of(a, cause));
    bool is_sum = write->code == TW_OP_ATOMIC && write->attributes[0] == TW_ATOMIC_ADD;
    if (kind == TW_POINTER_SHADOWED && write->code != TW_OP_STORE && !is_sum)
        refuse(a, write, "an atomic other than `atomic_add`; reduce within a program, and store");
    if (matters)
        check_readers(a, write);
    for (int i = 0; kind == TW_POINTER_PLAIN && i < a->reads.count; i++) {
        const tw_op *read = a->reads.items[i];
        if (tw_dtype_is_float(value->type.dtype) && tw_access_is_shadowed(a, read) &&
            tw_read_may_follow(a, read, write))
            refuse(a, write,
                   "a store over what the kernel then loads, unless the arguments on both sides "
                   "have shadows; give each a shadow");
    }
}

static void check_regions(const tw_activity *a, const tw_region *region, bool is_reverse)
{
    TW_EACH_OP (op, region) {
        if (op->code == TW_OP_IMPURE_ASM)
            refuse(a, op, fault_of(a, op));
        if (tw_op_region_count(op) && !tw_op_is_control(op) && tw_op_effects(op) & TW_WRITES)
            refuse(a, op, fault_of(a, op));
        for (int i = 0; i < tw_op_region_count(op); i++)
            check_regions(a, op->regions[i], is_reverse);
        if (!is_reverse || op->code != TW_OP_WHILE)
            continue;
        TW_EACH_OP (inner, op->regions[0]) {
            if (tw_op_effects(inner) & TW_WRITES)
                refuse(a, inner, "a store in a loop's condition, in reverse; move it to the body");
        }
    }
}

void tw_activity_check(const tw_activity *a, const tw_function *kernel)
{
    bool is_reverse = a->request->stage != TW_DERIVE_FORWARD;
    for (int i = 0; is_reverse && i < a->reads.count; i++) {
        const tw_op *read = a->reads.items[i];
        if (read->code != TW_OP_LOAD || tw_op_is_volatile(read))
            refuse(a, read,
                   "in reverse a kernel whose programs signal to each other, as by a lock, a "
                   "ticket or a volatile load; use `atomic_add` without its result, or two "
                   "launches");
    }
    check_regions(a, kernel->body, is_reverse);
    for (int i = 0; i < a->writes.count; i++)
        check_write(a, a->writes.items[i]);
}
