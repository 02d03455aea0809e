/* `print` and `assert`. */
#include "device/cuda_abi.h"
#include "ir/text.h"
#include "nvidia/tensor_memory.h"

#include <string.h>

/* The address of a string in the module's global memory. */
static tw_reg *global_string(tw_generator *g, const char *text)
{
    size_t size = strlen(text);
    const char *name = tw_map_get(&g->strings, text, size);
    if (!name) {
        name = tw_format(g->c, "$text%zu", g->strings.count);
        tw_map_put(g->c, &g->strings, text, size, (void *)name);
        tw_text_printf(&g->globals, ".global .align 1 .b8 %s[%zu] = {", name, size + 1);
        for (size_t i = 0; i < size; i++)
            tw_text_printf(&g->globals, "%d, ", (unsigned char)text[i]);
        tw_text_add(&g->globals, "0};\n");
    }
    return tw_code_value(g->code, TW_B64, "mov.u64 %=, %s", name);
}

static tw_reg *generic_string(tw_generator *g, const char *text)
{
    return tw_code_value(g->code, TW_B64, "cvta.global.u64 %=, %r", global_string(g, text));
}

static tw_reg *program_id(tw_generator *g, int axis)
{
    return tw_gen_grid(g, TW_OP_PROGRAM_ID, axis);
}

typedef struct {
    tw_text format;
    TW_LIST(tw_reg *) arguments;
} printed_line;

static printed_line begin_line(tw_generator *g)
{
    printed_line line = {.format = {.c = g->c}};
    tw_text_add(&line.format, "pid (%d, %d, %d)");
    for (int axis = 0; axis < 3; axis++)
        TW_PUSH(g->c, &line.arguments, program_id(g, axis));
    return line;
}

/* The user's text is an argument, so that nothing in it is read as a format. */
static void add_text(tw_generator *g, printed_line *line, const char *text)
{
    tw_text_add(&line->format, *text && *text != ' ' ? " %s" : "%s");
    TW_PUSH(g->c, &line->arguments, generic_string(g, text));
}

static void print_line(tw_generator *g, const printed_line *line, tw_reg *wanted)
{
    tw_code *code = g->code;
    tw_reg *format = generic_string(g, tw_text_string(&line->format));
    bool was_divergent = g->is_divergent;
    g->is_divergent = true;
    const char *label = tw_gen_begin_if(g, wanted);
    int size = 0;
    for (int i = 0; i < line->arguments.count; i++) {
        tw_reg *argument = line->arguments.items[i];
        int bytes = argument->kind == TW_B64 ? 8 : 4;
        size = (size + bytes - 1) / bytes * bytes;
        tw_code_line(code, TW_LINE_EFFECT, "st.local.%s [$printed+%d], %r",
                     tw_reg_type(argument->kind), size, argument);
        size += bytes;
    }
    g->print_bytes = size > g->print_bytes ? size : g->print_bytes;
    tw_reg *local = tw_code_value(code, TW_B64, "mov.u64 %=, $printed");
    tw_code_line(code, TW_LINE_EFFECT,
                 "{\n\t.param .b64 format;\n\t.param .b64 arguments;\n\t.param .b32 status;\n"
                 "\tst.param.b64 [format], %r;\n\tst.param.b64 [arguments], %r;\n"
                 "\tcall (status), vprintf, (format, arguments)",
                 format, tw_code_value(code, TW_B64, "cvta.local.u64 %=, %r", local));
    tw_code_verbatim(code, TW_LINE_EFFECT, "}", &local, 0, 0);
    tw_gen_end_if(g, label);
    g->is_divergent = was_divergent;
}

static void add_value(tw_generator *g, printed_line *line, const tw_op *op, tw_dtype dtype,
                      tw_reg *x)
{
    int size = (int)tw_dtype_size(dtype);
    const char *length = size == 8 ? "ll" : "";
    x = tw_gen_to_word(g, x, dtype);
    if (dtype == TW_POINTER) {
        tw_text_add(&line->format, "0x%llx\n");
    } else if (op->attributes[0]) {
        x = tw_gen_wrap(g, x, tw_dtype_integer(8 * size, false));
        tw_text_printf(&line->format, "0x%%0%d%sx\n", 2 * size, length);
    } else if (tw_dtype_is_float(dtype)) {
        tw_text_add(&line->format, "%f\n");
    } else {
        tw_text_printf(&line->format, "%%%s%s\n", length, tw_dtype_is_signed(dtype) ? "d" : "u");
    }
    TW_PUSH(g->c, &line->arguments, x);
}

/* Adds the element's place, and returns whether it is within the true lengths. */
static tw_reg *add_place(tw_generator *g, printed_line *line, tw_value *const *operand,
                         tw_reg *index)
{
    tw_type type = operand[0]->type;
    tw_reg *is_real = tw_code_truth(g->code, true);
    tw_text_add(&line->format, " idx (");
    for (int axis = 0; axis < type.rank; axis++) {
        uint32_t mask = tw_axis_mask(type, axis);
        tw_reg *along = tw_code_and(g->code, index, tw_code_word(g->code, mask));
        along = tw_gen_integer_op(g, TW_OP_DIV, TW_U32, along, tw_code_word(g->code, mask & -mask));
        tw_reg *length = tw_gen_scalar(g, operand[1 + axis]);
        is_real =
            tw_code_and(g->code, is_real, tw_code_compare(g->code, TW_OP_LT, false, along, length));
        size_t digits = strlen(tw_format(g->c, "%d", (int)length->bits - 1));
        tw_text_printf(&line->format, "%s%%%zud", axis ? ", " : "", digits);
        TW_PUSH(g->c, &line->arguments, along);
    }
    tw_text_add(&line->format, ")");
    return is_real;
}

/* "x", "x:" and " x: " all come out as " x: ". */
static const char *label_of(tw_generator *g, const char *prefix)
{
    size_t size = strlen(prefix);
    size -= size > 0 && prefix[size - 1] == ' ';
    size -= size > 0 && prefix[size - 1] == ':';
    return tw_arena_string(g->c, prefix, size);
}

void tw_gen_print(tw_generator *g, const tw_op *op)
{
    if (!op->operand_count) {
        printed_line line = begin_line(g);
        add_text(g, &line, op->text);
        tw_text_add(&line.format, "\n");
        print_line(g, &line, tw_gen_is_owner(g, &(tw_layout){0}));
        return;
    }
    bool has_several = op->operand_count > 1 + op->operands[0]->type.rank;
    for (int at = 0, number = 0; at < op->operand_count; number++) {
        const tw_value *value = op->operands[at];
        tw_layout layout = tw_layout_of(g->layouts, value);
        tw_tile tile = tw_gen_get(g, value, &layout);
        TW_EACH_INDEX (index, layout.registers) {
            printed_line line = begin_line(g);
            tw_reg *is_real =
                add_place(g, &line, op->operands + at, tw_gen_index(g, &layout, index));
            add_text(g, &line, label_of(g, op->text));
            tw_text_printf(&line.format, has_several ? ": (operand %d) " : ": ", number);
            add_value(g, &line, op, value->type.dtype, tw_tile_at(&tile, index));
            print_line(g, &line, tw_code_and(g->code, is_real, tw_gen_is_owner(g, &layout)));
        }
        at += 1 + value->type.rank;
    }
}

/* Takes in the elements of `part`, last first. `found` is whether all so far hold, and then the
   details of the first that does not. */
static void search_part(tw_generator *g, const tw_op *op, const tw_layout *part, tw_reg **found)
{
    const tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, part);
    TW_EACH_INDEX (flipped, part->registers) {
        uint32_t index = flipped ^ part->registers;
        tw_reg *holds = tw_tile_at(&tiles[0], index);
        found[0] = tw_code_and(g->code, found[0], holds);
        for (int i = 1; i < op->operand_count; i++) {
            tw_reg *detail = tw_tile_at(&tiles[i], index);
            found[i] = found[i] ? tw_code_select(g->code, holds, found[i], detail) : detail;
        }
    }
}

/* A check seldom runs, so its formulas are worked out here, an element at a time, where they take
   no registers from the rest of the kernel. */
static void search(tw_generator *g, const tw_op *op, tw_reg **found)
{
    tw_layout layout = tw_layout_of(g->layouts, op->operands[0]);
    bool is_check = op->operand_count > 1;
    uint32_t apart =
        is_check && !tw_layouts_holds(g->layouts, op->operands[0]) ? layout.registers : 0;
    found[0] = tw_code_truth(g->code, true);
    g->stays_put = is_check;
    TW_EACH_INDEX (flipped, apart) {
        tw_layout part = layout;
        part.registers &= ~apart;
        part.origin |= flipped ^ apart;
        search_part(g, op, &part, found);
    }
    g->stays_put = false;
}

static void record_fault(tw_generator *g, const tw_op *op, tw_reg *const *details)
{
    tw_code *code = g->code;
    const char *message = tw_assertion_message(g->c, op);
    tw_reg *earlier = tw_code_register(code, TW_B32);
    tw_code_line(code, TW_LINE_EFFECT, "atom.global.cas.b32 %o, [%r+%d], 0, %d", earlier, g->fault,
                 (int)offsetof(tw_cuda_fault, failed), op->operand_count > 1 ? TW_FAILED_CHECK : 1);
    tw_reg *is_first = tw_code_compare(code, TW_OP_EQ, false, earlier, tw_code_word(code, 0));
    const char *store = "%gst.global.%s [%r+%d], %r";
    for (int axis = 0; axis < 3; axis++)
        tw_code_line(code, TW_LINE_EFFECT, store, is_first, "b32", g->fault,
                     (int)(offsetof(tw_cuda_fault, program) + axis * sizeof(int32_t)),
                     program_id(g, axis));
    for (int i = 0; i < op->operand_count - 1; i++)
        tw_code_line(code, TW_LINE_EFFECT, store, is_first, "b64", g->fault,
                     (int)(offsetof(tw_cuda_fault, details) + i * sizeof(int64_t)), details[i]);
    tw_code_line(code, TW_LINE_EFFECT, store, is_first, "b64", g->fault,
                 (int)offsetof(tw_cuda_fault, message), global_string(g, message));
    tw_code_line(code, TW_LINE_EFFECT, "%gfence.acq_rel.sys", is_first);
    tw_code_line(code, TW_LINE_EFFECT, store, is_first, "b64", g->fault,
                 (int)offsetof(tw_cuda_fault, message_size),
                 tw_code_constant(code, TW_B64, strlen(message)));
    tw_code_move(code, g->failed, tw_code_truth(code, true));
}

void tw_gen_assert(tw_generator *g, const tw_op *op)
{
    tw_reg *found[1 + TW_DETAIL_COUNT] = {0};
    search(g, op, found);
    bool was_divergent = g->is_divergent;
    g->is_divergent = true;
    const char *label = tw_gen_begin_if(g, tw_code_not(g->code, found[0]));
    record_fault(g, op, found + 1);
    tw_gen_end_if(g, label);
    g->is_divergent = was_divergent;
}

void tw_gen_leave_if_failed(tw_generator *g)
{
    tw_reg *any = tw_code_register(g->code, TW_PREDICATE);
    tw_code_line(g->code, TW_LINE_BARRIER, "bar.red.or.pred %o, 0, %r", any, g->failed);
    if (g->tensor)
        tw_tensor_memory_leave(g, any);
    else
        tw_code_line(g->code, TW_LINE_EFFECT, "%gret", any);
}

void tw_gen_leave_if_another_failed(tw_generator *g)
{
    tw_code *code = g->code;
    tw_reg *state = tw_code_register(code, TW_B32);
    tw_code_line(code, TW_LINE_EFFECT, "ld.volatile.global.b32 %o, [%r+%d]", state, g->fault,
                 (int)offsetof(tw_cuda_fault, failed));
    tw_code_move(code, g->failed,
                 tw_code_compare(code, TW_OP_NE, false, state, tw_code_word(code, 0)));
    tw_gen_leave_if_failed(g);
}
