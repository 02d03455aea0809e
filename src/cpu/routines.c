/* Steps that work on whole tiles in scratch, most of them by calling a routine of cpu_abi.h. */
#include "cpu/lower.h"
#include "device/fault.h"
#include "ir/text.h"

enum {
    /* For the estimate of work. */
    BYTES_PER_INSTRUCTION = 16,
    PRINT_INSTRUCTIONS = 1000
};

void tw_lower_copy(tw_lowering *l, tw_area *to, tw_area *from)
{
    if (tw_area_root(to) == tw_area_root(from))
        return;
    tw_value *arguments[] = {tw_emit_area(l, to, TW_U8), tw_emit_area(l, from, TW_U8),
                             tw_emit_index(l, from->size)};
    tw_emit_call(l, "tw_cpu_copy", arguments, TW_COUNT_OF(arguments), false);
    tw_lower_count_work(l, (double)from->size / BYTES_PER_INSTRUCTION);
}

void tw_lower_transpose(tw_lowering *l, const tw_op *op)
{
    tw_type source = op->operands[0]->type;
    int64_t columns = source.shape[tw_type_inner_axis(source)];
    int64_t size = (int64_t)tw_dtype_size(source.dtype);
    tw_value *arguments[] = {
        tw_emit_tile(l, op->results[0]),
        tw_emit_tile(l, op->operands[0]),
        tw_emit_index(l, tw_type_count(source) / columns),
        tw_emit_index(l, columns),
        tw_emit_index(l, size),
    };
    tw_emit_call(l, "tw_cpu_transpose", arguments, TW_COUNT_OF(arguments), false);
    tw_lower_count_work(l, (double)(tw_type_count(source) * size) / BYTES_PER_INSTRUCTION);
}

static tw_value *element_address(tw_lowering *l, const tw_value *kept, tw_value *position)
{
    return tw_ir_binary(l->b, TW_OP_OFFSET, tw_emit_tile(l, kept), position);
}

static tw_value *read_element(tw_lowering *l, const tw_value *kept, tw_value *position)
{
    return tw_emit_read(l, element_address(l, kept, position), tw_type_element(kept->type));
}

void tw_lower_histogram(tw_lowering *l, const tw_op *op)
{
    const tw_value *bins = op->results[0];
    tw_value *zero = tw_emit_index(l, 0);
    tw_loop clearing = tw_emit_loop(l, zero, tw_emit_index(l, bins->type.shape[0]), 1, NULL, 0);
    tw_emit_write(l, element_address(l, bins, clearing.counter), tw_ir_cast(l->b, zero, TW_I32));
    tw_emit_loop_end(l, &clearing, NULL);

    int32_t count = op->operands[0]->type.shape[0];
    tw_loop counting = tw_emit_loop(l, zero, tw_emit_index(l, count), 1, NULL, 0);
    tw_value *bin = tw_ir_cast(l->b, read_element(l, op->operands[0], counting.counter), TW_U64);
    tw_value *counts =
        tw_ir_binary(l->b, TW_OP_AND, read_element(l, op->operands[1], counting.counter),
                     tw_emit_with(l, TW_OP_LT, bin, bins->type.shape[0]));
    tw_ir_open(l->b, false);
    tw_emit_write(l, element_address(l, bins, bin),
                  tw_emit_with(l, TW_OP_ADD, read_element(l, bins, bin), 1));
    tw_emit_branch_end(l, counts, false, NULL, NULL, 0);
    tw_emit_loop_end(l, &counting, NULL);
    tw_lower_count_work(l, 4.0 * count + bins->type.shape[0]);
}

static tw_value *emit_string(tw_lowering *l, const char *text)
{
    tw_type type = tw_type_pointer(TW_U8);
    return tw_ir_value(
        l->b, &(tw_op_spec){.code = TW_OP_STRING, .types = &type, .result_count = 1, .text = text});
}

/* A scalar goes at the end of the record area, past the longest tw_printed. */
static tw_value *printed_data(tw_lowering *l, const tw_value *value)
{
    if (!value)
        return tw_ir_constant(l->b, tw_type_pointer(TW_U8), 0);
    if (value->type.rank > 0)
        return tw_emit_tile(l, value);
    tw_value *place =
        tw_emit_scratch(l, TW_RECORD_BYTES - (int64_t)sizeof(int64_t), value->type.dtype);
    tw_emit_write(l, place, l->scalars[value->id]);
    return place;
}

static void leave(tw_lowering *l)
{
    tw_ir_append(l->b, &(tw_op_spec){.code = TW_OP_LEAVE});
}

static void leave_unless_zero(tw_lowering *l, tw_value *answer)
{
    tw_value *has_ended = tw_emit_with(l, TW_OP_NE, answer, 0);
    tw_ir_open(l->b, false);
    leave(l);
    tw_emit_branch_end(l, has_ended, true, NULL, NULL, 0);
}

static void show_operand(tw_lowering *l, tw_value *record, bool is_last)
{
    tw_value *answer = tw_emit_call(l, "tw_cpu_show", (tw_value *[]){l->context, record}, 2, true);
    if (is_last)
        leave_unless_zero(l, answer);
}

static void print_operand(tw_lowering *l, const tw_op *op, int position)
{
    tw_compiler *c = l->b->c;
    const tw_value *value = position < op->operand_count ? op->operands[position] : NULL;
    tw_type type = value ? value->type : tw_type_scalar(TW_I32);
    tw_values fields = {0};
    TW_PUSH(c, &fields, emit_string(l, op->text));
    TW_PUSH(c, &fields, printed_data(l, value));
    TW_PUSH(c, &fields, tw_emit_index(l, type.dtype));
    TW_PUSH(c, &fields, tw_emit_index(l, op->attributes[0]));
    TW_PUSH(c, &fields, tw_emit_index(l, position));
    TW_PUSH(c, &fields, tw_emit_index(l, op->operand_count));
    for (int axis = 0; axis < TW_COUNT_OF(l->program); axis++)
        TW_PUSH(c, &fields, l->program[axis]);
    TW_PUSH(c, &fields, tw_emit_index(l, type.rank));
    for (int axis = 0; axis < type.rank; axis++)
        TW_PUSH(c, &fields, tw_emit_index(l, type.shape[axis]));
    tw_value *record = tw_emit_record(l, fields.items, fields.count);
    if (op->attributes[0] == TW_PRINT_SITE)
        show_operand(l, record, position + 1 >= op->operand_count);
    else
        tw_emit_call(l, "tw_cpu_print", &record, 1, false);
    tw_lower_count_work(l, (double)tw_type_count(type) * PRINT_INSTRUCTIONS);
}

void tw_lower_print(tw_lowering *l, const tw_op *op)
{
    int position = 0;
    do
        print_operand(l, op, position);
    while (++position < op->operand_count);
}

static tw_value *emit_details(tw_lowering *l, const tw_op *assertion)
{
    tw_value *details[TW_DETAIL_COUNT];
    for (int i = 0; i < TW_DETAIL_COUNT; i++)
        details[i] = 1 + i < assertion->operand_count ? l->scalars[assertion->operands[1 + i]->id]
                                                      : tw_emit_index(l, 0);
    return tw_emit_record(l, details, TW_DETAIL_COUNT);
}

void tw_lower_fault(tw_lowering *l, const tw_op *assertion)
{
    const char *message = tw_assertion_message(l->b->c, assertion);
    tw_value *arguments[6] = {l->context, emit_string(l, message)};
    for (int axis = 0; axis < TW_COUNT_OF(l->program); axis++)
        arguments[2 + axis] = tw_ir_cast(l->b, l->program[axis], TW_I64);
    if (assertion->operand_count > 1) {
        arguments[5] = emit_details(l, assertion);
        tw_emit_call(l, "tw_cpu_checked_fault", arguments, 6, false);
    } else {
        tw_emit_call(l, "tw_cpu_fault", arguments, 5, false);
    }
    leave(l);
}

/* Scalars go at the end of the record area. */
static tw_value *watched_data(tw_lowering *l, const tw_op *watch, int position)
{
    if (position >= watch->operand_count)
        return tw_ir_constant(l->b, tw_type_pointer(TW_U8), 0);
    const tw_value *value = watch->operands[position];
    if (value->type.rank > 0)
        return tw_emit_tile(l, value);
    int64_t offset = TW_RECORD_BYTES - (position + 1) * (int64_t)sizeof(int64_t);
    tw_value *place = tw_emit_scratch(l, offset, value->type.dtype);
    tw_emit_write(l, place, l->scalars[value->id]);
    return place;
}

void tw_lower_watch(tw_lowering *l, const tw_op *watch)
{
    tw_type pointers = watch->operands[TW_ACCESS_POINTER]->type;
    tw_value *fields[] = {
        emit_string(l, watch->text),
        tw_emit_index(l, watch->attributes[0]),
        tw_emit_index(l, watch->attributes[1]),
        tw_emit_index(l, (int64_t)tw_dtype_size(pointers.pointee)),
        tw_emit_index(l, tw_type_count(pointers)),
        watched_data(l, watch, TW_ACCESS_POINTER),
        watched_data(l, watch, TW_ACCESS_MASK),
        watched_data(l, watch, TW_ACCESS_VALUE),
    };
    tw_value *arguments[] = {l->context, tw_emit_record(l, fields, TW_COUNT_OF(fields))};
    leave_unless_zero(l, tw_emit_call(l, "tw_cpu_watch", arguments, 2, true));
    l->image->watches = true;
}

void tw_lower_spin(tw_lowering *l)
{
    leave_unless_zero(l, tw_emit_call(l, "tw_cpu_spin", &l->context, 1, true));
}
