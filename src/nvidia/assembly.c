/* Inline PTX, with its operands as LLVM would give them. A run takes `pack` of a thread's elements
   from each tile, and elements narrower than a word share one. */
#include "nvidia/emit.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    tw_generator *g;
    const tw_op *op;
    const char **constraints; /* the outputs, then the inputs */
    int count;
    int output_count;
    tw_reg **registers; /* of the current run, in the same order */
} assembler;

static tw_bit_list bits_in_one_register(const tw_op *op, tw_dtype dtype)
{
    tw_bit_list word = {0};
    while (tw_dtype_size(dtype) << word.count < TW_WORD_BYTES &&
           1 << word.count < op->attributes[0])
        tw_bit_list_add(&word, 1U << word.count);
    return word;
}

static int count_registers(const tw_op *op, tw_value *const *values, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += (int)op->attributes[0] >> bits_in_one_register(op, values[i]->type.dtype).count;
    return total;
}

static void read_constraints(assembler *a)
{
    const tw_op *op = a->op;
    a->constraints = TW_NEW_ARRAY(a->g->c, const char *, (int)strcspn(op->text, "\n"));
    for (const char *at = op->text; at += strspn(at, ", \t"), *at != '\n';
         at += strcspn(at, ",\n")) {
        if (*at != '~')
            a->constraints[a->count++] = at + strspn(at, "=&+");
        a->output_count += *at == '=';
    }
    int outputs = count_registers(op, op->results, op->result_count);
    int inputs = count_registers(op, op->operands, op->operand_count);
    if (a->output_count != outputs || a->count != outputs + inputs)
        tw_error_raise(a->g->c, op->loc,
                       "inline assembly: the constraints list %d outputs and %d inputs, but these "
                       "dtypes and this `pack` need %d and %d",
                       a->output_count, a->count - a->output_count, outputs, inputs);
    a->registers = TW_NEW_ARRAY(a->g->c, tw_reg *, a->count);
}

/* The unsigned integer, or bool, that a constraint's registers hold. fp16 stands for 16 bits. */
static tw_dtype constrained_dtype(const assembler *a, int number)
{
    const char *constraint = a->constraints[number];
    long tied = isdigit((unsigned char)*constraint) ? strtol(constraint, NULL, 10) : -1;
    if (number >= a->output_count && tied >= 0 && tied < a->output_count)
        return constrained_dtype(a, (int)tied);
    if (*constraint == 'b')
        return TW_BOOL;
    if (*constraint == 'h' || *constraint == 'c')
        return TW_F16;
    if (*constraint == 'r' || *constraint == 'f' || *constraint == 'n')
        return TW_U32;
    if (*constraint == 'l' || *constraint == 'd')
        return TW_U64;
    tw_error_raise(a->g->c, a->op->loc,
                   "inline assembly: constraint %d is `%.*s`; use b, c, h, r, f, l, d, n or an "
                   "output's number",
                   number, (int)strcspn(constraint, ",\n"), constraint);
}

static tw_reg *resized(tw_generator *g, tw_reg *x, tw_dtype to)
{
    if (x->kind == TW_B16 || x->kind == TW_PREDICATE)
        x = tw_gen_to_word(g, x, x->kind == TW_B16 ? TW_F16 : TW_BOOL);
    tw_dtype from = x->kind == TW_B64 ? TW_U64 : TW_U32;
    return to == TW_F16 ? tw_gen_from_word(g, tw_gen_cast(g, x, from, TW_U32), to)
                        : tw_gen_cast(g, x, from, to);
}

static void set_input(assembler *a, int number, tw_reg *word)
{
    const char *constraint = a->constraints[number];
    word = resized(a->g, word, constrained_dtype(a, number));
    if (isdigit((unsigned char)*constraint)) {
        tw_reg *output = a->registers[strtol(constraint, NULL, 10)];
        tw_code_move(a->g->code, output, word);
        word = output;
    }
    a->registers[number] = *constraint == 'n' ? word : tw_code_in_register(a->g->code, word);
}

/* Fills in `$1` and `${1:r}`, and makes `$$` one sign. */
static const char *substitute(const assembler *a)
{
    tw_text text = {.c = a->g->c};
    tw_text_add(&text, "{\n\t");
    for (const char *at = strchr(a->op->text, '\n') + 1; *at;) {
        const char *digits = *at == '$' ? at + 1 + (at[1] == '{') : at;
        if (*at != '$' || !isdigit((unsigned char)*digits)) {
            tw_text_append(&text, at, 1);
            at += *at == '$' && at[1] == '$' ? 2 : 1;
            continue;
        }
        char *end = NULL;
        long number = strtol(digits, &end, 10);
        if (number >= a->count)
            tw_error_raise(
                a->g->c, a->op->loc,
                "inline assembly: it uses $%ld, but the constraints list only %d operands", number,
                a->count);
        tw_text_add(&text, a->registers[number]->name);
        at = at[1] == '{' && strchr(end, '}') ? strchr(end, '}') + 1 : end;
    }
    tw_text_add(&text, "\n\t}");
    return tw_text_string(&text);
}

/* Each tile has `pack` elements. */
static void run_once(assembler *a, const tw_tile *inputs, const tw_tile *outputs)
{
    tw_generator *g = a->g;
    const tw_op *op = a->op;
    uint32_t all = (uint32_t)op->attributes[0] - 1;
    for (int i = 0; i < a->output_count; i++)
        a->registers[i] = tw_code_register(g->code, tw_kind_of(constrained_dtype(a, i)));
    int number = a->output_count;
    for (int i = 0; i < op->operand_count; i++) {
        tw_dtype dtype = op->operands[i]->type.dtype;
        tw_bit_list word = bits_in_one_register(op, dtype);
        TW_EACH_INDEX (first, all & ~word.mask) {
            tw_reg *packed = NULL;
            tw_gen_pack(g, &inputs[i], dtype, first, &word, &packed);
            set_input(a, number++, packed);
        }
    }
    tw_code_verbatim(g->code, op->code == TW_OP_ASM ? TW_LINE_REMOVABLE : TW_LINE_EFFECT,
                     substitute(a), a->registers, a->output_count, a->count);
    tw_reg **next = a->registers;
    for (int i = 0; i < op->result_count; i++) {
        tw_dtype dtype = op->results[i]->type.dtype;
        tw_bit_list word = bits_in_one_register(op, dtype);
        TW_EACH_INDEX (first, all & ~word.mask) {
            tw_reg *packed = resized(g, *next++, tw_kind_of(dtype) == TW_B64 ? TW_U64 : TW_U32);
            tw_gen_unpack(g, &outputs[i], dtype, first, &word, &packed);
        }
    }
}

/* The registers of `tile` from its `first` on, as a tile of `pack` elements. */
static tw_tile run_of(tw_generator *g, const tw_op *op, const tw_tile *tile, int first)
{
    tw_tile run = tw_tile_new(g, &(tw_layout){.registers = (uint32_t)op->attributes[0] - 1});
    for (int i = 0; tile && i < op->attributes[0]; i++)
        run.regs[i] = tile->regs[(first + i) % tw_layout_size(&tile->layout)];
    return run;
}

void tw_gen_assembly(tw_generator *g, const tw_op *op)
{
    assembler a = {g, .op = op};
    read_constraints(&a);
    tw_layout layout = tw_layout_of(g->layouts, op->results[0]);
    tw_tile *tiles = tw_gen_get_all(g, op->operands, op->operand_count, &layout);
    for (int i = 0; i < op->operand_count; i++)
        tiles[i] = tw_tile_part(g, &tiles[i], &layout, 0);
    tw_tile *results = TW_NEW_ARRAY(g->c, tw_tile, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = tw_tile_new(g, &layout);

    tw_tile *inputs = TW_NEW_ARRAY(g->c, tw_tile, op->operand_count);
    tw_tile *outputs = TW_NEW_ARRAY(g->c, tw_tile, op->result_count);
    int size = tw_layout_size(&layout);
    for (int first = 0; first < size; first += (int)op->attributes[0]) {
        for (int i = 0; i < op->operand_count; i++)
            inputs[i] = run_of(g, op, &tiles[i], first);
        for (int i = 0; i < op->result_count; i++)
            outputs[i] = run_of(g, op, NULL, 0);
        run_once(&a, inputs, outputs);
        for (int i = 0; i < op->result_count; i++)
            for (int j = 0; j < op->attributes[0] && j < size; j++)
                results[i].regs[first + j] = outputs[i].regs[j];
    }
    for (int i = 0; i < op->result_count; i++) {
        /* A clock, say, differs between the threads that hold one element. */
        if (op->code == TW_OP_IMPURE_ASM)
            results[i] = tw_gen_share(g, &results[i], op->results[i]->type.dtype);
        tw_gen_bind(g, op->results[i], &results[i]);
    }
}
