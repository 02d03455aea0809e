/* Checks a function's structure in one walk: links, types and scopes. What each op asks of its
   operands is checked in contract.c. */
#include "ir/verify.h"

#include "ir/attribute.h"
#include "ir/contract.h"
#include "ir/text.h"

typedef struct {
    tw_compiler *c;
    const tw_function *function;
    const char *stage;
    bool lowered;
    const tw_op *op;          /* to blame; NULL for the function itself */
    bool scalars_only;        /* inside a reduce, scan or map */
    const tw_value **visible; /* by id */
    bool *defined;            /* by id */
} verifier;

_Noreturn static void reject(const verifier *v, const char *fault)
{
    const char *shown =
        v->op ? tw_format(v->c, "\n    %s", tw_op_text(v->c, v->function, v->op)) : "";
    tw_status_raise(v->c, TW_ERROR_INTERNAL, v->op ? v->op->loc : NULL,
                    "Tilewright has a bug: the IR of '%s' is invalid after %s: %s%s",
                    v->function->name ? v->function->name : "", v->stage, fault, shown);
}

static void require(const verifier *v, bool condition, const char *fault)
{
    if (!condition)
        reject(v, fault);
}

static void check_type(const verifier *v, tw_type type)
{
    require(v, tw_dtype_name(type.dtype) && tw_dtype_name(type.pointee), "a dtype is unknown");
    require(v, type.dtype == TW_POINTER || type.pointee == TW_BOOL, "a number has a pointee");
    require(v, type.rank >= 0 && type.rank <= TW_MAX_RANK, "a rank is out of range");
    require(v, type.rank == 0 || type.shape, "a tile has no shape");
    int64_t count = 1;
    for (int i = 0; i < type.rank; i++) {
        count *= type.shape[i];
        require(v, count >= 1 && count <= TW_MAX_TILE_ELEMENTS, "a tile's size is out of range");
    }
}

static void check_scalar_rule(const verifier *v, const tw_value *value)
{
    require(v, !v->scalars_only || value->type.rank == 0,
            "the region of a reduce, scan or map may hold only scalars");
}

static bool has_valid_id(const verifier *v, const tw_value *value)
{
    return value && value->id >= 0 && value->id < v->function->value_count;
}

static void check_definitions(verifier *v, tw_value *const *values, int count, const tw_op *op,
                              const tw_region *region)
{
    for (int i = 0; i < count; i++) {
        const tw_value *value = values[i];
        require(v, has_valid_id(v, value), "a value is missing, or its id is out of range");
        require(v, !v->defined[value->id], "two values share an id");
        require(v, value->op == op && value->region == region && value->position == i,
                "a value does not point back at its definition");
        check_type(v, value->type);
        check_scalar_rule(v, value);
        v->defined[value->id] = true;
    }
}

static void check_uses(const verifier *v, tw_value *const *values, int count, const char *role)
{
    for (int i = 0; i < count; i++) {
        if (!has_valid_id(v, values[i]) || v->visible[values[i]->id] != values[i])
            reject(v, tw_format(v->c, "%s %d is not in scope", role, i));
        check_scalar_rule(v, values[i]);
    }
}

static void set_visible(verifier *v, tw_value *const *values, int count, bool visible)
{
    for (int i = 0; i < count; i++)
        v->visible[values[i]->id] = visible ? values[i] : NULL;
}

static void check_count(const verifier *v, int found, int wanted, const char *what)
{
    if (found < 0 || (wanted != TW_ANY_COUNT && found != wanted))
        reject(v, tw_format(v->c, "the number of %s is %d, not %d", what, found, wanted));
}

static void check_against_table(const verifier *v, const tw_op *op)
{
    const tw_op_info *info = &tw_op_table[op->code];
    require(v, v->lowered || !tw_op_has(op, TW_LOWERED), "this op belongs to a back end");
    check_count(v, op->operand_count, info->operand_count, "operands");
    check_count(v, op->attribute_count, info->attribute_count, "attributes");
    check_count(v, !!op->regions[0] + !!op->regions[1], info->region_count, "regions");
    for (int i = 0; i < op->attribute_count; i++) {
        int choices = tw_attribute_choices(op->code, i).count;
        require(v, !choices || (op->attributes[i] >= 0 && op->attributes[i] < choices),
                "an attribute is not one of its choices");
    }
}

static void check_region(verifier *v, const tw_region *region);

static void check_regions(verifier *v, const tw_op *op)
{
    bool scalars_only = v->scalars_only;
    if (op->code == TW_OP_REDUCE || op->code == TW_OP_SCAN || op->code == TW_OP_MAP)
        v->scalars_only = true;
    for (int i = 0; i < tw_op_region_count(op); i++) {
        const tw_region *region = op->regions[i];
        require(v,
                region && region->owner == op && region->outer == op->parent &&
                    region->depth == op->parent->depth + 1 && region != op->regions[1 - i],
                "a region does not point back at its place");
        check_region(v, region);
    }
    v->scalars_only = scalars_only;
}

static void check_op(verifier *v, const tw_op *op)
{
    check_against_table(v, op);
    check_uses(v, op->operands, op->operand_count, "operand");
    check_definitions(v, op->results, op->result_count, op, op->parent);
    check_regions(v, op);
    const char *fault = tw_contract_fault(op);
    require(v, !fault, fault);
    set_visible(v, op->results, op->result_count, true);
}

static void check_region(verifier *v, const tw_region *region)
{
    const tw_values *arguments = &region->arguments;
    check_definitions(v, arguments->items, arguments->count, NULL, region);
    set_visible(v, arguments->items, arguments->count, true);
    const tw_op *previous = NULL;
    TW_EACH_OP (op, region) {
        require(v, (unsigned)op->code < (unsigned)tw_op_table_size, "an opcode is unknown");
        v->op = op;
        require(v, op->parent == region && op->previous == previous,
                "the op does not point back at its place");
        check_op(v, op);
        previous = op;
    }
    v->op = region->owner;
    require(v, region->last == previous, "a region does not point at its last op");
    check_uses(v, region->yields.items, region->yields.count, "yield");
    TW_EACH_OP (op, region)
        set_visible(v, op->results, op->result_count, false);
    set_visible(v, arguments->items, arguments->count, false);
}

void tw_ir_verify(tw_compiler *c, const tw_function *function, const char *stage, bool lowered)
{
    verifier v = {
        .c = c,
        .function = function,
        .stage = stage,
        .lowered = lowered,
        .visible = TW_NEW_ARRAY(c, const tw_value *, function->value_count),
        .defined = TW_NEW_ARRAY(c, bool, function->value_count),
    };
    const tw_region *body = function->body;
    require(&v, body && !body->owner && !body->outer && body->depth == 0,
            "the body is not an outermost region");
    check_count(&v, function->parameters.count, body->arguments.count, "parameters");
    check_region(&v, body);
}
