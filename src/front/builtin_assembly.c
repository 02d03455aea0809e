/* tl.inline_asm_elementwise. Only a back end reads the assembly. */
#include "front/builtin.h"

#include <string.h>

enum {
    TEXT,
    CONSTRAINTS,
    ARGUMENTS,
    DTYPE,
    IS_PURE,
    PACK
};

static const char *read_text(tw_front *f, const tw_call *call)
{
    const char *given = tw_call_string(f, call, CONSTRAINTS);
    char *constraints = TW_COPY_ARRAY(f->c, char, given, strlen(given) + 1);
    for (char *at = constraints; (at = strchr(at, '\n')) != NULL;)
        *at = ' ';
    return tw_format(f->c, "%s\n%s", constraints, tw_call_string(f, call, TEXT));
}

static tw_values read_operands(tw_front *f, const tw_call *call)
{
    tw_ref given = tw_call_sequence(f, call, ARGUMENTS);
    tw_ref *tensors = TW_NEW_ARRAY(f->c, tw_ref, given->count);
    for (int i = 0; i < given->count; i++)
        tensors[i] = tw_to_tensor(f, given->items[i], call->name);
    if (given->count)
        tw_tensors_broadcast(f, tensors, given->count);
    tw_values operands = {0};
    for (int i = 0; i < given->count; i++)
        TW_PUSH(f->c, &operands, tensors[i]->value);
    return operands;
}

static tw_ref run_inline_asm(tw_front *f, const tw_call *call)
{
    tw_values operands = read_operands(f, call);
    tw_type shaped = operands.count ? operands.items[0]->type : tw_type_scalar(TW_I32);
    tw_ref dtypes = tw_call_sequence(f, call, DTYPE);
    tw_type *types = TW_NEW_ARRAY(f->c, tw_type, dtypes->count);
    if (!dtypes->count)
        tw_call_reject(f, call, DTYPE, "at least one dtype");
    for (int i = 0; i < dtypes->count; i++) {
        if (dtypes->items[i]->kind != TW_OBJECT_TYPE)
            tw_call_reject(f, call, DTYPE, "a dtype, or a tuple of dtypes");
        types[i] = tw_type_shaped_like(tw_element_type(dtypes->items[i]->type.element), shaped);
    }
    int64_t pack = tw_call_integer(f, call, PACK);
    if (pack < 1 || pack > TW_MAX_ASM_PACK || (pack & (pack - 1)))
        tw_call_reject(f, call, PACK, tw_format(f->c, "a power of two up to %d", TW_MAX_ASM_PACK));
    tw_op_spec spec = {
        .code = tw_call_flag(f, call, IS_PURE) ? TW_OP_ASM : TW_OP_IMPURE_ASM,
        .operands = operands.items,
        .operand_count = operands.count,
        .types = types,
        .result_count = dtypes->count,
        .attributes = &pack,
        .attribute_count = 1,
        .text = read_text(f, call),
    };
    tw_front_spend(f, (int64_t)strlen(spec.text) / 4 + pack * (operands.count + dtypes->count));
    const tw_op *op = tw_ir_append(&f->b, &spec);
    tw_ref *results = TW_NEW_ARRAY(f->c, tw_ref, dtypes->count);
    for (int i = 0; i < dtypes->count; i++)
        results[i] = tw_tensor_new(f, dtypes->items[i]->type.element, op->results[i]);
    return call->args[DTYPE]->kind == TW_OBJECT_TUPLE ? tw_object_tuple(f, results, dtypes->count)
                                                      : results[0];
}

const tw_builtin tw_assembly_builtins[] = {
    {"tl.inline_asm_elementwise", "asm, constraints, args, dtype, is_pure, pack", run_inline_asm,
     0},
    {0},
};
